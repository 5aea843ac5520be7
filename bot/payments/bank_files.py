"""Moves waiting payments into bank files. The files and the payments' moves commit together."""

import asyncio
from collections.abc import Sequence
from datetime import date, datetime
from functools import partial
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, or_, select

from bot.engine import outbox
from bot.engine.core import Engine, Tx
from bot.engine.processes import BANK
from bot.payments import gate, grounds, ledger, schedule, standing, white_list
from bot.payments.moves import Cause, chunks
from bot.payments.setup import payers_of, rail_for
from bot.payments.tables import BankFile, bank_blocks, bank_files, payments
from bot.store import files
from bot.store.tables import threads
from bot.store.transaction import Transaction
from flows.payment import card
from flows.payment.accounts import shortened
from flows.payment.bank import days
from flows.payment.bank.runs import File, PaymentRun, write_file, write_run
from flows.payment.ledger import Entry, State
from flows.text import Text, _, calendar_day, join

SMALL = 50  # payments that aren't worth a worker process
NAMED = 5


class Plan(NamedTuple):
    until: date | None
    entries: list[Entry]
    created: datetime
    run: PaymentRun


class Made(NamedTuple):
    file: BankFile
    references: set[str]
    remarks: list[Text]


def _waiting_states(tx: Tx) -> tuple[State, ...]:
    """A provider pays what is scheduled. Only what was queued before there was one goes into a file."""
    return ("queued",) if rail_for(tx.settings, tx.config).provider else ("queued", "scheduled")


def _is_due(tx: Tx, until: date | None) -> ColumnElement[bool]:
    horizon: schedule.Horizon = (lambda _today, _currency: until) if until else days.after
    return or_(payments.c.pay_on.is_(None), schedule.due_within(tx, horizon, *_waiting_states(tx)))


def _due(tx: Tx, until: date | None) -> list[ColumnElement[bool]]:
    # A thread that has not ended is a moment from doing so.
    ended = (threads.c.id == payments.c.thread_id, threads.c.state == "ended")
    return [payments.c.state.in_(_waiting_states(tx)), _is_due(tx, until), ~payments.c.held, *ended]


def for_later(tx: Tx, until: date | None) -> Text | None:
    later = select(func.count(), func.min(payments.c.pay_on)).where(
        payments.c.state.in_(_waiting_states(tx)), ~_is_due(tx, until), ~payments.c.held
    )
    ((count, first),) = tx.rows(later)
    if not count:
        return None
    return _(
        "Left for later days: {count}, the first for {day}. To take it now: {command}",
        count=count,
        day=calendar_day(first),
        command=f"/bankfile until {first}",
    )


def _ready(tx: Tx, until: date | None) -> list[ColumnElement[bool]]:
    return [*_due(tx, until), *([payments.c.let_through] if tx.fact("paused") else [])]


def waiting(tx: Tx, until: date | None) -> int:
    return tx.count(*_due(tx, until))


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


def _oldest_first(tx: Tx, until: date | None) -> list[Entry]:
    return tx.select(
        payments, select(payments).where(*_ready(tx, until)).order_by(threads.c.number, payments.c.row)
    )


async def prepare(engine: Engine, until: date | None) -> Plan:
    """Writes the files outside any transaction, so that nobody's tap waits for them."""
    entries, number, now = await engine.read(lambda tx: (_oldest_first(tx, until), next_number(tx), tx.now))
    payers, created = (
        payers_of(engine.settings, engine.config),
        datetime.fromtimestamp(now, engine.settings.timezone),
    )
    if not payers:
        unset = _("A bank file needs the settings PAYER_NAME and PAYER_IBAN, or an account in signoff.toml.")
        return Plan(until, [], created, PaymentRun([], {entry.reference: unset for entry in entries}))
    await white_list.consult(engine, *await engine.read(partial(_ready, until=until)), leaving=True)
    write = partial(write_run, entries, payers, number, created)
    run = await (engine.processes.run(write, lane=BANK) if entries[SMALL:] else asyncio.to_thread(write))
    return Plan(until, entries, created, run)


def make(tx: Tx, plan: Plan, admin_id: int) -> list[Made]:
    """Leaves out what has changed since the plan was made, or has lost its grounds."""
    seen = {entry.reference: entry.version for entry in plan.entries}
    planned = [transfer.reference for file in plan.run.files for transfer in file.transfers]
    ready = _ready(tx, plan.until)
    entries = [
        entry
        for chunk in chunks(planned)
        for entry in ledger.where(tx, payments.c.reference.in_(chunk), *ready)
        if entry.version == seen[entry.reference]
    ]
    if plan.run.files[1:]:  # a batch that goes back to its approvers must be in none of them
        entries = gate.vet(tx, entries, leaving=True)
    made = [one for file in plan.run.files if (one := _file(tx, file, entries, plan.created, admin_id))]
    filed = {reference for one in made for reference in one.references}
    standing.carry_on(tx, [e for e in entries if e.state == "scheduled" and e.reference in filed])
    return made


def _file(tx: Tx, file: File, entries: Sequence[Entry], created: datetime, admin_id: int) -> Made | None:
    number, own = next_number(tx), {transfer.reference for transfer in file.transfers}
    filed = Cause("filed", admin_id, instead=_("Put into bank file {number}", number=number))
    passed = gate.release(tx, [e for e in entries if e.reference in own], "filed", filed, bank_file=number)
    if not (references := {entry.reference for entry in passed}):
        return None
    if (number, references) != (file.number, own):
        file = write_file(
            number, file.payer, [t for t in file.transfers if t.reference in references], created
        )
    summary = card.count_and_sums([transfer.payment for transfer in file.transfers])
    file_id = files.save(tx, file.name, file.data)
    tx.insert(bank_files, number=number, file_id=file_id, summary=summary, created_at=tx.now)
    ids = {"message_id": file.message_id, "bank_file": number}
    tx.insert_all(
        bank_blocks, [{"block_id": name, "members": its, **ids} for name, its in file.blocks.items()]
    )
    made = _(
        "🏦 {name} made bank file {number}: {summary}",
        name=tx.people.name(admin_id),
        number=number,
        summary=summary,
    )
    outbox.tell(tx, tx.people.admins - {admin_id}, made)
    return Made(tx.one(bank_files, number=number), references, _remarks(file))


def _remarks(file: File) -> list[Text]:
    first, *later = (calendar_day(day.isoformat()) for day in sorted({t.day for t in file.transfers}))
    when = join([first, *later[-1:]], " – ")
    remarks = [_("From {account}, to go out: {days}", account=shortened(file.payer.iban), days=when)]
    if file.incomplete:
        remarks.append(
            _(
                "⚠️ The bank may want more for {payments}, such as both parties' addresses. "
                "With the company's account in signoff.toml, I ask for all of it.",
                payments=join([*file.incomplete[:NAMED], "…" if file.incomplete[NAMED:] else None], ", "),
            )
        )
    return remarks
