"""A message that Telegram refuses is replaced by a plainer one, or reported."""

import pytest

from bot.demo.refusals import BadRequest
from bot.engine import outbox
from bot.engine.approvals import questions
from bot.store import tables
from flows.text import plain
from tests.office import ACME, OTHER, bank_files

REQUEST = f"/pay 1500 Acme GmbH {ACME}"
BATCH = ("batch.csv", f"Payee,Account,Amount,Currency\nAcme,{ACME},6000,EUR\nBeta,{OTHER},40,EUR\n".encode())
UNFORESEEN = BadRequest("SOMETHING_NEW")
ALWAYS = 1000


async def test_a_card_whose_markup_is_refused_arrives_plainer_and_can_be_approved(office, caplog):
    refusal = BadRequest(f'can\'t parse entities: Unsupported start tag "Acme" for {office.telegram.token}')
    office.telegram.fail("sendMessage", refusal, chat_id=office.bob.id)
    await office.anna.says(REQUEST)
    assert office.bob.card().text == office.cleo.card().text
    assert [entity["type"] for entity in office.bob.card().entities] == ["pre"]
    await office.bob.approves("pay-1")
    assert office.provider.charges == [("pay-1", "1500.00")]
    assert "start tag" in caplog.text and "acme" not in caplog.text.lower()
    assert office.telegram.token.partition(":")[2].lower() not in caplog.text.lower()


async def test_what_is_refused_in_every_form_is_reported_and_blocks_no_purge(office):
    office.telegram.fail("sendMessage", UNFORESEEN, chat_id=office.anna.id, times=ALWAYS)
    await office.anna.says(REQUEST)
    await office.bob.approves("pay-1")
    assert len(office.ola.got("Anna Nowak", "could not be sent", "Something_new", "pay-1")) == 2
    await office.waits("31d")
    assert (await office.thread("pay-1")).purged


async def test_reports_neither_flood_nor_report_themselves(office):
    office.telegram.fail("sendMessage", UNFORESEEN, times=ALWAYS)
    for _ in range(10):
        await office.anna.says("/status")
    forms, reports = 3, 3
    assert (
        sum(
            call.params.get("chat_id") == office.ola.id and call.status == 400
            for call in office.telegram.calls
        )
        == forms * reports
    )
    assert len(await office.query(lambda tx: tx.find(tables.audit, event="unsent"))) == 10 + reports


@pytest.mark.parametrize("cause", ["CHAT_WRITE_FORBIDDEN", "CHAT_RESTRICTED", "TOPIC_CLOSED"])
async def test_a_group_that_takes_no_messages_is_reported(office, cause):
    group = office.telegram.group(-100, "Finance", forum=True)
    office.telegram.fail("sendMessage", BadRequest(cause), chat_id=group.id, times=ALWAYS)
    await office.anna.says(REQUEST, chat=group, topic=7)
    assert office.ola.got("group -100", cause.capitalize()) and office.anna.got("Received pay-1")


async def test_a_bank_file_that_is_too_large_leaves_a_note_without_its_button(closed_office):
    office = await closed_office.open_with_bank()
    await office.has_paid()
    office.telegram.fail("sendDocument", 413, times=2)
    await office.ola.says("/bankfile")
    assert office.ola.got("Bank file 1", "A file belongs here")[0].buttons == []
    assert office.ola.got("could not be sent", "413")
    await office.ola.says("/bankfile 1")
    assert len(bank_files(office)) == 1


async def test_a_card_has_no_approve_button_until_its_file_has_arrived(office):
    office.telegram.fail("sendDocument", 413, chat_id=office.bob.id, times=2)
    await office.anna.says("/pay", document=BATCH)
    await office.bob.says("/pending")
    assert [card.buttons for card in office.bob.cards()] == [["Send the file again", "❌ Reject"]] * 2
    assert "✅ Approve" in office.cleo.card().buttons
    assert "can't approve it yet" in (await office.bob.says("/approve 1")).text

    await office.bob.taps(office.bob.card(), "Send the file again")
    assert office.bob.inbox[-2].file and "✅ Approve" in office.bob.card().buttons


async def test_a_long_message_loses_its_buttons_with_the_file_that_holds_the_rest(office):
    office.telegram.fail("sendDocument", 413, times=ALWAYS)
    buttons = [[{"label": "Go", "action": "drop:x"}]]
    await office.engine.write(lambda tx: outbox.send(tx, office.bob.id, plain("a" * 5000), buttons=buttons))
    await office.settled()
    (note,) = office.bob.inbox
    assert "could not send it" in note.text and not note.buttons and office.ola.got("413")


async def test_a_long_card_still_shows_its_outcome(office):
    await office.anna.says(REQUEST)
    await office.engine.write(lambda tx: questions.warn(tx, "pay-1", plain("Mind this. " * 400)))
    await office.settled()
    assert b"Account: DE89" in office.bob.inbox[-1].file.content  # which the warning pushed off the card
    card = office.bob.card()
    await office.bob.taps(card, "Approve")
    assert "Approved by Bob" in card.text


async def test_a_card_that_cant_be_edited_loses_its_buttons_and_is_followed_by_the_news(office):
    await office.anna.says(REQUEST)
    office.telegram.fail("editMessageText", UNFORESEEN, chat_id=office.cleo.id, times=ALWAYS)
    await office.bob.approves("pay-1")
    assert office.cleo.cards() == [] and "Approved by Bob" in office.cleo.inbox[-1].text


async def test_a_text_that_cant_be_rendered_is_mended_or_reported(office):
    def write(tx):
        for text in (plain("half \ud83d an emoji"), {"$": "unknown"}, plain("next")):
            outbox.send(tx, office.anna.id, text)

    await office.engine.write(write)
    await office.settled()
    mended, note, following = (message.text for message in office.anna.inbox)
    assert (mended, following) == ("half ? an emoji", "next") and "could not send it" in note
    assert office.ola.got("could not be sent", "ValueError")


async def test_a_message_that_alone_keeps_failing_is_given_up(office, monkeypatch):
    monkeypatch.setattr("bot.chat.post.LONE_FAILURE_LIMIT", 1)
    monkeypatch.setattr("bot.chat.post.LONE_FAILURE_LIMIT_S", 0)
    office.telegram.chaos = lambda _method, params: 500 if params.get("text") == "poison" else None
    await office.engine.write(lambda tx: outbox.send(tx, office.anna.id, plain("poison")))
    await office.until(lambda: any(call.status == 500 for call in office.telegram.calls))
    await office.adam.says("/status")
    assert office.anna.got("poison")


async def test_a_proxys_403_makes_nobody_unreachable(office):
    office.telegram.fail("sendMessage", 403, chat_id=office.bob.id)
    await office.anna.says(REQUEST)
    assert office.bob.cards()
