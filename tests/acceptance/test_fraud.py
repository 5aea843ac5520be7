"""What a careless or dishonest requester might try, and what the card then says."""

import pytest

from tests.office import ACME, OTHER, POLISH, TIERS


@pytest.fixture
async def office(office):
    await office.has_paid()
    return office


async def card_for(office, line, person=None):
    """The text of the card that this request brings, or None if it needs none."""
    before = office.bob.cards()
    await (person or office.anna).says(f"/pay {line}")
    return next((card.text for card in office.bob.cards() if card not in before), None)


async def at_once(office, *lines):
    for line, person in zip(lines, (office.anna, office.adam) * len(lines), strict=False):
        person.phone.send(f"/pay {line}")
    await office.settled()


async def test_only_an_approval_puts_a_payee_on_file(office):
    assert "new payee" in await card_for(office, f"10 Beta Ltd {OTHER}")
    assert "new payee" in await card_for(office, f"11 Beta Ltd {OTHER}")
    await office.bob.says("/reject 2")
    await office.anna.says("/cancel 3")
    assert "new payee" in await card_for(office, f"12 Beta Ltd {OTHER}")
    await office.bob.approves("pay-4")
    assert await card_for(office, "13 beta  LTD") is None
    assert "new payee" in await card_for(office, f"14 Gamma Ltd {OTHER}")
    assert office.provider.charges[1:] == [("pay-4", "12.00"), ("pay-5", "13.00")]


async def test_a_changed_account_is_shown_and_its_approval_retires_the_old_one(office):
    card = await card_for(office, f"20 Acme GmbH {POLISH}")
    assert "account changed (was DE89 … 3000" in card.splitlines()[1]
    assert "Bank: " in card and "Last payment: 7.00 EUR" in card
    await office.adam.says("/pay 21 Acme GmbH")
    await office.bob.approves("pay-2")
    await office.adam.says("/pay 22 Acme GmbH")

    assert [body["account"] for body in office.provider.charged] == [ACME, ACME, POLISH, POLISH]
    assert "account changed (was PL61 … 2874" in await card_for(office, f"23 Acme GmbH {ACME}")


async def test_a_card_that_waits_learns_that_its_account_was_retired(office):
    await office.anna.says(f"/pay 1500 Acme GmbH {ACME}")
    await office.anna.says(f"/pay 30 Beta Ltd {OTHER}")
    await office.adam.says(f"/pay 20 Acme GmbH {POLISH}")
    await office.adam.says("/pay 40 Beta Ltd account:B1")
    acme, beta, *later = office.bob.cards()
    for card in later:
        await office.bob.taps(card, "Approve")

    assert "account changed since this was requested: pay-4 put PL61 … 2874" in acme.text
    assert "account changed since this was requested: pay-5" in beta.text
    await office.bob.taps(acme, "Approve")
    assert "Acme GmbH · PL61" in (await office.ola.says("/payees")).text


@pytest.mark.parametrize("rail", ["provider", "bank"])
async def test_a_look_alike_name_warns_and_never_picks_an_account(office, rail):
    if rail == "bank":
        await office.open_with_bank()
    await office.has_paid("Müller & Weiß GmbH", OTHER)
    names = ["Mueller & Weiss GmbH", "MULLER + WEISS", "Müller and Weiß sp. z o.o.", "Müller&Weiß Ltd."]
    for amount, name in enumerate(names, 10):
        card = await card_for(office, f"{amount} EUR {name} {POLISH}")
        assert "Müller & Weiß GmbH" in card and "GB29 … 6819" in card
        assert ("account changed" in card) == name.endswith("GmbH")
    assert "Who is the payee?" in (await office.anna.says("/pay 30 EUR Mueller & Weiss GmbH for toner")).text
    await office.anna.says("/cancel")

    assert await card_for(office, "31 müller & weiß gmbh for toner") is None
    assert office.anna.endings("pay-7") == ["paid" if rail == "provider" else "queued"]


async def test_a_duplicate_is_found_across_requesters_spellings_and_months(office):
    assert await card_for(office, "100 Acme GmbH invoice 17") is None
    assert "duplicate of pay-2" in await card_for(office, "100 Acme GmbH for chairs", office.adam)
    await office.bob.says("/reject 3")
    await office.waits("31d")
    assert "duplicate of pay-2" in await card_for(office, "101 Acme GmbH FV 0017", office.adam)
    assert await card_for(office, "100 Acme GmbH invoice 18") is None


async def test_of_simultaneous_twins_one_is_paid_and_the_rest_are_asked_about(office):
    await at_once(office, *["300 Acme GmbH invoice 5"] * 4)
    ((paid, _amount),) = office.provider.charges[1:]
    assert [f"duplicate of {paid}" in card.text for card in office.bob.cards()] == [True] * 3


async def test_simultaneous_slices_stop_at_the_threshold(office):
    await at_once(office, *(f"{amount} Acme GmbH" for amount in range(401, 407)))
    assert len(office.provider.charges[1:]) == 2
    assert ["sliced sum" in card.text for card in office.bob.cards()] == [True] * 4
    await office.waits("7d")
    assert await card_for(office, "1000 Acme GmbH") is None


async def test_simultaneous_requests_with_two_accounts_for_one_payee_are_pointed_out(office):
    await at_once(office, f"30 Beta Ltd {OTHER}", f"40 BETA Limited {POLISH}")
    assert any("gives this payee another account" in card.text for card in office.bob.cards())


async def test_a_requester_cannot_spread_a_sum_over_payees(office):
    await office.open(auto_pay_limit=1500)
    await office.has_paid("Beta Ltd", OTHER)
    assert await card_for(office, "900 Acme GmbH") is None
    assert "above the limit of 1,500.00 EUR" in await card_for(office, "601 Beta Ltd")
    assert await card_for(office, "600 Beta Ltd") is None


@pytest.mark.parametrize(("window", "cfo_steps"), [("7d", 2), ("0s", 0)])
async def test_slicing_dodges_no_step(office, window, cfo_steps):
    await office.open(f'[payment]\nslice_window = "{window}"\n{TIERS}')
    await at_once(office, f"6000 Acme GmbH {ACME}", f"6001 Acme Trading {ACME}", f"6002 Acme GmbH {ACME}")
    steeper = [card.text for card in office.bob.cards() if "1 from cfo" in card.text]
    assert len(steeper) == cfo_steps
    assert all("sliced sum" in text for text in steeper)


async def test_an_admin_can_take_a_payee_off_the_register(office):
    assert "admins only" in (await office.anna.says("/payees")).text
    listed = await office.ola.says("/payees acme")
    assert "Acme GmbH · DE89 3704 0044 0532 0130 00" in listed.text
    assert "admins only" in await office.anna.taps(listed, "Remove")
    await office.ola.taps(listed, "Remove")
    assert listed.buttons == []
    assert "new payee" in await card_for(office, f"20 Acme GmbH {ACME}")
