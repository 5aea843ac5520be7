"""A tap counts for the card that was on the screen."""

import pytest

from tests.office import ACME, POLISH, TIERS


@pytest.fixture
async def office(closed_office):
    office = await closed_office.open(TIERS)
    await office.has_paid()
    return office


async def account_changes(office):
    await office.adam.says(f"/pay 20 Acme GmbH {POLISH}")
    await office.cleo.taps(office.cleo.cards()[-1], "Approve")


def charged_to_the_old_account(office):
    return [body["reference"] for body in office.provider.charged[1:] if body["account"] == ACME]


@pytest.mark.parametrize("label", ["Approve", "Reject"])
async def test_a_tap_on_a_card_from_before_a_warning_brings_the_current_one(office, label):
    await office.anna.says("/pay 1500 Acme GmbH")
    card = office.bob.card()
    before = card.button(label)["callback_data"]
    await account_changes(office)

    assert "nothing was decided" in await office.bob.taps(card, label, data=before)

    assert (await office.thread("pay-2")).state == "waiting"
    current = office.bob.inbox[-1]
    assert "account changed" in current.text
    await office.bob.taps(current, "Approve")
    assert charged_to_the_old_account(office) == ["pay-2"]


@pytest.mark.parametrize("shown", ["/pending", "reminder"])
async def test_nor_does_a_list_decide_what_has_changed_since(office, shown):
    for amount in range(1501, 1505):
        await office.anna.says(f"/pay {amount} Acme GmbH")
    await (office.bob.says(shown) if shown == "/pending" else office.waits("5h"))
    listed = office.bob.inbox[-1]
    await account_changes(office)
    assert "nothing was decided" in await office.bob.taps(listed, "Approve")
    assert charged_to_the_old_account(office) == []


async def test_nor_does_a_confirm_button_or_a_command(office):
    await office.anna.says("/pay 200000 Acme GmbH")
    await office.cfo.taps(office.cfo.card(), "Approve")
    confirmation = office.cfo.inbox[-1]
    await office.ola.taps(await office.ola.says("/payees"), "Remove")

    assert "nothing was decided" in await office.cfo.taps(confirmation, "Confirm")
    assert "removed or taken back" in (await office.cfo.says("/approve 2")).text
    assert charged_to_the_old_account(office) == []


@pytest.mark.parametrize("news", ["account", "requester"])
async def test_whoever_signed_before_a_warning_is_asked_again(office, news):
    await office.anna.says("/pay 20000 Acme GmbH")
    await office.bob.approves("pay-2")
    await (account_changes(office) if news == "account" else office.ola.says("/revoke 11"))
    await office.dan.approves("pay-2")
    assert office.cfo.cards("pay-2") == []

    for person in (office.bob, office.cfo):
        await person.approves("pay-2")
    assert charged_to_the_old_account(office) == ["pay-2"]


async def test_a_batch_whose_payees_all_change_gets_one_warning(office):
    for account in (ACME, POLISH):
        rows = "".join(f"Firm {letter},{account},{len(account)}\n" for letter in "ABCDEFGH")
        await office.anna.says("/pay", document=("rows.csv", f"payee,account,amount\n{rows}".encode()))
    first, second = office.bob.cards()
    await office.bob.taps(second, "Approve")
    assert first.text.splitlines()[1].count("account changed since") == 5
    assert first.text.splitlines()[1].endswith("and 3 more")


async def test_a_batch_gets_a_fresh_card_when_a_row_on_it_turns_out_to_be_paid(office):
    rows = f"payee,account,amount\nAcme GmbH,{ACME},1500\nAcme GmbH,{ACME},1600\n"
    await office.anna.says("/pay", document=("rows.csv", rows.encode()))
    old = office.bob.card()
    await office.reads_statement(("D1500,00", "pay-2-2"))
    await office.ola.confirms(office.ola.got("pay-2 is held")[0], "Mark paid")

    assert "Approved" not in await office.bob.taps(old, "Approve")
    assert office.bob.card().text.startswith("1 payment, 1,600.00 EUR · pay-2\n⚠️ Some of its rows")
    await office.bob.approves("pay-2")
    assert charged_to_the_old_account(office) == ["pay-2-3"]
