"""Shares out worker processes, for work that would hold the interpreter lock and with it everyone's taps."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from bot.engine.worker_process import WorkerProcess
from flows.bounds import Limits, OverLimit
from flows.text import Text

IDLE_LIMIT = 2
RETIRE_AFTER_S = 10  # a long job leaves its process large, and starting another costs little beside it
JAMMED_AFTER_S = 120


@dataclass(eq=False)
class Lane:
    """A kind of work with processes of its own, so that it never waits for another kind."""

    name: str
    places: int
    limits: Limits


REPLIES = Lane("replies", 3, Limits(time_s=180))  # what someone is waiting for in the chat
BANK = Lane("bank", 2, Limits(time_s=180))


class Processes:
    """Starts its processes at first use, so that a bot that needs none pays for none."""

    def __init__(self, alert: Callable[[int | None, Text], Awaitable[None]]) -> None:
        """`alert` is told whose job passed a limit, and what they were told."""
        self._alert = alert
        self._idle: list[WorkerProcess] = []
        self._busy: set[WorkerProcess] = set()
        self._places: dict[Lane, asyncio.Semaphore] = {}
        self._turns: defaultdict[tuple[Lane, int | None], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._waiting: list[tuple[float, Lane]] = []  # for a place, and since when

    async def run[T, *Args](
        self, function: Callable[[*Args], T], *args: *Args, lane: Lane = REPLIES, sender_id: int | None = None
    ) -> T:
        """Raises OverLimit past the lane's limits. Cancelling it kills the job."""
        try:
            # One job for each person at a time, so that nobody can take every place.
            async with self._turns[lane, sender_id], self._place(lane):
                return await self._call(partial(function, *args), lane.limits)
        except OverLimit as refusal:
            await self._alert(sender_id, refusal.text)
            raise

    def jammed(self) -> list[str]:
        """The lanes in which a job has long been waiting behind other people's."""
        now = time.monotonic()
        return sorted({lane.name for since, lane in self._waiting if now - since > JAMMED_AFTER_S})

    def close(self) -> None:
        for worker in [*self._idle, *self._busy]:
            worker.kill()

    @asynccontextmanager
    async def _place(self, lane: Lane) -> AsyncIterator[None]:
        places = self._places.setdefault(lane, asyncio.Semaphore(lane.places))
        self._waiting.append(waiter := (time.monotonic(), lane))
        try:
            await places.acquire()
        finally:
            self._waiting.remove(waiter)
        try:
            yield
        finally:
            places.release()

    async def _call[T](self, job: Callable[[], T], limits: Limits) -> T:
        self._idle = [worker for worker in self._idle if worker.alive]
        worker = self._idle.pop() if self._idle else WorkerProcess()
        self._busy.add(worker)
        started, reusable = time.monotonic(), False
        try:
            outcome = await worker.call(job, limits)
            reusable = time.monotonic() - started < RETIRE_AFTER_S
        finally:
            self._busy.remove(worker)
            if reusable and len(self._idle) < IDLE_LIMIT:
                self._idle.append(worker)
            else:
                worker.kill()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome
