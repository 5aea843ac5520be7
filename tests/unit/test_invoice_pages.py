"""What is read off a page may be left out, but is never wrong."""

from contextlib import suppress
from datetime import date
from decimal import Decimal
from io import BytesIO

import pytest
from babel.numbers import format_currency
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pypdf import PdfWriter

from flows import ocr, pages
from flows.payment.reading.invoices import read_invoice
from flows.payment.reading.invoices.figures import money
from flows.payment.reading.invoices.invoice import Address
from flows.text import Refusal
from tests.invoices import (
    DUTCH,
    GERMAN,
    KSEF_NUMBER,
    LANGUAGES,
    POLISH,
    cii,
    generated,
    pdf,
    pdf_of_objects,
    photo,
    typed_out,
)

SIMPLE = f"""
#Invoice no. 17
Our work in January, as agreed with you.

Subtotal              100.00 EUR
VAT 19%                19.00 EUR
Total                 119.00 EUR

IBAN {GERMAN}
"""
needs_ocr = pytest.mark.skipif(not ocr.installed(), reason="Tesseract is not installed")


def read(lines, title="Invoice no. 17"):
    """A semicolon ends a line, and a bar sets a sum apart from its label."""
    rows = (line.strip().partition("|") for line in lines.split(";"))
    return read_invoice(
        pdf("\n".join([f"#{title}", *(f"{label:45}{value:>16}" for label, _, value in rows)]))
    )


def picture(size, kind="PNG", **options):
    Image.new("1", size, "white").save(saved := BytesIO(), kind, **options)
    return saved.getvalue()


@pytest.mark.parametrize(
    "samples",
    [
        lambda: typed_out().values(),
        lambda: typed_out("invoice_pages_ordinary.txt").values(),
        lambda: map(generated, range(30)),
    ],
    ids=["awkward", "ordinary", "generated"],
)
def test_nothing_is_wrong_and_most_amounts_are_found(samples):
    found = []
    for data, truth in samples():
        invoice = read_invoice(data)
        for field, true in truth.items():
            assert getattr(invoice, field) in (true, None), (truth["number"], field)
        assert invoice.reason == truth.get("reason") or invoice.amount is None
        found.append(invoice.amount == truth["amount"])
    assert sum(found) >= 0.85 * len(found)


def test_a_polish_page_gives_what_a_split_payment_needs():
    invoice = read_invoice(typed_out()["faktura z zaliczką"][0])
    assert (invoice.net, invoice.vat, invoice.split_payment) == ("20000.00", "4600.00", True)
    assert (invoice.buyer, invoice.buyer_tax_id) == ("Klon S.A.", "PL1111111111")
    assert invoice.address == Address("ul. Leśna 4", "90-001", "Łódź", None)
    assert (invoice.ksef_number, invoice.exact) == (KSEF_NUMBER, False)


@pytest.mark.parametrize("line", [f"KSeF {KSEF_NUMBER[:-1]}0", f"KSeF faktury korygowanej {KSEF_NUMBER}"])
def test_a_ksef_number_must_be_valid_and_the_invoices_own(line):
    assert read(f"Total|1.00; {line}").ksef_number is None


@pytest.mark.parametrize(
    "lines",
    [
        "Total|1,000.00; Voucher|100.00; What remains for you|900.00",
        "Total|1,000.00; Voucher|-1,000.00",
        "Total|1,000.00; Voucher|1,000.00; Balance|0.00",
        "Total|1,000.00; VAT 19%|190.00",
        "Total|1,000.00; Levy|190.00; Altogether|1,190.00",
        "Total|1,000.00; Deposit paid|300.00",
        "Total|1,000.00; ; ; A deposit of 300.00 was received on 3 January.",
        "Total|1,000.00; Deposit due now|300.00; Balance due|700.00",
        "Total|1,000.00; ; Please pay 500.00 now, and the rest in March.",
        "Total|1,000.00; ; Page 1 of 2",
        "Total|1,000.00; Total|400.00",
        "Amount due|1,000.00; Amount due|400.00",
        "Amount due|1,000.00 EUR; Amount due|1,000.00 USD; Amount due|4,300.00 PLN",
        "Do zapłaty|1 000,00; Zapłacono|300,00",
        "Do zapłaty - 1 000,00",
        "Summe|1.000,00; 2% Skonto|20,00; Zahlbetrag|980,00",
        "Grand total|1,000.00; Amount due|100.00",
        "Fee|10.00; Total|1.500 EUR",
        "Fee|10.00; Total|12",
        "Item|Total; Paper|10.00; Ink|20.00",
    ],
)
def test_an_amount_in_doubt_is_left_out(lines):
    assert read(lines).amount is None


