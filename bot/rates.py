"""Counts how often something happens, in this process."""

import time
from collections import OrderedDict
from collections.abc import Hashable


class Bucket:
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


class Allowance:
    """So many of something per period, for each of a bounded number of keys."""

    KEY_LIMIT = 10_000

    def __init__(self, count: int, period_s: float) -> None:
        self._limit = (count / period_s, count)
        self._buckets: OrderedDict[Hashable, Bucket] = OrderedDict()

    def take(self, key: Hashable = None) -> bool:
        bucket = self._buckets[key] = self._buckets.pop(key, Bucket(*self._limit))
        if len(self._buckets) > self.KEY_LIMIT:
            self._buckets.popitem(last=False)
        if allowed := bucket.wait_s() == 0:
            bucket.take()
        return allowed

    def wait_s(self, key: Hashable = None) -> float:
        """After a `take` that was refused: until the next one would pass."""
        return self._buckets[key].wait_s()
