"""An answer typed as KEY=VALUE or JSON is shown as it was read, and counts only after Confirm."""

import json

QUERY = {
    "action_request": {"action": "sql", "args": {"query": "SELECT 1", "db": "test"}},
    "config": {"allow_edit": True},
}


async def editing(closed_office):
    office = await closed_office.open_with_flow("echo")
    await office.anna.says(f"/echo payload={json.dumps(QUERY)}")
    await office.bob.taps(office.bob.card(), "Edit")
    return office


async def test_an_edit_that_was_split_in_two_is_seen_first_and_can_be_typed_again(closed_office):
    office = await editing(closed_office)
    split = await office.bob.says("query=DELETE FROM jobs WHERE failed AND db=prod")
    assert 'query = "DELETE FROM jobs WHERE failed AND"\ndb = "prod"' in split.text
    assert office.anna.endings("echo-1") == []

    whole = await office.bob.says('query="DELETE FROM jobs WHERE failed AND db=prod"')
    await office.open()
    assert "too old" in await office.bob.taps(split, "Confirm")
    assert "too old" in await office.cleo.taps(whole, "Confirm")
    await office.bob.taps(whole, "Confirm", times=2)

    assert office.anna.got("done", "{'query': 'DELETE FROM jobs WHERE failed AND db=prod', 'db': 'test'}")


async def test_a_preview_decides_nothing_once_its_question_is_settled(closed_office):
    office = await editing(closed_office)
    preview = await office.bob.says("db=prod")
    await office.cleo.taps(office.cleo.card(), "Reject")
    assert "already settled" in await office.bob.taps(preview, "Confirm")


async def test_a_long_answer_comes_whole_in_a_file(closed_office):
    office = await editing(closed_office)
    await office.bob.says(f"query={'x' * 3500} the catch")
    file, preview = office.bob.inbox[-2:]
    assert b"the catch" in file.file.content and "only the start" in preview.text


async def test_a_reply_to_a_forms_card_is_shown_first_too(closed_office):
    office = await closed_office.open_with_flow("form")
    await office.anna.says("/form")
    card = office.bob.card()
    first = await office.bob.says('{"approved": true, "limit": 70}', reply_to=card)
    assert "approved = true\nlimit = 70" in first.text
    second = await office.bob.says("approved=true limit=7", reply_to=first)
    assert "too old" in await office.bob.taps(first, "Confirm")

    await office.bob.taps(second, "Never mind")

    assert (office.anna.endings("form-1"), office.bob.cards()) == ([], [card])


async def test_a_preview_from_before_a_warning_decides_nothing(closed_office):
    office = await editing(closed_office)
    preview = await office.bob.says("db=prod")
    await office.ola.says("/revoke 11")
    assert "nothing was decided" in await office.bob.taps(preview, "Confirm")
    assert (await office.thread("echo-1")).state == "waiting"