@pytest.mark.parametrize(
    ("lines", "amount", "currency"),
    [
        ("Total ............ 1,000.00", "1000.00", None),
        ("Graphics card|10.00; Total|10.00", "10.00", None),
        ("Total|$2,400", "2400.00", "USD"),
        ("Total|$10.00; Prices are in CAD", "10.00", "CAD"),
        ("Total|$10.00; Toronto, Canada", "10.00", None),
        ("Total|1,500 JPY", "1500", "JPY"),
        ("Gesamtbetrag|1.500,- €", "1500.00", "EUR"),
        ("Total|(10.00)", "-10.00", None),
        ("Total|100.00; Paid|30.00; Paid|30.00; Amount due|40.00", "40.00", None),
        ("Razem|10,00 zł; ; Kapitał zakładowy 5 000,00 EUR", "10.00", "PLN"),
    ],
)
def test_amounts_and_their_currencies(lines, amount, currency):
    invoice = read(lines)
    assert (invoice.amount, invoice.currency) == (amount, currency)


def test_two_invoices_in_one_file_have_no_amount():
    invoice = read_invoice(pdf(SIMPLE, SIMPLE.replace("no. 17", "no. 18")))
    assert (invoice.amount, invoice.number) == (None, None)


def test_a_corrections_total_is_not_what_is_left_to_pay():
    assert read("Razem|1 230,00", "Faktura korygująca nr 2/2027").amount is None


@pytest.mark.parametrize(
    ("lines", "account"),
    [
        (f"Konto {POLISH[2:]}", POLISH),
        (f"IBAN {GERMAN} BIC COBADEFFXXX; Ihre IBAN: {DUTCH}", GERMAN),
        (f"We take this from account {DUTCH}", None),
        (f"Your account: {DUTCH}", None),
        (f"IBAN {GERMAN}; IBAN {DUTCH}", None),
        (f"IBAN {GERMAN}; Pay only to our factor: {DUTCH[:-1]}1", None),
        (f"IBAN {GERMAN}1", None),
        (f"We collect this by direct debit from {DUTCH}", None),
    ],
)
def test_an_account_must_be_valid_the_sellers_and_the_only_one(lines, account):
    assert read(f"Total|1.00; {lines}").account == account


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("PAID", "paid"),
        ("Zapłacono gotówką", "paid"),
        ("Betrag dankend erhalten", "paid"),
        ("Facture acquittée", "paid"),
        ("Paid|10.00", "paid"),
        ("Paid|0.00", None),
        ("If this has been paid, thank you", None),
        ("The goods are ours until paid in full", None),
        ("Het bedrag wordt automatisch afgeschreven", "direct debit"),
        ("You can also pay by direct debit", None),
    ],
)
def test_what_a_page_says_about_being_paid(line, reason):
    assert read(f"Total|10.00; {line}").reason == reason


@pytest.mark.parametrize(
    ("lines", "day"),
    [
        ("Due date: 01/02/2027", None),
        ("Date: 12/28/2026; Due date: 01/02/2027", date(2027, 1, 2)),
        ("Date: 28/12/2026; Due date: 01/02/2027", date(2027, 2, 1)),
        ("Termin płatności: 14 dni (2027-02-01)", date(2027, 2, 1)),
        ("Zahlbar bis 14.01.2027 mit 2% Skonto", None),
        ("Due date: 2027-02-01; Due date: 2027-03-01", None),
        ("Due date: 2027-02-30", None),
    ],
)
def test_a_due_date_needs_one_reading(lines, day):
    assert read(f"Total|1.00; {lines}").due == day


def test_a_lone_firm_or_tax_id_may_be_the_buyers():
    invoice = read("Klon S.A.; ul. Polna 1; NIP 1111111111; ; Total|1.00")
    assert (invoice.payee, invoice.tax_id) == (None, None)


@pytest.mark.parametrize(
    "title", ["Bank statement", "Kontoauszug 1/2027", "Devis n° 4", "2. Mahnung", "Menu"]
)
def test_other_documents_are_no_invoices(title):
    with pytest.raises(Refusal, match="no invoice"):
        read("We paid invoice 17|10.00; Total|10.00" + "; Invoice 18|1.00" * (title != "Menu"), title)


def test_a_pro_forma_is_payable_with_a_warning():
    invoice = read("Total|10.00", "Pro forma invoice 17")
    assert (invoice.payable, len(invoice.notes)) == (True, 1)


