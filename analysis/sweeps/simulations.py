"""A sweep is a job whose chunks any worker can take. A finished chunk is never redone."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction

from analysis.continual import costs, sources
from analysis.continual.data import Data
from analysis.continual.options import SimulationOptions, TrainingOptions
from analysis.continual.selection import Selection
from analysis.models import CurriculumSimulation
from analysis.stats.effectiveness import Floats, alpha_and_beta
from core import code_versions, storage
from core.tables.cells import escape_formula
from jobs.models import Job
from jobs.running import Attempt

from . import cache, example_sets, runs
from .example_sets import ExampleSet

COLUMNS = ("source", "run", "curriculum", "task", "accuracy_seen", "accuracy_first", "head")
DECIMALS = 10


@dataclass(frozen=True)
class PlannedSimulation:
    example_set: ExampleSet
    options: SimulationOptions
    selection: Selection
    estimate: str

    def start(self, owner: User | None) -> CurriculumSimulation:
        names = ", ".join(source.name for source in self.example_set.sources(self.options))
        title = f"{self.example_set.name}: {names}"
        simulation = CurriculumSimulation(owner=owner, title=title, estimate=self.estimate)
        runs.start(simulation, "simulate_curricula", self.example_set, self.selection, self.options)
        return simulation


def plan(
    example_set: ExampleSet,
    options: SimulationOptions,
    uses_gpu: Callable[[TrainingOptions], bool] = runs.asks_for_gpu,
) -> PlannedSimulation:
    """Check the sweep and estimate its cost, or raise ValueError if it could not be finished."""
    selection = example_set.select(options)
    sizes = example_set.sizes(selection.classes)
    learners, speed = example_set.sources(options), costs.GPU if uses_gpu(options) else costs.CPU
    estimate = costs.check_sweep(
        selection.curricula, sizes, learners, options.seeds, speed, options.max_hours
    )
    if example_set.backbone:
        images = sum(sizes.train_counts) + sum(sizes.test_counts)
        estimate += f" Unless they are cached, the features of {images:,} images come first."
    return PlannedSimulation(example_set, options, selection, estimate)


def engine_version() -> int:
    return code_versions.version_of("analysis.continual.engine")


def run(attempt: Attempt, work_id: int) -> None:
    simulation = CurriculumSimulation.objects.get(pk=work_id)
    example_set, options = example_sets.load(simulation), SimulationOptions(**simulation.options)
    selection = runs.load_selection(simulation.selection)
    if simulation.code_version != engine_version():
        _restart(attempt.job, simulation)
    if not simulation.vectors:
        simulation.vectors = example_set.vectors(selection.classes, attempt)
        simulation.save(update_fields=["vectors"])

    chunks, seeds = selection.curricula.chunks(), range(options.seed, options.seed + options.seeds)
    learners, total = example_set.sources(options), selection.curricula.count * len(seeds)
    common = _cache_key(simulation.vectors, simulation.selection, options.device)
    hashes: dict[str, list[list[str | None]]] = {}
    keys: dict[str, list[str]] = {source.name: [] for source in learners}
    for number, source in enumerate(learners, start=1):
        hashes[source.name] = [[] for _ in seeds]
        for seed, chunk in itertools.product(seeds, chunks):
            attempt.report(0, total * len(learners))
            key = _cache_key(common, source.full_name, seed, chunk.start, chunk.stop)
            keys[source.name].append(key)
            hashes[source.name][seed - seeds[0]].append(sha256 := cache.find(key))
            if not sha256:
                arguments = {"work_id": work_id, "key": key, "learner": source.full_name}
                attempt.add_part(
                    "simulate_chunk",
                    arguments | {"seed": seed, "start": chunk.start, "stop": chunk.stop},
                    name=f"learner {number}, seed {seed}, from {chunk.start}",
                    total=len(chunk),
                )
    if not attempt.awaits_parts:
        simulation.results = [_result(s, hashes[s.name], keys[s.name], selection) for s in learners]
        simulation.save(update_fields=["results"])
        attempt.report(total * len(learners))


def run_chunk(
    attempt: Attempt, work_id: int, key: str, learner: str, seed: int, start: int, stop: int
) -> None:
    simulation = CurriculumSimulation.objects.get(pk=work_id)
    if simulation.code_version != engine_version():
        # The parent job runs again after its parts, and then restarts with the new engine.
        return
    selection = runs.load_selection(simulation.selection)

    def sweep() -> Floats:
        data = _data(tuple(selection.classes), tuple(simulation.vectors or ()))
        options = SimulationOptions(**simulation.options)
        engine = runs.engine(data, sources.parse(learner), seed, options)
        accuracies = engine.sweep(
            selection.curricula.take(range(start, stop)),
            lambda done, total: attempt.report((stop - start) * done // total),
        )
        cache.get_or_compute(_cache_key(key, "confusions"), lambda: engine.confusions)
        return accuracies

    cache.get_or_compute(key, sweep)
    attempt.progress_done = stop - start


def table(simulation: CurriculumSimulation) -> Iterator[str]:
    """Yield the results as CSV, a chunk at a time."""
    selection, first_seed = runs.load_selection(simulation.selection), simulation.options["seed"]
    yield ",".join(COLUMNS) + "\n"
    for result in simulation.results or ():
        for seed, hashes in enumerate(result["accuracies"], start=first_seed):
            start = 0
            for accuracies in map(storage.load_array, hashes):
                count, task_count, _ = accuracies.shape
                orders = selection.curricula.take(range(start, start := start + count))
                texts = np.array(list(map(escape_formula, orders.texts(selection.classes))), object)
                columns = [
                    [result["name"]] * count * task_count,
                    [seed] * count * task_count,
                    texts.repeat(task_count),
                    [*range(1, task_count + 1)] * count,
                    *accuracies.round(DECIMALS).reshape(-1, 2).T.tolist(),
                    [result["head"]] * count * task_count,
                ]
                yield runs.as_csv(zip(*columns, strict=True))


def _cache_key(*inputs: object) -> str:
    return cache.make_key(engine_version(), *inputs)


@transaction.atomic
def _restart(job: Job, simulation: CurriculumSimulation) -> None:
    """Drop the job's parts, since chunks from before an upgrade no longer count."""
    job.parts.all().delete()
    simulation.code_version = engine_version()
    simulation.save(update_fields=["code_version"])


