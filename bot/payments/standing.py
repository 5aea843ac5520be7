"""Where payments stand, and telling their requesters when that changes."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, and_, func, or_, select

from bot.engine import outbox, threads
from bot.engine.approvals import questions
from bot.engine.core import Completion, Tx
from bot.payments import ledger
from bot.payments.tables import payments
from bot.store import tables
from bot.store.shapes import INTERIM, Ending
from bot.store.tables import Thread
from flows.payment import card
from flows.payment.ledger import AT_THE_BANK, HANDED_OVER, STATES, UNDER_WAY, UNSURE, Entry
from flows.text import Text, _, calendar_day, join

FAILED = ("void", "declined", "returned")
ON_A_CARD = and_(payments.c.state == "checked", ~payments.c.withdrawn)


def counts(tx: Tx, *conditions: ColumnElement[bool]) -> Text | None:
    state = payments.c.state
    grouped = tx.rows(select(state, func.count()).where(*conditions).group_by(state))
    found = {row[0]: row[1] for row in grouped}
    parts = [join([label, found[name]], ": ") for name, label in STATES.items() if name in found]
    return join(parts, " · ") if parts else None


def completion(tx: Tx, thread: Thread) -> Completion:
    """What the ledger says, which is the only thing that a requester is ever told."""
    entries = ledger.entries(tx, thread.id)
    states, first = {entry.state for entry in entries}, entries[0]
    ending: Ending
    details: Text | None
    if "scheduled" in states:
        ending, details = "scheduled", _when(entries)
    elif states & set(AT_THE_BANK):
        ending, details = "queued", _("I'll tell you when the bank has sent it.")
        if failed := sum(entry.state in FAILED for entry in entries):
            details = join(
                [_some_failed(failed, entries), _("I'll tell you when the bank has sent the rest.")], " "
            )
    elif states == {"paid"}:
        ending, details = "paid", _signed(tx, thread, first)
    elif "paid" in states:
        went = sum(entry.state == "paid" for entry in entries)
        ending, details = (
            "done",
            _("⚠️ Only {count} of {all} went through. The file says which.", count=went, all=len(entries)),
        )
    elif states == {"void"}:
        ending, details = (
            (thread.stop["ending"], thread.stop["details"]) if thread.stop else ("cancelled", None)
        )
    elif states == {"returned"}:
        ending, details = "declined", _("The bank returned the money.")
    else:
        nothing = _("None of them went through. The file says why.") if first.row else _("No money was sent.")
        said = _("The provider says: {words}", words=first.note) if first.note and not first.row else None
        checked = _("An admin checked, and found that it didn't go through.") if first.on_word else None
        ending, details = "declined", join([nothing, None if first.row else checked, said], " ")
    if not first.row and ending in ("scheduled", "queued", "paid"):
        details = join([card.account_line(first.payment), details])
    if unbooked := next((entry for entry in entries if entry.debited and entry.state == "void"), None):
        details = _(
            "⚠️ A bank statement shows a debit for {reference}, which an admin has yet to check.",
            reference=unbooked.reference,
        )
    if not first.row or states in (
        {"scheduled"},
        {"queued"},
        {"filed"},
        {"accepted"},
        {"void"},
    ):  # no row has an outcome of its own yet
        return Completion(ending, details)
    reader = tx.people.reader(thread.requester_id)
    rows = card.row_list(
        entries, reader, (_("Outcome"), lambda entry: join([STATES[entry.state], entry.note], ": "))
    )
    # News from the bank or a replay brings another list, and its name must tell it from the last.
    trail = tables.audit.c
    news = tx.count(
        trail.thread_id == thread.id,
        trail.event.in_(("settled", "travel", "withdrawn", "requeued", "reopened", "due", "filed")),
    )
    name = f"{thread.id}-outcome{f'-{news}' if news else ''}.csv"
    # Not kept with the thread, which may have been purged by the time that the bank settles.
    return Completion(ending, details, outbox.attach(tx, name, rows))


def _when(entries: Sequence[Entry]) -> Text:
    waiting = [entry for entry in entries if entry.state == "scheduled"]
    day = calendar_day(min(entry.pay_on or "" for entry in waiting))
    if entries[0].row:
        rows = _(
            "{count} of {all} wait for their days, the next for {day}.",
            count=len(waiting),
            all=len(entries),
            day=day,
        )
        failed = sum(entry.state in FAILED for entry in entries)
        return join([rows, _some_failed(failed, entries) if failed else None], " ")
    if waiting[0].pay_on != waiting[0].payment.get("due"):
        return _("It goes out on {day}, the last banking day before it is due.", day=day)
    return _("It goes out on {day}.", day=day)


def _some_failed(count: int, entries: Sequence[Entry]) -> Text:
    return _("⚠️ {count} of {all} won't go through. The file says which.", count=count, all=len(entries))


def _signed(tx: Tx, thread: Thread, entry: Entry) -> Text | None:
    if entry.automatic:
        return _("It needed no approval.")
    approvals = tx.find(tables.questions, thread_id=thread.id, state="approved")
    latest = max(approvals, key=lambda question: question.id, default=None)
    if not entry.grounds or not (latest or entry.grounds["signers"]):
        return None
    signers = join(map(tx.people.name, entry.grounds["signers"]), ", ")  # for one that outlasted the purge
    return _("Approved by {names}.", names=latest.decided["names"] if latest else signers)


def carry_on(tx: Tx, changed: Sequence[Entry]) -> None:
    """Payments have changed outside their graph. Their threads end, or go on, as the ledger now says.

    `changed` are as they were before.
    """
    were_on_a_card = {entry.thread_id for entry in changed if entry.state == "checked"}
    for thread_id in dict.fromkeys(entry.thread_id for entry in changed):
        thread, own = tx.one(tables.threads, id=thread_id), payments.c.thread_id == thread_id
        if thread_id in were_on_a_card and (rest := ledger.where(tx, own, ON_A_CARD)):
            fewer = _("Some of its rows have been settled in the meantime")
            questions.void_all(tx, thread, fewer)
            ledger.reset(tx, thread, rest, fewer)
            continue
        if thread_id in were_on_a_card and thread.claim is not None:
            threads.restart(tx, thread)  # its card may be on its way
            continue
        if tx.count(own, in_doubt(thread)):
            continue
        if thread.claim is not None or tx.count(own, payments.c.state.in_(UNDER_WAY)):
            threads.wake(tx, thread, attempts=0)
            continue
        questions.void_all(tx, thread, _("No longer needed"))
        now = completion(tx, thread)
        if thread.state == "ended" and thread.ending not in (*INTERIM, now.ending):
            now = now._replace(details=join([_("This replaces what I told you before."), now.details], " "))
        if (thread.state, thread.ending) != ("ended", now.ending) or now.ending not in INTERIM:
            threads.end(tx, thread, now)
        elif now.attachment:
            news = _("There is news of a part of {thread}. This says which rows.", thread=thread.id)
            outbox.tell(tx, [thread.requester_id], news, thread_id=thread.id, attachment=now.attachment)


def progress(tx: Tx, thread: Thread) -> Text | None:
    own = payments.c.thread_id == thread.id
    if not (single := tx.get(payments, reference=thread.id)):
        return join([counts(tx, own), held(tx, own)])
    if single.state == "scheduled" and not single.held:
        return _when([single])
    if single.state == "filed" and single.bank_file and not single.held:
        return _("It is in bank file {number}.", number=single.bank_file)
    return held(tx, own) or (STATES[single.state] if single.state in (*UNSURE, *HANDED_OVER) else None)


def held(tx: Tx, *conditions: ColumnElement[bool]) -> Text | None:
    count = tx.count(payments.c.held, *conditions)
    return (
        _("🛑 Held until an admin has checked whether the money left: {count}", count=count)
        if count
        else None
    )


def digest(tx: Tx) -> Text | None:
    unsettled = counts(tx, payments.c.state.in_(("scheduled", *UNSURE, *AT_THE_BANK)))
    paused = _("⏸ Payments are paused.") if tx.fact("paused") else None
    return join([join([_("Unsettled payments"), unsettled or _("none")], " · "), held(tx), paused])


def in_doubt(thread: Thread) -> ColumnElement[bool]:
    """Those of a thread's payments about which only a person can find out."""
    states = UNSURE if thread.state == "stuck" else ("doubt",)
    return or_(payments.c.held, payments.c.state.in_(states))
