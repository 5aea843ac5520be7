"""What people really type is never taken for something that they didn't mean."""

import pytest

from tests.office import ACME, OTHER


@pytest.fixture
async def office(office):
    await office.has_paid()
    office.provider.charges.clear()
    return office


@pytest.mark.parametrize(
    ("who", "brake"), [("ola", "/revoke 21"), ("ola", "/pause"), ("anna", "/cancel 2"), ("cleo", "/reject 2")]
)
async def test_a_tap_does_not_overtake_an_earlier_command_that_would_stop_it(office, who, brake):
    await office.anna.says("/pay 1800 Acme GmbH")
    await office.close()
    for text in ("/status", "/help", brake):
        getattr(office, who).phone.send(text)
    office.bob.phone.tap(office.bob.card(), "Approve")
    await office.open()
    assert office.provider.charges == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("417 Acme GmbH for 250 EUR", "I also see 250 EUR"),
        ("36 Acme GmbH for £36 toner", "I also see £36"),
        ("35 Acme GmbH for 35 USD toner", "I also see 35 USD"),
        (f"17 Foo 1500 EUR {OTHER}", "I also see 1500 EUR"),
        ("30 Acme GmbH for toner (dollars)", "Put the currency right after the amount"),
        ("100 Acme GmbH for toner\n/pay 200 Jan Kowalski", "one request in each message"),
    ],
)
async def test_a_second_amount_is_not_swallowed_by_the_title(office, line, cause):
    assert cause in (await office.anna.says(f"/pay {line}")).text
    assert await office.thread("pay-2") is None


async def test_an_amount_with_its_currency_may_have_any_title(office):
    await office.anna.says("/pay 50 EUR Acme GmbH for the rest of the 250 USD deposit")
    assert office.provider.charges == [("pay-2", "50.00")]


async def test_a_batchs_caption_gives_its_currency_or_is_said_to_be_ignored(office):
    sheet = ("batch.csv", f"Payee;Amount;Account\nAcme GmbH;300;{ACME}".encode())
    await office.anna.says("/pay zł", document=sheet)
    assert "300.00 PLN" in office.bob.card("pay-2").text

    asked = await office.anna.says("/pay only row 1 please, in USD", document=sheet)
    assert "300.00 EUR" in asked.text and "not by its caption" in asked.text
    assert office.provider.charges == []


async def test_a_command_acts_on_the_thread_that_it_replies_to_and_on_no_other(office):
    for amount in (2000, 3000, 4000):
        await office.anna.says(f"/pay {amount} Acme GmbH")
    third, bob = office.bob.card("pay-3"), office.bob

    assert "no further words" in (await bob.says("/approve 2 only 500 of it")).text
    assert "one thread at a time" in (await bob.says("/reject 2 3")).text
    assert "but named pay-2" in (await bob.says("/reject 2 days late", reply_to=third)).text
    assert len(bob.cards()) == 3

    await bob.says("/reject too late", reply_to=third)
    await bob.says("/approve", reply_to=bob.card("pay-2"))
    await office.anna.says("/cancel", reply_to=office.anna.got("pay-4")[0])
    assert [office.anna.endings(f"pay-{n}") for n in (2, 3, 4)] == [["paid"], ["rejected"], ["cancelled"]]
    assert office.anna.got("pay-3", "too late")


async def test_a_file_in_a_reply_reaches_the_approver(office):
    await office.anna.says("/pay 2000 Acme GmbH")
    await office.bob.says("Send the invoice", reply_to=office.bob.card())
    await office.anna.says(document=("invoice.pdf", b"%PDF-1"), reply_to=office.anna.inbox[-1])
    assert office.bob.inbox[-1].file == ("invoice.pdf", b"%PDF-1")


async def test_an_answer_goes_to_the_dialogue_that_it_was_meant_for(office):
    anna = office.anna
    await anna.says("/pay Acme GmbH")
    await anna.says(f"/pay 10 Foo {ACME[:-1]}1")
    assert "didn't understand" in (await anna.says("15")).text

    first = await anna.says("/pay 500")
    await anna.says("/pay 30")
    await anna.taps(asked := await anna.says("Acme GmbH", reply_to=first), "Skip")
    await anna.taps(asked, "Confirm")
    await anna.says("/pay 40")
    assert "dropped" in (await anna.says("Never mind")).text
    assert office.provider.charges == [("pay-2", "500.00")]


async def test_a_payee_whose_name_is_an_ending_word_is_not_named_before_the_end(office):
    await office.anna.says(f"/pay 5 Paid Media Ltd {OTHER}")
    assert office.anna.endings("pay-2") == []


async def test_an_invoice_without_digits_can_be_a_duplicate(office):
    for amount in (10, 11):
        await office.anna.says(f"/pay {amount} Acme GmbH invoice ABC")
    assert "duplicate of pay-2" in office.bob.card("pay-3").text
