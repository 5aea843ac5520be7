"""What isn't read with certainty is asked about, and never goes out unasked."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.invoices import KSEF_NUMBER, ubl
from tests.office import ACME, OTHER, POLISH

ACCOUNTS = """
[[payment.accounts]]
name = "Klon S.A."
iban = "PL27114020040000300201355387"
address = { street = "Prosta", number = "1", postcode = "00-001", town = "Warszawa", country = "PL" }
"""
PAYROLL = """
[groups]
hr = [12]
board = [24]

[payment.categories.payroll]
requesters = "hr"
steps = [{ group = "board" }]
"""


@pytest.fixture
async def acme_on_file(office):
    await office.has_paid()
    office.provider.charges.clear()
    return office


async def tap(person, label):
    """Taps the last message, and returns what has become of it."""
    await person.taps(message := person.inbox[-1], label)
    return message


async def test_stray_words_around_a_name_hide_no_changed_account_and_pay_nothing_unasked(acme_on_file):
    office, anna = acme_on_file, acme_on_file.anna
    for line in (f"Acme GmbH new account {OTHER} invoice 5", f"dla firmy Acme {OTHER}"):
        assert "Who is the payee?" in (await anna.says(f"/pay 451 EUR {line}")).text
        await tap(anna, "Acme GmbH · DE89")
        await tap(anna, "Confirm")
        assert "451.00 EUR to Acme GmbH" in office.bob.card().text
        assert "Bank account changed" in office.bob.card().text
    await anna.says(f"/pay 452 Acme GmbH BIC NWBKGB2L {OTHER}")
    assert "Bank account changed" in office.bob.card("pay-4").text

    for line in ("net Acme GmbH", "Acne GmbH"):
        await anna.says(f"/pay 45 {line}")
        assert "DE89 3704" in (await tap(anna, "Acme GmbH · DE89")).text
        await tap(anna, "Confirm")
        assert f"wasn't sure how to read what was typed: 45 {line}" in office.bob.card().text
    await anna.says(f"/pay 46 Acme GmbH bank account {ACME}")
    await tap(anna, "Confirm")
    assert "wasn't sure" in office.bob.card("pay-7").text
    assert office.provider.charges == []


async def test_the_dialogue_names_the_currency_asks_for_a_title_and_shows_the_account(acme_on_file):
    office, anna = acme_on_file, acme_on_file.anna
    assert "How much, in EUR?" in (await anna.says("/pay")).text
    assert "as an amount" in (await anna.says("lots")).text
    await anna.says("109")
    asked = await anna.says("Acme GmbH")
    assert "What is it for?" in asked.text and "DE89 3704" in asked.text
    await anna.says("3 chairs")
    assert office.provider.charges == []
    await anna.taps(anna.inbox[-1], "Confirm", times=2)
    assert office.provider.charges == [("pay-2", "109.00")]
    assert anna.got("Received pay-2", "DE89 3704") and anna.got("pay-2", "paid", "DE89 3704")

    await anna.says("/pay")
    asked = await anna.says("5.200,50 zł brutto")
    assert "5,200.50 PLN" in asked.text and "Who is the payee?" in asked.text
    assert "300.00 EUR to Acme GmbH" in (await anna.says("300 Acme GmbH for toner")).text
    await tap(anna, "Confirm")
    await anna.says("Kot S.A.", reply_to=anna.got("I took your message for a new request")[-1])
    await anna.says("nr konta: 61 1090 1014 0000 0712 1981 2874")
    assert "5,200.50 PLN to Kot S.A." in (await tap(anna, "Skip")).text

    soon = datetime.fromtimestamp(office.clock(), UTC).date() + timedelta(62)
    day = soon.replace(day=soon.month % 12 + 1)
    assert "Which day" in (await anna.says(f"/pay 30 Acme GmbH for ink on {day:%d/%m/%Y}")).text
    await tap(anna, f"{day.day} {day:%b}")
    await tap(anna, "Confirm")
    assert anna.got("scheduled", "30.00 EUR")

    anna.phone.language = "pl"
    asked = await anna.says("/pay")
    assert "EUR" in asked.text and "PLN" not in asked.text


async def test_an_account_for_another_currency_is_offered_and_never_picked(office):
    anna = office.anna
    await office.has_paid("Lipa sp. z o.o.")
    asked = await anna.says("/pay 800 PLN Lipa sp. z o.o. za ulotki")
    assert "no account in PLN" in asked.text and "DE89 … 3000, on file for EUR" in asked.buttons
    await anna.says(POLISH)
    await tap(anna, "Confirm")
    await office.bob.approves("pay-2")
    for amount, account in (("1800 PLN", "PL61 1090"), ("1800 EUR", "DE89 3704")):
        await anna.says(f"/pay {amount} Lipa sp. z o.o.")
        assert account in office.bob.card().text and "account changed" not in office.bob.card().text


async def test_an_invoice_that_is_typed_again_in_other_words_needs_an_approver(acme_on_file):
    office = acme_on_file
    for amount, title in enumerate(("invoice 41", "FV 3/01/2027", "FV 55/2027 i FV 56/2027"), 10):
        await office.anna.says(f"/pay {amount} Acme GmbH {title}")
    again = ("invoice 41, 2nd reminder", "invoice 41 - 3 chairs", "invoice 41 04.01.2027", "ulotki 3/01/2027")
    for amount, title in enumerate((*again, "FV 56/2027", f"{OTHER} invoice 41"), 20):
        await office.anna.says(f"/pay {amount} Acme GmbH {title}")
        assert f"{amount}.00 EUR" in office.bob.card().text and "duplicate" in office.bob.card().text
    await office.has_paid("Anna Nowak", POLISH)
    await office.anna.says("/pay 990 Anna Nowak")
    assert "one of the staff" in office.bob.card().text
    assert [amount for _thread, amount in office.provider.charges] == ["10.00", "11.00", "12.00", "7.00"]


async def test_what_the_bank_needs_is_asked_for_once_and_then_on_file(closed_office):
    office = await closed_office.open_with_bank(ACCOUNTS)
    anna, due = office.anna, datetime.fromtimestamp(office.clock(), UTC).date() + timedelta(20)
    asked = await anna.says(f"/pay 1230 zł Lipa sp. z o.o. {POLISH} FV 7/2027 MPP on {due}")
    assert "How much of it is VAT?" in asked.text
    assert "looks like a rate" in (await anna.says("23")).text
    assert "NIP" in (await anna.says("230")).text
    assert "no valid NIP" in (await anna.says("5265877636")).text
    await anna.says("526-587-76-35")
    assert "⚡ Pay now" in anna.inbox[-1].buttons
    await tap(anna, "Confirm")
    assert "/VAT/230,00/IDC/5265877635/INV/FV 7/2027" in office.bob.card("pay-1").text
    await office.bob.approves("pay-1")
    await anna.says("/pay 2460 zł Lipa sp. z o.o. FV 8/2027 MPP VAT 460")
    assert "/VAT/460,00/IDC/5265877635/INV/FV 8/2027" in office.bob.card("pay-2").text
    await anna.says(f"/pay 5000 zł Lipa sp. z o.o. tytułem {KSEF_NUMBER}")
    assert f"KSeF number: {KSEF_NUMBER}" in office.bob.card("pay-3").text

    assert "address" in (await anna.says(f"/pay 1500 GBP Alder Ltd {OTHER} for timber")).text
    await anna.says("4 Mill Lane, York YO1 7HH")
    await tap(anna, "Confirm")
    await office.bob.approves("pay-4")
    await anna.says(f"/pay on {due}", document=("a.csv", b"Payee,Amount,Currency\nAlder Ltd,1600,GBP"))
    rows = [m.file for m in office.bob.inbox if m.file][-1].content.decode()
    assert "4 Mill Lane,YO1 7HH,York,GB" in rows and str(due) in rows
    shown = await anna.says("/pay", document=("a.xml", ubl()))
    assert "Shall I request" in shown.text and "addressed to" not in shown.text


async def test_a_category_is_checked_at_once_and_keeps_its_accounts_to_itself(closed_office):
    office = await closed_office.open(PAYROLL)
    anna, adam, salaries = office.anna, office.adam, f"Payee,Amount,Account,Team\nEva Berg,4000,{ACME},IT"
    assert "Only the group hr" in (await anna.says("/pay #payroll")).text
    assert "no category #payrol" in (await adam.says("/pay 10 Eva Berg #payrol")).text

    asked = await adam.says("/pay #payroll", document=("salaries.csv", salaries.encode()))
    assert "I don't use these columns: Team" in asked.text
    await tap(adam, "Confirm")
    assert office.bob.inbox == []
    await office.cfo.approves("pay-1")

    await adam.says("/pay #payroll 100 Eva Berg for a bonus")
    assert "DE89 3704" in office.cfo.card("pay-2").text
    asked = await anna.says("/pay 100 Eva Berg")
    assert "What is the account" in asked.text and asked.buttons == ["✖️ Never mind"]


async def test_words_for_whoever_pays_never_pass_as_a_title(closed_office):
    office = await closed_office.open(PAYROLL)
    anna, due = office.anna, datetime.fromtimestamp(office.clock(), UTC).date() + timedelta(20)
    await office.has_paid()
    assert "You wrote “next week”" in (await anna.says("/pay 11 Acme GmbH for toner next week")).text
    await anna.says(str(due))
    await tap(anna, "Confirm")
    assert "/cancel pay-2" in (await anna.says("anuluj", reply_to=anna.got("pay-2", "scheduled")[0])).text

    for title in ("paid by Adam", "for ink and 200 Acme GmbH"):
        assert "haven't acted on" in (await anna.says(f"/pay {len(title)} Acme GmbH {title}")).text
        await tap(anna, "Confirm")
        assert "haven't acted on" in office.bob.card().text
    assert "Acme GmbH Austria" in (await anna.says("/pay 16 Acme GmbH Austria for toner")).buttons
    assert "with #payroll" in (await office.adam.says("/pay 17 Acme GmbH payroll")).text
    rows = ("a.csv", f"Payee,Amount,Title\nAcme GmbH,18,termin {due}".encode())
    assert "in row 2" in (await anna.says("/pay", document=rows)).text
    await anna.says(f"/pay {due:%d.%m.%Y}", document=rows)
    assert anna.got("18.00 EUR", "scheduled")
    assert office.provider.charges == [("pay-1", "7.00")]

    await anna.says("/pay 19 Acme GmbH FV 41/01/2027")
    await anna.says("/pay 20 Acme GmbH fv41/1/27")
    assert "duplicate" in office.bob.card("pay-7").text

    await anna.says(f"/pay 21 Acme GmbH {OTHER}")
    await office.bob.approves("pay-8")
    assert "since this was requested: pay-8 put GB29" in office.bob.card("pay-2").text
