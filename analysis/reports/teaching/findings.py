"""This module gathers what a teaching study found, for its report and for plans that it pilots."""

from collections.abc import Sequence
from functools import cached_property

from analysis.stats.contrasts import Estimate
from experiments.paradigms.teaching.arms import Arm
from experiments.paradigms.teaching.settings import Settings

from . import criterion, distortions, learning, results, tables, yoking
from .people import Sample
from .results import Outcome
from .tables import Column


class Findings:
    def __init__(
        self, sample: Sample, versions: Sequence[Settings], arms: Sequence[Arm] = ()
    ) -> None:
        """A table of trials has no versions of a design, and so must give its conditions."""
        self.sample, self.people, self.versions = sample, sample.people, versions
        self.arms = list(arms or dict.fromkeys(arm for each in versions for arm in each.arms))
        self.scores = (
            tables.score_columns(versions) if versions else tables.measured_columns(self.people)
        )
        self.main = self.scores[0]
        self.has_test = self.main in tables.TESTS
        self.outcomes = {
            column: results.outcome(self.people, self.arms, column.measure)
            for column in (*self.scores, tables.TIME, *tables.REVIEWING)
        }
        self.distortions = distortions.find(self.people, self.arms)
        self.undistorted = distortions.undistorted(self.arms, self.distortions)
        self.yoked = yoking.comparisons(sample, self.arms)

    def comparable(self, column: Column) -> Outcome:
        """Errors in teaching are compared only between conditions that do not distort them."""
        outcome = self.outcomes[column]
        return outcome.among(self.undistorted) if column == tables.ERROR_RATE else outcome

    @cached_property
    def pairs(self) -> dict[Column, dict[str, Estimate]]:
        return {column: self.comparable(column).pairs for column in self._compared}

    @cached_property
    def effects(self) -> dict[Column, dict[str, Estimate]]:
        return {column: self.comparable(column).effects for column in self._compared}

    @cached_property
    def yoked_differences(self) -> dict[Column, dict[str, Estimate]]:
        columns = self._compared if self.has_test else []
        return {column: yoking.differences(self.yoked, column.measure) for column in columns}

    @cached_property
    def curves(self) -> dict[Arm, list[learning.Point]]:
        blocks = {each.block_trials for each in self.versions}
        return learning.curves(self.people, self.arms, blocks.pop() if len(blocks) == 1 else None)

    @cached_property
    def attainments(self) -> dict[Arm, criterion.Attainment]:
        return criterion.attainments(self.sample, self.arms)

    @cached_property
    def criterion_tests(self) -> dict[tuple[Arm, Arm], float | None]:
        return criterion.tests(self.attainments)

    @property
    def chance_percent(self) -> float | None:
        counts = {person.lesson.choice_count for person in self.people}
        return 100 / counts.pop() if len(counts) == 1 else None

    @property
    def _compared(self) -> list[Column]:
        compared = (*tables.TESTS, tables.ERROR_RATE, tables.GAIN, tables.D_PRIME)
        timed = [tables.TIME] * bool(self.versions)
        return [*(column for column in self.scores if column in compared), *timed]
