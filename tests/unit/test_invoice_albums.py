"""Files that are sent together, and what a payment takes from them."""

from datetime import date
from io import BytesIO

import pytest
import segno

from bot.demo import invoices as samples
from bot.demo.samples import COMPANY
from flows.payment.reading.invoices.matching import added_to
from flows.payment.reading.invoices.stated import File, read_files
from tests.invoices import GERMAN, POLISH, epc, ksef, pdf, ubl

TODAY = date(2027, 1, 7)
PAGE = "#Invoice {}\nAmount due: 119.00 EUR\nPlease pay it by transfer within a month."


def read(*contents):
    return read_files([File(f"{place}", data) for place, data in enumerate(contents)], TODAY)


def fields(data):
    return read(data)[0].stated["fields"]


def code():
    segno.make_qr(epc()).save(picture := BytesIO(), kind="png", scale=6)
    return picture.getvalue()


@pytest.mark.parametrize(
    ("files", "places"),
    [
        (lambda: [pdf(PAGE.format("No. 17")), ubl(), code()], [[0, 1, 2]]),
        (lambda: [pdf(PAGE.format("No. 17")), ksef(), pdf("Terms"), ubl()], [[0, 3], [1, 2]]),
        (lambda: [pdf(PAGE.format("")), pdf(PAGE.format("") + " Thanks.")], [[0], [1]]),
        (lambda: [b"hello", b"again"], [[0, 1]]),
    ],
    ids=["one in three forms", "two, mixed up", "alike, with no number", "unreadable"],
)
def test_files_go_together_only_if_they_can_be_one_invoice(files, places):
    assert [found.places for found in read(*files())] == places


def test_a_file_that_cannot_be_read_beside_an_invoice_is_a_warning():
    (found,) = read(ubl(), b"PK a second invoice")
    assert "couldn't read one of these files" in str(found.stated["warnings"])


def test_what_does_not_describe_this_payment_is_left_out():
    assert "vat" not in fields(ubl(payable="19.00"))
    assert "tax_id" not in fields(
        ubl("<PayeeParty><PartyName><Name>Factor AG</Name></PartyName></PayeeParty>")
    )
    laid_out = added_to({"payee": "Anna Nowak", "amount": "50.00"}, read(ubl())[0].stated)
    assert laid_out.keys() == {"payee", "amount", "currency", "invoice", "title", "due"}


def test_a_long_name_is_cut_to_what_a_bank_takes():
    name = "Przedsiębiorstwo Handlowo-Usługowe Lipa SPÓŁKA Z OGRANICZONĄ ODPOWIEDZIALNOŚCIĄ"
    data = ksef().replace(b"Lipa sp. z o.o.", name.encode())
    assert fields(data)["payee"] == "Przedsiębiorstwo Handlowo-Usługowe Lipa sp. z o.o."


@pytest.mark.parametrize(
    ("name", "amount", "account"),
    [
        (samples.USUAL, "1500.00", GERMAN),
        (samples.CHANGED_ACCOUNT, "450.00", POLISH),
        (samples.KSEF, "4920.00", "PL27114020040000300201355387"),
    ],
)
def test_the_demos_invoices_leave_nothing_to_ask(name, amount, account):
    stated = read_files([File(name, samples.named(name, TODAY))], TODAY)[0].stated
    assert (stated["fields"]["amount"], stated["fields"]["account"]) == (amount, account)
    assert {"payee", "tax_id", "invoice", "due", "town", "country"} <= stated["fields"].keys()
    assert stated["in_ksef"] == ("ksef" in stated["fields"])
    assert (stated["buyer"], stated["warnings"]) == (COMPANY, [])
