"""Nothing that people typed can be read from the disk, and the purge removes it down to the bytes."""

import sqlite3

import pytest
from aiohttp import web
from cryptography.exceptions import InvalidTag
from sqlalchemy import column, inspect, select, table

from bot.demo.loopback import LoopbackServer
from bot.store.checkpoints import SealingSerializer
from tests.office import ACME, PESEL

pytestmark = pytest.mark.slow
SECRETS = (PESEL, "jan@firma.pl", ACME, "0532 0130", "Acme", "Nowak", "Kowalski", "invoice 17", "bluebird")


def every_value(tx):
    """(table, row) for the whole database, as stored."""
    for name in inspect(tx.connection).get_table_names():
        columns = [column(each["name"]) for each in inspect(tx.connection).get_columns(name)]
        yield from ((name, row) for row in tx.rows(select(table(name, *columns))))


async def test_no_file_log_or_tracing_service_gets_anything_readable(closed_office):
    office, traces = closed_office, []

    async def trace(request):
        traces.append(request.path)
        return web.json_response({})

    tracing = LoopbackServer()
    tracing.route("*", "/{path:.*}", trace)
    async with tracing:
        env = {"LANGSMITH_TRACING": "true", "LANGSMITH_API_KEY": "x", "LANGSMITH_ENDPOINT": tracing.url}
        office.telegram.fail("getUpdates", "drop")
        process = await office.launch(env=env, export_dir=office.folder / "missing")
        await office.anna.says(f"/pseudonymize Jan Kowalski, {PESEL}, jan@firma.pl, bluebird")
        await office.bob.says("bluebird", reply_to=office.bob.card())
        await office.bob.approves("doc-1")
        await office.anna.says(f"/pay 1500 Acme GmbH {ACME} invoice 17")
        await office.bob.says("Is Acme right?", reply_to=office.bob.card())
        await office.adam.says("/pay 30 Kowalski")
        office.provider.down = True
        await office.bob.approves("pay-2")
        stored = office.stored_bytes() + repr(await office.query(lambda tx: list(every_value(tx)))).encode()
        process.terminate()
        assert await process.wait() == 0

    stored += office.stored_bytes() + office.log.read_bytes()
    assert "pay-2: approved by 21" in office.log.read_text()
    secrets = (*SECRETS, office.telegram.token, office.provider.secret, office.settings["encryption_key"])
    assert [secret for secret in secrets if secret.encode() in stored] == []
    assert traces == []


def sealed_pieces(thread_id):
    def find(tx):
        purged = ("checkpoints", "writes", "checkpoint_blobs", "checkpoint_writes", "files", "questions")
        rows = [row for name, row in every_value(tx) if name in purged and row.thread_id == thread_id]
        return [
            bytes(value)[2:18]
            for row in rows
            for value in row
            if isinstance(value, bytes) and value[:1] == b"\0"
        ]

    return find


@pytest.fixture
def stock_sqlite(monkeypatch):
    """Debian's SQLite turns secure_delete on by itself, which would hide a missing pragma."""
    connect = sqlite3.connect

    def without_secure_delete(*args, **options):
        connection = connect(*args, **options)
        connection.execute("PRAGMA secure_delete=OFF")
        return connection

    monkeypatch.setattr(sqlite3, "connect", without_secure_delete)


@pytest.mark.parametrize("how", ["retention", "forget"])
async def test_the_purge_leaves_no_byte_and_spares_live_threads(stock_sqlite, closed_office, how):
    office = await closed_office.open(approval_timeout="90d")
    await office.anna.says("/pseudonymize", document=("a.txt", f"Klient {PESEL}\n".encode() * 2000))
    await office.bob.approves("doc-1")
    await office.anna.says(f"/pay 1500 Acme GmbH {ACME}")
    pieces = await office.query(sealed_pieces("doc-1"))
    on_disk = not office.settings["database_url"]
    await office.waits("29d")
    assert len(pieces) > 10
    assert not on_disk or sum(piece in office.stored_bytes() for piece in pieces) > 10

    await (office.waits("2d") if how == "retention" else office.ola.says("/forget doc-1"))

    assert await office.query(sealed_pieces("doc-1")) == []
    stored = office.stored_bytes()
    assert [piece for piece in pieces if piece in stored] == []
    assert "purged" in (await office.anna.says("/restore 1 [PESEL_1]")).text
    history = (await office.ola.reads_steps("doc-1")).text
    assert "Bob (21): Approved" in history
    assert "checkpoints were purged" in history
    await office.bob.approves("pay-2")
    assert office.provider.charges == [("pay-2", "1500.00")]


async def test_the_purge_waits_for_the_completion_message(closed_office):
    office = await closed_office.open(retention="0s", sweep_interval="20ms")
    await office.anna.says("/pseudonymize", document=("a.txt", f"Klient {PESEL}".encode()))
    office.telegram.fail("sendDocument", 502, times=2)
    await office.bob.approves("doc-1")
    assert office.anna.inbox[-1].file.content == b"Klient [PESEL_1]"


async def test_a_checkpoint_that_isnt_encrypted_is_refused(office):
    with pytest.raises(InvalidTag):
        SealingSerializer(office.engine.database.vault).loads_typed(("msgpack", b"\x81\xa8approved\xc3" * 9))
