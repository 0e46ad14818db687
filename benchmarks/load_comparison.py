"""Puts the same crowd through this server and others in turn, on one PostgreSQL server.

Run it through benchmarks.sites. By default nobody pauses, so each server is saturated.
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import psycopg2  # type: ignore[import-untyped]
from django.conf import settings
from django.db import connection

from tests.support.processes import Server, environment, free_port

from . import psiturk_site
from .crowd import Participant
from .load import add_crowd_arguments, arrivals_s, open_study, stored_trials
from .load_report import measure

# A contender runs one crowd, and returns its figures.
Contender = Callable[[], dict[str, float]]


def new_database(name: str) -> str:
    connection.cursor().execute(f"CREATE DATABASE {name}")
    return os.environ["DATABASE_URL"].rpartition("/")[0] + f"/{name}"


def query(url: str, statement: str, *values: object) -> list[Any]:
    with contextlib.closing(psycopg2.connect(url)) as other, other.cursor() as cursor:
        cursor.execute(statement, values)
        return [value for (value,) in cursor.fetchall()]


def crowd(url: str, slug: str, given: argparse.Namespace) -> list[Participant]:
    return [Participant(url, slug, at_s, given.speed) for at_s in arrivals_s(given)]


@contextlib.contextmanager
def this_version(given: argparse.Namespace) -> Iterator[Contender]:
    def run() -> dict[str, float]:
        study = open_study(given.participants, True, given.pay_cents)
        people = crowd(server.url, study.slug, given)
        return measure(people, server.child.pid, partial(stored_trials, study))

    with Server(has_workers=False) as server:
        yield run


@contextlib.contextmanager
def other_version(given: argparse.Namespace) -> Iterator[Contender]:
    checkout, demo_home = (each.resolve() for each in given.baseline)
    home, url, port = settings.HOME / "baseline", new_database("baseline"), free_port()
    shutil.copytree(demo_home, home)
    program = ["env", "--chdir", checkout, sys.executable, "manage.py"]
    env = {"PYTHONPATH": checkout, "PSYCHLAB_HOME": home, "DATABASE_URL": url}

    def manage(*arguments: object, **changes: str) -> str:
        command = list(map(str, [*program, *arguments]))
        return subprocess.check_output(command, env=environment(**env | changes), text=True)

    def run() -> dict[str, float]:
        code = "from benchmarks.load import open_study; "
        code += f"print(open_study({given.participants}, True, {given.pay_cents}).slug)"
        slug = manage("shell", "--command", code).split()[-1]
        stored = (
            "SELECT record_id FROM experiments_trial JOIN experiments_participation p "
            "ON p.id = participation_id JOIN experiments_study s ON s.id = study_id WHERE slug = %s"
        )
        people = crowd(server.url, slug, given)
        return measure(people, server.child.pid, partial(query, url, stored, slug))

    manage("export_study", "nod", "--output", home / "nod.zip", DATABASE_URL="")
    manage("migrate")
    manage("import_study", home / "nod.zip")
    with Server([*program, "serve", "--no-workers", "--port", port], port, **env) as server:
        yield run


@contextlib.contextmanager
def psiturk(given: argparse.Namespace) -> Iterator[Contender]:
    # Its participants take their trials and their pace from a plan of ours.
    study = open_study(1, True, given.pay_cents)
    with Server(has_workers=False) as ours:
        plan = Participant(ours.url, study.slug, speed=float("inf")).enter()
    url = new_database("psiturk")

    def read_stored(people: list[psiturk_site.PsiturkParticipant]) -> list[str]:
        statement = "SELECT datastring FROM assignments WHERE uniqueid IN %s"
        texts = query(url, statement, tuple(person.unique_id for person in people))
        return [each for text in texts for each in psiturk_site.trial_ids(text)]

    def run() -> dict[str, float]:
        kind = psiturk_site.PsiturkParticipant
        people = [kind(server.url, plan, at_s, given.speed) for at_s in arrivals_s(given)]
        return measure(people, server.child.pid, partial(read_stored, people))

    conditions, folder = len(study.current_design().conditions), settings.HOME / "psiturk"
    with psiturk_site.PsiturkServer(given.psiturk.resolve(), folder, url, conditions) as server:
        yield run


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_crowd_arguments(parser, count=32, speed=1000)
    parser.set_defaults(runs=3)
    parser.add_argument("--baseline", type=Path, nargs=2, metavar=("OLD_CHECKOUT", "OLD_HOME"))
    parser.add_argument("--psiturk", type=Path, help="a virtual environment that has psiTurk")
    given = parser.parse_args(arguments)
    if connection.vendor != "postgresql":
        parser.error("The comparison runs on PostgreSQL.")
    sites = {"this version": this_version}
    sites |= {"baseline": other_version} if given.baseline else {}
    sites |= {"psiTurk": psiturk} if given.psiturk else {}
    runs = defaultdict(list)
    with contextlib.ExitStack() as stack:
        contenders = {name: stack.enter_context(site(given)) for name, site in sites.items()}
        for _ in range(given.runs):
            for name, run in contenders.items():
                print(f"{name}: ", end="")
                runs[name].append(run())
    for figure in runs["this version"][0]:
        medians = {name: median(each[figure] for each in own) for name, own in runs.items()}
        print(f"{figure}: " + ", ".join(f"{name} {value:.0f}" for name, value in medians.items()))
