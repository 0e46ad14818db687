import asyncio
import threading
from types import SimpleNamespace

import pytest

from experiments.participation.waiting_room import SERVER_IS_BEHIND
from psychlab import lanes

ENROL, SAVE = "/api/studies/a/enrolments/", "/api/participation/records/"
OTHERS = ["/admin/", "/api/participation/bundles/a/", "/api/participation/finish/", ENROL]


def in_own_loop(scenario):
    """Runs in a thread, since Playwright may have a loop running in this one."""
    with lanes.Lane(1) as thread:
        return thread.submit(asyncio.run, scenario).result(30)


def ask(site, path, work=lambda request: SERVER_IS_BEHIND not in request.META):
    return asyncio.create_task(site.run(work, SimpleNamespace(path=path, META={})))


def test_a_trial_passes_every_other_kind_of_request():
    async def scenario():
        site, released = lanes.Lanes(), threading.Event()
        stuck = [ask(site, path, lambda _: released.wait(20)) for path in OTHERS * 10]
        assert await ask(site, SAVE)
        assert not any(each.done() for each in stuck)
        released.set()
        assert all(await asyncio.gather(*stuck))

    in_own_loop(scenario())


@pytest.mark.parametrize("catches_up", [True, False])
def test_a_newcomer_is_held_while_answers_queue_and_then_enrolled_or_told(catches_up, monkeypatch):
    monkeypatch.setattr(lanes, "MAX_NEWCOMER_WAIT_S", 20 if catches_up else 0.2)
    monkeypatch.setattr(lanes, "LOOK_AGAIN_S", 0)

    async def scenario():
        site, released = lanes.Lanes(), threading.Event()
        saves = [ask(site, SAVE, lambda _: released.wait(20)) for _ in range(10)]
        newcomer = ask(site, ENROL)
        done, _ = await asyncio.wait([newcomer], timeout=0.1 if catches_up else 20)
        assert bool(done) != catches_up
        released.set()
        assert await newcomer == catches_up
        await asyncio.gather(*saves)

    in_own_loop(scenario())
