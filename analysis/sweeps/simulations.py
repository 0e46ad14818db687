"""A sweep is a job whose chunks any worker can take. A finished chunk is never redone."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction

from analysis.continual import simulating, sources
from analysis.continual.costs import DataSizes
from analysis.continual.data import Data
from analysis.continual.options import SimulationOptions, TrainingOptions
from analysis.continual.selection import Selection
from analysis.models import CurriculumSimulation
from analysis.stats.effectiveness import Floats, alpha_and_beta
from core import code_versions, storage
from core.tables.cells import escape_formula
from jobs.models import Job
from jobs.running import Attempt

from . import cache, example_sets, learning_backbones, runs
from .example_sets import ExampleSet

if TYPE_CHECKING:
    from analysis.continual.engine import Engine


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
    planned = simulating.plan(example_set, options, has_gpu=uses_gpu(options))
    return PlannedSimulation(example_set, options, planned.selection, planned.estimate)


def engine_version() -> int:
    return code_versions.version_of("analysis.continual.engine")


def run(attempt: Attempt, work_id: int) -> None:
    simulation = CurriculumSimulation.objects.get(pk=work_id)
    example_set, options = example_sets.load(simulation), SimulationOptions(**simulation.options)
    selection = runs.load_selection(simulation.selection)
    if simulation.code_version != engine_version():
        _restart(attempt.job, simulation)
    learners = example_set.sources(options)
    if not simulation.vectors and any(source.train == "head" for source in learners):
        simulation.vectors = example_set.vectors(selection.classes, attempt)
        simulation.save(update_fields=["vectors"])

    chunks, seeds = selection.curricula.chunks(), range(options.seed, options.seed + options.seeds)
    total = selection.curricula.count * len(seeds)
    hashes: dict[str, list[list[str | None]]] = {}
    keys: dict[str, list[str]] = {source.name: [] for source in learners}
    for number, source in enumerate(learners, start=1):
        own = run_key(simulation, source, inputs(simulation, source, attempt.report))
        common, hashes[source.name] = _cache_key(own, simulation.selection), [[] for _ in seeds]
        for seed, chunk in itertools.product(seeds, chunks):
            attempt.report(0, total * len(learners))
            key = _cache_key(common, seed, chunk.start, chunk.stop)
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
        sizes = example_set.sizes(selection.classes)
        simulation.results = [
            _result(each, hashes[each.name], selection, sizes)
            | _last_test(each, keys[each.name], sizes)
            for each in learners
        ]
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
        source = sources.parse(learner)
        own = engine(
            simulation, source, seed, inputs(simulation, source, lambda *_: attempt.report(0))
        )
        accuracies = own.sweep(
            selection.curricula.take(range(start, stop)),
            lambda done, total: attempt.report((stop - start) * done // total),
        )
        counts = np.column_stack([own.right_counts, own.confusions])
        cache.get_or_compute(_cache_key(key, "counts"), lambda: counts)
        return accuracies

    cache.get_or_compute(key, sweep)
    attempt.progress_done = stop - start


def inputs(
    simulation: CurriculumSimulation,
    source: sources.Source,
    on_progress: Callable[[int, int], None],
) -> list[str]:
    """Return the hashes of the arrays that the source learns from and is tested on."""
    if source.train == "head":
        return list(simulation.vectors or ())
    example_set, classes = example_sets.load(simulation), simulation.selection["classes"]
    assert example_set.backbone
    images = [*example_set.images(classes), *example_set.images(classes, side=1)]
    return learning_backbones.inputs(example_set.backbone, source.train, images, on_progress)


def run_key(simulation: CurriculumSimulation, source: sources.Source, hashes: list[str]) -> str:
    """Hash all that decides a source's results, apart from the seed and the curricula."""
    backbone = None
    if source.train != "head":
        backbone = repr(example_sets.load(simulation).backbone), learning_backbones.version()
    return _cache_key(hashes, simulation.options["device"], source.full_name, backbone)


