"""The ledger, as one thread's graph sees it."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, bindparam, func, select

from bot.engine import outbox
from bot.engine.core import Tx
from bot.payments import gate, grounds, ledger, moves, register
from bot.payments.tables import payees, payments
from bot.store import files
from bot.store.tables import Thread, audit, threads
from flows.kit import Hold
from flows.payment.amounts import from_minor
from flows.payment.card import payment_title
from flows.payment.ledger import (
    AT_THE_BANK,
    LIVE_OR_PAID,
    OUT_OF_REACH,
    UNAPPROVED,
    WAYS_OUT,
    Background,
    Earlier,
    Entry,
    Payee,
    Sent,
    State,
    Total,
)
from flows.text import Text, _, bold, join

VERDICTS_SHOWN = 3

_mine, _other, _owner = payments.alias("mine"), payments.alias("other"), payees.alias("owner")
_THREAD, _SINCE = (
    bindparam("thread_id", type_=payments.c.thread_id.type),
    bindparam("since", type_=payments.c.created_at.type),
)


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
        select(payments.c.reference, ledger.FATE, payments.c.created_at, *(found.c[name] for name in names))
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
        select(_owner.c.name)
        .where(
            _owner.c.account_hash == _mine.c.account_hash,
            _owner.c.payee_hash != _mine.c.payee_hash,
            _owner.c.current,
        )
        .limit(1)
        .scalar_subquery()
        .label("owner"),
    )
    .outerjoin_from(_mine, payees, and_(payees.c.payee_hash == _mine.c.payee_hash, payees.c.current))
    .where(_mine.c.thread_id == _THREAD, _unindexed(_mine.c.state).in_(UNAPPROVED))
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
_A_DECLINE = (
    select(1).where(payments.c.thread_id == _THREAD, _unindexed(payments.c.state) == "declined").limit(1)
)
_FOR_REQUESTER = (
    select(payments.c.currency, func.sum(payments.c.amount_minor))
    .where(payments.c.requester_id == bindparam("requester_id"), payments.c.automatic, *_RECENT)
    .group_by(payments.c.currency)
)


class ThreadLedger:
    """Implements flows.payment.ledger.Ledger."""

    def __init__(self, tx: Tx, thread: Thread) -> None:
        self._tx = tx
        self._thread = thread
        self.now = tx.now

    def why_not_automatic(self) -> Text | None:
        if self._thread.forkers:
            return _("an admin ran it again")
        if self._thread.branch_note or not self._tx.people.roles(self._thread.requester_id):
            return _("it can't go out on its earlier grounds")
        return None

    def earlier_verdicts(self) -> list[Text]:
        trail = sorted(self._tx.find(audit, thread_id=self._thread.id), key=lambda row: row.id)
        return [
            _("Earlier, {name}: {what}", name=self._tx.people.name(row.actor_id), what=row.detail)
            for row in trail
            if row.actor_id and row.event in ("rejected", "cancelled", "settled", "requeued")
        ][-VERDICTS_SHOWN:]

    def entries(self) -> list[Entry]:
        return ledger.entries(self._tx, self._thread.id)

    def entry(self, reference: str) -> Entry:
        return self._tx.one(payments, reference=reference)

    def move(self, entries: Sequence[Entry], state: State, **fields: object) -> None:
        if state in WAYS_OUT:
            raise moves.IllegalMove(f"only the gate leads to {state}")
        # Admins hear of every request with a decline, by its first.
        if state == "declined" and not self._tx.rows(_A_DECLINE, thread_id=self._thread.id):
            heading = _("⛔ The provider declined {reference}", reference=entries[0].reference)
            alarm = join([bold(heading), payment_title(entries[0].payment), str(fields.get("note", ""))])
            readers = self._tx.people.admins - {self._thread.requester_id}
            outbox.tell(self._tx, readers, alarm, thread_id=self._thread.id)
        moves.move(self._tx, entries, state, **fields)

    def clear_by_policy(self, entries: Sequence[Entry]) -> None:
        given = grounds.given_now(self._tx, self._thread.requester_id)
        self.move(entries, "cleared", automatic=True, grounds=given)

    def vet(self, entries: Sequence[Entry]) -> list[Entry]:
        return gate.vet(self._tx, entries)

    def release(self, entry: Entry, **fields: object) -> bool:
        try:
            return bool(gate.release(self._tx, [entry], "unknown", on_word=False, **fields))
        except gate.Paused:
            raise Hold(_("An admin has paused all payments.")) from None

    def backgrounds(self, same_amount_s: float) -> dict[str, Background]:
        values = {"thread_id": self._thread.id, "since": self.now - same_amount_s}
        alike = {
            tuple(row[3:]): Earlier(*row[:3])
            for query in _LOOK_ALIKES.values()
            for row in self._tx.rows(query, **values)
        }
        register.rely_on_current(self._tx, self._thread.id)
        first_of_payee: dict[str, tuple[str, str]] = {}
        found = {}
        for row in self._tx.rows(_BACKGROUNDS, thread_id=self._thread.id):
            this = Earlier(row.reference, "checked", row.created_at)
            keys: list[tuple[Any, ...]] = [(row.invoice_hash,)] if row.invoice_hash else []
            keys.append((row.account_hash, row.amount_minor, row.currency))
            # The rows of a batch are also compared with those above them.
            duplicates = dict.fromkeys(alike.setdefault(key, this) for key in keys)
            first, its_account = first_of_payee.setdefault(row.payee_hash, (row.reference, row.account_hash))
            on_file = (
                Payee(*(getattr(row, f"its_{name}") for name in Payee._fields)) if row.its_name else None
            )
            found[row.reference] = Background(
                on_file,
                on_file and grounds.distrust(self._tx, on_file),
                row.owner,
                [earlier for earlier in duplicates if earlier != this],
                row.rival or (first if its_account != row.account_hash else None),
            )
        return found

    def last_sent(self, account: str) -> Sent | None:
        for minor, currency, at in self._tx.rows(
            _LAST_SENT, account_hash=ledger.account_hash(self._tx.vault, account)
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
        accounts = {ledger.account_hash(self._tx.vault, account): account for account in own}
        return [
            Total(accounts[account], code, Decimal(from_minor(minor, code)))
            for (account, code), minor in sums.items()
        ]

    def automatic_for_requester(self, window_s: float) -> dict[str, Decimal]:
        rows = self._tx.rows(
            _FOR_REQUESTER, requester_id=self._thread.requester_id, since=self.now - window_s
        )
        return {currency: Decimal(from_minor(int(minor), currency)) for currency, minor in rows}

    def attach(self, name: str, data: bytes) -> dict[str, str]:
        return {"stored": files.save(self._tx, f"{self._thread.id}-{name}", data, thread_id=self._thread.id)}
