"""Empties the outbox: in order within a thread and chat, and concurrently otherwise."""

import asyncio
import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sqlalchemy import bindparam, select
from telegram import Bot

from bot import languages
from bot.chat.letter import Letter, Withheld
from bot.chat.post import Post, Unreachable
from bot.engine import intentions
from bot.engine.core import Engine, Tx
from bot.engine.outbox import tell
from bot.engine.people import reach, roles
from bot.rates import Allowance
from bot.store import audit
from bot.store.database import retry_while_unavailable
from bot.store.tables import Outgoing, outbox, questions, sent
from flows.text import _, join, plain

type Lane = tuple[int, str | int]
log = logging.getLogger(__name__)

LOAD_BATCH = 200
REPORTS_AN_HOUR = 3  # for each chat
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
        self._post = Post(engine, bot)
        self._reports = Allowance(REPORTS_AN_HOUR, 3600)
        self._lanes: dict[Lane, deque[Letter]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._in_hand: dict[int, dict[Letter, asyncio.Future[None]]] = defaultdict(dict)  # by chat

    async def run(self) -> None:
        wakeup, after = self._engine.database.wakeups["outbox"], 0
        try:
            while True:
                wakeup.clear()
                as_of = time.monotonic()
                letters = await retry_while_unavailable(
                    partial(self._engine.read, partial(self._load, after, as_of))
                )
                if letters:  # a revocation or a decision always comes with messages
                    self._post.outdated_at = max(self._post.outdated_at, as_of)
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
        if pending := [finished for letter, finished in in_hand if letter.envelope.may_have_left]:
            await asyncio.wait(pending, timeout=GRACE_S)

    def _load(self, after: int, as_of: float, tx: Tx) -> list[Letter]:
        letters = []
        for row in tx.select(outbox, _NEW, after=after):
            language = row.payload.get("language") or tx.people.language(row.chat_id)
            letters.append(Letter(self._post, row, languages.reader(language, tx.settings.timezone)))
            # Left unchecked, it fails again on its way out, where that is reported and stops no other.
            with suppress(LookupError, TypeError):
                letters[-1].check(as_of, tx)
        return letters

    def _enqueue(self, letter: Letter) -> None:
        lane = (letter.row.chat_id, letter.row.thread_id or letter.envelope.urgency)
        if lane not in self._lanes:
            self._lanes[lane] = deque()
            task = asyncio.create_task(self._drain(lane))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._lanes[lane].append(letter)

    async def _drain(self, lane: Lane) -> None:
        while queue := self._lanes.get(lane):
            letter = queue.popleft()
            in_hand = self._in_hand[letter.row.chat_id]
            in_hand[letter] = asyncio.get_running_loop().create_future()
            try:
                await self._deliver(letter)
            except Exception:
                log.exception("message %d could not be recorded", letter.row.id)
                await self._write(partial(_discard, letter.row))
            finally:
                in_hand.pop(letter).set_result(None)
        self._lanes.pop(lane, None)

    async def _deliver(self, letter: Letter) -> None:
        row = letter.row
        try:
            message_id, failure = await letter.send()
        except Withheld:
            await self._write(lambda tx: intentions.withhold(tx, row))
            return
        except Unreachable as error:
            log.info("chat %d can't be reached: %s", row.chat_id, error)
            # People are shown as unreachable in /people, and their messages wait. A group has neither.
            record, failure = partial(_undeliverable, row), str(error) if row.chat_id < 0 else None
        else:
            record = partial(_delivered, row, message_id, failure)
        alert = bool(failure) and not row.payload.get("is_report") and self._reports.take(row.chat_id)

        def finish(tx: Tx) -> None:
            record(tx)
            if failure:
                _report(tx, row, failure, alert=alert)

        await self._write(finish)
        if "with_card" in row.payload:  # the card that follows depends on how its file fared
            self._post.outdated_at = time.monotonic()

    async def _write(self, work: Callable[[Tx], None]) -> None:
        await retry_while_unavailable(partial(self._engine.write, work))


def _discard(row: Outgoing, tx: Tx) -> None:
    tx.delete(outbox, id=row.id)


def _report(tx: Tx, row: Outgoing, failure: str, *, alert: bool) -> None:
    reader = tx.people.name_and_id(row.chat_id) if row.chat_id > 0 else _("group {id}", id=row.chat_id)
    what = _("A message to {reader} could not be sent: {cause}", reader=reader, cause=failure)
    audit.record(tx, "unsent", what, thread_id=row.thread_id)
    if alert:
        about = _("It was about {thread}.", thread=row.thread_id) if row.thread_id else None
        others = _("The audit trail lists every such message.")
        tell(tx, tx.people.admins, join([join([plain("⚠️"), what], " "), about, others]), is_report=True)


def _delivered(row: Outgoing, message_id: int | None, failure: str | None, tx: Tx) -> None:
    tx.delete(outbox, id=row.id)  # the former leader may have done so, and this copy counts all the same
    if "with_card" in row.payload and row.payload.get("attachment"):
        intentions.note_file(tx, row, arrived=not failure)
    if message_id and row.chat_id > 0:
        if row.thread_id:
            where = {"chat_id": row.chat_id, "message_id": message_id}
            is_answer = bool(row.payload.get("is_answer"))
            tx.put(
                sent,
                where,
                thread_id=row.thread_id,
                question_id=row.question_id,
                is_answer=is_answer,
                with_card=row.payload.get("with_card"),
            )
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
