"""Sends input past each documented limit, with memory and time capped, and fuzzes the API."""

import contextlib
import http.client
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
import numpy as np
import pytest
from PIL import Image

from tests.support.api import Visitor, stamp
from tests.support.material import encoded
from tests.support.processes import MANAGE, Server, environment, free_port

pytestmark = pytest.mark.django_db(transaction=True)
MEMORY_CAP = ["prlimit", f"--data={1536 * 1024**2}"]
# Each thread's buffers would count against the memory cap.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": 1, "OMP_NUM_THREADS": 1}


@pytest.fixture(scope="module")
def server(django_db_setup):
    port = free_port()
    with Server([*MEMORY_CAP, *MANAGE, "serve", "--port", port], port, **ONE_THREAD) as running:
        yield running


def status_for_size(server, path, size, **headers):
    """Return the status of a request that claims this size but sends no body to be read."""
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=5)
    with contextlib.closing(connection):
        connection.request("POST", path, headers={"Content-Length": str(size), **headers})
        return connection.getresponse().status


def test_requests_past_a_limit_are_refused_at_once(server, study, admin_client):
    visitor, records = Visitor(study).enrol(), "/api/participation/records/"
    bearer = {"Authorization": f"Bearer {visitor.token}"}
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    staff = {"Cookie": f"sessionid={admin_client.cookies['sessionid'].value}"}
    assert status_for_size(server, records, 2**20 + 1, **bearer) == 413
    assert status_for_size(server, "/admin/login/", 2**20 + 1, **form) == 413
    assert (
        status_for_size(server, "/admin/experiments/study/import/", 11 * 2**30, **form, **staff)
        == 413
    )

    def send(**body):
        return httpx.post(server.url + records, headers=bearer, timeout=5, **body).json()

    comment = stamp({"kind": "comment", "response": "x" * 5000})
    for cause, batch in {
        "200": [comment] * 201,
        "5000": [comment | {"response": "x" * 5001}],
    }.items():
        assert cause in send(json={"window": visitor.window, "records": batch})["detail"]
    assert "recursion" in send(content=b"[" * 10**6)["detail"]
    assert not visitor.participation.events.exists()
    assert send(json={"window": visitor.window, "records": [comment]})["status"] == "in_progress"


@pytest.fixture(scope="module")
def oversized(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oversized")
    with (folder / "huge.csv").open("wb") as sparse:
        sparse.truncate(2**30 + 1)
    with zipfile.ZipFile(
        folder / "bomb.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        for name in ("study.json", "ash/1.png"):
            archive.writestr(name, bytes(101 * 2**20))
        picture = encoded(Image.new("1", (12_000, 12_000)), compress_level=1)
        for name in ("ash", "birch"):
            archive.writestr(f"{name}/2.png", picture)
    classes = np.repeat(np.arange(12), 3)
    np.savez(folder / "twelve.npz", X=np.eye(36), y=classes, X_test=np.eye(36), y_test=classes)
    return folder


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("select_examples --features huge.csv --output out", "limit"),
        ("import_stimuli bomb bomb.zip", "limit"),
        ("import_study bomb.zip", "limit of 100 MiB"),
        ("simulate_curricula --features twelve.npz --output out", "4,000,000"),
    ],
)
def test_files_and_sweeps_past_a_limit_are_refused_quickly(oversized, arguments, cause):
    command, env = [*MEMORY_CAP, *MANAGE, *arguments.split()], environment(**ONE_THREAD)
    done = subprocess.run(
        command, cwd=oversized, env=env, capture_output=True, text=True, timeout=40
    )
    assert done.returncode != 0
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_schemathesis_finds_no_server_error(server, study, tmp_path):
    study.places_per_condition = 1000
    study.save()
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.study" = "shapes"\n')
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/api/schema/"]
    command += ["--checks=not_a_server_error", "--max-examples=25", "--seed=0"]
    command += ["--phases=coverage,fuzzing", "--generation-database=none"]
    command += [f"--header=Authorization: Bearer {Visitor(study).enrol().token}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "Tested: 9" in done.stdout
