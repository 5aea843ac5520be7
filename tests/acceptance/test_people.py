"""People join, leave, stand in for each other, forget to answer, and talk."""

from datetime import UTC, datetime, timedelta

from tests.office import ACME, OTHER, TIERS

REQUEST = f"/pay 1500 Acme GmbH {ACME} invoice 17"
LARGE = f"/pay 12500 Beta Ltd {OTHER}"


async def invitation(office, role):
    return "/start " + (await office.ola.says(f"/invite {role}")).text.rpartition("=")[2]


def in_days(office, days):
    return datetime.fromtimestamp(office.clock(), UTC).date() + timedelta(days=days)


async def test_an_invitation_works_once_and_is_announced(office):
    await office.anna.says(REQUEST)
    assert "admins only" in (await office.bob.says("/invite approver")).text
    assert "/invite approver" in (await office.ola.says("/invite boss")).text
    link = await invitation(office, "approver")
    for person in (office.stranger, office.dan):
        person.phone.send(link)
    await office.settled()

    (joined,) = [person for person in (office.stranger, office.dan) if person.cards("pay-1")]
    for person in (office.bob, office.ola):
        assert len(person.got("now has the role approver, invited by Ola (31)")) == 1
    assert not office.anna.got("now has the role")
    assert f"{joined.name} ({joined.id}) · approver" in (await office.ola.says("/people")).text
    await joined.approves("pay-1")
    assert office.anna.endings("pay-1") == ["paid"]


async def test_an_invitation_dies_with_time_or_with_its_makers_role(closed_office):
    office = await closed_office.open(admin_ids="31,12")
    link = await invitation(office, "admin")
    await office.waits("24h")
    await office.stranger.says(link)
    link = await invitation(office, "admin")
    await office.adam.says("/revoke 31")
    await office.stranger.says(link)
    assert "don't know you" in (await office.stranger.says("/people")).text
    assert "last admin" in (await office.adam.says("/revoke 12")).text


async def test_revoking_takes_back_cards_and_signatures_for_good(closed_office):
    office = await closed_office.open(TIERS)
    await office.anna.says(LARGE)
    await office.anna.says(REQUEST)
    unsigned = office.bob.card("pay-2")
    await office.bob.approves("pay-1")
    await office.cleo.approves("pay-1")
    cfos = office.cfo.card("pay-1")

    await office.ola.says("/revoke 21")
    await office.open()  # signoff.toml still names him

    assert office.dan.got("Ola (31) revoked every role of Bob (21)")
    assert unsigned.buttons == [] and "Acme" not in unsigned.text
    await office.bob.taps(unsigned, "Approve")
    await office.bob.says(await invitation(office, "approver"))
    assert "other approvers" in await office.cfo.taps(cfos, "Approve")
    assert office.provider.calls == []
    await office.dan.approves("pay-1")
    await office.cfo.approves("pay-1")
    assert office.anna.got("pay-1", "paid", "Approved by Cleo, Dan, Frida")


async def test_the_request_of_someone_who_left_carries_a_warning(office):
    await office.anna.says(REQUEST)
    await office.ola.says("/revoke 11")
    assert "no longer has a role" in office.bob.card().text
    assert office.ola.got("They have unfinished requests", "pay-1")


async def test_a_delegate_signs_for_the_absent_but_counts_once(closed_office):
    office = await closed_office.open(TIERS)
    await office.anna.says(LARGE)
    await office.bob.approves("pay-1")
    await office.cfo.says(f"/delegate 21 until {in_days(office, 3)}")
    assert office.ola.got("21", "stands in for Frida (24)")
    for person in (office.anna, office.cfo, office.ola):
        assert person.got("pay-1 needs someone who is away: Frida")
    await office.cleo.approves("pay-1")
    assert "already counted" in (await office.bob.says("/approve 1")).text

    await office.cfo.says(f"/delegate 23 until {in_days(office, 3)}")
    assert "You sign for Frida" in office.dan.card().text
    await office.dan.approves("pay-1")

    assert office.anna.got("pay-1", "paid", "Approved by Bob, Cleo, Dan for Frida")


