"""The demo's servers, with what only tests need: a record of the calls, latency and faults."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from aiohttp import web

from bot.demo import provider, telegram
from bot.demo.chats import Chat, Message, Tap
from bot.demo.loopback import hang_up
from bot.demo.parameters import read_parameters
from bot.demo.refusals import Json, Malformed, Refusal

# "drop" closes the connection before the call takes effect, "lose" after it.
Fault = Literal[403, 413, 429, 500, 502, "drop", "lose"] | Refusal
# A status code and "drop" charge nothing. "lose" charges and closes the connection; "hang" charges and
# holds the reply until `release()`.
ProviderFault = int | Literal["drop", "lose", "hang"] | tuple[int, object]
DECLINES = (400, 402, 422)


class Call(NamedTuple):
    method: str
    params: Json
    time: float  # time.monotonic(), when it took effect or was refused
    status: int  # 0 when the connection was closed without a reply


class RefusedCall(NamedTuple):
    method: str
    params: Json
    reason: str


@dataclass
class _PlannedFault:
    method: str
    fault: Fault
    chat_id: int | None
    times: int
    retry_after: int


class Telegram(telegram.Telegram):
    def __init__(self, latency_s: float = 0.0) -> None:
        """`latency_s` is a round trip: half passes before a call takes effect, half before its reply."""
        super().__init__()
        self.api.latency_s = latency_s
        self.calls: list[Call] = []
        self.refused: list[RefusedCall] = []
        self.chaos: Callable[[str, Json], Fault | None] | None = None
        self._planned: list[_PlannedFault] = []

    def group(self, id: int, title: str, forum: bool = False) -> Chat:
        if id >= 0:
            raise ValueError("A group's id is negative")
        return self.api.chats.setdefault(id, Chat(id, title, forum))

    def migrate(self, group: Chat, new_id: int) -> Chat:
        """Give a group a new id, as becoming a supergroup does."""
        group.migrated_to = new_id
        return self.group(new_id, group.title, group.forum)

    def keep_files_in(self, folder: Path) -> None:
        """Local mode: getFile gives a path on disk, which isn't served."""
        get_file, required = self.api.methods["getFile"]

        def on_disk(params: Json) -> Json:
            file = get_file(params)
            path = folder / file["file_path"]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self.api.files[params["file_id"]].file.content)
            return file | {"file_path": str(path)}

        self.api.methods["getFile"] = on_disk, required

    def redeliver(self, sent: Message | Tap, *, new_update_id: bool = False) -> None:
        if sent.update is None:
            raise ValueError(f"{sent!r} was never delivered")
        if new_update_id:
            (kind,) = sent.update.keys() - {"update_id"}
            self.api.updates.add(kind, sent.update[kind])
        else:
            self.api.updates.repeat(sent.update)

    def fail(
        self, method: str, fault: Fault, *, chat_id: int | None = None, times: int = 1, retry_after: int = 1
    ) -> None:
        """Make the next calls of this method fail, for one chat or for any."""
        self._planned.append(_PlannedFault(method, fault, chat_id, times, retry_after))

    async def until(self, predicate, timeout_s=10):
        try:
            return await super().until(predicate, timeout_s)
        except TimeoutError as error:
            for call in self.refused[-3:]:
                error.add_note(repr(call))
            raise

    async def _serve_call(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        params: Json = {}
        fault = None
        try:
            params = await read_parameters(request)
            await self._travel()
            self._check_token(request)
            fault, retry_after = self._next_fault(method, params)
            response = await self._respond(method, params, fault, retry_after)
        except Refusal as refusal:
            if isinstance(refusal, Malformed) or refusal.status == 404:
                self.refused.append(RefusedCall(method, params, str(refusal)))
            response = web.json_response(refusal.reply, status=refusal.status)
        except ConnectionError:  # the caller died halfway through its request
            return hang_up(request)
        silent = fault in ("drop", "lose")
        self.calls.append(Call(method, params, time.monotonic(), 0 if silent else response.status))
        self.api.notify()
        await self._travel()
        return hang_up(request) if silent else response

    async def _respond(
        self, method: str, params: Json, fault: Fault | None, retry_after: int
    ) -> web.Response:
        match fault:
            case 429:
                raise Refusal(429, f"Too Many Requests: retry after {retry_after}", retry_after=retry_after)
            case 500:
                raise Refusal(500, "Internal Server Error")
            case 403 | 413 | 502:  # from a proxy, so it isn't JSON
                return web.Response(status=fault, text=f"<h1>{fault}</h1>", content_type="text/html")
            case Refusal():
                raise fault
            case "drop":
                return web.Response()
        return await self._call(method, params)

    def _next_fault(self, method: str, params: Json) -> tuple[Fault | None, int]:
        for plan in self._planned:
            if plan.times > 0 and plan.method == method and plan.chat_id in (None, params.get("chat_id")):
                plan.times -= 1
                return plan.fault, plan.retry_after
        return (self.chaos(method, params) if self.chaos else None), 1

    async def _serve_file(self, request: web.Request) -> web.Response:
        await self._travel()
        await self._travel()
        return await super()._serve_file(request)

    async def _travel(self) -> None:
        if self.api.latency_s:
            await asyncio.sleep(self.api.latency_s / 2)


class ProviderCall(NamedTuple):
    key: str
    body: Json
    time: float  # time.monotonic()


class Provider(provider.Provider):
    def __init__(self) -> None:
        super().__init__()
        self.calls: list[ProviderCall] = []  # every well-formed, signed call, whatever came of it
        self.charges: list[tuple[str, str]] = []  # each real charge, as (reference, amount)
        self.delay_s = 0.0  # before a call takes effect
        self.chaos: Callable[[str, Json], ProviderFault | None] | None = None  # is given the key and the body
        self._faults: deque[ProviderFault] = deque()
        self._released = asyncio.Event()

    def fail(self, fault: ProviderFault, times: int = 1) -> None:
        """Faults apply in the order given, even to a key that was already charged."""
        self._faults.extend([fault] * times)

    def release(self) -> None:
        """Send the replies that hang now."""
        self._released.set()
        self._released.clear()

    async def _pay(self, request: web.Request, key: str, raw: bytes, body: Json) -> web.Response:
        self.calls.append(ProviderCall(key, body, time.monotonic()))
        if self.down:
            return await super()._pay(request, key, raw, body)
        fault = self._faults.popleft() if self._faults else self.chaos(key, body) if self.chaos else None
        if self.delay_s:
            await asyncio.sleep(self.delay_s)
        if fault == "drop":
            return hang_up(request)
        if isinstance(fault, tuple):  # a status and a JSON body, with no charge
            return web.json_response(fault[1], status=fault[0])
        if isinstance(fault, int):
            if fault in DECLINES:
                self._outcomes.setdefault(key, (raw, fault))
            return provider.reply(fault, "declined" if fault in DECLINES else "failed")
        response = self._charge_once(key, raw, body)
        if fault == "hang":
            await self._released.wait()
        return hang_up(request) if fault == "lose" else response

    def _charge_once(self, key: str, raw: bytes, body: Json) -> web.Response:
        if key not in self._outcomes:
            self.charges.append((body["reference"], body["amount"]))
        return super()._charge_once(key, raw, body)
