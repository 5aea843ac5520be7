"""A provider's HTTP endpoint."""

import asyncio
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Literal
from urllib.parse import urlsplit

import aiohttp
from standardwebhooks import Webhook

from flows.kit import Hold
from flows.payment.ledger import Books, Entry, Ledger
from flows.payment.payment import fields
from flows.payment.rails.base import ProviderError, Rail
from flows.text import _

DECLINES = (400, 402, 422)
KEY_MEMORY_S = 24 * 3600  # the least that a provider must remember a key
PARALLEL_CALLS = 8
REPLY_LIMIT = 4096


class HttpRail(Rail):
    def __init__(self, url: str, secret: str, timeout_s: float) -> None:
        self._url = url
        self.provider = urlsplit(url).hostname
        self._signer = Webhook(secret)
        self._timeout = aiohttp.ClientTimeout(total=timeout_s)
        self._session: aiohttp.ClientSession | None = None

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def send(self, books: Books, entries: list[Entry]) -> None:
        # Untried rows go first, so that rows that keep failing hold up no others.
        waiting = iter(sorted(entries, key=lambda entry: entry.state == "unknown"))
        callers = [self._work_through(books, waiting) for _caller in entries[:PARALLEL_CALLS]]
        for result in await asyncio.gather(*callers, return_exceptions=True):
            if isinstance(result, BaseException):
                raise result

    async def _work_through(self, books: Books, waiting: Iterator[Entry]) -> None:
        for entry in waiting:
            if before := await books(partial(self._begin, entry.reference)):
                await self._pay(books, before)

    def _begin(self, reference: str, ledger: Ledger) -> Entry | None:
        """Writes down that the money may leave, before it can. Returns the entry as it was."""
        entry = ledger.entry(reference)
        if entry.state not in ("cleared", "unknown"):
            return None
        if ledger.paused:
            raise Hold(_("An admin has paused all payments."))
        if entry.state == "cleared":
            ledger.move([entry], "unknown", tried_at=ledger.now, provider=self.provider)
        elif ledger.now - (entry.tried_at or 0) >= KEY_MEMORY_S or entry.provider != self.provider:
            ledger.move([entry], "doubt")  # the key may mean nothing to the provider now
            return None
        return entry

    async def _pay(self, books: Books, entry: Entry) -> None:
        first_try = entry.state == "cleared"
        try:
            status, reply = await self._post(entry)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            if first_try:  # nothing was sent, so it can still be cancelled
                await books(partial(_record, entry, "cleared", tried_at=None))
            raise ProviderError(f"can't connect to the provider ({type(error).__name__})") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ProviderError(f"no answer from the provider ({type(error).__name__})") from None
        if 200 <= status < 300:
            await books(partial(_record, entry, "paid"))
        elif status in DECLINES:
            # After an attempt with no answer, a decline may only mean that the money is already gone.
            await books(
                partial(_record, entry, "declined" if first_try else "doubt", note=_reason(status, reply))
            )
        else:
            raise ProviderError(f"the provider answered HTTP {status}")

    async def _post(self, entry: Entry) -> tuple[int, bytes]:
        body = json.dumps({"reference": entry.reference} | fields(entry.payment))
        now = datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "Idempotency-Key": entry.key,
            "webhook-id": entry.key,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(entry.key, now, body),
        }
        self._session = self._session or aiohttp.ClientSession(
            timeout=self._timeout,
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        async with self._session.post(
            self._url, data=body, headers=headers, allow_redirects=False
        ) as response:
            return response.status, await response.content.read(REPLY_LIMIT)


def _record(
    entry: Entry, state: Literal["cleared", "paid", "declined", "doubt"], ledger: Ledger, **columns: object
) -> None:
    if ledger.entry(entry.reference).state == "unknown":
        ledger.move([entry], state, **columns)


def _reason(status: int, reply: bytes) -> str:
    try:
        said = json.loads(reply)
        while isinstance(said, dict):
            said = next((said[key] for key in ("message", "reason", "detail", "error") if key in said), None)
    except (ValueError, RecursionError):
        said = None
    return said[:200] if isinstance(said, str) and said.isprintable() and said else f"HTTP {status}"
