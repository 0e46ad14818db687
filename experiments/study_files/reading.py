"""Imports a study file as a draft. If any part is faulty, nothing is stored."""

import dataclasses
import zipfile
from functools import partial
from typing import IO

import pydantic
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from numpy.random import default_rng

from core import storage
from core.options import describe_errors
from experiments import paradigms
from experiments.errors import ActionRefusedError
from experiments.models import Design, Preparation, Study
from experiments.paradigms.common.material import Image, Material
from experiments.privacy import audit
from experiments.studies import designs, drafts, preparations
from stimuli.fribbles.catalogue import Recipe
from stimuli.models import Stimulus, StimulusSet

from . import checking, manifest
from .manifest import Manifest, Stage


def read(file: IO[bytes], owner: User | None = None, name: str = "") -> Study:
    """Import a study under `name`, or else its own. A name that is taken gets a number."""
    try:
        with zipfile.ZipFile(file) as archive:
            content = checking.read_manifest(archive)
            image_hashes = _check_files(archive, content)
            # This dry run means that no file is stored for a design that is then refused.
            with transaction.atomic():
                _create(archive, content, owner, name)
                transaction.set_rollback(True)
            for sha256 in image_hashes:
                storage.images.store(checking.read_part(archive, manifest.image_path(sha256)))
            for sha256 in content.array_hashes():
                storage.arrays.store(checking.read_part(archive, manifest.array_path(sha256)))
            return _create(archive, content, owner, name)
    except (zipfile.BadZipFile, NotImplementedError):
        reason = "It is not a study file, or it was cut short."
    except pydantic.ValidationError as error:
        reason = describe_errors(error)
    except ValidationError as error:
        reason = " ".join(error.messages)
    except IntegrityError:
        reason = "It lists an image or a set of features twice."
    except ValueError as error:
        reason = str(error)
    raise ActionRefusedError(f"Nothing was imported. {reason}")


def _check_files(archive: zipfile.ZipFile, content: Manifest) -> set[str]:
    """Check every image and array, and return the images' hashes."""
    if content.paradigm not in paradigms.PARADIGMS:
        raise ValueError(f"This psychlab has no paradigm {content.paradigm[:50]!r}.")
    if content.stimuli.source != "imported":
        Recipe(**content.stimuli.recipe)
    fields = set(Image._fields)
    shown = [
        Image(id=0, **e.model_dump(include=fields)) for e in content.images if e.role != "spare"
    ]
    material = Material(shown, prepared=content.prepared or {})
    preparer = paradigms.load(content.paradigm).preparer
    image_hashes = {*content.image_hashes(), *(preparer.image_hashes(material) if preparer else [])}
    for sha256 in sorted(image_hashes):
        checking.check_image(archive, sha256)
    for each in content.features:
        checking.check_features(archive, each, len(material.examples))
    return image_hashes


@transaction.atomic
def _create(archive: zipfile.ZipFile, content: Manifest, owner: User | None, name: str) -> Study:
    stimulus_set = _create_stimuli(content, owner)
    study = Study(
        title=content.title,
        slug=drafts.unique_name(Study, "slug", name or content.name),
        owner=owner,
        **_fields(content, content.design),
    )
    study.full_clean()
    study.save()
    settings = study.paradigm.Settings(**content.design.settings)
    preparation = preparations.adopt(study, stimulus_set, settings, content.prepared)
    design = _save(study, stimulus_set, content.design, preparation)
    material = preparations.material_of_design(design)
    if preparation:
        # An adaptive teacher reads the features, which in the dry run are not stored yet.
        vectors = partial(checking.read_vectors, archive, preparation.features.chunks)
        material = dataclasses.replace(material, vectors=vectors, derived={})
    if [each.name for each in study.paradigm.held_out(settings, material)] != content.held_out:
        raise ValueError("Its settings do not give the split of the images that it lists.")
    try:
        if study.paradigm.preparer:
            study.paradigm.preparer.galleries(settings, material)
        designs.draw_plan(design, design.conditions[0], 0, material, default_rng(0))
    except LookupError as error:
        raise ValueError("What was prepared for its design does not fit it.") from error
    if stage := content.follow_up:
        _save(drafts.new_follow_up(study, _fields(content, stage)), stimulus_set, stage)
    return study


def _create_stimuli(content: Manifest, owner: User | None) -> StimulusSet:
    stimulus_set = StimulusSet.objects.create(
        **content.stimuli.model_dump(exclude={"name", "sha256"}),
        name=drafts.unique_name(StimulusSet, "name", content.stimuli.name),
        owner=owner,
    )
    Stimulus.objects.bulk_create(
        Stimulus(stimulus_set=stimulus_set, **each.model_dump()) for each in content.images
    )
    stimulus_set.mark_complete()
    if stimulus_set.sha256 != content.stimuli.sha256:
        raise ValueError("Its list of images does not match its hash.")
    for each in content.features:
        stimulus_set.feature_sets.create(**each.model_dump(), is_ready=True)
    return stimulus_set


def _fields(content: Manifest, stage: Stage) -> dict[str, object]:
    if unknown := set(stage.places) - (set(drafts.COPIED_FIELDS) - {"paradigm_name"}):
        raise ValueError(f"A study has no setting {min(unknown)[:50]!r}.")
    fields = {"paradigm_name": content.paradigm, **stage.places}
    Study(**fields).full_clean(exclude=["title", "slug"])
    return fields


def _save(
    study: Study, stimulus_set: StimulusSet, stage: Stage, preparation: Preparation | None = None
) -> Design:
    settings, texts = study.paradigm.Settings(**stage.settings), study.paradigm.Texts(**stage.texts)
    username = str(study.owner or audit.COMMAND_LINE)
    return designs.save(study, stimulus_set, settings, texts, stage.survey, username, preparation)
