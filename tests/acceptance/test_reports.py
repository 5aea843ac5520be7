"""The month's report, the audit trail and the daily digest."""

import csv
import re
from datetime import UTC, datetime

import pytest

from bot.store import audit, tables
from tests.office import ACME, OTHER


def month(office):
    return f"{datetime.fromtimestamp(office.clock(), UTC):%Y-%m}"


async def test_the_report_totals_a_month_and_opens_in_excel(office):
    await office.has_paid()
    await office.anna.says('/pay 20.50 Acme GmbH for =HYPERLINK("x")')
    await office.anna.says(f"/pay 900 GBP Żółć Ltd {OTHER}")
    await office.anna.says(f"/pay 1500 Acme GmbH {ACME}")
    await office.cleo.says("/reject 4")
    assert "admins only" in (await office.bob.says("/report")).text

    report = await office.ola.says("/report")

    assert report.text.splitlines()[1:] == [
        "awaiting approval: 1 payment, 900.00 GBP",
        "paid: 2 payments, 27.50 EUR in all",
        "rejected: 1 payment, 1,500.00 EUR",
    ]
    assert report.file.content.startswith(b"\xef\xbb\xbf")
    rows = csv.DictReader(report.file.content.decode("utf-8-sig").splitlines())
    assert [(row["Payee"], row["Amount"], row["Title"], row["Approvers"]) for row in rows] == [
        ("Acme GmbH", "7.00", "", "Bob (21)"),
        ("Acme GmbH", "20.50", '\'=HYPERLINK("x")', "automatic"),
        ("Żółć Ltd", "900.00", "", ""),
        ("Acme GmbH", "1500.00", "", ""),
    ]
    assert "There were none" in (await office.ola.says("/report 2001-12")).text
    assert "like this" in (await office.ola.says("/report 2027-13")).text


async def test_a_payment_counts_in_the_month_it_was_paid_and_outlives_the_purge(office):
    await office.ola.says("/pause")
    await office.has_paid()
    requested = month(office)
    await office.waits("32d")
    await office.ola.says("/resume")
    paid = month(office)
    await office.waits("32d")

    assert (await office.thread("pay-1")).purged
    assert "ready to send: 1 payment" in (await office.ola.says(f"/report {requested}")).text
    assert b"Bob (21)" in (await office.ola.says(f"/report {paid}")).file.content


async def test_the_export_holds_who_did_what_and_verify_finds_a_change(office):
    await office.has_paid()
    await office.ola.says("/revoke 22")
    status, output = await office.command("audit", "export")
    assert status == 0
    assert re.search(r"(?s)pay-1,11,requested.*pay-1,21,approved.*pay-1,,paid.*,31,revoked", output)

    await office.query(lambda tx: tx.update(tables.audit, {"event": "approved"}, actor_id=22), write=True)

    status, output = await office.command("audit", "verify")
    assert status == 1 and "was changed" in output


async def test_a_removed_row_shows_and_so_does_a_tail_cut_off_behind_the_digest(closed_office):
    office = await closed_office.open_with_bank(approval_timeout="30d")
    last, mac = await office.query(audit.verify)
    await office.has_paid()
    await office.anna.says(f"/pay 1500 Acme GmbH {ACME}")
    for wait in ("24h", "8h"):  # one of the two ends after 8:00
        await office.waits(wait)
    digest = office.ola.got("Daily digest")[-1].text
    assert "Waiting: 1" in digest and "stuck: 0" in digest and "queued: 1" in digest
    assert not office.bob.got("Daily digest")
    head = re.search(r"Audit head: (\S+)", digest)[1]
    await office.query(lambda tx: audit.verify(tx, head))

    def cut_off(tx):
        tx.execute(tables.audit.delete().where(tables.audit.c.id > last))
        tx.set_fact("audit_head", (last, mac))  # as an old copy of the database has it

    await office.query(lambda tx: tx.delete(tables.audit, id=last + 1), write=True)
    with pytest.raises(audit.Broken, match=f"row {last + 1} was removed"):
        await office.query(audit.verify)
    await office.query(cut_off, write=True)
    with pytest.raises(audit.Broken, match="cut off"):
        await office.query(lambda tx: audit.verify(tx, head))
