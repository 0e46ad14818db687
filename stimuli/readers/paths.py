"""Finds a file by a path as a table gives it: longer, shorter, or spelt another way."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from core.tables import reading


class PathIndex:
    def __init__(self, paths: Sequence[PurePosixPath]) -> None:
        self._exact = {str(path): index for index, path in enumerate(paths)}
        self._depths = [len(path.parts) for path in paths]
        self._by_ending: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, path in enumerate(paths):
            for spelling in {path, path.with_suffix("")} if path.name else ():
                for ending in self._endings(spelling.parts):
                    self._by_ending[ending].append(index)

    def find(self, text: str) -> list[int]:
        if text in self._exact:
            return [self._exact[text]]
        path = PurePosixPath(text.replace("\\", "/"))
        for spelling in (path, path.with_suffix("")) if path.name else ():
            for ending in self._endings(spelling.parts):
                matches = self._by_ending.get(ending, [])
                # One path must end with all of the other, or cats/1.jpg would find dogs/1.jpg.
                if len(ending) < len(path.parts):
                    matches = [index for index in matches if self._depths[index] == len(ending)]
                if matches:
                    return matches
        return []

    @staticmethod
    def _endings(parts: tuple[str, ...]) -> Iterable[tuple[str, ...]]:
        folded = tuple(reading.tidy(part).casefold() for part in parts)
        return (folded[start:] for start in range(len(folded)))
