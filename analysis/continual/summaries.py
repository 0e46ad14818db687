"""A summary says what a learner's sweep found, and whether its ranking can be trusted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.stats.effectiveness import TIE_DECIMALS, Floats, f_score
from analysis.stats.rankings import Rankings
from analysis.stats.runs import scores_from_means

from .selection import Selection
from .sources import Source

SHOWN_AT_EACH_END = 5
MIN_AGREEMENT = 0.8


@dataclass(frozen=True, eq=False)
class SeedScores:
    # Both arrays have the shape (seeds, curricula).
    alphas: Floats
    betas: Floats

    def means(self) -> dict[str, Floats]:
        return scores_from_means(np.column_stack([self.alphas.mean(0), self.betas.mean(0)]))

    def agreements(self) -> dict[str, float | None]:
        return {"f": agreement(f_score(self.alphas, self.betas)), "alpha": agreement(self.alphas)}


def agreement(scores: Floats) -> float | None:
    """Average Spearman's ρ over pairs of rows. A row whose scores all tie counts as ρ = 0."""
    scores = scores[:, ~np.isnan(scores).any(axis=0)].round(TIE_DECIMALS)
    if min(scores.shape) < 2 or not np.ptp(scores, axis=1).any():
        return None
    ranks = np.nan_to_num(Rankings(scores).unit_ranks)
    return float((ranks @ ranks.T)[np.triu_indices(len(ranks), 1)].mean())


def summarise(source: Source, scores_by_seed: SeedScores, selection: Selection) -> dict[str, Any]:
    """Return the best and worst curricula and any warnings, in a form that JSON can hold."""
    means, agreements = scores_by_seed.means(), scores_by_seed.agreements()
    name, low, high = source.name, float(means["alpha"].min()), float(means["alpha"].max())
    summary = {"name": name, "alpha_range": [low, high], "agreements": dict.fromkeys(agreements)}
    if source.learner.ignores_order:
        # Its F still differs with the first task, through β, but that is no ranking of orders.
        return summary | {"ignores_order": True, "best": [], "worst": [], "warnings": []}
    f = means["f"].round(TIE_DECIMALS)
    ranked = np.argsort(-f, kind="stable")[: np.isfinite(f).sum()]
    shown = min(SHOWN_AT_EACH_END, -(-len(ranked) // 2))
    is_tied = len(ranked) > 1 and f[ranked[0]] == f[ranked[-1]]

    def rows(indices: Any) -> list[dict[str, Any]]:
        if is_tied or not len(indices):
            return []
        texts = selection.curricula.take(indices).texts(selection.classes)
        return [
            {"curriculum": text, "ties": int((f == f[index]).sum()) - 1}
            | {key: float(values[index]) for key, values in means.items()}
            for text, index in zip(texts, indices, strict=True)
        ]

    warnings = []
    if source.scenario == "task" and source.is_linear:
        warnings.append(
            "In the scenario task, a linear head has separate weights for each task and forgets "
            "next to nothing, so orders of the same tasks tie or nearly so. What differences "
            f"remain for {name}, whose α spans {high - low:.4f}, come from the grouping of "
            "classes, Adam's state and any replay. Use head=mlp, whose hidden layer the tasks "
            "share."
        )
    elif is_tied:
        warnings.append(
            f"All {len(ranked):,} curricula tie for {name}, at F = {f[ranked[0]]:.4f}, so it has "
            "no ranking. It may forget everything, or nothing."
        )
    elif len(scores_by_seed.alphas) == 1 < len(f):
        warnings.append(f"With one seed, nothing shows whether the ranking of {name} would repeat.")
    for key, label in (("f", "F"), ("alpha", "α")):
        if (value := agreements[key]) is not None and value < MIN_AGREEMENT and not is_tied:
            warnings.append(
                f"The seeds of {name} disagree: their rankings by {label} correlate at ρ = "
                f"{value:.2f} on average. Much of one seed's ranking is noise."
            )
    if missing := len(f) - len(ranked):
        warnings.append(f"{missing:,} curricula have no F for {name}, since α = 1 and β = −1.")
    return summary | {
        "agreements": agreements,
        "best": rows(ranked[:shown]),
        "worst": rows(ranked[shown:][::-1][:shown][::-1]),
        "warnings": warnings,
    }
