"""The commands `simulate_curricula` and `design_curricula` share these steps."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from analysis.continual import distance_files, feature_files
from analysis.continual.options import TrainingOptions
from analysis.models import CurriculumRun
from analysis.sweeps import example_sets
from analysis.sweeps.class_features import Backbone
from core import storage
from core.tables import reading
from jobs import foreground, lifecycle
from stimuli import features
from stimuli.backbones import DEFAULT_BACKBONE
from stimuli.backbones.datasets import DATASETS
from stimuli.management.arguments import get_finished_set, get_question_set

from .arguments import add_options, check_output

# Each of these flags has a meaning only beside one of the flags listed for it.
ONLY_WITH = {
    "folder": ["dataset"],
    "image_px": ["dataset"],
    "backbone": ["dataset", "stimuli", "questions"],
    "weights": ["dataset", "stimuli", "questions"],
}


def add_arguments(
    parser: CommandParser, model: type[TrainingOptions], *, takes_distances: bool
) -> None:
    one_of = parser.add_mutually_exclusive_group(required=True).add_argument
    if takes_distances:
        one_of("--distances", type=Path, metavar="FILE", help="a square table between classes")
    one_of(
        "--features", type=Path, metavar="FILE", help="npz with X, y, X_test and y_test, or a table"
    )
    one_of("--dataset", metavar="NAME", help=", ".join(DATASETS))
    one_of("--stimuli", metavar="NAME", help="a stimulus set")
    one_of("--questions", metavar="NAME", help="a question set, whose kinds are the classes")
    add = parser.add_argument
    add("--output", type=Path, required=True, metavar="FILE")
    add("--folder", type=Path, help="a folder with the data set's files, to download nothing")
    add("--backbone", help=f"a timm model; {DEFAULT_BACKBONE}, or a set's own features")
    add("--weights", type=Path, metavar="FILE", help="the backbone's weights, to download none")
    add("--image-px", type=int, help=f"a data set's image size; {example_sets.DATASET_IMAGE_PX}")
    add_options(parser, model)


def read_example_set(
    given: dict[str, Any], write_line: Callable[[str], None]
) -> example_sets.ExampleSet:
    example_set = _example_set(given)
    for line in example_set.summary_lines():
        write_line(line)
    return example_set


def _example_set(given: dict[str, Any]) -> example_sets.ExampleSet:
    for name, kinds in ONLY_WITH.items():
        if given[name] is not None and not any(given[kind] for kind in kinds):
            needed = " or ".join(f"--{kind}" for kind in kinds)
            raise CommandError(f"--{name.replace('_', '-')} goes only with {needed}.")
    path = given.get("distances") or given["features"]
    check_output(given["output"], path)
    if given["features"]:
        return example_sets.FeatureFile(**feature_files.load(path).fields())
    if path:
        try:
            with path.open("rb") as file:
                content = file.read(reading.MAX_BYTES + 1)
        except OSError as error:
            raise CommandError(f"Cannot read {path}: {error.strerror or error}.") from error
        return example_sets.DistanceFile(path.name, *distance_files.read(path.name, content))

    backbone = given["backbone"] or DEFAULT_BACKBONE
    weights = features.read_weights(given["weights"])
    if given["questions"] is not None:
        question_set = get_question_set(given["questions"])
        sha256 = storage.weights.store(weights) if weights else ""
        return example_sets.QuestionExamples.of(question_set, backbone, sha256)
    if given["stimuli"] is not None:
        stimulus_set = get_finished_set(given["stimuli"])
        if given["backbone"] or weights:
            feature_set = features.get_or_create(stimulus_set, backbone, weights)
        else:
            feature_set = features.find(stimulus_set, "")
        return example_sets.StimulusSetExamples(feature_set)
    size_px = example_sets.DATASET_IMAGE_PX if given["image_px"] is None else given["image_px"]
    network = Backbone(backbone, storage.weights.store(weights) if weights else "", size_px)
    folder = str(given["folder"].resolve()) if given["folder"] else ""
    return example_sets.PublicDataset(given["dataset"], folder, network)


def finish(run: CurriculumRun) -> list[dict[str, Any]]:
    """Run the job and return its results. What an interrupted run has computed stays cached."""
    assert run.job
    try:
        # The engine spreads a chunk over all cores by itself.
        foreground.run_with_progress_bar(run.job, workers=1)
    except KeyboardInterrupt:
        lifecycle.cancel(run.job)
        raise CommandError("Stopped. The same command will carry on from here.") from None
    run.refresh_from_db()
    return list(run.results or ())


def write(output: Path, pieces: Iterable[str]) -> None:
    with output.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces)
