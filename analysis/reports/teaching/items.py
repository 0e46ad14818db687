"""This module gives accuracy image by image, and people's mistakes. It needs no features."""

from functools import partial
from typing import Any

import pandas as pd

from analysis.reports.answers import figures, section
from analysis.reports.answers.comparison import MIN_PEOPLE_PER_IMAGE
from analysis.reports.answers.section import ImageOpener, Part
from analysis.reports.page import Picture, Section, Table
from core.words import counted

TITLE = "Images and mistakes"
CAPTION = "The share of each class's images that got each answer. Only errors are coloured."
MAX_LISTED = 12


def table(answers: pd.DataFrame) -> pd.DataFrame:
    groups = answers[answers.file != ""].groupby("file", observed=True)
    found = groups.agg(people=("participant", "nunique"), accuracy=("is_right", "mean"))
    return found.reset_index().astype({"file": str}).sort_values("file", ignore_index=True)


def build(
    answers: pd.DataFrame, why_no_machine: str, open_image: ImageOpener | None, is_simulated: bool
) -> Part:
    """This section stands in for the comparison with a machine."""
    known = table(answers).query("people >= @MIN_PEOPLE_PER_IMAGE and accuracy < 1")
    hardest: Any = known.sort_values(["accuracy", "people"], ascending=[True, False])[:MAX_LISTED]
    rows = [[e.file, f"{e.people:,}", f"{100 * e.accuracy:.0f}"] for e in hardest.itertuples()]
    title = f"The hardest of the images that {MIN_PEOPLE_PER_IMAGE} or more people answered"
    tables = [Table(title, ["Image", "People", "Right (%)"], rows, "items")]
    pictures = [
        Picture(
            url,
            [f"{each.accuracy:.0%} of {counted(each.people, 'person', 'people')} right", each.file],
        )
        for each in hardest.itertuples()
        if (url := section.picture_url(each.file, open_image))
    ]
    chosen = answers.loc[answers.response != "", ["true_class", "response"]].astype(str)
    classes = sorted({*chosen.true_class.unique(), *chosen.response.unique()})
    counts = (
        chosen.value_counts().unstack(fill_value=0).reindex(classes, columns=classes, fill_value=0)
    )
    shares = {figures.name_of_people(is_simulated): counts.div(counts.sum(axis=1), axis=0)}
    shown = Section(
        TITLE,
        [why_no_machine],
        {"confusions": CAPTION},
        () if pictures else tables,
        {title: pictures},
    )
    return Part(shown, {"confusions": partial(figures.confusions, shares)} if classes else {}, {})
