"""/find, and a payee's history."""

import re

from tests.books import requests
from tests.office import ACME, OTHER, POLISH

PAYROLL = """
[groups]
board = [24]

[payment.categories.payroll]
steps = [{ group = "board" }]
"""
LIPA = {"payee": "Lipa sp. z o.o.", "account": POLISH, "currency": "PLN"}


async def found(person, text):
    return [label for label in (await person.says(f"/find {text}")).buttons if label.startswith("pay-")]


async def test_payments_are_found_as_people_type_and_only_by_those_who_may_see_them(closed_office):
    office = await closed_office.open(PAYROLL, accountant_ids="41")
    await requests(office, **LIPA, amount="1230.50", title="FV 7/2027 ulotki", tax_id="PL5265877635")
    await office.bob.approves("pay-1")
    await requests(office, **LIPA, amount="40.00", by=12)
    await requests(office, payee="Żółta Łódź SA", account=OTHER, title="invoice A-17")
    await requests(office, payee="Jan Wilk", category="payroll")

    searches = {
        ("lipa", "Lipa Sp. z o.o.", "LIP", "NIP 526-587-76-35", "PL5265877635", POLISH[2:]): [2, 1],
        ("FV 7/2027", "07/2027", "1230,50", "1 230,5 zł", "1,230.50", "lipa 1230.50", "PAY-1"): [1],
        ("zolta lodz", "łódź", "a-17", '"Żółta"'): [3],
        ("1500", "1.500", "€1,500.00", "1.5k"): [4, 3],
        ("1500 PLN", "7/2026", "%", "9" * 40): [],
    }
    for texts, numbers in searches.items():
        for text in texts:
            assert await found(office.iga, text) == [f"pay-{number}" for number in numbers], text
    assert await found(office.adam, "lipa") == ["pay-2"]
    assert await found(office.cleo, "7/2027") == ["pay-1"]
    assert await found(office.cleo, "1500") == ["pay-3"]
    assert "pay-4" in await found(office.cfo, "wilk")
    assert "like this" in (await office.iga.says("/find")).text
    assert "under 140" in (await office.iga.says("/find " + "x" * 141)).text

    await office.ola.taps(await office.ola.says("/fork 3 0 title=B-18"), "Confirm")
    assert (await found(office.iga, "A-17"), await found(office.iga, "B-18")) == ([], ["pay-3"])
    await office.waits("32d")
    assert (await found(office.bob, "7/2027"), await found(office.cleo, "7/2027")) == (["pay-1"], [])
    assert not re.search(rb"(?i)lipa|5265877635", office.stored_bytes())


async def test_what_is_found_comes_in_pages_and_opens(office):
    await requests(office, *[{"amount": f"{number}.00"} for number in range(1, 11)])
    listed = await office.anna.says("/find acme")
    assert len(listed.buttons) == 9

    await office.anna.taps(listed, "Next")

    assert listed.buttons == ["pay-1-10", "pay-1-11", "◀️ Previous"]
    assert "no thread" in await office.adam.taps(listed, "pay-1-10")
    await office.anna.taps(listed, "pay-1-10")
    assert "pay-1 · waiting" in office.anna.inbox[-1].text


async def test_a_payee_is_one_company_with_its_accounts_and_their_past(office):
    address = {"street": "Ring 1", "town": "Bonn", "country": "DE"}
    await office.bob.approves(await requests(office, account=OTHER, tax_id="DE136695976", **address))
    await office.cleo.approves(await requests(office, amount="2000.00"))
    await office.bob.approves(await requests(office, currency="PLN", account=POLISH))
    await office.bob.approves(await requests(office, payee="Acme Ltd", amount="9.00", account=ACME))
    sisters = await office.ola.says("/payees acme")
    assert "Payees on file: 3" in sisters.text

    page = await office.ola.says("/payees acme gmbh")

    for pattern in (
        r"Acme GmbH · PL61 .* · PLN\nAcme GmbH · DE89 .* · EUR",
        r"Tax id: DE136695976\nAddress: Ring 1, Bonn, DE",
        r"DE89.* · EUR · Cleo · pay-2\n.* · GB29.* · EUR · Bob · pay-1 · replaced",
        r"Latest payments\npay-3 · 1,500.00 PLN to Acme GmbH · paid",
        r"2 payments, 3,500.00 EUR in all\n1 payment, 1,500.00 PLN",
    ):
        assert re.search(pattern, page.text), page.text
    await office.ola.taps(sisters, "Acme Ltd")
    assert "1 payment, 9.00 EUR" in office.ola.inbox[-1].text
