"""Request in chat, approve by button, pay once."""

import pytest

from tests.office import ACME, OTHER

REQUEST = f"/pay 1500 EUR Acme GmbH {ACME} invoice 17"


async def test_an_approved_payment_is_paid_and_everyone_sees_it(office):
    receipt = await office.anna.says("/pay 1500 EUR Acme GmbH DE89 3704 0044 0532 0130 00 invoice 17")
    assert (
        receipt.text == "📨 Received pay-1\n1,500.00 EUR to Acme GmbH\nAccount: DE89 3704 0044 0532 0130 00"
    )
    bobs, cleos = office.bob.card(), office.cleo.card()
    assert bobs.text.splitlines()[0] == "1,500.00 EUR to Acme GmbH · pay-1"
    assert office.provider.calls == []

    assert await office.bob.taps(bobs, "Approve") == "✅ Approved by Bob · pay-1"

    assert office.provider.charged == [
        {
            "reference": "pay-1",
            "amount": "1500.00",
            "currency": "EUR",
            "payee": "Acme GmbH",
            "account": ACME,
            "title": "invoice 17",
        }
    ]
    assert office.anna.endings("pay-1") == ["paid"]
    for card in (bobs, cleos):
        assert "Approved by Bob" in card.text
        assert card.buttons == []


async def test_ten_racing_taps_make_one_call_and_one_completion(office):
    await office.anna.says(REQUEST)
    taps = [person.phone.tap(person.card(), "Approve") for person in (office.bob, office.cleo) * 5]
    await office.until(lambda: all(tap.answer for tap in taps))
    await office.settled()

    assert len(office.provider.calls) == 1
    assert office.anna.endings("pay-1") == ["paid"]
    (winner,) = [tap.answer for tap in taps if "already settled" not in tap.answer]
    assert all(winner.removesuffix(" · pay-1") in tap.answer for tap in taps)


@pytest.mark.parametrize(("first", "second"), [("Approve", "Reject"), ("Reject", "Approve")])
async def test_approve_racing_reject_has_one_winner(office, first, second):
    await office.anna.says(REQUEST)
    cards = office.bob.card(), office.cleo.card()
    taps = office.bob.phone.tap(cards[0], first), office.cleo.phone.tap(cards[1], second)
    await office.until(lambda: all(tap.answer for tap in taps))
    await office.settled()

    (winner,) = [tap.answer for tap in taps if "already settled" not in tap.answer]
    verdict, ending = winner.removesuffix(" · pay-1"), "paid" if "Approved" in winner else "rejected"
    assert all(verdict in text for text in (*(tap.answer for tap in taps), *(card.text for card in cards)))
    assert office.anna.endings("pay-1") == [ending]
    assert len(office.provider.calls) == (ending == "paid")


async def test_cancel_racing_approve_tells_the_truth(office):
    for number in (1, 2):
        await office.anna.says(f"/pay {number}500 Acme GmbH {ACME}")
        moves = [
            lambda n=number: office.bob.phone.tap(office.bob.card(f"pay-{n}"), "Approve"),
            lambda n=number: office.anna.phone.send(f"/cancel {n}"),
        ]
        for move in moves if number == 1 else reversed(moves):
            move()
        await office.settled()
        charged = f"pay-{number}" in dict(office.provider.charges)
        assert set(office.anna.endings(f"pay-{number}")) == {"paid" if charged else "cancelled"}


async def test_only_approvers_decide(office):
    await office.anna.says(REQUEST)
    card = office.bob.card()
    for person in (office.stranger, office.adam, office.anna, office.ola):
        assert "Approved" not in await person.taps(card, "Approve")
        await person.says("/approve pay-1")
        await person.says("/reject pay-1")
    assert office.provider.calls == []
    assert (await office.thread("pay-1")).state == "waiting"


