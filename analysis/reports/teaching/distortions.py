"""This module finds the conditions in which accuracy during teaching does not measure learning."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from analysis.stats.formatting import listing
from experiments.paradigms.teaching.arms import LIST, Arm

from .people import Person, by_arm

# The last label is a give-away if it beats the best guess that ignores it by this share.
GIVE_AWAY = 0.1


@dataclass(frozen=True)
class Distortion:
    arms: list[Arm]
    sentence: str


def find(people: Sequence[Person], arms: Sequence[Arm]) -> list[Distortion]:
    members = by_arm([each for each in people if each.lesson.answers], arms)
    found = list(_give_aways(members))
    if adaptive := [arm for arm in members if arm.is_adaptive or arm.yoked]:
        sentence = (
            f"In {_names(adaptive)} an adaptive teacher chose the examples. It returns to what a "
            "person gets wrong, so accuracy during teaching can be lower by design."
        )
        found.append(Distortion(adaptive, sentence))
    if chosen := [arm for arm in members if arm.chooses_sets or arm.teacher == LIST]:
        sentence = f"The examples of {_names(chosen)} were chosen, and may be easier or harder."
        found.append(Distortion(chosen, sentence))
    if rising := [arm for arm in members if arm.teacher == "easy-first"]:
        sentence = f"In {_names(rising)} the examples get harder, which hides what people learn."
        found.append(Distortion(rising, sentence))
    return found


def undistorted(arms: Sequence[Arm], found: Sequence[Distortion]) -> list[Arm]:
    return [arm for arm in arms if not any(arm in each.arms for each in found)]


def _give_aways(members: dict[Arm, list[Person]]) -> Iterator[Distortion]:
    """Measure the sequences themselves, since a lab's list can give as much away as a schedule."""
    for teacher in dict.fromkeys(arm.teacher for arm in members if arm.teacher != "random"):
        arms = [arm for arm in members if arm.teacher == teacher]
        lessons = [person.lesson for arm in arms for person in members[arm]]
        steps = [
            (each.classes[trial - 1], each.classes[trial])
            for each in lessons
            for trial in range(1, len(each.classes))
            if each.correct[trial] is not None
        ]
        if not steps:
            continue
        by_repeating = sum(last == due for last, due in steps) / len(steps)
        by_switching = (1 - by_repeating) / (lessons[0].choice_count - 1)
        by_commonest = max(Counter(due for _, due in steps).values()) / len(steps)
        share, tactic = max((by_repeating, "repeated"), (by_switching, "avoided"))
        if share >= by_commonest + GIVE_AWAY or (teacher == "blocked" and tactic == "repeated"):
            yield Distortion(
                arms,
                f"In {_names(arms)} the last label gives the next one away. Someone who only "
                f"{tactic} it, and never looked at an image, would get {share:.0%} right.",
            )


def _names(arms: Sequence[Arm]) -> str:
    return listing(list(map(str, arms)))
