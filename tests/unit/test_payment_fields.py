"""The optional fields of a payment, as people and programs write them."""

from contextlib import suppress
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flows.payment.reading.dates import days_meant
from flows.payment.reading.fields import OPTIONAL, BadField, address_parts, read_field
from flows.payment.reading.request import from_fields, revise
from flows.text import Refusal
from tests.invoices import GERMAN, KSEF_NUMBER, POLISH

THURSDAY = date(2027, 1, 7)
LIPA = {"amount": "1230 zł", "payee": "Lipa sp. z o.o.", "account": POLISH}


def payment(**typed):
    return from_fields(LIPA | typed, "EUR", THURSDAY)


@pytest.mark.parametrize(
    ("name", "value", "spellings"),
    [
        ("due", "2027-02-01", "2027-02-01|2027/2/1|1.02.2027|01.02.27|1.02|1.02.2027 r.|2027-02-01 00:00:00"),
        ("due", "2027-02-01", "1 Feb|Feb 1st, 2027|the 1st of February|1 lutego 2027|1-Feb-2027|za 25 dni"),
        ("due", "2027-02-15", "15/02/2027|02/15/2027|15-02-2027"),
        ("due", "2027-01-08", "tomorrow|Jutro|Friday|piątek|piątku|jutra|in 1 day"),
        ("due", "2027-09-01", "1 September"),
        ("due", None, "now|dziś|2026-12-01|28 Dec|01/02/2026| "),
        ("tax_id", "PL5265877635", "526-587-76-35|NIP: 526 587 76 35|pl5265877635"),
        ("tax_id", "DE136695976", "DE 136 695 976"),
        ("ksef", KSEF_NUMBER, f"{KSEF_NUMBER.lower()}|{KSEF_NUMBER[:20]} {KSEF_NUMBER[20:]}"),
        ("vat", "230.00", "230|230,00 zł"),
        ("vat", "23.00", "23 PLN|23,00"),
        ("vat", "0.00", "0|0,00"),
        ("split", "yes", "TAK|x|True|MPP"),
        ("split", None, "nie|False|0|"),
        ("category", "payroll", "#payroll|payroll"),
        ("country", "DE", "de|Germany|Niemcy|Deutschland"),
        ("bic", "COBADEFFXXX", "cobadeffxxx|COBA DE FF XXX"),
    ],
)
def test_each_spelling_gives_the_same_value(name, value, spellings):
    assert {payment(**{name: text}).get(name) for text in spellings.split("|")} == {value}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("due", "01/02/2027", "2027-01-02 / 2027-02-01"),
        ("due", "2027-02-30", "as a date"),
        ("due", "2072-02-01", "over a year ahead"),
        ("tax_id", "526-587-76-36", "no valid NIP"),
        ("tax_id", "136695976", "country first"),
        ("ksef", KSEF_NUMBER[:-1] + "0", "checksum"),
        ("ksef", "17/2027", "35 characters"),
        ("vat", "23", "looks like a rate"),
        ("vat", "23%", "as an amount"),
        ("vat", "50 EUR", "different currencies"),
        ("net", "1.000", "more than one way"),
        ("split", "maybe", "yes or no"),
        ("country", "EU", "no country"),
        ("bic", "COBA", "no BIC"),
        ("town", "x" * 36, "over 35"),
        ("invoice", "7\u202e1", "hidden character"),
    ],
)
def test_a_bad_value_is_refused_by_its_field(name, text, cause):
    with pytest.raises(BadField, match=cause) as refused:
        payment(**{name: text})
    assert refused.value.field == name


def test_a_ksef_number_gives_the_tax_id_and_must_agree_with_one():
    assert payment(ksef=KSEF_NUMBER)["tax_id"] == "PL5265877635"
    with pytest.raises(BadField, match="issued by PL5265877635"):
        payment(ksef=KSEF_NUMBER, tax_id="DE136695976")


def test_a_correction_removes_what_it_empties_or_outdates():
    whole = payment(due="2027-02-01", ksef=KSEF_NUMBER, vat="230", town="Łódź", bic="WBKPPLPP")

    def lost(**changes):
        return whole.keys() - revise(whole, changes, THURSDAY).keys()

    assert lost(due="") == {"due"}
    assert lost(payee="LIPA Sp. z o.o.", amount="1000") == set()
    assert lost(payee="Other BV") == {"ksef", "tax_id", "town", "bic"}
    assert lost(account=GERMAN) == {"bic"}
    assert lost(currency="EUR") == {"vat"}


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("Waldweg 2, 50667 Köln, DE", "Waldweg 2|50667|Köln|DE"),
        ("ul. Leśna 4/12 90-001 Łódź", "ul. Leśna 4/12|90-001|Łódź|"),
        ("4 Mill Lane\nYork YO1 7HH\nUK", "4 Mill Lane|YO1 7HH|York|GB"),
        ("Dijkweg 12, 3511 AB Utrecht, Netherlands", "Dijkweg 12|3511 AB|Utrecht|NL"),
        ("Zürich, Szwajcaria", "||Zürich|CH"),
        ("1600 Main St, Boston, USA", "1600 Main St||Boston|US"),
    ],
)
def test_an_address_on_one_line_is_taken_apart(line, parts):
    assert "|".join(address_parts(line).values()) == parts


@given(
    st.dates(THURSDAY, THURSDAY + timedelta(300)), st.sampled_from(["%F", "%d.%m.%Y", "%d %b", "%m/%d/%Y"])
)
def test_a_written_date_is_among_its_readings(day, form):
    assert day in days_meant(day.strftime(form), THURSDAY)


@given(st.sampled_from(OPTIONAL), st.text("0123456789-./, PLfebDE", max_size=14) | st.text(max_size=8))
def test_any_text_is_refused_or_reads_the_same_again(name, text):
    value = None
    with suppress(Refusal):
        value = read_field(name, text, "PLN", THURSDAY)
    if value and name != "category":
        assert read_field(name, value, "PLN", THURSDAY) == value
