"""Which month a payment's moves count in.

A payment's row in the ledger is its line in the month of its `booked_at`. When it moves on in a later month,
that line is first copied to `bookings`, so the earlier month keeps it.
"""

from collections.abc import Sequence
from datetime import datetime
from itertools import batched
from zoneinfo import ZoneInfo

from sqlalchemy import false, func, select

from bot.engine.core import Tx
from bot.payments.tables import FATE, Booking, bookings, payments
from bot.store import audit
from bot.store.tables import threads
from flows.payment.ledger import STATES, Entry, State
from flows.text import _, moment

LAST_OPEN_DAY = 15  # of the next month, by when its statements have been read
ROWS_AT_ONCE = 1000

_COLUMNS = {column.name: column for column in (*payments.c, FATE, false().label("undoes"))}
LEDGER_LINES = select(*(_COLUMNS[name] for name in Booking._fields)).where(
    threads.c.id == payments.c.thread_id
)


def month_start(at: float, zone: ZoneInfo, months_later: int = 0) -> float:
    local = datetime.fromtimestamp(at, zone)
    year, month = divmod(local.year * 12 + local.month - 1 + months_later, 12)
    return datetime(year, month + 1, 1, tzinfo=zone).timestamp()


def closes_at(start: float, zone: ZoneInfo) -> float:
    """When the month that starts then closes, unless someone has closed it before."""
    next_month = datetime.fromtimestamp(month_start(start, zone, 1), zone)
    return next_month.replace(day=LAST_OPEN_DAY + 1).timestamp()


def closed_until(tx: Tx) -> float:
    """Nothing more is booked before this time."""
    last, this = (month_start(tx.now, tx.settings.timezone, months) for months in (-1, 0))
    by_itself = last if tx.now < closes_at(last, tx.settings.timezone) else this
    return max(by_itself, float(tx.fact("closed_until", 0)))


def close(tx: Tx, start: float, person_id: int) -> None:
    """The month that starts then, if it is over, and so all before it."""
    if closed_until(tx) < (end := month_start(start, tx.settings.timezone, 1)) <= tx.now:
        tx.set_fact("closed_until", end)
        closed = _("Closed the books of {month}", month=moment(start, "LLLL y"))
        audit.record(tx, "closed", closed, actor_id=person_id)


def book(tx: Tx, entries: Sequence[Entry], to: State, at: float) -> None:
    """They are about to move. `at` is now, or the bank's date."""
    this_month = month_start(tx.now, tx.settings.timezone)
    elsewhen = [entry.reference for entry in entries if min(at, entry.booked_at) < this_month]
    for references in batched(elsewhen, ROWS_AT_ONCE, strict=False):
        _rebook(tx, references, to, at)


def _rebook(tx: Tx, references: Sequence[str], to: State, at: float) -> None:
    zone, closed, own = tx.settings.timezone, closed_until(tx), bookings.c.reference.in_(references)
    undoings = select(bookings.c.reference, func.max(bookings.c.booked_at)).where(own, bookings.c.undoes)
    undone_at = {row[0]: row[1] for row in tx.rows(undoings.group_by(bookings.c.reference))}
    kept, times, superseded = [], {}, {}
    for line in tx.select(bookings, LEDGER_LINES.where(payments.c.reference.in_(references))):
        state = line.fate if line.fate in STATES else "void"
        stays = state == to and to != "new"  # a fork is news, even of a payment that was new
        if stays and (to != "paid" or line.booked_at < closed):
            continue
        when = max(at, closed, undone_at.get(line.reference, 0))
        times[line.reference], start = {"booked_at": when}, month_start(when, zone)
        if line.booked_at >= month_start(when, zone, 1):
            superseded[line.reference] = start  # the bank's date takes it back to a month that is still open
        elif line.booked_at < start and not stays:
            kept.append(line)
            if line.fate == "paid":
                kept.append(line._replace(fate=to, booked_at=when, undoes=True))
    for start in set(superseded.values()):
        those = bookings.c.reference.in_([name for name, since in superseded.items() if since == start])
        tx.execute(bookings.delete().where(those, bookings.c.booked_at >= start, ~bookings.c.undoes))
    tx.insert_all(bookings, [line._asdict() for line in kept])
    tx.update_all(payments, "reference", times)


def lines(tx: Tx, start: float, end: float) -> list[Booking]:
    """How each payment that moved in that time was left, and what was undone of earlier months' payments."""
    earlier = select(bookings).where(bookings.c.booked_at >= start, bookings.c.booked_at < end)
    latest = LEDGER_LINES.where(payments.c.booked_at >= start, payments.c.booked_at < end)
    found = [*tx.select(bookings, earlier), *tx.select(bookings, latest)]
    undone = {(line.reference, line.fate) for line in found if line.undoes}
    once = (line for line in found if line.undoes or (line.reference, line.fate) not in undone)
    return sorted(once, key=lambda line: (int(line.thread_id.rpartition("-")[2]), line.row, not line.undoes))
