"""The web server and, without Redis, the local job workers, started and stopped together."""

import gc
import os
import socket
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Callable
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connections
from gunicorn.app.base import BaseApplication

from .wsgi import application

# These threads and the lanes' three each keep a connection. PostgreSQL allows 100 by default.
THREADS_PER_PROCESS, MAX_PROCESSES = 5, 8


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on")


def base_url(port: int) -> str:
    return settings.PUBLIC_URL or f"http://localhost:{port}"


def require_free_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port)).close()
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {host}:{port}: {error}. Try --port.") from error


def serve(host: str, port: int, on_ready: Callable[[], None], *, has_workers: bool = True) -> None:
    # Forked workers must not share the parent's database connection.
    connections.close_all()
    # Loaded before the fork, and hidden from the collector, whose pauses everyone waits for.
    import_module(settings.ROOT_URLCONF)
    gc.freeze()
    hooks: dict[str, Any] = {"when_ready": lambda _: on_ready()}
    if has_workers and not settings.REDIS_URL:
        # Not a fork, since `demo` may have started torch's threads or CUDA in this process.
        command = [sys.executable, "-m", "psychlab", "run_workers", f"--parent={os.getpid()}"]
        # Out of Ctrl-C's reach, so that they are stopped in good order, by us.
        workers = subprocess.Popen(command, start_new_session=True)
        hooks["on_exit"] = lambda _: _stop(workers)
    _Gunicorn(
        bind=f"{host}:{port}",
        workers=min(os.cpu_count() or 1, MAX_PROCESSES),
        threads=THREADS_PER_PROCESS,
        worker_class="psychlab.lanes.Worker",
        # Longer than a proxy keeps an idle connection, or it could close as it is reused.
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
        return application
