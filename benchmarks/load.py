"""Sends many simulated participants to `serve` at once. Run it through benchmarks.sites."""

import argparse
import math
import random
import secrets
import signal
import time
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from experiments.models import Study, Trial
from experiments.studies import designs, drafts
from tests.support.processes import Server

from .crowd import Participant

# These settings keep the pace and the 60 curricula, but take two and a half minutes.
SHORT = {"training_s": 4, "test_trials_per_class": 1}


def open_study(count: int, is_full_length: bool, pay_cents: int) -> Study:
    study = Study(title="Load", slug=secrets.token_hex(4), state=Study.State.OPEN)
    drafts.copy(Study.objects.get(slug="nod"), study, "")
    design = study.current_design()
    settings = design.typed_settings().model_copy(update={} if is_full_length else SHORT)
    designs.save(study, design.stimulus_set, settings, design.typed_texts())
    study.places_per_condition = math.ceil(count / len(design.conditions))
    study.base_pay_cents, study.budget_cents = pay_cents, pay_cents * count
    study.has_plain_link = True
    study.save()
    return study


def processor_ticks() -> NDArray[np.int64]:
    return np.array(Path("/proc/stat").read_text().split()[1:9], dtype=np.int64)


def measure(url: str, study: Study, count: int, arrival_s: float, speed: float) -> float:
    rng = random.Random(study.pk)
    people = [Participant(url, study.slug, rng.uniform(0, arrival_s), speed) for _ in range(count)]
    started_s, client_s, ticks = time.perf_counter(), time.process_time(), processor_ticks()
    for person in people:
        person.start()
    for person in people:
        person.join()
    elapsed_s, client_s = time.perf_counter() - started_s, time.process_time() - client_s
    ticks = processor_ticks() - ticks
    *_, idle, waiting, _, _, stolen = ticks / ticks.sum()

    stored = Trial.objects.filter(participation__study=study).values_list("record_id", flat=True)
    acknowledged = [each for person in people for each in person.acknowledged.values()]
    request_count = sum(len(waits) for person in people for waits in person.waits_s.values())
    taken = Counter(study.participations.values_list("condition", flat=True))
    sizes = [taken[name] for name in study.current_design().conditions]
    print(
        f"{sum(each.status == 'finished' for each in people)} of {count} finished in "
        f"{elapsed_s:.0f} s; {min(sizes)}-{max(sizes)} in each condition; {len(acknowledged)} "
        f"trials acknowledged, {len(stored)} stored, {len({*acknowledged} - {*stored})} lost; "
        f"errors: {dict(sum((each.errors for each in people), Counter[str]()))}; "
        f"{request_count / elapsed_s:.0f} requests a second; "
        f"the cores were {1 - idle - waiting - stolen:.0%} busy and {stolen:.0%} stolen; "
        f"the participants themselves used {client_s / elapsed_s:.2f} cores"
    )
    p99_ms = {}
    for label in people[0].waits_s:
        waits_ms = 1000 * np.concatenate([each.waits_s[label] for each in people])
        median_ms, p99_ms[label] = np.percentile(waits_ms, [50, 99])
        print(f"  {label:10}{len(waits_ms):7} {median_ms:6.0f} ms, p99 {p99_ms[label]:6.0f} ms")
    return float(p99_ms["trial"])


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--participants", type=int, nargs="+", default=[500])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--arrival-s", type=float, default=60)
    parser.add_argument("--speed", type=float, default=1, help="times a person's pace")
    parser.add_argument("--full-length", action="store_true", help="all 144 trials")
    parser.add_argument("--pay-cents", type=int, default=0, help="makes arrivals check the budget")
    given = parser.parse_args(arguments)
    with Server() as server:
        for count in given.participants:
            studies = (
                open_study(count, given.full_length, given.pay_cents) for _ in range(given.runs)
            )
            p99_ms = [measure(server.url, s, count, given.arrival_s, given.speed) for s in studies]
            print(f"{count} at once: a trial is saved in {np.median(p99_ms):.0f} ms at p99.")
        server.kill(signal.SIGTERM)
