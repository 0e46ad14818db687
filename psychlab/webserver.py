"""Runs Gunicorn, with the local job workers beside it. Importing this does not load Django."""

import gc
import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass
from importlib import import_module
from typing import Any, NoReturn

from gunicorn.app.base import BaseApplication

# Each thread keeps a connection, as do gunicorn_worker's three. PostgreSQL allows 100 by default.
THREADS_PER_PROCESS, MAX_PROCESSES = 5, 8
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
        hooks: dict[str, Any] = {"when_ready": lambda _: print(self.ready_message, flush=True)}
        if self.has_job_workers:
            command = [sys.executable, "-m", "psychlab", "run_workers", f"--parent={os.getpid()}"]
            # Their own session keeps Ctrl-C from the workers, so that we can stop them cleanly.
            workers = subprocess.Popen(command, start_new_session=True)
            hooks["on_exit"] = lambda _: _stop(workers)
        _Gunicorn(
            bind=self.address,
            workers=min(os.cpu_count() or 1, MAX_PROCESSES),
            threads=THREADS_PER_PROCESS,
            worker_class="psychlab.gunicorn_worker.Worker",
            preload_app=self.loads_before_forking,
            # This outlasts a proxy's idle timeout, so no connection closes as it is reused.
            keepalive=75,
            graceful_timeout=5,
            loglevel="warning",
            control_socket_disable=True,
            **hooks,
        ).run()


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
        from django.conf import settings

        from .wsgi import application

        # Freezing the loaded site shortens garbage collections, which pause every request.
        import_module(settings.ROOT_URLCONF)
        gc.freeze()
        return application


if __name__ == "__main__":
    WebServer(**json.loads(os.environ.pop(HANDOVER_VARIABLE))).run()
