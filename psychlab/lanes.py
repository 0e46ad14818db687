"""Gives each kind of request its own few threads, so that a queue of one kind delays no other."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from django.http import HttpRequest

from experiments.participation.waiting_room import SERVER_IS_BEHIND

# Nobody is enrolled while answers wait longer than this for a thread.
MAX_ANSWER_WAIT_S = 0.05
LOOK_AGAIN_S = 0.25
# After this long a newcomer is sent to the waiting page. At 5 s the page would blame their network.
MAX_NEWCOMER_WAIT_S = 4

Result = TypeVar("Result")
Work = Callable[[HttpRequest], Result]


class Lane(ThreadPoolExecutor):
    def run(self, work: Work[Result], request: HttpRequest) -> asyncio.Future[Result]:
        return asyncio.get_running_loop().run_in_executor(self, work, request)

    async def measure_wait_s(self) -> float:
        asked_s = time.monotonic()
        return await asyncio.get_running_loop().run_in_executor(self, time.monotonic) - asked_s


class Lanes:
    """Each thread keeps a database connection, so webserver.MAX_PROCESSES depends on their sum."""

    def __init__(self) -> None:
        self.answers, self.images, self.others = Lane(3), Lane(2), Lane(4)
        # These requests wait for their study's lock, so a second thread would only wait too.
        self.locking = Lane(1)
        self._newcomers = asyncio.Lock()

    async def run(self, work: Work[Result], request: HttpRequest) -> Result:
        match request.path.strip("/").split("/"):
            case ["api", "studies", _, "enrolments"]:
                return await self._enrol(work, request)
            case ["api", "participation", "bundles", _]:
                return await self.images.run(work, request)
            case ["api", "participation", "finish" | "withdrawal"]:
                return await self.locking.run(work, request)
            case ["api", "participation", _]:
                return await self.answers.run(work, request)
        return await self.others.run(work, request)

    async def _enrol(self, work: Work[Result], request: HttpRequest) -> Result:
        """Takes newcomers one at a time, and only while those under way are served at once."""
        deadline = asyncio.timeout(MAX_NEWCOMER_WAIT_S)
        try:
            async with deadline, self._newcomers:
                while await self.answers.measure_wait_s() > MAX_ANSWER_WAIT_S:
                    await asyncio.sleep(LOOK_AGAIN_S)
                deadline.reschedule(None)
                return await self.locking.run(work, request)
        except TimeoutError:
            request.META[SERVER_IS_BEHIND] = True
            return await self.others.run(work, request)
