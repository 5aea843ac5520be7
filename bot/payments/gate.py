"""The one gate for money. Every way out calls `release`, in the transaction that hands the payment over."""

from collections.abc import Sequence
from itertools import groupby

from sqlalchemy import and_, or_, select

from bot.durations import DAY_S
from bot.engine import outbox, threads
from bot.engine.approvals import questions
from bot.engine.core import A_ROLE, Tx
from bot.payments import grounds, ledger, moves, register, standing, white_list
from bot.payments.moves import ROUTINE, Cause
from bot.payments.tables import payments
from bot.store import audit, tables
from bot.store.tables import Question, Thread
from flows.payment.checks import digest
from flows.payment.ledger import HANDED_OVER, READY, Entry, State
from flows.text import Part, Refusal, Text, _, join, plain

REVIEW_LIMIT = 200  # threads that a brake's own transaction deals with; the rest wait for their way out
RECALL_S = 30 * DAY_S  # an older request that was handed over has long left, though no statement says so
LISTED = 20
ROWS_NAMED = 5

_IN_CALL = select(tables.threads.c.id).where(tables.threads.c.claim.is_not(None))  # an answer may yet come
_UNSENT = or_(
    payments.c.state.in_(READY), and_(payments.c.state == "unknown", payments.c.thread_id.not_in(_IN_CALL))
)


class Paused(Refusal):
    def __init__(self) -> None:
        super().__init__(_("Payments are paused. {command} releases them.", command=plain("/resume")))


def grant(tx: Tx, thread: Thread, question: Question) -> None:
    """An approval becomes the grounds of exactly what its card showed."""
    entries = [entry for entry in ledger.entries(tx, thread.id) if entry.state == "checked"]
    if not entries or question.binds != tx.vault.hash(digest(entries)):
        return None
    on_file = register.current(tx, {entry.payee_hash for entry in entries})
    if any(register.has_changed(entry, on_file.get(entry.payee_hash)) for entry in entries):
        return ask_again(tx, thread, entries, _("Its payee's bank account has changed"))
    votes = tx.find(tables.votes, question_id=question.id)
    signers = sorted({person for vote in votes for person in (vote.voter_id, vote.seat_id)})
    given = grounds.given_now(tx, thread, signers)
    register.put_on_file(tx, [entry for entry in entries if entry.registers], given)
    register.learn(tx, entries)
    register.rely_on_current(tx, thread.id)
    return moves.move(tx, entries, "cleared", grounds=given)


def release(
    tx: Tx, entries: Sequence[Entry], to: State, cause: Cause = ROUTINE, /, **columns: object
) -> list[Entry]:
    """Hands over those that may leave, and returns them. `entries` were read in this transaction."""
    passed = vet(tx, entries, leaving=True)
    refuse_if_paused(tx, passed)
    white_list.keep_proof(tx, passed)
    moves.move(tx, passed, to, cause, **columns)
    return passed


def refuse_if_paused(tx: Tx, entries: Sequence[Entry]) -> None:
    if not all(entry.let_through for entry in entries) and tx.fact("paused"):
        raise Paused


def why_not(tx: Tx, entries: Sequence[Entry]) -> dict[str, Text]:
    """By reference, for those that may not leave today."""
    return white_list.refused_since(tx, entries) | grounds.why_gone(tx, entries)


def vet(tx: Tx, entries: Sequence[Entry], *, leaving: bool = False) -> list[Entry]:
    """Those whose grounds hold. Each of the others is dealt with, and its people are told why."""
    passed, news = [entry for entry in entries if not entry.held], []
    judge = why_not if leaving else grounds.why_gone
    while gone := judge(tx, passed):  # again, since a stopped payment takes its account off file
        lost = sorted((entry for entry in passed if entry.reference in gone), key=lambda e: e.thread_id)
        stopped = set(gone)
        for thread_id, group in groupby(lost, lambda entry: entry.thread_id):
            thread, rows = tx.one(tables.threads, id=thread_id), [*group]
            stopped |= {entry.reference for entry in ledger.entries(tx, thread_id) if entry.state in READY}
            news += _stop(tx, thread, rows, gone[rows[0].reference])
        passed = [entry for entry in passed if entry.reference not in stopped]
    if news:
        more = _("and {count} more", count=len(news) - LISTED) if len(news) > LISTED else None
        outbox.tell(tx, tx.people.admins, join([*news[:LISTED], more]))
    return passed


