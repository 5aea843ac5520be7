"""Moves queued payments into a bank file. The file and their move out of the queue commit together."""

import secrets
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select

from bot.engine import outbox
from bot.engine.core import Engine, Tx
from bot.engine.processes import BANK
from bot.payments import gate, grounds, ledger
from bot.payments.moves import Cause
from bot.payments.tables import BankFile, bank_files, payments
from bot.store import files
from bot.store.tables import threads
from bot.store.transaction import Transaction
from flows.payment import card
from flows.payment.bank.pain import Version, write_pain
from flows.payment.ledger import Entry
from flows.text import Refusal, Text, _, join

PAYMENT_LIMIT = 10_000
REQUEST_LIMIT = 1000
SMALL = 50  # payments in a file that is quick to write inside the transaction

# A thread that has not ended is a moment from doing so.
_READY = (
    payments.c.state == "queued",
    ~payments.c.held,
    threads.c.id == payments.c.thread_id,
    threads.c.state == "ended",
)


class Plan(NamedTuple):
    number: int
    entries: list[Entry]
    created: datetime
    payer: tuple[str, str]
    version: Version
    data: bytes = b""


def _ready(tx: Tx) -> list[ColumnElement[bool]]:
    return [*_READY, payments.c.let_through] if tx.fact("paused") else [*_READY]


def waiting(tx: Tx) -> int:
    return tx.count(*_READY)


def latest(tx: Tx, count: int) -> list[BankFile]:
    return tx.select(bank_files, select(bank_files).order_by(bank_files.c.number.desc()).limit(count))


def caveat(tx: Tx, number: int) -> Text | None:
    """What has changed since the file was made, for someone who fetches it again."""
    entries = ledger.where(tx, payments.c.bank_file == number, payments.c.state.in_(("filed", "declined")))
    stopped = grounds.why_gone(tx, entries).keys() | {e.reference for e in entries if e.state == "declined"}
    if stopped:
        return _(
            "⚠️ Don't upload it: these may no longer go out: {payments}",
            payments=join(sorted(stopped)[:5], ", "),
        )
    return _("⏸ Payments are paused.") if tx.fact("paused") else None


def next_number(tx: Transaction) -> int:
    last = tx.execute(select(func.max(bank_files.c.number))).scalar() or 0
    return 1 + max(last, int(tx.fact("last_bank_file", 0)))  # a recovery skips the numbers that it lost


def _plan(tx: Tx, *among: ColumnElement[bool]) -> Plan | None:
    """The oldest requests, each of them whole."""
    ready = [*_ready(tx), *among]
    sizes = select(threads.c.id, func.count()).where(*ready).group_by(threads.c.id, threads.c.number)
    thread_ids, room = [], PAYMENT_LIMIT
    for thread_id, size in tx.rows(sizes.order_by(threads.c.number).limit(REQUEST_LIMIT)):
        if (room := room - size) >= 0:
            thread_ids.append(thread_id)
    if not thread_ids:
        return None
    if not (tx.settings.payer_name and tx.settings.payer_iban):
        raise Refusal(
            _("A bank file needs the settings PAYER_NAME and PAYER_IBAN. The payments stay in the queue.")
        )
    chosen = select(payments).where(*ready, threads.c.id.in_(thread_ids))
    return Plan(
        next_number(tx),
        tx.select(payments, chosen.order_by(threads.c.number, payments.c.row)),
        datetime.fromtimestamp(tx.now, tx.settings.timezone),
        (tx.settings.payer_name, tx.settings.payer_iban),
        tx.settings.bank_file_version,
    )


def _writer(plan: Plan) -> Callable[[], bytes]:
    """Made of nothing from this module, whose imports would cost a worker process a second."""
    return partial(
        write_pain,
        {entry.reference: entry.payment for entry in plan.entries},
        # Banks refuse a repeated id, and a restored backup can repeat the number.
        message_id=f"SIGNOFF-{plan.number}-{secrets.token_hex(5).upper()}",
        created=plan.created,
        payer_name=plan.payer[0],
        payer_iban=plan.payer[1],
        version=plan.version,
    )


async def write_ahead(engine: Engine) -> Plan | None:
    """Writes a large file outside any transaction, so that nobody's tap waits for it."""
    if not (plan := await engine.read(_plan)) or len(plan.entries) <= SMALL:
        return None
    return plan._replace(data=await engine.processes.run(_writer(plan), lane=BANK))


def make(tx: Tx, ahead: Plan | None, admin_id: int) -> BankFile | None:
    """The new file, or None if nothing may go into one."""
    among = [threads.c.id.in_({entry.thread_id for entry in ahead.entries})] if ahead else []
    if not (plan := _plan(tx, *among)):
        return None
    filed = Cause("filed", admin_id, instead=_("Put into bank file {number}", number=plan.number))
    if not (passed := gate.release(tx, plan.entries, "filed", filed, bank_file=plan.number)):
        return None
    written = ahead and (ahead.number, ahead.entries) == (plan.number, passed)
    plan = ahead if ahead and written else plan._replace(entries=passed)
    number, summary = plan.number, card.count_and_sums([entry.payment for entry in plan.entries])
    file_id = files.save(tx, f"payments-{number}-{plan.created:%Y-%m-%d}.xml", plan.data or _writer(plan)())
    tx.insert(bank_files, number=number, file_id=file_id, summary=summary, created_at=tx.now)
    made = _(
        "🏦 {name} made bank file {number}: {summary}",
        name=tx.people.name(admin_id),
        number=number,
        summary=summary,
    )
    outbox.tell(tx, tx.people.admins - {admin_id}, made)
    return tx.get(bank_files, number=number)
