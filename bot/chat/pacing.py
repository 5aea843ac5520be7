"""Rate limits: Telegram's on what we send, and ours on what people send us."""

import asyncio
import heapq
import itertools
import math
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager

# (messages a second, burst). A burst and a whole period's worth stay inside Telegram's limit together.
PRIVATE_CHAT = (1.0, 3)
GROUP = (17 / 60, 3)
OVERALL = (25.0, 5)


class _Bucket:
    def __init__(self, rate: float, burst: float) -> None:
        self._rate, self._burst = rate, burst
        self._tokens, self._at = burst, time.monotonic()

    def wait_s(self) -> float:
        now = time.monotonic()
        self._tokens, self._at = min(self._burst, self._tokens + (now - self._at) * self._rate), now
        return max(0.0, (1 - self._tokens) / self._rate)

    def take(self) -> None:
        self.wait_s()
        self._tokens -= 1


class _Gate:
    """Lets waiters through one at a time, the most urgent first."""

    def __init__(self, rate: float, burst: float) -> None:
        self._bucket = _Bucket(rate, burst)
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


class Allowance:
    """So many of something per period, for each of a bounded number of keys."""

    KEY_LIMIT = 10_000

    def __init__(self, count: int, period_s: float) -> None:
        self._limit = (count / period_s, count)
        self._buckets: OrderedDict[Hashable, _Bucket] = OrderedDict()

    def take(self, key: Hashable = None) -> bool:
        bucket = self._buckets[key] = self._buckets.pop(key, _Bucket(*self._limit))
        if len(self._buckets) > self.KEY_LIMIT:
            self._buckets.popitem(last=False)
        if allowed := bucket.wait_s() == 0:
            bucket.take()
        return allowed
