"""Real servers on loopback, each with a throwaway folder."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from .processes import ROOT, Process, descendants, free_port, is_running, wait_until

POSTGRESQL_PROGRAMS = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")))[-1:]
PATH = os.pathsep.join([*POSTGRESQL_PROGRAMS, str(ROOT / "build/programs/bin"), os.environ["PATH"]])
# PostgreSQL refuses to run as root.
POSTGRESQL_USER = "postgres" if os.geteuid() == 0 else None


def program(name):
    return shutil.which(name, path=PATH) or pytest.skip(f"{name} is not installed.")


class PostgreSQL(Process):
    def __init__(self, *options, password_file=None, role="test", port=None):
        self.folder = tempfile.mkdtemp(prefix="psychlab-postgresql-")
        self.port = port or free_port()
        self.url = f"postgres://{role}@127.0.0.1:{self.port}/postgres"
        if POSTGRESQL_USER:
            shutil.chown(self.folder, POSTGRESQL_USER)
        create = [program("initdb"), self.folder, f"--username={role}", "--no-sync", "-EUTF8"]
        create += ["--auth=scram-sha-256", f"--pwfile={password_file}"] if password_file else []
        subprocess.run(create, user=POSTGRESQL_USER, cwd="/", check=True, capture_output=True)
        place = ["-D", self.folder, "-k", self.folder, "-h", "127.0.0.1", "-p", self.port]
        place += ["-c", "log_min_messages=fatal"]
        super().__init__([program("postgres"), *place, *options], user=POSTGRESQL_USER)

    def start(self):
        super().start()
        ready = [program("pg_isready"), "--quiet", "--dbname", self.url]
        wait_until(lambda: subprocess.run(ready).returncode == 0)
        return self

    def kill(self, number=signal.SIGKILL):
        """Signals PostgreSQL's children one by one, since each has its own process group."""
        family = descendants(self.child.pid)
        status = super().kill(number)
        for pid in family:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        wait_until(lambda: not any(map(is_running, family)))
        return status

    def __exit__(self, *error):
        self.kill(signal.SIGQUIT)
        shutil.rmtree(self.folder)


class Redis(Process):
    def __init__(self, folder, port):
        self.url = f"redis://127.0.0.1:{port}/0"
        options = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder]
        super().__init__(["redis-server", *options], stdout=subprocess.DEVNULL)
