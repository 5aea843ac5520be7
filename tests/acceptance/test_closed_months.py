"""A closed month never changes: what happens later is a line of its own, in its own month."""

import random
from io import BytesIO
from itertools import pairwise
from zipfile import ZipFile

import pytest

from bot.durations import DAY_S
from bot.engine.people import roles
from bot.payments import archives, journal, moves
from bot.payments.tables import payments
from flows.payment.ledger import MOVES
from tests.books import cells, mt940, reaches, reads, requests

MONEY = ("Reference", "Outcome", "Booked")


@pytest.fixture
async def office(closed_office):
    """On the 20th, with pay-1 in a bank file."""
    office = await closed_office.open_with_bank(accountant_ids="41", approval_timeout="90d")
    office.first = await reaches(office, 20)
    await office.bob.approves(await requests(office))
    await office.ola.says("/bankfile")
    return office


async def report(office, date):
    return await office.iga.says(f"/report {date:%Y-%m}")


async def test_returns_corrections_forks_and_late_payments_belong_to_their_own_month(office):
    first, ola = office.first, office.ola
    await office.bob.approves(await requests(office, amount="1600.00"))
    await ola.says("/bankfile")
    await ola.confirms(await ola.says("/status 2"), "Mark paid")
    await reads(office.iga, mt940((first, "D1500,00", "pay-1")))
    await requests(office, amount="1700.00")
    await requests(office, amount="1800.00")
    await office.cleo.says("/reject 4 too dear")
    before = await report(office, first)
    assert cells(before, *MONEY) == [
        ("pay-1", "paid", "1500.00"),
        ("pay-2", "paid", "1600.00"),
        ("pay-3", "awaiting approval", ""),
        ("pay-4", "rejected", ""),
    ]

    second = await reaches(office, 3)
    await reads(office.iga, mt940((second, "RD1500,00", "pay-1")))
    await ola.confirms(await ola.says("/status 2"), "Not sent")
    for command in ("/fork 1 0 amount=1400", "/replay 4 0"):
        await ola.taps(await ola.says(command), "Confirm")
    for thread in ("pay-1", "pay-3"):
        await office.cleo.approves(thread)
    await ola.says("/bankfile")
    await reads(office.iga, mt940((second, "D1400,00", "pay-1"), (second, "D1700,00", "pay-3")))

    closed = await report(office, first)
    assert closed.file.content == before.file.content and "is closed" in closed.text
    later = await report(office, second)
    assert cells(later, *MONEY, "Approvers") == [
        ("pay-1", "returned by the bank", "-1500.00", "Bob (21)"),
        ("pay-1", "paid", "1400.00", "Cleo (22)"),
        ("pay-2", "declined", "-1600.00", "Bob (21)"),
        ("pay-3", "paid", "1700.00", "Cleo (22)"),
        ("pay-4", "awaiting approval", "", ""),
    ]
    assert set(cells(later, "Requested on")) == {(str(first),)}
    assert "returned or corrected: 2 payments, 3,100.00 EUR" in later.text

    await office.engine.write(lambda tx: roles.update(tx, 21, name="Robert"))
    await reaches(office, 20)
    assert (await report(office, first)).file.content == before.file.content
    assert cells(await report(office, second), *MONEY) == cells(later, *MONEY)


async def test_a_month_waits_for_its_statement_and_history_gives_the_same_day(office):
    debited, second = office.first.replace(day=27), await reaches(office, 3)
    assert "still open" in (await report(office, debited)).text
    await office.ola.confirms(await office.ola.says("/status 1"), "Mark paid")

    await reads(office.iga, mt940((debited, "D1500,00", "pay-1")))

    closed = await report(office, debited)
    assert cells(closed, "Paid on", *MONEY) == [(str(debited), "pay-1", "paid", "1500.00")]
    assert "is closed" in closed.text and "There were none" in (await report(office, second)).text
    assert f"Paid on 27 {debited:%b %Y}" in (await office.iga.says("/history 1")).text


@pytest.mark.parametrize("day", [15, 16])
async def test_a_debit_that_is_read_after_the_closing_counts_in_the_open_month(office, day):
    debited, second = office.first.replace(day=27), await reaches(office, day)
    if day == 15:
        await office.iga.taps(await report(office, debited), "Close it now", times=2)

    await reads(office.iga, mt940((debited, "D1500,00", "pay-1")))

    assert cells(await report(office, debited), *MONEY) == [("pay-1", "in a bank file", "")]
    assert cells(await report(office, second), "Paid on", "Booked") == [(str(debited), "1500.00")]


async def test_invoices_come_with_the_report_and_with_status_until_they_are_forgotten(office, monkeypatch):
    pages = [("..\\..\\Żółć: 7?.pdf", b"1" * 3000), ("../..", b"2" * 3000)]
    taxed = {"invoice": pages, "tax_id": "PL5265877635", "net": "1000.00", "vat": "230.00"}
    await requests(office, amount="1230.00", **taxed)
    await requests(office, amount="99.00", invoice=[("scan.jpg", b"3" * 3000)])
    await office.bob.says("/reject 2 no")
    await reaches(office, 28)
    assert (await office.thread("pay-2")).purged
    monkeypatch.setattr(archives, "PART_BYTES", 7000)

    sheet = await report(office, office.first)

    assert cells(sheet, "Tax id", "Net", "VAT")[1] == ("PL5265877635", "1000.00", "230.00")
    zips = {m.file.name[16:]: ZipFile(BytesIO(m.file.content)) for m in office.iga.got("The invoices of")}
    assert {name: {one: it.read(one)[:1] for one in it.namelist()} for name, it in zips.items()} == {
        "-1-of-2.zip": {"pay-2_1_Zolc_7.pdf": b"1", "pay-2_2": b"2"},
        "-2-of-2.zip": {"pay-3_1_scan.jpg": b"3"},
    }
    await office.iga.says("/status 2")
    await office.ola.says("/forget 2")
    await office.iga.says("/status 2")
    assert [m.file.content for m in office.iga.got("📎 pay-2")] == [data for _name, data in pages]


async def test_whatever_happens_closed_months_stay_and_the_months_add_up_to_what_is_paid(office):
    zone, rng = office.engine.settings.timezone, random.Random(1)

    def story(tx):
        starts, closed = [journal.month_start(tx.now, zone, n) for n in range(16)], {}
        while (now := tx.now + rng.randrange(6 * DAY_S)) < starts[-1]:
            tx.now = now
            if rng.random() < 0.1:
                journal.close(tx, journal.month_start(now, zone, -1), 41)
            (entry,) = tx.find(payments)
            by_the_bank = moves.Cause(at=max(starts[0], now - rng.randrange(40 * DAY_S)))
            to = rng.choice(sorted({entry.state, *MOVES[entry.state]}))
            moves.move(tx, [entry], to, by_the_bank if to in ("paid", "returned") else moves.ROUTINE)
            months = {end: journal.lines(tx, start, end) for start, end in pairwise(starts) if start <= now}
            signs = [
                -1 if line.undoes else line.fate == "paid" for lines in months.values() for line in lines
            ]
            assert sum(signs) == (to == "paid")
            for end in filter(journal.closed_until(tx).__ge__, months):
                told = [(line.fate, line.undoes) for line in months[end]]
                assert closed.setdefault(end, told) == told
        return signs

    assert (await office.engine.write(story)).count(-1) > 1
