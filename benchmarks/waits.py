"""Times the waits that a participant meets in teaching, in Chromium on an emulated network.

.venv/bin/python -m benchmarks.waits DEMO_HOME [--long]
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import Browser, CDPSession, Page, sync_playwright
from rich.console import Console
from rich.table import Table

from tests.support import chromium
from tests.support.person import QUESTION, Person
from tests.support.processes import Server, manage

PARTICIPANT = Path(__file__).with_name("waits.js")
CONDITIONS = ["interleaved", "tracking", "tracking+review"]
# The simulated participant takes between once and twice these times.
QUICK_PACE = {"thinkingMs": 500, "readingMs": 300}
NO_PAUSES = {"thinkingMs": 0, "readingMs": 0}
LONG_TRIALS, STRETCHES = 2000, 4


def begin(
    browser: Browser, server: Server, home: Path, condition: str, trials: int
) -> tuple[Page, CDPSession]:
    """Creates a study with no blank between trials, and opens it at the first question."""
    name, config = condition.replace("+", "-"), home / "config.json"
    settings = {"design": "listed", "conditions": [condition], "target_class": "", "blank_ms": 0}
    config.write_text(json.dumps(settings | {"teaching_trials": trials}))
    options = ["--stimuli", "nod", "--paradigm", "teaching", "--config", config, "--open"]
    manage("create_study", name, *options, PSYCHLAB_HOME=home)
    page = browser.new_page()
    page.add_init_script(path=PARTICIPANT)
    page.goto(f"{server.url}/s/{name}/")
    Person(page).go_until(QUESTION)
    return page, page.context.new_cdp_session(page)


def take_part(page: Page, pace: dict[str, int], trials: int) -> dict[str, list[float]]:
    waits_ms: dict[str, list[float]] = page.evaluate("takePart", pace | {"trials": trials})
    return waits_ms


def watch_requests(page: Page) -> list[str]:
    urls: list[str] = []
    page.on("request", lambda request: urls.append(request.url))
    return urls


def summarise(waits_ms: dict[str, list[float]]) -> list[str]:
    return [
        "{:.0f}; {:.0f}; {:.0f}".format(*np.percentile(waits_ms[screen], [50, 95, 100]))
        if waits_ms[screen]
        else ""
        for screen in ("feedback", "pool", "question")
    ]


def new_table(title: str, first: str, last: str) -> Table:
    waits = ["answer to feedback", "Continue to pool", "Continue to next image"]
    return Table(first, *waits, last, title=f"{title}, in ms: median; p95; longest")


def measure_waits(browser: Browser, server: Server, home: Path, given: Any) -> Table:
    title = f"{given.latency_ms} ms of latency and {given.mbit_per_s} Mbit/s"
    table = new_table(title, "condition", "requests a trial")
    for condition in CONDITIONS:
        page, session = begin(browser, server, home, condition, given.trials + 1)
        bytes_per_s = given.mbit_per_s * 1e6 / 8
        network = {"downloadThroughput": bytes_per_s, "uploadThroughput": bytes_per_s}
        session.send("Network.enable")
        session.send(
            "Network.emulateNetworkConditions",
            network | {"offline": False, "latency": given.latency_ms},
        )
        requests = watch_requests(page)
        waits_ms = take_part(page, QUICK_PACE, given.trials)
        table.add_row(condition, *summarise(waits_ms), f"{len(requests) / given.trials:.2f}")
        page.close()
    return table


def measure_long_run(browser: Browser, server: Server, home: Path) -> Table:
    table = new_table("A long run with no latency", "trials", "script memory (MB)")
    page, session = begin(browser, server, home, "interleaved", LONG_TRIALS)
    length = LONG_TRIALS // STRETCHES
    for first in range(0, LONG_TRIALS, length):
        # A stretch ends at a question, so the last leaves one unanswered.
        waits_ms = take_part(page, NO_PAUSES, min(length, LONG_TRIALS - first - 1))
        session.send("HeapProfiler.collectGarbage")
        used_mb = session.send("Runtime.getHeapUsage")["usedSize"] / 1e6
        table.add_row(f"{first + 1}–{first + length}", *summarise(waits_ms), f"{used_mb:.1f}")
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("demo_home", type=Path)
    parser.add_argument("--trials", type=int, default=60)
    parser.add_argument("--latency-ms", type=int, default=150)
    parser.add_argument("--mbit-per-s", type=float, default=10)
    parser.add_argument("--long", action="store_true", help="Run 2,000 trials with no pauses.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        home = Path(shutil.copytree(given.demo_home, Path(scratch, "home")))
        with Server(has_workers=False, PSYCHLAB_HOME=home) as server:
            browser = chromium.launch(playwright)
            if given.long:
                table = measure_long_run(browser, server, home)
            else:
                table = measure_waits(browser, server, home, given)
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
