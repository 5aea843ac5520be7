"""Tells a test when the bot has done all that it can."""

from sqlalchemy import func, or_, select

from bot.store import tables
from bot.store.transaction import Transaction

_WORK = (
    select(func.count()).where(tables.inbox.c.state == "new"),
    select(func.count()).where(or_(tables.threads.c.claim.is_not(None), tables.threads.c.due_at == 0)),
    select(func.count()).where(~tables.outbox.c.parked),
)


def is_busy(tx: Transaction) -> bool:
    """Whether an update is unhandled, a thread is woken or running, or a message is unsent."""
    return any(tx.execute(count).scalar() for count in _WORK)
