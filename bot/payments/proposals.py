"""Which payment an entry may be, or may return. Nothing here writes: a person must confirm it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from decimal import Decimal
from itertools import batched, islice, product
from typing import NamedTuple

from sqlalchemy import func, or_, select

from bot.durations import DAY_S
from bot.engine.core import Tx
from bot.payments import ledger, moves, settling, statements, sums
from bot.payments.statements import Finding
from bot.payments.tables import payments
from flows.payment.amounts import MAX_MINOR, from_minor
from flows.payment.bank import wording
from flows.payment.bank.entries import Entry as StatementEntry
from flows.payment.bank.entries import shares
from flows.payment.currencies import DECIMALS
from flows.payment.ledger import HANDED_OVER, READY, STATES, UNSURE, Entry
from flows.text import Text, _, join

LOOK_BACK_S = 60 * DAY_S  # for payments that we already have as paid
COMPARED = 200  # with one entry, of the payments that have its amount
AWAITED = (*HANDED_OVER, *UNSURE)
MAY_BE_A_RETURN = _(
    "A credit that the bank doesn't call a return. Confirm it only if this payment came back: "
    "it would count as failed."
)


@dataclass(frozen=True)
class Proposal:
    entry: StatementEntry
    shares: list[StatementEntry]  # the entry as it would be with references
    versions: dict[str, int]  # of those payments
    label: str | Text  # a reference, or a bank file
    ours: Text
    doubt: Text | None


class Candidate(NamedTuple):
    row: Entry
    purposes: list[str]
    payee: str


def propose(tx: Tx, entries: Sequence[StatementEntry]) -> tuple[list[Finding], list[Proposal]]:
    """A finding for each of these entries, which name no payment. The sure proposals come first."""
    own_marks = {entry: statements.own_mark(tx.vault, entry) for entry in entries}
    known = statements.remembered(tx, [*own_marks.values()])
    new = [entry for entry in entries if own_marks[entry] not in known]
    pool = _Pool(tx, new)
    seen = {entry for entry in entries if own_marks[entry] in known} | set(filter(pool.was_booked, new))
    proposed: dict[StatementEntry, Proposal] = {}
    # The better grounds first, so that a guess doesn't take the payment that another entry names.
    # Returns come first too: a payment whose debit and return are both here has not been made.
    returns, debits = [one for one in new if one.returned], [one for one in new if one.debit]
    turns = [*product((returns, debits), (pool.by_title, pool.by_party, pool.by_file))]
    turns.append(([one for one in new if one.is_plain_credit and one.account], pool.by_title))
    for some, way in turns:
        for entry in some:
            if entry not in seen and entry not in proposed and (one := way(entry)):
                proposed[entry] = one
    findings = [
        Finding(entry, "seen") if entry in seen else _left_over(entry, proposed=entry in proposed)
        for entry in entries
    ]
    return findings, sorted(proposed.values(), key=lambda proposal: bool(proposal.doubt))


def propose_returns(tx: Tx, findings: Sequence[Finding]) -> tuple[list[Finding], list[Proposal]]:
    """For the credits with a payment's reference and amount. Many banks send a return as any other credit."""
    credits = [one.entry for one in findings if one.entry.is_plain_credit and one.kind == "mismatched"]
    named = [entry.references[0] for entry in credits]
    rows = {row.reference: row for row in statements.among(tx, payments, "reference", named)}
    proposed = {
        entry: _of_one(entry, row, MAY_BE_A_RETURN)
        for entry in credits
        if (row := rows.get(entry.references[0])) and _may_be(row, debit=False)
    }
    return [one._replace(proposed=one.entry in proposed) for one in findings], [*proposed.values()]


def _left_over(entry: StatementEntry, *, proposed: bool) -> Finding:
    if entry.batch_ids and entry.debit:
        other_sum = _("it names a bank file, but isn't the sum of its payments")
        return Finding(entry, "mismatched", other_sum, proposed)
    if proposed and entry.is_plain_credit:
        return Finding(entry, "unmatched", proposed=True)
    return statements.not_ours(entry)._replace(proposed=proposed)


def _minor(entry: StatementEntry) -> int | None:
    minor = entry.amount.scaleb(DECIMALS.get(entry.currency, 0))
    return int(minor) if minor == int(minor) and minor <= MAX_MINOR else None


