"""A file for each of the company's accounts, and what can go into none."""

from bot.payments import tables
from flows.payment.bank import runs
from tests.office import ACME, OTHER, POLISH, bank_files
from tests.payment_runs import ACCOUNTS, KSEF, NIP, OUR_EUR, approved, payment, requests, texts
from tests.terminal import succeeds

SPLIT_TITLE = f"/VAT/230,00/IDC/{NIP[2:]}/INV/{KSEF}"


async def test_each_account_gets_its_file_with_what_the_cards_showed(closed_office):
    office = await closed_office.open_with_bank(ACCOUNTS)
    await requests(
        office, payment(1230, "Lipa", POLISH, "PLN", split="yes", vat="230.00", tax_id=NIP, ksef=KSEF)
    )
    assert f"Title at the bank: {SPLIT_TITLE}/TXT/pay-1\n" in office.bob.card().text
    await office.bob.approves("pay-1")
    dollars = payment(30, "Beta Ltd", OTHER, "USD", town="Leeds", country="GB")
    await approved(
        office, payment(10, "Lipa", POLISH, "PLN"), payment(20, "Acme", ACME, invoice="17"), dollars
    )
    assert b"Title at the bank: pay-2-3, 17" in office.bob.got("📎", "pay-2")[0].file.content

    await office.ola.says("/bankfile")

    elixir, pain = bank_files(office)
    first, second = elixir.decode("cp1250").replace("|", "").splitlines()
    assert first.endswith(f'"{SPLIT_TITLE}/TXT/pay-1","","","53"') and '"pay-2-2"' in second
    assert texts(pain, "Ustrd") == ["pay-2-3, 17", "pay-2-4"]
    assert {*texts(pain, "DbtrAcct/Id/IBAN")} == {OUR_EUR} and texts(pain, "TwnNm") == ["Lodz", "Leeds"]
    assert office.ola.got("Bank file 1", "From PL27 … 5387") and office.ola.got("Bank file 2", "From DE02")
    blocks = await office.query(lambda tx: tx.find(tables.bank_blocks, message_id=texts(pain, "MsgId")[0]))
    assert {one.block_id: one.members for one in blocks} == dict(
        zip(texts(pain, "PmtInfId"), (["pay-2-3"], ["pay-2-4"]), strict=True)
    )
    report = await succeeds(office, "doctor")
    assert "in PLN go by elixir file, from PL27" in report and "PAYER_IBAN are not used" in report


async def test_what_can_go_into_no_file_holds_up_nothing_else(closed_office, monkeypatch):
    monkeypatch.setattr(runs, "REQUEST_LIMIT", 1)
    office = await closed_office.open_with_bank()
    await requests(office, payment(10, "Beta Ltd", OTHER, "GBP"))
    assert "The bank may refuse it" in office.bob.card().text  # PAYER_IBAN has no address
    await office.bob.approves("pay-1")
    await approved(office, payment(20, "Beta Ltd", OTHER, "USD"), payment(30, "Acme", ACME))
    await office.open(ACCOUNTS)

    assert texts((await office.ola.says("/bankfile")).file.content, "EndToEndId") == ["pay-2-3"]

    (left,) = office.ola.got("Can't go into a bank file: 2", "pay-1: The company has no account for GBP")
    assert "pay-2-2: A transfer outside the EEA" in left.text
    await office.ola.confirms(left, "Pay by hand: pay-2-2")
    assert office.ola.got("pay-2-2", "Make the transfer once")
    await office.open("")
    made = await office.ola.says("/bankfile")
    assert texts(made.file.content, "EndToEndId") == ["pay-1"] and "may want more for pay-1" in made.text


async def test_by_hand_nothing_comes_before_a_split_payments_title(closed_office):
    office = await closed_office.open_with_bank(payer_name=None, payer_iban=None)
    await approved(office, payment(1230, "Lipa", POLISH, "PLN", title=SPLIT_TITLE))
    await office.ola.confirms(office.ola.got("pay-1 is ready")[0], "Pay by hand")
    (details,) = office.ola.got("form for a split payment")
    assert details.button("Copy title")["copy_text"]["text"] == f"{SPLIT_TITLE}/TXT/pay-1"
