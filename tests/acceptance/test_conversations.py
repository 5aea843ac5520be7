"""A reply to an agent's answer is its thread's next turn."""

import pytest

from bot.problems import SetupError
from bot.store import tables
from tests.office import ENDING

pytest_plugins = ["tests.shop"]

DESK = '[flows.desk]\ngraph = "tests.chat_graphs:desk"\ninputs = ["messages", "file"]\n'


async def test_a_conversation_goes_on_by_reply_or_at_once_until_its_purge(closed_office):
    office = await closed_office.open(DESK)
    anna = office.anna
    first = await anna.says("/desk a trip")
    assert first.text == "desk-1 ✅ done\nHeard: a trip"
    assert (await anna.says("to Rome")).text.endswith("a trip / to Rome")
    assert "didn't understand" in (await office.adam.says("to Oslo")).text

    await office.open()
    assert (await anna.says("messages=x", reply_to=first)).text.endswith("a trip / to Rome / messages=x")
    assert anna.endings("desk-1") == ["done"] * 3
    assert "Wrote again, for turn 3" in (await office.ola.says("/history 1")).text

    await office.waits("1h")
    assert "didn't understand" in (await anna.says("by train")).text
    await office.waits("31d")
    assert (
        "no longer kept. Start a new conversation with /desk" in (await anna.says("hi", reply_to=first)).text
    )


async def test_each_turn_has_its_own_approval_and_keys(closed_office, shop):
    office = await closed_office.open(DESK)
    await office.anna.says("/desk charge 5")
    old_card = office.bob.card()
    old_button = old_card.button("Approve")["callback_data"]
    await office.bob.taps(old_card, "Approve")
    answer = office.anna.inbox[-1]
    assert "Person(id=11, name='Anna Nowak'), thanks to [Person(id=21, name='Bob')]" in answer.text

    await office.anna.says("charge 5", reply_to=answer)
    assert "already settled" in await office.bob.taps(old_card, "Approve", data=old_button)
    await office.bob.says("charge 6", reply_to=old_card)
    assert len(shop.keys) == 1
    await office.cleo.approves("desk-1")
    assert office.anna.inbox[-1].text.endswith("[Person(id=22, name='Cleo')]")

    # A replay of the first turn repeats that turn's key, and the turn after it has a new one.
    await office.ola.taps(await office.ola.says("/replay 1 0"), "Confirm")
    await office.bob.approves("desk-1")
    await office.bob.approves("desk-1")
    await office.anna.says("charge 5", reply_to=answer)
    await office.bob.approves("desk-1")
    first, second, replayed, third = shop.keys
    assert first == replayed and len({first, second, third}) == 3
    assert b"Nowak" not in office.stored_bytes()


async def test_replies_wait_for_the_turn_before_them_and_a_stop_ends_the_conversation(closed_office, shop):
    office = await closed_office.open(DESK)
    anna = office.anna
    answer = await anna.says("/desk hello")
    for words in ("slowly", "one", "two"):
        anna.phone.send(words, reply_to=answer)
    await office.until(lambda: len(anna.got("takes this one next")) == 2 and "slowly" in shop.calls("think"))
    await office.close()
    shop.gate.set()
    await office.open()
    assert anna.inbox[-1].text.endswith("hello / slowly / one / two")
    assert shop.calls("think") == ["hello", "slowly", "slowly", "one", "two"]

    receipt = await anna.says("charge 5", reply_to=answer)
    await anna.says("it's for ink", reply_to=receipt)
    assert office.bob.got("Anna Nowak on desk-1", "it's for ink")
    for _waiting in range(5):
        await anna.says("more", reply_to=answer)
    assert "too many messages waiting" in (await anna.says("more", reply_to=answer)).text
    await office.bob.says("/reject 1 no")
    assert "never reached desk-1" in anna.inbox[-1].text
    assert "was stopped" in (await anna.says("go on", reply_to=answer)).text

    await anna.says("/desk charge 6")
    assert "was stopped" in (await anna.says("go on", reply_to=await anna.says("/cancel 2"))).text

    answer = await anna.says("/desk hello")
    await anna.says("charge 7", reply_to=answer)
    await anna.says("more", reply_to=answer)
    await office.ola.says("/revoke 11")
    await office.bob.approves("desk-3")
    await anna.says("more", reply_to=answer)
    assert "more" not in shop.calls("think")
    assert await office.query(lambda tx: tx.count(tables.threads.c.next_turns.is_not(None))) == 0


