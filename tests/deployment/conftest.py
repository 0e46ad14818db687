import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.processes import Process, free_port, wait_until


@pytest.fixture
def postgresql_url():
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    programs = folders[-1] if folders else Path(shutil.which("initdb")).parent
    # PostgreSQL refuses to run as root.
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as data:
        if user:
            shutil.chown(data, user)
        create = [
            programs / "initdb",
            data,
            "--auth=trust",
            "--username=test",
            "--no-sync",
            "-EUTF8",
        ]
        subprocess.run(create, user=user, cwd="/", check=True, stdout=subprocess.DEVNULL)
        command = [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", data]
        with Process(command, user=user) as server:
            ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
            wait_until(lambda: subprocess.run(ready).returncode == 0)
            yield f"postgres://test@127.0.0.1:{port}/postgres"
            server.kill(signal.SIGQUIT)


@pytest.fixture
def redis(tmp_path):
    port = free_port()
    command = [
        "redis-server",
        "--bind",
        "127.0.0.1",
        "--port",
        port,
        "--save",
        "",
        "--dir",
        tmp_path,
    ]
    with Process(command, stdout=subprocess.DEVNULL) as server:
        server.url = f"redis://127.0.0.1:{port}/0"
        yield server
