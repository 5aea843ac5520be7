"""An accountant reads the books and the bank's statements, and changes nothing else."""

import re

from bot.engine import intentions, outbox
from bot.store import tables
from tests.office import ACME, ORDERS


async def test_an_accountant_sees_payments_and_decides_nothing(closed_office):
    office = await closed_office.open_with_bank(ORDERS, accountant_ids="41")
    iga, ola = office.iga, office.ola
    await office.has_paid()
    await office.anna.says("/order amount=5")
    await ola.says("/bankfile")
    menu = {*office.telegram.commands(iga.id)}
    assert menu == {"report", "find", "status", "history", "payees", "statement", "help", "language"}
    assert "/pay " not in (await iga.says("/help")).text

    for words in (f"/pay 5 Acme GmbH {ACME}", f"5 EUR Acme GmbH {ACME}", "/cancel 1", "/order amount=5"):
        assert "requests and decides nothing" in (await iga.says(words)).text
    for words in ("/approve 2", "/bankfile", "/pause", "/replay 1 0", "/forget 1", "/invite admin"):
        assert "only" in (await iga.says(words)).text
    for words in ("/status 1", "/history 1", "/payees", "/payees Acme", "/report"):
        answer = await iga.says(words)
        assert "Acme" in answer.text or answer.file
        assert not re.search("Remove|Steps|Mark paid", " ".join(answer.buttons))
    for words in ("/status 2", "/history 2"):
        assert "no thread" in (await iga.says(words)).text
    for words, label in (("/history 1", "Steps"), ("/status 1", "Mark paid"), ("/payees", "Remove")):
        assert "admins only" in await iga.taps(await ola.says(words), label)


async def test_an_accountant_is_invited_and_revoked_and_a_waiting_report_is_for_that_role_alone(office):
    async def joins(role):
        link = (await office.ola.says(f"/invite {role}")).text
        await office.iga.says(f"/start {link.rpartition('=')[2]}")

    def queued(tx):
        outbox.send(tx, 41, "the books")
        (row,) = tx.find(tables.outbox, chat_id=41)
        tx.delete(tables.outbox, id=row.id)
        return row

    await joins("accountant")
    assert "Iga (41) · accountant" in (await office.ola.says("/people")).text
    row = await office.engine.write(queued)
    assert await office.engine.read(lambda tx: intentions.current(tx, row))

    await office.ola.says("/revoke 41")
    await joins("approver")
    assert not await office.engine.read(lambda tx: intentions.current(tx, row))
    assert "accountants and admins only" in (await office.iga.says("/report")).text
