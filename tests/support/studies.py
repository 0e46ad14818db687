import json
from datetime import timedelta

import pandas as pd
from django.db.models import F

from experiments import designs
from experiments.export import dataset
from experiments.models import Study

# One task of two classes: 1 practice trial, then 4 test trials and a catch trial.
TINY = {
    "classes": ["fa1", "fc1"],
    "task_sizes": [2],
    "training_s": 0.3,
    "flash_ms": 100,
    "practice_trials": 1,
    "test_trials_per_class": 2,
    "fixation_ms": 250,
    "blank_ms": 50,
}
THREE_CONDITIONS = TINY | {"classes": ["fa1", "fb1", "fc1"], "task_sizes": [2, 1]}


def create_study(stimulus_set, settings=None, texts=None, **fields):
    study = Study.objects.create(**{"slug": "shapes", "title": "Shapes", "state": "open", **fields})
    paradigm = study.paradigm
    designs.save(
        study, stimulus_set, paradigm.Settings(**settings or {}), paradigm.Texts(**texts or {})
    )
    study.recruitments.create(name="mturk", recruiter="mturk")
    return study


def let_time_pass(participations, **duration):
    gap = timedelta(**duration)
    participations.update(active_at=F("active_at") - gap, reserved_until=F("reserved_until") - gap)


def read_dataset(folder):
    tables = {
        path.name.split("table-")[1].removesuffix("_data.csv"): pd.read_csv(path)
        for path in (folder / "data").iterdir()
    }
    return tables | {"description": json.loads((folder / "dataset_description.json").read_text())}


def export(study, folder, also=()):
    dataset.write(study, folder, also)
    return read_dataset(folder)
