"""A participant who speaks the API through Django's test client."""

import secrets

import numpy as np
from django.db.models import Q
from django.test import Client
from django.utils import timezone

from experiments.models import Participation
from experiments.participation.simulation import behaviour_of


def mturk(worker="A1WORKER", assignment="3ASSIGNMENT", **others):
    parameters = {"workerId": worker, "assignmentId": assignment, "hitId": "3HIT", **others}
    return {"recruitment": "mturk", "parameters": parameters}


def stamp(record):
    return {"id": secrets.token_hex(8), "at": timezone.now().isoformat(), **record}


class Visitor:
    def __init__(self, study, **link):
        self.study, self.token, self.window = study, "", secrets.token_hex(8)
        self.link = {"browser_key": secrets.token_hex(16), **link}
        self.client = Client()

    def post(self, path, body):
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.client.post(f"/api/{path}/", body, "application/json", headers=headers)

    def get(self, path):
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.client.get(f"/api/participation/{path}/", headers=headers)

    def arrive(self):
        return self.post(f"studies/{self.study.slug}/arrivals", self.link)

    def try_to_enrol(self, **changes):
        body = {**self.link, "consented_version": self.study.current_design().version, **changes}
        response = self.post(f"studies/{self.study.slug}/enrolments", body)
        self.token = response.json().get("token", "")
        return response

    def enrol(self):
        response = self.try_to_enrol()
        assert response.status_code == 200, response.json()
        self.open_window()
        return self

    def open_window(self):
        return self.post("participation/windows", {"window": self.window}).json()

    @property
    def participation(self):
        holds_it = Q(token=self.token) | Q(resumptions__token=self.token)
        return Participation.objects.distinct().get(holds_it)

    def script(self):
        """Returns every record of a whole run."""
        person = self.participation
        records = behaviour_of(person.design)(person.plan, np.random.default_rng(0))
        return list(map(stamp, records))

    def answer_record(self, index, is_right=True):
        """Makes an answer to a self-paced trial that has been decided."""
        trial = self.participation.plan.trials[index]
        label = next(e for e in trial.choices if (e == trial.true_label) == bool(is_right))
        press = {"rt_ms": 900, "input_method": "pointer", "presentation": {"tab_hidden": False}}
        return stamp({"kind": "trial", "trial_index": index, "response": label, **press})

    def answer(self, index, is_right=True):
        response = self.send([self.answer_record(index, is_right)])
        assert response.status_code == 200, response.json()
        return response.json()

    def send(self, records):
        return self.post("participation/records", {"window": self.window, "records": records})

    def send_all(self, records):
        for start in range(0, len(records), 200):
            response = self.send(records[start : start + 200])
            assert response.status_code == 200, response.json()

    def finish(self, **body):
        return self.post("participation/finish", body).json()

    def withdraw(self, erase):
        return self.post("participation/withdrawal", {"erase": erase}).json()

    def complete(self):
        self.send_all(self.script())
        outcome = self.finish()
        assert outcome["status"] == "finished"
        return outcome


def trials_in(records):
    return [record for record in records if record["kind"] == "trial"]


def refusal(response):
    return response.status_code, response.json().get("code")
