"""Times the request that stores an answer and brings back the next trial, through a long run.

Run it through benchmarks.sites. The pool has 5,000 made-up images of 20 classes.
"""

import argparse
import time

import numpy as np
from django.test.utils import override_settings

from core import storage
from experiments.participation import token_cache, tutoring
from experiments.participation.api import throttling
from experiments.teachers import ADAPTIVE_TEACHERS
from stimuli.models import Stimulus, StimulusSet
from tests.support.api import Visitor
from tests.support.studies import teaching_study

# A fifth of the images are held out for the test.
IMAGES, CLASSES, FEATURES = 6250, 20, 512
TRIALS, TRIALS_COMPARED = 2000, 500


def made_up_set() -> StimulusSet:
    made = StimulusSet.objects.create(name="made-up", sha256="0" * 64)
    labels, rng = np.arange(IMAGES) % CLASSES, np.random.default_rng(0)
    made.stimuli.bulk_create(
        Stimulus(
            stimulus_set=made,
            name=f"{row:05}",
            instance=f"{row:05}",
            class_name=f"class-{label}",
            role="either",
            sha256=f"{row:064}",
        )
        for row, label in enumerate(labels)
    )
    vectors = rng.normal(size=(CLASSES, FEATURES))[labels] + rng.normal(0, 3, (IMAGES, FEATURES))
    chunk = {"vectors": storage.store_array(vectors.astype(np.float32)), "maps": ""}
    made.feature_sets.create(name="table", chunks=[chunk], is_ready=True)
    return made


def time_run(visitor: Visitor) -> tuple[list[float], float]:
    """Returns each request's milliseconds, and those of a last one after a restart."""
    rng, times_ms = np.random.default_rng(0), []
    record, labels = visitor.answer_record(0), visitor.open_window()["plan"]["choices"]
    for index in range(TRIALS):
        if index == TRIALS - 1:
            tutoring.kept.clear()
            token_cache.look_up.cache_clear()
        own = {"id": f"answer-{index:04}", "trial_index": index, "response": rng.choice(labels)}
        started = time.perf_counter()
        receipt = visitor.send([record | own]).json()
        times_ms.append(1000 * (time.perf_counter() - started))
        assert receipt["trials"][0]["index"] == index + 1
    return times_ms[:-1], times_ms[-1]


@override_settings(ALLOWED_HOSTS=["testserver"])
def main(arguments: list[str]) -> None:
    argparse.ArgumentParser(description=__doc__).parse_args(arguments)
    # One participant answers far faster here than any person could.
    throttling.ByParticipant.rate = f"{2 * TRIALS}/s"
    stimulus_set, settings = made_up_set(), {"teaching_trials": TRIALS, "test_trials": CLASSES}
    print(f"Milliseconds, as median and p99, for the first and the last {TRIALS_COMPARED} trials")
    for teacher in ("interleaved", *ADAPTIVE_TEACHERS):
        study = teaching_study(stimulus_set, teacher, slug=teacher, target_class="", **settings)
        times_ms, restarted_ms = time_run(Visitor(study).enrol())
        parts = times_ms[:TRIALS_COMPARED], times_ms[-TRIALS_COMPARED:]
        figures = "   ".join(f"{np.median(e):5.1f} {np.percentile(e, 99):5.1f}" for e in parts)
        print(f"{teacher:15} {figures}   after a restart {restarted_ms:.0f}")
