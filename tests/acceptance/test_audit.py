"""The audit trail, as someone with access to the database but not the key would change it."""

import csv
import re

import pytest

from bot.store import audit
from flows.text import join
from tests.terminal import refuses, sql, succeeds


@pytest.fixture
async def books(office):
    await office.has_paid()
    return office


async def digest_head(office):
    await office.waits("1s")
    while not office.ola.got("Daily digest"):
        await office.waits("7h")
    return re.search(r"Audit head: (\S+)", office.ola.got("Daily digest")[-1].text)[1]


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        ("UPDATE audit SET actor_id = 22 WHERE id = 4", "row 4 was changed"),
        ("UPDATE audit SET at = at - 60 WHERE id = 2", "row 2 was changed"),
        (
            "UPDATE audit SET detail = (SELECT detail FROM audit WHERE id = 2) WHERE id = 3",
            "row 3 was changed",
        ),
        ("UPDATE audit SET detail = substr(detail, 1, 40) WHERE id = 3", "row 3 was changed"),
        ("DELETE FROM audit WHERE id = 3", "row 3 was removed"),
        ("DELETE FROM audit WHERE id > 3", "it ends at row 3"),
        ("DELETE FROM facts WHERE name = 'audit_head'", "the record of its last row was removed"),
    ],
)
async def test_verify_names_what_was_done_to_the_trail(books, change, finding):
    assert "intact" in await succeeds(books, "audit", "verify")
    sql(books, change)
    assert finding in await refuses(books, "audit", "verify")


async def test_a_tail_that_is_cut_off_with_its_record_shows_against_a_digest(office):
    ((earlier,),) = sql(office, "SELECT value FROM facts WHERE name = 'audit_head'")
    ((rows,),) = sql(office, "SELECT max(id) FROM audit")
    await office.has_paid()
    head = await digest_head(office)
    await office.anna.says("/pay 20 Acme GmbH for toner")
    await succeeds(office, "audit", "verify", "--head", head)

    sql(office, "DELETE FROM audit WHERE id > ?", rows)
    sql(office, "UPDATE facts SET value = ? WHERE name = 'audit_head'", earlier)

    await succeeds(office, "audit", "verify")
    assert "rows were cut off" in await refuses(office, "audit", "verify", "--head", head)
    assert "copy it whole" in await refuses(office, "audit", "verify", "--head", head[:-1])


async def test_the_purge_leaves_the_trail_intact(books):
    await books.ola.says("/forget pay-1")
    await succeeds(books, "audit", "verify")
    assert "Acme GmbH" in await succeeds(books, "audit", "export")


async def test_the_export_has_every_row_and_no_live_formula(books):
    formulas = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1+1"]
    await books.query(lambda tx: [audit.record(tx, "test", join([text])) for text in formulas], write=True)

    await succeeds(books, "audit", "export", "-o", "trail.csv")

    with (books.folder / "trail.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["detail"] for row in rows[-5:]] == [f"'{text}" for text in formulas]
    assert [int(row["number"]) for row in rows] == list(range(1, len(rows) + 1))
    assert ("pay-1", "21") in [(row["thread"], row["actor_id"]) for row in rows if row["event"] == "approved"]
    assert f"Head: {rows[-1]['hash']}" in await succeeds(books, "audit", "verify")


async def test_the_export_never_replaces_a_backup(office):
    await succeeds(office, "backup", "backup.db")
    assert "Name a new file" in await refuses(office, "audit", "export", "-o", "backup.db")
