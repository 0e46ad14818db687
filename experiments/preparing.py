"""The work that a design needs before launch, as a job. Designs that need the same share it."""

import hashlib
import json
from functools import partial
from threading import Lock

from cachetools import LRUCache, cached
from django.contrib.auth.models import User

from jobs import lifecycle
from jobs.running import Attempt
from stimuli import features
from stimuli.files import images
from stimuli.models import FeatureSet, Stimulus, StimulusSet

from . import paradigms
from .models import Design, Preparation
from .paradigms.material import Image, Material, Workbench
from .paradigms.settings import CommonSettings


def material_of(
    stimulus_set: StimulusSet,
    feature_set: FeatureSet | None = None,
    preparation: Preparation | None = None,
) -> Material:
    shown = stimulus_set.stimuli.exclude(role=Stimulus.Role.SPARE)
    return Material(
        # Sorted here, since each database has its own idea of alphabetical order.
        sorted(map(Image._make, shown.values_list(*Image._fields))),
        has_maps=bool(feature_set and feature_set.may_have_maps),
        prepared=(preparation and preparation.content) or {},
    )


@cached(LRUCache(8), lambda design: (design.cache_key, design.is_ready), Lock())
def material_of_design(design: Design) -> Material:
    preparation = design.preparation
    return material_of(
        design.stimulus_set, preparation.features if preparation else None, preparation
    )


def workbench_of(feature_set: FeatureSet, attempt: Attempt | None = None) -> Workbench:
    return Workbench(
        features.vectors(feature_set),
        partial(features.maps, feature_set),
        images.read,
        images.store,
        attempt.report if attempt else lambda done, total: None,
    )


def start(
    paradigm_name: str, stimulus_set: StimulusSet, settings: CommonSettings, owner: User | None
) -> Preparation | None:
    """Queue the work, unless it is done or the paradigm has none. Work that failed is retried."""
    preparation = define(paradigm_name, stimulus_set, settings)
    preparer = paradigms.load(paradigm_name).preparer
    if preparation and preparer and preparation.content is None:
        preparation.job = lifecycle.enqueue(
            "prepare_design",
            {"preparation_id": preparation.pk},
            key=f"prepare-{preparation.pk}",
            title=f"{preparer.title} from {stimulus_set}",
            owner=owner,
        )
        preparation.save(update_fields=["job"])
    return preparation


def define(
    paradigm_name: str, stimulus_set: StimulusSet, settings: CommonSettings
) -> Preparation | None:
    preparer = paradigms.load(paradigm_name).preparer
    if preparer is None:
        return None
    feature_set = features.saved(features.find(stimulus_set, preparer.features(settings)))
    inputs = settings.model_dump(include=set(preparer.inputs))
    digest = hashlib.sha256(json.dumps([paradigm_name, inputs], sort_keys=True).encode())
    preparation, _ = Preparation.objects.get_or_create(
        features=feature_set,
        inputs_sha256=digest.hexdigest(),
        defaults={"paradigm_name": paradigm_name, "inputs": inputs},
    )
    return preparation


def run(attempt: Attempt, preparation_id: int) -> None:
    preparation = Preparation.objects.get(pk=preparation_id)
    paradigm = paradigms.load(preparation.paradigm_name)
    assert paradigm.preparer
    feature_set = features.extract(attempt, preparation.features_id)
    content = paradigm.preparer.run(
        paradigm.Settings(**preparation.inputs),
        material_of(feature_set.stimulus_set, feature_set),
        workbench_of(feature_set, attempt),
    )
    # People may already have been given what a worker, wrongly presumed dead, has stored.
    Preparation.objects.filter(pk=preparation_id, content__isnull=True).update(content=content)
