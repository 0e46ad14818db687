import json
import os
import subprocess
from datetime import timedelta

import pandas as pd
from django import conf
from django.db import connection
from django.db.models import F

from experiments.export import dataset
from experiments.models import Study
from experiments.paradigms.common.survey import read_survey
from experiments.studies import designs, drafts
from jobs import running
from jobs.models import Job

from .processes import wait_until
from .services import program

# This design has one task of two classes: 1 practice trial, then 4 test trials and a catch trial.
TINY = {
    "classes": ["fa1", "fc1"],
    "task_sizes": [2],
    "training_s": 0.3,
    "training_instances": 1,
    "flash_ms": 100,
    "practice_trials": 1,
    "test_trials_per_class": 2,
    "fixation_ms": 250,
    "blank_ms": 50,
}
THREE_CONDITIONS = TINY | {"classes": ["fa1", "fb1", "fc1"], "task_sizes": [2, 1]}
SURVEY = [
    {
        "name": "age",
        "prompt": "Your age?",
        "asked": "before",
        "answer": "number",
        "is_required": True,
    },
    {
        "name": "hand",
        "prompt": "Which <b>hand</b>?",
        "asked": "before",
        "options": ["Left", "Right"],
    },
    {
        "name": "aids_used",
        "prompt": "Did you use any?",
        "answer": "several choices",
        "options": ["Glasses", "Notes", "Neither"],
        "is_required": True,
    },
    {"name": "method", "prompt": "How did you do it?", "answer": "text"},
]


def create_study(stimulus_set, settings=None, texts=None, **fields):
    study = Study.objects.create(**{"slug": "shapes", "title": "Shapes", "state": "open", **fields})
    paradigm = study.paradigm
    design = designs.save(
        study, stimulus_set, paradigm.Settings(**settings or {}), paradigm.Texts(**texts or {})
    )
    if design.unfinished_job:
        running.run(design.unfinished_job.pk)
        # A server's worker may have got there first.
        jobs = Job.objects.filter(pk=design.unfinished_job.pk)
        wait_until(lambda: not jobs.get().is_unfinished)
        assert study.current_design().is_ready, jobs.get().traceback
    study.recruitments.create(name="mturk", recruiter="mturk", is_example=True)
    return study


def teaching_study(stimulus_set, *conditions, slug="trees", places=4, **settings):
    """Creates a short teaching study, by default with the paper's conditions."""
    settings = {"target_class": "ash", "teaching_trials": 4, "test_trials": 4} | settings
    if conditions:
        settings |= {"design": "listed", "conditions": conditions}
    fields = {"slug": slug, "paradigm_name": "teaching", "places_per_condition": places}
    return create_study(stimulus_set, {"blank_ms": 0} | settings, **fields)


def let_time_pass(participations, **duration):
    gap = timedelta(**duration)
    participations.update(active_at=F("active_at") - gap, reserved_until=F("reserved_until") - gap)


def everything_stored():
    """Returns every byte in the home, except images and arrays."""
    if connection.vendor == "postgresql":
        # PostgreSQL's files keep deleted rows until a vacuum, so only its tables are read.
        dump = [program("pg_dump"), "--data-only", os.environ["DATABASE_URL"]]
        return subprocess.run(dump, capture_output=True, check=True).stdout
    # Closing a file here would drop this process's locks on the database.
    files = [each for each in conf.settings.HOME.rglob("*") if each.is_file()]
    kept = [each for each in files if each.suffix not in (".webp", ".npy")]
    return subprocess.run(["cat", *kept], capture_output=True, check=True).stdout


def read_dataset(folder):
    tables = {
        path.name.split("table-")[1].removesuffix("_data.csv"): pd.read_csv(path)
        for path in (folder / "data").iterdir()
    }
    return tables | {"description": json.loads((folder / "dataset_description.json").read_text())}


def export(study, folder, also=()):
    dataset.write(study, folder, also)
    return read_dataset(folder)


def redesign(study, survey=None, texts=None, **settings):
    design, paradigm = study.current_design(), study.paradigm
    return designs.save(
        study,
        design.stimulus_set,
        paradigm.Settings(**design.settings | settings),
        paradigm.Texts(**design.texts | (texts or {})),
        survey and read_survey(survey),
    )


def add_follow_up(study, min_delay_hours=24, max_delay_hours=48):
    delays = {"min_delay_hours": min_delay_hours, "max_delay_hours": max_delay_hours}
    later = drafts.add_follow_up(study, delays, "")
    later.state = "open"
    later.save()
    return later
