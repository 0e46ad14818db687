"""Examples from a user's table of features."""

from pathlib import Path

from experiments.teachers.pools import Examples
from stimuli.intake import listings, tables


def read(path: Path) -> tuple[list[str], Examples]:
    """Each row's file, and the examples. Raises ValueError."""
    listing = listings.read_features(str(path), tables.read_file(path))
    groups = [
        f"group {group}" if group else f"file {file}"
        for file, group in zip(listing.files, listing.groups, strict=True)
    ]
    return listing.files, Examples(listing.features, listing.labels, groups)


def class_named(typed: str, examples: Examples) -> str:
    """No two classes differ only in case, so the user need not match it."""
    spellings = {name.casefold(): name for name in examples.classes}
    return spellings.get(tables.tidy(typed).casefold(), typed)
