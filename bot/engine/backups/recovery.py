"""Makes a backup safe to run. Whatever was unfinished in it may have been finished since."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import select, update

from bot.engine import outbox, threads, tokens
from bot.engine.approvals import questions
from bot.engine.core import Flow, Recovery, Tx
from bot.store import audit, tables
from bot.store.shapes import Keyboard
from bot.store.tables import Thread
from bot.store.transaction import Transaction
from flows.text import Text, _, bold, join, moment, plain

# Nothing records the numbers that were used after a backup. So they skip by the backup's age, faster
# than the bot uses them, and a second recovery of the same backup also lands past the first one's.
THREAD_SKIP, THREADS_PER_S = 1000, 10
WITHDRAWN = _("♻️ Withdrawn after a recovery")


class Replaced(NamedTuple):
    """What is known of the data that a backup replaces."""

    last_thread: int
    recoveries: dict[str, Recovery]  # of the flows that have their own

    @classmethod
    def read(cls, tx: Transaction | None, flows: Mapping[str, Flow]) -> Replaced:
        own = {name: recovery for name, flow in flows.items() if (recovery := flow.recovery(tx))}
        return cls(tx.fact("last_thread", 0) if tx else 0, own)


class Recovered(NamedTuple):
    as_of: float
    held: int  # by their flows' own recoveries
    stopped: int  # other threads
    next_thread: int
    tokens: list[str]  # that it has revoked


def make_safe(tx: Tx, replaced: Replaced) -> Recovered:
    latest = select(tables.audit.c.at).order_by(tables.audit.c.id.desc()).limit(1)
    as_of = tx.execute(latest).scalar() or tx.now
    skip = THREAD_SKIP + int(max(0, tx.now - as_of) * THREADS_PER_S)
    tx.set_fact("last_thread", last_thread := max(tx.fact("last_thread", 0) + skip, replaced.last_thread))
    tx.set_fact("recovered_at", tx.now)
    tx.set_fact("webhook", None)  # the deployment that set it may still be running
    tx.execute(update(tables.threads).where(tables.threads.c.claim.is_not(None)).values(claim=None, due_at=0))
    for single_use in (tables.drafts, tables.invites):
        tx.delete(single_use)
    interrupted, undelivered, recoveries = _drop_updates(tx), _drop_replies(tx), replaced.recoveries
    duties = [duty for one in recoveries.values() for duty in one.duties(tx, undelivered)]
    if revoked := tokens.revoke_restored(tx):
        anew = _(
            "• I revoked every token, since any may have been revoked after the backup. "
            "Make anew those that are still needed: {tokens}.",
            tokens=join(revoked, ", "),
        )
        duties.append(anew)
    _announce(tx, as_of, interrupted, duties)
    live = tx.select(tables.threads, select(tables.threads).where(tables.threads.c.state != "ended"))
    stopped = sum(_stop(tx, thread) for thread in live if thread.flow not in recoveries)
    held = sum(recovery.hold(tx, as_of) for recovery in recoveries.values())
    return Recovered(as_of, held, stopped, last_thread + 1, revoked)


def _drop_updates(tx: Tx) -> set[int]:
    """An unhandled request might be carried out twice. Its row stays, so that a redelivery is known."""
    senders = {row.sender_id for row in tx.find(tables.inbox, state="new")}
    tx.update(tables.inbox, {"state": "new"}, state="failed", payload=None)
    return senders


def _drop_replies(tx: Tx) -> set[str]:
    """A reply that someone may have acted on must not arrive again as new. Returns the ids of their files.

    News about a thread stays: it is still true, and a repeated card is harmless.
    """
    replies = tables.outbox.c.thread_id.is_(None)
    waiting = tx.select(tables.outbox, select(tables.outbox).where(replies))
    attached = {(row.payload.get("attachment") or {}).get("stored", "") for row in waiting}
    tx.execute(tables.outbox.delete().where(replies))
    tx.update(tables.people, {}, menu=None)  # menus were among them
    return attached


def _announce(tx: Tx, as_of: float, interrupted: set[int], duties: list[Text]) -> None:
    time = moment(as_of, "d MMM y, HH:mm")
    audit.record(tx, "recovered", _("Recovered from a backup that ends at {time}", time=time))
    news = bold(_("♻️ I was restored from a backup, and know nothing of what came after {time}.", time=time))
    caution = _(
        "A later request may have been carried out all the same. Ask an admin before you send it again."
    )
    outbox.tell(tx, set(tx.people.everyone()) - tx.people.admins, join([news, caution]))
    outbox.tell(tx, tx.people.admins, join([news, *duties]))
    unhandled = _(
        "Your last message or tap was still unhandled in that backup. I may have acted on it afterwards, "
        "so I won't act on it now."
    )
    outbox.tell(tx, interrupted, unhandled)


def _stop(tx: Tx, thread: Thread) -> bool:
    """It waits for an admin's Retry."""
    if thread.travel:  # with its question withdrawn, it would run unapproved
        threads.stop(tx, thread, "cancelled", WITHDRAWN, WITHDRAWN)
        if thread.ending:
            return False
    questions.void_all(tx, thread, WITHDRAWN)
    note = _("It was unfinished in a backup that has been restored.")
    tx.update(tables.threads, {"id": thread.id}, state="stuck", due_at=None, note=note)
    advice = _(
        "If it has run its course since, {command} it. Retry goes on from the backup, and asks again.",
        command=plain("/cancel"),
    )
    announce_held(tx, thread, advice, [[threads.retry_button(thread)]])
    return True


def announce_held(tx: Tx, thread: Thread, advice: Text | None, buttons: Keyboard) -> None:
    questions.note(tx, thread, "held", _("Held after a recovery"))
    held = bold(_("🛑 {thread} was unfinished in the restored backup, and is held", thread=thread.id))
    outbox.tell(
        tx, tx.people.admins, join([held, thread.title, advice]), thread_id=thread.id, buttons=buttons
    )
