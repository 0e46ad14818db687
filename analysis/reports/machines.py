"""This module turns stored simulations and designer runs into inputs to a comparison."""

import functools
from collections.abc import Callable, Sequence

import pandas as pd

from analysis.models import CurriculumRun, CurriculumSimulation, DesignerRun
from analysis.stats.catalogue import spelling_among
from analysis.stats.formatting import listing
from analysis.sweeps import class_features, designer_runs, probabilities, runs, simulations
from analysis.sweeps.question_features import Questions
from core.words import counted
from experiments.paradigms.curriculum import curricula
from stimuli.backbones import BackboneError

from .curriculum.inputs import CONFUSIONS, MAX_ROWS, Input, MachineAnswers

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
    orders = runs.load_selection(run.selection).curricula
    rows = len(run.results) * run.options["seeds"] * orders.count * orders.task_count
    if rows > MAX_ROWS:
        raise ValueError(
            f"The {label(run)} has {rows:,} rows, and the limit is {MAX_ROWS:,}. Simulate a sample."
        )
    return len(run.results), orders.count


def read(run: CurriculumRun) -> Input:
    return _simulation(run) if isinstance(run, CurriculumSimulation) else _designers(run)


def _simulation(run: CurriculumSimulation) -> Input:
    table = pd.concat(map(pd.DataFrame, simulations.pieces(run))).astype({"run": str})
    classes, confusions, results = run.selection["classes"], [], run.results or []
    for result in results:
        for name, row in zip(classes, result.get("confusions") or (), strict=False):
            answers = [*classes, *[NO_CLASS] * (len(row) - len(classes))]
            cells = zip(answers, row, strict=True)
            confusions += [(result["name"], "", name, *cell) for cell in cells]
    seeds, examples = list(map(str, _seeds(run))), _examples(run)
    if any(f":train={part}" in e["settings"] for e in results for part in ("all", "last-block")):
        examples += " (but the network itself learnt where train is last-block or all)"
    method = (
        f"In {label(run)}, continual learners were trained on {examples}, with "
        f"{counted(len(seeds), 'seed')} each ({listing(seeds)}). Their settings were "
        f"{'; '.join(each['settings'].replace(':', ', ') for each in results)}."
    )
    names = [each["name"] for each in results if run.features]
    return Input(
        label(run),
        table,
        confusions=pd.DataFrame(confusions, columns=CONFUSIONS),
        method=method,
        askers={name: functools.partial(_ask, run, name) for name in names},
    )


def _seeds(run: CurriculumSimulation) -> range:
    return range(run.options["seed"], run.options["seed"] + run.options["seeds"])


def _ask(
    run: CurriculumSimulation, name: str, texts: Sequence[str], on_progress: Callable[[], None]
) -> MachineAnswers:
    """Train the learner again on the curricula, since a simulation keeps only its accuracies."""
    assert run.features
    # The report's spelling of the classes may differ in letter case from the simulation's.
    own = functools.partial(spelling_among, run.selection["classes"])
    asked = [curricula.write([list(map(own, task)) for task in curricula.parse(t)]) for t in texts]
    try:
        found = probabilities.compute(run, asked, lambda *_: on_progress(), [name])
    except BackboneError as error:
        raise ValueError(error) from error
    levels = {"seed": _seeds(run), "curriculum": texts, "image": found.stimuli}
    index = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
    classes = [spelling_among(curricula.classes(texts[0]), each) for each in found.classes]
    hashes = {each.name: each.sha256 for each in run.features.stimulus_set.examples()}
    return MachineAnswers(
        pd.DataFrame(found.by_source[name].reshape(len(index), -1), index, classes),
        {hashes[image]: image for image in found.stimuli},
        lambda image: class_features.open_image(hashes[image]),
    )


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
    if questions := saved.get("questions"):
        return f"{Questions(**questions).describe()}, with kinds of question as the classes"
    return f"the file {saved['file']}"
