"""Whether a message is still true, and its reader still entitled, is settled when it is sent."""

from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest

from bot.demo.refusals import BadRequest
from bot.engine import intentions, outbox
from bot.engine.approvals import questions
from bot.engine.sweeps import Sweeps
from bot.store import tables
from flows.text import plain
from tests.office import ACME, OTHER, TIERS, bank_files

REQUEST = f"/pay 1500 Acme GmbH {ACME}"
BATCH = ("batch.csv", f"Payee,Account,Amount,Currency\nAcme,{ACME},6000,EUR\nBeta,{OTHER},40,EUR\n".encode())


class Jam:
    """Telegram answers 429 for one person's chat, so that their messages wait in the pacer."""

    def __init__(self, office, person):
        self.office = office
        office.telegram.chaos = lambda _method, params: 429 if params.get("chat_id") == person.id else None

    async def holds_something(self):
        await self.office.until(lambda: any(call.status == 429 for call in self.office.telegram.calls))

    async def clears(self):
        self.office.telegram.chaos = None
        await self.office.settled()


async def test_a_revoked_approver_gets_none_of_the_cards_and_files_that_were_queued(office):
    await office.anna.says(REQUEST)
    jam = Jam(office, office.bob)
    for amount in range(2002, 2007):
        office.anna.phone.send(f"/pay {amount} Acme GmbH {ACME}")
    office.anna.phone.send("/pay", document=BATCH)
    office.bob.phone.send("/pending")
    await office.until(lambda: len(office.cleo.cards()) == 7)
    office.ola.phone.send("/revoke 21")
    await office.ola.gets("revoked")
    await jam.clears()
    assert [message.text for message in office.bob.inbox] == ["pay-1 is no longer yours to decide."]


async def test_a_revoked_admin_gets_no_transfer_details_or_bank_file_and_the_others_are_told(closed_office):
    office = await closed_office.open_with_bank(admin_ids="31,12")
    await office.has_paid()
    await office.has_paid("Beta Ltd", OTHER)
    seen, jam = len(office.adam.inbox), Jam(office, office.adam)
    tap = office.adam.phone.tap(office.adam.got("pay-1", "ready for the bank")[0], "by hand")
    await office.until(lambda: tap.answer is not None)
    office.adam.phone.send("/bankfile")
    await office.ola.gets("made bank file 1")
    office.ola.phone.send("/revoke 12")
    await office.ola.gets("revoked")
    await jam.clears()
    assert office.adam.inbox[seen:] == [] and office.ola.got("didn't send this file to Adam", "Bank file 1")


async def test_an_admin_who_became_a_requester_hears_only_of_their_own_requests(closed_office):
    office = await closed_office.open_with_bank(admin_ids="31,12")
    await office.adam.says(REQUEST)
    office.adam.phone.blocked = True
    await office.bob.approves("pay-1")
    await office.adam.says("/bankfile")
    await office.open(admin_ids="31")
    office.adam.phone.blocked = False
    await office.adam.says("/start")
    assert office.adam.endings("pay-1") == ["queued"] and bank_files(office) == []


async def test_a_waiting_card_arrives_as_it_stands_by_then(office):
    jam = Jam(office, office.cleo)
    office.anna.phone.send(REQUEST)
    office.anna.phone.send(f"/pay 2500 Beta Ltd {OTHER}")
    await office.until(lambda: len(office.bob.cards()) == 2)
    office.bob.phone.tap(office.bob.card("pay-1"), "Approve")
    await office.anna.gets("pay-1", "✅ paid")
    await office.engine.write(lambda tx: questions.warn(tx, "pay-2", plain("Mind this")))
    await jam.clears()
    (settled,), (warned,) = office.cleo.got("pay-1"), office.cleo.got("pay-2")
    assert "Approved by Bob" in settled.first_text and not settled.buttons + settled.former_buttons
    assert "Mind this" in warned.first_text and warned.buttons


async def test_a_stand_in_whose_time_has_run_out_gets_no_card_that_was_queued(closed_office):
    office = await closed_office.open(TIERS)
    await office.cfo.says(f"/delegate 21 until {datetime.now(UTC) + timedelta(days=2):%Y-%m-%d}")
    jam = Jam(office, office.bob)
    office.anna.phone.send(f"/pay 200000 Acme GmbH {ACME}")
    await jam.holds_something()
    office._ahead_s += 4 * 24 * 3600
    await jam.clears()
    assert office.cfo.cards() and not office.bob.got("Acme")


async def test_a_card_that_waited_for_a_blocked_approver_shows_a_warning_that_came_since(office):
    office.bob.phone.blocked = True
    await office.anna.says(REQUEST)
    await office.engine.write(lambda tx: questions.warn(tx, "pay-1", plain("Mind this")))
    await office.settled()
    office.bob.phone.blocked = False
    await office.bob.says("/start")
    assert "Mind this" in office.bob.card().text


async def test_a_waiting_reminder_loses_the_buttons_of_what_was_settled(office):
    await office.anna.says(REQUEST)
    await office.anna.says(f"/pay 2500 Beta Ltd {OTHER}")
    jam = Jam(office, office.cleo)
    office._ahead_s += 5 * 3600
    await Sweeps(office.engine).chase()
    await jam.holds_something()
    office.anna.phone.send("/cancel pay-1")
    await office.anna.gets("pay-1", "cancelled")
    await jam.clears()
    (reminder,) = office.cleo.got("Reminder")
    assert "No longer open as shown here: pay-1" in reminder.text
    assert [row[0]["text"] for row in reminder.keyboard] == ["Open pay-2"]


@pytest.mark.parametrize("revoked", [False, True])
async def test_a_row_that_names_no_role_goes_to_anyone_who_has_one(office, revoked):
    def write(tx):
        tx.insert(tables.outbox, chat_id=office.anna.id, payload={"text": plain("Old")}, created_at=tx.now)
        tx.wake("outbox")

    if revoked:
        await office.ola.says("/revoke 11")
    await office.engine.write(write)
    await office.settled()
    assert bool(office.anna.got("Old")) != revoked


async def test_a_message_that_waits_for_nothing_is_checked_only_as_it_is_loaded(office, monkeypatch):
    monkeypatch.setattr("bot.chat.letter.FRESH_S", 3600)
    with patch.object(intentions, "current", wraps=intentions.current) as current:
        await office.engine.write(lambda tx: outbox.send(tx, office.anna.id, plain("Hello")))
        await office.settled()
    assert office.anna.got("Hello") and current.call_count == 1


async def test_a_bank_file_that_waits_for_an_unreachable_admin_is_reported_when_they_are_revoked(
    closed_office,
):
    office = await closed_office.open_with_bank(admin_ids="31,12")
    await office.has_paid()
    office.telegram.fail("sendDocument", BadRequest("chat not found"), chat_id=office.ola.id)
    await office.ola.says("/bankfile")
    await office.adam.says("/revoke 31")
    assert office.adam.got("I didn't send this file to Ola", "Bank file 1")
