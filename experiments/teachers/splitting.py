from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

TEST_SHARE = 0.2


def hold_out(
    classes: Sequence[str],
    groups: Sequence[str] | None,
    share: float,
    rng: Generator,
    splits: Sequence[str] = (),
) -> NDArray[np.bool_]:
    """Mark the test examples, taking as near `share` of each class as whole groups allow.

    A group may span classes. No class is ever held out entirely. Where `splits` says "train" or
    "test", the lab has already decided, and only the other groups are drawn.
    """
    members: dict[object, list[int]] = defaultdict(list)
    for row, group in enumerate(range(len(classes)) if groups is None else groups):
        members[group].append(row)
    sizes, held = Counter(classes), dict.fromkeys(classes, 0)
    is_test = np.zeros(len(classes), bool)
    grouped = []
    for rows in members.values():
        if not (sides := {splits[row] for row in rows if splits} - {""}):
            grouped.append(rows)
        elif sides == {"test"}:
            is_test[rows] = True
            for row in rows:
                held[classes[row]] += 1
    for index in rng.permutation(len(grouped)) if share else ():
        counts = Counter(classes[row] for row in grouped[index]).items()
        is_nearer = sum(held[c] + n / 2 - share * sizes[c] for c, n in counts) <= 0
        is_needed = any(held[c] == 0 for c, _ in counts)
        if (is_nearer or is_needed) and all(held[c] + n < sizes[c] for c, n in counts):
            is_test[grouped[index]] = True
            for name, count in counts:
                held[name] += count
    return is_test