async def test_nobody_decides_on_their_own_request(office):
    await office.bob.says(REQUEST)
    assert office.bob.cards() == []
    card = office.cleo.card()
    sure = card.button("Approve")["callback_data"].replace("vote", "sure")

    assert "You requested" in await office.bob.taps(card, "Approve")
    assert "You requested" in await office.bob.taps(card, "", data=sure)
    assert "You requested" in (await office.bob.says("/approve 1")).text
    assert "Nothing waits" in (await office.bob.says("/pending")).text
    assert office.provider.calls == []


@pytest.mark.parametrize(
    "data", ["", "vote", "vote::", "vote:x:0", "went:pay-1", "step:1:1", "é" * 32, "pick:a:b"]
)
async def test_made_up_button_data_is_answered_and_does_nothing(office, data):
    await office.anna.says(REQUEST)
    assert await office.bob.taps(office.bob.card(), "", data=data)
    assert (await office.thread("pay-1")).state == "waiting"


async def test_commands_follow_the_rules_of_the_buttons(office):
    await office.anna.says(REQUEST)
    await office.anna.says(f"/pay 2500 Beta Ltd {OTHER}")
    await office.bob.says("/approve PAY-1")
    await office.bob.says("/reject #2 wrong supplier")
    assert "Approved by Bob" in (await office.cleo.says("/reject 1")).text
    assert office.provider.charges == [("pay-1", "1500.00")]
    assert office.anna.got("pay-2", "rejected", "wrong supplier")


async def test_an_edited_or_redelivered_message_starts_nothing(office):
    message = office.anna.phone.send(REQUEST)
    await office.settled()
    office.anna.phone.edit(message, REQUEST.replace("1500", "9500"))
    await office.anna.gets("unchanged")
    await office.open()
    office.telegram.redeliver(message)
    office.telegram.redeliver(message, new_update_id=True)
    await office.settled()

    assert await office.thread("pay-2") is None
    assert len(office.bob.cards()) == 1


@pytest.mark.parametrize(
    ("amount", "asks"), [("993", False), ("1000.00", False), ("1000.01", True), ("5 USD", True)]
)
async def test_a_small_payment_to_a_known_account_needs_no_card(office, amount, asks):
    await office.has_paid()
    await office.anna.says(f"/pay {amount} acme gmbh {ACME} for toner")
    assert bool(office.bob.cards()) == asks
    assert office.anna.endings("pay-2") == ([] if asks else ["paid"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"-5 Acme {ACME}", "more than zero"),
        (f"0 Acme {ACME}", "zero"),
        (f"10.12345 Acme {ACME}", "decimal"),
        ("50 Acme DE89370400440532013001", "check digits"),
    ],
)
async def test_a_bad_request_gets_its_cause_and_starts_nothing(office, line, cause):
    assert cause in (await office.anna.says(f"/pay {line}")).text
    assert await office.thread("pay-1") is None


async def test_a_bare_pay_asks_for_the_rest_across_a_restart(office):
    assert "How much" in (await office.anna.says("/pay")).text
    which = await office.anna.says("1.500")
    await office.anna.taps(which, "1,500.00")
    assert "too old" in await office.anna.taps(which, "1.50")
    await office.open()
    await office.anna.says("Acme GmbH")
    assert "check digits" in (await office.anna.says("DE89370400440532013001")).text
    await office.anna.says(ACME)
    await office.anna.taps(await office.anna.says("chairs"), "Confirm")
    assert office.bob.card().text.startswith("1,500.00 EUR to Acme GmbH · pay-1")


@pytest.mark.parametrize(("text", "forwarded"), [(REQUEST[1:], False), (REQUEST[5:], False), (REQUEST, True)])
async def test_a_forwarded_or_slashless_request_waits_for_its_sender(office, text, forwarded):
    question = await office.anna.says(text, forwarded=forwarded)
    await office.adam.taps(question, "Confirm")
    assert await office.thread("pay-1") is None
    await office.anna.taps(question, "Confirm", times=2)
    assert len(office.bob.cards()) == 1


