"""Handles stored updates: brakes first, each person's messages in order, and taps at once."""

import asyncio
import inspect
import logging
from collections import deque
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy import bindparam, select, text
from telegram import Bot, Update
from telegram.error import BadRequest, TelegramError

from bot.chat import albums, rendering
from bot.chat.client import back_off, reason
from bot.chat.delivery import Delivery
from bot.chat.routes import require, route
from bot.chat.turn import Effect, Routes, Turn, split_command
from bot.engine import outbox
from bot.engine.core import Engine, Tx
from bot.engine.values import clip
from bot.store.database import retry_while_unavailable
from bot.store.tables import Incoming, inbox
from flows.text import Refusal, Text, _

log = logging.getLogger(__name__)

LOAD_BATCH = 200
ATTEMPTS = 3
NETWORK_ATTEMPTS = 10
_NEW = (
    select(inbox)
    .where(text("state = 'new'"), inbox.c.id > bindparam("after"))
    .order_by(inbox.c.id)
    .limit(LOAD_BATCH)
)


class Dispatcher:
    def __init__(self, engine: Engine, bot: Bot, routes: Routes, delivery: Delivery) -> None:
        self._engine = engine
        self._bot = bot
        self._routes = routes
        self._delivery = delivery
        self._lanes: dict[int, deque[Incoming]] = {}
        self._braking: asyncio.Task[None] | None = None  # the latest brake, which follows the earlier ones
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        wakeup, after = self._engine.database.wakeups["inbox"], 0
        try:
            while True:
                wakeup.clear()
                rows = await retry_while_unavailable(partial(self._engine.read, partial(_new_after, after)))
                for row in rows:
                    self._enqueue(row)
                    after = row.id
                if len(rows) < LOAD_BATCH:
                    await wakeup.wait()
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _is_brake(self, row: Incoming) -> bool:
        command = self._routes.commands.get(split_command(row.payload.get("message", {}).get("text", ""))[0])
        return bool(command and command.is_brake)

    async def apply_stored_brakes(self) -> None:
        """Any worker may, since an update is handled only once."""
        stored = await retry_while_unavailable(
            lambda: self._engine.read(lambda tx: tx.find(inbox, state="new"))
        )
        for row in sorted(stored, key=lambda row: row.id):
            if self._is_brake(row):
                await self._brake(row, None)

    async def _brake(self, row: Incoming, earlier: asyncio.Task[None] | None) -> None:
        """Ahead of its sender's other messages. If it fails for want of them, it has its turn after them."""
        if earlier:
            await asyncio.wait([earlier])
        with suppress(Exception):
            turn = self._turn([row], deque())
            commit = partial(_commit, turn, await self._prepare(turn))
            await retry_while_unavailable(partial(self._engine.write, commit))

    def _turn(self, rows: list[Incoming], following: deque[Incoming]) -> Turn:
        update = Update.de_json(rows[0].payload, self._bot)
        return Turn(self._engine, self._bot, self._routes, rows, update, following)

    def _enqueue(self, row: Incoming) -> None:
        if self._is_brake(row):
            self._braking = self._spawn(self._brake(row, self._braking))
        if "callback_query" in row.payload:
            self._spawn(self._handle(row, deque()))
        elif row.sender_id in self._lanes:
            self._lanes[row.sender_id].append(row)
        else:
            self._lanes[row.sender_id] = deque([row])
            self._spawn(self._drain(row.sender_id))

    async def _drain(self, sender_id: int) -> None:
        lane = self._lanes[sender_id]
        while lane:
            await self._handle(lane.popleft(), lane)
        del self._lanes[sender_id]

    async def _handle(self, row: Incoming, following: deque[Incoming]) -> None:
        if self._braking and not self._braking.done():
            await asyncio.wait([self._braking])
        rows, failures = [row], 0
        while True:
            try:
                return await retry_while_unavailable(partial(self._take_turn, self._turn(rows, following)))
            except Exception as error:
                failures += 1
                log.exception(
                    "update %d failed%s",
                    row.id,
                    f" ({reason(error)})" if isinstance(error, TelegramError) else "",
                )
                if failures >= (NETWORK_ATTEMPTS if isinstance(error, TelegramError) else ATTEMPTS):
                    await retry_while_unavailable(partial(self._engine.write, partial(_set_aside, rows)))
                    tap = row.payload.get("callback_query")
                    return await self._answer(tap["id"], None, alert=False) if tap else None
                await asyncio.sleep(min(0.1 * 2**failures, 10))

    async def _take_turn(self, turn: Turn) -> None:
        refused = False
        try:
            said = await self._engine.write(partial(_commit, turn, await self._prepare(turn)))
        except Refusal as refusal:
            text, refused = refusal.text, True
            said = await self._engine.write(partial(_commit, turn, lambda tx: text))
        if tap := turn.update.callback_query:
            await self._answer(tap.id, said, alert=refused)

    async def _prepare(self, turn: Turn) -> Effect:
        handler: Any
        await albums.gather(turn)
        handler, role = route(turn)
        if turn.update.message and (turn.update.message.reply_to_message or not turn.name):
            await self._delivery.recorded(turn.sender_id)
        if inspect.iscoroutinefunction(handler):
            await self._engine.read(partial(require, turn, role))
            effect: Effect = await handler(turn)
        else:
            effect = lambda tx: handler(tx, turn)  # noqa: E731

        def checked(tx: Tx) -> Text | None:
            require(turn, role, tx)
            return effect(tx)

        return checked

    async def _answer(self, tap_id: str, said: str | None, *, alert: bool) -> None:
        """Past the outbox: the vote is committed, and an answer is of no use later."""
        for failures in range(ATTEMPTS):
            try:
                with suppress(BadRequest):  # the tap is too old
                    await self._bot.answer_callback_query(tap_id, said, show_alert=alert or None)
                return
            except TelegramError as error:
                await back_off(error, failures)


def _new_after(after: int, tx: Tx) -> list[Incoming]:
    return tx.select(inbox, _NEW, after=after)


def _mark(tx: Tx, rows: list[Incoming], **values: Any) -> bool:
    return all([tx.update(inbox, {"id": row.id, "state": "new"}, **values) for row in rows])  # noqa: C419


def _commit(turn: Turn, effect: Effect, tx: Tx) -> str | None:
    """Returns the answer to a tap."""
    if not _mark(tx, turn.rows, state="handled", payload=None) or not (text := effect(tx)):
        return None
    if turn.update.callback_query:
        return clip(tx.people.reader(turn.sender_id).show(text), rendering.ANSWER_LIMIT)
    turn.reply(tx, text)
    return None


def _set_aside(rows: list[Incoming], tx: Tx) -> None:
    if _mark(tx, rows, state="failed", payload=None):
        sender_id = rows[0].sender_id
        outbox.tell(
            tx,
            [sender_id],
            _("Something went wrong on my side, and I could not act on that. Please try again."),
        )
        alarm = _(
            "⚠️ I set aside update {id} from {name}, which kept failing. The log has the cause.",
            id=rows[0].id,
            name=tx.people.name_and_id(sender_id),
        )
        outbox.tell(tx, tx.people.admins, alarm)
