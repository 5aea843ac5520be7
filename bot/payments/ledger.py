"""The ledger's rows: opening them, reading them, and setting them back to their start."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, or_, select

from bot.engine import threads as thread_life
from bot.engine.core import Tx
from bot.payments import hashes, moves
from bot.payments.tables import marks, payments, terms
from bot.store.tables import Thread, audit
from bot.store.transaction import Transaction
from bot.store.vault import Vault
from flows.payment.amounts import to_minor
from flows.payment.bank.days import pay_day
from flows.payment.ledger import Entry
from flows.payment.payment import Payment, fields, typed_payee
from flows.text import Text, _, join

_OF_THREAD = select(payments).where(payments.c.thread_id == bindparam("thread_id")).order_by(payments.c.row)
_UNAPPROVED = {"automatic": False, "let_through": False} | dict.fromkeys(
    ("grounds", "filing", "tried_at", "note", "bank_file", "taken_by", "chased_on")
)


class Unsent(NamedTuple):
    columns: dict[str, object]
    marks: dict[str, bool]
    terms: set[str]


def unsent(vault: Vault, payment: Payment, **columns: object) -> Unsent:
    """A payment that was never sent, with a key that no provider has seen."""
    columns |= {
        "key": secrets.token_hex(16),
        "payment": payment,
        "amount_minor": to_minor(payment["amount"], payment["currency"]),
        "currency": payment["currency"],
        "category": payment.get("category"),
        "pay_on": pay_day(payment),
        "account_hash": hashes.account(vault, payment["account"]),
        "payee_hash": hashes.payee(vault, typed_payee(payment), payment["currency"]),
    }
    return Unsent(columns, hashes.marks(vault, payment), hashes.terms(vault, payment))


def _mark(tx: Transaction, by_reference: Mapping[str, Unsent]) -> None:
    rows = [
        {"mark": mark, "reference": reference, "sure": sure}
        for reference, one in by_reference.items()
        for mark, sure in one.marks.items()
    ]
    tx.insert_all(marks, rows)
    found_by = ((term, reference) for reference, one in by_reference.items() for term in one.terms)
    tx.insert_all(terms, [{"term": term, "reference": reference} for term, reference in found_by])


def open_entries(by_row: Mapping[int, Unsent], tx: Transaction, thread: Thread) -> None:
    """Takes what `unsent` gives, so that a large batch can be prepared outside the transaction."""
    owner = {
        "thread_id": thread.id,
        "requester_id": thread.requester_id,
        "created_at": tx.now,
        "booked_at": tx.now,
        "state": "new",
    }
    references = {row: f"{thread.id}-{row}" if row else thread.id for row in by_row}
    tx.insert_all(
        payments,
        [{"reference": references[row], "row": row, **owner, **one.columns} for row, one in by_row.items()],
    )
    _mark(tx, {references[row]: one for row, one in by_row.items()})


def reopen_entries(tx: Tx, entries: Sequence[Entry], by_row: Mapping[int, Payment]) -> None:
    """For a replay or fork."""
    afresh = dict.fromkeys(("registers", "debited", "withdrawn", "on_word"), False)
    moves.move(tx, entries, "new", created_at=tx.now, **afresh, **_UNAPPROVED)
    revised = {e.reference: unsent(tx.vault, by_row[e.row], **_past(e, by_row[e.row])) for e in entries}
    tx.update_all(payments, "reference", {reference: one.columns for reference, one in revised.items()})
    for chunk in moves.chunks([*revised]):
        tx.execute(marks.delete().where(marks.c.reference.in_(chunk)))
        tx.execute(terms.delete().where(terms.c.reference.in_(chunk)))
    _mark(tx, revised)


def _past(entry: Entry, revised: Payment) -> dict[str, object]:
    """Statements may yet show its earlier transfers, which look like the next unless the amount differs."""
    if (revised["amount"], revised["currency"]) != (entry.payment["amount"], entry.payment["currency"]):
        return {"net_debits": 0, "resent": False}
    return {"net_debits": entry.net_debits, "resent": entry.resent or entry.on_word}


def where(tx: Transaction, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Entry]:
    return tx.select(payments, select(payments).where(*conditions).order_by(payments.c.row).limit(limit))


def entries(tx: Transaction, thread_id: str) -> list[Entry]:
    return tx.select(payments, _OF_THREAD, thread_id=thread_id)


def graph_state(by_row: Mapping[int, Payment]) -> dict[str, object]:
    """A single payment is row 0."""
    return dict(fields(by_row[0])) if 0 in by_row else {"rows": len(by_row)}


def graph_input(tx: Tx, thread: Thread) -> dict[str, object]:
    """With which its graph can start again, even after the purge."""
    return thread.given | graph_state({entry.row: entry.payment for entry in entries(tx, thread.id)})


def day_of(tx: Tx, at: float) -> str:
    return datetime.fromtimestamp(at, tx.settings.timezone).date().isoformat()


def since(tx: Tx, ago_s: float) -> ColumnElement[bool]:
    """Those requested since then, or whose day is no earlier."""
    return or_(payments.c.created_at >= tx.now - ago_s, payments.c.pay_on >= day_of(tx, tx.now - ago_s))


def reset(tx: Tx, thread: Thread, unsent: Sequence[Entry], why: Text) -> None:
    """They start again at their checks, under their old keys, and need approval. `why` goes on their card."""
    moves.move(tx, unsent, "new", moves.Cause("reopened", how=why), **_UNAPPROVED)
    trips = sorted(tx.find(audit, thread_id=thread.id, event="travel"), key=lambda row: row.id)
    forked = (
        _("By {name}: {change}", name=tx.people.name(t.actor_id), change=t.detail)
        for t in trips[-1:]
        if t.actor_id
    )
    warning = join([why, *forked], ". ")
    thread_life.restart(tx, thread, input=graph_input(tx, thread), branch_note=warning, travel=None)