@given(
    st.integers(-(10**11), 10**11), st.sampled_from([*LANGUAGES, "de_CH"]), st.sampled_from(["EUR", "PLN"])
)
def test_a_sum_is_read_as_each_language_prints_it(cents, locale, currency):
    value = Decimal(cents) / 100
    assert money(" ".join(format_currency(value, currency, locale=locale).split())).value == value


def test_words_have_the_same_boxes_on_a_page_that_is_stored_sideways():
    (upright,), (turned,) = (pages.read_pages(pdf(SIMPLE, turned=turned)) for turned in (False, True))
    assert upright.words[0].text == "Invoice"
    assert upright.words[0].top < upright.image.height * (842 - 778) / 842 < upright.words[0].bottom
    assert [word.text for word in turned.words] == [word.text for word in upright.words]
    assert turned.words[-1][1:] == pytest.approx(upright.words[-1][1:], abs=1)


@pytest.mark.parametrize("hidden", [" " * 120 + DUTCH, f"^{DUTCH}"], ids=["beyond the edge", "white"])
def test_text_that_nobody_sees_does_not_vouch_for_the_xml(hidden):
    assert read_invoice(pdf(SIMPLE + hidden)).account == GERMAN
    assert read_invoice(pdf(SIMPLE + hidden, xml=cii(account=DUTCH))).account is None


@needs_ocr
def test_a_tilted_photo_on_its_side_is_read():
    invoice = read_invoice(photo(pdf(SIMPLE * 2), degrees=93, height=1280))
    assert (invoice.amount, invoice.account, invoice.exact) == ("119.00", GERMAN, False)


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        ("Total 119.00", "amount", None),
        ("Total 119.00; Amount due 119.00", "amount", "119.00"),
        (f"Fee 1.00; {GERMAN}; NLO2 ABNA 0123 4567 89", "account", None),
        ("Fee 1.00; Payee: Lipa sp. z 0.0.", "payee", "Lipa sp. z o.o."),
    ],
)
def test_a_scan_needs_more_proof_than_text(line, field, value, monkeypatch):
    words = [
        (word, 50 * x, 40 * y, 50 * x + 45, 40 * y + 30)
        for y, row in enumerate(["Invoice 17", *line.split(";")])
        for x, word in enumerate(row.split())
    ]
    monkeypatch.setattr(ocr, "installed", lambda: True)
    monkeypatch.setattr(ocr, "straightened", lambda image: ocr.Straightened(image, 1, 0))
    monkeypatch.setattr(ocr, "words", lambda image: words)
    assert getattr(read_invoice(picture((600, 800))), field) == value


@pytest.mark.parametrize("kind", ["JPEG", "PDF"])
def test_without_tesseract_a_scan_says_what_to_install(kind, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(Refusal, match="needs the ocr extra"):
        read_invoice(photo(pdf(SIMPLE), height=400, kind=kind))


def locked(password):
    writer = PdfWriter(clone_from=BytesIO(pdf(SIMPLE)))
    writer.encrypt(password, "owner")
    writer.write(saved := BytesIO())
    return saved.getvalue()


def test_a_pdf_that_is_only_locked_against_editing_is_read():
    assert read_invoice(locked("")).amount == "119.00"


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: b"", "empty"),
        (lambda: b"PK\3\4", "Use a PDF"),
        (lambda: locked("secret"), "password"),
        (lambda: pdf(SIMPLE)[:300], "damaged"),
        (lambda: picture((500, 500))[:60], "damaged"),
        (lambda: pdf_of_objects(["<</Type/Catalog>>"]), "damaged"),
        (lambda: pdf(*[""] * 101), "over 100 pages"),
        (lambda: picture((9000, 9000)), "megapixels"),
        (
            lambda: picture((9, 9), "TIFF", save_all=True, append_images=[Image.new("1", (9, 9))] * 10),
            "10 pages",
        ),
        (lambda: b"<a>" + b"<b/>" * 2_000_000, "too many"),
        (lambda: b"%PDF-" + bytes(50 << 20), "over 50 MB"),
    ],
)
def test_bad_and_costly_files_are_refused(make, words):
    with pytest.raises(Refusal, match=words):
        read_invoice(make())


@settings(max_examples=30)
@given(st.integers(0, 1500), st.binary(max_size=3))
def test_a_damaged_pdf_is_read_or_refused(at, noise):
    data = pdf(SIMPLE)
    with suppress(Refusal):
        read_invoice(data[:at] + noise + data[at + 1 :])
