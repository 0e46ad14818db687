"""Reads a lab's whole folder or zip of images, for an import or for a notebook."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from core.errors import InputError
from core.tables import reading

from . import frames, layout, sources
from .label_tables import read_features, read_labels
from .layout import Layout
from .staging import ProgressCallback, StagedImage, StagingArea


@dataclass(frozen=True)
class InputFile:
    """`name` is what messages call the file or folder, whose `path` may be a temporary one."""

    path: Path
    name: str

    def read(self) -> bytes:
        return reading.read_file(self.path)


@dataclass(frozen=True)
class Intake:
    layout: Layout
    staging: StagingArea
    images: list[StagedImage]
    # Each image has an instance, which it shares with its group and with its copies.
    instances: list[str]

    def warnings(self) -> list[str]:
        skipped = [f"Skipped {each}" for each in self.layout.errors]
        return [*dict.fromkeys(self.layout.warnings), *skipped]


@contextlib.contextmanager
def read(
    images: InputFile,
    *,
    labels: InputFile | None = None,
    feature_table: InputFile | None = None,
    explanations: InputFile | None = None,
    skips_unusable: bool = False,
    fit: frames.Fit = "auto",
    joins_near_copies: bool = True,
    report: ProgressCallback = lambda done, total: None,
) -> Iterator[Intake]:
    """The converted images last until the block ends. An InputError names every unusable file."""
    with contextlib.ExitStack() as stack:
        encoding_notes: list[str] = []

        def open_files(source: InputFile) -> list[sources.File]:
            return stack.enter_context(sources.open_files(source.path, source.name, encoding_notes))

        arranged = layout.read(
            open_files(images),
            read_labels(labels.name, labels.read()) if labels else None,
            read_features(feature_table.name, feature_table.read()) if feature_table else None,
            open_files(explanations) if explanations else None,
        )
        arranged.warnings += encoding_notes
        staging = StagingArea(Path(stack.enter_context(tempfile.TemporaryDirectory())), arranged)
        staged = staging.convert_all(fit, report)
        _require_usable(arranged, staged, skips_unusable)
        copies = staging.find_copies(staged, joins_near_copies)
        instances = _join_copies(staged, copies, arranged.notes)
        arranged.warnings += staging.frame.notes
        yield Intake(arranged, staging, staged, instances)


def _require_usable(arranged: Layout, staged: list[StagedImage], skips_unusable: bool) -> None:
    classes = {each.item.class_name for each in staged}
    if arranged.errors and not (skips_unusable and len(classes) > 1):
        advice = "\nCorrect them, or skip them (--skip-unusable)." if len(classes) > 1 else ""
        listed = "\n  ".join(["Nothing was imported, because of these files:", *arranged.errors])
        raise InputError("\n".join([listed + advice, *dict.fromkeys(arranged.warnings)]))
    if len(classes) < 2:
        raise InputError(
            f"A set needs two or more classes, and all these images are of {min(classes)!r}. Give "
            "the folder that holds the classes' folders, or a table of labels."
        )


def _join_copies(
    staged: list[StagedImage], pairs: Iterable[tuple[int, int]], notes: list[str]
) -> list[str]:
    """Return the instances. Copies become one, or a picture could be taught and then tested."""
    joined_to: dict[str, str] = {}

    def root(instance: str) -> str:
        while instance in joined_to:
            instance = joined_to[instance]
        return instance

    for a, b in pairs:
        first, copy = staged[a].item, staged[b].item
        how = "" if staged[a].sha256 == staged[b].sha256 else ", saved again"
        warning = "" if first.class_name == copy.class_name else ", in another class"
        notes.append(f"{copy.name} is the same picture as {first.name}{how}{warning}.")
        if root(copy.instance) != root(first.instance):
            joined_to[root(copy.instance)] = root(first.instance)
    return [root(each.item.instance) for each in staged]
