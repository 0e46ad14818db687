"""Works out what each of a lab's files is: its class, its row in the tables, its explanation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from core.errors import InputError
from core.tables import reading

from . import class_names, label_tables, pictures, splits
from .label_tables import LabelTable
from .paths import PathIndex
from .sources import File

MAX_IMAGES = 50_000
MAX_NAME_LENGTH, MAX_CLASS_LENGTH = 200, 90
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx"}


@dataclass
class SourceImage:
    file: File
    class_name: str
    split: str = ""
    group: str = ""
    feature_row: int | None = None
    explanation: File | None = None

    @property
    def name(self) -> str:
        return str(self.file.path)

    @property
    def instance(self) -> str:
        return self.group or self.name


@dataclass
class Layout:
    items: list[SourceImage] = field(default_factory=list)
    features: LabelTable | None = None
    # Each error names a file that cannot be used, and says why.
    errors: list[str] = field(default_factory=list)
    # Warnings are about the whole set and may explain the errors. Notes are about single files.
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read(
    files: list[File],
    labels: LabelTable | None = None,
    features: LabelTable | None = None,
    explanations: list[File] | None = None,
) -> Layout:
    """Unless they are given, labels, features and explanations are looked for in `files`."""
    layout, others = Layout(), [file for file in files if not _is_image(file)]
    labels = labels or _take_table(others, "labels", layout)
    layout.features = features = features or _take_table(others, "features", layout)
    layout.warnings += [note for each in (labels, features) if each for note in each.notes]
    layout.notes += [f"{file.path}: left out, as it is not a supported image." for file in others]

    images = _strip_common_folders(list(filter(_is_image, files)))
    inside = list(filter(_is_explanation, images))
    images = _strip_common_folders([file for file in images if not _is_explanation(file)])
    if not images:
        raise InputError("There are no images. Put each class's images in a folder of its own.")
    if len(images) > MAX_IMAGES:
        raise InputError(f"There are {len(images):,} images, and the limit is {MAX_IMAGES:,}.")

    file_index = _FileIndex(images)
    tables = [(table, file_index.rows(table, layout)) for table in (labels, features) if table]
    seen: set[PurePosixPath] = set()
    by_folder = splits.from_folders([file.path for file in images])
    for index, file in enumerate(images):
        item = SourceImage(file, *by_folder[index])
        try:
            if file.path in seen:
                raise InputError("there are two files of this name.")
            seen.add(file.path)
            for table, rows in tables:
                _apply_row(item, table, rows.get(index), labels)
                item.feature_row = rows[index] if table is features else None
            _check_names(item)
            layout.items.append(item)
        except InputError as error:
            layout.errors.append(f"{file.path}: {error}")
    classes = [item.class_name for item in layout.items]
    layout.warnings += class_names.check(classes)
    layout.warnings += class_names.curriculum_warnings(classes)

    explanation_files = inside if explanations is None else explanations
    if explanations is not None and not any(map(_is_image, explanations)):
        raise InputError("There are no images among the explanations.")
    _attach_explanations(list(filter(_is_image, explanation_files)), layout)
    return layout


def _apply_row(
    item: SourceImage, table: LabelTable, row: int | None, labels: LabelTable | None
) -> None:
    """A table of labels overrides an image's folder, and a table of features must agree with it."""
    if row is None:
        raise InputError(f"{table.name} has no row for it.")
    label, item.group = table.labels[row], item.group or table.groups[row]
    if table is labels or not item.class_name:
        item.class_name = label
    elif labels is None and label.casefold() != item.class_name.casefold():
        raise InputError(f"its folder says {item.class_name!r}, but {table.name} {label!r}.")


def _check_names(item: SourceImage) -> None:
    if not item.class_name:
        why = " Folders such as train and test are a split, and the classes go inside them."
        raise InputError(
            "it is in no class's folder, and there is no table of labels." + why * bool(item.split)
        )
    if max(len(item.name), len(item.group)) > MAX_NAME_LENGTH:
        raise InputError(f"its path or group is longer than {MAX_NAME_LENGTH} characters.")
    if len(item.class_name) > MAX_CLASS_LENGTH:
        raise InputError(f"its class's name is longer than {MAX_CLASS_LENGTH} characters.")
    if any(character < " " for character in item.name + item.class_name + item.group):
        raise InputError("its name, class or group has a control character.")


def _attach_explanations(explanation_files: list[File], layout: Layout) -> None:
    file_index = _FileIndex([item.file for item in layout.items])
    for file in explanation_files:
        matches = file_index.find(str(file.path))
        if (count := len(matches)) != 1:
            layout.notes.append(f"The explanation {file.path} fits {count} images: left out.")
        elif earlier := layout.items[matches[0]].explanation:
            layout.errors.append(f"{file.path}: {earlier.path} already explains the same image.")
        else:
            layout.items[matches[0]].explanation = file
    if explanation_files:
        lacking = (item.name for item in layout.items if not item.explanation)
        layout.notes += [f"{name} has no explanation." for name in lacking]


class _FileIndex(PathIndex):
    def __init__(self, files: Sequence[File]) -> None:
        super().__init__([file.path for file in files])

    def rows(self, table: LabelTable, layout: Layout) -> dict[int, int]:
        """Map the index of each file to its row in the table."""
        rows: dict[int, int] = {}
        for row, text in enumerate(table.files):
            matches = self.find(text)
            if (count := len(matches)) != 1:
                why = f"{count} images have that name" if count else "there is no such image"
                layout.errors.append(f"{text}: it is in {table.name}, but {why}.")
            elif rows.setdefault(matches[0], row) != row:
                earlier = table.files[rows[matches[0]]]
                raise InputError(f"{table.name} has both {earlier} and {text}.")
        return rows


def _is_image(file: File) -> bool:
    return file.path.suffix.lower() in pictures.SUFFIXES


def _is_explanation(file: File) -> bool:
    return file.path.parts[0].casefold() == "explanations"


def _strip_common_folders(files: list[File]) -> list[File]:
    """Strip the folders that hold all the files. The last stays if it could be a lone class."""
    while len({file.path.parts[0] for file in files}) == 1 and any(
        len(file.path.parts) > 2 for file in files
    ):
        files = [replace(file, path=PurePosixPath(*file.path.parts[1:])) for file in files]
    return files


def _take_table(files: list[File], stem: str, layout: Layout) -> LabelTable | None:
    """Read the table that has this name, if there is one, and remove it from `files`."""
    found = [
        file
        for file in files
        if file.path.stem.lower() == stem and file.path.suffix.lower() in TABLE_SUFFIXES
    ]
    if len(found) > 1:
        raise InputError(f"Both {found[0].path} and {found[1].path} could be the {stem}. Keep one.")
    for file in found:
        files.remove(file)
        layout.notes.append(f"The {stem} come from {file.path}.")
        try:
            content = file.read(reading.MAX_BYTES)
        except InputError as error:
            raise InputError(f"{file.path}: {error}") from error
        reader = label_tables.read_labels if stem == "labels" else label_tables.read_features
        return reader(file.path.name, content)
    return None
