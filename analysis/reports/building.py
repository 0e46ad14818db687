"""This module checks what a report is asked to compare, and reads it from the database."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from analysis.models import CurriculumRun
from experiments.models import Design, Study
from experiments.paradigms.curriculum import curricula
from stimuli.backbones import BackboneError
from stimuli.models import StimulusSet

from . import machines, participants, rosters, studies, thumbnails
from .curriculum import comparison, gathering, inputs
from .curriculum.inputs import Input
from .document import Report
from .options import Options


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
        if sizes := [machines.check(run) for run in self.machine_runs]:
            gathering.check_size(sum(n for n, _ in sizes), max(n for _, n in sizes))
        gathering.check_classes(
            (name, [each.casefold() for each in classes]) for name, classes in self._classes()
        )

    def build(self, on_progress: Callable[[], None] = lambda: None) -> Report:
        """Make the report. `on_progress` is called now and then, and may raise to stop."""
        self.check()
        roster = self.roster or rosters.take(self.studies)
        given = [participants.read(study, self.options, roster) for study in self.studies]
        given += [*map(machines.read, self.machine_runs), *self._read_tables]
        return comparison.build(given, self.options, self.title, self._thumbnails, on_progress)

    @cached_property
    def _read_tables(self) -> list[Input]:
        return inputs.read_all(self.tables)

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
