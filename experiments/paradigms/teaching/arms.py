"""A condition is a teacher with or without two aids. It is written alta+review+explanations.

An adaptive teacher also has a yoked control, as in tracking+yoked+review.
"""

from typing import NamedTuple

from experiments.teachers import ADAPTIVE_TEACHERS, TEACHERS, schedules

AIDS = ("review", "explanations")
# This teacher follows the lab's own table.
LIST = "list"
ALL_TEACHERS = (*TEACHERS, *schedules.SCHEDULES, LIST, *ADAPTIVE_TEACHERS)


class Arm(NamedTuple):
    teacher: str
    review: bool = False
    explanations: bool = False
    yoked: bool = False

    def __str__(self) -> str:
        return "+".join([self.teacher, *(part for part in ("yoked", *AIDS) if getattr(self, part))])

    def without(self, part: str) -> "Arm":
        return Arm(self.teacher, *(getattr(self, e) and e != part for e in self._fields[1:]))

    @property
    def is_adaptive(self) -> bool:
        """A yoked control is not adaptive, since its sequence is someone else's."""
        return self.teacher in ADAPTIVE_TEACHERS and not self.yoked

    @property
    def chooses_sets(self) -> bool:
        """Such a teacher optimises a set before launch."""
        return self.teacher in TEACHERS and self.teacher != "random"


PAPER = [Arm("random"), Arm("strict"), Arm("explain", explanations=True), Arm("alta", review=True)]


def parse(text: str) -> Arm:
    teacher, *parts = (word.strip().lower() for word in text.split("+"))
    if not (teacher in (*TEACHERS, LIST, *ADAPTIVE_TEACHERS) or schedules.is_schedule(teacher)):
        raise ValueError(
            f"There is no teacher “{teacher}”. Use {', '.join(ALL_TEACHERS)}. N is a number."
        )
    if unknown := set(parts) - set(Arm._fields[1:]):
        raise ValueError(f"“{min(unknown)}” is neither {' nor '.join(AIDS)} nor yoked.")
    if "yoked" in parts and teacher not in ADAPTIVE_TEACHERS:
        raise ValueError(
            f"{teacher} does not adapt, so it has no yoked control. The teachers that do are "
            f"{', '.join(ADAPTIVE_TEACHERS)}."
        )
    return Arm(teacher, *(part in parts for part in Arm._fields[1:]))
