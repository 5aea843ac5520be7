"""Removes ended threads' checkpoints, texts, files and mappings. The ledger and the audit trail stay."""

import asyncio
from collections.abc import Sequence

from sqlalchemy import bindparam, delete, exists, select, update

from bot.durations import DAY_S
from bot.engine.core import Engine, Tx
from bot.engine.custom import memory
from bot.store import audit, tables
from bot.store.tables import Thread, drafts, files, inbox, invites, outbox, questions, sent, threads, votes
from flows.text import Refusal, _, plain

BATCH = 20  # small, since taps wait for the transaction
SCRUB_ATTEMPTS = 10
UPDATE_MEMORY_S = 7 * DAY_S  # Telegram redelivers for one day at most

_IDS = bindparam("ids", type_=threads.c.id.type, expanding=True)
_UNDELIVERED = exists().where(outbox.c.thread_id == threads.c.id, ~outbox.c.parked)
_DUE = (
    select(threads)
    .where(
        threads.c.state == "ended",
        ~threads.c.purged,
        threads.c.ended_at <= bindparam("before"),
        ~_UNDELIVERED,
    )
    .limit(BATCH)
)
_ERASURES = [
    delete(votes).where(
        votes.c.question_id.in_(select(questions.c.id).where(questions.c.thread_id.in_(_IDS)))
    ),
    *(delete(table).where(table.c.thread_id.in_(_IDS)) for table in (questions, files, sent, outbox, drafts)),
    update(tables.audit)
    .where(tables.audit.c.thread_id.in_(_IDS), tables.audit.c.remark.is_not(None))
    .values(remark=None),
    update(tables.calls).where(tables.calls.c.thread_id.in_(_IDS)).values(result=None, file_id=None),
    update(threads).where(threads.c.id.in_(_IDS)).values(purged=True, input=None, branch_note=None),
]


def _erase(engine: Engine, tx: Tx, due: Sequence[Thread], by: int | None = None) -> None:
    ids = [thread.id for thread in due]
    engine.database.delete_checkpoints(tx, ids)
    for statement in _ERASURES:
        tx.execute(statement, ids=ids)
    for thread in due:
        if not (flow := tx.flows.get(thread.flow)) or not flow.on_record:
            tx.update(threads, {"id": thread.id}, title=plain(thread.flow))
        audit.record(tx, "purged", _("Checkpoints and texts purged"), thread_id=thread.id, actor_id=by)


def purge_batch(engine: Engine, tx: Tx) -> int:
    if due := tx.select(threads, _DUE, before=tx.now - tx.settings.retention):
        _erase(engine, tx, due)
    return len(due)


def forget(engine: Engine, tx: Tx, thread: Thread, admin_id: int) -> bool:
    """Whether it had anything in its flow's store."""
    if thread.state != "ended":
        raise Refusal(_("{thread} is still live. Only an ended thread can be forgotten.", thread=thread.id))
    had_records = (flow := tx.flows.get(thread.flow)) and flow.forget(tx, thread)
    had_memories = memory.forget(tx, thread)  # even if its flow is gone
    if thread.purged and not (had_records or had_memories):
        raise Refusal(_("The checkpoints of {thread} were purged.", thread=thread.id))
    if tx.get(outbox, thread_id=thread.id, parked=False):
        raise Refusal(
            _("Messages about {thread} are still on their way. Try again in a moment.", thread=thread.id)
        )
    _erase(engine, tx, [thread], admin_id)
    return had_memories


async def scrub(engine: Engine) -> bool:
    """Clears the deleted bytes out of the write-ahead log, which a reader can briefly prevent."""
    for _attempt in range(SCRUB_ATTEMPTS):
        if await engine.database.call(engine.database.scrub):
            return True
        await asyncio.sleep(0.2)
    return False


def drop_leftovers(tx: Tx) -> int:
    """Removes what belongs to no thread and has outlived its use."""
    undelivered = exists().where(~outbox.c.parked, outbox.c.thread_id.is_(None))
    old_updates = select(inbox.c.id).where(
        inbox.c.received_at < tx.now - UPDATE_MEMORY_S, inbox.c.state != "new"
    )
    statements = [
        delete(drafts).where(drafts.c.expires_at <= tx.now),
        delete(invites).where(invites.c.expires_at <= tx.now),
        delete(files).where(files.c.expires_at <= tx.now, ~undelivered),
        delete(outbox).where(
            outbox.c.parked,
            outbox.c.created_at <= tx.now - max(tx.settings.retention, UPDATE_MEMORY_S),
            outbox.c.question_id.is_(None),
        ),
        delete(inbox).where(inbox.c.id.in_(old_updates.limit(50 * BATCH))),
    ]
    return sum(tx.execute(statement).rowcount for statement in statements)
