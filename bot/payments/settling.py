"""Transfers by hand, and settling what became of a payment."""

from collections.abc import Sequence

from sqlalchemy import or_, select

from bot.engine import outbox, threads
from bot.engine.approvals import questions
from bot.engine.core import Tx
from bot.payments import ledger, moves, standing
from bot.payments.moves import Cause
from bot.payments.pausing import refuse_if_paused
from bot.payments.tables import payments
from bot.store import tables
from bot.store.tables import Thread
from flows.payment.ledger import STATES, UNDER_WAY, Entry, State
from flows.text import Refusal, Text, _, join

THREADS_PER_WRITE = 20  # settled in one transaction, for which taps wait
ADMINS_WORD = _("on an admin's word")


def take_by_hand(tx: Tx, thread: Thread, admin_id: int) -> Entry:
    """Takes a payment out of the queue for one admin, who may ask for its details again."""
    refuse_if_paused(tx)
    if not (row := tx.get(payments, reference=thread.id)):
        raise threads.unknown(thread.id)
    if row.state == "by_hand" and not row.held:
        if row.taken_by and row.taken_by != admin_id and row.taken_by in tx.people.admins:
            raise Refusal(_("{name} is making that transfer.", name=tx.people.name(row.taken_by)))
    elif row.state != "queued" or row.held:
        raise _not_now(row)
    cause = Cause("by_hand", admin_id, instead=_("Took it for a transfer by hand"))
    moves.move(tx, [row], "by_hand", cause, taken_by=admin_id)
    return row


def _not_now(row: Entry) -> Refusal:
    where = join([row.reference, STATES["doubt" if row.held else row.state]], " · ")
    return Refusal(join([_("That button no longer applies."), where]))


def settle(tx: Tx, rows: Sequence[Entry], state: State, how: Text, admin_id: int) -> None:
    """Records what became of payments, and tells their requesters."""
    moves.move(tx, rows, state, Cause("settled", admin_id, how), held=False)
    carry_on(tx, rows)


def carry_on(tx: Tx, settled: Sequence[Entry]) -> None:
    for thread_id in dict.fromkeys(entry.thread_id for entry in settled):
        _carry_on(tx, tx.one(tables.threads, id=thread_id))


def _carry_on(tx: Tx, thread: Thread) -> None:
    own = payments.c.thread_id == thread.id
    if ledger.where(tx, own, standing.in_doubt(thread)):
        return
    if thread.state == "ended":
        if (completion := standing.completion(tx, thread)).ending != "queued":
            threads.end(tx, thread, completion)
        else:
            news = _("The bank has dealt with a part of {thread}. This says which rows.", thread=thread.id)
            outbox.tell(
                tx, [thread.requester_id], news, thread_id=thread.id, attachment=completion.attachment
            )
    elif thread.state == "waiting" and not ledger.where(tx, own, payments.c.state.in_(UNDER_WAY)):
        # It was paid after the backup in which it still awaited approval.
        questions.void_all(tx, thread, _("No longer needed"))
        threads.end(tx, thread, standing.completion(tx, thread))
    else:
        threads.wake(tx, thread, attempts=0)


def _to_settle(tx: Tx, reference: str, at_bank: bool) -> tuple[Thread, Sequence[Entry]]:
    """One payment or a batch's, of those that are with the bank, or else of those in doubt."""
    named = or_(payments.c.reference == reference, payments.c.thread_id == reference)
    if not (rows := ledger.where(tx, named)):
        raise threads.unknown(reference)
    thread = tx.one(tables.threads, id=rows[0].thread_id)
    if thread.state == "running":
        raise Refusal(_("{thread} is running. Try again when it waits or has ended.", thread=thread.id))
    if not (
        unsettled := ledger.where(tx, named, standing.WITH_THE_BANK if at_bank else standing.in_doubt(thread))
    ):
        raise _not_now(rows[0])
    return thread, unsettled


def mark_paid(tx: Tx, reference: str, admin_id: int, *, at_bank: bool = False) -> Thread:
    thread, rows = _to_settle(tx, reference, at_bank)
    settle(tx, rows, "paid", ADMINS_WORD, admin_id)
    return thread


def mark_not_sent(tx: Tx, reference: str, admin_id: int, *, at_bank: bool = False) -> Thread:
    """It becomes a decline, except that a payment held since a recovery goes on from where it was."""
    thread, rows = _to_settle(tx, reference, at_bank)
    if held := [row for row in rows if row.held]:
        moves.change(tx, held, held=False)
        checked = _("Checked that {reference} was not sent", reference=reference)
        questions.note(tx, thread, "released", checked, by=admin_id)
        own = payments.c.thread_id == thread.id
        if thread.state == "stuck" and not ledger.where(tx, own, payments.c.held):
            threads.wake(tx, thread, attempts=0)
    else:
        settle(tx, rows, "declined", ADMINS_WORD, admin_id)
    return thread


def mark_file_paid(tx: Tx, number: int, admin_id: int) -> int:
    """Settles the next few requests in a bank file. Returns how many payments they had."""
    in_file = (payments.c.bank_file == number, standing.WITH_THE_BANK)
    some = select(payments.c.thread_id).where(*in_file).distinct().limit(THREADS_PER_WRITE)
    rows = ledger.where(tx, *in_file, payments.c.thread_id.in_(tx.execute(some).scalars().all()))
    settle(tx, rows, "paid", ADMINS_WORD, admin_id)
    return len(rows)
