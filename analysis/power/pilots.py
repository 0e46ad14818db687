"""A pilot's data give estimates of the size of effects and of noise."""

from statistics import fmean, median, variance

import numpy as np
from django.db.models import QuerySet

from analysis.reports import participants, rosters
from analysis.reports.curriculum import gathering
from analysis.reports.curriculum.inputs import Input
from analysis.reports.options import Options
from analysis.reports.teaching import reading, results
from analysis.reports.teaching.findings import Findings
from analysis.reports.teaching.people import by_arm
from analysis.stats import contrasts, effects
from analysis.stats.contrasts import Estimate, Group
from experiments.models import Participation, Study
from experiments.models.usable import USABLE
from experiments.paradigms.curriculum import curricula

from . import outlines
from .options import MAX_PAIR_CORRELATION, Pilot

MIN_PARTICIPANTS = 5
# A correlation from fewer pairs could make a plan much too hopeful.
MIN_PAIRS = 10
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
        is_first_stage=source.search is not None,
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
    found = reading.read(study, [last.design], last.mode)
    measure = found.main.measure
    scored = [person for person in found.people if person.measures[measure] is not None]
    variances, weights, set_variances = [], [], []
    for members in by_arm(scored, found.arms).values():
        scores = [person.measures[measure] or 0 for person in members]
        variances.append(_sd(scores) ** 2)
        weights.append(len(members) - 1)
        sets = [person.teaching_set for person in members]
        numbers = np.array(list(map(sets.index, sets)))
        if components := effects.variance_components(
            np.array(scores), numbers, np.zeros_like(numbers), 100
        ):
            set_variances.append(components.between_sd**2)
    total = fmean(variances, weights) if sum(weights) else 0
    between_sets = fmean(set_variances) if set_variances else None
    person_sd = _check_size(name, len(scored), max(total - (between_sets or 0), 0) ** 0.5)

    effect, effect_interval = _with_ends(_best_lead(found))
    yoked_effect, yoked_interval = _with_ends(_yoked_lead(found))
    return Pilot(
        **outlines.from_design(last.design).model_dump(),
        participants=len(scored),
        person_sd=person_sd,
        set_sd=between_sets and between_sets**0.5,
        effect=effect,
        effect_interval=effect_interval,
        yoked_effect=yoked_effect,
        yoked_effect_interval=yoked_interval,
        pair_correlation=_pair_correlation(found),
    )


def _best_lead(found: Findings) -> Estimate | None:
    """Leave out the best condition's yoked partner, since that difference is planned apart."""
    groups, sign = found.comparable(found.main).groups, 1 if found.has_test else -1
    best = max(groups, key=lambda arm: sign * groups[arm].mean, default=None)
    others = [a if b == best else b for a, b in results.pairs(list(groups)) if best in (a, b)]
    if not (best and others):
        return None
    weights = {groups[arm]: -sign / len(others) for arm in others}
    return contrasts.estimate({groups[best]: sign} | weights)


def _yoked_lead(found: Findings) -> Estimate | None:
    """Average over all the pairs, so that no teacher is picked for its luck."""
    leads = [own - theirs for scores in _pair_scores(found) for own, theirs in scores]
    return contrasts.estimate({Group(leads, [None] * len(leads)): 1}) if leads else None


def _pair_correlation(found: Findings) -> float | None:
    # Differences between conditions must not pass for a likeness within pairs.
    centred = [np.array(each) - np.mean(each, axis=0) for each in _pair_scores(found)]
    if sum(map(len, centred)) < MIN_PAIRS or not (pairs := np.concatenate(centred)).std(0).all():
        return None
    return float(np.corrcoef(pairs.T)[0, 1].clip(0, MAX_PAIR_CORRELATION))


def _pair_scores(found: Findings) -> list[list[tuple[float, float]]]:
    """List each yoked condition's pairs. Without a test they cannot be compared."""
    single = [each for each in found.yoked if found.has_test and not each.is_pooled]
    return [scores for each in single if (scores := each.scores(found.main.measure))]


def _with_ends(lead: Estimate | None) -> tuple[float | None, tuple[float, float] | None]:
    if lead is None or lead.low is None or lead.high is None:
        return None, None
    value, low, high = np.clip([lead.value, lead.low, lead.high], 0, 100).tolist()
    return value, (low, high)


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
