"""A provider's HTTP endpoint."""

import asyncio
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from urllib.parse import urlsplit

import aiohttp
from standardwebhooks import Webhook

from flows.kit import Stuck
from flows.payment.ledger import Books, Entry, Ledger, State
from flows.payment.payment import fields
from flows.payment.rails.base import ProviderError, Rail
from flows.text import _, join, plain

DECLINES = (400, 402, 422)
KEY_MEMORY_S = 24 * 3600  # the least that a provider must remember a key
PARALLEL_CALLS = 8
REPLY_LIMIT_BYTES = 1 << 20
WRONG_SETTING = {
    400: "PAYMENT_SECRET, PAYMENT_URL",  # unless it gives a reason, which makes it a decline
    401: "PAYMENT_SECRET",
    403: "PAYMENT_SECRET",
    404: "PAYMENT_URL",
    405: "PAYMENT_URL",
}
NOT_YET = ("pending", "processing")
# As the status in a 2xx, these contradict it.
FAILED = ("failed", "error", "declined", "rejected", "cancelled", "canceled")
NEVER_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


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
        if entry.state not in ("cleared", "unknown") or entry.held:
            return None
        tried_at = entry.tried_at or ledger.now
        if entry.state == "unknown" and (
            ledger.now - tried_at >= KEY_MEMORY_S or entry.provider != self.provider
        ):
            ledger.move([entry], "doubt")  # the key may mean nothing to the provider now
            return None
        return entry if ledger.release(entry, tried_at=tried_at, provider=self.provider) else None

    async def _pay(self, books: Books, entry: Entry) -> None:
        first_try = entry.state == "cleared"
        nothing_left = partial(_record, entry, "cleared" if first_try else None, tried_at=None)
        try:
            status, reply = await self._post(entry)
        except NEVER_CONNECTED as error:
            await books(nothing_left)
            raise ProviderError(f"can't connect to the provider ({type(error).__name__})") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ProviderError(f"no answer from the provider ({type(error).__name__})") from None
        reason = _said(reply, "message", "reason", "detail", "error")
        if 200 <= status < 300:
            progress = (_said(reply, "status") or "").lower()
            state: State = "accepted" if status == 202 or progress in NOT_YET else "paid"
            await books(partial(_record, entry, "doubt" if progress in FAILED else state))
        elif status in WRONG_SETTING and not (status in DECLINES and reason):
            await books(nothing_left)
            check = _(
                "The provider answered HTTP {status}. Check {setting}.",
                status=status,
                setting=plain(WRONG_SETTING[status]),
            )
            raise Stuck(join([check, _("No money was sent.") if first_try and not entry.row else None], " "))
        elif status in DECLINES:
            # After an attempt with no answer, a decline may only mean that the money is already gone.
            note = reason or f"HTTP {status}"
            await books(partial(_record, entry, "declined" if first_try else "doubt", note=note))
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
            trust_env=self._url.startswith("https://"),  # for HTTPS_PROXY
        )
        async with self._session.post(
            self._url, data=body, headers=headers, allow_redirects=False
        ) as response:
            reply = b""
            async for part in response.content.iter_any():
                if len(reply := reply + part) > REPLY_LIMIT_BYTES:
                    raise ProviderError("the provider's answer is too long to be read")
            return response.status, reply


def _record(entry: Entry, state: State | None, ledger: Ledger, **columns: object) -> None:
    if state and (now := ledger.entry(entry.reference)).state == "unknown":
        ledger.move([now], state, **columns)


def _said(reply: bytes, *keys: str) -> str | None:
    """The text under the first of these keys in a JSON body."""
    try:
        said = json.loads(reply)
        while isinstance(said, dict):
            said = next((said[key] for key in keys if key in said), None)
    except ValueError, RecursionError:
        return None
    return (
        visible[:200] if isinstance(said, str) and (visible := " ".join(said.split())).isprintable() else None
    )
