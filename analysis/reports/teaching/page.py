"""A teaching study's results page gives the answer, and then the sections that its design has."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from analysis import plotting
from analysis.stats import formatting
from experiments.models import Design, Participation, Study

from . import answer, cautions, figures, reading, tables
from .findings import Findings


def context(study: Study, designs: Sequence[Design], mode: str) -> dict[str, Any]:
    found = reading.read(study, designs, mode)
    title = "" if mode == Participation.Mode.LIVE else f"{mode.capitalize()} participants"
    mixes_stimuli = len({design.stimuli_sha256 for design in designs}) > 1
    return sections(found, title) | {"mixes_stimuli": mixes_stimuli}


def sections(found: Findings, figure_title: str = "") -> dict[str, Any]:
    if not found.people:
        return {"people_count": 0}

    def drawn(draw: Callable[[Findings, str], Figure], applies: object) -> str:
        if not applies:
            return ""
        return plotting.data_url(plotting.encode(draw(found, figure_title), "svg"))

    def means(columns: Sequence[tables.Column]) -> tables.Table:
        counts = {arm: sum(each.arm == arm for each in found.people) for arm in found.arms}
        return tables.means({column: found.outcomes[column] for column in columns}, counts)

    has_review = any(arm.review for arm in found.arms)
    return {
        "people_count": len(found.people),
        "has_test": found.has_test,
        "has_new_images": tables.NEW in found.scores,
        "answer": answer.paragraphs(found),
        "cautions": list(cautions.general(found)),
        "scores": means(found.scores) | {"notes": list(cautions.on_scores(found))},
        "time": means([tables.TIME, *(tables.REVIEWING if has_review else [])]),
        "pairs": tables.differences(found.pairs),
        "effects": tables.differences(found.effects),
        "yoked": _yoked(found),
        "learning": _learning(found),
        "criterion": _criterion(found),
        "tallies": _tallies(found),
        "figures": {
            "accuracies": drawn(figures.accuracies, found.has_test),
            "learning": drawn(figures.learning_curves, found.curves),
            "criterion": drawn(figures.trials_to_criterion, found.attainments),
            "reviews": drawn(figures.review_behaviour, any(p.reviews for p in found.people)),
        },
    }


def _yoked(found: Findings) -> tables.Table | None:
    if not (found.yoked and found.has_test):
        return None
    notes = list(cautions.on_yoking(found))
    return tables.yoked(found.yoked, found.yoked_differences) | {"notes": notes}


def _learning(found: Findings) -> dict[str, Any] | None:
    if not found.curves:
        return None
    numbers = pd.DataFrame(
        {
            "condition": str(arm),
            "first_trial": point.first_trial,
            "last_trial": point.last_trial,
            "people": point.people,
            "still_answering": point.answering,
            "percent_right": point.percent_right.value,
            "low": point.percent_right.low,
            "high": point.percent_right.high,
        }
        for arm, points in found.curves.items()
        for point in points
    )
    numbers[["low", "high"]] = numbers[["low", "high"]].astype(float).clip(0, 100)
    return {
        "width": int((numbers.last_trial - numbers.first_trial).max()) + 1,
        "distortions": [each.sentence for each in found.distortions],
        "holds_people": any(person.lesson.spared_trials for person in found.people),
        "has_study_trials": any(each.study_trials for each in found.versions),
        "is_pooled": len({(each.study_trials, each.teaching_trials) for each in found.versions})
        > 1,
        "csv": plotting.data_url(numbers.round(2).to_csv(index=False).encode(), "text/csv"),
    }


def _criterion(found: Findings) -> tables.Table | None:
    if not found.attainments:
        return None
    tests = {column: found.outcomes[column] for column in found.scores if column in tables.TESTS}
    rules = {
        (v.criterion_percent, v.criterion_trials) for v in found.versions if v.criterion_trials
    }
    return tables.to_criterion(found.attainments, tests) | {
        "rule": ", or ".join(
            f"{share}% right over the last {n} trials" for share, n in sorted(rules)
        ),
        "tests": {
            f"{a} and {b}": formatting.p_value(p) for (a, b), p in found.criterion_tests.items()
        },
        "stopped": sum(each.stopped for each in found.attainments.values()),
        "is_distorted": not found.attainments.keys() <= set(found.undistorted),
        "has_yoked": bool(found.yoked),
    }


def _tallies(found: Findings) -> list[dict[str, Any]]:
    return [
        {
            "name": str(arm),
            "tally": found.sample.tallies.get(arm, Counter()),
            "sets": len({each.unit or id(each) for each in found.people if each.arm == arm}),
        }
        for arm in found.arms
    ]
