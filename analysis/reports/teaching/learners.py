"""This module says whether any model of the learner predicts people better than the baseline."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis import plotting
from analysis.reports.answers.section import Part
from analysis.reports.answers.verdicts import with_interval
from analysis.reports.page import Section, Table
from analysis.stats.formatting import listing, number, p_value
from analysis.stats.permutations import is_significant
from analysis.teaching.learner_models import exemplar, hypotheses
from analysis.teaching.learner_models.scoring import (
    BASELINE,
    CHANCE,
    EXEMPLAR,
    FOLDS,
    HYPOTHESES,
    Score,
    Scores,
)
from core.words import counted
from experiments.teachers.pools import MAX_POOL_CELLS, Floats

TITLE = "Models of the learner"
COLUMNS = ["model", "log_loss", "difference", "low", "high"]
NAMES = {EXEMPLAR: "the exemplar model", HYPOTHESES: "the teachers' model of hypotheses"}
PARAMETERS = {"alpha": "α", "examples_to_half": "examples to learn half"}
CAPTION = "Each model's log loss less the baseline's, with its 95% interval over people."


def _range(values: Floats) -> str:
    return f"{values[0]:.3g} to {values[-1]:.3g}"


METHOD = (
    "Each model of the learner predicts every answer from the examples that the person had been "
    "taught by then, without their reviews or explanations. The baseline is a learning curve that "
    "knows the right answer but not the image, and spreads its errors evenly. The exemplar model "
    "answers by squared similarity to the examples, with its sensitivity and retention fitted. The "
    "model of hypotheses is the teachers' passive learner with α fitted, averaged over "
    f"{hypotheses.DRAWS} draws of her linear rules. All three have a mixture of three abilities, "
    "which with the condition sets the rate of guessing. Each was fitted by maximum likelihood, "
    f"with a weak prior, to all but one of {FOLDS} folds of people, and scored on that fold. "
    f"Sensitivity could range from {_range(exemplar.SENSITIVITIES)}, retention from "
    f"{_range(exemplar.RETENTIONS)}, and α from {_range(hypotheses.ALPHAS)}. "
    "Intervals are t intervals over people, and p has Holm's correction for the models."
)


def verdict(scores: Scores) -> str:
    tested = {name: scores.by_model[name] for name in NAMES if name in scores.by_model}
    better = [name for name, each in tested.items() if _sign(each) < 0]
    baseline = "a baseline that ignores the images"
    if better:
        names = listing([NAMES[name] for name in sorted(better, key=lambda e: tested[e].log_loss)])
        return f"The answers are predicted better by {names} than by {baseline}."
    clearly = "" if all(each.difference.value > 0 for each in tested.values()) else "clearly "
    return f"No model of the learner predicts the answers {clearly}better than {baseline}."


def table(scores: Scores | None) -> pd.DataFrame:
    rows = [
        (name, each.log_loss, each.difference.value, each.difference.low, each.difference.high)
        for name, each in (scores.by_model if scores else {}).items()
    ]
    return pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(COLUMNS[1:], float))


def build(scores: Scores, features_name: str, cautions: Sequence[str]) -> Part:
    people = counted(scores.people_count, "person", "people")
    if scores.people_count < scores.eligible_count:
        people = f"a random {scores.people_count:,} of the {scores.eligible_count:,} people"
    paragraphs = [
        " ".join([verdict(scores), *_details(scores)]),
        f"The models were scored on {counted(scores.answer_count, 'answer')} by {people}, each "
        f"held out from the fitting. Log loss is in nats for each answer, and lower is better. A "
        f"model sees images through {features_name}, so it may fail because people see them "
        "otherwise.",
    ]
    rows = [
        [
            name,
            ", ".join(
                f"{PARAMETERS.get(key, key)} {value:.3g}" for key, value in each.parameters.items()
            ),
            number(each.log_loss, 3),
            "" if name == BASELINE else with_interval(each.difference, 3),
            p_value(each.difference.p_corrected) if name in NAMES else "",
        ]
        for name, each in scores.by_model.items()
    ]
    header = ["Model", "Fitted", "Log loss", "Less the baseline's", "Corrected p"]
    tables = [Table("Held-out scores, with 95% intervals", header, rows, "models", name_columns=2)]
    section = Section(TITLE, paragraphs, {"models": CAPTION}, tables, cautions=cautions)
    return Part(section, {"models": partial(figure, scores)}, {"models": table(scores)})


def figure(scores: Scores) -> Figure:
    shown = table(scores).query("model != @BASELINE")
    drawn = plotting.column_figure(0.7 + 0.25 * len(shown))
    axes = drawn.subplots()
    bars = np.array([shown.difference - shown.low, shown.high - shown.difference])
    axes.errorbar(shown.difference, range(len(shown)), xerr=bars, linestyle="", **plotting.style(1))
    axes.axvline(0, color="black", linewidth=0.6)
    plotting.label_rows(axes, list(shown.model))
    axes.set_xlabel("Log loss less the baseline's (below 0 is better)")
    return drawn


def _details(scores: Scores) -> Iterator[str]:
    tested = {name: scores.by_model[name] for name in NAMES if name in scores.by_model}
    if worse := [NAMES[name] for name, each in tested.items() if _sign(each) > 0]:
        yield f"The baseline is clearly better than {listing(worse)}."
    if any(_sign(each) < 0 for each in tested.values()):
        yield (
            "The baseline spreads its errors evenly, so a model can also win by sharing people's "
            "lean to one class, or to the last label."
        )
    if _sign(scores.by_model[CHANCE]) <= 0:
        yield "The baseline itself is not clearly better than chance."
    if HYPOTHESES not in tested:
        yield (
            "The model of hypotheses was not fitted. It needs examples of every class, each image "
            f"to have one class for everyone, and at most {MAX_POOL_CELLS:,} images times classes."
        )


def _sign(score: Score) -> float:
    """This is 0 unless the model clearly differs from the baseline."""
    return float(np.sign(score.difference.value)) * is_significant(score.difference.p_corrected)
