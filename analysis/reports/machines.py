"""This module turns stored simulations and designer runs into inputs to a comparison."""

import numpy as np
import pandas as pd

from analysis.continual.simulating import DECIMALS
from analysis.models import CurriculumRun, CurriculumSimulation, DesignerRun
from analysis.stats.formatting import count, listing
from analysis.sweeps import designer_runs, runs
from core import storage

from .curriculum.inputs import ACCURACIES, CONFUSIONS, MAX_ROWS, Input

# The paper's head has ten outputs, however few the classes.
NO_CLASS = "(no class)"


def label(run: CurriculumRun) -> str:
    return f"{'simulation' if isinstance(run, CurriculumSimulation) else 'designer run'} {run.pk}"


def check(run: CurriculumRun) -> tuple[int, int]:
    """Return the run's numbers of sources and curricula, or raise ValueError if it is unusable."""
    if not run.results:
        raise ValueError(f"The {label(run)} has not finished.")
    if isinstance(run, DesignerRun):
        return len(run.results), max(each["count"] for each in run.results)
    curricula = runs.load_selection(run.selection).curricula
    rows = len(run.results) * run.options["seeds"] * curricula.count * curricula.task_count
    if rows > MAX_ROWS:
        raise ValueError(
            f"The {label(run)} has {rows:,} rows, and the limit is {MAX_ROWS:,}. Simulate a sample."
        )
    return len(run.results), curricula.count


def read(run: CurriculumRun) -> Input:
    return _simulation(run) if isinstance(run, CurriculumSimulation) else _designers(run)


def _simulation(run: CurriculumSimulation) -> Input:
    selection, first_seed = runs.load_selection(run.selection), run.options["seed"]
    orders, classes = selection.curricula.take(range(selection.curricula.count)), selection.classes
    indices = pd.MultiIndex.from_product(
        [orders.texts(classes), range(1, orders.task_count + 1)], names=["curriculum", "task"]
    )
    tables, confusions, results = [], [], run.results or []
    for result in results:
        for seed, hashes in enumerate(result["accuracies"], start=first_seed):
            values = np.concatenate(list(map(storage.load_array, hashes))).reshape(-1, 2)
            table = pd.DataFrame(values.round(DECIMALS), indices, ACCURACIES).reset_index()
            tables.append(table.assign(source=result["name"], run=str(seed), head=result["head"]))
        for name, row in zip(classes, result.get("confusions") or (), strict=False):
            answers = [*classes, *[NO_CLASS] * (len(row) - len(classes))]
            cells = zip(answers, row, strict=True)
            confusions += [(result["name"], "", name, *cell) for cell in cells]
    seeds = [str(seed) for seed in range(first_seed, first_seed + run.options["seeds"])]
    method = (
        f"In {label(run)}, continual learners were trained on {_examples(run)}, with "
        f"{count(len(seeds), 'seed')} each ({listing(seeds)}). Their settings were "
        f"{'; '.join(each['settings'].replace(':', ', ') for each in results)}."
    )
    counts = pd.DataFrame(confusions, columns=CONFUSIONS)
    return Input(label(run), pd.concat(tables), confusions=counts, method=method)


def _designers(run: CurriculumRun) -> Input:
    tables, results = [], run.results or []
    for result in results:
        texts, scores = designer_runs.load_scores(result)
        table = pd.DataFrame({"source": result["name"], "curriculum": texts, "score": scores})
        tables.append(table.assign(head=result.get("head", "")))
    method = (
        f"In {label(run)}, curricula were scored by {listing([e['name'] for e in results], 20)} "
        f"on {_examples(run)}, with the seed {run.options['seed']}."
    )
    notes = [warning for each in results for warning in each["warnings"]]
    return Input(label(run), pd.concat(tables), notes=notes, method=method)


def _examples(run: CurriculumRun) -> str:
    saved = run.origin
    if features := run.features:
        kind = f"frozen {features.name} features" if features.backbone else "the supplied features"
        sha256 = saved["stimuli_sha256"][:12]
        return f"{kind} of the set {features.stimulus_set} (SHA-256 {sha256}…)"
    if backbone := saved.get("backbone"):
        name, size_px = backbone["name"], backbone["image_px"]
        return f"frozen {name} features of {saved['dataset']} at {size_px} px"
    return f"the file {saved['file']}"
