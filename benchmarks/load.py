"""Measures the server while many simulated participants take a study at once.

Run it through benchmarks.sites. It needs Linux, where it reads each process's processor time.
"""

import argparse
import json
import math
import random
import secrets
import signal
from collections import Counter
from functools import partial

from django.conf import settings
from django.core.management import call_command

from experiments.models import Study, Trial
from experiments.paradigms.common import comprehension, markup
from experiments.studies import designs, drafts
from tests.support.processes import Server

from .crowd import Participant, TaughtParticipant
from .load_report import measure

# These settings keep the pace and the 60 curricula, but take two and a half minutes.
SHORT = {"training_s": 4, "test_trials_per_class": 1}


def open_study(count: int, is_full_length: bool, pay_cents: int) -> Study:
    study = Study(title="Load", slug=secrets.token_hex(4), state=Study.State.OPEN)
    drafts.copy(Study.objects.get(slug="nod"), study, "")
    design = study.current_design()
    changed = design.typed_settings().model_copy(update={} if is_full_length else SHORT)
    designs.save(study, design.stimulus_set, changed, design.typed_texts())
    return _make_room(study, count, pay_cents)


def open_taught_study(count: int, teacher: str, trials: int, pay_cents: int) -> Study:
    design = {"design": "listed", "conditions": [teacher], "target_class": ""}
    (config := settings.HOME / "taught.json").write_text(
        json.dumps(design | {"teaching_trials": trials})
    )
    stimuli = Study.objects.get(slug="nod").current_design().stimulus_set.name
    options = ["--stimuli", stimuli, "--paradigm", "teaching", "--config", config, "--open"]
    call_command("create_study", slug := secrets.token_hex(4), *options)
    study = Study.objects.get(slug=slug)
    made = study.current_design()
    questions = markup.fill(made.typed_texts().comprehension_questions, made.placeholders())
    TaughtParticipant.right_answers = frozenset(
        option for check in comprehension.parse(questions) for option in check.right_options
    )
    return _make_room(study, count, pay_cents)


def _make_room(study: Study, count: int, pay_cents: int) -> Study:
    study.places_per_condition = math.ceil(count / len(study.current_design().conditions))
    study.base_pay_cents, study.budget_cents = pay_cents, pay_cents * count
    study.has_plain_link = True
    study.save()
    return study


def stored_trials(study: Study) -> list[str]:
    trials = Trial.objects.filter(participation__study=study)
    return list(trials.values_list("record_id", flat=True))


def arrivals_s(given: argparse.Namespace) -> list[float]:
    rng = random.Random(0)
    return [rng.uniform(0, given.arrival_s) for _ in range(given.participants)]


def add_crowd_arguments(parser: argparse.ArgumentParser, count: int, speed: float) -> None:
    parser.add_argument("--participants", type=int, default=count)
    parser.add_argument("--arrival-s", type=float, default=60 / speed)
    parser.add_argument("--speed", type=float, default=speed, help="times a person's pace")
    parser.add_argument("--pay-cents", type=int, default=300, help="arrivals check the budget")
    parser.add_argument("--runs", type=int, default=1)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_crowd_arguments(parser, count=1000, speed=1)
    parser.add_argument("--short", action="store_true", help="21 trials in place of 147")
    parser.add_argument("--teacher", help="an adaptive teacher, for a teaching study")
    parser.add_argument("--teaching-trials", type=int, default=50)
    given = parser.parse_args(arguments)
    count, kind = given.participants, TaughtParticipant if given.teacher else Participant
    with Server() as server:
        for _ in range(given.runs):
            if given.teacher:
                trials = given.teaching_trials
                study = open_taught_study(count, given.teacher, trials, given.pay_cents)
            else:
                study = open_study(count, not given.short, given.pay_cents)
            people = [kind(server.url, study.slug, at_s, given.speed) for at_s in arrivals_s(given)]
            measure(people, server.child.pid, partial(stored_trials, study))
            taken = Counter(study.participations.values_list("condition", flat=True))
            sizes = [taken[name] for name in study.current_design().conditions]
            print(f"  {min(sizes)} to {max(sizes)} people in each condition")
        server.kill(signal.SIGTERM)
