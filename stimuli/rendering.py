"""Renders Fribbles or a lab's meshes as a job, in chunks that each redo only what is missing."""

import contextlib
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction

from core import code_versions
from core.storage import arrays, images
from jobs import lifecycle
from jobs.models import Job
from jobs.running import Attempt

from .blender import process
from .fribbles import catalogue, to_order
from .fribbles.catalogue import Instance, Recipe
from .fribbles.meshes import unpack
from .models import Stimulus, StimulusSet

# Starting Blender costs as much as 30 views, and a chunk holds whole instances.
MIN_VIEWS_PER_CHUNK = 250
# This is the golden angle, which spreads any number of hues evenly.
HUE_STEP = 0.382
# These give a render's time on two cores. See docs/benchmarks/stimuli.md.
START_S, VIEW_S, MEGAPIXEL_S = 4, 0.02, 0.115


def describe_work(recipe: Recipe) -> str:
    """Say how many images of Fribbles a recipe makes, and about how long they take."""
    count = to_order.image_count(recipe) if recipe.is_to_order else catalogue.image_count(recipe)
    time_s = START_S + count * (VIEW_S + MEGAPIXEL_S * recipe.width_px * recipe.height_px / 1e6)
    time = f"{math.ceil(time_s / 10) * 10} seconds" if time_s < 90 else f"{time_s / 60:.0f} minutes"
    return (
        f"{recipe.families} families of {recipe.instances} instances make {count:,} images, "
        f"which take about {time} to render on two cores."
    )


def store_meshes(
    folder: Path, notes: list[str] | None = None, *, up: str = "y", skips_unusable: bool = False
) -> list[dict[str, str]]:
    """Put a folder's meshes into storage, where any worker can reach them.

    Each file that is left out is added to `notes`. Raises InputError.
    """
    # The import is here because it is slow, and the web process never needs it.
    from .readers import meshes

    found = meshes.read_folder(folder, [] if notes is None else notes, up, skips_unusable)
    return [
        {"name": name, "class_name": class_name, "role": role, "sha256": arrays.store(packed)}
        for name, class_name, role, packed in found
    ]


def create_set(
    name: str,
    recipe: Recipe,
    owner: User | None,
    meshes: Sequence[dict[str, str]] = (),
    notes: Sequence[str] = (),
) -> StimulusSet:
    source = StimulusSet.Source.MESHES if meshes else StimulusSet.Source.FRIBBLES
    stimulus_set = StimulusSet(
        name=name, recipe=recipe.model_dump(), owner=owner, source=source, meshes=list(meshes)
    )
    stimulus_set.notes = "\n".join(notes)
    stimulus_set.full_clean()
    stimulus_set.save()
    return stimulus_set


def replace_outdated_meshes(
    stimulus_set: StimulusSet, meshes: list[dict[str, str]], notes: list[str]
) -> None:
    """Give a render that an upgrade interrupted the new version's reading of the same files."""
    is_same_folder = {m["name"] for m in stimulus_set.meshes} <= {m["name"] for m in meshes}
    if stimulus_set.meshes and is_same_folder and _must_restart(stimulus_set):
        stimulus_set.meshes, stimulus_set.notes = meshes, "\n".join(notes)
        stimulus_set.save(update_fields=["meshes", "notes"])


@transaction.atomic
def start(stimulus_set: StimulusSet) -> Job:
    """Queue the render, or resume it if it failed or was cancelled."""
    stimulus_set.job = job = lifecycle.enqueue(
        "render_set",
        {"set_id": stimulus_set.pk},
        key=f"render-{stimulus_set.pk}",
        title=f"Render {stimulus_set.name}",
        owner=stimulus_set.owner,
    )
    stimulus_set.save(update_fields=["job"])
    return job


def render_set(attempt: Attempt, set_id: int) -> None:
    stimulus_set = StimulusSet.objects.get(pk=set_id)
    if _must_restart(stimulus_set):
        _restart(attempt.job, stimulus_set)
    recipe = Recipe(**stimulus_set.recipe)
    chunks: list[dict[str, int]] = [{}]
    for instance in _instances(stimulus_set, with_shapes_of=[]):
        if sum(chunks[-1].values()) >= MIN_VIEWS_PER_CHUNK:
            chunks.append({})
        chunks[-1][instance.name] = catalogue.view_count(instance, recipe)
    for number, chunk in enumerate(chunks, start=1):
        arguments = {"set_id": set_id, "instance_names": list(chunk)}
        view_count = sum(chunk.values())
        attempt.add_part("render_chunk", arguments, name=f"part {number}", total=view_count)
    if not attempt.awaits_parts:
        stimulus_set.mark_complete()


def _must_restart(stimulus_set: StimulusSet) -> bool:
    """If an upgrade came in the middle, a class could be told by which version drew it."""
    is_current = stimulus_set.code_version == code_versions.version_of(__name__)
    return not (stimulus_set.is_ready or is_current)


@transaction.atomic
def _restart(job: Job, stimulus_set: StimulusSet) -> None:
    job.parts.all().delete()
    stimulus_set.stimuli.all().delete()
    stimulus_set.code_version = code_versions.version_of(__name__)
    stimulus_set.save(update_fields=["code_version"])


def render_chunk(attempt: Attempt, set_id: int, instance_names: list[str]) -> None:
    stimulus_set = StimulusSet.objects.get(pk=set_id)
    if stimulus_set.code_version != code_versions.version_of(__name__):
        # The whole job runs again after its parts, and then starts afresh.
        return
    recipe = Recipe(**stimulus_set.recipe)
    stored = stimulus_set.stimuli.filter(instance__in=instance_names)
    stored_names = set(stored.values_list("name", flat=True))
    attempt.report(len(stored_names))
    missing = {
        each: [v for v in catalogue.views(each, recipe) if each.view_name(v) not in stored_names]
        for each in _instances(stimulus_set, with_shapes_of=instance_names)
        if each.name in instance_names
    }
    batches = [(instance.parts, views) for instance, views in missing.items() if views]
    with contextlib.closing(process.render(batches, recipe.width_px, recipe.height_px)) as rendered:
        for instance, views in missing.items():
            for view in views:
                stimulus = Stimulus.from_view(instance, view, images.store(next(rendered)))
                stimulus.stimulus_set = stimulus_set
                # A worker wrongly presumed dead may still be storing the same views.
                Stimulus.objects.bulk_create([stimulus], ignore_conflicts=True)
                attempt.report(attempt.progress_done + 1)


def _instances(stimulus_set: StimulusSet, with_shapes_of: list[str]) -> list[Instance]:
    recipe = Recipe(**stimulus_set.recipe)
    if recipe.is_to_order:
        return to_order.instances(recipe)
    if not stimulus_set.meshes:
        return catalogue.instances(recipe.seed)
    found, first_hue = catalogue.solids(), np.random.default_rng(recipe.seed).random()
    counts: Counter[str] = Counter()
    for mesh in stimulus_set.meshes:
        name, class_name = mesh["name"], mesh["class_name"]
        parts = unpack(arrays.read(mesh["sha256"])) if name in with_shapes_of else []
        # Every class gets the same hues, so that colour says nothing of class.
        hue = first_hue + counts[class_name] * HUE_STEP
        counts[class_name] += 1
        found.append(Instance(name, class_name, mesh["role"], parts, hue, has_appendages=False))
    return found
