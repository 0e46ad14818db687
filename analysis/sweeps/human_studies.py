"""This module makes a human study of a machine's best, worst and random curricula."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from django.db import transaction

from analysis.continual.orders import Grouping
from analysis.models import CurriculumRun
from analysis.stats.effectiveness import TIE_DECIMALS
from core import storage
from experiments.models import Study
from experiments.paradigms.curriculum import curricula, starting
from experiments.paradigms.curriculum.settings import Settings
from experiments.paradigms.interface import StartingDesign
from experiments.studies import designs, preparations
from stimuli.models import StimulusSet

from . import runs

MEASURES = {"f": " by F", "alpha": " by α", "score": ""}


def rankings(run: CurriculumRun) -> dict[str, tuple[dict[str, Any], str]]:
    """Map each ranking's label to its source's result and the measure that it ranks by."""
    return {
        result["name"] + label: (result, measure)
        for result in run.results or ()
        for measure, label in MEASURES.items()
        if measure in result["scores"]
    }


def choose(run: CurriculumRun, label: str, counts: Mapping[str, int]) -> dict[str, str]:
    """Map each chosen curriculum to `best`, `worst` or `random`, or raise ValueError.

    Ties are broken at random. The random curricula are drawn from all the others.
    """
    result, measure = rankings(run)[label]
    whole = runs.load_selection(run.selection)
    ranked = runs.load_selection(result.get("selection", run.selection)).curricula
    scores = storage.load_array(result["scores"][measure]).round(TIE_DECIMALS)
    rng = np.random.default_rng([run.options["seed"], 3])
    shuffled = rng.permutation(np.flatnonzero(np.isfinite(scores)))
    falling = shuffled[np.argsort(-scores[shuffled], kind="stable")]
    best, worst, total = counts["best"], counts["worst"], sum(counts.values())
    if worst and not result.get("is_whole", True):
        raise ValueError(f"{label} did not rank every curriculum, so its worst are unknown.")
    if total > whole.curricula.count or best + worst > len(falling):
        raise ValueError(f"That is too many: {label} ranks only {len(falling):,} curricula.")
    if total < 2:
        raise ValueError("A study needs two or more curricula to compare.")
    if scores[falling[0]] == scores[falling[-1]] and len(falling) > 1:
        raise ValueError(f"All the curricula tie for {label}, so none is best or worst.")

    groups: dict[str, str] = {}
    for group, indices in (("best", falling[:best]), ("worst", falling[::-1][:worst])):
        if len(indices):
            groups |= dict.fromkeys(ranked.take(indices).texts(whole.classes), group)
    pool = whole.curricula
    pool = pool.sample(total, rng) if isinstance(pool, Grouping) else pool
    drawn = pool.take(rng.permutation(pool.count)[:total]).texts(whole.classes)
    others = [text for text in drawn if text not in groups]
    return groups | dict.fromkeys(others[: counts["random"]], "random")


def design(stimulus_set: StimulusSet, groups: Mapping[str, str]) -> StartingDesign:
    """Design a study of the curricula, or raise ValueError if people could not take it."""
    orders = list(map(curricula.parse, groups))
    material = preparations.material_of(stimulus_set)
    classes = material.classes(sorted(name for task in orders[0] for name in task))
    settings, texts, note = starting.start_with(material, classes, list(map(len, orders[0])))
    chosen = {"curricula": list(groups), "curriculum_groups": list(groups.values())}
    settings = Settings(**settings.model_dump() | chosen)
    designs.check(Study(paradigm_name="curriculum").paradigm, stimulus_set, settings, texts)
    return StartingDesign(settings, texts, note)


@transaction.atomic
def create(study: Study, stimulus_set: StimulusSet, start: StartingDesign) -> None:
    study.paradigm_name = "curriculum"
    study.save()
    designs.save(study, stimulus_set, start.settings, start.texts)
