"""Empties the outbox: in order within a thread and chat, and concurrently otherwise."""

import asyncio
import logging
from collections import defaultdict, deque
from functools import partial
from typing import Any

from sqlalchemy import bindparam, select
from telegram import Bot

from bot import languages
from bot.chat.letter import Letter, Post, Unreachable
from bot.chat.pacing import Pacer
from bot.engine.core import Engine, Tx
from bot.engine.people import reach, roles
from bot.store.database import retry_while_unavailable
from bot.store.tables import Outgoing, outbox, questions, sent

log = logging.getLogger(__name__)

LOAD_BATCH = 200
CALL_LIMIT = 100
GRACE_S = 2
_NEW = (
    select(outbox)
    .where(~outbox.c.parked, outbox.c.id > bindparam("after"))
    .order_by(outbox.c.id)
    .limit(LOAD_BATCH)
)


class Delivery:
    def __init__(self, engine: Engine, bot: Bot) -> None:
        self._engine = engine
        self._post = Post(engine, bot, Pacer(engine.settings.telegram_pacing), asyncio.Semaphore(CALL_LIMIT))
        self._lanes: dict[tuple[Any, ...], deque[Letter]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._in_hand: dict[int, dict[Letter, asyncio.Future[None]]] = defaultdict(dict)  # by chat

    async def run(self) -> None:
        wakeup, after = self._engine.database.wakeups["outbox"], 0
        try:
            while True:
                wakeup.clear()
                letters = await retry_while_unavailable(
                    partial(self._engine.read, partial(self._load, after))
                )
                for letter in letters:
                    self._enqueue(letter)
                    after = letter.row.id
                if len(letters) < LOAD_BATCH:
                    await wakeup.wait()
        finally:
            self._lanes.clear()
            await self.recorded(*self._in_hand)  # or they would be sent again at the next start
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def recorded(self, *chat_ids: int) -> None:
        """Waits until what these chats may already have been shown is recorded as sent."""
        in_hand = (item for chat_id in chat_ids for item in self._in_hand[chat_id].items())
        if pending := [finished for letter, finished in in_hand if letter.may_have_left]:
            await asyncio.wait(pending, timeout=GRACE_S)

    def _load(self, after: int, tx: Tx) -> list[Letter]:
        letters = []
        for row in tx.select(outbox, _NEW, after=after):
            language = row.payload.get("language") or tx.people.language(row.chat_id)
            letters.append(Letter(self._post, row, languages.reader(language, tx.settings.timezone)))
        return letters

    def _enqueue(self, letter: Letter) -> None:
        lane = (letter.row.chat_id, letter.row.thread_id or letter.urgency)
        if lane not in self._lanes:
            self._lanes[lane] = deque()
            task = asyncio.create_task(self._drain(lane))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._lanes[lane].append(letter)

    async def _drain(self, lane: tuple[Any, ...]) -> None:
        while queue := self._lanes.get(lane):
            letter = queue.popleft()
            in_hand = self._in_hand[letter.row.chat_id]
            in_hand[letter] = asyncio.get_running_loop().create_future()
            try:
                await self._deliver(letter)
            except Exception:
                log.exception("%s: message %d waits for the next start", letter.row.thread_id, letter.row.id)
            finally:
                in_hand.pop(letter).set_result(None)
        self._lanes.pop(lane, None)

    async def _deliver(self, letter: Letter) -> None:
        try:
            record = partial(_delivered, letter.row, await letter.send())
        except Unreachable:
            record = partial(_undeliverable, letter.row)
        await retry_while_unavailable(partial(self._engine.write, record))


def _delivered(row: Outgoing, message_id: int | None, tx: Tx) -> None:
    tx.delete(outbox, id=row.id)  # the former leader may have done so, and this copy counts all the same
    if message_id and row.chat_id > 0:
        if row.thread_id:
            where = {"chat_id": row.chat_id, "message_id": message_id}
            tx.put(sent, where, thread_id=row.thread_id, question_id=row.question_id)
        reach.set_reachable(tx, row.chat_id, True)


def _undeliverable(row: Outgoing, tx: Tx) -> None:
    """What still matters is parked until its reader comes back."""
    if is_menu := "menu" in row.payload:
        roles.update(tx, row.chat_id, menu=None)
    elif row.chat_id > 0:
        reach.set_reachable(tx, row.chat_id, False)
    settled = row.question_id and not tx.get(questions, id=row.question_id, state="open")
    dead_card = settled and not row.payload.get("redraws")
    if row.chat_id < 0 or is_menu or dead_card or row.payload.get("can_wait"):
        tx.delete(outbox, id=row.id)
    else:
        tx.update(outbox, {"id": row.id}, parked=True)
