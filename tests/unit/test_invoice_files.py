"""E-invoices and QR codes are read exactly, and held against the page that they came with."""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import date
from io import BytesIO

import pypdfium2 as pdfium
import pytest
import segno
from hypothesis import given, settings
from hypothesis import strategies as st

from flows import ocr
from flows.payment.bank.qr import qr_content
from flows.payment.reading.invoices import read_invoice
from flows.payment.reading.invoices.codes import read_code
from flows.payment.reading.invoices.invoice import Address, Disagreement, Invoice
from flows.text import Reader, Refusal
from tests.invoices import DUTCH, GERMAN, KSEF_NUMBER, POLISH, cii, epc, ksef, pdf, ubl

FACTORS = "PL27114020040000300201355387"
PAGE = f"""
#Rechnung Nr. 17
Für die Wartung im Januar berechnen wir Ihnen:
Zahlbetrag      119,00 EUR
IBAN {GERMAN}
"""


def said(invoice):
    return " ".join(map(Reader().show, invoice.notes))


def terms(*parts):
    return f"<Platnosc>{''.join(parts)}</Platnosc>"


def account(number, tag="RachunekBankowy", description=""):
    return f"<{tag}><NrRB>{number}</NrRB><OpisRachunku>{description}</OpisRachunku></{tag}>"


def due(day):
    return f"<TerminPlatnosci><Termin>{day}</Termin></TerminPlatnosci>"


def part(amount):
    return f"<ZaplataCzesciowa><KwotaZaplatyCzesciowej>{amount}</KwotaZaplatyCzesciowej></ZaplataCzesciowa>"


def settled(amount, tag="DoZaplaty"):
    return f"<Rozliczenie><{tag}>{amount}</{tag}></Rozliczenie>"


def test_a_ksef_invoice_gives_all_that_a_polish_transfer_needs():
    assert read_invoice(ksef(terms(due("2027-02-01"), account(POLISH[2:])))) == Invoice(
        exact=True,
        amount="1230.00",
        currency="PLN",
        payee="Lipa sp. z o.o.",
        accounts=(POLISH,),
        number="FV 7/2027",
        due=date(2027, 2, 1),
        seller="Lipa sp. z o.o.",
        tax_id="PL5265877635",
        address=Address("ul. Leśna 4", "90-001", "Łódź", "PL"),
        buyer="Klon S.A.",
        buyer_tax_id="PL1111111111",
        net="1000.00",
        vat="230.00",
        split_payment=True,
        in_ksef=True,
    )


@pytest.mark.parametrize("syntax", [ubl, cii])
def test_ubl_and_cii_say_the_same(syntax):
    assert read_invoice(syntax()) == Invoice(
        exact=True,
        amount="119.00",
        currency="EUR",
        payee="Eiche GmbH",
        accounts=(GERMAN,),
        number="17",
        due=date(2027, 2, 1),
        seller="Eiche GmbH",
        tax_id="DE136695976",
        address=Address("Waldweg 2", "50667", "Köln", "DE"),
        buyer="Klon S.A.",
        net="100.00",
        vat="19.00",
    )


