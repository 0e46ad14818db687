"""Times the export of a million trials.

Run it through benchmarks.sites. Twenty simulated participants take the study, and are copied.
"""

import argparse
import contextlib
import math
import signal
import subprocess
import time
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Model

from experiments import models
from tests.support.processes import MANAGE, Server, descendants

from .crowd import Participant
from .load import open_study

ORIGINALS, STEP = 20, 10**6
# In each copy, these columns are shifted by STEP, since they number a row or point to a copied one.
NUMBERED: dict[type[Model], list[str]] = {
    models.Participation: ["id", "number", "donor_id"],
    models.StoredPlan: ["participation_id"],
    models.PlanExtension: ["id", "participation_id"],
    models.Trial: ["id", "participation_id"],
    models.Event: ["id", "participation_id"],
    models.Flag: ["id", "participation_id"],
    models.StageInput: ["id", "participation_id"],
    models.RecruiterIdentity: ["id", "participation_id"],
    models.Claim: ["id", "participation_id"],
    models.Payment: ["id", "claim_id"],
    models.LedgerEntry: ["id", "payment_id"],
}
UNIQUE_TEXTS = ("token", "browser_hash", "key", "person_hash")


@transaction.atomic
def multiply(total: int, originals: int = ORIGINALS) -> None:
    with connection.cursor() as cursor:
        for copy in range(models.Participation.objects.count() // originals, total // originals):
            for model, numbered in NUMBERED.items():
                changed = {name: f"{name} + {copy * STEP}" for name in numbered}
                changed |= {
                    name: f"'{copy}-' || substr(\"{name}\", 1, 24)" for name in UNIQUE_TEXTS
                }
                names = [str(field.column) for field in model._meta.concrete_fields]
                table, columns = model._meta.db_table, ", ".join(f'"{name}"' for name in names)
                values = ", ".join(changed.get(name, f'"{name}"') for name in names)
                source = f"FROM {table} WHERE {numbered[0]} < {STEP}"
                cursor.execute(f"INSERT INTO {table} ({columns}) SELECT {values} {source}")
        cursor.execute("ANALYZE")


def memory_mb(pid: int) -> float:
    """Measure the memory of a process and its children, counting shared pages once."""
    total_kb = 0
    for each in [pid, *descendants(pid)]:
        with contextlib.suppress(OSError, IndexError):
            total_kb += int(
                Path(f"/proc/{each}/smaps_rollup").read_text().split("Pss:")[1].split()[0]
            )
    return total_kb / 1024


def time_export(study: models.Study) -> None:
    started_s, peak_mb, output = time.perf_counter(), 0.0, settings.HOME / "export"
    with subprocess.Popen([*MANAGE, "export_results", study.slug, "--output", output]) as child:
        while child.poll() is None:
            peak_mb = max(peak_mb, memory_mb(child.pid))
            time.sleep(0.25)
    elapsed_s, events = time.perf_counter() - started_s, models.Event.objects.count()
    print(f"With {events} events: {elapsed_s:.1f} s, {peak_mb:.0f} MB", flush=True)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10**6)
    given = parser.parse_args(arguments)
    study = open_study(10**5, is_full_length=True, pay_cents=300)
    with Server() as server:
        people = [Participant(server.url, study.slug, n / 10, math.inf) for n in range(ORIGINALS)]
        for person in people:
            person.start()
        for person in people:
            person.join()
        server.kill(signal.SIGTERM)
    multiply(ORIGINALS * math.ceil(given.trials / models.Trial.objects.count()))
    time_export(study)