def _stop(tx: Tx, thread: Thread, lost: list[Entry], why: Text) -> list[Text]:
    """Returns what the admins must know."""
    news = []
    everything = ledger.entries(tx, thread.id)

    def named(rows: Sequence[Entry]) -> dict[str, Part]:
        return {"thread": _rows(rows) if len(rows) < len(everything) else thread.id, "why": why}

    if gone := [e for e in lost if e.state in HANDED_OVER and e.grounds and "lost" not in e.grounds]:
        moves.change(tx, gone, grounds={**(gone[0].grounds or {}), "lost": why})
        audit.record(tx, "ungrounded", why, thread_id=thread.id)
        news.append(
            _("⚠️ {thread} has already been handed over, so only the bank can stop it. {why}.", **named(gone))
        )
    if unknown := [entry for entry in lost if entry.state == "unknown"]:
        moves.move(tx, unknown, "doubt", Cause("ungrounded", how=why))
        news.append(
            _(
                "⚠️ {thread} won't be tried again, and an admin must check whether it left. {why}.",
                **named(unknown),
            )
        )
        if not unknown[0].withdrawn:  # or they have just been told
            outbox.tell(tx, {thread.requester_id} - tx.people.admins, news[-1], thread_id=thread.id)
        threads.wake(tx, thread)
    if any(entry.state in READY for entry in lost):
        unsent = [entry for entry in everything if entry.state in READY]
        if any(entry.withdrawn for entry in lost):
            moves.move(tx, unsent, "void")
            standing.carry_on(tx, unsent)
        else:  # a batch is approved whole, so all that is left of it goes back
            ask_again(tx, thread, unsent, join([_rows(lost) if len(lost) < len(unsent) else None, why], ": "))
            news.append(_("↩️ {thread} has gone back to its approvers. {why}.", **named(unsent)))
    return news


def _rows(entries: Sequence[Entry]) -> Text:
    more = _("and {count} more", count=len(entries) - ROWS_NAMED) if entries[ROWS_NAMED:] else None
    return join([join([entry.reference for entry in entries[:ROWS_NAMED]], ", "), more], " ")


def ask_again(tx: Tx, thread: Thread, entries: Sequence[Entry], why: Text) -> None:
    """A card that is still open for a batch's other rows gives way to one for them all."""
    questions.void_all(tx, thread, why)
    named = {entry.reference for entry in entries}
    asked = ledger.where(tx, payments.c.thread_id == thread.id, standing.ON_A_CARD)
    ledger.reset(tx, thread, [*entries, *(entry for entry in asked if entry.reference not in named)], why)
    again = _("↩️ {thread} needs approval again before it can go out. {why}.", thread=thread.id, why=why)
    outbox.tell(tx, [thread.requester_id], again, thread_id=thread.id)


def review(tx: Tx, lost: set[str]) -> None:
    """So that people hear of lost grounds at once, and not only when the payment is about to leave."""
    recallable = and_(payments.c.state.in_(HANDED_OVER), ledger.since(tx, RECALL_S))
    concerned = [] if A_ROLE in lost else [payments.c.payee_hash.in_(lost)]
    unsettled = ledger.where(tx, or_(_UNSENT, recallable), ~payments.c.withdrawn, *concerned)
    fresh = [entry for entry in unsettled if entry.state in READY or "lost" not in (entry.grounds or {})]
    gone = grounds.why_gone(tx, fresh)
    thread_ids = set([*dict.fromkeys(e.thread_id for e in fresh if e.reference in gone)][:REVIEW_LIMIT])
    vet(tx, [entry for entry in fresh if entry.thread_id in thread_ids or entry.reference not in gone])
