"""Finds the typos among a lab's labels, each of which would become a class of its own."""

import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from core.errors import InputError

# Shorter names are codes, such as A′ or B?, in which every character counts.
MIN_WORD_LETTERS = 3
# A label is suspect only beside one that is this many times as frequent.
MIN_FREQUENCY_RATIO = 4
MAX_COMPARED_LENGTH = 100
MAX_LISTED = 10
# From this code point on, a character is a word or a syllable, so one change makes another name.
FIRST_IDEOGRAPH = "\u2e80"
MARKS_AT_ENDS = " .,;:!?*_/\\\"'`´‘’“”。、"  # noqa: RUF001
GAP_BETWEEN_LETTERS = re.compile(r"(?<=[^\W\d_])[ _.\-–]+(?=[^\W\d_])")
ADVICE = "Spell them alike if they are one class, and rename one if they are two."


def check(labels: Iterable[str]) -> list[str]:
    """Raise InputError for a certain typo, and return a warning for each possible one."""
    counts = Counter(labels)
    spellings: dict[str, str] = {}
    for label in counts:
        if (first := spellings.setdefault(comparison_key(label), label)) != label:
            is_case = first.casefold() == label.casefold()
            what = "letter case" if is_case else "punctuation or spacing"
            raise InputError(f"The classes {first!r} and {label!r} differ only in {what}. {ADVICE}")
    notes = []
    for rare, usual in _likely_typos(counts):
        pair = f"The class {rare!r} ({counts[rare]}) is one keystroke from {usual!r}"
        # Typos seldom change a word's first letter, so cat and bat are probably two classes.
        only_first_letter_differs = rare[1:].casefold() == usual[1:].casefold()
        if counts[rare] == 1 and not only_first_letter_differs:
            raise InputError(f"{pair} ({counts[usual]}). {ADVICE}")
        notes.append(f"{pair} ({counts[usual]}). Check that they are two classes.")
    return notes


def curriculum_warnings(classes: Iterable[str]) -> list[str]:
    return [
        f"The class {name!r} cannot be in a curriculum, where + and > join classes. To teach it "
        "in one, rename it and import again."
        for name in sorted(set(classes))
        if {"+", ">"} & set(name)
    ]


def format_counts(counts: Mapping[str, object]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in sorted(counts.items()))


def format_list(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_LISTED} more" if names[MAX_LISTED:] else ""
    return ", ".join(names[:MAX_LISTED]) + more


def comparison_key(label: str) -> str:
    """Drop case, spacing and stray punctuation. Signs stay, since A+ and A- are two classes."""
    visible = "".join(each for each in label.casefold() if each.isprintable())
    letter_count = sum(map(str.isalpha, visible))
    if letter_count < MIN_WORD_LETTERS:
        return visible.rstrip(" .,;。、") or visible
    trimmed = unicodedata.normalize("NFKC", visible).strip(MARKS_AT_ENDS)
    return GAP_BETWEEN_LETTERS.sub("", trimmed) if letter_count > MIN_WORD_LETTERS else trimmed


def _likely_typos(counts: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    """Yield each rare label with the frequent ones that are one keystroke from it."""
    compared = [label for label in counts if len(label) <= MAX_COMPARED_LENGTH]
    # Labels one keystroke apart share a deletion, so this index spares comparing all pairs.
    frequent: dict[str, list[str]] = defaultdict(list)
    for label in compared:
        for shortened in _deletions(label) if counts[label] >= MIN_FREQUENCY_RATIO else ():
            frequent[shortened].append(label)
    most = max(counts.values(), default=0)
    for rare in (label for label in compared if counts[label] * MIN_FREQUENCY_RATIO <= most):
        near = {usual for each in _deletions(rare) for usual in frequent.get(each, ())}
        for usual in sorted(near):
            if counts[rare] * MIN_FREQUENCY_RATIO <= counts[usual] and _is_typo(rare, usual):
                yield rare, usual


def _deletions(label: str) -> set[str]:
    folded = label.casefold()
    return {folded[:place] + folded[place + 1 :] for place in range(len(folded) + 1)}


def _is_typo(rare: str, usual: str) -> bool:
    """Tell whether one letter was changed, added, dropped, or swapped with the next."""
    rare, usual = rare.casefold(), usual.casefold()
    start = _common_prefix_length(rare, usual)
    end = _common_prefix_length(rare[start:][::-1], usual[start:][::-1])
    typed, meant = rare[start : len(rare) - end], usual[start : len(usual) - end]
    is_one_edit = max(len(typed), len(meant)) == 1 or (len(typed) == 2 and typed == meant[::-1])
    words = re.finditer(r"[^\W\d_]+", usual)
    return (
        is_one_edit
        and not any(c.isdigit() or c in "+-−" or c >= FIRST_IDEOGRAPH for c in typed + meant)
        and any(len(w[0]) >= MIN_WORD_LETTERS and w.start() <= start <= w.end() for w in words)
    )


def _common_prefix_length(first: str, second: str) -> int:
    return sum(itertools.takewhile(bool, map(str.__eq__, first, second)))
