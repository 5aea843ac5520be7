"""The ledger, as the payment flow asks for them."""

import secrets
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, bindparam, case, func, select

from bot.engine.core import Tx
from bot.payments import moves, register
from bot.payments.tables import payees, payments
from bot.store import files
from bot.store.tables import Thread, questions, threads
from bot.store.transaction import Transaction
from bot.store.vault import Vault
from flows.payment.amounts import from_minor, to_minor
from flows.payment.ledger import (
    AT_THE_BANK,
    LIVE_OR_PAID,
    OUT_OF_REACH,
    Background,
    Earlier,
    Entry,
    Payee,
    Sent,
    State,
    Total,
)
from flows.payment.names import invoice_key, loose_key
from flows.payment.payment import Payment, typed_payee

# Needs a join with the payment's thread.
FATE = case(
    (and_(payments.c.state == "void", threads.c.state == "ended"), threads.c.ending), else_=payments.c.state
).label("fate")

_mine, _other = payments.alias("mine"), payments.alias("other")
_THREAD, _SINCE = (
    bindparam("thread_id", type_=payments.c.thread_id.type),
    bindparam("since", type_=payments.c.created_at.type),
)
_OF_THREAD = select(payments).where(payments.c.thread_id == _THREAD).order_by(payments.c.row)


def _another(*conditions: ColumnElement[bool]) -> Any:
    return select(_other.c.reference).where(*conditions).limit(1).scalar_subquery()


def _unindexed(column: Any) -> Any:
    """Keeps the database from scanning a whole state when a hash picks out a few rows."""
    return column.concat("")


def _look_alikes(names: Sequence[str], *conditions: ColumnElement[bool]) -> Select[Any]:
    """For each of a thread's values in these columns, the other request with them that got furthest.

    One that is still new doesn't count: of two that arrive together, the one checked second is the duplicate.
    """
    own = select(*(_mine.c[name] for name in names)).where(_mine.c.thread_id == _THREAD).distinct().subquery()
    alike = [*(_other.c[name] == own.c[name] for name in names), *conditions]
    state = _unindexed(_other.c.state)
    stages = (state.in_(("queued", *OUT_OF_REACH)), state.in_(LIVE_OR_PAID), state != "new")
    found = select(
        own, func.coalesce(*(_another(*alike, stage) for stage in stages)).label("other")
    ).subquery()
    return (
        select(payments.c.reference, FATE, payments.c.created_at, *(found.c[name] for name in names))
        .join_from(found, payments, payments.c.reference == found.c.other)
        .join(threads, threads.c.id == payments.c.thread_id)
    )


_INVOICE, _AMOUNT = ("invoice_hash",), ("account_hash", "amount_minor", "currency")
_LOOK_ALIKES = {
    _INVOICE: _look_alikes(_INVOICE, _other.c.invoice_hash.is_not(None)),
    _AMOUNT: _look_alikes(_AMOUNT, _other.c.created_at >= _SINCE),
}
_BACKGROUNDS = (
    select(
        *(_mine.c[name] for name in ("reference", "created_at", "payee_hash", *_INVOICE, *_AMOUNT)),
        *(payees.c[name].label(f"its_{name}") for name in Payee._fields),
        func.coalesce(
            *(
                _another(_other.c.payee_hash == _mine.c.payee_hash, _other.c.state == "checked", differs)
                # Two ranges, since "not equal" would read every waiting request to the payee.
                for differs in (
                    _other.c.account_hash < _mine.c.account_hash,
                    _other.c.account_hash > _mine.c.account_hash,
                )
            )
        ).label("rival"),
    )
    .outerjoin_from(_mine, payees, payees.c.payee_hash == _mine.c.payee_hash)
    .where(_mine.c.thread_id == _THREAD)
    .order_by(_mine.c.row)
)
_LAST_SENT = (
    select(
        payments.c.amount_minor, payments.c.currency, func.coalesce(payments.c.paid_at, payments.c.created_at)
    )
    .where(
        payments.c.account_hash == bindparam("account_hash"),
        _unindexed(payments.c.state).in_(("paid", *AT_THE_BANK)),
    )
    .order_by(payments.c.created_at.desc())
    .limit(1)
)
_RECENT = (payments.c.created_at >= _SINCE, _unindexed(payments.c.state).in_(LIVE_OR_PAID))
_TO_ACCOUNTS = (
    select(
        payments.c.account_hash, payments.c.currency, payments.c.automatic, func.sum(payments.c.amount_minor)
    )
    .where(
        payments.c.account_hash.in_(select(_mine.c.account_hash).where(_mine.c.thread_id == _THREAD)),
        *_RECENT,
    )
    .group_by(payments.c.account_hash, payments.c.currency, payments.c.automatic)
)
_FOR_REQUESTER = (
    select(payments.c.currency, func.sum(payments.c.amount_minor))
    .where(payments.c.requester_id == bindparam("requester_id"), payments.c.automatic, *_RECENT)
    .group_by(payments.c.currency)
)


def _account_hash(vault: Vault, account: str) -> str:
    return vault.hash("account", account.casefold())


