"""Tells people what waits for them: approvers before a request falls due, and admins of the bank's queue."""

from collections import defaultdict
from datetime import date
from decimal import Decimal

from sqlalchemy import ColumnElement, and_, func, or_, select

from bot.durations import HOUR_S
from bot.engine import outbox
from bot.engine.approvals import cards, questions
from bot.engine.core import Tx
from bot.payments import repairs, schedule
from bot.payments.completing import today
from bot.payments.moves import THREADS_PER_WRITE
from bot.payments.tables import payments
from bot.store import tables
from bot.store.tables import Question, Thread, threads
from flows.payment import card
from flows.payment.amounts import from_minor
from flows.payment.bank import days
from flows.text import Part, Text, _, bold, calendar_day, join, plain

QUIET_S = HOUR_S  # after a card, and between two messages about the queue
LISTED = 8
WARNED_AT_ONCE = 5 * THREADS_PER_WRITE

_QUEUED = and_(payments.c.state == "queued", ~payments.c.held)


def _is_news(tx: Tx) -> ColumnElement[bool]:
    """People hear of a payment once, and once more when its day has come."""
    chased_on, pay_on = payments.c.chased_on, payments.c.pay_on
    return or_(chased_on.is_(None), and_(chased_on < pay_on, pay_on <= today(tx).isoformat()))


def _note_told(tx: Tx, *which: ColumnElement[bool]) -> None:
    tx.execute(payments.update().where(*which).values(chased_on=today(tx).isoformat()))


def _two_banking_days_on(day: date, currency: str) -> date:
    return days.after(days.after(day, currency), currency)


def warn_before_due(tx: Tx) -> int:
    """One message for each approver, however many requests it is about."""
    pressing = (schedule.due_within(tx, _two_banking_days_on, "checked"), _is_news(tx))
    asked = (tables.questions.c.state == "open", tables.questions.c.asked_at <= tx.now - QUIET_S)
    soonest = (
        select(tables.questions.c.id, func.min(payments.c.pay_on))
        .where(tables.questions.c.thread_id == payments.c.thread_id, *asked, *pressing)
        .group_by(tables.questions.c.id)
    )
    found = tx.rows(soonest.order_by(tables.questions.c.id).limit(WARNED_AT_ONCE))
    approvers: dict[int, list[tuple[Question, Text]]] = defaultdict(list)
    requesters: dict[int, list[Text]] = defaultdict(list)
    for question_id, pay_on in found:
        question = tx.one(tables.questions, id=question_id)
        thread = tx.one(threads, id=question.thread_id)
        _note_told(tx, payments.c.thread_id == thread.id, *pressing)
        warning = _warning(tx, thread, pay_on)
        requesters[thread.requester_id].append(warning)
        for holder in tx.find(tables.cards, question_id=question.id, live=True):
            approvers[holder.person_id].append((question, warning))
    for person_id, warnings in requesters.items():
        outbox.tell(tx, [person_id], _listed(warnings))
    for person_id, ((question, warning), *others) in approvers.items():
        if others:
            listed = _listed([warning, *(other for _question, other in others)])
            outbox.tell(
                tx, [person_id], join([listed, _("{command} shows them all.", command=plain("/pending"))])
            )
        else:
            cards.send(tx, questions.tally_of(tx, question), person_id, above=warning)
    return len(found)


def _warning(tx: Tx, thread: Thread, pay_on: str) -> Text:
    if pay_on < today(tx).isoformat():
        return _(
            "⏰ {thread} is overdue since {day}, and still needs approval.",
            thread=thread.id,
            day=calendar_day(pay_on),
        )
    return _(
        "⏰ {thread} falls due on {day}, and still needs approval.",
        thread=thread.id,
        day=calendar_day(pay_on),
    )


def _listed(lines: list[Text]) -> Text:
    return join(
        [*lines[:LISTED], _("and {count} more", count=len(lines) - LISTED) if lines[LISTED:] else None]
    )


def announce_queue(tx: Tx) -> None:
    """At once if the admins know of nothing in it, and otherwise at most once an hour."""
    known = select(1).where(_QUEUED, payments.c.chased_on.is_not(None)).limit(1)
    if 0 <= tx.now - tx.fact("queue_announced_at", 0) < QUIET_S and tx.rows(known):
        return
    news = threads.c.id.in_(select(payments.c.thread_id).where(_QUEUED, _is_news(tx)))
    if not (
        found := tx.select(threads, select(threads).where(news).order_by(threads.c.number).limit(LISTED))
    ):
        return
    first, *others = found
    lines: list[Part]
    command, whole = plain("/bankfile"), _whole_queue(tx)
    if others:
        heading = _("🏦 More requests are ready for the bank. {command} collects them.", command=command)
        lines = [heading, *(cards.headline(thread.title, thread.id) for thread in found), whole]
        singles = (thread.id for thread in found if tx.get(payments, reference=thread.id))
        buttons = [[repairs.button("byhand", one, name=one)] for one in singles]
    else:
        heading = _(
            "🏦 {thread} is ready for the bank. {command} collects it.", thread=first.id, command=command
        )
        lines = [
            heading,
            first.title,
            *([whole] if tx.count(_QUEUED, payments.c.thread_id != first.id) else []),
        ]
        buttons = [[*row] for row in repairs.offer(tx, first)[1]]
    if late := tx.count(_QUEUED, payments.c.pay_on <= today(tx).isoformat()):
        lines.append(bold(_("⏰ Due by today, and in no bank file yet: {count}", count=late)))
    if tx.fact("paused"):
        lines.append(_("⏸ Payments are paused."))
    about = None if others else first.id
    outbox.tell(tx, tx.people.admins, join(lines), thread_id=about, buttons=buttons, can_wait=True)
    _note_told(tx, _QUEUED, _is_news(tx))
    tx.set_fact("queue_announced_at", tx.now)


def _whole_queue(tx: Tx) -> Text:
    sums = select(payments.c.currency, func.sum(payments.c.amount_minor), func.count()).where(_QUEUED)
    rows = tx.rows(sums.group_by(payments.c.currency))
    totals = {currency: Decimal(from_minor(int(minor), currency)) for currency, minor, _count in rows}
    return _("In the queue: {summary}", summary=card.summary(sum(row[2] for row in rows), totals))
