"""Telegram's rate limits on what we send."""

import asyncio
import heapq
import itertools
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.rates import Bucket

# (messages a second, burst). A burst and a whole period's worth stay inside Telegram's limit together.
PRIVATE_CHAT = (1.0, 3)
GROUP = (17 / 60, 3)
OVERALL = (25.0, 5)


class _Gate:
    """Lets waiters through one at a time, the most urgent first."""

    def __init__(self, rate: float, burst: float) -> None:
        self._bucket = Bucket(rate, burst)
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._order = itertools.count()
        self._busy = False
        self.closed_until = 0.0

    @asynccontextmanager
    async def turn(self, urgency: int) -> AsyncIterator[None]:
        ticket = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (urgency, next(self._order), ticket))
        if not self._busy:
            self._admit()
        try:
            await ticket
            yield
            self._bucket.take()
        finally:
            if not ticket.cancelled():  # it was admitted, even if its task was cancelled just then
                self._admit()

    def _admit(self) -> None:
        while self._waiting and self._waiting[0][2].cancelled():
            heapq.heappop(self._waiting)
        self._busy = bool(self._waiting)
        if not self._waiting:
            return
        if (wait_s := max(self._bucket.wait_s(), self.closed_until - time.monotonic())) > 0:
            asyncio.get_running_loop().call_later(wait_s, self._admit)
        else:
            heapq.heappop(self._waiting)[2].set_result(None)


class Pacer:
    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._overall = _Gate(*OVERALL)
        self._chats: dict[int, _Gate] = {}

    def _gate(self, chat_id: int) -> _Gate:
        if chat_id not in self._chats:
            limit = (PRIVATE_CHAT if chat_id > 0 else GROUP) if self._enabled else (1, math.inf)
            self._chats[chat_id] = _Gate(*limit)
        return self._chats[chat_id]

    @asynccontextmanager
    async def turn(self, chat_id: int, urgency: int) -> AsyncIterator[None]:
        """The lowest `urgency` goes first. A block that raises gives its turn to the next."""
        gate = self._gate(chat_id)
        if self._enabled:
            async with gate.turn(urgency), self._overall.turn(urgency):
                yield
        elif gate.closed_until > time.monotonic():
            async with gate.turn(urgency):
                yield
        else:
            yield

    def hold(self, chat_id: int, seconds: float) -> None:
        """A 429 holds up its own chat alone."""
        self._gate(chat_id).closed_until = time.monotonic() + seconds
