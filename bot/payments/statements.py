"""Matches a bank statement against the ledger, by our reference and the exact amount. It guesses nothing.

sums.py and proposals.py find the references of entries that have none.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from sqlalchemy import select

from bot.engine import outbox
from bot.engine.core import Engine, Tx
from bot.payments import journal, moves, settling, standing
from bot.payments.tables import payments, statement_entries
from bot.store import audit
from bot.store.records import Records
from bot.store.vault import Vault
from flows.payment.bank.entries import FORMATS
from flows.payment.bank.statements import Entry as StatementEntry
from flows.payment.currencies import DECIMALS
from flows.payment.ledger import OUT_OF_REACH, STATES, STOPPABLE, Entry, State
from flows.sheets import write_csv
from flows.text import Reader, Text, _, bold, join, money, plain

LISTED = 10
KINDS = {
    "matched": _("Matched"),
    "corrected": _("Corrected"),
    "returned": _("Returned"),
    "mismatched": _("Mismatched"),
    "unmatched": _("Unmatched"),
    "seen": _("Seen before"),
    "credit": _("Credits, ignored"),
}
NOTABLE = ("corrected", "returned", "mismatched", "unmatched")
SETTLED_BY_A_STATEMENT = (*OUT_OF_REACH, "queued", "declined", "returned")
BY_A_STATEMENT = _("by a bank statement")
BY_A_PROPOSAL = _("by a bank statement, on a confirmed match")
DEBIT_SHOWN = _("A bank statement shows a debit with its reference")
DEBITED_BEFORE = _("it was debited before, so check for a second transfer")
WHICH_CAME_BACK = _("it went out more than once, and I can't tell which transfer came back")

NOT_NAMED = _("no payment of ours is named")


class Marks(NamedTuple):
    """What an entry is remembered by."""

    itself: str
    booking: str  # as its own format reports it
    elsewhere: list[str]  # as the other formats do


type MarksOf = Mapping[tuple[StatementEntry, str], Marks]  # by entry and a reference in it


class Finding(NamedTuple):
    entry: StatementEntry
    kind: str
    remark: Text | None = None
    proposed: bool = False  # so it is listed with the proposals


def own_mark(vault: Vault, entry: StatementEntry) -> str:
    return vault.hash("statement", entry.fingerprint)


def marks_of(vault: Vault, entry: StatementEntry, reference: str) -> Marks:
    booking = (reference, entry.debit, entry.booked, entry.amount.normalize(), entry.currency)
    by_format = {format: vault.hash("booking", format, *booking) for format in FORMATS}
    return Marks(own_mark(vault, entry), by_format.pop(entry.format), [*by_format.values()])


def remembered(tx: Tx, hashes: Sequence[str]) -> set[str]:
    return {seen.entry_hash for seen in among(tx, statement_entries, "entry_hash", hashes)}


class _Matcher:
    """Judges entries in memory, and then writes what follows from them."""

    def __init__(self, tx: Tx, entries: Sequence[StatementEntry], marks: MarksOf) -> None:
        self._tx, self._marks, self._closed_until = tx, marks, journal.closed_until(tx)
        named = sorted({reference for entry in entries for reference in entry.references})
        self._rows = {row.reference: row for row in among(tx, payments, "reference", named)}
        own = [marks[entry, name] for entry in entries for name in entry.references]
        self._stored = remembered(
            tx, [mark for one in own for mark in (one.itself, one.booking, *one.elsewhere)]
        )
        self._seen = set(self._stored)
        self._states: dict[str, State] = {}  # those that change, by reference
        self._net: dict[str, int] = {}  # debits less returns, likewise
        self._debits: dict[str, date | None] = {}
        self._returns: dict[str, date | None] = {}
        self._suspects: dict[str, Entry] = {}  # debited, though they never left through us

    def judge(self, entry: StatementEntry) -> Finding:
        if not (known := [self._rows[name] for name in entry.references if name in self._rows]):
            return not_ours(entry)
        row = known[0]
        if entry.is_plain_credit and not _same_amount(entry, row):
            return Finding(entry, "credit")
        itself, booking, elsewhere = self._marks[entry, row.reference]
        if itself in self._seen or (not self._seen.isdisjoint(elsewhere) and booking not in self._seen):
            self._seen |= {itself, booking}
            return Finding(entry, "seen")
        if entry.is_plain_credit:
            unmarked = _("a credit of its amount, which the bank doesn't call a return")
            return Finding(entry, "mismatched", join([row.reference, unmarked], ": "))
        if problem := _mismatch(entry, known):
            if entry.debit and (unsent := [one for one in known if self._state(one) in STOPPABLE]):
                self._seen |= {itself, booking}  # or reading it again would undo an admin's decision
                self._suspects |= {one.reference: one for one in unsent}
            return Finding(entry, "mismatched", join([row.reference, problem], ": "))
        self._seen |= {itself, booking}
        # Statements come in any order, and a payment can go out again. Only the sum says where its money is.
        net = self._net[row.reference] = self._net.get(row.reference, row.net_debits) + (
            -1 if entry.returned else 1
        )
        kind, remark = (self._returned if entry.returned else self._debited)(row, net, entry.booked)
        return Finding(entry, kind, remark if kind == "corrected" else join([row.reference, remark], ": "))

    def _state(self, row: Entry) -> State:
        return self._states.get(row.reference, row.state)

    def _debited(self, row: Entry, net: int, booked: date | None) -> tuple[str, Text | None]:
        state = self._state(row)
        if net <= 0:
            earlier = _("this is the transfer that came back")
            return ("matched", None) if state == "returned" else ("mismatched", earlier)
        self._debits.setdefault(row.reference, booked)
        if state not in SETTLED_BY_A_STATEMENT and not row.held:
            if state in STOPPABLE:
                self._suspects[row.reference] = row
            return "mismatched", _("we have it as: {state}", state=STATES[state])
        if state != "paid":
            self._states[row.reference] = "paid"
        if net > 1:
            return "mismatched", DEBITED_BEFORE
        if state == "declined":
            return "corrected", _("{reference} has left after all", reference=row.reference)
        return "matched", None

    def _returned(self, row: Entry, net: int, booked: date | None) -> tuple[str, Text | None]:
        state = self._state(row)
        if net > 0:
            return "returned", _("it was debited more than once, and not all of that has come back")
        self._debits.pop(row.reference, None)
        self._returns[row.reference] = booked
        if state not in SETTLED_BY_A_STATEMENT and not row.held:
            return "mismatched", _("we have it as: {state}", state=STATES[state])
        if row.resent and row.state in OUT_OF_REACH:
            self._states[row.reference] = "doubt" if row.state == "paid" else row.state
            return "mismatched", WHICH_CAME_BACK
        self._states[row.reference] = "returned"
        return "returned", None

    def write(self, reader_id: int, how: Text) -> None:
        tx = self._tx
        tx.insert_all(statement_entries, [{"entry_hash": mark} for mark in self._seen - self._stored])
        changes: dict[tuple[State, float, int, bool], list[Entry]] = defaultdict(list)
        for reference, net in sorted(self._net.items()):
            state = self._state(row := self._rows[reference])
            changes[state, self._happened_at(row, state), net, state != row.state].append(row)
        for (state, at, net, is_news), rows in changes.items():
            event = "settled" if is_news else audit.BOOKKEEPING
            cause = moves.Cause(event, reader_id, how, at=at)
            settled = {"held": False, "on_word": False} if is_news or state == "paid" else {}
            moves.move(tx, rows, state, cause, net_debits=net, debited=net > 0, **settled)
        moved = [row for (*_change, is_news), rows in changes.items() if is_news for row in rows]
        suspects = [row for row in self._suspects.values() if self._state(row) == row.state]
        settling.hold(tx, suspects, DEBIT_SHOWN, reader_id)
        for thread_id in dict.fromkeys(row.thread_id for row in moved if self._state(row) == "doubt"):
            settling.ask_admins(
                tx, thread_id, _("❓ {thread} may not have arrived", thread=thread_id), WHICH_CAME_BACK
            )
        stopped = (self._rows[name] for name, net in self._net.items() if net > 0)
        for thread_id in dict.fromkeys(row.thread_id for row in stopped if self._state(row) == "void"):
            settling.ask_admins(tx, thread_id, _("⚠️ {thread} was stopped", thread=thread_id), DEBIT_SHOWN)
        self._report_double_debits(reader_id)
        standing.carry_on(tx, moved)

    def _report_double_debits(self, reader_id: int) -> None:
        """The books count a payment once, so the second debit must be on record, and reach the admins."""
        again: dict[str, list[Entry]] = defaultdict(list)
        for reference, net in self._net.items():
            if net > max((row := self._rows[reference]).net_debits, 1):
                again[row.thread_id].append(row)
        news = []
        for thread_id, rows in again.items():
            news.append(_("⚠️ Debited more than once: {payments}", payments=settling.named(rows)))
            audit.record(self._tx, "debited_again", news[-1], thread_id=thread_id, actor_id=reader_id)
        if news:
            advice = _("Ask the bank or the payee for the money back. Reports count each payment once.")
            more = _("and {count} more", count=len(news) - LISTED) if news[LISTED:] else None
            outbox.tell(self._tx, self._tx.people.admins - {reader_id}, join([*news[:LISTED], more, advice]))

    def _happened_at(self, row: Entry, state: State) -> float:
        """The books go by the bank's date, whenever the statement is read, if that date is possible."""
        if state == "paid" and row.paid_at and (row.debited or row.booked_at < self._closed_until):
            return row.paid_at
        if not (booked := (self._debits if state == "paid" else self._returns).get(row.reference)):
            return self._tx.now
        noon = datetime.combine(booked, time(12), self._tx.settings.timezone).timestamp()
        return min(max(noon, float(row.created_at)), self._tx.now)


