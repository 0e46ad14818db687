"""Each figure is one journal column wide, or is None if it would have nothing in it."""

from collections.abc import Callable

from matplotlib.figure import Figure

from analysis.reports.curriculum.findings import Findings

from . import closest, comparisons, orders, scores

FIGURES: dict[str, Callable[[Findings], Figure | None]] = {
    "closest": closest.closest,
    "final-accuracy": scores.final_accuracy,
    "confirmation": orders.confirmation,
    "orders": orders.estimates,
    "effectiveness": scores.effectiveness,
    "curves": scores.curves,
    "f-by-tasks": scores.f_by_tasks,
    "confusions": scores.confusions,
    "recall": comparisons.recall,
    "ablations": comparisons.ablations,
    "agreement": comparisons.agreement,
    "discrepancy": comparisons.discrepancy,
    "contrasts": comparisons.contrasts,
}