@pytest.mark.parametrize(
    ("data", "amount", "reason"),
    [
        (ksef(settled("1000")), "1000.00", None),
        (ksef("<Rozliczenie><Obciazenia><Kwota>5</Kwota></Obciazenia></Rozliczenie>"), "1235.00", None),
        (ksef(terms(part("200"), part("30.5"))), "999.50", None),
        (ksef(settled("1100") + terms(part("200"))), "900.00", None),
        (ksef(settled("1030") + terms(part("200"))), "1030.00", None),
        (ksef(settled("70", "DoRozliczenia")), "-70.00", "negative amount"),
        (ksef(terms("<Zaplacono>1</Zaplacono>")), "0.00", "paid"),
        (ksef(terms("<ZnacznikZaplatyCzesciowej>2</ZnacznikZaplatyCzesciowej>")), "0.00", "paid"),
        (ksef(terms("<OpisPlatnosci>Polecenie zapłaty</OpisPlatnosci>")), "1230.00", "direct debit"),
        (ksef(total="-200", kind="KOR"), "-200.00", "credit note"),
        (ksef(total="200", kind="KOR"), "200.00", None),
        (ubl(payable="19"), "19.00", None),
        (cii(payable="19"), "19.00", None),
        (cii(payable="0"), "0.00", "zero amount"),
        (ubl(payable="-1"), "-1.00", "negative amount"),
        (cii(kind="381"), "119.00", "credit note"),
        (
            ubl().replace(b"<Invoice ", b"<CreditNote ").replace(b"/Invoice>", b"/CreditNote>"),
            "119.00",
            "credit note",
        ),
        (cii(kind="389"), "119.00", None),
        (cii(means="59"), "119.00", "direct debit"),
        (ubl("<Note>Der Betrag wurde bereits beglichen.</Note>"), "119.00", "paid"),
        (ubl("<Note>The goods are ours until paid in full.</Note>"), "119.00", None),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_the_amount_is_what_is_left_to_pay(data, amount, reason):
    invoice = read_invoice(data)
    assert (invoice.amount, invoice.reason, invoice.payable) == (amount, reason, reason is None)


def test_a_factor_outranks_the_seller():
    invoice = read_invoice(ksef(terms(account(POLISH), account(FACTORS, "RachunekBankowyFaktora"))))
    assert invoice.account == FACTORS
    assert "factor" in said(invoice)
    invoice = read_invoice(ubl("<PayeeParty><PartyName><Name>Faktor AG</Name></PartyName></PayeeParty>"))
    assert (invoice.payee, invoice.seller) == ("Faktor AG", "Eiche GmbH")


def test_of_several_accounts_only_a_currency_picks_one():
    unsure = read_invoice(ksef(terms(account(POLISH), account(FACTORS))))
    assert (unsure.account, unsure.accounts) == (None, (POLISH, FACTORS))
    assert "several accounts" in said(unsure)
    labelled = terms(account(FACTORS, description="EUR"), account(POLISH, description="PLN"))
    assert read_invoice(ksef(labelled)).account == POLISH


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (ksef(terms(due("2027-03-01"), due("2027-02-01"))), "several due dates"),
        (ksef(kind="ZAL"), "advance"),
        (ubl(kind="389"), "self-billed"),
        (ubl(kind="384"), "replaces another"),
        (ubl("<Note>Der Betrag wird von Ihrer Kreditkarte abgebucht.</Note>"), "charged to a card"),
        (pdf(PAGE, xml=b"<Invoice"), "couldn't read the XML"),
        (pdf(PAGE.replace(GERMAN, ""), xml=cii()), "only in the XML"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_what_needs_a_second_look_is_said(data, words):
    assert words in said(read_invoice(data))


def test_a_bad_iban_and_a_name_with_hidden_characters_are_left_out():
    invoice = read_invoice(cii(account=GERMAN[:-1] + "1").replace(b"Eiche", "Ei\u202eche".encode()))
    assert (invoice.account, invoice.payee) == (None, None)
    assert "no valid IBAN" in said(invoice)


@pytest.mark.parametrize(
    "data",
    [
        b"\r\n" + ksef(),
        b"\xef\xbb\xbf" + ksef(),
        ksef().decode().replace("UTF-8", "UTF-16").encode("utf-16"),
        ksef().decode().replace("UTF-8", "ISO-8859-2").encode("iso8859-2"),
        b"<StandardBusinessDocument><Header/>" + ksef().partition(b"?>")[2] + b"</StandardBusinessDocument>",
    ],
    ids=["blank line", "mark", "utf-16", "latin-2", "envelope"],
)
def test_xml_is_read_however_it_was_saved(data):
    assert read_invoice(data) == read_invoice(ksef())


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (ksef(total="1,230.00"), "1,230.00 as its P_15"),
        (ksef(total="1e3"), "isn't valid"),
        (ksef(total="1.005"), "isn't valid"),
        (ksef(total="1</P_15><P_15>2"), "1 / 2"),
        (ksef(total=""), "has no P_15"),
        (ksef(terms(due("2027-02-30"))), "2027-02-30"),
        (ubl().replace(b'PayableAmount currencyID="EUR"', b'PayableAmount currencyID="USD"'), "has no Pay"),
        (ksef()[:-20], "damaged"),
        (b'<!DOCTYPE a [<!ENTITY b "c">]><Faktura>&b;</Faktura>', "damaged"),
        (b"<Document><BkToCstmrStmt/></Document>", "no invoice"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_xml_that_would_need_a_guess_is_refused(data, words):
    with pytest.raises(Refusal, match=words):
        read_invoice(data)


def test_a_pdf_whose_page_xml_and_code_agree_is_exact():
    invoice = read_invoice(pdf(PAGE + f"KSeF {KSEF_NUMBER}", xml=cii(), code=epc()))
    assert invoice == replace(read_invoice(cii()), ksef_number=KSEF_NUMBER)


@pytest.mark.parametrize(
    ("source", "inside"), [("xml", {"xml": cii(account=DUTCH)}), ("code", {"code": epc(account=DUTCH)})]
)
@pytest.mark.parametrize("printed", [GERMAN, GERMAN[:-1] + "1"])
def test_another_account_than_the_page_shows_is_not_given(source, inside, printed):
    invoice = read_invoice(pdf(PAGE.replace(GERMAN, printed), **inside))
    assert (invoice.account, invoice.amount) == (None, "119.00")
    assert invoice.disagreements == (Disagreement("account", ((source, DUTCH), ("page", printed))),)


@pytest.mark.parametrize(
    ("page", "inside", "field"),
    [
        (PAGE, {"xml": cii(payable="911")}, "amount"),
        (PAGE, {"code": epc("EUR911")}, "amount"),
        (PAGE, {"xml": cii(), "code": epc("EUR911")}, "amount"),
        (PAGE.replace("Zahlbetrag", "Macht"), {"xml": cii(payable="911")}, "amount"),
        (PAGE.replace("EUR", "CHF"), {"xml": cii()}, "currency"),
    ],
)
def test_another_amount_than_the_page_shows_is_not_given(page, inside, field):
    invoice = read_invoice(pdf(page, **inside))
    assert (invoice.amount, invoice.account) == (None, GERMAN)
    assert [disagreement.field for disagreement in invoice.disagreements] == [field]


def test_a_code_picks_one_of_the_pages_accounts():
    assert read_invoice(pdf(PAGE + f"IBAN {DUTCH}", code=epc(account=DUTCH))).account == DUTCH


def test_an_account_that_only_the_page_has_is_not_exact():
    invoice = read_invoice(pdf(PAGE, xml=cii(account="")))
    assert (invoice.account, invoice.exact) == (GERMAN, False)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (epc("EUR12.5"), ("12.50", "EUR", "Eiche GmbH", GERMAN, None, "17")),
        (epc("", title="Spende").replace("\n", "\r\n"), (None, "EUR", "Eiche GmbH", GERMAN, None, None)),
        (
            f"5265877635|PL|{POLISH[2:]}|123000|Żuraw|FV 7/2027|||",
            ("1230.00", "PLN", "Żuraw", POLISH, "PL5265877635", "FV 7/2027"),
        ),
        (f"||{POLISH[2:]}|000000|Lipa|czynsz|||", (None, "PLN", "Lipa", POLISH, None, None)),
    ],
)
def test_a_picture_of_a_code_needs_no_ocr(content, expected, monkeypatch):
    monkeypatch.setattr(ocr, "installed", lambda: False)
    segno.make_qr(content, encoding="utf-8").save(picture := BytesIO(), kind="png", scale=4, light=None)
    read = read_invoice(picture.getvalue())
    assert (read.amount, read.currency, read.payee, read.account, read.tax_id, read.number) == expected
    assert read.exact


def test_other_codes_are_no_transfers():
    assert read_code(b"https://ksef.example/invoice/5265877635/01-02-2027/abc") is None
    assert read_code(epc(payee=f"Eiche\n{DUTCH}\nEUR1", title="a").encode()) is None


@given(st.integers(1, 10**9), st.sampled_from([("EUR", GERMAN), ("PLN", POLISH)]))
def test_our_own_codes_are_read_back(cents, where):
    payment = {"amount": f"{cents // 100}.{cents % 100:02}", "currency": where[0], "account": where[1]}
    read = read_code(qr_content(payment | {"payee": "Żuraw", "title": ""}, "pay-1").encode())
    assert {"amount": read.amount, "currency": read.currency, "account": read.account} == payment


@settings(max_examples=200)
@given(
    st.sampled_from([ksef(terms(due("2027-02-01"))), ubl(), cii()]),
    st.integers(0, 1800),
    st.binary(max_size=3),
)
def test_damaged_xml_is_read_or_refused(data, at, noise):
    with suppress(Refusal):
        read_invoice(data[:at] + noise + data[at + 1 :])


def without_attachments(path):
    copy = pdfium.PdfDocument.new()
    copy.import_pages(pdfium.PdfDocument(path))
    copy.save(saved := BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize(
    ("example", "amount", "day", "reason"),
    [
        (1, "0.00", None, "paid"),
        (2, "-200.00", None, "credit note"),
        (4, "63279.92", date(2026, 3, 15), None),
        (8, "5000.00", None, None),
        (14, "307635.00", date(2026, 9, 15), None),
        (20, "16678.80", date(2026, 3, 15), None),
    ],
)
def test_the_ministrys_examples(outside_data, example, amount, day, reason):
    invoice = read_invoice((outside_data / f"invoices/ksef/example-{example}.xml").read_bytes())
    assert (invoice.amount, invoice.due, invoice.reason) == (amount, day, reason)


def test_public_invoices_read_the_same_as_cii_ubl_pdf_and_bare_page(outside_data):
    paths = sorted(outside_data.glob("invoices/en16931/*.pdf"))
    assert paths
    for path in paths:
        forms = [path.with_suffix(suffix).read_bytes() for suffix in (".cii.xml", ".ubl.xml", ".pdf")]
        exact, *others = map(read_invoice, [*forms, without_attachments(path)])
        for other in others:
            for field in ("amount", "currency", "number", "reason", "net", "vat", "disagreements"):
                assert getattr(other, field) == getattr(exact, field), (path.name, field)
            assert other.payee in (exact.payee, None)


def test_public_plain_invoices(outside_data):
    for path in outside_data.glob("invoices/plain/*.pdf"):
        truth = json.loads(path.with_suffix(".json").read_text())[0]
        invoice = read_invoice(without_attachments(path))
        assert (invoice.amount, invoice.number) == (f"{truth['amount']:.2f}", truth["invoice_number"])
