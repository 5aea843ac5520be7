"""A payee is a company, with a tax id and an account for each currency. Its invoices are known again."""

import pytest

from bot.engine import threads
from bot.payments import register
from bot.store import tables
from tests.office import ACME, OTHER, POLISH

NIP, OTHER_NIP = "PL5265877635", "PL5260250274"


async def requests(office, payee, account, amount="40", **fields):
    """As a front end does, so that nothing is asked first. Returns its card, or None if it needed none."""

    def start(tx):
        flow, origin = tx.flows["pay"], {"chat_id": office.anna.id, "topic": None, "message_ids": []}
        request = flow.request(tx, {"amount": amount, "payee": payee, "account": account, **fields})
        return threads.start(tx, flow, office.anna.id, origin, request).id

    thread = await office.engine.write(start)
    await office.settled()
    return next((card for card in office.bob.cards() if f"· {thread}\n" in card.text), None)


async def approved(office, *payment, **fields):
    card = await requests(office, *payment, **fields)
    await office.bob.taps(card, "Approve")
    return card.text


@pytest.mark.parametrize(
    ("first", "again"),
    [
        ("invoice 41", "invoice 41, 2nd reminder"),
        ("invoice 41", "invoice 41 - 3 chairs"),
        ("invoice 41", "invoice 41 04.01.2027"),
        ("invoice 41", "chairs (41)"),
        ("FV 3/01/2027", "ulotki 3/01/2027"),
        ("ulotki 3/01/2027", "FV 3 / 01 / 2027"),
        ("FV 55/2027 i FV 56/2027", "FV 56/2027"),
        ("invoices 55, 56 and 57", "invoice 57"),
        ("order 2027-00123 toner", "reminder for 2027-00123"),
    ],
)
async def test_an_invoice_is_known_among_any_words_at_any_amount_and_age(office, first, again):
    await approved(office, "Acme GmbH", ACME, title=first)
    await office.waits("400d")
    assert "duplicate of pay-1" in (await requests(office, "Acme GmbH", ACME, "41", title=again)).text


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("3 chairs", "3 tables"),
        ("FV 3/2027", "FV 4/2027"),
        ("rent 01/2027", "power 01/2027"),
        ("invoice 1 2027", "invoice 2 2027"),
    ],
)
async def test_other_numbers_make_no_duplicate(office, first, second):
    await approved(office, "Acme GmbH", ACME, title=first)
    assert not await requests(office, "Acme GmbH", ACME, "41", title=second)


async def test_an_invoice_follows_its_payee_to_a_new_account(office):
    await approved(office, "Acme GmbH", ACME, title="invoice 41")
    await approved(office, "Acme GmbH", OTHER, "50", title="invoice 42")
    assert "duplicate of pay-1" in (await requests(office, "Acme GmbH", OTHER, "60", title="invoice 41")).text


@pytest.mark.parametrize(
    "shared", [{"ksef": "5265877635-20250826-0100001AF629-AF"}, {"tax_id": NIP, "invoice": "7/2027"}]
)
async def test_an_invoice_is_known_under_another_name_too(office, shared):
    await approved(office, "Acme GmbH", ACME, **shared)
    assert "duplicate of pay-1" in (await requests(office, "Globex", OTHER, "50", **shared)).text


async def test_each_currency_has_its_own_account(office):
    await approved(office, "Lipa sp. z o.o.", POLISH, currency="PLN")
    card = await approved(office, "Lipa Sp. z o. o.", ACME, "50")
    assert "No payment in EUR" in card and "is paid PLN at PL61 … 2874" in card

    on_file = await office.query(register.accounts_on_file)
    assert {currency: account for (_name, currency), account in on_file.items()} == {
        "PLN": POLISH,
        "EUR": ACME,
    }
    assert (
        "ccount changed"
        not in (await requests(office, "Lipa sp. z o.o.", POLISH, "800", currency="PLN")).text
    )
    assert not await requests(office, "Lipa sp. z o.o.", ACME, "60")


async def test_sister_companies_are_paid_in_turn_without_a_warning(office):
    await approved(office, "Acme GmbH", ACME)
    assert "like that of Acme GmbH" in await approved(office, "Acme Ltd", OTHER)
    assert not await requests(office, "Acme GmbH", ACME, "50")
    assert not await requests(office, "ACME Limited", OTHER, "50")


@pytest.mark.parametrize("name", ["Acme GmbH new account", "net Acme GmbH", "Acne GmbH", "Amce GmbH", "Acme"])
async def test_a_name_like_one_on_file_shows_that_payees_account(office, name):
    await approved(office, "Acme GmbH", ACME)
    assert (
        "Acme GmbH, who has another account on file (DE89 … 3000)"
        in (await requests(office, name, OTHER)).text
    )


async def test_an_account_that_was_given_up_is_retired_under_every_name_and_currency(office):
    await approved(office, "Acme", ACME)
    await approved(office, "Acme GmbH", ACME, "50", currency="USD")
    await approved(office, "Acme GmbH", OTHER, "60", currency="USD")
    assert "Check which is right" in (await requests(office, "Acme", ACME, "70")).text


async def test_a_tax_id_goes_on_file_only_by_an_approval_and_then_tells_the_payee(office):
    await approved(office, "Acme GmbH", ACME)
    assert not await requests(office, "Acme GmbH", ACME, "50", tax_id=OTHER_NIP)
    await approved(office, "Acme GmbH", ACME, "1500", tax_id=NIP, town="Berlin", country="DE")
    (payee,) = await office.query(register.on_file)
    assert payee.details == {"tax_id": NIP, "town": "Berlin", "country": "DE"}

    assert (
        f"on file for this payee is {NIP}"
        in (await requests(office, "Acme GmbH", ACME, "60", tax_id=OTHER_NIP)).text
    )
    assert "changed (Acme GmbH had DE89" in await approved(office, "Globex", OTHER, tax_id=NIP)
    assert await requests(office, "Acme GmbH", ACME, "70")


@pytest.mark.parametrize("name", ["Anna Nowak", "NOWAK ANNA", "A. Nowak", "Anna Nowak Consulting"])
async def test_a_payment_to_one_of_the_staff_always_needs_an_approver(office, name):
    await office.anna.says("/help")
    await approved(office, name, POLISH)
    assert "one of the staff, Anna Nowak" in (await requests(office, name, POLISH, "990")).text


async def test_taking_another_name_in_telegram_does_not_make_one_a_supplier(office):
    await office.anna.says("/help")
    await approved(office, "Anna Nowak", POLISH)
    await office.query(lambda tx: tx.update(tables.people, {"id": office.anna.id}, name="A"), write=True)
    assert "one of the staff" in (await requests(office, "Anna Nowak", POLISH, "990")).text
