"""The only way in which a payment's state changes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam

from bot.engine.core import Tx
from bot.payments import journal, register
from bot.payments.tables import bank_files, payments
from bot.store import audit
from bot.store.transaction import Transaction
from flows.payment.ledger import MOVES, STATES, Entry, State
from flows.text import Text, join, plural

VALUES_PER_QUERY = 1000
THREADS_PER_WRITE = 20  # settled in one transaction, for which taps wait

_CHANGE = (
    payments.update()
    .where(payments.c.reference.in_(bindparam("references", expanding=True)))
    .values(version=payments.c.version + 1)
)
_MOVE = _CHANGE.where(payments.c.state.concat("").in_(bindparam("sources", expanding=True)))  # by no index


class IllegalMove(Exception):
    """A fault of ours. It rolls the transaction back."""


class Cause(NamedTuple):
    """For the audit trail and the books."""

    event: str = audit.BOOKKEEPING
    by: int | None = None
    how: Text | None = None  # added to the payments and their new state
    instead: Text | None = None  # said in place of them
    at: float | None = None  # when the bank says that it happened


ROUTINE = Cause()


def chunks(values: Sequence[str]) -> Iterator[Sequence[str]]:
    return (values[start : start + VALUES_PER_QUERY] for start in range(0, len(values), VALUES_PER_QUERY))


def change(tx: Transaction, entries: Sequence[Entry], **columns: object) -> None:
    """Any column but the state."""
    for chunk in chunks([entry.reference for entry in entries]):
        tx.execute(_CHANGE, references=chunk, **columns)


def move(tx: Tx, entries: Sequence[Entry], to: State, cause: Cause = ROUTINE, /, **columns: object) -> None:
    """Writes an audit row for each thread."""
    sources = [state for state, targets in MOVES.items() if to == state or to in targets]
    journal.book(tx, entries, to, at := cause.at or tx.now)
    columns = {"paid_at": at if to == "paid" else None, "state": to, **columns}
    for chunk in chunks([entry.reference for entry in entries]):
        if tx.execute(_MOVE, references=chunk, sources=sources, **columns).rowcount != len(chunk):
            raise IllegalMove(f"{chunk[0]} can't become {to}")
    if to in ("new", "void", "declined"):
        register.take_back(tx, entries)
    if to in ("new", "queued"):
        for number in {entry.bank_file for entry in entries} - {None}:
            tx.update(bank_files, {"number": number}, outdated=True)
    by_thread = defaultdict(list)
    for entry in entries:
        by_thread[entry.thread_id].append(entry.reference)
    for thread_id, (first, *others) in by_thread.items():
        which = plural("{count} row", "{count} rows", 1 + len(others)) if others else first
        detail = cause.instead or join([which, STATES[to], cause.how], " · ")
        audit.record(tx, cause.event, detail, thread_id=thread_id, actor_id=cause.by)
