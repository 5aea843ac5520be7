"""A month of the ledger, for the books."""

from collections import defaultdict
from datetime import datetime
from decimal import Decimal
from functools import cache

from sqlalchemy import and_, or_, select

from bot.engine.core import Tx
from bot.payments import ledger
from bot.payments.tables import payments
from bot.store.tables import audit, threads
from flows.payment import card
from flows.payment.ledger import FATES
from flows.payment.payment import LABELS, Payment
from flows.sheets import write_csv
from flows.text import Text, _, bold, join, moment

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
    *(LABELS[name] for name in FURTHER),
]


def month_report(tx: Tx, year: int, month: int, admin_id: int) -> tuple[Text, bytes | None]:
    """A payment belongs to the month in which it was paid, or until then in which it was requested."""
    zone, reader = tx.settings.timezone, tx.people.reader(admin_id)
    start = datetime(year, month, 1, tzinfo=zone).timestamp()
    end = datetime(year + month // 12, month % 12 + 1, 1, tzinfo=zone).timestamp()
    in_month = or_(
        and_(payments.c.paid_at >= start, payments.c.paid_at < end),
        and_(payments.c.created_at >= start, payments.c.created_at < end, payments.c.paid_at.is_(None)),
    )
    heading = bold(_("Payments in {month}", month=moment(start, "LLLL y")))
    listed = select(payments, ledger.FATE).join(threads, threads.c.id == payments.c.thread_id).where(in_month)
    if not (rows := tx.rows(listed.order_by(threads.c.number, payments.c.row))):
        return join([heading, _("There were none.")]), None

    approvers: dict[str, list[int]] = defaultdict(list)
    voters: dict[str, dict[int, None]] = defaultdict(dict)  # in any round
    events = select(audit.c.thread_id, audit.c.event, audit.c.actor_id).where(
        audit.c.thread_id.in_(select(payments.c.thread_id).where(in_month)),
        audit.c.event.in_(("approved", "unsigned", *AFRESH)),
    )
    for thread_id, event, actor_id in tx.rows(events.order_by(audit.c.id)):
        still = [person for person in approvers[thread_id] if person != actor_id and event not in AFRESH]
        approvers[thread_id] = [*still, actor_id] if event == "approved" else still
        voters[thread_id] |= {actor_id: None} if event == "approved" else {}

    def date(at: float | None) -> str:
        return datetime.fromtimestamp(at, zone).date().isoformat() if at else ""

    @cache
    def names(*people: int) -> str:
        return reader.show(join(map(tx.people.name_and_id, people), ", "))

    by_fate: dict[str, list[Payment]] = defaultdict(list)
    table: list[list[str | Decimal]] = []
    for row in rows:
        # A batch's rows can have left on different approvals.
        signed = (
            [one for one in voters[row.thread_id] if one in row.grounds["signers"]] if row.grounds else None
        )
        by_fate[row.fate].append(row.payment)
        table.append(
            [
                *(row.reference, date(row.created_at), date(row.paid_at), reader.show(FATES[row.fate])),
                *card.cells(row.payment, card.ALWAYS),
                names(row.requester_id),
                reader.show(_("automatic"))
                if row.automatic
                else names(*(signed or approvers[row.thread_id])),
                str(row.bank_file or ""),
                *card.cells(row.payment, FURTHER),
            ]
        )
    totals = [
        join([label, card.count_and_sums(by_fate[fate])], ": ")
        for fate, label in FATES.items()
        if fate in by_fate
    ]
    return join([heading, *totals]), write_csv([*map(reader.show, HEADER)], table, reader.language)
