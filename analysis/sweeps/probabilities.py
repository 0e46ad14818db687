"""This gives what a stored simulation's learners answer to each test image of a stimulus set.

A sweep keeps only accuracies, so the few curricula that are asked for are trained again.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.continual import selection, sources
from analysis.continual.options import SelectionOptions, SimulationOptions
from analysis.continual.orders import Orders
from analysis.models import CurriculumSimulation
from core import storage

from . import cache, example_sets, simulations


@dataclass(frozen=True, eq=False)
class Probabilities:
    # Each test image has its name, as in an export's column `stimulus`, and its class.
    stimuli: list[str]
    true_classes: list[str]
    classes: list[str]
    curricula: list[str]
    # Each source's probabilities after the last task are (seeds, curricula, images, classes).
    by_source: dict[str, NDArray[np.float32]]


def compute(
    simulation: CurriculumSimulation,
    curricula: Sequence[str],
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    names: Sequence[str] | None = None,
) -> Probabilities:
    """Raise ValueError unless the curricula have the classes of the simulation, which is of a set.

    `names` chooses among its sources. One of the scenario `domain` has no output for each class,
    and is left out.
    """
    example_set, options = example_sets.load(simulation), SimulationOptions(**simulation.options)
    if not (isinstance(example_set, example_sets.StimulusSetExamples) and simulation.results):
        raise ValueError(f"Simulation {simulation.pk} is not a finished one of a stimulus set.")
    classes = simulation.selection["classes"]
    orders = _parse(curricula, classes)
    learners = {
        result["name"]: sources.parse(result["settings"])
        for result in simulation.results
        if (names is None or result["name"] in names) and result.get("scenario") != "domain"
    }
    seeds, done = range(options.seed, options.seed + options.seeds), 0
    total = len(learners) * len(seeds)

    def train(source: sources.Source, seed: int, inputs: list[str]) -> NDArray[np.float32]:
        engine = simulations.engine(simulation, source, seed, inputs)
        found = engine.probabilities(orders, lambda *_: on_progress(done, total))
        # The paper's head has spare outputs, which name no class.
        own = found[..., : len(classes)]
        return np.asarray(own / own.sum(axis=-1, keepdims=True).clip(np.finfo(own.dtype).tiny))

    by_source = {}
    for name, source in learners.items():
        inputs, arrays = (
            simulations.inputs(simulation, source, lambda *_: on_progress(done, total)),
            [],
        )
        for seed in seeds:
            common = simulations.run_key(simulation, source, inputs), "probabilities", seed
            key = cache.make_key(simulations.engine_version(), *common, orders.texts(classes))
            sha256 = cache.get_or_compute(key, functools.partial(train, source, seed, inputs))
            arrays.append(storage.load_array(sha256))
            on_progress(done := done + 1, total)
        by_source[name] = np.stack(arrays)
    images = example_set.test_images(classes)
    stimuli, true_classes = [e.name for e in images], [e.class_name for e in images]
    return Probabilities(stimuli, true_classes, classes, list(curricula), by_source)


def _parse(curricula: Sequence[str], classes: list[str]) -> Orders:
    parsed = []
    for text in curricula:
        chosen = selection.select(classes, SelectionOptions(curricula=[text]))
        if chosen.classes != classes:
            raise ValueError(f"The curriculum {text} must name each of {', '.join(classes)} once.")
        parsed += chosen.curricula.take(range(1)).to_list()
    if len(set(map(len, parsed))) != 1:
        raise ValueError("Give one or more curricula, which all have the same number of tasks.")
    return Orders.from_curricula(parsed)
