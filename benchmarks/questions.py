"""Measures visual question answering: the model beside one that sees only the question.

Times are in processor seconds. Run with: python -m benchmarks.questions
"""

import argparse
import io
import os
import tempfile
from pathlib import Path
from typing import Any

import django
import numpy as np
import pandas as pd
from django.core.management import call_command

from analysis.continual import sources
from analysis.continual.data import Answers, Data
from analysis.continual.orders import one_class_per_task
from analysis.stats.effectiveness import Floats

SEEDS = 3
EPOCHS = 1, 5


def processor_s() -> float:
    """This counts Blender's process too, and other programs disturb it less than the clock."""
    return sum(os.times()[:4])


def by_kind(questions: Any, scene_vectors: Any, epochs: int) -> Floats:
    """Train on all kinds together, and return the test accuracies as (seeds, kinds)."""
    from analysis.continual.engine import Engine

    kinds, count = questions.classes, len(questions.classes)
    arrays = questions.arrays(kinds, scene_vectors)
    train, test, *texts = (arrays[start : start + count] for start in range(0, 4 * count, count))
    data = Data(kinds, train, test, Answers.from_texts(*texts))
    accuracies = []
    for seed in range(SEEDS):
        engine = Engine(data, sources.parse(f"joint:head=mlp:epochs={epochs}"), seed, "cpu")
        engine.sweep(one_class_per_task(count).take(range(1)), ends_only=True)
        accuracies.append(engine.class_accuracies())
    return np.array(accuracies)


def beside_question_only(questions: Any) -> None:
    started = processor_s()
    vectors = questions.scene_vectors(lambda *_: None)
    print(f"The scenes' features took {processor_s() - started:.0f} s.")
    # The second control has the same inputs, but each question comes with another scene.
    shuffled = np.random.default_rng(0).permutation(vectors)
    print(f"{'':28}", *(f"{each:>7}" for each in [*questions.classes, "mean"]), "(range)")
    for name, seen in (
        ("no scene", 0 * vectors),
        ("another scene", shuffled),
        ("its scene", vectors),
    ):
        for epochs in EPOCHS if name == "its scene" else EPOCHS[-1:]:
            accuracies = by_kind(questions, seen, epochs)
            means = accuracies.mean(axis=1)
            cells = (f"{each:7.3f}" for each in [*accuracies.mean(axis=0), means.mean()])
            print(f"{name:14} epochs={epochs:<6}", *cells, f"({means.min():.3f}–{means.max():.3f})")


def sweep(learner: str, seeds: int, output: Path) -> None:
    started = processor_s()
    options = {
        "learners": [learner],
        "seeds": seeds,
        "device": "cpu",
        "stdout": (said := io.StringIO()),
    }
    call_command("simulate_curricula", "--questions", "solids", "--output", output, **options)
    print(f"{said.getvalue()}That took {processor_s() - started:.0f} s.")
    last = pd.read_csv(output).query("task == 5")
    alphas = last.groupby(last.curriculum.str.rpartition(">")[2]).accuracy_seen.mean()
    print(f"α by the last kind: {alphas.round(3).to_dict()}; chance is {last.chance.mean():.3f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learner", nargs="*", default=["vanilla", "replay"], help="to sweep")
    parser.add_argument("--seeds", type=int, default=2, help="for each sweep")
    parser.add_argument("--sweeps-only", action="store_true")
    parser.add_argument("--home", help="a home in which to keep the scenes and their features")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = given.home or scratch
        os.environ.update(DATABASE_URL="", REDIS_URL="", PSYCHLAB_S3_BUCKET="")
        os.environ.update(PSYCHLAB_HOME=home, DJANGO_SETTINGS_MODULE="psychlab.settings")
        django.setup()
        from analysis.sweeps.question_features import Questions
        from stimuli.models import QuestionSet

        call_command("migrate", verbosity=0)
        started = processor_s()
        call_command("render_questions", "solids")
        print(f"Rendering took {processor_s() - started:.0f} s.")
        if not given.sweeps_only:
            beside_question_only(Questions.of(QuestionSet.objects.get()))
        for learner in given.learner:
            sweep(learner, given.seeds, Path(scratch, "results.csv"))


if __name__ == "__main__":
    main()
