"""Telegram's limits and faults, floods and strangers lose nothing and hold up nobody."""

import pytest

from bot.chat import routes
from bot.chat.turn import Command
from bot.store import tables
from flows.text import plain
from tests.office import ACME

REQUEST = f"/pay 1500 Acme GmbH {ACME}"


async def test_a_blocked_approver_holds_up_nobody_and_gets_the_card_on_return(office):
    office.bob.phone.blocked = True
    await office.anna.says(REQUEST)
    await office.anna.says(f"/pay 2500 Acme GmbH {ACME}")
    await office.cleo.approves("pay-1")
    assert not office.anna.got("can't be decided")

    office.bob.phone.blocked = False
    await office.bob.says("/start")

    assert [card.text.splitlines()[0][-5:] for card in office.bob.cards()] == ["pay-2"]


async def test_when_no_approver_can_be_reached_requester_and_admins_are_told(closed_office):
    office = await closed_office.open(approver_ids="21,77")
    office.bob.phone.blocked = True
    await office.anna.says(REQUEST)
    assert (
        len(office.anna.got("pay-1 can't be decided")) == len(office.ola.got("pay-1 can't be decided")) == 1
    )


async def test_a_requester_who_had_blocked_the_bot_still_hears_the_ending(office):
    await office.anna.says(REQUEST)
    office.anna.phone.blocked = True
    await office.bob.approves("pay-1")
    office.anna.phone.blocked = False
    await office.anna.says("/start")
    assert office.anna.endings("pay-1") == ["paid"]


async def test_a_429_is_honoured_for_its_own_chat_alone(office):
    office.telegram.fail("sendMessage", 429, chat_id=office.bob.id, retry_after=2)
    office.anna.phone.send(REQUEST)
    await office.cleo.gets("pay-1")
    assert office.bob.inbox == []
    await office.bob.gets("pay-1")
    assert [call.status for call in office.telegram.calls if call.method == "sendMessage"].count(429) == 1


@pytest.mark.parametrize("fault", [500, 502, "drop", "lose"])
async def test_faults_on_every_call_lose_nothing(office, fault):
    for method in ("getUpdates", "sendMessage", "editMessageText", "answerCallbackQuery"):
        office.telegram.fail(method, fault, times=2)
    await office.anna.says(REQUEST)
    for card in office.bob.cards():
        await office.bob.taps(card, "Approve")
    assert office.provider.charges == [("pay-1", "1500.00")]
    assert set(office.anna.endings("pay-1")) == {"paid"}


async def test_a_blip_at_start_is_waited_out(closed_office):
    closed_office.telegram.fail("getMe", 502, times=2)
    office = await closed_office.open()
    assert "pay-1" in (await office.anna.says(REQUEST)).text


async def test_an_update_that_keeps_failing_is_set_aside(closed_office, monkeypatch):
    monkeypatch.setitem(
        routes.OWN_COMMANDS, "faulty", Command(lambda tx, turn: 1 / 0, "requester", plain("Fails"))
    )
    office = await closed_office.open()
    office.anna.phone.send("/faulty")
    await office.anna.says(REQUEST)
    assert office.anna.got("went wrong")
    assert office.ola.got("set aside", "Anna Nowak")
    assert office.bob.cards()


async def test_a_strangers_flood_stores_nothing_and_earns_few_replies(office):
    for _ in range(500):
        office.stranger.phone.send(REQUEST)
    await office.anna.says("/help")
    await office.stranger.gets("99")
    assert len(office.stranger.inbox) <= 3
    assert all(len(message.text.splitlines()) == 1 for message in office.stranger.inbox)
    assert await office.query(lambda tx: tx.find(tables.inbox, sender_id=99)) == []
    assert await office.query(lambda tx: tx.get(tables.people, id=99)) is None


async def test_a_flood_is_refused_once_and_others_are_served(closed_office):
    office = await closed_office.open(flood_limit=20)
    for _ in range(100):
        office.adam.phone.send("/status")
    await office.anna.says(REQUEST)
    await office.adam.gets("20 messages a minute")
    assert 20 <= len(office.adam.got("no requests")) < 30
    assert len(office.adam.got("too much")) == 1
    assert office.bob.cards()


async def test_the_flood_limit_never_drops_an_admins_brake(closed_office):
    office = await closed_office.open(flood_limit=3)
    for text in ["/status"] * 5 + ["/pause", "/revoke 21", "/resume"]:
        office.ola.phone.send(text)
    await office.settled()
    assert office.ola.got("paused") and office.ola.got("revoked every role")
    assert not office.ola.got("resumed")


async def test_reactions_and_telegrams_own_notices_get_no_answer(office):
    request = office.anna.phone.send(REQUEST)
    await office.settled()
    seen = len(office.anna.inbox)
    office.anna.phone.edit(request, REQUEST)  # how Telegram reports a reaction
    await office.anna.says(message_auto_delete_timer_changed={"message_auto_delete_time": 86400})
    await office.anna.says(write_access_allowed={})
    assert len(office.anna.inbox) == seen

    office.anna.phone.edit(request, "/pay 9500")
    await office.settled()
    request.edited_at += 60
    office.telegram.api.updates.add("edited_message", request.to_json())  # a reaction to the edited one
    voice = await office.anna.says(voice={"file_id": "v", "file_unique_id": "v", "duration": 1})
    assert len(office.anna.got("I don't act on edits")) == 1 and "didn't understand" in voice.text


async def test_two_hundred_requests_at_once_are_all_served(closed_office):
    office = await closed_office.open(approver_ids="21")
    for amount in range(2001, 2201):
        office.anna.phone.send(f"/pay {amount} Acme GmbH {ACME}")
    await office.settled()
    assert len(office.bob.cards()) == len(office.anna.got("Received")) == 200
