"""These sections show each source's scores, and its best and worst curricula."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from analysis.reports.curriculum.findings import Findings
from analysis.reports.curriculum.sources import Source
from analysis.reports.page import MAX_ROWS, CurriculumCell, Section, Table
from analysis.stats.effectiveness import MEASURES, TIE_DECIMALS
from analysis.stats.formatting import listing, number
from core.words import counted
from experiments.paradigms.curriculum import curricula

SHOWN_AT_EACH_END = 3
REFERENCES = {
    "joint": "Training on everything at once, as joint does, is the usual upper bound.",
    "nearest-mean": "The nearest class mean shows what the features give with no training.",
}


def effectiveness(findings: Findings) -> Iterator[Section]:
    sources = findings.described_with_references
    if not sources:
        return
    rows = []
    for index, text in enumerate(findings.source_set.catalogue.texts[: MAX_ROWS + 1]):
        rows.append([text, *(" / ".join(_scores(each, index)) or "no run" for each in sources)])
    header = ["Curriculum", *(each.name for each in sources)]
    paragraphs = [
        "α is the accuracy on all classes after the last task. β is the accuracy on the first "
        "task's classes after the first task, less that after the last. Both are averaged over a "
        "curriculum's runs, and F = 2α / (αβ + 1)."
    ]
    if staged := [each.name for each in sources if each.search]:
        paragraphs.append(
            f"For {listing(staged)} these are raw means over all the stages. They describe the "
            "data, and are not for ranking: an unlucky order was dropped before it could recover, "
            "and the orders that lasted had later people."
        )
    if references := [each for each in sources if each in findings.source_set.references]:
        levels = [f"{e.name} ({np.nanmean(e.scores['alpha']):.1%})" for e in references]
        paragraphs.append(
            f"Order cannot change the final accuracy of {listing(levels)}. Such a learner is drawn "
            "as a line, and has no ranking to compare."
        )
        paragraphs[-1] += "".join(
            f" {text}"
            for name, text in REFERENCES.items()
            if any(e.is_one_of([name]) for e in references)
        )
    # A kind of question is a task of its own, but has several answers.
    has_choices = all(e.chance and e.chance.by_task[0, 0] <= 0.5 for e in sources)
    if not has_choices and ((findings.source_set.catalogue.task_of == 0).sum(axis=1) == 1).any():
        paragraphs.append(
            "A first task of one class leaves nothing to choose, and people have no test after it. "
            "Its accuracy of 1 is a definition and not a measurement, so the curves start from 1, "
            "and β is 1 less the last accuracy on that class."
        )
    lacking = [each.name for each in findings.described if each.confusions is None]
    if 0 < len(lacking) < len(findings.described):
        paragraphs.append(
            f"There is no confusion matrix for {listing(lacking)}, since that takes a study, or a "
            "stored simulation with an output for each class."
        )
    figures = {
        "final-accuracy": "Each dot is an order.",
        "effectiveness": "α, β and F. Each dot is a curriculum, darker for a higher F.",
        "curves": "Learning (above) and forgetting (below). Marks are means over curricula, and "
        "upright lines run from the lowest curriculum to the highest. Chance is guessing among "
        "the answers taught so far.",
        "f-by-tasks": "F as if each task were the last: the mean over curricula, and their range.",
        "confusions": "Answers in the test after the last task, over all curricula.",
    }
    table = Table("α / β / F of every curriculum", header, rows, "effectiveness")
    yield Section("Learning and forgetting", paragraphs, figures, [table])


def best_and_worst(findings: Findings) -> Iterator[Section]:
    shown = []
    for source in findings.source_set.sources:
        by = {"f": "score"} if source.runs is None else MEASURES
        values = ["Score"] if source.runs is None else ["α", "β", "F", "Runs"]
        header = ["", "Curriculum", *values, "Tied with"]
        for measure in filter(source.ranks, by):
            # The model of orders ranks people's curricula better than their raw means do.
            if source.search or (measure == "alpha" and source in findings.orders):
                continue
            title = f"{source.name}, by {by[measure]}"
            rows = list(_end_rows(findings, source, measure))
            is_main = source.kind == "designer" or measure == "alpha"
            is_secondary = bool(findings.people) or source.is_secondary or not is_main
            shown.append(Table(title, header, rows, "", 2, is_secondary))
    if shown:
        yield Section(
            "The best and worst curricula",
            [
                "The highest of many noisy scores flatters, and the lowest does the opposite. "
                "Where reliability is low, a repeat would find others. Tied curricula are in "
                "alphabetical order."
                + " For people's final accuracy, see the model's estimates above."
                * bool(findings.orders)
            ],
            tables=shown,
        )


def _scores(source: Source, index: int) -> list[str]:
    """Format the source's scores for one curriculum, or return none if it lacks that one."""
    values = [source.scores[key][index] for key in ("alpha", "beta", "f") if key in source.scores]
    if np.isnan(values[0]):
        return []
    if source.runs is None:
        return [f"{values[0]:.4g}".replace("-", "−")]
    return ["no F" if np.isnan(value) else number(value, 3) for value in values]


def _end_rows(findings: Findings, source: Source, measure: str) -> Iterator[list[Any]]:
    scores, covered = source.scores[measure].round(TIE_DECIMALS), source.covered(measure)
    amount = min(SHOWN_AT_EACH_END, len(covered) // 2)
    for end, sign in (("Best", -1), ("Worst", 1)):
        ranked = covered[np.argsort(sign * scores[covered], kind="stable")]
        for rank, index in enumerate(ranked[:amount]):
            ties = int((scores == scores[index]).sum()) - 1
            yield [
                "" if rank else end,
                CurriculumCell(curricula.parse(findings.source_set.catalogue.texts[index])),
                *_scores(source, index),
                *([] if source.runs is None else [f"{source.runs.counts[index]:,}"]),
                counted(ties, "other") if ties else "",
            ]
