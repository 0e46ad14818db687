"""Times `make demo` until the site serves, in a new home and then again, leaving out installs.

Run it on an idle machine: .venv/bin/python benchmarks/startup.py
"""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import httpx

ROOT = Path(__file__).parents[1]


def seconds_to_serve(home: str) -> float:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    started = time.perf_counter()
    with subprocess.Popen(
        ["make", "demo", f"PORT={port}"],
        cwd=ROOT,
        env={**os.environ, "PSYCHLAB_HOME": home, "DATABASE_URL": "", "REDIS_URL": ""},
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    ) as demo:
        try:
            while demo.poll() is None:
                with contextlib.suppress(httpx.TransportError):
                    httpx.get(f"http://127.0.0.1:{port}/s/nod/").raise_for_status()
                    return time.perf_counter() - started
                time.sleep(0.2)
            raise SystemExit("`make demo` ended without serving.")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(demo.pid, signal.SIGINT)


def main() -> None:
    subprocess.run(["make", "--silent", "setup"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as home:
        for label in ("first run", "second run"):
            print(f"{label:10} {seconds_to_serve(home):5.1f} s")


if __name__ == "__main__":
    main()
