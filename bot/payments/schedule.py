"""Payments that are approved, and wait for their day."""

from collections.abc import Callable, Sequence
from datetime import date

from sqlalchemy import ColumnElement, and_, false, or_, select

from bot.engine import threads
from bot.engine.core import Tx
from bot.payments import ledger, moves
from bot.payments.completing import today
from bot.payments.moves import Cause
from bot.payments.setup import rail_for
from bot.payments.tables import payments
from bot.store import tables
from flows.payment.ledger import Entry, State
from flows.text import _

type Horizon = Callable[[date, str], date]  # from today and a currency


def due_within(tx: Tx, horizon: Horizon, *states: State) -> ColumnElement[bool]:
    """Those with a day that is no later than their currency's horizon."""
    dated, now = and_(payments.c.state.in_(states), payments.c.pay_on.is_not(None)), today(tx)
    by_currency = (
        and_(payments.c.currency == currency, payments.c.pay_on <= horizon(now, currency).isoformat())
        for (currency,) in tx.rows(select(payments.c.currency).where(dated).distinct())
    )
    return and_(dated, or_(false(), *by_currency))


def bring_due(tx: Tx, *among: ColumnElement[bool]) -> int:
    """Hands some that have fallen due back to their graphs, whose rail takes them through the gate."""
    due = (due_within(tx, rail_for(tx.settings, tx.config).horizon, "scheduled"), ~payments.c.held)
    # A graph that is running has already picked what to send. The next sweep finds these again.
    at_rest = select(tables.threads).where(
        tables.threads.c.id.in_(select(payments.c.thread_id).where(*due, *among)),
        tables.threads.c.state != "running",
    )
    found = tx.select(
        tables.threads, at_rest.order_by(tables.threads.c.number).limit(moves.THREADS_PER_WRITE)
    )
    for thread in found:
        entries = ledger.where(tx, payments.c.thread_id == thread.id, *due)
        moves.move(tx, entries, "cleared", Cause("due", how=_("since its day has come")))
        if thread.state == "ended":
            threads.restart(tx, thread, input=ledger.graph_input(tx, thread))
        else:
            threads.wake(tx, thread)
    return len(found)


def pay_now(tx: Tx, entries: Sequence[Entry], admin_id: int) -> None:
    cause = Cause("hastened", admin_id, instead=_("Had it go out now, before its day"))
    moves.move(tx, entries, "scheduled", cause, pay_on=today(tx).isoformat())
    bring_due(tx, payments.c.thread_id.in_({entry.thread_id for entry in entries}))
