"""Runs the work that a design needs before launch. Designs with the same inputs share it."""

import hashlib
import json
from functools import partial
from threading import Lock
from typing import Any

from cachetools import LRUCache, cached

from core import code_versions
from core.storage import images
from experiments import paradigms
from experiments.models import Design, Preparation, Study
from experiments.paradigms.common.material import FeatureStore, Image, Material
from experiments.paradigms.common.settings import CommonSettings
from jobs import lifecycle
from jobs.running import Attempt
from stimuli import features
from stimuli.models import FeatureSet, Stimulus, StimulusSet


def material_of(
    stimulus_set: StimulusSet,
    feature_set: FeatureSet | None = None,
    preparation: Preparation | None = None,
) -> Material:
    shown = stimulus_set.stimuli.exclude(role=Stimulus.Role.SPARE)
    return Material(
        # Python sorts them, since each database has its own idea of alphabetical order.
        sorted(map(Image._make, shown.values_list(*Image._fields))),
        has_maps=bool(feature_set and feature_set.may_have_maps),
        prepared=(preparation and preparation.content) or {},
        parts=stimulus_set.exchangeable_parts(),
        vectors=partial(features.vectors, feature_set) if feature_set else None,
    )


@cached(LRUCache(8), lambda design: (design.cache_key, design.is_ready), Lock())
def material_of_design(design: Design) -> Material:
    preparation = design.preparation
    return material_of(
        design.stimulus_set, preparation.features if preparation else None, preparation
    )


def open_feature_store(feature_set: FeatureSet, attempt: Attempt | None = None) -> FeatureStore:
    return FeatureStore(
        features.vectors(feature_set),
        partial(features.maps, feature_set),
        images.read,
        images.store,
        attempt.report if attempt else lambda done, total: None,
    )


def start(study: Study, stimulus_set: StimulusSet, settings: CommonSettings) -> Preparation | None:
    """Queues the work, unless it is done or the paradigm has none. Failed work is retried."""
    if (preparer := study.paradigm.preparer) is None:
        return None
    if existing := _existing(study, stimulus_set, settings, preparer.inputs):
        return existing
    feature_set = features.get_or_save(
        features.find(stimulus_set, preparer.feature_set_name(settings))
    )
    version = code_versions.version_of(type(preparer).__module__)
    preparation = _get_or_create(
        study, feature_set, settings.model_dump(include={*preparer.inputs}), version
    )
    if preparation.content is None:
        preparation.job = lifecycle.enqueue(
            "prepare_design",
            {"preparation_id": preparation.pk},
            key=f"prepare-{preparation.pk}",
            title=f"{preparer.title} from {stimulus_set}",
            owner=study.owner,
        )
        preparation.save(update_fields=["job"])
    return preparation


def adopt(
    study: Study,
    stimulus_set: StimulusSet,
    settings: CommonSettings,
    content: dict[str, Any] | None,
) -> Preparation | None:
    """Stores a study file's preparation. Its code version is unknown, so it is not shared.

    Raises ValueError if the file lacks something.
    """
    if (preparer := study.paradigm.preparer) is None:
        return None
    feature_set = features.find_any_version(stimulus_set, preparer.feature_set_name(settings))
    if not feature_set.is_ready:
        raise ValueError("It lacks the features that its design uses.")
    preparation = _get_or_create(
        study, feature_set, settings.model_dump(include={*preparer.inputs}), None
    )
    preparation.content = content
    preparation.save(update_fields=["content"])
    return preparation


def _existing(
    study: Study, stimulus_set: StimulusSet, settings: CommonSettings, names: frozenset[str]
) -> Preparation | None:
    """Finds the study's own preparation for these settings, which no upgrade may replace."""
    wanted = settings.model_dump(include={*names})
    ready = study.designs.filter(stimulus_set=stimulus_set, preparation__content__isnull=False)
    for design in ready.order_by("-version"):
        # Typed values are compared, since an older stored design lacks the newer fields.
        if design.typed_settings().model_dump(include={*names}) == wanted:
            return design.preparation
    return None


def _get_or_create(
    study: Study, feature_set: FeatureSet, inputs: dict[str, Any], code_version: int | None
) -> Preparation:
    key = json.dumps([code_version, study.paradigm_name, inputs], sort_keys=True)
    preparation, _ = Preparation.objects.get_or_create(
        features=feature_set,
        inputs_sha256=hashlib.sha256(key.encode()).hexdigest(),
        defaults={"paradigm_name": study.paradigm_name, "inputs": inputs},
    )
    return preparation


def run(attempt: Attempt, preparation_id: int) -> None:
    preparation = Preparation.objects.get(pk=preparation_id)
    paradigm = paradigms.load(preparation.paradigm_name)
    assert paradigm.preparer
    feature_set = features.extract_features(attempt, preparation.features_id)
    content = paradigm.preparer.run(
        paradigm.Settings(**preparation.inputs),
        material_of(feature_set.stimulus_set, feature_set),
        open_feature_store(feature_set, attempt),
    )
    # People may already have been given what a worker, wrongly presumed dead, has stored.
    Preparation.objects.filter(pk=preparation_id, content__isnull=True).update(content=content)