def _mismatch(entry: StatementEntry, known: list[Entry]) -> Text | None:
    row, payment = known[0], known[0].payment
    if len(known) > 1:
        return _("it names several payments")
    if not _same_amount(entry, row):
        amount = money(payment["amount"], payment["currency"])
        if row.state in STOPPABLE:
            return _("ours is for {amount}", amount=amount)
        return _("we sent {amount}", amount=amount)
    if entry.account and entry.debit and entry.account != payment["account"]:
        return _("the account differs")
    return None


def among[R: NamedTuple](tx: Tx, table: Records[R], column: str, values: Sequence[str]) -> Iterator[R]:
    for chunk in moves.chunks(values):
        yield from tx.select(table, select(table).where(table.c[column].in_(chunk)))


def _same_amount(entry: StatementEntry, row: Entry) -> bool:
    return (entry.amount, entry.currency) == (Decimal(row.payment["amount"]), row.payment["currency"])


def not_ours(entry: StatementEntry) -> Finding:
    if entry.is_plain_credit:
        return Finding(entry, "credit")
    return Finding(entry, "returned" if entry.returned else "unmatched", NOT_NAMED)


async def reconcile(
    engine: Engine,
    entries: Sequence[StatementEntry],
    reader_id: int,
    versions: Mapping[str, int] | None = None,
) -> list[Finding]:
    """Takes entries that have references, a few threads at a time, so that taps get their turn.

    Doing it again after a crash is harmless. With `versions`, payments that have changed since are left out.
    """

    def match(some: Sequence[StatementEntry], tx: Tx) -> list[Finding]:
        if versions is not None:
            shown = {name: versions[name] for entry in some for name in entry.references}
            still = {row.reference for row in settling.unchanged(tx, shown)}
            some = [entry for entry in some if entry.references[0] in still]
        matcher = _Matcher(tx, some, marks)
        judged = [matcher.judge(entry) for entry in some]
        matcher.write(reader_id, BY_A_STATEMENT if versions is None else BY_A_PROPOSAL)
        return judged

    vault = engine.database.vault
    marks = await asyncio.to_thread(
        lambda: {
            (entry, name): marks_of(vault, entry, name) for entry in entries for name in entry.references
        }
    )
    findings: list[Finding] = []
    by_thread: dict[str, list[StatementEntry]] = defaultdict(list)
    for entry in entries:
        by_thread[entry.references[0].split("-")[1]].append(entry)
    groups = list(by_thread.values())
    for start in range(0, len(groups), moves.THREADS_PER_WRITE):
        some = [entry for group in groups[start : start + moves.THREADS_PER_WRITE] for entry in group]
        findings += await engine.write(partial(match, some))
    return findings