def engine(
    simulation: CurriculumSimulation, source: sources.Source, seed: int, hashes: list[str]
) -> "Engine":
    network = None
    if source.train != "head":
        backbone = example_sets.load(simulation).backbone
        assert backbone
        network = learning_backbones.network(backbone, source.train)
    data = _data(tuple(simulation.selection["classes"]), tuple(hashes))
    return runs.engine(data, source, seed, SimulationOptions(**simulation.options), network)


def pieces(simulation: CurriculumSimulation) -> Iterator[dict[str, Any]]:
    """Yield the columns of the results table, a chunk at a time."""
    selection, first_seed = runs.load_selection(simulation.selection), simulation.options["seed"]
    for result in simulation.results or ():
        label = simulating.Label(result["name"], result["head"], result.get("scenario", "class"))
        for seed, hashes in enumerate(result["accuracies"], start=first_seed):
            start = 0
            for accuracies in map(storage.load_array, hashes):
                orders = selection.curricula.take(range(start, start := start + len(accuracies)))
                chances = result.get("chances", ())
                yield simulating.rows(label, seed, orders, selection.classes, accuracies, chances)


def table(simulation: CurriculumSimulation) -> Iterator[str]:
    """Yield the results as CSV, a chunk at a time."""
    yield ",".join(simulating.COLUMNS) + "\n"
    for columns in pieces(simulation):
        columns["curriculum"] = map(functools.cache(escape_formula), columns["curriculum"])
        yield runs.as_csv(zip(*columns.values(), strict=True))


def class_accuracies(
    simulation: CurriculumSimulation, result: dict[str, Any]
) -> list[tuple[str, float]]:
    """List each class with its final accuracy, as a mean over curricula and seeds, if known."""
    accuracies = result.get("class_accuracies", ())
    return list(zip(simulation.selection["classes"], accuracies, strict=False))


def _cache_key(*inputs: object) -> str:
    return cache.make_key(engine_version(), *inputs)


@transaction.atomic
def _restart(job: Job, simulation: CurriculumSimulation) -> None:
    """Drop the job's parts, since chunks from before an upgrade no longer count."""
    job.parts.all().delete()
    simulation.code_version = engine_version()
    simulation.save(update_fields=["code_version"])


def _result(
    source: sources.Source, hashes: list[list[Any]], selection: Selection, sizes: DataSizes
) -> dict[str, Any]:
    # scipy is slow to import, and the admin loads this module at start-up.
    from analysis.continual import summaries

    if not all(map(all, hashes)):
        raise storage.DamagedFileError(
            "A chunk's stored results are lost. Start the simulation anew."
        )
    # Only α and β are kept of each chunk, since a whole sweep's accuracies may not fit in memory.
    by_seed = [np.hstack([alpha_and_beta(storage.load_array(h)) for h in run]) for run in hashes]
    scores = summaries.SeedScores(*np.stack(by_seed, axis=1))
    means, measures = scores.means(), () if source.learner.ignores_order else ("f", "alpha")
    return summaries.summarise(source, scores, selection) | {
        "head": source.head,
        "settings": source.full_name,
        "accuracies": hashes,
        "scenario": source.scenario,
        "chances": list(sizes.chances),
        "scores": {key: storage.store_array(means[key]) for key in measures},
    }


def _last_test(source: sources.Source, keys: list[str], sizes: DataSizes) -> dict[str, Any]:
    """Sum what the chunks counted in the last test, unless any of those counts is lost."""
    hashes = [sha256 for key in keys if (sha256 := cache.find(_cache_key(key, "counts")))]
    if len(hashes) < len(keys):
        return {"confusions": None}
    counts = sum(map(storage.load_array, hashes[1:]), storage.load_array(hashes[0]))
    right_counts, confusions = counts[:, 0], counts[:, 1:]
    are_outputs_classes = source.scenario != "domain" and not sizes.answer_count
    return {
        "confusions": confusions.tolist() if are_outputs_classes else None,
        "class_accuracies": (right_counts / confusions.sum(axis=1)).tolist(),
    }


@functools.lru_cache(maxsize=1)
def _data(classes: tuple[str, ...], vectors: tuple[str, ...]) -> Data:
    """Keep the latest data loaded, since a worker's next chunk is mostly from the same sweep."""
    return example_sets.load_data(classes, vectors)
