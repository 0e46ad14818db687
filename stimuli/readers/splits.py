"""Reads a lab's own split from folders such as train/ and test/, around or inside classes."""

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


class FolderLabel(NamedTuple):
    # A file that is in no class's folder has an empty string.
    class_name: str
    # This is TRAIN or TEST, or empty where the lab made no split.
    split: str = ""


def from_folders(paths: Sequence[PurePosixPath]) -> list[FolderLabel]:
    folders = [[tidy(part) for part in path.parts[:-1]] for path in paths]
    if outer := _top_level_splits(folders):
        sides = _sides(outer)
        has_train = TRAIN in sides.values()
        return [
            FolderLabel(_class_within(each[1:]), sides[each[0]])
            if each and each[0] in outer
            # Some labs keep only the test images apart, and leave the rest in the class folders.
            else FolderLabel(each[0] if each and not has_train else "", TRAIN)
            for each in folders
        ]
    inner = _kinds({each[1] for each in folders if len(each) > 1})
    sides = _sides(inner) if len(set(inner.values())) > 1 else {}
    return [
        FolderLabel(each[0] if each else "", sides.get(each[1], "") if len(each) > 1 else "")
        for each in folders
    ]


def resolve(
    classes: Sequence[str], instances: Sequence[str], splits: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Return a split that has no instance on both sides, and notes for the user."""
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
    resolved = [TEST if sides[instance] == {TEST} else TRAIN for instance in instances]
    counts = Counter(zip(classes, resolved, strict=True))
    lacking = {name for name in classes if not (counts[name, TRAIN] and counts[name, TEST])}
    notes += [
        f"The class {name!r} is on only one side of your split, so each study divides it at random."
        for name in sorted(lacking)
    ]
    resolved = ["" if c in lacking else side for c, side in zip(classes, resolved, strict=True)]
    if any(resolved):
        kept = f"{resolved.count(TRAIN)} images to teach, and {resolved.count(TEST)} to test on"
        notes.insert(0, f"Your folders' split is kept as the set's own: {kept}.")
    return resolved, notes


def _top_level_splits(folders: list[list[str]]) -> dict[str, str]:
    """Map each top folder that is a split to its kind. A lone train/ may hold trains."""
    tops = {each[0] for each in folders if each}
    kinds = _kinds(tops)
    below = {each[1] for each in folders if len(each) > 1 and each[0] in kinds}
    are_several = len(set(kinds.values())) > 1
    if kinds.keys() == tops:
        return kinds if below or are_several else {}
    return kinds if (below and are_several) or below & (tops - kinds.keys()) else {}


def _kinds(names: Iterable[str]) -> dict[str, str]:
    """Map each name that denotes a split, such as Training, val2017 or test_set, to its kind.

    A name such as seg_train counts only beside one such as seg_test.
    """
    by_remainder: dict[str, dict[str, str]] = defaultdict(dict)
    for name in sorted(names):
        letters = _letters(name)
        for word in WORD.finditer(letters):
            rest = f"{letters[: word.start()]} {letters[word.end() :]}"
            by_remainder[rest][name] = KINDS[word[0]]
    return {
        name: kind
        for rest, kinds in by_remainder.items()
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
