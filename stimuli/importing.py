"""Makes a stimulus set from a lab's images. Nothing is stored until every file has been read."""

from django.core.exceptions import ValidationError
from django.db import transaction

from core import storage
from core.errors import InputError
from jobs.models import Job

from . import features, giveaways
from .models import Stimulus, StimulusSet
from .readers import depth, frames, intake, solids, splits
from .readers.intake import InputFile
from .readers.staging import ProgressCallback, StagedImage, StagingArea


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
    with intake.read(
        images,
        labels=labels,
        feature_table=feature_table,
        explanations=explanations,
        skips_unusable=skips_unusable,
        fit=fit,
        joins_near_copies=joins_near_copies,
        report=report,
    ) as found:
        arranged, staging = found.layout, found.staging
        stimuli = list(map(_stimulus, found.images, found.instances))
        arranged.warnings += _resolve_split(stimuli)
        for path in staging.folder.iterdir():
            storage.images.store(path.read_bytes())

    rows = {item.name: item.feature_row or 0 for item in arranged.items}
    for solid, view, content in solids.draw_all(staging.frame.size):
        stimuli.append(Stimulus.from_view(solid, view, storage.images.store(content)))
    stimulus_set.recipe = _recipe(staging)
    stimulus_set.notes = "\n".join([*found.warnings(), *arranged.notes])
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


def _stimulus(staged: StagedImage, instance: str) -> Stimulus:
    return Stimulus(
        name=staged.item.name,
        class_name=staged.item.class_name,
        instance=instance,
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


def _resolve_split(stimuli: list[Stimulus]) -> list[str]:
    """Set each image's side of the split, and return notes for the user."""
    classes, instances = [e.class_name for e in stimuli], [e.instance for e in stimuli]
    sides, notes = splits.resolve(classes, instances, [each.split for each in stimuli])
    for stimulus, side in zip(stimuli, sides, strict=True):
        stimulus.split = side
    return notes