def as_money(amount: Decimal, currency: str) -> Text:
    """Banks may leave out trailing zeros, or give more decimals than the currency has."""
    return money(f"{amount + Decimal(0).scaleb(-DECIMALS.get(currency, 0)):f}", currency)


def summary(findings: Sequence[Finding]) -> Text:
    counts = Counter(finding.kind for finding in findings)
    shown = (kind for kind in KINDS if counts[kind] or kind == "matched")
    return join([join([KINDS[kind], counts[kind]], ": ") for kind in shown], " · ")


def report(findings: Sequence[Finding], reader: Reader, *notes: Text | None) -> tuple[Text, bytes | None]:
    """The message, and a file if more entries need a look than it lists."""
    notable = [
        finding for kind in NOTABLE for finding in findings if finding.kind == kind and not finding.proposed
    ]
    lines = [
        join(
            [
                join([plain("\n⚠️"), KINDS[kind]], " "),
                plain(str(entry.booked)) if entry.booked else None,
                as_money(entry.amount, entry.currency),
                remark,
                entry.description[:60] or None,
            ],
            " · ",
        )
        for entry, kind, remark, _proposed in notable[:LISTED]
    ]
    text = join([bold(_("Statement read")), summary(findings), *notes, *lines])
    if len(notable) <= LISTED:
        return text, None
    header = [_("Date"), _("Amount"), _("Currency"), _("Description"), _("Outcome")]
    table = [
        (
            str(entry.booked or ""),
            entry.amount,
            entry.currency,
            entry.description,
            reader.show(join([KINDS[kind], remark], ": ")),
        )
        for entry, kind, remark, _proposed in notable
    ]
    return text, write_csv([*map(reader.show, header)], table, reader.language)
