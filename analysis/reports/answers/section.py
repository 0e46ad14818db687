"""This module makes the section, the figures and the tables that both kinds of report share."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure
from PIL.Image import Image

from analysis import plotting
from analysis.reports.page import Picture, Section, Table
from analysis.stats.formatting import p_value
from core.words import counted

from . import comparison, figures, likeness, verdicts
from .comparison import MIN_PEOPLE_PER_IMAGE, Comparison

TITLE = "People and the machine, answer by answer"
TABLES = ("answer-agreement", "answer-images", "answer-confusions")
PICTURES_PER_ROW = 6
# Pictures are twice the size at which they are shown, for high-density screens.
PICTURE_SIZE_PX = (296, 224)
GALLERY_TITLES = {
    "both": "Among the hardest for both",
    "people": "Among the hardest for people, and the easiest for the machine",
    "machine": "Among the easiest for people, and the hardest for the machine",
}
CAPTIONS = {
    "answer-confusions": "The share of each class's images that got each answer. Only errors are "
    "coloured and compared, each side on its own scale.",
    "answer-difficulty": f"Each point is an image that {MIN_PEOPLE_PER_IMAGE} or more people "
    "answered.",
}
METHOD = (
    "Image difficulty is Pearson's r, over images, between the share of people who were right and "
    "the machine's probability for the true class. Confusions are compared by r over the kinds of "
    "error, as shares of each class's answers. The ceiling of each r is the square root of the "
    "split-half reliability of people's shares, after the Spearman–Brown correction. Error "
    "consistency is Cohen's κ on right and wrong (Geirhos et al. 2020), with the machine giving "
    "its likeliest class. Its ceiling is the mean κ between people. A mean weights each pair by "
    "their shared images and by one less their chance agreement, which comes from each one's "
    f"accuracy on all their images. The 95% intervals come from {likeness.RESAMPLES} resamples of "
    "people, and so are about these images and this machine. People and the machine agree if the "
    "interval is above 0 and shuffling the machine's values gives a Holm-corrected p of at most "
    "0.05. If the interval ends below half of the ceiling's lower end, they agree weakly or not at "
    "all."
)

# This takes an image's name, and returns None if there is no picture of it.
ImageOpener = Callable[[str], Image | None]


class Part(NamedTuple):
    section: Section
    figures: dict[str, Callable[[], Figure | None]]
    tables: dict[str, pd.DataFrame]


def build(
    compared: Comparison,
    machine_name: str,
    about: str,
    open_image: ImageOpener | None = None,
    *,
    is_simulated: bool = False,
) -> Part:
    """`machine_name` is used within sentences, and `about` says how the machine was trained.

    `is_simulated` labels the figures. The caller rewords the finished section with `naming`.
    """
    galleries = {
        GALLERY_TITLES[name]: [_picture(each, open_image) for each in own.to_dict("records")]
        for name, own in comparison.standing_out(compared.images, PICTURES_PER_ROW).items()
        if len(own)
    }
    opening, *others = verdicts.paragraphs(compared, machine_name)
    paragraphs = [f"{about} {opening}".strip(), *others]
    if galleries:
        paragraphs.append(
            "The images at the end were picked as extremes, by their rank for people and for the "
            "machine. With other people they would be less extreme. Under each is the machine's "
            "probability for its true class."
        )
    who = figures.name_of_people(is_simulated)
    sides = {who: compared.people_confusions, "Machine": compared.machine_confusions}
    return Part(
        Section(TITLE, paragraphs, CAPTIONS, [_agreement_table(compared)], galleries),
        {
            "answer-confusions": partial(figures.confusions, sides),
            "answer-difficulty": partial(figures.difficulty, compared, who),
        },
        dict(zip(TABLES, [_agreement(compared), compared.images, _cells(compared)], strict=True)),
    )


def picture_url(name: str, open_image: ImageOpener | None) -> str:
    """Return a small copy of the image as a data URL, or nothing if there is no picture of it."""
    if not (picture := open_image and open_image(name)):
        return ""
    picture = picture.convert("RGBA")
    picture.thumbnail(PICTURE_SIZE_PX)
    picture.save(encoded := io.BytesIO(), "webp", quality=85)
    return plotting.data_url(encoded.getvalue(), "image/webp")


def _picture(image: dict[Any, Any], open_image: ImageOpener | None) -> Picture:
    lines = [
        str(image["true_class"]),
        f"{image['accuracy']:.0%} of {counted(image['people'], 'person', 'people')} right",
        f"machine gave it {image['machine_probability']:.0%}",
        str(image["image"]),
    ]
    return Picture(picture_url(image["image"], open_image), lines)


def _agreement_table(compared: Comparison) -> Table:
    header = ["Measure", "Verdict", "People and machine", "Ceiling", "Corrected p"]
    rows = [
        [
            f"{name.capitalize()} ({verdicts.SYMBOLS[name]})",
            verdicts.verdict(found),
            verdicts.with_interval(found.machine, verdicts.decimals_of(name)),
            verdicts.with_interval(found.ceiling, verdicts.decimals_of(name)),
            p_value(found.machine.p_corrected if found.machine else None),
        ]
        for name, found in compared.measures.items()
    ]
    title = "Agreement, with 95% intervals"
    return Table(title, header, rows, "answer-agreement", name_columns=2, is_secondary=True)


def _agreement(compared: Comparison) -> pd.DataFrame:
    rows = [
        [
            *(name, verdicts.verdict(found)),
            *(getattr(found.machine, each, None) for each in ("value", "low", "high")),
            *(getattr(found.ceiling, each, None) for each in ("value", "low", "high")),
            getattr(found.machine, "p_corrected", None),
        ]
        for name, found in compared.measures.items()
    ]
    numbers = ["value", "low", "high", "ceiling", "ceiling_low", "ceiling_high", "p_corrected"]
    table = pd.DataFrame(rows, columns=["measure", "verdict", *numbers])
    return table.astype(dict.fromkeys(numbers, float))


def _cells(compared: Comparison) -> pd.DataFrame:
    sides = {"people": compared.people_confusions, "machine": compared.machine_confusions}
    table = pd.DataFrame({name: shares.stack() for name, shares in sides.items()})
    return table.dropna().rename_axis(["true_class", "response"]).reset_index()