async def test_delegation_opens_no_way_round_the_rules_and_ends(closed_office):
    office = await closed_office.open(TIERS)
    until = f"until {in_days(office, 1)}"
    for line, cause in [
        (f"11 {until}", "another approver"),
        (f"24 {until}", "another approver"),
        (f"21 until {in_days(office, -1)}", "has passed"),
        ("21 until 2027-02-30", "no such date"),
        ("21 next week", "like this"),
    ]:
        assert cause in (await office.cfo.says(f"/delegate {line}")).text
    await office.cfo.says(f"/delegate 21 {until}")
    await office.bob.says(f"/delegate 22 {until}")
    for number, person in enumerate((office.cfo, office.bob, office.anna), 1):
        await person.says(f"/pay 200000 Firm{number} account:A{number}")
    assert [card.text.split("\n")[0][-5:] for card in office.bob.cards()] == ["pay-3"]
    assert office.cleo.cards() == []  # delegation isn't passed on
    await office.bob.approves("pay-3")
    confirmation = office.bob.inbox[-1]

    await office.waits("2d")

    assert "other approvers" in await office.bob.taps(confirmation, "Confirm")
    assert office.bob.cards() == []
    assert office.provider.calls == []


async def test_reminders_bring_the_buttons_back_and_come_as_one_message(office):
    await office.anna.says(REQUEST)
    await office.waits("4h")
    assert office.bob.inbox[-1] is office.bob.card() and "Reminder" in office.bob.card().text
    await office.anna.says(LARGE)
    seen = len(office.bob.inbox)
    await office.waits("4h")
    (reminder,) = [m for m in office.bob.inbox[seen:] if "Reminder" in m.text]
    assert all(words in reminder.text for words in ("2 requests", "pay-1", "pay-2", "new payee"))
    name, approve, _reject = reminder.keyboard[1]
    assert (name["text"], approve["text"]) == ("Open pay-2", "pay-2 ✅ Approve")

    await office.bob.taps(reminder, "", data=approve["callback_data"])

    assert office.provider.charges == [("pay-2", "12500.00")]


async def test_expiry_ends_the_thread_and_tells_everyone(closed_office):
    office = await closed_office.open(TIERS)
    await office.anna.says(LARGE)
    await office.bob.approves("pay-1")
    card = office.cleo.card()
    await office.waits("7d")

    assert office.anna.endings("pay-1") == ["expired"]
    for person in (office.bob, office.cleo, office.ola):
        assert person.got("pay-1", "Signed: Bob ✓. The other signatures didn't come in time")
    assert card.buttons == []
    assert "Expired" in await office.cleo.taps(card, "Approve")


async def test_a_reply_is_a_comment_that_the_requester_can_answer(office):
    await office.anna.says(REQUEST)
    await office.bob.says("Which project is <b>this</b> for?", reply_to=office.bob.card())
    comment = await office.anna.gets("Bob on pay-1", "Which project is <b>this</b> for?")
    await office.anna.says("The new office", reply_to=comment)
    answer = await office.bob.gets("Anna Nowak on pay-1", "The new office")

    for words, replied in (("ok", None), ("Yes, approved!", office.bob.card()), ("👍", answer)):
        shown = await office.bob.says(words, reply_to=replied)
        assert "Words don't decide" in shown.text and "✅ Approve" in shown.buttons

    assert office.provider.calls == []
    assert office.anna.endings("pay-1") == []
    assert "The new office" in (await office.ola.says("/history 1")).text


async def test_an_invoice_goes_to_each_approver_with_the_card(closed_office):
    office = await closed_office.open(TIERS)
    await office.anna.says(LARGE, document=("invoice.pdf", b"%PDF-1.4 an invoice"))
    await office.anna.says("/pay", photo=b"a photo")
    for words in ("1500", "Acme GmbH", ACME, "chairs"):
        await office.anna.says(words)
    await office.anna.taps(office.anna.inbox[-1], "Confirm")
    await office.bob.approves("pay-1")
    await office.cleo.approves("pay-1")

    assert [m.file.content for m in office.bob.inbox if m.file] == [b"%PDF-1.4 an invoice", b"a photo"]
    invoice, card = office.cfo.inbox
    assert invoice.file.name == "invoice.pdf" and "12,500.00 EUR to Beta Ltd · pay-1" in invoice.text
    assert card is office.cfo.card()
