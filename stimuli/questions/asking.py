"""Writes questions of five kinds from the scenes' data, with their answers balanced."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .scenes import COLOURS, PLACES, SHAPES, SIZES, Scenes, is_test

# More than three of a sort is too rare to be balanced with the other counts.
COUNTS = ("0", "1", "2", "3")


class Question(NamedTuple):
    # Scenes are numbered from 0.
    scene: int
    split: str
    kind: str
    question: str
    answer: str


class Wording(NamedTuple):
    text: str
    choices: Sequence[str]
    # Each scene has its answer, which is none of the choices if the question does not suit it.
    answers: NDArray[np.str_]


class Description(NamedTuple):
    """Words pick out solids by any of these properties."""

    size: str = ""
    colour: str = ""
    shape: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, [self.size, self.colour, self.shape or "solid"]))

    def matches(self, scenes: Scenes) -> NDArray[np.bool_]:
        found = scenes.shapes != ""
        for word, values in zip(self, (scenes.sizes, scenes.colours, scenes.shapes), strict=True):
            if word:
                found &= values == word
        return np.asarray(found)

    def place(self, scenes: Scenes) -> NDArray[np.int64]:
        """Return the place of "the" solid in each scene, or -1 if there is not exactly one."""
        found = self.matches(scenes)
        return np.where(found.sum(axis=1) == 1, found.argmax(axis=1), -1)


BY_SIZE = [Description(size=each) for each in SIZES]
BY_COLOUR = [Description(colour=each) for each in COLOURS]
BY_SHAPE = [Description(shape=each) for each in SHAPES]
BY_COLOUR_AND_SHAPE = [Description("", colour, shape) for colour in COLOURS for shape in SHAPES]
BY_SIZE_AND_SHAPE = [Description(size, "", shape) for size in SIZES for shape in SHAPES]


def _exists(scenes: Scenes) -> Iterator[Wording]:
    for each in (*BY_SHAPE, *BY_COLOUR, *BY_COLOUR_AND_SHAPE):
        answers = np.where(each.matches(scenes).any(axis=1), "yes", "no")
        yield Wording(f"Is there a {each}?", ("no", "yes"), answers)


def _count(scenes: Scenes) -> Iterator[Wording]:
    for each in (*BY_SHAPE, *BY_COLOUR, *BY_SIZE):
        answers = each.matches(scenes).sum(axis=1).astype(str)
        yield Wording(f"How many {each}s are there?", COUNTS, answers)


def _colour(scenes: Scenes) -> Iterator[Wording]:
    for each in (*BY_SHAPE, *BY_SIZE_AND_SHAPE):
        answers = _at(scenes.colours, each.place(scenes))
        yield Wording(f"What colour is the {each}?", COLOURS, answers)


def _larger(scenes: Scenes) -> Iterator[Wording]:
    for first, second in itertools.combinations((*BY_COLOUR, *BY_SHAPE), 2):
        names = first.colour or first.shape, second.colour or second.shape
        a, b = (_at(scenes.sizes, each.place(scenes)) for each in (first, second))
        cases = [(a == "large") & (b == "small"), (a == "small") & (b == "large")]
        text = f"Which is larger, the {first} or the {second}?"
        yield Wording(text, names, np.select(cases, names, ""))


def _left_of(scenes: Scenes) -> Iterator[Wording]:
    for each in (*BY_SHAPE, *BY_COLOUR):
        is_left = (scenes.shapes != "") & (np.arange(PLACES) < each.place(scenes)[:, None])
        nearest = np.where(is_left, np.arange(PLACES), -1).max(axis=1)
        # "The cube" is the only one, so another cube cannot be left of it.
        choices = [shape for shape in SHAPES if shape != each.shape]
        yield Wording(f"What is just left of the {each}?", choices, _at(scenes.shapes, nearest))


def _at(values: NDArray[np.str_], places: NDArray[np.int64]) -> NDArray[np.str_]:
    return np.where(places < 0, "", values[np.arange(len(values)), places])


KINDS: dict[str, Callable[[Scenes], Iterator[Wording]]] = {
    "exists": _exists,
    "count": _count,
    "colour": _colour,
    "larger": _larger,
    "left": _left_of,
}


def ask(scenes: Scenes, seed: int) -> list[Question]:
    """On each side of the split, a wording has each of its answers equally often.

    The kinds have the same number of questions, within three, so that an order of kinds is not
    also an order of sizes.
    """
    rng, questions = np.random.default_rng([seed, 1]), list[Question]()
    wordings = {kind: list(write(scenes)) for kind, write in KINDS.items()}
    held_out = is_test(np.arange(len(scenes)))
    for split, is_usable in (("train", ~held_out), ("test", held_out)):
        by_kind = [
            [each for wording in listed for each in _rounds(wording, kind, split, is_usable, rng)]
            for kind, listed in wordings.items()
        ]
        limit = min(sum(map(len, rounds)) for rounds in by_kind)
        for rounds in by_kind:
            shuffled = [rounds[index] for index in rng.permutation(len(rounds))]
            count = np.searchsorted(np.cumsum(list(map(len, shuffled))), limit, side="right")
            questions += itertools.chain(*shuffled[:count])
    return sorted(questions)


def summarise(questions: Sequence[Question]) -> dict[str, dict[str, Any]]:
    """Give each kind's numbers of questions, its answers, and its chance level in the test.

    Chance is the best that can be done from the wording alone.
    """
    summaries = {}
    for kind in KINDS:
        asked = [each for each in questions if each.kind == kind]
        tested = Counter((each.question, each.answer) for each in asked if each.split == "test")
        # The counts go in from the least, so each wording keeps that of its commonest answer.
        best = {text: count for (text, _), count in reversed(tested.most_common())}
        summaries[kind] = {
            "train": len(asked) - tested.total(),
            "test": tested.total(),
            "answers": sorted({each.answer for each in asked}),
            "chance": sum(best.values()) / tested.total(),
        }
    return summaries


def _rounds(
    wording: Wording, kind: str, split: str, is_usable: NDArray[np.bool_], rng: np.random.Generator
) -> Iterator[list[Question]]:
    """Yield lists that have one question for each answer, until the rarest answer runs out."""
    suited = (np.flatnonzero(is_usable & (wording.answers == each)) for each in wording.choices)
    for numbers in zip(*(rng.permutation(each).tolist() for each in suited), strict=False):
        yield [
            Question(number, split, kind, wording.text, answer)
            for number, answer in zip(numbers, wording.choices, strict=True)
        ]
