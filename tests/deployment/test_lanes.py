import socket
import threading
from types import SimpleNamespace

from psychlab.lanes import Lanes

ENROL, SAVE = b"POST /api/studies/a/enrolments/", b"POST /api/participation/records/"


def test_a_trial_passes_waiting_arrivals_and_one_that_gave_up_is_not_served():
    lanes, released = Lanes(threads=1), threading.Event()

    def ask(line, handle):
        client, served = socket.socketpair()
        client.send(line)
        return client, lanes.submit(handle, SimpleNamespace(sock=served))

    stuck = [ask(line, lambda _: released.wait(10)) for line in (ENROL, b"GET /admin/")]
    (leaver, left), waiting, saving = (
        ask(line, lambda _: "served") for line in (ENROL, ENROL, SAVE)
    )
    assert saving[1].result(5) == "served"
    assert not any(answer.done() for _, answer in [*stuck, waiting])
    leaver.close()
    released.set()
    assert (left.result(5), waiting[1].result(5)) == (False, "served")
    lanes.shutdown(wait=True)
