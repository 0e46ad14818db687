"""Counts, from Chromium's own trace, the frames for which a 200 ms image was on screen.

Run it on an idle machine: .venv/bin/python benchmarks/timing.py
"""

import argparse
import bisect
import json
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from PIL import Image
from playwright.sync_api import Browser, Route, sync_playwright
from rich.console import Console
from rich.table import Table

from experiments.paradigms.common.timing import is_mistimed

REQUESTED_MS = 200
# Headless Chromium's screen runs at 60 Hz.
FRAME_MS = 1000 / 60
RIGHT_FRAMES = 12
CATEGORIES = ["benchmark", "devtools.timeline", "disabled-by-default-devtools.timeline.frame"]
PAGE = """<!doctype html><link rel="stylesheet" href="page.css"><main id="task"></main>
<script type="module" src="page.js"></script>"""
ISOLATION = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
}
# A case is a plugin, whether the page is cross-origin isolated (unframed), and a CPU slowdown.
CASES = [
    (plugin, isolated, slowdown)
    for slowdown in (1, 6)
    for plugin, isolated in [("psychlab", True), ("psychlab", False), ("jspsych", True)]
]


def build_page(folder: Path) -> None:
    frontend = Path(__file__).parents[1] / "frontend"
    build = ["npx", "vite", "build", "--mode=benchmark", f"--outDir={folder}", "--logLevel=error"]
    subprocess.run(build, cwd=frontend, check=True)
    (folder / "index.html").write_text(PAGE)
    Image.effect_mandelbrot((640, 480), (-2, -1.2, 1.2, 1.2), 50).save(folder / "image.webp")


def traced_durations_ms(trace: bytes) -> list[float]:
    """Time each showing between the first frames displayed after its onset and its offset."""
    events = sorted(json.loads(trace)["traceEvents"], key=lambda event: event["ts"])
    displayed = [event["ts"] for event in events if event["name"] == "Display::FrameDisplayed"]
    shown: dict[str, list[float]] = {"onset": [], "offset": []}
    for event in events:
        if event["name"] == "TimeStamp" and event["args"]["data"]["message"] in shown:
            frame_us = displayed[bisect.bisect(displayed, event["ts"])]
            shown[event["args"]["data"]["message"]].append(frame_us / 1000)
    return [end - start for start, end in zip(shown["onset"], shown["offset"], strict=True)]


def measure(
    browser: Browser, folder: Path, case: tuple[str, bool, int], count: int
) -> list[tuple[float, dict[str, Any] | None]]:
    """Return each showing's traced duration, with what the plugin recorded of it."""
    plugin, isolated, slowdown = case

    def serve(route: Route) -> None:
        file = folder / route.request.url.rsplit("/", 1)[1]
        route.fulfill(path=file, headers=ISOLATION if isolated else {})

    page = browser.new_page()
    page.route("http://localhost/*", serve)
    page.goto("http://localhost/index.html")
    assert page.evaluate("crossOriginIsolated") == isolated
    page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": slowdown})
    showings: list[tuple[float, dict[str, Any] | None]] = []
    while len(showings) < count:
        # Tracing in batches keeps the trace's buffer from filling.
        browser.start_tracing(page=page, categories=CATEGORIES)
        recorded = page.evaluate("([p, n]) => run(p, n)", [plugin, min(count - len(showings), 50)])
        showings += zip(traced_durations_ms(browser.stop_tracing()), recorded, strict=True)
        page.reload()
    page.close()
    return showings


def summarise(showings: list[tuple[float, dict[str, Any] | None]]) -> list[str]:
    frames = [round(traced_ms / FRAME_MS) for traced_ms, _ in showings]
    right = frames.count(RIGHT_FRAMES)
    flagged = Counter(
        count == RIGHT_FRAMES
        for count, (_, own) in zip(frames, showings, strict=True)
        if own and is_mistimed(REQUESTED_MS, own["measured_ms"], own["refresh_hz"])
    )
    return [
        share(right, len(frames)),
        f"{min(frames)}–{max(frames)}",
        share(flagged[False], len(frames) - right),
        share(flagged[True], right),
    ]


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.1%})" if whole else "0/0"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--showings", type=int, default=300)
    count = parser.parse_args().showings
    table = Table(
        "plugin", "isolated", "CPU", "right", "frames", "wrong, flagged", "right, flagged"
    )
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        build_page(Path(scratch))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        table.title = f"Chromium {browser.version}"
        for case in CASES:
            showings = measure(browser, Path(scratch), case, count)
            table.add_row(case[0], "yes" if case[1] else "no", f"1/{case[2]}", *summarise(showings))
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
