"""The ledger, as one thread's graph sees it."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Select, Subquery, and_, bindparam, func, or_, select, union_all

from bot.engine import outbox
from bot.engine.core import Tx
from bot.payments import gate, grounds, hashes, invoices, ledger, moves, register, white_list
from bot.payments.completing import today
from bot.payments.likeness import Register, Staff
from bot.payments.tables import FATE, marks, payees, payments
from bot.store import files
from bot.store.tables import Thread, audit, threads
from flows.kit import Hold
from flows.payment.amounts import from_minor
from flows.payment.card import payment_title
from flows.payment.ledger import (
    AT_THE_BANK,
    LIVE_OR_PAID,
    OUT_OF_REACH,
    READY,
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
from flows.payment.names import company_key
from flows.payment.payment import typed_payee
from flows.payment.white_list import Verdict
from flows.text import Text, _, bold, join

VERDICTS_SHOWN = 3
DUPLICATES_SHOWN = 3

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


def _furthest(own: Subquery, *alike: ColumnElement[bool]) -> Select[Any]:
    """For each row of `own`, the other request like it that got furthest.

    One that is still new doesn't count: of two that arrive together, the one checked second is the duplicate.
    """
    state = _unindexed(_other.c.state)
    stages = (state.in_((*READY, *OUT_OF_REACH)), state.in_(LIVE_OR_PAID), state != "new")
    found = select(
        own, func.coalesce(*(_another(*alike, stage) for stage in stages)).label("other")
    ).subquery()
    return (
        select(payments.c.reference, FATE, payments.c.created_at, *(found.c[c.name] for c in own.c))
        .join_from(found, payments, payments.c.reference == found.c.other)
        .join(threads, threads.c.id == payments.c.thread_id)
    )


_AMOUNT = ("account_hash", "amount_minor", "currency")
_amounts = (
    select(*(_mine.c[name] for name in _AMOUNT)).where(_mine.c.thread_id == _THREAD).distinct().subquery()
)
_SAME_AMOUNT = _furthest(
    _amounts,
    *(_other.c[name] == _amounts.c[name] for name in _AMOUNT),
    or_(_other.c.created_at >= _SINCE, _unindexed(_other.c.state) == "scheduled"),
)
_of_thread = (_mine.c.thread_id == _THREAD, marks.c.reference == _mine.c.reference)
_MARKS = select(marks).where(*_of_thread)
_marks, _theirs = (
    select(marks.c.mark, marks.c.sure).where(*_of_thread).distinct().subquery(),
    marks.alias("theirs"),
)
_SAME_INVOICE = _furthest(
    _marks,
    _theirs.c.mark == _marks.c.mark,
    or_(_theirs.c.sure, _marks.c.sure),
    _other.c.reference == _theirs.c.reference,
)
_BACKGROUNDS = (
    select(
        *(
            _mine.c[name]
            for name in ("reference", "created_at", "payment", "category", "payee_hash", *_AMOUNT)
        ),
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
        func.coalesce(payments.c.category, "") == bindparam("category"),  # a salary is no manager's business
        _unindexed(payments.c.state).in_(("paid", *AT_THE_BANK)),
    )
    .order_by(payments.c.created_at.desc())
    .limit(1)
)
_COUNTS = _unindexed(payments.c.state).in_(LIVE_OR_PAID)
# Requests that were made apart can fall due together. These are two queries, so that each has its index.
_RECENT = (
    payments.c.created_at >= _SINCE,
    and_(payments.c.pay_on >= bindparam("first_day"), payments.c.created_at + 0 < _SINCE),
)
_TO_ACCOUNTS = union_all(
    *(
        select(
            payments.c.account_hash,
            payments.c.currency,
            payments.c.automatic,
            func.sum(payments.c.amount_minor),
        )
        .where(
            payments.c.account_hash.in_(select(_mine.c.account_hash).where(_mine.c.thread_id == _THREAD)),
            payments.c.category.is_(None),
            _COUNTS,
            recent,
        )
        .group_by(payments.c.account_hash, payments.c.currency, payments.c.automatic)
        for recent in _RECENT
    )
)
_A_DECLINE = (
    select(1).where(payments.c.thread_id == _THREAD, _unindexed(payments.c.state) == "declined").limit(1)
)
_FOR_REQUESTER = union_all(
    *(
        select(payments.c.currency, func.sum(payments.c.amount_minor))
        .where(payments.c.requester_id == bindparam("requester_id"), payments.c.automatic, _COUNTS, recent)
        .group_by(payments.c.currency)
        for recent in _RECENT
    )
)


class ThreadLedger:
    """Implements flows.payment.ledger.Ledger."""

    def __init__(self, tx: Tx, thread: Thread) -> None:
        self._tx = tx
        self._thread = thread
        self.now = tx.now
        self.today = today(tx)

    @cached_property
    def _category(self) -> str | None:
        return ledger.where(self._tx, payments.c.thread_id == self._thread.id, limit=1)[0].category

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
            if row.actor_id and row.event in ("rejected", "reason", "cancelled", "settled", "requeued")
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
        given = grounds.given_now(self._tx, self._thread)
        self.move(entries, "cleared", automatic=True, grounds=given)

    def vet(self, entries: Sequence[Entry]) -> list[Entry]:
        return gate.vet(self._tx, entries)

    def release(self, entry: Entry, **fields: object) -> bool:
        try:
            return bool(gate.release(self._tx, [entry], "unknown", on_word=False, **fields))
        except gate.Paused:
            raise Hold(_("An admin has paused all payments.")) from None

    def backgrounds(self, same_amount_s: float) -> dict[str, Background]:
        tx, thread_id = self._tx, self._thread.id
        same = [
            *tx.rows(_SAME_AMOUNT, thread_id=thread_id, since=self.now - same_amount_s),
            *tx.rows(_SAME_INVOICE, thread_id=thread_id),
        ]
        earlier = {tuple(row[3:]): Earlier(*row[:3]) for row in same}
        marks_of = defaultdict(list)
        for mark in tx.select(marks, _MARKS, thread_id=thread_id):
            marks_of[mark.reference].append(mark)
        register.rely_on_current(tx, thread_id)
        rows = tx.rows(_BACKGROUNDS, thread_id=thread_id)
        others, staff = Register(tx, self._category), Staff(tx)
        first_of_payee: dict[str, tuple[str, str]] = {}
        found = {}
        for row in rows:
            own, amount = marks_of[row.reference], (row.account_hash, row.amount_minor, row.currency)
            keys: list[tuple[object, ...]] = [*((mark.mark, mark.sure) for mark in own), amount]
            duplicates = [*dict.fromkeys(earlier[key] for key in keys if key in earlier)][:DUPLICATES_SHOWN]
            # The rows of a batch are also compared with those above them.
            for key in (
                *keys[-1:],
                *((m.mark, sure) for m in own for sure in (True, False) if sure or m.sure),
            ):
                earlier.setdefault(key, Earlier(row.reference, "checked", row.created_at))
            first, its_account = first_of_payee.setdefault(row.payee_hash, (row.reference, row.account_hash))
            on_file = (
                Payee(*(getattr(row, f"its_{name}") for name in Payee._fields)) if row.its_name else None
            )
            name = typed_payee(row.payment)
            found[row.reference] = Background(
                on_file,
                None if on_file else others.closest(row.payment),
                staff.paid_as(name) or (name if on_file and on_file.is_staff else None),
                on_file and grounds.distrust(tx, on_file),
                row.owner if row.owner and company_key(row.owner) != company_key(name) else None,
                duplicates,
                row.rival or (first if its_account != row.account_hash else None),
            )
        return found

    def last_sent(self, account: str) -> Sent | None:
        whose = {"account_hash": hashes.account(self._tx.vault, account), "category": self._category or ""}
        for minor, currency, at in self._tx.rows(_LAST_SENT, **whose):
            return Sent(from_minor(minor, currency), currency, at)
        return None

    def totals(self, window_s: float, *, automatic_only: bool) -> list[Total]:
        sums: dict[tuple[str, str], int] = {}
        for account, currency, automatic, minor in self._tx.rows(
            _TO_ACCOUNTS, thread_id=self._thread.id, **self._window(window_s)
        ):
            if automatic or not automatic_only:
                sums[account, currency] = sums.get((account, currency), 0) + int(minor)
        own = {entry.payment["account"] for entry in self.entries()} if sums else ()
        accounts = {hashes.account(self._tx.vault, account): account for account in own}
        return [
            Total(accounts[account], code, Decimal(from_minor(minor, code)))
            for (account, code), minor in sums.items()
        ]

    def automatic_for_requester(self, window_s: float) -> dict[str, Decimal]:
        sums: dict[str, Decimal] = defaultdict(Decimal)
        whose = self._thread.requester_id
        for currency, minor in self._tx.rows(_FOR_REQUESTER, requester_id=whose, **self._window(window_s)):
            sums[currency] += Decimal(from_minor(int(minor), currency))
        return dict(sums)

    def _window(self, window_s: float) -> dict[str, object]:
        return {"since": self.now - window_s, "first_day": ledger.day_of(self._tx, self.now - window_s)}

    def white_list(self, entries: Sequence[Entry]) -> dict[str, Verdict]:
        return white_list.for_the_card(self._tx, entries)

    def pages(self) -> list[dict[str, str]]:
        return [{"stored": file_id} for file_id in invoices.of_thread(self._tx, self._thread.id)]

    def attach(self, name: str, data: bytes) -> dict[str, str]:
        return {"stored": files.save(self._tx, f"{self._thread.id}-{name}", data, thread_id=self._thread.id)}