def unsent(vault: Vault, payment: Payment) -> dict[str, object]:
    """The columns of a payment that was never sent, with a key that no provider has seen."""
    invoice = invoice_key(payment["title"])
    return {
        "key": secrets.token_hex(16),
        "payment": payment,
        "amount_minor": to_minor(payment["amount"], payment["currency"]),
        "currency": payment["currency"],
        "account_hash": _account_hash(vault, payment["account"]),
        "payee_hash": vault.hash("payee", loose_key(typed_payee(payment))),
        "invoice_hash": vault.hash("invoice", payment["account"].casefold(), invoice) if invoice else None,
    }


def open_entries(by_row: Mapping[int, dict[str, object]], tx: Transaction, thread: Thread) -> None:
    """Takes what `unsent` gives, so that a large batch can be prepared outside the transaction."""
    owner = {
        "thread_id": thread.id,
        "requester_id": thread.requester_id,
        "created_at": tx.now,
        "state": "new",
    }
    rows = [
        {"reference": f"{thread.id}-{row}" if row else thread.id, "row": row, **owner, **columns}
        for row, columns in by_row.items()
    ]
    tx.insert_all(payments, rows)


def reopen_entries(tx: Transaction, entries: Sequence[Entry], by_row: Mapping[int, Payment]) -> None:
    afresh = Entry._field_defaults | dict.fromkeys(("tried_at", "note", "bank_file"))
    moves.move(tx, entries, "new", created_at=tx.now, **afresh)
    tx.update_all(payments, "reference", {e.reference: unsent(tx.vault, by_row[e.row]) for e in entries})


def where(tx: Transaction, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Entry]:
    return tx.select(payments, select(payments).where(*conditions).order_by(payments.c.row).limit(limit))


def entries(tx: Transaction, thread_id: str) -> list[Entry]:
    return tx.select(payments, _OF_THREAD, thread_id=thread_id)


class ThreadLedger:
    """Implements flows.payment.ledger.Ledger."""

    def __init__(self, tx: Tx, thread: Thread) -> None:
        self._tx = tx
        self._thread = thread
        self.now = tx.now
        self.was_rewound = bool(thread.forkers)

    @property
    def paused(self) -> bool:
        return bool(self._tx.fact("paused"))

    def entries(self) -> list[Entry]:
        return entries(self._tx, self._thread.id)

    def entry(self, reference: str) -> Entry:
        return self._tx.one(payments, reference=reference)

    def move(self, entries: Sequence[Entry], state: State, **fields: Any) -> None:
        moves.move(self._tx, entries, state, **fields)

    def backgrounds(self, same_amount_s: float) -> dict[str, Background]:
        values = {"thread_id": self._thread.id, "since": self.now - same_amount_s}
        alike = {
            tuple(row[3:]): Earlier(*row[:3])
            for query in _LOOK_ALIKES.values()
            for row in self._tx.rows(query, **values)
        }
        first_of_payee: dict[str, tuple[str, str]] = {}
        found = {}
        for row in self._tx.rows(_BACKGROUNDS, thread_id=self._thread.id):
            this = Earlier(row.reference, "checked", row.created_at)
            keys: list[tuple[Any, ...]] = [(row.invoice_hash,)] if row.invoice_hash else []
            keys.append((row.account_hash, row.amount_minor, row.currency))
            # The rows of a batch are also compared with those above them.
            duplicates = dict.fromkeys(alike.setdefault(key, this) for key in keys)
            first, its_account = first_of_payee.setdefault(row.payee_hash, (row.reference, row.account_hash))
            found[row.reference] = Background(
                Payee(*(getattr(row, f"its_{name}") for name in Payee._fields)) if row.its_name else None,
                [earlier for earlier in duplicates if earlier != this],
                row.rival or (first if its_account != row.account_hash else None),
            )
        return found

    def last_sent(self, account: str) -> Sent | None:
        for minor, currency, at in self._tx.rows(
            _LAST_SENT, account_hash=_account_hash(self._tx.vault, account)
        ):
            return Sent(from_minor(minor, currency), currency, at)
        return None

    def totals(self, window_s: float, *, automatic_only: bool) -> list[Total]:
        sums: dict[tuple[str, str], int] = {}
        for account, currency, automatic, minor in self._tx.rows(
            _TO_ACCOUNTS, thread_id=self._thread.id, since=self.now - window_s
        ):
            if automatic or not automatic_only:
                sums[account, currency] = sums.get((account, currency), 0) + int(minor)
        own = {entry.payment["account"] for entry in self.entries()} if sums else ()
        accounts = {_account_hash(self._tx.vault, account): account for account in own}
        return [
            Total(accounts[account], code, Decimal(from_minor(minor, code)))
            for (account, code), minor in sums.items()
        ]

    def automatic_for_requester(self, window_s: float) -> dict[str, Decimal]:
        rows = self._tx.rows(
            _FOR_REQUESTER, requester_id=self._thread.requester_id, since=self.now - window_s
        )
        return {currency: Decimal(from_minor(int(minor), currency)) for currency, minor in rows}

    def approved(self, digest: str) -> bool:
        branch = {"thread_id": self._thread.id, "branch": self._thread.branch}
        return bool(self._tx.find(questions, **branch, state="approved", binds=self._tx.vault.hash(digest)))

    def register(self, entries: Sequence[Entry]) -> None:
        register.put_on_file(self._tx, self._thread.id, entries)

    def attach(self, name: str, data: bytes) -> dict[str, str]:
        return {"stored": files.save(self._tx, f"{self._thread.id}-{name}", data, thread_id=self._thread.id)}
