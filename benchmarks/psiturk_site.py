"""psiTurk's own server with its example project, and participants who save their trials to it.

psiTurk pins old libraries, so it runs from an environment of its own. It calls no other host here.
"""

import json
import secrets
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

from tests.support.processes import Server, environment, free_port

from .crowd import CONSENT_S, Participant


class PsiturkServer(Server):  # type: ignore[misc]
    health_path = "/ppid"

    def __init__(self, venv: Path, folder: Path, database_url: str, conditions: int) -> None:
        [example] = venv.glob("lib/*/site-packages/psiturk/example")
        shutil.copytree(example, folder)
        (folder / "config.txt.sample").rename(folder / "config.txt")
        port = free_port()
        options = {
            "HOST": "127.0.0.1",
            "PORT": port,
            "DATABASE_URL": database_url,
            "NUM_CONDS": conditions,
            "GLOBAL_CONFIG_LOCATION": folder,
        }
        self.python, program = venv / "bin/python", venv / "bin/psiturk-server"
        super().__init__(
            ["env", "--chdir", folder, "--unset", "PYTHONPATH", program],
            port,
            AWS_EC2_METADATA_DISABLED="true",
            **{f"PSITURK_{name}": value for name, value in options.items()},
        )

    def start(self) -> Any:
        # Its processes would race to make the tables, and the losers would stop the server.
        make_tables = [*self.command[:-1], self.python, "-c", "import psiturk.experiment"]
        subprocess.run(make_tables, env=environment(**self.env), check=True)
        return super().start()


class PsiturkParticipant(Participant):
    """Calls psiTurk's `saveData` after each trial, which sends all their trials so far.

    They keep to the pace of a psychlab plan, but load no images and record nothing but trials.
    """

    def __init__(self, url: str, run: Any, arrival_s: float, speed: float) -> None:
        super().__init__(url, "", arrival_s, speed)
        self.given_run, self.worker = run, secrets.token_hex(7)
        self.unique_id = f"{self.worker}:{self.worker}"

    def enter(self) -> Any:
        fetch = self.browser.fetch
        query = f"hitId=hit&assignmentId={self.worker}&workerId={self.worker}&mode=debug"
        fetch("page", f"/consent?{query}")
        self.pause(CONSENT_S)
        page = fetch("enrolment", f"/exp?{query}").decode()
        assert self.unique_id in page, page
        self.saved = json.loads(fetch("plan", f"/sync/{self.unique_id}"))
        self.saved |= {"id": self.unique_id, "data": [], "questiondata": {}, "eventdata": []}
        fetch("event", "/inexp", f"uniqueId={self.unique_id}".encode())
        return self.given_run

    def record(self, kind: str, linger_s: float | None = None, **fields: Any) -> None:
        if kind != "trial":
            return
        rows, record_id = self.saved["data"], secrets.token_hex(16)
        row = {"uniqueid": self.unique_id, "current_trial": len(rows)}
        rows.append(row | {"dateTime": time.time_ns() // 10**6, "trialdata": fields})
        fields["id"], self.saved["currenttrial"] = record_id, len(rows)
        started_s = time.perf_counter()
        self.browser.fetch("trial", f"/sync/{self.unique_id}", self.saved, "PUT")
        self.spent_s += time.perf_counter() - started_s
        self.acknowledged[fields["trial_index"]] = record_id

    def finish(self) -> str:
        reply = self.browser.fetch("finish", f"/worker_complete?uniqueId={self.unique_id}")
        return "finished" if json.loads(reply)["status"] == "success" else "failed"

    # psiTurk has nothing that corresponds to these.
    def send(self) -> None: ...
    def load(self, *parts: Any) -> None: ...
    def ask(self, label: str, route: str, body: object = None) -> None: ...


def trial_ids(datastring: str) -> list[str]:
    return [row["trialdata"]["id"] for row in json.loads(datastring)["data"]]
