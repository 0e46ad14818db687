"""This module decides who counts in a table of trials, and scores them as a study's people are."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.stats.formatting import listing
from core.errors import InputError
from core.tables import reading
from core.words import counted
from experiments.paradigms.teaching import arms
from experiments.paradigms.teaching.arms import Arm
from experiments.paradigms.teaching.details import TEACHING_KINDS, TEST_KINDS

from . import sources
from .findings import Findings
from .options import Options
from .people import ACCURACIES, Lesson, Person, Sample, by_arm, gain
from .sources import Source
from .trial_tables import TrialTable, recode, truth


def with_usable(table: TrialTable, path: Path | None) -> TrialTable:
    """Earlier exports say who is usable only in their table of participants."""
    if not table.is_export or "usable" in table.trials:
        return table
    beside = path and path.with_name(path.name.replace("table-trials", "table-participants"))
    if not (beside and beside != path and beside.is_file()):
        raise InputError(
            f"{table.name} does not say who finished and who was excluded. Keep it beside the "
            "export's table of participants, or add that table's column usable to it."
        )
    people = reading.read(str(beside), reading.read_file(beside), ["participant", "usable"])
    usable = [name for _, (name, cell) in people.texts("participant", "usable") if truth(cell)]
    return replace(table, trials=table.trials.assign(usable=table.trials.participant.isin(usable)))


def select(table: TrialTable, options: Options) -> tuple[Source, pd.DataFrame]:
    """Return what was found, and the trials of the people who count."""
    trials, cautions = table.trials, list(table.notes)
    trials = trials.assign(usable=trials.get("usable", True), flagged=trials.get("flagged", False))
    is_simulated, elsewhere = False, set[int]()
    if table.is_export:
        trials, is_simulated = _of_one_mode(trials, table.name, options, cautions)
        versions = pd.to_numeric(trials.design_version.astype(str), errors="coerce")
        if versions.isna().any():
            raise InputError(f"{table.name} has a design_version that is not a number.")
        shown = options.choose_versions(versions.astype(int).unique().tolist(), table.name)
        elsewhere = set(trials.participant.cat.codes[trials.usable & ~versions.isin(shown)])
        cautions += sources.other_versions(shown, len(elsewhere))
        cautions += ["Versions of the design are pooled, and may differ in any way."] * (
            len(shown) > 1
        )
        trials = trials[versions.isin(shown)]
    elif options.design_version:
        raise InputError(f"{table.name} is not an export, and has no versions of a design.")
    conditions = {
        name: arms.parse(name) if table.is_export else Arm(name)
        for name in sorted(trials.condition.unique())
    }
    sample = Sample(ids_in_other_versions=elsewhere)
    sample.tallies = {arm: Counter() for arm in conditions.values()}
    is_usable = trials.groupby("participant", observed=True).usable.transform("all")
    for name in trials[~is_usable].drop_duplicates("participant").condition:
        sample.tallies[conditions[name]]["unusable"] += 1
    if (trials := trials[is_usable]).empty:
        raise InputError(f"{table.name} has nobody who is usable.")
    sample.people = list(_people(trials, conditions, sample))
    cautions += [*_mark_sets(sample, trials), *_on_tests(trials)]
    method = (
        f"The trials were read from {table.name}. Everyone in it counts, unless a column usable "
        "says otherwise. Catch and practice trials are left out, as are flagged test trials."
    )
    found = Findings(sample, [], list(conditions.values()))
    if not found.has_test and trials.kind.isin(TEST_KINDS).any():
        raise InputError(f"Every test trial of {table.name} is flagged, or has no response.")
    return Source(table.name, found, method, cautions, is_simulated), trials


def _of_one_mode(
    trials: pd.DataFrame, name: str, options: Options, cautions: list[str]
) -> tuple[pd.DataFrame, bool]:
    """A table that has only simulated people was exported for them, so needs no option."""
    live, simulated = (trials[trials["mode"] == each] for each in ("live", "simulated"))
    if not simulated.empty and (options.include_simulated or live.empty):
        cautions += sources.live_left_out(live.participant.nunique())
        return simulated, True
    if live.empty:
        raise InputError(f"{name} has no live or simulated participants.")
    if others := trials.participant.nunique() - live.participant.nunique():
        cautions.append(f"This leaves out {counted(others, 'simulated or preview run')}.")
    return live, False


def _people(
    trials: pd.DataFrame, conditions: Mapping[str, Arm], sample: Sample
) -> Iterator[Person]:
    ids = trials.participant.cat.codes.to_numpy()
    starts = np.flatnonzero(np.r_[True, ids[1:] != ids[:-1]])
    is_right, is_flagged = trials.is_right.to_numpy(), trials.flagged.to_numpy()
    is_taught = trials.kind.isin(TEACHING_KINDS).to_numpy()
    is_scored = {
        measure: (trials.kind == kind).to_numpy() & ~is_flagged & ~np.isnan(is_right)
        for measure, kind in ACCURACIES.items()
    }
    classes, choice_counts = trials.true_class.to_numpy(object), _choice_counts(trials)
    id_of = {name: number for number, name in enumerate(trials.participant.cat.categories)}
    firsts: Any = trials.iloc[starts].assign(choices=choice_counts[starts]).to_dict("records")
    for first, own in zip(firsts, np.split(np.arange(len(ids)), starts[1:]), strict=True):
        arm, taught = conditions[first["condition"]], own[is_taught[own]]
        outcomes = [None if math.isnan(e) else bool(e) for e in is_right[taught].tolist()]
        lesson = Lesson(outcomes, classes[taught].tolist(), first["choices"])
        measures: dict[str, float | None] = {
            measure: 100 * float(used.mean()) if len(used := is_right[own][mask[own]]) else None
            for measure, mask in is_scored.items()
        }
        measures |= lesson.measures | {"gain": gain(measures), "teaching_trials_taken": len(taught)}
        sample.tallies[arm].update(people=1, flagged=int((is_flagged[own] & ~is_taught[own]).sum()))
        # A claim about a lab's lists is about those lists, so they are not a sample of sets.
        has_set = first.get("teaching_set") and arm.teacher != arms.LIST
        donor_id = id_of.get(first.get("yoked_to", ""))
        teaching_set = first["teaching_set"] if has_set else None
        yield Person(arm, teaching_set, measures, (), lesson, int(ids[own[0]]), donor_id)


def _choice_counts(trials: pd.DataFrame) -> Any:
    """Without a count of the buttons, people chose among the classes that their condition had."""
    if "choice_count" in trials:
        counts = pd.to_numeric(trials.choice_count.astype(str), errors="coerce")
        most = counts.groupby(trials.participant, observed=True).transform("max")
        if (most >= 2).all():
            return most.to_numpy(int)
    pairs = trials[["condition", "true_class", "response"]].drop_duplicates().astype(str)
    named = pairs.melt("condition").query("value != ''").groupby("condition").value.nunique()
    return trials.condition.astype(str).map(named.clip(lower=2)).to_numpy(int)


def _mark_sets(sample: Sample, trials: pd.DataFrame) -> Iterator[str]:
    """Find who was taught the same images, if the table does not say. Yield any caution."""
    if "teaching_set" in trials:
        return
    taught = trials[trials.kind.isin(TEACHING_KINDS) & (trials.file != "")]
    files = taught.file.cat.codes.groupby(taught.participant.cat.codes)
    sets: Any = {key: np.unique(own).tobytes() for key, own in files}
    single, shared = set(), []
    for arm, members in by_arm(sample.people, list(sample.tallies)).items():
        own = [sets[each.id] for each in members if each.id in sets]
        if len(set(own)) == 1 < len(own):
            single.add(arm)
        elif 0 < len(set(own)) <= len(own) / 2:
            shared.append(str(arm))
    sample.people = [replace(p, teaching_set=1) if p.arm in single else p for p in sample.people]
    if shared:
        yield (
            f"People in {listing(shared)} share a few teaching sets, so the intervals are about "
            "those sets. To generalise to other sets, add a column teaching_set."
        )


def _on_tests(trials: pd.DataFrame) -> Iterator[str]:
    is_test = trials.kind == "test"
    keys = trials.participant.cat.codes.astype(np.int64) * len(trials) * 2
    keys += recode(trials.file, str).cat.codes
    was_taught = keys.isin(keys[trials.kind.isin(TEACHING_KINDS) & (trials.file != "")])
    if repeated := int((is_test & was_taught).sum()):
        yield (
            f"In {counted(repeated, 'test trial')} the person had been taught that very image, and "
            "could remember it. Give those the kind old_test, to have them reported apart."
        )
    counts = is_test.groupby(trials.participant, observed=True).sum()
    if short := int(counts.between(1, counts.median() / 2).sum()):
        yield (
            f"The test of {counted(short, 'person', 'people')} has at most half of the usual "
            "trials. They count like anyone else, unless you give them 0 in a column usable."
        )
