"""Updates on their way to the bot, by long polling or by webhook."""

import asyncio
import contextlib
import time
from collections import OrderedDict, defaultdict
from itertools import count, islice

import aiohttp

from bot.demo.refusals import Json, Refusal

TAP_LIFETIME_S = 150
WEBHOOK_RETRY_S = 0.1


class Updates:
    def __init__(self) -> None:
        self.allowed: list[str] = []  # empty means every kind
        self.webhook_url = ""
        self.last_error: Json = {}  # of the webhook
        self._ids = count(500_001)
        self._pending: OrderedDict[int, tuple[Json, float]] = OrderedDict()
        self._repeats: list[Json] = []
        self._poller = asyncio.Event()
        self._deliveries: set[asyncio.Task[None]] = set()
        self._chat_turns: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._session: aiohttp.ClientSession | None = None
        self._one_way_s = 0.0

    def __len__(self) -> int:
        return len(self._pending) + len(self._repeats)

    def add(self, kind: str, content: Json) -> Json | None:
        if self.allowed and kind not in self.allowed:
            return None
        update_id = next(self._ids)
        update = {"update_id": update_id, kind: content}
        self._pending[update_id] = update, time.monotonic()
        self._announce(update)
        return update

    def repeat(self, update: Json) -> None:
        """Hand an update over once more, whatever the bot has confirmed."""
        if not self.webhook_url:
            self._repeats.append(update)
        self._announce(update)

    def clear(self) -> None:
        self._pending.clear()
        self._repeats.clear()

    async def poll(self, offset: int, limit: int, timeout_s: float) -> list[Json]:
        self._refuse_beside_webhook()
        while self._pending and (
            len(self._pending) > -offset if offset < 0 else next(iter(self._pending)) < offset
        ):
            self._pending.popitem(last=False)
        self._drop_old_taps(limit)
        # As at Telegram, it is the earlier of two pollers that gets the conflict.
        self._poller.set()
        self._poller = woken = asyncio.Event()
        if not self and timeout_s > 0:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(timeout_s):
                    await woken.wait()
            self._refuse_beside_webhook()
            if self._poller is not woken:
                raise Refusal(409, "Conflict: terminated by other getUpdates request")
        repeats, self._repeats = self._repeats[:limit], self._repeats[limit:]
        return repeats + [update for update, _ in islice(self._pending.values(), limit - len(repeats))]

    async def set_webhook(self, url: str, secret: str = "", one_way_s: float = 0.0) -> None:
        """An empty address goes back to polling."""
        former_deliveries, former_session = [*self._deliveries], self._session
        for delivery in former_deliveries:
            delivery.cancel()
        # Before any wait, so that nobody sees a moment without a webhook between two.
        self.webhook_url, self._one_way_s, self._session = url, one_way_s, None
        if url:
            self._session = aiohttp.ClientSession(
                headers={"X-Telegram-Bot-Api-Secret-Token": secret} if secret else {},
                timeout=aiohttp.ClientTimeout(total=60),
            )
            self._poller.set()
            for update, _ in self._pending.values():
                self._announce(update)
        await asyncio.gather(*former_deliveries, return_exceptions=True)
        if former_session:
            await former_session.close()

    def _refuse_beside_webhook(self) -> None:
        if self.webhook_url:
            raise Refusal(409, "Conflict: can't use getUpdates method while webhook is active")

    def _drop_old_taps(self, limit: int) -> None:
        for update, added_at in list(islice(self._pending.values(), limit)):
            if "callback_query" in update and time.monotonic() - added_at > TAP_LIFETIME_S:
                del self._pending[update["update_id"]]

    def _announce(self, update: Json) -> None:
        if not self.webhook_url:
            self._poller.set()
            return
        delivery = asyncio.create_task(self._deliver(update))
        self._deliveries.add(delivery)
        delivery.add_done_callback(self._deliveries.discard)

    async def _deliver(self, update: Json) -> None:
        message = update.get("message") or update.get("edited_message") or update["callback_query"]["message"]
        async with self._chat_turns[message["chat"]["id"]]:
            while not await self._post(update):
                await asyncio.sleep(WEBHOOK_RETRY_S)
        self._pending.pop(update["update_id"], None)

    async def _post(self, update: Json) -> bool:
        assert self._session
        await asyncio.sleep(self._one_way_s)
        try:
            async with self._session.post(self.webhook_url, json=update, allow_redirects=False) as response:
                await asyncio.sleep(self._one_way_s)
                if response.status == 200:
                    return True
                cause = f"Wrong response from the webhook: {response.status} {response.reason}"
        except aiohttp.ClientError, TimeoutError:
            cause = "Connection refused"
        self.last_error = {"last_error_date": int(time.time()), "last_error_message": cause}
        return False
