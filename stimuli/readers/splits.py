"""A lab's own split, as folders such as train/ and test/ around or inside its class folders."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from core.tables.reading import tidy

TRAIN, TEST = "train", "test"
KINDS = {
    **dict.fromkeys(["train", "training", "trainval", "trn"], TRAIN),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev"], "val"),
    **dict.fromkeys(["test", "testing", "tests", "tst", "eval", "evaluation"], TEST),
    **dict.fromkeys(["holdout", "heldout"], TEST),
}
FILLER = re.compile(r"(set|data|split|images?|imgs?|pics?|photos?|files|folder)*")
WORD = re.compile(rf"({'|'.join(sorted(KINDS, key=len, reverse=True))})")


class Place(NamedTuple):
    # It is empty for a file that is in no class's folder.
    class_name: str
    # TRAIN or TEST, or empty where the lab made no split.
    split: str = ""


def places(paths: Sequence[PurePosixPath]) -> list[Place]:
    """The class and the side of the split that each file's folders give it."""
    folders = [[tidy(part) for part in path.parts[:-1]] for path in paths]
    if outer := _around_classes(folders):
        sides = _sides(outer)
        has_train = TRAIN in sides.values()
        return [
            Place(_class_within(each[1:]), sides[each[0]])
            if each and each[0] in outer
            # Some labs keep only the test images apart, and leave the rest in the class folders.
            else Place(each[0] if each and not has_train else "", TRAIN)
            for each in folders
        ]
    inner = _kinds({each[1] for each in folders if len(each) > 1})
    sides = _sides(inner) if len(set(inner.values())) > 1 else {}
    return [
        Place(each[0] if each else "", sides.get(each[1], "") if len(each) > 1 else "")
        for each in folders
    ]


def settle(
    classes: Sequence[str], instances: Sequence[str], splits: Sequence[str]
) -> tuple[list[str], list[str]]:
    """A split that can be used, with no instance on both sides, and notes on it."""
    if not any(splits):
        return list(splits), []
    sides: dict[str, set[str]] = defaultdict(set)
    for instance, split in zip(instances, splits, strict=True):
        sides[instance].add(split)
    notes = [
        f"{instance} is on both sides of your split, as a copy or a group. It is never tested."
        for instance, found in sides.items()
        if {TRAIN, TEST} <= found
    ]
    settled = [TEST if sides[instance] == {TEST} else TRAIN for instance in instances]
    counts = Counter(zip(classes, settled, strict=True))
    lacking = {name for name in classes if not (counts[name, TRAIN] and counts[name, TEST])}
    notes += [
        f"The class {name!r} is on only one side of your split, so each study divides it at random."
        for name in sorted(lacking)
    ]
    settled = ["" if name in lacking else side for name, side in zip(classes, settled, strict=True)]
    if any(settled):
        kept = f"{settled.count(TRAIN)} images to teach, and {settled.count(TEST)} to test on"
        notes.insert(0, f"Your folders' split is kept as the set's own: {kept}.")
    return settled, notes


def _around_classes(folders: list[list[str]]) -> dict[str, str]:
    """The top folders that are splits, with their kinds. A lone train/ may be of trains."""
    tops = {each[0] for each in folders if each}
    kinds = _kinds(tops)
    below = {each[1] for each in folders if len(each) > 1 and each[0] in kinds}
    are_several = len(set(kinds.values())) > 1
    if kinds.keys() == tops:
        return kinds if below or are_several else {}
    return kinds if (below and are_several) or below & (tops - kinds.keys()) else {}


def _kinds(names: Iterable[str]) -> dict[str, str]:
    """Of the names that say a split, as Training, val2017 and test_set do, and seg_train does
    beside seg_test."""
    readings: dict[str, dict[str, str]] = defaultdict(dict)
    for name in sorted(names):
        letters = _letters(name)
        for word in WORD.finditer(letters):
            rest = f"{letters[: word.start()]} {letters[word.end() :]}"
            readings[rest][name] = KINDS[word[0]]
    return {
        name: kind
        for rest, kinds in readings.items()
        if FILLER.fullmatch(rest.replace(" ", "")) or len(set(kinds.values())) > 1
        for name, kind in kinds.items()
    }


def _sides(kinds: dict[str, str]) -> dict[str, str]:
    """Only training images are taught. With none, the validation images take their place."""
    taught = TRAIN if set(kinds.values()) != {"val", TEST} else "val"
    return {name: TRAIN if kind == taught else TEST for name, kind in kinds.items()}


def _class_within(folders: list[str]) -> str:
    """Archives often repeat a split's folder, or put one called images inside it."""
    wrappers = 0
    for name in folders[:-1]:
        if not (_letters(name) and FILLER.fullmatch(_letters(name))) and not _ends_in_split(name):
            break
        wrappers += 1
    return folders[wrappers] if folders else ""


def _ends_in_split(name: str) -> bool:
    return re.split(r"[ _-]", name.casefold())[-1] in KINDS


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name.casefold()))
