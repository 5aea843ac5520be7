"""Asks the white list outside transactions, keeps its answers for the day, and puts them in the trail."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement

from bot.durations import DAY_S
from bot.engine import outbox
from bot.engine.core import Engine, Tx
from bot.payments import ledger, moves, register
from bot.payments.tables import listings, payments
from bot.store import audit, tables
from flows.payment.accounts import shortened
from flows.payment.ledger import READY, UNAPPROVED, Entry
from flows.payment.payment import is_domestic_pln, nip_of
from flows.payment.white_list import Answer, Pair, Verdict, ask, matters
from flows.text import Text, _, join

# The ministry shuts out a caller who passes its quota. Small payments leave most of ours to large ones.
DAILY_CALLS, DAILY_CALLS_FOR_SMALL = 4000, 1000
ZONE = ZoneInfo("Europe/Warsaw")  # the list's own, which refuses a date that hasn't come yet
NAMED = 5


def _day(tx: Tx) -> str:
    return datetime.fromtimestamp(tx.now, ZONE).date().isoformat()


def verdicts(tx: Tx, entries: Sequence[Entry]) -> dict[str, Verdict]:
    """By reference, as far as today's answers go. A small payment with no NIP has none."""
    if not tx.settings.white_list_url or not (entries := [e for e in entries if is_domestic_pln(e.payment)]):
        return {}
    day, found, known = _day(tx), {}, dict[Pair, Answer | None]()
    on_file = register.current(tx, {entry.payee_hash for entry in entries if "tax_id" not in entry.payment})
    for entry in entries:
        filing = on_file.get(entry.payee_hash)
        if nip := nip_of(entry.payment.get("tax_id") or (filing.details.get("tax_id") if filing else None)):
            if (pair := Pair(nip, entry.payment["account"])) not in known:
                row = tx.get(listings, day=day, pair_hash=tx.vault.hash("white list", *pair))
                known[pair] = Answer(row.is_listed, row.request_id) if row else None
            found[entry.reference] = Verdict(day, pair, known[pair])
        elif matters(entry.payment):
            found[entry.reference] = Verdict(day, None, None)
    return found


async def consult(engine: Engine, *which: ColumnElement[bool], leaving: bool) -> None:
    """For those about to be asked for, or for the large ones among those about to leave."""

    def unanswered(tx: Tx) -> tuple[str, list[Pair]]:
        entries = ledger.where(tx, payments.c.currency == "PLN", *which)
        entries.sort(key=lambda entry: (matters(entry.payment), entry.amount_minor), reverse=True)
        asking = [entry for entry in entries if entry.state in UNAPPROVED]
        found, day = verdicts(tx, _large(entries) if leaving else asking), _day(tx)
        asked, pairs = tx.count(listings.c.day == day), dict[Pair, None]()
        for entry in entries:
            quota = DAILY_CALLS if matters(entry.payment) else DAILY_CALLS_FOR_SMALL
            verdict = found.get(entry.reference)
            if verdict and verdict.pair and not verdict.answer and asked + len(pairs) < quota:
                pairs[verdict.pair] = None
        return day, [*pairs]

    def remember(tx: Tx) -> None:
        tx.execute(listings.delete().where(listings.c.day < day))
        for pair, answer in answers.items():
            tx.put(
                listings, {"day": day, "pair_hash": tx.vault.hash("white list", *pair)}, **answer._asdict()
            )

    if not (url := engine.settings.white_list_url):
        return
    day, pairs = await engine.read(unanswered)
    if pairs and (answers := await ask(url, pairs, day)):
        await engine.write(remember)


def for_the_card(tx: Tx, entries: Sequence[Entry]) -> dict[str, Verdict]:
    found = verdicts(tx, entries)
    refused = {reference for reference, verdict in found.items() if verdict.is_refusal}
    moves.change(tx, [entry for entry in entries if entry.reference in refused], unlisted=True)
    moves.change(tx, [e for e in entries if e.unlisted and e.reference not in refused], unlisted=False)
    _record(tx, entries, found, _("When it was requested"))
    return found


def _large(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.state in READY and matters(entry.payment)]


def refused_since(tx: Tx, entries: Sequence[Entry]) -> dict[str, Text]:
    """Large payments whose account isn't listed today, which their approvers didn't know."""
    found = verdicts(tx, [entry for entry in _large(entries) if not entry.unlisted])
    return {reference: verdict.text for reference, verdict in found.items() if verdict.is_refusal}


def keep_proof(tx: Tx, leaving: Sequence[Entry]) -> None:
    """A list that is down makes no payment late. The admins can still get the proof by hand that day."""
    found = verdicts(tx, large := _large(leaving))
    _record(tx, large, found, _("When it was ordered"))
    trail, unproved = (
        tables.audit.c,
        [e for e in large if e.reference in found and not found[e.reference].is_proof],
    )
    today = (trail.event == "unproved", trail.at > tx.now - DAY_S)
    fresh = {
        thread_id
        for thread_id in {entry.thread_id for entry in unproved}
        if not tx.count(trail.thread_id == thread_id, *today)
    }
    heading = _("⚠️ Going out above 15,000 PLN with no proof from the white list")
    for thread_id in sorted(fresh):
        audit.record(tx, "unproved", heading, thread_id=thread_id)
    if lines := [
        join([e.reference, found[e.reference].text], ": ") for e in unproved if e.thread_id in fresh
    ]:
        more = _("and {count} more", count=len(lines) - NAMED) if lines[NAMED:] else None
        outbox.tell(tx, tx.people.admins, join([heading, *lines[:NAMED], more]))


def _record(tx: Tx, entries: Sequence[Entry], found: dict[str, Verdict], when: Text) -> None:
    """A row for each answer. A batch's would crowd its history, and are for auditors."""
    rows: dict[tuple[str, Verdict], Entry] = {}
    for entry in entries:
        if verdict := found.get(entry.reference):
            same_for_all = verdict._replace(pair=verdict.pair and Pair("", ""))
            rows.setdefault((entry.thread_id, verdict if verdict.answer else same_for_all), entry)
    for (thread_id, verdict), entry in rows.items():
        account = shortened(entry.payment["account"]) if verdict.answer else None
        event = audit.BOOKKEEPING if entry.row and verdict.answer else "white_list"
        audit.record(tx, event, join([when, account, verdict.text], " · "), thread_id=thread_id)
