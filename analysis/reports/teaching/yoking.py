"""This module compares each adaptive teacher with its yoked control, within pairs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from analysis.stats import contrasts
from analysis.stats.contrasts import Estimate, Group
from experiments.paradigms.teaching.arms import Arm

from .people import Person, Sample


@dataclass(frozen=True)
class Pair:
    """A donor who was used twice still makes one pair, with the mean of their controls."""

    donor: Person
    controls: list[Person]


@dataclass(frozen=True)
class Comparison:
    name: str
    teacher: str
    # It has the pairs of all the teacher's yoked conditions, each of which is also given alone.
    is_pooled: bool
    pairs: list[Pair]
    # These count the yoked finishers who are in no pair.
    donor_unusable: int
    donor_in_other_version: int

    def scores(self, measure: str) -> list[tuple[float, float]]:
        """List the donor's score and the controls' mean, for the pairs that have both."""
        scores = []
        for pair in self.pairs:
            own = pair.donor.measures.get(measure)
            theirs = [v for p in pair.controls if (v := p.measures.get(measure)) is not None]
            if own is not None and theirs:
                scores.append((own, fmean(theirs)))
        return scores


def comparisons(sample: Sample, arms: Sequence[Arm]) -> list[Comparison]:
    """A teacher that is yoked in several conditions also gets a comparison of all their pairs."""
    by_teacher = defaultdict(list)
    for arm in arms:
        if arm.yoked:
            by_teacher[arm.teacher].append(arm)
    found = []
    for teacher, yoked in by_teacher.items():
        if len(yoked) > 1:
            found.append(_compare(f"{teacher}, in all its conditions", yoked, sample))
        found += [_compare(str(arm.without("yoked")), [arm], sample) for arm in yoked]
    return found


def differences(compared: Sequence[Comparison], measure: str) -> dict[str, Estimate]:
    """Make a paired t test of adaptive less yoked, for each comparison that has a pair."""
    family = {}
    for each in compared:
        if leads := [own - theirs for own, theirs in each.scores(measure)]:
            family[each.name] = contrasts.estimate({Group(leads, [None] * len(leads)): 1})
    return contrasts.corrected(family)


def _compare(name: str, yoked: Sequence[Arm], sample: Sample) -> Comparison:
    usable = {person.id: person for person in sample.people if person.arm.is_adaptive}
    controls = defaultdict(list)
    for person in sample.people:
        if person.arm in yoked:
            controls[person.donor_id].append(person)
    unpaired = [each for key, own in controls.items() if key not in usable for each in own]
    elsewhere = sum(each.donor_id in sample.ids_in_other_versions for each in unpaired)
    pairs = [Pair(usable[key], own) for key, own in controls.items() if key in usable]
    return Comparison(
        name, yoked[0].teacher, len(yoked) > 1, pairs, len(unpaired) - elsewhere, elsewhere
    )
