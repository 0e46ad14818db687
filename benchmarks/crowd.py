"""Simulated participants, each a thread that makes the page's requests at a person's pace."""

import json
import math
import random
import secrets
import threading
import time
from datetime import UTC, datetime
from typing import Any

from experiments.paradigms.common import comprehension
from experiments.paradigms.curriculum.texts import Texts

from .browser import Browser, SiteBusyError

CHECKS = comprehension.parse(Texts().comprehension_questions)
RIGHT_ANSWERS = {option for check in CHECKS for option in check.right_options}
CONSENT_S, INSTRUCTIONS_S, READING_S = 10, 20, 3
BEFORE_START_S, MEDIAN_RT_S, FEEDBACK_S = 0.7, 1.1, 1
# The rest are the page's own times. It holds some kinds of record, to send several together.
LINGER_S = {"trial": 1.5, "exposure": 5, "feedback": 5, "teaching_time": 5}
EXPOSURE_REPORT_S, IDLE_CHECK_S, WAITING_PAGE_S = 2, 8, (5, 15)
DEVICE = {"browser": "chrome", "browser_version": "140", "os": "Linux"}
DEVICE_SIZE = {"window_width_px": 1280, "window_height_px": 800, "pixel_ratio": 1}


class Participant(threading.Thread):
    """Takes a curriculum study."""

    def __init__(self, url: str, slug: str, arrival_s: float = 0, speed: float = 1) -> None:
        super().__init__(daemon=True)
        self.browser = Browser(url)
        self.slug, self.arrival_s, self.speed = slug, arrival_s, speed
        self.rng, self.window = random.Random(arrival_s), secrets.token_hex(8)
        self.status = ""
        # While this event is cleared, the participant waits before the last page.
        self.may_finish = threading.Event()
        self.may_finish.set()
        self.outbox: list[dict[str, Any]] = []
        self.send_in_s, self.spent_s = math.inf, 0.0
        self.loaded: set[str] = set()
        self.acknowledged: dict[int, str] = {}
        # These stay empty unless the site is full, or until they have finished.
        self.waiting_page_s: list[float] = []
        self.under_way_s: tuple[float, ...] = ()

    def run(self) -> None:
        time.sleep(self.arrival_s)
        run = self.enter()
        began_s = time.perf_counter()
        self.take_part(run)
        self.pause(READING_S)
        self.may_finish.wait()
        self.record("rating", step="rating", response="5")
        self.status = self.finish()
        self.under_way_s = began_s, time.perf_counter()
        self.browser.close()

    def enter(self) -> Any:
        fetch = self.browser.fetch
        fetch("page", f"/s/{self.slug}/")
        for suffix in ("css", "js"):
            fetch("page", f"/static/experiments/page/page.{suffix}")
        body: dict[str, Any] = {"browser_key": secrets.token_hex(16)}
        welcome = json.loads(fetch("arrival", f"/api/studies/{self.slug}/arrivals/", body))
        self.pause(CONSENT_S)
        self.browser.token = self.enrol(body, welcome["design_version"])
        run = self.ask("plan", "windows", {"window": self.window})
        self.record("page_opened")
        return run

    def enrol(self, link: dict[str, Any], version: int) -> str:
        entrance, asked_s = f"/api/studies/{self.slug}", time.perf_counter()
        body = link | {"consented_version": version, "device": DEVICE | DEVICE_SIZE}
        tries = 0
        while True:
            try:
                reply = self.browser.fetch("enrolment", f"{entrance}/enrolments/", body)
            except SiteBusyError:
                time.sleep(self.rng.uniform(*WAITING_PAGE_S) / self.speed)
                if (tries := tries + 1) % 6 == 0:
                    self.browser.fetch("arrival", f"{entrance}/arrivals/", link)
            else:
                self.waiting_page_s += [time.perf_counter() - asked_s] * bool(tries)
                return str(json.loads(reply)["token"])

    def read_instructions(self, run: Any) -> None:
        self.pause(INSTRUCTIONS_S)
        checks = [each for each in run["questions"] if each["kind"] == "comprehension"]
        for check in checks:
            self.record("comprehension", step=check["step"], response=self.right_answer(check))
        if checks:
            self.ask("progress", "progress")

    def right_answer(self, check: Any) -> str:
        [answer] = RIGHT_ANSWERS.intersection(check["options"])
        return str(answer)

    def take_part(self, run: Any) -> None:
        plan = run["plan"]
        self.load(plan["practice"], *_parts(plan["tasks"][:1]))
        self.read_instructions(run)
        self.pause(READING_S)
        for trial in plan["practice"]["trials"]:
            self.timed_trial(plan, trial, linger_s=0)
            self.pause(FEEDBACK_S)
        for index, task in enumerate(plan["tasks"]):
            self.load(*_parts(plan["tasks"][index : index + 2]))
            self.pause(READING_S)
            for training in task["training"]:
                self.train(plan, training, task["flash"])
            self.pause(READING_S)
            step, options = task["flash"]["step"], task["flash"]["options"]
            self.record("flash_report", step=step, response=self.rng.choice(options))
            self.pause(READING_S)
            for trial in task["test"]["trials"]:
                self.timed_trial(plan, trial)

    def train(self, plan: Any, training: Any, flash: Any) -> None:
        report_ms = 1000 * EXPOSURE_REPORT_S
        for seen_ms in range(0, round(training["duration_ms"]), report_ms):
            self.pause(EXPOSURE_REPORT_S)
            self.record("exposure", step=training["step"], duration_ms=report_ms)
            if flash["during"] == training["step"] and 0 <= flash["at_ms"] - seen_ms < report_ms:
                # The page first asks whether another window has shown the flash.
                self.send()
                self.ask("progress", "progress")
                self.record("flash", step=flash["step"], duration_ms=plan["flash_ms"])

    def timed_trial(self, plan: Any, trial: Any, linger_s: float | None = None) -> None:
        self.pause(BEFORE_START_S)
        self.record("showing", trial_index=trial["index"])
        self.pause((plan["fixation_ms"] + plan["image_ms"] + plan["blank_ms"]) / 1000)
        presentation = {
            "measured_ms": plan["image_ms"] + 0.1,
            "frames": round(plan["image_ms"] * 0.06),
            "refresh_hz": 59.9,
            "clock": "simulated",
            "fixation_ms": plan["fixation_ms"] + 0.1,
            "blank_ms": plan["blank_ms"] + 0.1,
            "longest_frame_ms": 16.7,
            "tab_hidden": False,
        }
        self.answer(trial["index"], trial["choices"], presentation, linger_s)

    def answer(self, index: int, choices: Any, presentation: Any, linger_s: float | None) -> None:
        self.pause(rt_s := MEDIAN_RT_S * self.rng.lognormvariate(0, 0.3))
        press = {"response": self.rng.choice(choices), "rt_ms": round(1000 * rt_s, 1)}
        shown = {"trial_index": index, "presentation": presentation}
        self.record("trial", linger_s, input_method="simulated", **press, **shown)

    def finish(self) -> str:
        return str(self.ask("finish", "finish", {})["status"])

    def record(self, kind: str, linger_s: float | None = None, **fields: Any) -> None:
        stamp = {"id": secrets.token_hex(16), "at": datetime.now(UTC).isoformat()}
        linger_s = LINGER_S.get(kind, 0) if linger_s is None else linger_s
        self.send_in_s = min(self.send_in_s, linger_s) if self.outbox else linger_s
        self.outbox.append({"kind": kind, **stamp, **fields})
        self.pause(0)

    def pause(self, duration_s: float) -> None:
        while self.send_in_s <= duration_s:
            self.sleep(self.send_in_s)
            duration_s -= self.send_in_s
            started_s = time.perf_counter()
            self.send()
            self.spent_s += time.perf_counter() - started_s
        self.send_in_s -= duration_s
        self.sleep(duration_s)

    def sleep(self, duration_s: float) -> None:
        """The page saves in the background, so a slow server does not slow a person down."""
        due_s = duration_s / self.speed
        if due_s > self.spent_s:
            time.sleep(due_s - self.spent_s)
        self.spent_s = max(self.spent_s - due_s, 0) if due_s else min(self.spent_s, 1)

    def send(self) -> Any:
        trials = {r["trial_index"]: r["id"] for r in self.outbox if r["kind"] == "trial"}
        body = {"window": self.window, "records": self.outbox}
        receipt = self.ask("trial" if trials else "event", "records", body)
        self.acknowledged |= trials
        self.outbox, self.send_in_s = [], IDLE_CHECK_S
        return receipt

    def load(self, *parts: Any) -> None:
        for name in (part["bundle"] for part in parts if part["bundle"] not in self.loaded):
            self.browser.fetch("images", f"/api/participation/bundles/{name}/")
            self.loaded.add(name)

    def ask(self, label: str, route: str, body: object = None) -> Any:
        return json.loads(self.browser.fetch(label, f"/api/participation/{route}/", body))


