"""Helpers for the tests of the books."""

import csv
from datetime import UTC, datetime, timedelta

from bot.engine import threads
from bot.payments.flow import request_for
from bot.store import files
from tests.office import ACME


def today(office):
    return datetime.fromtimestamp(office.clock(), UTC).date()


async def reaches(office, day):
    """Moves the clock to noon on that day of the next month, and returns the date."""
    date = (today(office).replace(day=1) + timedelta(days=31)).replace(day=day)
    noon = datetime(date.year, date.month, date.day, 12, tzinfo=UTC).timestamp()
    await office.waits(f"{int(noon - office.clock())}s")
    return date


def mt940(*entries):
    """Of entries such as (date, "D1500,00", "pay-1")."""
    lines = [f":61:{date:%y%m%d%m%d}{amount}NTRFNONREF\n:86:{words}" for date, amount, words in entries]
    text = "\n".join([":20:S\n:25:DE02120300000000202051\n:28C:1\n:60F:C270101EUR0,", *lines])
    return f"{text}\n:62F:C270105EUR0,\n-\n".encode()


async def reads(person, statement):
    """Returns the summary."""
    await person.says("/statement", document=("statement", statement))
    return person.got("Statement read")[-1].text


def cells(report, *columns):
    rows = csv.DictReader(report.file.content.decode("utf-8-sig").splitlines())
    return [tuple(row[name] for name in columns) for row in rows]


async def requests(office, *rows, by=11, invoice=(), **fields):
    """A payment with any fields, or a batch of such rows. `invoice` has names and contents."""
    usual = {"amount": "1500.00", "currency": "EUR", "payee": "Acme GmbH", "account": ACME, "title": ""}
    by_row = {row: usual | own for row, own in enumerate(rows, 2)} or {0: usual | fields}

    def start(tx):
        file_ids = [files.save(tx, name, data, keep_s=60) for name, data in invoice]
        origin = {"chat_id": by, "topic": None, "message_ids": [1]}
        return threads.start(
            tx, tx.flows["pay"], by, origin, request_for(tx.vault, by_row, file_ids=file_ids)
        )

    thread = await office.engine.write(start)
    await office.settled()
    return thread.id
