"""Makes a stimulus set from a lab's images. Nothing is stored until every file has been read."""

import contextlib
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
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
from .readers import depth, frames, label_tables, layout, pictures, solids, sources, splits
from .readers.label_tables import Listing
from .readers.layout import Layout
from .readers.staging import Report, Stage, Staged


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
    fit: frames.Fit = "auto",
    joins_near_copies: bool = True,
    job: Job | None = None,
    report: Report = lambda done, total: None,
) -> StimulusSet:
    """Raises BadInput, naming every file that cannot be used."""
    stimulus_set = StimulusSet(
        name=name, job=job, owner=job.owner if job else None, source=StimulusSet.Source.IMPORTED
    )
    _check_name(stimulus_set)
    with contextlib.ExitStack() as stack:
        guesses: list[str] = []
        found = layout.arrange(
            stack.enter_context(sources.opened(images.path, images.name, guesses)),
            _listing(labels, label_tables.read_labels),
            _listing(feature_table, label_tables.read_features),
            stack.enter_context(sources.opened(explanations.path, explanations.name, guesses))
            if explanations
            else None,
        )
        found.cautions += guesses
        stage = Stage(Path(stack.enter_context(tempfile.TemporaryDirectory())), found)
        staged = stage.convert_all(fit, report)
        stimuli = list(map(_stimulus, staged))
        _require_usable(found, stimuli, skips_unusable)
        _join_copies(stimuli, stage.copies_among(staged, joins_near_copies), found.notes)
        found.cautions += [*stage.frame.notes, *_settle_split(stimuli)]
        for path in stage.folder.iterdir():
            storage.images.store(path.read_bytes())

    rows = {item.name: item.feature_row or 0 for item in found.items}
    stimuli += _solids(stage.frame.size)
    stimulus_set.recipe = _recipe(stage)
    skipped = [f"Skipped {each}" for each in found.faults]
    stimulus_set.notes = "\n".join([*dict.fromkeys(found.cautions), *skipped, *found.notes])
    with transaction.atomic():
        _check_name(stimulus_set)
        stimulus_set.save()
        for stimulus in stimuli:
            stimulus.stimulus_set = stimulus_set
        Stimulus.objects.bulk_create(stimuli, batch_size=1000)
        stimulus_set.mark_complete()
        if found.features:
            order = [rows[example.name] for example in stimulus_set.examples()]
            features.store_table(stimulus_set, found.features.features[order])
    giveaways.check(stimulus_set)
    return stimulus_set


def _stimulus(staged: Staged) -> Stimulus:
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


def _recipe(stage: Stage) -> dict[str, object]:
    """It goes into a study's fingerprint, so it has no key for what was not done."""
    width_px, height_px = stage.frame.size
    recipe = {
        "width_px": width_px,
        "height_px": height_px,
        "is_cropped": stage.frame.is_cropped,
        "scale": stage.scales and depth.describe(stage.scales),
    }
    return {key: value for key, value in recipe.items() if value}


def _listing(given: Given | None, read: Callable[[str, bytes], Listing]) -> Listing | None:
    return read(given.name, reading.read_file(given.path)) if given else None


def _check_name(stimulus_set: StimulusSet) -> None:
    try:
        stimulus_set.full_clean(exclude=["recipe"])
    except ValidationError as error:
        raise InputError(f"{stimulus_set.name!r} cannot be a name: {error.messages[0]}") from error


def _require_usable(found: Layout, stimuli: list[Stimulus], skips_unusable: bool) -> None:
    classes = Counter(stimulus.class_name for stimulus in stimuli)
    if found.faults and not (skips_unusable and len(classes) > 1):
        advice = (
            "\nMend them, or skip unusable files (--skip-unusable)." if len(classes) > 1 else ""
        )
        listed = "\n  ".join(["Nothing was imported, because of these files:", *found.faults])
        raise InputError("\n".join([listed + advice, *dict.fromkeys(found.cautions)]))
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


def _settle_split(stimuli: list[Stimulus]) -> list[str]:
    """Returns the notes on it."""
    classes, instances = [e.class_name for e in stimuli], [e.instance for e in stimuli]
    sides, notes = splits.settle(classes, instances, [each.split for each in stimuli])
    for stimulus, side in zip(stimuli, sides, strict=True):
        stimulus.split = side
    return notes


def _solids(frame: pictures.Size) -> list[Stimulus]:
    return [
        Stimulus.from_view(solid, view, storage.images.store(content))
        for solid, view, content in solids.draw_all(frame)
    ]
