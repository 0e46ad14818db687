"""Real commands and servers, each in a process group that the test ends."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

ROOT = Path(__file__).parents[2]
MANAGE = [sys.executable, str(ROOT / "manage.py")]
CELERY = [sys.executable, "-m", "celery", "--quiet", "--app", "psychlab"]
# This worker, with its own scheduler, finds the jobs whose workers have died.
SWEEPER = [*CELERY, "worker", "--beat", "--concurrency=1", "--queues=default"]
# Polling uses one client, because each `httpx.get` would load the certificates anew.
POLLER = httpx.Client(headers={"Connection": "close"})

# A shell's background jobs ignore Ctrl-C, and so would every process that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


def environment(**changes):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("DJANGO_", "MAKE"))}
    if "PSYCHLAB_HOME" in changes:
        inherited.pop("DATABASE_URL", None)
    return inherited | {name: str(value) for name, value in changes.items()}


def manage(*arguments, check=True, **env):
    command = [*MANAGE, *map(str, arguments)]
    done = subprocess.run(command, env=environment(**env), capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stderr
    return done


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, timeout_s=30, pause=time.sleep):
    start_s = time.monotonic()
    while not (result := condition()):
        waited_s = time.monotonic() - start_s
        assert waited_s < timeout_s, f"Still false after {timeout_s} s: {condition}"
        pause(min(0.03 + waited_s / 50, 0.15))
    return result


def descendants(pid):
    children = []
    # A process may end as it is read.
    with contextlib.suppress(OSError):
        for file in Path(f"/proc/{pid}/task").glob("*/children"):
            children += map(int, file.read_text().split())
    return children + [each for child in children for each in descendants(child)]


def is_running(pid):
    with contextlib.suppress(OSError):
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    return False


class Process:
    def __init__(self, command, stdout=None, user=None, **env):
        self.command, self.stdout, self.user, self.env = list(map(str, command)), stdout, user, env

    def start(self):
        self.child = subprocess.Popen(
            self.command,
            env=environment(**self.env),
            cwd="/" if self.user else ROOT,
            stdout=self.stdout,
            user=self.user,
            start_new_session=True,
        )
        return self

    def kill(self, number=signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.child.pid, number)
        return self.child.wait(30)

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.kill()


class Server(Process):
    health_path = "/healthz"

    def __init__(self, command=None, port=None, has_workers=True, **options):
        port = port or free_port()
        self.url = f"http://localhost:{port}"
        serve = [*MANAGE, "serve", "--port", port, *([] if has_workers else ["--no-workers"])]
        super().__init__(command or serve, **options)

    def start(self, timeout_s=60):
        super().start()
        try:
            wait_until(self.is_up, timeout_s)
        except BaseException:
            self.kill()
            raise
        return self

    def is_up(self):
        with contextlib.suppress(httpx.TransportError):
            return POLLER.get(f"{self.url}{self.health_path}").is_success
        return False
