"""Callers who wait for their threads to end. One query serves them all, and only when there is news."""

import asyncio
import resource
from contextlib import suppress
from functools import partial

from bot.api.calls import Desk, Failure
from bot.engine import programs
from bot.engine.core import Tx
from bot.store.database import retry_while_unavailable

WAITER_LIMIT = 5000
SPARE_FILES = 512  # for the database, Telegram and the flows
REST_S = 0.1  # between two queries, however many threads end


def _room() -> int:
    """Each waiter is an open file, of which a process often gets only 1,024 unless it asks for more."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = WAITER_LIMIT + SPARE_FILES
    granted = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < granted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (granted, hard))
    return max(granted - SPARE_FILES, granted // 2)


class Waiters:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._room = desk, _room()
        self._waiting: dict[asyncio.Event, tuple[str, int]] = {}  # the thread, and the token's id
        self._wakeup = desk.engine.database.wakeups["callers"]
        self.rounds = 0

    async def wait(self, thread_id: str, token_id: int, wait_s: float, since: int) -> None:
        """`since` is what `rounds` was before the caller saw that the thread had not ended."""
        if len(self._waiting) >= self._room:
            raise Failure(429, f"{self._room} callers are waiting already.", "wait", retry_s=5)
        self._waiting[news := asyncio.Event()] = thread_id, token_id
        if since != self.rounds:  # it may have ended just then
            self._wakeup.set()
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(news.wait(), wait_s)
        finally:
            del self._waiting[news]

    async def run(self) -> None:
        while await self._wakeup.wait():
            self._wakeup.clear()
            self.rounds += 1
            if waiting := dict(self._waiting):
                for news in await retry_while_unavailable(partial(self._desk.read, partial(_due, waiting))):
                    news.set()
                await asyncio.sleep(REST_S)

    def release(self) -> None:
        """As the bot stops, each gets its thread as it stands, and not a broken connection."""
        for news in self._waiting:
            news.set()


def _due(waiting: dict[asyncio.Event, tuple[str, int]], tx: Tx) -> list[asyncio.Event]:
    ended = programs.ended(tx, {thread_id for thread_id, _token_id in waiting.values()})
    shut_out = programs.shut_out(tx, {token_id for _thread_id, token_id in waiting.values()})
    return [news for news, (thread, token) in waiting.items() if thread in ended or token in shut_out]
