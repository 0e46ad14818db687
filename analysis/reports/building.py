"""This module checks what a report is asked to compare, and makes the report's files."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from django.template.loader import render_to_string

from analysis import plotting
from analysis.models import CurriculumRun
from experiments.models import Design, Study
from experiments.paradigms.curriculum import curricula
from stimuli.backbones import BackboneError
from stimuli.models import StimulusSet

from . import machines, participants, rosters, studies, thumbnails
from .curriculum import (
    answer,
    cautions,
    figures,
    findings,
    gathering,
    inputs,
    methods,
    sections,
    tables,
)
from .curriculum.findings import Findings
from .curriculum.inputs import Input
from .options import Options

PAGE = "report.html"
FIGURE_FORMATS = ("svg", "pdf")
# A report may have any of these files, beside its tables and its page.
FIGURE_FILES = [f"{name}.{suffix}" for name in figures.FIGURES for suffix in FIGURE_FORMATS]


class BuiltReport(NamedTuple):
    # The page is the last of the files.
    files: dict[str, bytes]
    answer: list[list[str]]
    cautions: list[str]


@dataclass(frozen=True)
class ReportRequest:
    # Each table is a file's name and content.
    tables: Sequence[tuple[str, bytes]] = ()
    studies: Sequence[Study] = ()
    machine_runs: Sequence[CurriculumRun] = ()
    # Thumbnails come from this set if it is given, and otherwise from the sources.
    stimulus_set: StimulusSet | None = None
    options: Options = field(default_factory=Options)
    title: str = ""
    # Without a roster, the studies' participants are taken as they stand now.
    roster: rosters.Roster | None = None

    def check(self) -> None:
        """Raise ValueError for any problem that shows without reading trials or results."""
        if not (self.tables or self.studies or self.machine_runs):
            raise ValueError("Give at least one table, study, simulation or designer run.")
        names: dict[bytes, str] = {}
        for name, content in self.tables:
            if content in names:
                raise ValueError(f"{names[content]} and {name} are the same table. Give it once.")
            names[content] = name
        if sizes := [machines.check(run) for run in self.machine_runs]:
            gathering.check_size(sum(n for n, _ in sizes), max(n for _, n in sizes))
        gathering.check_classes(
            (name, [each.casefold() for each in classes]) for name, classes in self._classes()
        )

    def build(self, on_progress: Callable[[], None] = lambda: None) -> BuiltReport:
        """Make the report's files. `on_progress` is called now and then, and may raise to stop."""
        self.check()
        roster = self.roster or rosters.take(self.studies)
        given = [participants.read(study, self.options, roster) for study in self.studies]
        given += [*map(machines.read, self.machine_runs), *self._read_tables]
        source_set = gathering.gather(given, pool=self.options.pool)
        seed, recall_learners = self.options.seed, self.options.recall_learners
        results = findings.analyse(source_set, seed, recall_learners, on_progress)
        files = tables.files(results)
        with plotting.journal_style():
            for name, draw in figures.FIGURES.items():
                on_progress()
                if figure := draw(results):
                    files |= {f"{name}.{s}": plotting.encode(figure, s) for s in FIGURE_FORMATS}
        urls, problems = self._thumbnails(source_set.catalogue.classes)
        warnings = [*cautions.collect(results), *problems]
        built = BuiltReport(files, answer.paragraphs(results), warnings)
        files[PAGE] = self._page(built, results, given, urls).encode()
        return built

    @cached_property
    def _read_tables(self) -> list[Input]:
        return [inputs.read(name, content) for name, content in self.tables]

    def _designs(self, study: Study) -> Iterable[Design]:
        return studies.used_designs(studies.select_participants(study, self.options, self.roster))

    def _classes(self) -> Iterator[tuple[str, list[str]]]:
        for study in self.studies:
            for design in self._designs(study):
                yield f"{design} of {study}", curricula.classes(design.conditions[0])
        for run in self.machine_runs:
            yield machines.label(run), run.selection["classes"]
        for table in self._read_tables:
            yield table.name, curricula.classes(table.table.curriculum.iloc[0])

    def _thumbnails(self, classes: list[str]) -> tuple[dict[str, str], list[str]]:
        """Return the thumbnails and any problems, since a report is of use without them."""
        sets = [self.stimulus_set] if self.stimulus_set else []
        sets += [each.stimulus_set for study in self.studies for each in self._designs(study)]
        sets += [run.features.stimulus_set for run in self.machine_runs if run.features]
        problems = []
        if len(used := sorted({each.name for each in sets[bool(self.stimulus_set) :]})) > 1:
            problems.append(
                f"The sources saw different stimulus sets ({', '.join(used)}). Classes are matched "
                "by name, and may not be the same things."
            )
        if sets:
            if len(urls := thumbnails.from_stimulus_set(sets[0], classes)) < len(classes):
                problems.append(f"The set {sets[0]} has no picture of some of the classes.")
            return urls, problems
        for run in (each for each in self.machine_runs if "dataset" in each.origin):
            try:
                return thumbnails.from_dataset(run, classes), []
            except (ValueError, BackboneError) as error:
                return {}, [f"There are no thumbnails. {error}"]
        return {}, []

    def _page(
        self, built: BuiltReport, results: Findings, given: list[Input], urls: dict[str, str]
    ) -> str:
        listed = [
            f"{name} (SHA-256 {hashlib.sha256(c).hexdigest()[:12]}…)" for name, c in self.tables
        ]
        method = [each.method for each in given if each.method]
        method += [f"Tables were read from {', '.join(listed)}."] * bool(listed)
        body = []
        for section in sections.body(results):
            drawn = [
                {"name": name, "caption": caption, "url": plotting.data_url(svg)}
                for name, caption in section.figures.items()
                if (svg := built.files.get(f"{name}.svg"))
            ]
            body.append((section, drawn))
        question = "Do people and machines agree on which order is best?"
        context = {
            "title": self.title or ("Which order is best?" if results.confirmations else question),
            "has_rankings": bool(results.agreements) or not results.confirmations,
            "simulated": [each.name for each in results.source_set.sources if each.is_simulated],
            "answer": built.answer,
            "cautions": built.cautions,
            "body": body,
            "thumbnails": list(urls.items()),
            "method": " ".join([*method, methods.analysis_paragraph(results)]),
        }
        return render_to_string("analysis/report.html", context)
