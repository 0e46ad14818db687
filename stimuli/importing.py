"""Makes a stimulus set from a lab's images. Nothing is stored until every file has been read."""

import contextlib
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from django.core.exceptions import ValidationError
from django.db import transaction

from core import storage
from core.errors import InputError
from core.tables import reading
from jobs.models import Job

from . import features, giveaways
from .models import Stimulus, StimulusSet
from .readers import depth, frames, layout, solids, sources, splits
from .readers.label_tables import read_features, read_labels
from .readers.layout import Layout
from .readers.staging import ProgressCallback, StagedImage, StagingArea


@dataclass(frozen=True)
class InputFile:
    """`name` is what messages call the file or folder, whose `path` may be a temporary one."""

    path: Path
    name: str

    def read(self) -> bytes:
        return reading.read_file(self.path)


def import_set(
    name: str,
    images: InputFile,
    *,
    labels: InputFile | None = None,
    feature_table: InputFile | None = None,
    explanations: InputFile | None = None,
    skips_unusable: bool = False,
    fit: frames.Fit = "auto",
    joins_near_copies: bool = True,
    job: Job | None = None,
    report: ProgressCallback = lambda done, total: None,
) -> StimulusSet:
    """Raises InputError, naming every file that cannot be used."""
    stimulus_set = StimulusSet(
        name=name, job=job, owner=job.owner if job else None, source=StimulusSet.Source.IMPORTED
    )
    _check_name(stimulus_set)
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
        stimuli = list(map(_stimulus, staged))
        _require_usable(arranged, stimuli, skips_unusable)
        _join_copies(stimuli, staging.find_copies(staged, joins_near_copies), arranged.notes)
        arranged.warnings += [*staging.frame.notes, *_resolve_split(stimuli)]
        for path in staging.folder.iterdir():
            storage.images.store(path.read_bytes())

    rows = {item.name: item.feature_row or 0 for item in arranged.items}
    for solid, view, content in solids.draw_all(staging.frame.size):
        stimuli.append(Stimulus.from_view(solid, view, storage.images.store(content)))
    stimulus_set.recipe = _recipe(staging)
    skipped = [f"Skipped {each}" for each in arranged.errors]
    stimulus_set.notes = "\n".join([*dict.fromkeys(arranged.warnings), *skipped, *arranged.notes])
    with transaction.atomic():
        _check_name(stimulus_set)
        stimulus_set.save()
        for stimulus in stimuli:
            stimulus.stimulus_set = stimulus_set
        Stimulus.objects.bulk_create(stimuli, batch_size=1000)
        stimulus_set.mark_complete()
        if arranged.features:
            order = [rows[example.name] for example in stimulus_set.examples()]
            features.store_table(stimulus_set, arranged.features.features[order])
    giveaways.check(stimulus_set)
    return stimulus_set


def _stimulus(staged: StagedImage) -> Stimulus:
    return Stimulus(
        name=staged.item.name,
        class_name=staged.item.class_name,
        instance=staged.item.instance,
        role=Stimulus.Role.EITHER,
        split=staged.item.split,
        sha256=staged.sha256,
        explanation_sha256=staged.explanation_sha256,
        explanation_entropy=staged.explanation_entropy,
    )


def _recipe(staging: StagingArea) -> dict[str, object]:
    """The recipe goes into a study's fingerprint, so it has no key for what was not done."""
    width_px, height_px = staging.frame.size
    recipe = {
        "width_px": width_px,
        "height_px": height_px,
        "is_cropped": staging.frame.is_cropped,
        "scale": staging.scales and depth.format_scales(staging.scales),
    }
    return {key: value for key, value in recipe.items() if value}


def _check_name(stimulus_set: StimulusSet) -> None:
    try:
        stimulus_set.full_clean(exclude=["recipe"])
    except ValidationError as error:
        raise InputError(f"{stimulus_set.name!r} cannot be a name: {error.messages[0]}") from error


def _require_usable(arranged: Layout, stimuli: list[Stimulus], skips_unusable: bool) -> None:
    classes = Counter(stimulus.class_name for stimulus in stimuli)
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
    stimuli: list[Stimulus], pairs: Iterable[tuple[int, int]], notes: list[str]
) -> None:
    """Copies become one instance, or a picture could be taught and then tested."""
    joined_to: dict[str, str] = {}

    def root(instance: str) -> str:
        while instance in joined_to:
            instance = joined_to[instance]
        return instance

    for first, copy in ((stimuli[a], stimuli[b]) for a, b in pairs):
        how = "" if first.sha256 == copy.sha256 else ", saved again"
        warning = "" if first.class_name == copy.class_name else ", in another class"
        notes.append(f"{copy.name} is the same picture as {first.name}{how}{warning}.")
        if root(copy.instance) != root(first.instance):
            joined_to[root(copy.instance)] = root(first.instance)
    for stimulus in stimuli:
        stimulus.instance = root(stimulus.instance)


def _resolve_split(stimuli: list[Stimulus]) -> list[str]:
    """Set each image's side of the split, and return notes for the user."""
    classes, instances = [e.class_name for e in stimuli], [e.instance for e in stimuli]
    sides, notes = splits.resolve(classes, instances, [each.split for each in stimuli])
    for stimulus, side in zip(stimuli, sides, strict=True):
        stimulus.split = side
    return notes