def _parts(tasks: list[Any]) -> list[Any]:
    return [part for task in tasks for part in (*task["training"], task["test"])]


class TaughtParticipant(Participant):
    """Takes a teaching study whose images stay until they are answered."""

    right_answers: frozenset[str] = frozenset()

    def right_answer(self, check: Any) -> str:
        return str(next(option for option in check["options"] if option in self.right_answers))

    def take_part(self, run: Any) -> None:
        self.trials = {trial["index"]: trial for trial in run["trials"]}
        self.load(self.trials[0]["image"])
        self.read_instructions(run)
        plan, index = run["plan"], 0
        while trial := self.trials.pop(index, None):
            is_teaching = trial["kind"] == "teach"
            self.load(trial["image"])
            self.pause(READING_S * bool(trial["intro"]) + plan["blank_ms"] / 1000)
            self.record("showing", 5 if is_teaching else 0, trial_index=index)
            self.answer(index, plan["choices"], {"tab_hidden": False}, 0 if is_teaching else None)
            index += 1
            if is_teaching:
                # They wait for their feedback, so that time is not made up.
                self.spent_s = 0
                self.load(self.trials[index]["image"])
                self.pause(FEEDBACK_S)
                self.record("teaching_time", step="shown", duration_ms=2500)
                self.record("feedback", trial_index=index - 1, duration_ms=1000 * FEEDBACK_S)

    def send(self) -> Any:
        is_teaching = any(
            each["kind"] == "trial" and each["trial_index"] + 1 not in self.trials
            for each in self.outbox
        )
        receipt = super().send()
        if is_teaching:
            self.trials |= {trial["index"]: trial for trial in receipt["trials"]}
        if receipt["feedback"]:
            waits_s = self.browser.waits_s
            waits_s["feedback"].append(waits_s["trial"].pop())
        return receipt
