import socket
import threading
from concurrent.futures import wait
from types import SimpleNamespace

import pytest

from psychlab.gunicorn_worker import SAVING_THREADS, RequestPools

ENROL, SAVE = b"POST /api/studies/a/enrolments/", b"POST /api/participation/records/"


def ask(pools, line, handle):
    client, served = socket.socketpair()
    client.send(line)
    return client, pools.submit(handle, SimpleNamespace(sock=served))


def test_a_trial_passes_waiting_arrivals_and_one_that_gave_up_is_not_served():
    pools, released = RequestPools(threads=1), threading.Event()
    stuck = [ask(pools, line, lambda _: released.wait(10)) for line in (ENROL, b"GET /admin/")]
    (leaver, left), waiting, saving = (
        ask(pools, line, lambda _: "served") for line in (ENROL, ENROL, SAVE)
    )
    assert saving[1].result(5) == "served"
    assert not any(answer.done() for _, answer in [*stuck, waiting])
    leaver.close()
    released.set()
    assert (left.result(5), waiting[1].result(5)) == (False, "served")
    pools.shutdown(wait=True)


@pytest.mark.parametrize("line", [ENROL, b"GET /s/a/"])
def test_other_requests_give_way_only_while_records_queue(line, monkeypatch):
    monkeypatch.setattr("psychlab.gunicorn_worker.MAX_GIVE_WAY_S", 60)
    pools, released = RequestPools(threads=1), threading.Event()
    saves = [ask(pools, SAVE, lambda _: released.wait(10)) for _ in range(SAVING_THREADS)]
    _client, answer = ask(pools, line, lambda _: "served")
    assert answer.result(5) == "served"

    saves.append(ask(pools, SAVE, lambda _: True))
    _client, answer = ask(pools, line, lambda _: "served")
    assert not wait([answer], 0.1).done
    released.set()
    assert answer.result(5) == "served"
    pools.shutdown(wait=True)


def test_a_page_is_served_even_if_saving_never_catches_up():
    pools, released = RequestPools(threads=1), threading.Event()
    saves = [ask(pools, SAVE, lambda _: released.wait(10)) for _ in range(SAVING_THREADS + 1)]
    _client, answer = ask(pools, b"GET /s/a/", lambda _: "served")
    assert answer.result(5) == "served"
    assert not any(save.done() for _, save in saves)
    released.set()
    pools.shutdown(wait=True)
