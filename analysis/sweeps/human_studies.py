"""Makes a human study of a machine's ranking: of its extremes, or a staged search over it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from django.conf import settings as site_settings
from django.db import transaction

from analysis.continual.orders import Grouping
from analysis.models import CurriculumRun
from analysis.stats.effectiveness import TIE_DECIMALS
from core import storage
from core.tables import stored
from experiments.models import Study
from experiments.paradigms.curriculum import curricula, shortlists, starting
from experiments.paradigms.curriculum.settings import MAX_CURRICULA
from experiments.paradigms.interface import StartingDesign
from experiments.studies import designs, preparations
from stimuli.models import StimulusSet

from . import runs

MEASURES = {"f": " by F", "alpha": " by α", "score": ""}
# A row of the rankings' table has at most this many characters beside its source and curriculum.
ROW_OVERHEAD = 32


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
    chosen = {"curricula": list(groups), "curriculum_groups": list(groups.values())}
    return _fit(stimulus_set, next(iter(groups)), chosen)


def design_search(
    run: CurriculumRun, labels: Sequence[str], stimulus_set: StimulusSet, participants: int
) -> StartingDesign:
    """Design a staged search with the rankings as its head start, or raise ValueError."""
    names, scores, ranked_count = _shortlist(run, labels)
    rows = [
        (label, name, score)
        for label, row in zip(labels, scores.tolist(), strict=True)
        for name, score in zip(names, row, strict=True)
        if np.isfinite(score)
    ]
    shapes = {tuple(map(len, curricula.parse(name))) for name in names}
    possible_count = sum(map(curricula.count, shapes))
    chosen = {
        "allocation": "staged",
        "participants": participants,
        "curricula": [] if (len(shapes), len(names)) == (1, possible_count) else names,
        "machine_rankings": runs.as_csv([("source", "curriculum", "score"), *rows]).strip(),
    }
    start = _fit(stimulus_set, names[0], chosen)
    note = shortlists.describe(len(names), ranked_count, possible_count)
    return start._replace(note=f"{note} {start.note}".strip())


def _shortlist(
    run: CurriculumRun, labels: Sequence[str]
) -> tuple[list[str], shortlists.Scores, int]:
    """Return the curricula that a study can hold, their scores, and how many were ranked."""
    whole, rng = runs.load_selection(run.selection), np.random.default_rng([run.options["seed"], 4])
    chosen = [rankings(run)[label] for label in labels]
    arrays = [storage.load_array(result["scores"][by]).round(TIE_DECIMALS) for result, by in chosen]
    most = _capacity(whole.classes, labels)
    if "selection" in chosen[0][0]:
        # Each designer lists its own curricula, in its own order.
        own = [runs.load_selection(result["selection"]).curricula for result, _ in chosen]
        texts = [each.take(range(each.count)).texts(whole.classes) for each in own]
        ranked, scores = shortlists.tabulate(
            [dict(zip(*pair, strict=True)) for pair in zip(texts, arrays, strict=True)]
        )
        columns = shortlists.choose(scores, most, rng)
        names = [ranked[column] for column in columns]
    else:
        # A simulation can have millions of curricula, so only the chosen ones are spelt out.
        columns = shortlists.choose(scores := np.array(arrays), most, rng)
        names = whole.curricula.take(columns).texts(whole.classes) if len(columns) else []
    if len(names) < 2:
        raise ValueError("A search needs two or more ranked curricula to choose from.")
    return names, scores[:, columns], int(np.isfinite(scores).any(axis=0).sum())


def _capacity(classes: Sequence[str], labels: Sequence[str]) -> int:
    """Count the curricula that fit in a study, in its rankings' table and in its Design form."""
    length = len(">".join(classes).encode())
    return min(
        MAX_CURRICULA,
        stored.MAX_ROWS // len(labels),
        stored.MAX_LENGTH // sum(len(label) + length + ROW_OVERHEAD for label in labels),
        site_settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2 // length,
    )


def _fit(stimulus_set: StimulusSet, example: str, chosen: Mapping[str, Any]) -> StartingDesign:
    """Fit the chosen settings to the set, with the classes and tasks of an example curriculum."""
    material = preparations.material_of(stimulus_set)
    classes = material.classes(sorted(curricula.classes(example)))
    sizes = [len(task) for task in curricula.parse(example)]
    start = starting.start_with(material, classes, sizes, chosen)
    paradigm = Study(paradigm_name="curriculum").paradigm
    designs.check(paradigm, stimulus_set, start.settings, start.texts)
    return start


@transaction.atomic
def create(study: Study, stimulus_set: StimulusSet, start: StartingDesign) -> None:
    study.paradigm_name = "curriculum"
    study.save()
    designs.save(study, stimulus_set, start.settings, start.texts)