def _result(
    source: sources.Source, hashes: list[list[Any]], keys: list[str], selection: Selection
) -> Mapping[str, Any]:
    # scipy is slow to import, and the admin loads this module at start-up.
    from analysis.continual import summaries

    if not all(map(all, hashes)):
        raise storage.DamagedFileError(
            "A chunk's stored results are lost. Start the simulation anew."
        )
    # Only α and β are kept of each chunk, since a whole sweep's accuracies may not fit in memory.
    by_seed = [np.hstack([alpha_and_beta(storage.load_array(h)) for h in run]) for run in hashes]
    scores = summaries.SeedScores(*np.stack(by_seed, axis=1))
    means = scores.means()
    return summaries.summarise(source.name, scores, selection) | {
        "head": source.head,
        "settings": source.full_name,
        "accuracies": hashes,
        "confusions": _confusions(keys),
        "scores": {key: storage.store_array(means[key]) for key in ("f", "alpha")},
    }


def _confusions(keys: list[str]) -> list[list[int]] | None:
    """Sum the chunks' confusion matrices, or return None if any of them is lost."""
    hashes = [sha256 for key in keys if (sha256 := cache.find(_cache_key(key, "confusions")))]
    is_whole = len(hashes) == len(keys)
    return np.sum(list(map(storage.load_array, hashes)), 0).tolist() if is_whole else None


@functools.lru_cache(maxsize=1)
def _data(classes: tuple[str, ...], vectors: tuple[str, ...]) -> Data:
    """Keep the latest data loaded, since a worker's next chunk is mostly from the same sweep."""
    return example_sets.load_data(classes, vectors)
