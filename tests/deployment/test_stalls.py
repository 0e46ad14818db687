"""Connections that stall, as when a lab's Wi-Fi drops, hold up nobody else."""

import contextlib
import resource
import socket

import httpx
import pytest

from experiments.models import Study
from tests.support import crowds
from tests.support.admin import STUDIES
from tests.support.api import Visitor
from tests.support.processes import ROOT, Server, free_port
from tests.support.services import program
from tests.support.studies import create_study

pytestmark = pytest.mark.django_db(transaction=True)
SCRIPT = "/static/experiments/page/page.js"


@pytest.fixture(scope="module")
def bare(django_db_setup):
    with Server(has_workers=False) as server:
        yield server


@pytest.fixture
def behind_caddy(bare, tmp_path):
    port = free_port()
    env = {"PSYCHLAB_URL": f"http://localhost:{port}", "UPSTREAM": bare.url.split("//")[1]}
    env |= {"HTTP_PORT": port, "HEALTH_PORT": free_port()}
    env |= {"XDG_CONFIG_HOME": tmp_path, "XDG_DATA_HOME": tmp_path}
    with Server([program("caddy"), "run", "--config", ROOT / "Caddyfile"], port, **env) as proxy:
        yield proxy


@pytest.fixture
def stall():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10_000), most))

    def send_and_stall(server, start):
        client = stack.enter_context(socket.socket())
        # These keep the system's buffers from taking the whole of a reply that is never read.
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
        client.settimeout(30)
        client.connect(("127.0.0.1", httpx.URL(server.url).port))
        client.sendall(start.encode())
        return client

    with contextlib.ExitStack() as stack:
        yield send_and_stall


def head(line, **headers):
    fields = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"{line} HTTP/1.1\r\nHost: localhost\r\n{fields}\r\n"


@pytest.mark.parametrize("front", ["bare", "behind_caddy"])
def test_people_take_part_beside_500_stalled_connections(front, request, nod, admin_client, stall):
    server = request.getfixturevalue(front)
    study = create_study(nod, {"training_s": 2, "test_trials_per_class": 1})
    bearer = {"Authorization": f"Bearer {Visitor(study).enrol().token}"}
    upload = {"Content_Type": "multipart/form-data; boundary=x", "Content_Length": 10**8}
    upload["Cookie"] = f"sessionid={admin_client.cookies['sessionid'].value}"
    records = "POST /api/participation/records/"
    starts = [
        "GET /s/shapes/ HTTP/1.1\r\nHost: loc",
        head(records, Content_Length=2, **bearer) + "{",
        head(records, Content_Length=2**20, **bearer) + " " * 70_000,
        head(f"POST {STUDIES}/import/", **upload) + "--x\r\n",
        head(f"GET {SCRIPT}") * 2,
    ]
    stalled = [stall(server, start) for start in starts * 100]

    crowds.finish(crowd := crowds.start_crowd(server.url, study, 2, speed=float("inf")))
    assert not any(person.browser.errors for person in crowd)
    assert httpx.get(f"{server.url}/admin/login/").status_code == 200
    # A stalled request has not been dropped, and is answered once the rest of it comes.
    stalled[1].sendall(b"}")
    assert stalled[1].recv(12) == b"HTTP/1.1 400"


def test_a_long_upload_and_a_download_arrive_whole(bare, admin_client):
    # A zip is read from its end, so the padding makes it long and leaves it valid.
    padded = bytes(3 * 2**20) + (ROOT / "tests/stored/study-1.zip").read_bytes()
    cookies = {"sessionid": admin_client.cookies["sessionid"].value, "csrftoken": "t" * 32}
    with httpx.Client(base_url=bare.url, cookies=cookies, timeout=30) as client:
        form = {"csrfmiddlewaretoken": "t" * 32}
        reply = client.post(f"{STUDIES}/import/", data=form, files={"file": padded})
        assert reply.status_code == 302
        assert Study.objects.filter(follows=None).count() == 1
        assert client.get(SCRIPT).content == (ROOT / f"experiments{SCRIPT}").read_bytes()
