"""Renders a Fribble set as a job, in chunks that each redo only what is missing."""

import contextlib
import hashlib

from django.contrib.auth.models import User
from django.db import transaction

from jobs import lifecycle
from jobs.models import Job
from jobs.running import Attempt

from . import images
from .blender import process
from .fribbles import catalogue
from .fribbles.catalogue import Recipe
from .models import Stimulus, StimulusSet

# Starting Blender costs as much as 30 views, and a chunk holds whole instances.
MIN_VIEWS_PER_CHUNK = 250


def create_set(name: str, recipe: Recipe, owner: User | None) -> StimulusSet:
    stimulus_set = StimulusSet(name=name, recipe=recipe.model_dump(), owner=owner)
    stimulus_set.full_clean()
    stimulus_set.save()
    return stimulus_set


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
    recipe = Recipe(**stimulus_set.recipe)
    chunks: list[dict[str, int]] = [{}]
    for instance in catalogue.instances(recipe.seed):
        if sum(chunks[-1].values()) >= MIN_VIEWS_PER_CHUNK:
            chunks.append({})
        chunks[-1][instance.name] = catalogue.view_count(instance, recipe)
    for number, chunk in enumerate(chunks, start=1):
        arguments = {"set_id": set_id, "instance_names": list(chunk)}
        attempt.add_part(
            "render_chunk", arguments, name=f"part {number}", total=sum(chunk.values())
        )
    if not attempt.awaits_parts:
        contents = sorted(stimulus_set.stimuli.values_list("name", "sha256"))
        listing = "".join(f"{name} {sha256}\n" for name, sha256 in contents)
        stimulus_set.sha256 = hashlib.sha256(listing.encode()).hexdigest()
        stimulus_set.save(update_fields=["sha256"])


def render_chunk(attempt: Attempt, set_id: int, instance_names: list[str]) -> None:
    stimulus_set = StimulusSet.objects.get(pk=set_id)
    recipe = Recipe(**stimulus_set.recipe)
    stored = stimulus_set.stimuli.filter(instance__in=instance_names)
    stored_names = set(stored.values_list("name", flat=True))
    attempt.report(len(stored_names))
    missing = {
        each: [v for v in catalogue.views(each, recipe) if each.view_name(v) not in stored_names]
        for each in catalogue.instances(recipe.seed)
        if each.name in instance_names
    }
    batches = [(instance.parts, views) for instance, views in missing.items() if views]
    with contextlib.closing(process.render(batches, recipe.width_px, recipe.height_px)) as rendered:
        for instance, views in missing.items():
            for view in views:
                stimulus = Stimulus(
                    stimulus_set=stimulus_set,
                    name=instance.view_name(view),
                    class_name=instance.class_name,
                    instance=instance.name,
                    role=view.role,
                    azimuth_deg=view.viewpoint.azimuth_deg,
                    elevation_deg=view.viewpoint.elevation_deg,
                    sha256=images.store(next(rendered)),
                )
                # A worker wrongly presumed dead may still be storing the same views.
                Stimulus.objects.bulk_create([stimulus], ignore_conflicts=True)
                attempt.report(attempt.progress_done + 1)
