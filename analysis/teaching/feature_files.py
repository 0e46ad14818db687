from collections import Counter
from collections.abc import Callable

from core.tables import frames, reading
from experiments.teachers.pools import Examples
from stimuli.readers import class_names, label_tables


def read(
    table: frames.PathOrFrame,
    write_line: Callable[[str], None] = lambda line: None,
    warn: Callable[[str], None] | None = None,
) -> tuple[list[str], Examples]:
    """Return each row's file name and the examples.

    `write_line` is told what was read. It gets the reader's doubts too, unless `warn` is given.
    """
    listing = label_tables.read_features(*frames.name_and_content(table, "The table of features"))
    for note in listing.notes:
        (warn or write_line)(note)
    classes = class_names.format_counts(Counter(listing.labels))
    rows, width = listing.features.shape
    write_line(f"Read {rows} rows of {width} features: {classes}.")
    groups = [
        f"group {group}" if group else f"file {file}"
        for file, group in zip(listing.files, listing.groups, strict=True)
    ]
    return listing.files, Examples(listing.features, listing.labels, groups)


def class_named(typed: str, examples: Examples) -> str:
    """Find a class in any letter case, which is safe since no two differ only in case."""
    spellings = {name.casefold(): name for name in examples.classes}
    return spellings.get(reading.tidy(typed).casefold(), typed)
