"""Runs Gunicorn, with the local job workers beside it. Importing this does not load Django."""

import gc
import json
import os
import resource
import socket
import subprocess
import sys
from dataclasses import asdict, dataclass
from importlib import import_module
from typing import Any, NoReturn

from gunicorn.app.base import BaseApplication

# A process keeps 10 database connections, and PostgreSQL allows 100 by default.
MAX_PROCESSES = 8
# Each connection takes a file. macOS allows 256 by default, and never more than this.
OPEN_FILES = 10_240
# The options may hold a password, so they are not passed as arguments, which anyone can see.
HANDOVER_VARIABLE = "PSYCHLAB_WEBSERVER"


@dataclass(frozen=True)
class WebServer:
    address: str
    ready_message: str
    has_job_workers: bool
    # Loading the site before Gunicorn forks lets its workers share memory and start sooner.
    loads_before_forking: bool

    def run_in_new_process(self) -> NoReturn:
        """Replace this process with one that has no threads and has never used the network."""
        sys.stdout.flush()
        sys.stderr.flush()
        environment = os.environ | {HANDOVER_VARIABLE: json.dumps(asdict(self))}
        os.execve(sys.executable, [sys.executable, "-m", __name__], environment)

    def run(self) -> None:
        _allow_more_open_files()
        hooks: dict[str, Any] = {"when_ready": self._when_ready}
        if self.has_job_workers:
            command = [sys.executable, "-m", "psychlab", "run_workers", f"--parent={os.getpid()}"]
            # Their own session keeps Ctrl-C from the workers, so that we can stop them cleanly.
            workers = subprocess.Popen(command, start_new_session=True)
            hooks["on_exit"] = lambda _: _stop(workers)
        _Gunicorn(
            bind=self.address,
            workers=min(os.cpu_count() or 1, MAX_PROCESSES),
            worker_class="asgi",
            # These are named so that another package which happens to be installed changes nothing.
            asgi_loop="asyncio",
            http_parser="python",
            asgi_lifespan="off",
            # An upload that is silent for this long is dropped.
            timeout=120,
            # What a closing tab has sent is stored, even if it has to queue for this long.
            asgi_disconnect_grace_period=60,
            preload_app=self.loads_before_forking,
            # This outlasts a proxy's idle timeout, so no connection closes as it is reused.
            keepalive=75,
            graceful_timeout=5,
            loglevel="warning",
            control_socket_disable=True,
            **hooks,
        ).run()

    def _when_ready(self, arbiter: Any) -> None:
        for listener in arbiter.LISTENERS:
            # Connections inherit this, so the system closes those whose other end has vanished.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        print(self.ready_message, flush=True)


def _allow_more_open_files() -> None:
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if most == resource.RLIM_INFINITY else min(OPEN_FILES, most)
    if 0 <= allowed < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


def _stop(workers: subprocess.Popen[bytes]) -> None:
    workers.terminate()
    workers.wait()


class _Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        self._options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        import django
        from django.conf import settings

        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "psychlab.settings")
        django.setup()
        from .asgi import Application

        application = Application()
        # Freezing the loaded site shortens garbage collections, which pause every request.
        import_module(settings.ROOT_URLCONF)
        gc.freeze()
        # A request makes many objects that free themselves, so collections can also be rare.
        gc.set_threshold(20_000)
        # A thread that holds a study's lock waits up to this long for the GIL after each query.
        sys.setswitchinterval(0.001)
        return application


if __name__ == "__main__":
    WebServer(**json.loads(os.environ.pop(HANDOVER_VARIABLE))).run()
