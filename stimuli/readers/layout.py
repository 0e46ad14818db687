"""Works out what each of a lab's files is: its class, its row in the tables, its explanation."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from core.errors import InputError
from core.tables import reading

from . import class_names, label_tables, pictures, splits
from .label_tables import Listing
from .sources import File

MAX_IMAGES = 50_000
MAX_NAME_LENGTH, MAX_CLASS_LENGTH = 200, 90
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx"}


@dataclass
class Item:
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
    items: list[Item] = field(default_factory=list)
    features: Listing | None = None
    # Each names a file that should have been of use, and says why it is not.
    faults: list[str] = field(default_factory=list)
    # These are about the whole set, and may explain the faults.
    cautions: list[str] = field(default_factory=list)
    # These are about single files.
    notes: list[str] = field(default_factory=list)


def arrange(
    files: list[File],
    labels: Listing | None = None,
    features: Listing | None = None,
    explanations: list[File] | None = None,
) -> Layout:
    """`labels.csv`, `features.csv` and `explanations/` among the files serve unless given."""
    layout, others = Layout(), [file for file in files if not _is_image(file)]
    labels = labels or _table_among(others, "labels", layout)
    layout.features = features = features or _table_among(others, "features", layout)
    layout.cautions += [note for each in (labels, features) if each for note in each.notes]
    layout.notes += [f"{file.path}: left out, as not a kind of image we read." for file in others]

    images = _unwrapped([file for file in files if _is_image(file)])
    inside = [file for file in images if file.path.parts[0].casefold() == "explanations"]
    images = _unwrapped(
        [file for file in images if file.path.parts[0].casefold() != "explanations"]
    )
    if not images:
        raise InputError("There are no images. Put each class's images in a folder of its own.")
    if len(images) > MAX_IMAGES:
        raise InputError(f"There are {len(images):,} images, and the limit is {MAX_IMAGES:,}.")

    finder = _Finder(images)
    label_rows, feature_rows = (finder.rows(each, layout) for each in (labels, features))
    seen: set[PurePosixPath] = set()
    by_folder = splits.places([file.path for file in images])
    for place, file in enumerate(images):
        item = Item(file, *by_folder[place])
        try:
            if file.path in seen:
                raise InputError("there are two files of this name.")
            seen.add(file.path)
            _label(item, labels, label_rows.get(place), features, feature_rows.get(place))
            layout.items.append(item)
        except InputError as error:
            layout.faults.append(f"{file.path}: {error}")
    classes = [item.class_name for item in layout.items]
    layout.cautions += class_names.check(classes)
    layout.cautions += class_names.unfit_for_curricula(sorted(set(classes)))

    maps = inside if explanations is None else explanations
    if explanations is not None and not any(map(_is_image, explanations)):
        raise InputError("There are no images among the explanations.")
    _attach(list(filter(_is_image, maps)), layout)
    return layout


def _label(
    item: Item,
    labels: Listing | None,
    label_row: int | None,
    features: Listing | None,
    feature_row: int | None,
) -> None:
    for listing, row in ((labels, label_row), (features, feature_row)):
        if listing is None:
            continue
        if row is None:
            raise InputError(f"{listing.name} has no row for it.")
        label, item.group = listing.labels[row], item.group or listing.groups[row]
        if listing is labels or not item.class_name:
            item.class_name = label
        elif labels is None and label.casefold() != item.class_name.casefold():
            raise InputError(f"its folder says {item.class_name!r}, but {listing.name} {label!r}.")
    item.feature_row = feature_row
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


def _attach(maps: list[File], layout: Layout) -> None:
    finder = _Finder([item.file for item in layout.items])
    for file in maps:
        places = finder.find(str(file.path))
        if len(places) != 1:
            layout.notes.append(f"The explanation {file.path} fits {len(places)} images: left out.")
        elif earlier := layout.items[places[0]].explanation:
            layout.faults.append(f"{file.path}: {earlier.path} already explains the same image.")
        else:
            layout.items[places[0]].explanation = file
    if maps:
        lacking = (item.name for item in layout.items if not item.explanation)
        layout.notes += [f"{name} has no explanation." for name in lacking]


class _Finder:
    """Finds a file by a path as a table gives it: longer, shorter, or spelt another way."""

    def __init__(self, files: Sequence[File]) -> None:
        self._exact = {str(file.path): place for place, file in enumerate(files)}
        self._depths = [len(file.path.parts) for file in files]
        self._by_ending: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for place, file in enumerate(files):
            for path in (file.path, file.path.with_suffix("")):
                for ending in self._endings(path.parts):
                    self._by_ending[ending].append(place)

    def find(self, text: str) -> list[int]:
        if text in self._exact:
            return [self._exact[text]]
        path = PurePosixPath(text.replace("\\", "/"))
        for spelling in (path, path.with_suffix("")) if path.name else ():
            for ending in self._endings(spelling.parts):
                places = self._by_ending.get(ending, [])
                # One path must end with all of the other, or cats/1.jpg would find dogs/1.jpg.
                if len(ending) < len(path.parts):
                    places = [place for place in places if self._depths[place] == len(ending)]
                if places:
                    return places
        return []

    def rows(self, listing: Listing | None, layout: Layout) -> dict[int, int]:
        """Each file's row in the listing."""
        rows: dict[int, int] = {}
        for row, text in enumerate(listing.files) if listing else ():
            assert listing
            places = self.find(text)
            if len(places) != 1:
                why = f"{len(places)} images have that name" if places else "there is no such image"
                layout.faults.append(f"{text}: it is in {listing.name}, but {why}.")
            elif rows.setdefault(places[0], row) != row:
                raise InputError(
                    f"{listing.name} has both {listing.files[rows[places[0]]]} and {text}."
                )
        return rows

    @staticmethod
    def _endings(parts: tuple[str, ...]) -> Iterable[tuple[str, ...]]:
        folded = tuple(reading.tidy(part).casefold() for part in parts)
        return (folded[start:] for start in range(len(folded)))


def _is_image(file: File) -> bool:
    return file.path.suffix.lower() in pictures.SUFFIXES


def _unwrapped(files: list[File]) -> list[File]:
    """Without the folders that hold them all. The last stays if it could be a lone class."""
    while len({file.path.parts[0] for file in files}) == 1 and any(
        len(file.path.parts) > 2 for file in files
    ):
        files = [replace(file, path=PurePosixPath(*file.path.parts[1:])) for file in files]
    return files


def _table_among(files: list[File], stem: str, layout: Layout) -> Listing | None:
    """Takes the table out of `files`."""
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
        read = label_tables.read_labels if stem == "labels" else label_tables.read_features
        return read(file.path.name, content)
    return None
