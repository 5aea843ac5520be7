"""Work that falls due by the clock. The due times are in rows; APScheduler only says when to look."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from functools import partial

from apscheduler.schedulers.asyncio import AsyncIOScheduler
from sqlalchemy import Column, func, select

from bot.engine import outbox, purge, threads
from bot.engine.approvals import cards, questions
from bot.engine.core import Engine, Tx
from bot.engine.people import delegation
from bot.store import audit, tables
from bot.store.database import Unavailable
from bot.store.tables import Question
from flows.text import Text, _, bold, join, plain, plural

log = logging.getLogger(__name__)

BATCH = 50
LISTED = 8
DIGEST_HOUR = 8


class Sweeps:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._unscrubbed = True  # an earlier process may have died between deleting and scrubbing
        self._running: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        scheduler = AsyncIOScheduler(
            timezone=UTC, job_defaults={"misfire_grace_time": None, "coalesce": True}
        )
        for sweep in (self.retry, self.chase, self.purge):
            interval_s = self._engine.settings.sweep_interval
            scheduler.add_job(
                self._start, "interval", [sweep], seconds=interval_s, next_run_time=datetime.now(UTC)
            )
        scheduler.start()
        try:
            await self._follow_clock(scheduler)
        finally:
            scheduler.shutdown(wait=False)
            for task in self._running.values():
                task.cancel()

    async def _follow_clock(self, scheduler: AsyncIOScheduler) -> None:
        """APScheduler plans by the wall clock, and setting that back, even briefly, puts every sweep off."""
        while True:
            await asyncio.sleep(1)
            for job in scheduler.get_jobs():
                if job.next_run_time > datetime.now(UTC) + job.trigger.interval:
                    job.modify(next_run_time=datetime.now(UTC))
            scheduler.wakeup()

    async def _start(self, sweep: Callable[[], Awaitable[None]]) -> None:
        async def guarded() -> None:
            try:
                await sweep()
            except Unavailable as error:
                log.warning("the %s sweep must wait: %s", sweep.__name__, error)
            except Exception:
                log.exception("the %s sweep failed", sweep.__name__)

        if not (task := self._running.get(sweep.__name__)) or task.done():
            self._running[sweep.__name__] = asyncio.create_task(guarded())

    async def retry(self) -> None:
        """On SQLite, this is also how the bot notices what a command in another process has written."""
        await self._engine.write(lambda tx: tx.woken.update(("runner", "outbox", "callers")))

    async def chase(self) -> None:
        own = [flow.sweep for flow in self._engine.flows.values()]
        for work in (expire, escalate, questions.resync, remind, *own):
            await self._in_batches(work)
        await self._engine.write(delegation.follow_the_clock)
        await self._engine.write(send_digest)

    async def purge(self) -> None:
        for work in (partial(purge.purge_batch, self._engine), purge.drop_leftovers):
            self._unscrubbed |= await self._in_batches(work)
        if self._unscrubbed:
            self._unscrubbed = not await purge.scrub(self._engine)

    async def _in_batches(self, work: Callable[[Tx], int]) -> bool:
        """Repeats until nothing is left, resting between batches so that people's taps go first."""
        worked = False
        while True:
            started = time.monotonic()
            if not await self._engine.write(work):
                return worked
            worked = True
            await asyncio.sleep(time.monotonic() - started)


def _due(tx: Tx, column: Column[float]) -> Sequence[Question]:
    return tx.select(
        tables.questions, select(tables.questions).where(column <= tx.now).order_by(column).limit(BATCH)
    )


def expire(tx: Tx) -> int:
    due = _due(tx, tables.questions.c.expires_at)
    for question in due:
        thread = tx.one(tables.threads, id=question.thread_id)
        asked = {card.person_id for card in tx.find(tables.cards, question_id=question.id)}
        outcome, nobody = _("⌛ Expired"), cards.why_expired(tx, questions.tally_of(tx, question))
        if questions.close(tx, thread, question, "void", outcome):
            told = join([cards.headline(question.prompt["title"], thread.id), join([outcome, nobody], ": ")])
            outbox.tell(
                tx,
                (asked | tx.people.admins) - {thread.requester_id},
                told,
                thread_id=thread.id,
                can_wait=True,
            )
            threads.stop(tx, thread, "expired", nobody, outcome)
    return len(due)


def escalate(tx: Tx) -> int:
    due = _due(tx, tables.questions.c.escalate_at)
    for question in due:
        tx.update(tables.questions, {"id": question.id}, escalated=True, escalate_at=None)
        tally = questions.tally_of(tx, tx.one(tables.questions, id=question.id))
        if escalation := question.prompt["escalate"]:
            questions.note(tx, tally.thread, "escalated", _("Escalated to {group}", group=escalation["to"]))
        cards.sync(tx, tally, changed=True)
    return len(due)


def remind(tx: Tx) -> int:
    """A reminder covers all that waits for a person, so nobody gets two within REMIND_AFTER.

    The gaps between a question's reminders double.
    """
    if not (due := _due(tx, tables.questions.c.remind_at)):
        return 0
    gap_s = tx.settings.remind_after
    later = {q.id: {"remind_at": tx.now + max(gap_s, tx.now - q.asked_at)} for q in due}
    tx.update_all(tables.questions, "id", later)
    reminded = {person_id: at for person_id, at in tx.fact("reminded", []) if at + gap_s > tx.now}
    asked = {card.person_id for q in due for card in tx.find(tables.cards, question_id=q.id, live=True)}
    for person_id in sorted(asked - reminded.keys()):
        _remind_of_all(tx, person_id)
        reminded[person_id] = tx.now
    tx.set_fact("reminded", list(reminded.items()))
    return len(due)


def _remind_of_all(tx: Tx, person_id: int) -> None:
    waiting = cards.waiting_for(tx, person_id, LISTED)
    if len(waiting) == 1:
        cards.send(tx, questions.tally_of(tx, waiting[0]), person_id, above=_("🔔 Reminder"), can_wait=True)
        return
    mine = (tables.cards.c.person_id == person_id, tables.cards.c.live)
    count = tx.count(*mine)
    heading = plural(
        "🔔 Reminder: {count} request waits for you", "🔔 Reminder: {count} requests wait for you", count
    )
    text, buttons = cards.listing(tx, waiting, person_id)
    more = _("{command} shows them all.", command=plain("/pending")) if count > LISTED else None
    outbox.send(tx, person_id, join([bold(heading), text, more], "\n\n"), buttons=buttons, can_wait=True)


def count_by_state(tx: Tx) -> dict[str, int]:
    state = tables.threads.c.state
    live = [name for name in threads.STATES if name != "ended"]
    counts = tx.rows(select(state, func.count()).where(state.in_(live)).group_by(state))
    return {str(name): 0 for name in live} | {row[0]: row[1] for row in counts}


def state_counts(tx: Tx) -> Text:
    return _("Waiting: {waiting} · retrying: {retrying} · stuck: {stuck}", **count_by_state(tx))


def send_digest(tx: Tx) -> None:
    now = datetime.fromtimestamp(tx.now, tx.settings.timezone)
    today, last = now.date().isoformat(), tx.fact("digest_day")
    if last is not None and (last >= today or now.hour < DIGEST_HOUR):
        return
    tx.set_fact("digest_day", today)
    if last is not None:
        number, mac = audit.head(tx)
        lines = [
            bold(_("📋 Daily digest")),
            state_counts(tx),
            *(flow.digest(tx) for flow in tx.flows.values()),
            _("Audit head: {head}", head=f"{number}:{mac}"),
        ]
        outbox.tell(tx, tx.people.admins, join(lines), can_wait=True)
