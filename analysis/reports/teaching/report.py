"""This module makes a teaching report, with or without the parts that need features."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
from PIL.Image import Image

from analysis.reports import document
from analysis.reports.answers import comparison, naming, section, verdicts
from analysis.reports.answers.section import ImageOpener, Part
from analysis.reports.page import Section
from analysis.teaching.learner_models import scoring
from core.errors import InputError
from core.options import from_keywords
from core.tables.frames import PathOrFrame, name_and_content
from core.words import counted
from stimuli.readers import label_tables, pictures
from stimuli.readers import sources as file_sources
from stimuli.readers.paths import PathIndex

from . import files, items, learners, page, table_source, tables, trial_tables
from .machines import Classroom
from .options import Options
from .sources import Features, Source

TABLES = (*files.TABLES, "items", "models", *section.TABLES)
MACHINE = "a linear classifier"
NO_FEATURES = (
    "Give the images' features to compare people with a machine, and to test models of the learner."
)
SIMULATED = "These participants are simulated, and say nothing about how people learn."
SCORED_KINDS = {tables.NEW: "test", tables.TAUGHT: "old_test", tables.ERROR_RATE: "teach"}
AnyPath = str | os.PathLike[str]


def report_teaching(
    trials: PathOrFrame,
    features: PathOrFrame | None = None,
    *,
    images: AnyPath | None = None,
    include: str | Sequence[str] = (),
    **keywords: Any,
) -> document.Report:
    """Report on a teaching experiment, from a table with a row for each trial.

    `trials` has the columns participant, condition, trial_index, kind, file, true_class and
    response, or is an export's trials table. With `features`, a table of file, label and one column
    for each feature, the report compares people with a machine and tests models of the learner.
    `images` is a folder or a zip, for pictures. The other keywords are title, pool, design_version
    and seed. `include="simulated"` reports on an export's simulated participants.
    """
    if include not in ((), [], "simulated", ("simulated",), ["simulated"]):
        raise InputError(f"include is {include!r}. It can only be 'simulated'.")
    options = from_keywords(Options, {"include_simulated": bool(include), **keywords})
    table = trial_tables.read(*name_and_content(trials, "the trials"))
    path = next(iter(document.paths_among([trials])), None)
    table = table_source.with_usable(table, path)
    # A folder's name would tell the report's readers about the author's computer.
    source, own = table_source.select(replace(table, name=path.name) if path else table, options)
    given, notes = (None, []) if features is None else read_features(features)
    source = replace(source, cautions=[*source.cautions, *notes])
    with opened_images(images, own) as open_image:
        paths = document.paths_among([trials, features])
        return build(source, own, given, open_image, options, input_paths=paths)


def read_features(table: PathOrFrame) -> tuple[Features, list[str]]:
    name, content = name_and_content(table, "the features")
    found = label_tables.read_features(name, content)
    called = "the given features" if isinstance(table, pd.DataFrame) else Path(name).name
    return Features(called, found.files, found.labels, found.features), found.notes


@contextlib.contextmanager
def opened_images(folder: AnyPath | None, trials: pd.DataFrame) -> Iterator[ImageOpener | None]:
    if folder is None:
        yield None
        return
    with file_sources.open_files(Path(folder).expanduser()) as listed:
        index = PathIndex([each.path for each in listed])
        names = [each for each in trials.file.unique() if each]
        if not any(map(index.find, names)):
            example = f", such as {names[0]}" if names else ""
            raise InputError(f"{folder} has none of the trials' files{example}.")

        def open_image(name: str) -> Image | None:
            if len(found := index.find(name)) != 1:
                return None
            try:
                content = listed[found[0]].read(pictures.MAX_BYTES)
                return pictures.resize_to_frame(content, section.PICTURE_SIZE_PX)
            except InputError as error:
                raise InputError(f"Cannot show {listed[found[0]].path}: {error}") from error

        yield open_image


def build(
    source: Source,
    trials: pd.DataFrame,
    features: Features | str | None,
    open_image: ImageOpener | None,
    options: Options,
    on_progress: Callable[[], None] = lambda: None,
    input_paths: Sequence[Path] = (),
) -> document.Report:
    """`features` may instead be a sentence that says why there are none.

    `trials` is as in `trial_tables.TrialTable`, and has the column flagged.
    """
    found = source.found
    is_scored = (trials.kind == SCORED_KINDS[found.main]) & trials.is_right.notna()
    is_scored &= ~(trials.flagged & found.has_test)
    added = _Additions(trials, is_scored, open_image, source.is_simulated)
    if not isinstance(features, Features):
        added.add_people_alone(features or NO_FEATURES)
    elif found.chance_percent != 100 / len((room := Classroom(trials, features)).classes):
        added.add_people_alone(
            "Machines are left out, because people did not all choose among the same classes."
        )
    else:
        source = replace(source, cautions=[*source.cautions, *_on_lacking(room, features.name)])
        added.add_machine(room, features.name, found.has_test, options.seed)
        on_progress()
        added.add_models(room, features.name, options.seed, on_progress)
    sections, sentences = [each.section for each in added.parts], added.sentences
    if source.is_simulated:
        sections = list(map(naming.section_as_simulated, sections))
        sentences = list(map(naming.as_simulated, sentences))
    shown = page.build(source, options.title, sections)
    shown = replace(
        shown,
        answer=[*shown.answer, *filter(None, [sentences])],
        methods=[*shown.methods, *added.methods],
    )
    numbers = files.tables(found)
    numbers |= {"items": items.table(trials[is_scored]), "models": learners.table(None)}
    numbers |= {name: table for part in added.parts for name, table in part.tables.items()}
    drawn = {name: draw for part in added.parts for name, draw in part.figures.items()}
    built = document.assemble(shown, numbers, page.figures(source, drawn), on_progress, input_paths)
    # The page has a banner for this, which the answer lacks when it is printed alone.
    return replace(built, cautions=[SIMULATED] * source.is_simulated + built.cautions)


def _on_lacking(room: Classroom, features_name: str) -> Iterator[str]:
    files = room.trials.file
    if lacking := sorted(set(files[room.image < 0].unique()) - {""}):
        yield (
            f"Of the trials' images, {len(lacking):,} cannot be found in {features_name}, such as "
            f"{lacking[0]}. The machine is neither taught nor tested on those."
        )


@dataclass
class _Additions:
    """These parts of a report go beyond the admin's results page."""

    trials: pd.DataFrame
    is_scored: "pd.Series[bool]"
    open_image: ImageOpener | None
    is_simulated: bool
    parts: list[Part] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)

    def add_people_alone(self, why: str) -> None:
        self.parts.append(
            items.build(self.trials[self.is_scored], why, self.open_image, self.is_simulated)
        )

    def add_machine(self, room: Classroom, features_name: str, has_test: bool, seed: int) -> None:
        if not has_test:
            self.add_people_alone("People are compared with a machine only on a test.")
            return
        is_asked = self.is_scored & (self.trials.response != "")
        answers = self.trials[is_asked].rename(columns={"file": "image"})
        probabilities = room.twin_probabilities(is_asked)
        compared = (
            None if probabilities is None else comparison.compare(answers, probabilities, seed)
        )
        if not compared:
            self.add_people_alone(
                f"No machine could be trained and tested, because {features_name} lacks the test's "
                "images, or examples of the classes."
            )
            return
        about = f"The machine is {MACHINE} (ridge regression) on {features_name}. " + (
            "It was trained afresh for each person, on the very examples that they were taught."
            if room.is_example.any()
            else "The table has no teaching, so it was trained on all the images outside the test."
        )
        self.parts.append(
            section.build(
                compared, "the machine", about, self.open_image, is_simulated=self.is_simulated
            )
        )
        self.sentences.append(verdicts.summary(compared, MACHINE))
        self.methods.append(
            "The machine's probabilities are a softmax of its scores, at the one temperature that "
            f"best predicts the test images' true classes. {section.METHOD}"
        )

    def add_models(
        self, room: Classroom, features_name: str, seed: int, on_progress: Callable[[], None]
    ) -> None:
        lacking = (
            f"This leaves out {counted(room.lacking_count, 'person', 'people')} who had been "
            f"taught an image that is not in {features_name}."
        )
        cautions = [lacking] * bool(room.lacking_count)
        sequences = room.sequences()
        if not (scores := sequences and scoring.score(sequences, seed, on_progress)):
            why = f"They need the teaching trials of {scoring.MIN_PEOPLE} or more people."
            self.parts.append(Part(Section(learners.TITLE, [why], cautions=cautions), {}, {}))
            return
        self.parts.append(learners.build(scores, features_name, cautions))
        self.sentences.append(learners.verdict(scores))
        self.methods.append(learners.METHOD)
