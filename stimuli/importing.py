"""Makes a stimulus set from a lab's images. Nothing is stored until every file has been read."""

import contextlib
import hashlib
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from django.core.exceptions import ValidationError
from django.db import transaction

from jobs.models import Job

from . import features, files
from .intake import layout, listings, pictures, solids, sources, tables
from .intake.faults import BadInput
from .intake.layout import Item, Layout
from .intake.listings import Listing
from .models import Stimulus, StimulusSet

# Called with the images done and their total.
Report = Callable[[int, int], None]


@dataclass(frozen=True)
class Given:
    """A file or folder, and what the user calls it."""

    path: Path
    name: str


def import_set(
    name: str,
    images: Given,
    *,
    labels: Given | None = None,
    feature_table: Given | None = None,
    explanations: Given | None = None,
    skips_unusable: bool = False,
    job: Job | None = None,
    report: Report = lambda done, total: None,
) -> StimulusSet:
    """Raises BadInput, naming every file that cannot be used."""
    stimulus_set = StimulusSet(
        name=name, job=job, owner=job.owner if job else None, source=StimulusSet.Source.IMPORTED
    )
    _check_name(stimulus_set)
    with contextlib.ExitStack() as stack:
        found = layout.arrange(
            stack.enter_context(sources.opened(images.path, images.name)),
            _listing(labels, listings.read_labels),
            _listing(feature_table, listings.read_features),
            stack.enter_context(sources.opened(explanations.path, explanations.name))
            if explanations
            else None,
        )
        stage = _Stage(Path(stack.enter_context(tempfile.TemporaryDirectory())), found)
        stimuli = stage.convert_all(report)
        _require_usable(found, stimuli, skips_unusable)
        _join_duplicates(stimuli, found.notes)
        for staged in stage.folder.iterdir():
            files.images.store(staged.read_bytes())

    rows = {item.name: item.feature_row or 0 for item in found.items}
    stimuli += _solids(stage.frame)
    stimulus_set.recipe = {"width_px": stage.frame[0], "height_px": stage.frame[1]}
    stimulus_set.notes = "\n".join([*(f"Skipped {each}" for each in found.faults), *found.notes])
    with transaction.atomic():
        _check_name(stimulus_set)
        stimulus_set.save()
        for stimulus in stimuli:
            stimulus.stimulus_set = stimulus_set
        Stimulus.objects.bulk_create(stimuli, batch_size=1000)
        stimulus_set.seal()
        if found.features:
            order = [rows[example.name] for example in stimulus_set.examples()]
            features.store_table(stimulus_set, found.features.features[order])
    return stimulus_set


class _Stage:
    """Converted images wait here, on disk, until the whole import is known to be good."""

    def __init__(self, folder: Path, found: Layout) -> None:
        self.folder, self._found, self.frame = folder, found, (0, 0)

    def convert_all(self, report: Report) -> list[Stimulus]:
        sized = []
        for item in self._found.items:
            report(0, len(self._found.items))
            with self._noting_faults(item.name):
                sized.append((item, pictures.upright_size(item.file.read(pictures.MAX_BYTES))))
        if sized:
            self.frame = pictures.frame_for([size for _, size in sized])
        stimuli = []
        for done, (item, _) in enumerate(sized, start=1):
            with self._noting_faults(item.name):
                stimuli.append(self._convert(item))
            report(done, len(sized))
        return stimuli

    def _convert(self, item: Item) -> Stimulus:
        picture = pictures.fitted(item.file.read(pictures.MAX_BYTES), self.frame)
        stimulus = Stimulus(
            name=item.name,
            class_name=item.class_name,
            instance=item.group or item.name,
            role=Stimulus.Role.EITHER,
            sha256=self._keep(pictures.encode(pictures.framed(picture, self.frame))),
        )
        if item.explanation:
            with self._noting_faults(f"the explanation {item.explanation.path}"):
                shown = pictures.fitted(item.explanation.read(pictures.MAX_BYTES), self.frame)
                stimulus.explanation_entropy = pictures.map_entropy(np.asarray(shown.convert("L")))
                encoded = pictures.encode(pictures.framed(shown, self.frame))
                stimulus.explanation_sha256 = self._keep(encoded)
        return stimulus

    def _keep(self, content: bytes) -> str:
        sha256 = hashlib.sha256(content).hexdigest()
        (self.folder / sha256).write_bytes(content)
        return sha256

    @contextlib.contextmanager
    def _noting_faults(self, name: str) -> Iterator[None]:
        try:
            yield
        except BadInput as error:
            self._found.faults.append(f"{name}: {error}")


def _listing(given: Given | None, read: Callable[[str, bytes], Listing]) -> Listing | None:
    return read(given.name, tables.read_file(given.path)) if given else None


def _check_name(stimulus_set: StimulusSet) -> None:
    try:
        stimulus_set.full_clean(exclude=["recipe"])
    except ValidationError as error:
        raise BadInput(f"{stimulus_set.name!r} cannot be a name: {error.messages[0]}") from error


def _require_usable(found: Layout, stimuli: list[Stimulus], skips_unusable: bool) -> None:
    classes = Counter(stimulus.class_name for stimulus in stimuli)
    if found.faults and not (skips_unusable and len(classes) > 1):
        advice = (
            "\nMend them, or skip unusable files (--skip-unusable)." if len(classes) > 1 else ""
        )
        listed = "\n  ".join(["Nothing was imported, because of these files:", *found.faults])
        raise BadInput(listed + advice)
    if len(classes) < 2:
        raise BadInput(
            f"A set needs two or more classes, and all these images are of {min(classes)!r}. Give "
            "the folder that holds the classes' folders, or a table of labels."
        )


def _join_duplicates(stimuli: list[Stimulus], notes: list[str]) -> None:
    """Copies become one instance, or a picture could be taught and then tested."""
    first_with: dict[str, Stimulus] = {}
    joined_to: dict[str, str] = {}

    def root(instance: str) -> str:
        while instance in joined_to:
            instance = joined_to[instance]
        return instance

    for stimulus in stimuli:
        if (first := first_with.setdefault(stimulus.sha256, stimulus)) is not stimulus:
            warning = "" if first.class_name == stimulus.class_name else ", in another class"
            notes.append(f"{stimulus.name} is the same picture as {first.name}{warning}.")
            if root(stimulus.instance) != root(first.instance):
                joined_to[root(stimulus.instance)] = root(first.instance)
    for stimulus in stimuli:
        stimulus.instance = root(stimulus.instance)


def _solids(frame: pictures.Size) -> list[Stimulus]:
    return [
        Stimulus.of_view(solid, view, files.images.store(content))
        for solid, view, content in solids.draw_all(frame)
    ]