async def test_a_forwarded_approval_approves_nothing(office):
    await office.anna.says(REQUEST)
    assert "forwarded" in (await office.bob.says("/approve 1", forwarded=True)).text
    assert office.provider.calls == []


async def test_a_group_sees_only_the_id_and_the_ending(office):
    group = office.telegram.group(-100, "Office", forum=True)
    await office.anna.says(REQUEST.replace("/pay", f"/pay@{office.telegram.username}"), chat=group, topic=7)
    await office.anna.says(REQUEST.replace("/pay", "/pay@another_bot"), chat=group, topic=7)
    await office.bob.says("/approve 1", chat=group, topic=7)
    await office.anna.says("/pay 5 Secret Ltd DE89370400440532013001", chat=group, topic=7)
    await office.bob.approves("pay-1")

    posts = [message for message in office.telegram.messages(group.id) if message.from_bot]
    assert [post.text.partition(":")[0] for post in posts] == [
        "📨 Received pay-1",
        "That works only in our private chat",
        "I've answered in our private chat",
        "pay-1 ✅ paid",
    ]
    assert {post.topic for post in posts} == {7}
    assert office.anna.got("check digits")


async def test_the_ending_follows_a_group_that_became_a_supergroup(office):
    group = office.telegram.group(-5, "Office")
    await office.anna.says(REQUEST, chat=group)
    office.telegram.migrate(group, -1005)
    await office.bob.approves("pay-1")
    assert office.telegram.messages(-1005)[-1].text == "pay-1 ✅ paid"


async def test_an_anonymous_admin_starts_nothing(office):
    group = office.telegram.group(-100, "Office")
    office.anna.phone.send(REQUEST, chat=group, sender_chat=group.to_json())
    await office.until(lambda: "as yourself" in office.telegram.messages(group.id)[-1].text)
    assert await office.thread("pay-1") is None


async def test_what_users_type_stays_text(office):
    await office.anna.says(f"/pay 1500 <b>A&B</b> {ACME} see /approve 1 @bob https://x.example {{thread}}")
    card = office.bob.card()
    assert "<code>&lt;b&gt;A&amp;B&lt;/b&gt;</code>" in card.html
    assert "<code>see /approve 1 @bob https://x.example {thread}</code>" in card.html


async def test_status_and_cancel_are_for_those_concerned(office):
    await office.anna.says(REQUEST)
    card = office.bob.card()
    for person in (office.anna, office.bob, office.ola):
        assert "pay-1 · waiting" in (await person.says("/status 1")).text
    assert "Acme" not in (await office.adam.says("/status 1")).text
    for person in (office.adam, office.bob):
        assert "Only its requester" in (await person.says("/cancel pay-1")).text

    await office.anna.says("/cancel pay-1")

    assert office.anna.endings("pay-1") == ["cancelled"]
    assert "Cancelled by Anna Nowak" in await office.bob.taps(card, "Approve")
    assert office.provider.calls == []


async def test_each_role_has_its_own_menu_and_help(office):
    menus = {
        person: office.telegram.commands(person.id).keys() for person in (office.anna, office.bob, office.ola)
    }
    assert [("pay" in menu, "approve" in menu, "history" in menu) for menu in menus.values()] == [
        (True, False, False),
        (True, True, False),
        (True, False, True),
    ]
    for person, menu in menus.items():
        await person.taps(message := await person.says("/help"), "All commands")
        text = message.text
        assert {line.split()[0][1:] for line in text.splitlines() if line.startswith("/")} == menu
    assert office.anna.endings("") == []


async def test_without_a_provider_the_payment_is_queued(closed_office):
    office = await closed_office.open_with_bank()
    await office.anna.says(REQUEST)
    await office.bob.approves("pay-1")
    assert office.anna.endings("pay-1") == ["queued"]