async def test_a_plain_message_goes_only_to_the_latest_conversation(closed_office, shop):
    office = await closed_office.open(DESK)
    anna = office.anna
    anna.phone.send("/desk slowly")
    await anna.gets("Received desk-1")
    anna.phone.send("and more")
    await anna.gets("takes this one next")
    shop.gate.set()
    await anna.gets("slowly / and more")

    await anna.says("/desk a secret")
    await office.ola.says("/forget 2")
    assert "didn't understand" in (await anna.says("another secret")).text

    await anna.says("/desk charge 5")
    await anna.taps(await anna.says("actually, don't"), "desk-3: a comment")
    assert office.bob.got("Anna Nowak on desk-3", "actually, don't")

    # What an earlier turn did is no reason to doubt that this one did nothing.
    await office.bob.approves("desk-3")
    await anna.says("charge 6")
    await office.bob.taps(office.bob.card(), "Reject")
    assert anna.inbox[-1].text == "desk-3 ❌ rejected\ndesk charge 6\nDecided by Bob."


async def test_an_answer_is_what_the_graph_wrote_in_that_turn(closed_office):
    office = await closed_office.open(DESK)
    anna = office.anna
    assert (await anna.says("/desk report on my secret plan")).text == "desk-1 ✅ done\nThe report is ready"
    for words, answer in [
        ("result", "\nThe result is ready"),
        ("say fresh", "\nfresh"),
        ("result", "\nThe result is ready"),
        ("nothing", ""),
        ("research", "\nI'll look into it\n\nFindings, at some length"),
        ("delegate", "\nFrom the researcher"),
        ("summarize", "\nIn short"),
    ]:
        assert (await anna.says(words)).text == f"desk-1 ✅ done{answer}"

    picture = await anna.says("draw", document=("sales.csv", b"1,2"), reply_to=anna.inbox[-1])
    assert (anna.inbox[-2].text[-10:], picture.file.content) == ("Here it is", b"\x89PNG\x001,2")

    words = await anna.says("say It was **paid**, see [this](https://x.example) or /cancel")
    assert anna.inbox[-2].text == "desk-1 ✅ done"
    assert (
        words.html == "It was <b>paid</b>, see this (<code>https://x.example</code>) or <code>/cancel</code>"
    )

    seen = len(anna.inbox)
    await anna.says("ramble 100", reply_to=words)
    pages = anna.inbox[seen + 1 :]
    assert sum(page.text.count("I hear") for page in pages) == 100 and len(pages) == 3
    assert [len(ENDING.findall(page.text)) for page in pages] == [1, 0, 0]
    assert (await anna.says("ramble 1000", reply_to=pages[1])).file.content.count(b"I hear") == 1000


async def test_a_graph_without_messages_gives_its_latest_keys_or_the_one_that_is_named(closed_office):
    essay = 'graph = "tests.chat_graphs:essay"\ninputs = ["lines"]\nguard_time_travel = false\n'
    office = await closed_office.open(f'[flows.all]\n{essay}[flows.one]\n{essay}output = "essay"')
    assert "count is required" in (await office.anna.says('/all lines=[{"note": "a"}]')).text
    result = await office.anna.says('/all lines=[{"count": "2"}]')
    assert result.text.endswith("essay: **For Anna Nowak:** [{'count': 2}]\noutline: first this, then that")
    assert "Nobody is looking" in (await office.anna.says("longer", reply_to=result)).text
    assert (await office.anna.says("/one lines=[]")).html.endswith("\n<b>For Anna Nowak:</b> []")
    # A fork runs the router in the bot itself, which knows the requester too.
    assert "May run again: write" in (await office.ola.says("/fork 2 1 outline=other")).text
    with pytest.raises(SetupError, match="gives no key esay, only lines, outline, essay"):
        await office.open(f'[flows.one]\n{essay}output = "esay"')


@pytest.mark.parametrize(
    ("graph", "answer", "charges"), [("team", "Here you are", 2), ("nodding", "Noted", 0)]
)
async def test_a_subgraph_that_remembers_and_a_breakpoint_ask_in_each_turn(
    closed_office, shop, graph, answer, charges
):
    office = await closed_office.open(f'[flows.desk]\ngraph = "tests.chat_graphs:{graph}"')
    for turns, words in enumerate(["/desk again", "again"]):
        await office.anna.says(words)
        assert len(office.anna.got(answer)) == turns
        await office.bob.approves("desk-1")
        assert len(office.anna.got(answer)) == turns + 1
    assert len(set(shop.keys)) == len(shop.keys) == charges