class _Pool:
    """The payments that have these entries' amounts. Each is proposed for one entry at most."""

    def __init__(self, tx: Tx, entries: Sequence[StatementEntry]) -> None:
        self._tx = tx
        self._free: dict[tuple[object, ...], dict[str, Candidate]] = defaultdict(dict)
        self._shown: dict[tuple[object, ...], dict[str, Candidate]] = defaultdict(dict)  # by a statement
        self._taken: set[str] = set()
        for row in sorted(
            self._load(entries), key=lambda row: (row.state not in AWAITED, row.created_at, row.row)
        ):
            one = Candidate(row, wording.purposes(row.payment), wording.squeezed(row.payment["payee"]))
            for debit, place in self._places(row):
                if row.net_debits or row.state == "returned":
                    self._shown[place][row.reference] = one
                if _may_be(row, debit=debit):
                    self._free[place][row.reference] = one
        filed = select(payments.c.bank_file, payments.c.currency, func.sum(payments.c.amount_minor))
        filed = filed.where(payments.c.state == "filed").group_by(payments.c.bank_file, payments.c.currency)
        self._files = {
            (Decimal(from_minor(int(minor), currency)), currency): number
            for number, currency, minor in tx.rows(filed.order_by(payments.c.bank_file.desc()))
        }

    def _load(self, entries: Sequence[StatementEntry]) -> list[Entry]:
        earliest = min((entry.booked for entry in entries if entry.booked), default=None)
        since = (self._start_of(earliest) if earliest else self._tx.now) - LOOK_BACK_S
        state = payments.c.state.concat("")  # so that the amount's index is used
        possible = or_(state.in_((*statements.SETTLED_BY_A_STATEMENT, *READY)), payments.c.held)
        recent = or_(payments.c.paid_at.is_(None), payments.c.paid_at >= since)
        return [
            row
            for some in batched({*filter(None, map(_minor, entries))}, moves.VALUES_PER_QUERY, strict=False)
            for row in ledger.where(self._tx, payments.c.amount_minor.in_(some), possible, recent)
        ]

    def _start_of(self, day: date) -> float:
        return datetime.combine(day, time(), self._tx.settings.timezone).timestamp()

    @staticmethod
    def _places(row: Entry) -> list[tuple[bool, tuple[object, ...]]]:
        """Under its account, and for the entries that give none."""
        accounts = (row.payment["account"], None)
        return [
            (debit, (debit, row.amount_minor, row.currency, one))
            for debit in (True, False)
            for one in accounts
        ]

    @staticmethod
    def _place(entry: StatementEntry) -> tuple[object, ...]:
        return entry.debit, _minor(entry), entry.currency, entry.account

    def was_booked(self, entry: StatementEntry) -> bool:
        """From a statement in another format. One such booking stands for one entry."""
        shown, vault = self._shown[self._place(entry)], self._tx.vault
        marks = {name: statements.marks_of(vault, entry, name).elsewhere for name in islice(shown, COMPARED)}
        known = statements.remembered(self._tx, [mark for some in marks.values() for mark in some])
        booked = next((name for name, some in marks.items() if not known.isdisjoint(some)), None)
        return bool(booked and shown.pop(booked))

    def _alike(self, entry: StatementEntry) -> list[Candidate]:
        return [*islice(self._free[self._place(entry)].values(), COMPARED)]

    def by_title(self, entry: StatementEntry) -> Proposal | None:
        words = wording.squeezed(entry.description)
        found = [one for one in self._alike(entry) if any(wording.holds(words, it) for it in one.purposes)]
        if not found:
            return None
        return self._take(entry, found, None if entry.account else _("The statement gives no account."))

    def by_party(self, entry: StatementEntry) -> Proposal | None:
        words = wording.squeezed(entry.description)
        found = [one for one in self._alike(entry) if entry.account or wording.holds(words, one.payee)]
        return self._take(entry, found, _("The title isn't ours.")) if found else None

    def by_file(self, entry: StatementEntry) -> Proposal | None:
        """An Elixir file has no id, so its sum is all there is to go by."""
        if not entry.debit or not (number := self._files.pop((entry.amount, entry.currency), None)):
            return None
        own = (
            payments.c.bank_file == number,
            payments.c.state == "filed",
            payments.c.currency == entry.currency,
        )
        if len(rows := ledger.where(self._tx, *own)) < 2 or any(row.reference in self._taken for row in rows):
            return None
        file = _("Bank file {number}", number=number)
        return _proposal(
            entry, rows, file, join([file, settling.named(rows)], ": "), _("Only the sum is ours.")
        )

    def _take(self, entry: StatementEntry, found: list[Candidate], weakness: Text | None) -> Proposal:
        row = found[0].row
        self._taken.add(row.reference)
        for _debit, place in self._places(row):
            self._free[place].pop(row.reference, None)
        too_early = entry.booked and self._start_of(entry.booked) + DAY_S <= row.created_at
        doubts = [
            _("The bank returned this, so the payment would count as failed.") if entry.returned else None,
            MAY_BE_A_RETURN if entry.is_plain_credit else None,
            None
            if row.state in (*AWAITED, "paid")
            else _("We have it as: {state}.", state=STATES[row.state]),
            _("It was booked before it was requested.") if too_early else None,
            weakness,
            _("Another payment fits as well.") if found[1:] else None,
        ]
        return _of_one(entry, row, join(doubts, " ") if any(doubts) else None)


def _may_be(row: Entry, *, debit: bool) -> bool:
    if not debit:
        return row.state in (*AWAITED, "paid")
    if row.state == "returned":
        return row.net_debits < 0  # its return was read first
    return row.net_debits <= 0 and (row.state != "declined" or row.on_word)


def _of_one(entry: StatementEntry, row: Entry, doubt: Text | None) -> Proposal:
    purpose = row.payment["title"][:60] or row.payment.get("invoice")
    return _proposal(entry, [row], row.reference, join([settling.named([row]), purpose], " · "), doubt)


def _proposal(
    entry: StatementEntry, rows: Sequence[Entry], label: str | Text, ours: Text, doubt: Text | None
) -> Proposal:
    versions = {row.reference: row.version for row in rows}
    confirmed = replace(entry, returned=not entry.debit)
    return Proposal(entry, shares(confirmed, sums.amounts(rows)), versions, label, ours, doubt)


def still_open(tx: Tx, proposals: Sequence[Proposal]) -> list[int]:
    """The places of those whose payments haven't changed, as they do when one is confirmed."""
    now = select(payments.c.reference, payments.c.version)
    names = [name for proposal in proposals for name in proposal.versions]
    found = {
        tuple(row)
        for some in moves.chunks(names)
        for row in tx.rows(now.where(payments.c.reference.in_(some)))
    }
    return [place for place, proposal in enumerate(proposals) if found.issuperset(proposal.versions.items())]
