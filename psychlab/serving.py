import socket
import sys
from argparse import ArgumentParser

from django.conf import settings
from django.core.management import CommandError
from django.db import connections

from .webserver import WebServer

# On macOS a fork can crash if its parent has used the network, or a library has started a thread.
CAN_FORK_SAFELY = sys.platform != "darwin"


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


def serve(host: str, port: int, ready_message: str, *, has_workers: bool = True) -> None:
    """Run the web server and, without Redis, the local job workers, until they are stopped."""
    # Forked workers must not share the parent's database connection.
    connections.close_all()
    server = WebServer(
        f"{host}:{port}",
        ready_message,
        has_job_workers=has_workers and not settings.REDIS_URL,
        loads_before_forking=CAN_FORK_SAFELY,
    )
    # `demo` may have started torch's threads or CUDA, which no system can fork.
    if "torch" in sys.modules or not CAN_FORK_SAFELY:
        server.run_in_new_process()
    server.run()
