import time
from typing import TYPE_CHECKING, Any

import numpy as np
from django.contrib.auth.models import User

from analysis.models import TeachingSimulation
from core import code_versions
from core.storage import load_array, store_array
from experiments.studies import preparations
from jobs.running import Attempt
from stimuli import features
from stimuli.models import FeatureSet

from .options import Options

if TYPE_CHECKING:
    import pandas as pd

SAVE_EVERY_S = 60


def start(feature_set: FeatureSet, options: Options, owner: User | None) -> TeachingSimulation:
    saved = features.get_or_save(feature_set)
    simulation = TeachingSimulation(owner=owner, features=saved, options=options.model_dump())
    simulation.start_job("simulate_teaching", "simulation_id")
    return simulation


def run(attempt: Attempt, simulation_id: int) -> None:
    # These modules are slow to import, and the admin loads this one at start-up.
    from experiments.paradigms.teaching import preparing
    from experiments.teachers.pools import Floats, Problem

    from . import curves

    simulation = TeachingSimulation.objects.get(pk=simulation_id)
    options = Options(**simulation.options)
    feature_set = features.extract_features(attempt, simulation.features_id)
    material = preparations.material_of(feature_set.stimulus_set, feature_set)
    store = preparations.open_feature_store(feature_set)
    examples = preparing.examples_of(material.examples, store.vectors)

    def entropies(problem: Problem) -> Floats | None:
        if "explain" not in options.teachers:
            return None
        return preparing.map_entropies(problem, material.examples, material, store)

    # Learners from before an upgrade must not be averaged with those from after it.
    version = code_versions.version_of(__name__)
    may_resume = simulation.is_finished or simulation.code_version == version
    done = list(load_array(simulation.errors_sha256)) if may_resume else []
    saved_at = time.monotonic()
    while len(done) < options.learners:
        attempt.report(len(done), options.learners)
        done.append(curves.simulate_learner(examples, options, len(done), entropies))
        is_finished = len(done) == options.learners
        if is_finished or time.monotonic() - saved_at > SAVE_EVERY_S:
            TeachingSimulation.objects.filter(pk=simulation_id, is_finished=False).update(
                errors_sha256=store_array(np.array(done)),
                code_version=version,
                is_finished=is_finished,
            )
            saved_at = time.monotonic()
    attempt.report(len(done), options.learners)


def table(simulation: TeachingSimulation) -> "pd.DataFrame":
    from . import curves

    return curves.table(list(load_array(simulation.errors_sha256)), Options(**simulation.options))


def summary(simulation: TeachingSimulation) -> dict[str, Any]:
    """Give the exemplar learner's comparisons, for the page."""
    from . import comparisons

    options = Options(**simulation.options)
    found = comparisons.summary(list(load_array(simulation.errors_sha256)), options)
    return {
        "caption": comparisons.caption(options),
        "columns": list(found),
        "rows": found.to_numpy().tolist(),
    }
