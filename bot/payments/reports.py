"""A month of the ledger, for the books. A closed month's lines are stored as they were first given."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from sqlalchemy import select

from bot.engine.core import Engine, Tx
from bot.payments import journal, moves
from bot.payments.tables import Booking, closed_months, payments
from bot.store.tables import audit, threads
from flows.payment import card
from flows.payment.ledger import FATES, HANDED_OVER, UNSURE
from flows.payment.payment import LABELS, Payment
from flows.sheets import write_csv
from flows.text import Reader, Text, _, bold, join, moment

AFRESH = ("travel", "reopened")  # after these events, a payment starts again with no approvals
FURTHER = [name for name in LABELS if name not in card.ALWAYS]
HEADER = [
    _("Reference"),
    _("Requested on"),
    _("Paid on"),
    _("Outcome"),
    *(LABELS[name] for name in card.ALWAYS),
    _("Requester"),
    _("Approvers"),
    _("Bank file"),
    _("Booked"),
    *(LABELS[name] for name in FURTHER),
]


class Line(NamedTuple):
    """Stored as a list, so a new field goes last and needs a default."""

    reference: str
    thread_id: str
    requested_on: str
    paid_on: str
    fate: str
    payment: Payment
    requester: Text
    approvers: Text
    bank_file: int | None
    sign: int  # 1 if it counts as paid in this month, and -1 if an earlier month's payment no longer does


class Month(NamedTuple):
    name: str  # such as 2027-01
    start: float
    lines: list[Line]
    closed: bool
    unsettled: list[str]  # the references of the payments that keep it open, though it is over


async def month(engine: Engine, year: int, number: int, person_id: int, *, close: bool = False) -> Month:
    """A month that is over closes now, unless a statement may yet add to it."""
    zone, name = engine.settings.timezone, f"{year}-{number:02}"
    start = datetime(year, number, 1, tzinfo=zone).timestamp()
    end = journal.month_start(start, zone, 1)

    def settle(tx: Tx) -> tuple[bool, list[str]]:
        """In a write, so that no booking is under way when the month is found closed."""
        with_the_bank = payments.c.state.in_((*HANDED_OVER, *UNSURE))
        waiting = select(payments.c.reference).where(with_the_bank, payments.c.created_at < end)
        oldest_first = waiting.order_by(payments.c.created_at, payments.c.row)
        unsettled = [row.reference for row in tx.rows(oldest_first)] if end <= tx.now else []
        if close or not unsettled:
            journal.close(tx, start, person_id)
        return (True, []) if end <= journal.closed_until(tx) else (False, unsettled)

    def keep(tx: Tx) -> bytes:
        if not (first := tx.get(closed_months, month=name)):
            tx.insert(closed_months, month=name, lines=data)
        return first.lines if first else data

    closed, unsettled = await engine.write(settle)
    if not closed:
        return Month(name, start, await engine.read(lambda tx: _lines(tx, start, end)), False, unsettled)
    if stored := await engine.read(lambda tx: tx.get(closed_months, month=name)):
        data = stored.lines
    else:
        data = await engine.read(lambda tx: json.dumps(_lines(tx, start, end)).encode())
        data = await engine.write(keep)
    return Month(
        name, start, await asyncio.to_thread(lambda: [Line(*one) for one in json.loads(data)]), True, []
    )


def _lines(tx: Tx, start: float, end: float) -> list[Line]:
    booked, zone = journal.lines(tx, start, end), tx.settings.timezone
    thread_ids = [*{line.thread_id for line in booked}]
    asked = select(threads.c.id, threads.c.created_at, threads.c.requester_id)
    requests = {
        row.id: row
        for chunk in moves.chunks(thread_ids)
        for row in tx.rows(asked.where(threads.c.id.in_(chunk)))
    }
    trail = Trail(tx, thread_ids, end)

    def date(at: float | None) -> str:
        return datetime.fromtimestamp(at, zone).date().isoformat() if at else ""

    @cache
    def names(*people: int) -> Text:
        return join(map(tx.people.name_and_id, people), ", ")

    return [
        Line(
            line.reference,
            line.thread_id,
            date(requests[line.thread_id].created_at),
            date(line.paid_at),
            line.fate,
            line.payment,
            names(requests[line.thread_id].requester_id),
            _("automatic") if line.automatic else names(*trail.approvers(line)),
            line.bank_file,
            -1 if line.undoes else int(line.fate == "paid"),
        )
        for line in booked
    ]


class Trail:
    """Who approved these threads."""

    def __init__(self, tx: Tx, thread_ids: Sequence[str], until: float) -> None:
        self._by_then: dict[str, list[int]] = defaultdict(list)
        self._ever: dict[str, dict[int, None]] = defaultdict(dict)
        events = select(audit.c.thread_id, audit.c.event, audit.c.actor_id, audit.c.at).order_by(audit.c.id)
        events = events.where(audit.c.event.in_(("approved", "unsigned", *AFRESH)))
        for chunk in moves.chunks(thread_ids):
            for thread_id, event, actor_id, at in tx.rows(events.where(audit.c.thread_id.in_(chunk))):
                self._ever[thread_id] |= {actor_id: None} if event == "approved" else {}
                if at < until:
                    still = [
                        one for one in self._by_then[thread_id] if one != actor_id and event not in AFRESH
                    ]
                    self._by_then[thread_id] = [*still, actor_id] if event == "approved" else still

    def approvers(self, line: Booking) -> list[int]:
        """A batch's rows can have left on different approvals."""
        signers = line.grounds["signers"] if line.grounds else []
        return [one for one in self._ever[line.thread_id] if one in signers] or self._by_then[line.thread_id]


def totals(month: Month) -> Text:
    by_fate: dict[str, list[Payment]] = defaultdict(list)
    undone: list[Payment] = []
    for line in month.lines:
        (undone if line.sign < 0 else by_fate[line.fate]).append(line.payment)
    sums = [(label, by_fate[fate]) for fate, label in FATES.items()]
    sums.append((_("paid in an earlier month, and since returned or corrected"), undone))
    found = [join([label, card.count_and_sums(those)], ": ") for label, those in sums if those]
    heading = bold(_("Payments in {month}", month=moment(month.start, "LLLL y")))
    return join([heading, *(found or [_("There were none.")])])


def sheet(lines: Sequence[Line], reader: Reader) -> bytes:
    table: list[list[str | Decimal]] = [
        [
            *(line.reference, line.requested_on, line.paid_on, reader.show(FATES[line.fate])),
            *card.cells(line.payment, card.ALWAYS),
            *(reader.show(line.requester), reader.show(line.approvers), str(line.bank_file or "")),
            line.sign * Decimal(line.payment["amount"]) if line.sign else "",
            *card.cells(line.payment, FURTHER),
        ]
        for line in lines
    ]
    return write_csv([*map(reader.show, HEADER)], table, reader.language)
