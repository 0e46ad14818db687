"""A pilot's data give estimates of the size of effects and of noise."""

from collections import defaultdict
from statistics import fmean, median, variance

import numpy as np
from django.db.models import QuerySet

from analysis.reports import participants, rosters
from analysis.reports.curriculum import gathering
from analysis.reports.curriculum.inputs import Input
from analysis.reports.options import Options
from analysis.reports.teaching import page, results
from analysis.stats import contrasts, effects
from experiments.models import Participation, Study
from experiments.models.usable import USABLE
from experiments.paradigms.curriculum import curricula

from .options import Pilot

MIN_PARTICIPANTS = 5
Mode = Participation.Mode


def from_study(study: Study, is_simulated: bool) -> Pilot:
    """Estimate from the latest version that has usable finishers, or raise ValueError."""
    if study.follows_id:
        raise ValueError(f"The study {study} is a follow-up. Use {study.follows} as the pilot.")
    if study.paradigm_name not in READERS:
        raise ValueError(
            f"The study {study} cannot be a pilot. "
            f"Only {' and '.join(READERS)} studies can be planned."
        )
    mode = Mode.SIMULATED if is_simulated else Mode.LIVE
    finishers = study.participations.filter(USABLE, mode=mode)
    if not (last := finishers.order_by("design__version").last()):
        raise ValueError(f"The study {study} has no usable {mode} finisher.")
    design = last.design
    name = f"{design} of {study}" + " (simulated participants)" * is_simulated
    pilot = READERS[study.paradigm_name](study, last, name)
    minutes = design.minutes if is_simulated else _minutes(finishers.filter(design=design))
    return pilot.model_copy(update={"name": name, "minutes": minutes})


def from_results(given: Input, source_name: str = "") -> Pilot:
    """Estimate from the named source or the largest group of people, or raise ValueError."""
    source_set = gathering.gather([given])
    people = [each for each in source_set.by_kind("people") if source_name in ("", each.name)]
    if not people:
        raise ValueError(f"{given.name} has no results of people: no source is called human.")
    source = max(people, key=lambda each: len(each.runs or ()))
    name, runs = f"{source.name} in {given.name}", source.runs
    assert runs is not None
    accuracies = 100 * runs.values[:, 0]
    components = effects.variance_components(accuracies, runs.curricula, runs.blocks, 100)
    # With one person to a curriculum, any effect is counted as noise.
    person_sd = components.within_sd if components else _sd(accuracies.tolist())
    return Pilot(
        name=name,
        paradigm="curriculum",
        participants=len(runs),
        person_sd=_check_size(name, len(runs), person_sd),
        effect=components.between_sd if components else None,
        effect_interval=components.between_sd_interval if components else None,
        task_sizes=list(map(len, curricula.parse(source_set.catalogue.texts[runs.curricula[0]]))),
    )


def _from_curriculum_study(study: Study, last: Participation, name: str) -> Pilot:
    options = Options(
        include_simulated=last.mode == Mode.SIMULATED, design_version=last.design.version
    )
    return from_results(participants.read(study, options, rosters.take([study])), last.source_name)


def _from_teaching_study(study: Study, last: Participation, name: str) -> Pilot:
    people, _ = page.read(study, [last.design], last.mode)
    by_arm = defaultdict(list)
    for person in people:
        if (accuracy := person.measures["accuracy"]) is not None:
            by_arm[person.arm].append((accuracy, person.teaching_set))
    variances, weights, set_variances = [], [], []
    for members in by_arm.values():
        accuracies, sets = map(list, zip(*members, strict=True))
        variances.append(_sd(accuracies) ** 2)
        weights.append(len(members) - 1)
        numbers = np.array(list(map(sets.index, sets)))
        if components := effects.variance_components(
            np.array(accuracies), numbers, np.zeros_like(numbers), 100
        ):
            set_variances.append(components.between_sd**2)
    total = fmean(variances, weights) if sum(weights) else 0
    between_sets = fmean(set_variances) if set_variances else None
    count = sum(map(len, by_arm.values()))
    person_sd = _check_size(name, count, max(total - (between_sets or 0), 0) ** 0.5)

    groups = results.outcome(people, list(by_arm), "accuracy").groups.values()
    *others, best = sorted(groups, key=lambda group: group.mean)
    lead = contrasts.estimate({best: 1.0} | {each: -1 / len(others) for each in others})
    ends = (max(lead.low, 0), lead.high) if others and lead.low is not None and lead.high else None
    return Pilot(
        name=name,
        paradigm="teaching",
        participants=count,
        person_sd=person_sd,
        set_sd=between_sets and between_sets**0.5,
        effect=lead.value if ends else None,
        effect_interval=ends,
        conditions=len(by_arm) if others else None,
    )


READERS = {"curriculum": _from_curriculum_study, "teaching": _from_teaching_study}


def _sd(values: list[float]) -> float:
    return variance(values) ** 0.5 if len(values) > 1 else 0


def _check_size(name: str, count: int, person_sd: float) -> float:
    if count < MIN_PARTICIPANTS or person_sd < 0.1:
        raise ValueError(
            f"A pilot needs {MIN_PARTICIPANTS} or more usable finishers, who differ within a "
            f"condition. {name} has {count}."
        )
    return person_sd


def _minutes(finishers: QuerySet[Participation]) -> float:
    times = finishers.values_list("started_at", "finished_at")
    duration_s = median((end - start).total_seconds() for start, end in times if end)
    return max(round(duration_s / 60, 1), 0.1)
