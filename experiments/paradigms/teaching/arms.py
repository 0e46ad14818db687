"""A condition is a teacher with or without two aids. It is written alta+review+explanations."""

from typing import NamedTuple

from experiments.teachers import TEACHERS

AIDS = ("review", "explanations")


class Arm(NamedTuple):
    teacher: str
    review: bool = False
    explanations: bool = False

    def __str__(self) -> str:
        return "+".join([self.teacher, *(aid for aid in AIDS if getattr(self, aid))])

    def without(self, aid: str) -> "Arm":
        return Arm(self.teacher, *(getattr(self, each) and each != aid for each in AIDS))


PAPER = [Arm("random"), Arm("strict"), Arm("explain", explanations=True), Arm("alta", review=True)]


def parse(text: str) -> Arm:
    teacher, *aids = (word.strip().lower() for word in text.split("+"))
    if teacher not in TEACHERS:
        raise ValueError(f"There is no teacher “{teacher}”. Use {', '.join(TEACHERS)}.")
    if unknown := set(aids) - set(AIDS):
        raise ValueError(f"“{min(unknown)}” is neither {' nor '.join(AIDS)}.")
    return Arm(teacher, *(aid in aids for aid in AIDS))
