"""Reasons for a rejection, and words that come without Reply or in reply to a list."""

from tests.office import ACME, TIERS


async def requests(office, *amounts):
    for amount in amounts:
        await office.anna.says(f"/pay {amount} Acme GmbH {ACME}")


async def test_a_rejection_counts_at_the_tap_and_its_reason_can_follow(office):
    anna, bob = office.anna, office.bob
    await requests(office, 1100, 1200, 1300, 1400)
    await bob.says("/delegate")  # left half-way
    await bob.taps(bob.card("pay-1"), "Reject", times=2)
    (offer,) = bob.got("Your no to pay-1 counts")
    assert anna.endings("pay-1") == ["rejected"]
    await office.open()
    assert "under 1000" in (await bob.says("x" * 1001)).text
    await bob.says("never <b>ordered</b>")
    assert anna.got("Why Bob said no to pay-1", "never <b>ordered</b>")
    assert "never <b>ordered</b>" in (await anna.says("/status pay-1")).text
    assert "never <b>ordered</b>" in (await office.ola.says("/history pay-1")).text
    assert "waits for no reason" in await bob.taps(offer, "Give a reason")

    await bob.taps(bob.card("pay-2"), "Reject")
    offer, card = bob.inbox[-1], bob.card("pay-3")
    await bob.taps(card, "Reject")
    await office.waits("20m")
    assert "haven't passed it on" in (await bob.says("lunch?")).text
    assert "waits for no reason" in await office.cleo.taps(offer, "Give a reason")
    await bob.taps(offer, "Give a reason")
    await bob.says("wrong account")
    await bob.says("too dear", reply_to=card)
    assert anna.got("no to pay-2", "wrong account") and anna.got("no to pay-3", "too dear")
    assert not anna.got("lunch")

    await bob.says("/reject pay-4 twice")
    assert "Bob · Rejected: twice" in (await anna.says("/status 4")).text and not bob.got("no to pay-4")


async def test_a_number_in_a_reason_is_not_taken_for_another_request(office):
    bob = office.bob
    await requests(office, 1100, 1200, 1300, 1400)
    note = await bob.says("How many?", reply_to=bob.card("pay-3"))
    for replied_to in (note, await bob.says("/status 3"), await bob.says("/pending")):
        assert "but named pay-2" in (await bob.says("/reject 2 chairs is too many", reply_to=replied_to)).text
    await bob.says("/reject too many", reply_to=note)
    assert [office.anna.endings(f"pay-{n}") for n in (2, 3)] == [[], ["rejected"]]


async def test_a_reply_to_a_list_and_an_answer_without_reply_get_a_question(office):
    anna, bob = office.anna, office.bob
    await requests(office, 1100, 1200)
    await office.waits("4h")
    (reminder,) = bob.got("Reminder")
    assert "\npay-2 · 1,200.00 EUR" in reminder.text
    assert [button["text"] for button in reminder.keyboard[1]][1:] == ["pay-2 ✅ Approve", "pay-2 ❌ Reject"]

    await bob.says("/delegate")  # left half-way
    which = await bob.says("What is this for?", reply_to=reminder)
    assert not anna.got("What is this for?")
    await bob.taps(which, "pay-2", times=2)
    (comment,) = anna.got("Bob on pay-2", "What is this for?")

    await anna.taps(await anna.says("chairs"), "pay-2: my answer to Bob")
    await anna.says("and desks", reply_to=comment)
    await anna.taps(comment, "Answer")
    await anna.says("and lamps")
    await anna.says("It is urgent", reply_to=anna.got("Received pay-2")[0])
    assert len(bob.got("Anna Nowak on pay-2")) == 4
    assert office.cleo.got("Anna Nowak on pay-2") == office.cleo.got("It is urgent") != []


async def test_a_requester_answers_a_graphs_question_without_reply(closed_office):
    office = await closed_office.open_with_flow("clarify")
    anna = office.anna
    await anna.says("/clarify amount=5")
    await anna.taps(await anna.says("yes"), "Confirm")
    assert office.bob.cards("clarify-1")

    for amount in (6, 7):
        await anna.says(f"/clarify amount={amount}")
    await anna.taps(await anna.says("A3"), "clarify-3")
    await anna.taps(anna.got("Check your answer")[-1], "Confirm")
    assert office.bob.cards("clarify-3") and not office.bob.cards("clarify-2")
    await office.waits("7d")
    assert anna.got("clarify-2", "The requester didn't answer in time")


async def test_messages_that_stay_in_the_chat_stay_true(closed_office):
    office = await closed_office.open(TIERS.replace("escalate =", "confirm = true\nescalate ="))
    await requests(office, 12500)
    for person in (office.bob, office.cleo, office.cfo):
        await person.confirms(person.card(), "Approve")
    assert office.anna.endings("pay-1") == ["paid"]
    assert office.bob.got("is counted") and not office.bob.got("still needs")
