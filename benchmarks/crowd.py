"""These simulated participants make a curriculum study's requests at a person's pace.

They are threads that use the standard library's light client, since they share the server's cores.
"""

import http.client
import json
import math
import random
import secrets
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from experiments.paradigms.common import comprehension
from experiments.paradigms.curriculum.texts import Texts

CHECKS = comprehension.parse(Texts().comprehension_questions)
RIGHT_ANSWERS = {option for check in CHECKS for option in check.right_options}
CONSENT_S, INSTRUCTIONS_S = 10, 20
READING_S, BEFORE_START_S, MEDIAN_RT_S, EXPOSURE_REPORT_S = 3, 0.7, 1.1, 2
TIMEOUT_S, RETRY_S = 15, 0.3
# The page holds these kinds of record for this long, so that it can send several together.
LINGER_S = {"trial": 1.5, "exposure": 5}


class Participant(threading.Thread):
    def __init__(self, url: str, slug: str, arrival_s: float = 0, speed: float = 1) -> None:
        super().__init__(daemon=True)
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=TIMEOUT_S)
        self.slug, self.arrival_s, self.speed = slug, arrival_s, speed
        self.rng, self.window = random.Random(arrival_s), secrets.token_hex(8)
        self.token = self.status = ""
        # While this event is cleared, the participant waits before the last page.
        self.may_finish = threading.Event()
        self.may_finish.set()
        self.outbox: list[dict[str, Any]] = []
        self.send_in_s = math.inf
        self.acknowledged: dict[int, str] = {}
        self.waits_s: dict[str, list[float]] = defaultdict(list)
        self.errors: Counter[str] = Counter()

    def run(self) -> None:
        time.sleep(self.arrival_s)
        run = self.enter()
        for record in self.records(run):
            record |= {"id": secrets.token_hex(16), "at": datetime.now(UTC).isoformat()}
            self.outbox.append(record)
            self.send_in_s = min(self.send_in_s, LINGER_S.get(record["kind"], 0))
            self.pause(0)
        self.may_finish.wait()
        self.status = self.ask("finish", "finish", {})["status"]
        self.connection.close()

    def enter(self) -> Any:
        self.fetch("page", f"/s/{self.slug}/")
        for suffix in ("css", "js"):
            self.fetch("page", f"/static/experiments/page/page.{suffix}")
        entrance, body = f"/api/studies/{self.slug}", {"browser_key": secrets.token_hex(16)}
        welcome = json.loads(self.fetch("arrival", f"{entrance}/arrivals/", body))
        self.pause(CONSENT_S)
        body["consented_version"] = welcome["design_version"]
        self.token = json.loads(self.fetch("enrolment", f"{entrance}/enrolments/", body))["token"]
        return self.ask("plan", "windows", {"window": self.window})

    def records(self, run: Any) -> Iterator[dict[str, Any]]:
        plan = run["plan"]
        yield {"kind": "page_opened"}
        self.pause(INSTRUCTIONS_S)
        for question in run["questions"]:
            if question["kind"] == "comprehension":
                [response] = RIGHT_ANSWERS.intersection(question["options"])
                yield {"kind": "comprehension", "step": question["step"], "response": response}
        self.ask("progress", "progress")
        self.load(plan["practice"])
        for trial in plan["practice"]["trials"]:
            yield from self.trial(plan, trial)
            self.send()
            self.ask("progress", "progress")
            self.pause(BEFORE_START_S)
        for task in plan["tasks"]:
            for part in (*task["training"], task["test"]):
                self.load(part)
            self.pause(READING_S)
            for training in task["training"]:
                for _ in range(round(training["duration_ms"] / 1000 / EXPOSURE_REPORT_S)):
                    self.pause(EXPOSURE_REPORT_S)
                    seen = {"step": training["step"], "duration_ms": 1000 * EXPOSURE_REPORT_S}
                    yield {"kind": "exposure", **seen}
            step, options = task["flash"]["step"], task["flash"]["options"]
            yield {"kind": "flash", "step": step, "duration_ms": plan["flash_ms"]}
            self.pause(READING_S)
            yield {"kind": "flash_report", "step": step, "response": self.rng.choice(options)}
            for trial in task["test"]["trials"]:
                yield from self.trial(plan, trial)
        self.pause(READING_S)
        yield {"kind": "rating", "step": "rating", "response": "5"}

    def trial(self, plan: Any, trial: Any) -> Iterator[dict[str, Any]]:
        self.pause(BEFORE_START_S)
        yield {"kind": "showing", "trial_index": trial["index"]}
        rt_s = MEDIAN_RT_S * self.rng.lognormvariate(0, 0.3)
        self.pause((plan["fixation_ms"] + plan["image_ms"] + plan["blank_ms"]) / 1000 + rt_s)
        yield {
            "kind": "trial",
            "trial_index": trial["index"],
            "response": self.rng.choice(trial["choices"]),
            "rt_ms": round(1000 * rt_s, 1),
            "input_method": "simulated",
            "presentation": {
                "measured_ms": plan["image_ms"] + 0.1,
                "frames": round(plan["image_ms"] * 0.06),
                "refresh_hz": 59.9,
                "clock": "simulated",
                "fixation_ms": plan["fixation_ms"] + 0.1,
                "blank_ms": plan["blank_ms"] + 0.1,
                "longest_frame_ms": 16.7,
                "tab_hidden": False,
            },
        }

    def pause(self, duration_s: float) -> None:
        if self.send_in_s <= duration_s:
            time.sleep(self.send_in_s / self.speed)
            duration_s -= self.send_in_s
            self.send()
        self.send_in_s -= duration_s
        time.sleep(duration_s / self.speed)

    def send(self) -> None:
        trials = {r["trial_index"]: r["id"] for r in self.outbox if r["kind"] == "trial"}
        body = {"window": self.window, "records": self.outbox}
        self.ask("trial" if trials else "event", "records", body)
        self.acknowledged |= trials
        self.outbox, self.send_in_s = [], math.inf

    def load(self, part: Any) -> None:
        self.fetch("images", f"/api/participation/bundles/{part['bundle']}/")

    def ask(self, label: str, route: str, body: object = None) -> Any:
        return json.loads(self.fetch(label, f"/api/participation/{route}/", body))

    def fetch(self, label: str, path: str, body: object = None) -> bytes:
        """Retry until the request succeeds, as the page does. Its time includes every try."""
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {self.token}"}
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        started_s = time.perf_counter()
        while True:
            try:
                self.connection.request(method, path, content, headers)
                response = self.connection.getresponse()
                reply = response.read()
            except (OSError, http.client.HTTPException) as error:
                self.errors[type(error).__name__] += 1
            else:
                if response.status == 200:
                    self.waits_s[label].append(time.perf_counter() - started_s)
                    return reply
                self.errors[str(response.status)] += 1
                if response.status < 500 and response.status != 429:
                    raise RuntimeError(f"{path} was refused: {reply[:300]!r}")
            self.connection.close()
            time.sleep(RETRY_S)
