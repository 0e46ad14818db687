"""Simulated participants. They use the API as the page does, in this process or over HTTP.

They cannot see, so they read their plan's answer key from the database, which the API never gives.
"""

import secrets
from collections.abc import Iterator
from functools import cache
from typing import Any

import httpx
import numpy as np
from django.core.wsgi import get_wsgi_application
from django.db import OperationalError
from django.utils import timezone

from experiments.models import Design, Participation, Study
from experiments.paradigms.common.plans import Plan, Question
from experiments.paradigms.interface import Behaviour, SimulatedRecord
from experiments.studies import preparations
from jobs.running import Attempt

from . import arrivals
from .api.payloads import MAX_RECORDS_PER_REQUEST

REFRESH_HZ = 60
# This is the chance of knowing an answer in a follow-up. It is plausible, and not fitted.
RECALL = 0.5


class SimulationError(Exception):
    pass


class Simulator:
    def __init__(self, study: Study, seed: int, url: str | None = None) -> None:
        self.study = study
        self.key = arrivals.sign_key(study, Participation.Mode.SIMULATED, seed)
        transport = None if url else httpx.WSGITransport(get_wsgi_application())
        self.url = (url or "http://localhost").rstrip("/")
        self.client = httpx.Client(transport=transport, timeout=60)
        self.behaviour_of = cache(behaviour_of)

    def take_part(self, dropout: float = 0) -> bool:
        """Runs one simulated participant, and says whether they finished."""
        arrival = {"parameters": {"key": self.key}, "browser_key": secrets.token_hex(16)}
        entrance = f"studies/{self.study.slug}"
        arrival["consented_version"] = self._ask(f"{entrance}/arrivals", arrival)["design_version"]
        token = self._ask(f"{entrance}/enrolments", arrival)["token"]
        participation = Participation.objects.filter(token=token).first()
        if participation is None:
            raise SimulationError(f"{self.url} has another copy of this database.")

        window = {"window": secrets.token_hex(16)}
        self._ask("participation/windows", window, token)
        for name in participation.plan.bundles:
            self._request(f"participation/bundles/{name}", None, token)
        rng = np.random.default_rng([participation.seed, 2])
        records = [
            {**record, "id": secrets.token_hex(16), "at": timezone.now().isoformat()}
            for record in self.behaviour_of(participation.design)(participation.plan, rng)
        ]
        gives_up = rng.random() < dropout
        if gives_up:
            records = records[: rng.integers(len(records))]
        for start in range(0, len(records), MAX_RECORDS_PER_REQUEST):
            batch = records[start : start + MAX_RECORDS_PER_REQUEST]
            self._ask("participation/records", {**window, "records": batch}, token)
        return not gives_up and self._ask("participation/finish", {}, token)["status"] == "finished"

    def _ask(self, path: str, body: dict[str, Any], token: str = "") -> Any:
        return self._request(path, body, token).json()

    def _request(self, path: str, body: dict[str, Any] | None, token: str) -> httpx.Response:
        method, address = "GET" if body is None else "POST", f"{self.url}/api/{path}/"
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            response = self.client.request(method, address, json=body, headers=headers)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise SimulationError(f"Cannot reach {self.url}: {error}") from error
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise SimulationError(f"{address} is not psychlab's API ({response.status_code}).")
        if response.status_code == 409:
            raise SimulationError(response.json()["detail"])
        if response.status_code in (403, 404):
            raise SimulationError(f"{self.url} does not share this database and secret key.")
        if response.status_code == 503:
            raise OperationalError(f"{address} could not save: {response.text[:200]}")
        if not response.is_success:
            raise SimulationError(
                f"{address} answered {response.status_code}: {response.text[:200]}"
            )
        return response


def run(attempt: Attempt, study_id: int, count: int, earlier_count: int) -> None:
    """Adds `count` simulated finishers to the study, as a job that the admin starts."""
    study = Study.objects.get(pk=study_id)
    simulated = study.participations.filter(mode=Participation.Mode.SIMULATED)
    # Only finishers count, so a run that a crash cut short is replaced.
    simulated = simulated.filter(status=Participation.Status.FINISHED)
    simulator = Simulator(study, seed=0)
    for done in range(simulated.count() - earlier_count, count):
        attempt.report(done, count)
        simulator.take_part()
    attempt.report(count, count)


def behaviour_of(design: Design) -> Behaviour:
    """Adds the opening and closing questions to the paradigm's simulated behaviour."""
    preparation = design.preparation
    store = preparations.open_feature_store(preparation.features) if preparation else None
    material, paradigm = preparations.material_of_design(design), design.study.paradigm
    own_part: Behaviour = _recall
    if design.study.follows_id is None:
        own_part = paradigm.simulate(design.typed_settings(), material, store)

    def behave(plan: Plan, rng: np.random.Generator) -> Iterator[SimulatedRecord]:
        def answers(kind: str, is_closing: bool = False) -> Iterator[SimulatedRecord]:
            for step, question in plan.questions.items():
                if (question.kind, question.is_closing) == (kind, is_closing):
                    yield {"kind": kind, "step": step, "response": _answer(question, rng)}

        yield {"kind": "page_opened"}
        for kind in ("calibration", "survey", "comprehension"):
            yield from answers(kind)
        # The trials that the server will decide are worked out here too, so records can be batched.
        plan = plan.extended()
        tutor = paradigm.tutor(design.typed_settings(), plan, material) if plan.undecided else None
        for record in own_part(plan, rng):
            if record["kind"] == "trial":
                trial = plan.trials[record["trial_index"]]
                shown = _presentation(trial.requested_ms)
                record |= {"input_method": "simulated", "presentation": shown}
                if tutor and plan.undecided:
                    tutor.observe(trial, trial.choices[record["response"]])
                    if trial is plan.trials[-1]:
                        plan.extend(tutor.decide(plan))
            yield record
        yield from answers("survey", is_closing=True)
        yield from answers("rating")

    return behave


def _answer(question: Question, rng: np.random.Generator) -> str:
    if question.options:
        guess = question.options[rng.integers(len(question.options))]
        return question.answer or guess
    return {"number": "0", "text": "simulated"}.get(question.form, "")


def _recall(plan: Plan, rng: np.random.Generator) -> Iterator[SimulatedRecord]:
    for index, trial in enumerate(plan.trials):
        is_easy = trial.kind in ("practice", "catch")
        knows = is_easy or rng.random() < RECALL
        response = trial.true_label if knows else str(rng.choice(list(trial.choices)))
        rt_ms = round(rng.lognormal(7, 0.3), 1)
        yield {"kind": "showing", "trial_index": index}
        yield {"kind": "trial", "trial_index": index, "response": response, "rt_ms": rt_ms}


def _presentation(requested_ms: float | None) -> SimulatedRecord:
    if requested_ms is None:
        return {"tab_hidden": False}
    frames = max(round(requested_ms * REFRESH_HZ / 1000), 1)
    return {
        "measured_ms": round(frames * 1000 / REFRESH_HZ, 2),
        "frames": frames,
        "refresh_hz": REFRESH_HZ,
        "clock": "simulated",
        "fixation_ms": 0,
        "blank_ms": 0,
        "longest_frame_ms": 0,
        "tab_hidden": False,
    }
