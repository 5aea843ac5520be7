import json
from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flows.payment.amounts import to_minor
from flows.payment.names import exact_key
from flows.payment.reading.line_fields import Line
from flows.payment.reading.payees import is_plain_name
from flows.payment.reading.request import answer, choice, is_new_request, looks_like_payment, parse, revise
from flows.text import Reader, Refusal
from tests.invoices import KSEF_NUMBER

DE, DE_SPACED = "DE89370400440532013000", "DE89 3704 0044 0532 0130 00"
PL, NRB = "PL61109010140000071219812874", "61 1090 1014 0000 0712 1981 2874"
ON_FILE = {"acme gmbh", "beta", "cad solutions", "centre for arts", "300 spartans"}
TODAY = date(2027, 1, 7)
PAYMENT = {"amount": "1500.00", "currency": "EUR", "payee": "Acme GmbH", "account": DE, "title": "invoice 17"}


def on_file(name):
    return exact_key(name) in ON_FILE


def lacking(draft):
    return next((field for field in ("amount", "payee", "account") if field not in draft), None)


def draft_of(line, *answers):
    """The draft after these answers, stored as JSON between them as in a real dialogue."""
    draft = parse(line, "EUR", on_file)
    for text in answers:
        draft = answer(json.loads(json.dumps(draft)), lacking(draft), text, "EUR")
    return draft


def summary(draft):
    return "|".join(draft.get(field, "") for field in ("amount", "currency", "payee", "account", "title"))


def options(draft):
    return [value for _label, value in choice(draft).options]


def test_a_whole_line_needs_no_question():
    draft = draft_of(f"1500 EUR Acme GmbH {DE_SPACED} invoice 17")
    assert draft == PAYMENT


@pytest.mark.parametrize(
    ("line", "meaning"),
    [
        ("300 Acme GmbH for toner", "300.00|EUR|Acme GmbH||toner"),
        ("300 zł Nowak za toner za maj", "300.00|PLN|Nowak||toner za maj"),
        ("300 acme gmbh Toner", "300.00|EUR|acme gmbh||Toner"),
        ("300 Beta toner", "300.00|EUR|Beta||toner"),
        ("300 Gamma invoice 17", "300.00|EUR|Gamma||invoice 17"),
        ("300 Bill Smith", "300.00|EUR|Bill Smith||"),
        ("300 Centre for Arts for tickets", "300.00|EUR|Centre for Arts||tickets"),
        ("1500 3M", "1500.00|EUR|3M||"),
        ("100 300 Spartans", "100.00|EUR|300 Spartans||"),
        ("100 EUR 200 Degrees", "100.00|EUR|200 Degrees||"),
        ("100\n200 Degrees", "100.00|EUR|200 Degrees||"),
        ("1 500 Acme GmbH", "1500.00|EUR|Acme GmbH||"),
        ("12 000 Gamma", "12000.00|EUR|Gamma||"),
        ("50 Top Cars", "50.00|EUR|Top Cars||"),
        ("20 All Saints", "20.00|EUR|All Saints||"),
        ("€50 TOP CARS", "50.00|EUR|TOP CARS||"),
        ("$50 Euro Car Parts", "50.00|USD|Euro Car Parts||"),
        ("100 CAD Solutions", "100.00|EUR|CAD Solutions||"),
        ("100 CAD Gamma", "100.00|CAD|Gamma||"),
        ("100 RON Gamma", "100.00|RON|Gamma||"),
        ("usd 1.5k Gamma", "1500.00|USD|Gamma||"),
        (f"1 500,50 zł Gamma {NRB} FV 17/2027", f"1500.50|PLN|Gamma|{PL}|FV 17/2027"),
        (f"15 {NRB}", f"15.00|EUR||{PL}|"),
        (f"300 Studio 54 {DE_SPACED} 17", f"300.00|EUR|Studio 54|{DE}|17"),
        (f"300 Acme GmbH Berlin {DE} rent", f"300.00|EUR|Acme GmbH Berlin|{DE}|rent"),
        ("300 Gamma be68 5390 0754 7034 rent", "300.00|EUR|Gamma|BE68539007547034|rent"),
        ("300 Gamma GB29 NWBK 6016 1331 9268 19 2027", "300.00|EUR|Gamma|GB29NWBK60161331926819|2027"),
        (f"300 Gamma {DE} refund from {PL}", f"300.00|EUR|Gamma|{DE}|refund from {PL}"),
        (f"300 Gamma for toner {DE}", f"300.00|EUR|Gamma|{DE}|toner"),
        (f"300, to Gamma, Inc., IBAN: {DE_SPACED}, for toner", f"300.00|EUR|Gamma, Inc.|{DE}|toner"),
        (f"300 Gamma account: {DE_SPACED} toner", f"300.00|EUR|Gamma|{DE}|toner"),
        ("300 Gamma account:US-12345 toner", "300.00|EUR|Gamma|account:US-12345|toner"),
        ('300 Gamma account:"12-34-56 12345678" toner', "300.00|EUR|Gamma|account:12-34-56 12345678|toner"),
        (f"300\r\nUSD\r\nGamma\r\n{DE}\r\nink and\r\npaper", f"300.00|USD|Gamma|{DE}|ink and paper"),
        ("300 Beta for VAT id DE123456789", "300.00|EUR|Beta||VAT id DE123456789"),
        ("300 Beta for RF18 5390 0754 7034", "300.00|EUR|Beta||RF18 5390 0754 7034"),
        ("300 Beta for rent 2027-01-01 - 2027-01-31", "300.00|EUR|Beta||rent 2027-01-01 - 2027-01-31"),
        ("300 Beta for order 302-1234567-1234567", "300.00|EUR|Beta||order 302-1234567-1234567"),
        (f"Gamma {DE}", f"||Gamma|{DE}|"),
        (f"9 Beta for /INV/{KSEF_NUMBER}", f"9.00|EUR|Beta||/INV/{KSEF_NUMBER}"),
        ("150 zł 50 gr Kot", "150.50|PLN|Kot||"),
        ("12 euro 5 cents Gamma", "12.05|EUR|Gamma||"),
        (f"9 Orlen SA {PL[2:]}", f"9.00|EUR|Orlen SA|{PL}|"),
        (f"9 Gamma nr konta: {NRB} tytułem ulotki", f"9.00|EUR|Gamma|{PL}|ulotki"),
        ("9 Gamma tytuł: ulotki", "9.00|EUR|Gamma||ulotki"),
    ],
)
def test_a_line_with_one_reading_is_split_without_doubt(line, meaning):
    draft = draft_of(line)
    assert summary(draft) == meaning
    assert "readings" not in draft


@pytest.mark.parametrize(
    ("line", "outcomes"),
    [
        ("1.500 Gamma", ["1500.00|EUR|Gamma||", "1.50|EUR|Gamma||"]),
        ("1,234 Gamma", ["1234.00|EUR|Gamma||"]),
        ("1.500 KWD Gamma", ["1500.000|KWD|Gamma||", "1.500|KWD|Gamma||"]),
        ("9.50 kr Gamma", ["9.50|SEK|Gamma||", "9.50|NOK|Gamma||", "9.50|DKK|Gamma||"]),
        ("100 200 Degrees", ["100200.00|EUR|Degrees||", "100.00|EUR|200 Degrees||"]),
        ("5 K Market", ["5000.00|EUR|Market||", "5.00|EUR|K Market||"]),
        ("50 TOP CARS", ["50.00|TOP|CARS||", "50.00|EUR|TOP CARS||"]),
        ("50 Euro Trade", ["50.00|EUR|Trade||", "50.00|EUR|Euro Trade||"]),
        ("300 Beta Logistics", ["300.00|EUR|Beta||Logistics", "300.00|EUR|Beta Logistics||"]),
        ("300 Beta sp. z o.o.", ["300.00|EUR|Beta||sp. z o.o.", "300.00|EUR|Beta sp. z o.o.||"]),
        ("300 Books for Kids", ["300.00|EUR|Books||Kids", "300.00|EUR|Books for Kids||"]),
    ],
)
def test_a_line_with_several_readings_offers_each(line, outcomes):
    assert [summary(draft_of(line, option)) for option in options(draft_of(line))] == outcomes


def test_options_show_amounts_in_the_readers_language():
    labels = [label for label, _value in choice(draft_of("1.500 Gamma")).options]
    assert [Reader().show(label) for label in labels] == ["1,500.00 EUR", "1.50 EUR"]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("-50 Gamma", "more than zero"),
        ("EUR -50 Gamma", "more than zero"),
        ("0 Gamma", "more than zero"),
        ("10.0001 Gamma", "too many decimals"),
        *[
            (f"{amount} Gamma", "can't read")
            for amount in ("1e3", "15 00 EUR", "1500 000", "1500, 50", "2 m")
        ],
        ("€100 USD Gamma", "different currencies"),
        ("1500 Gamma USD", "currency right after the amount"),
        ("300 Acme GmbH USD toner", "currency right after the amount"),
        ("Gamma 1500", "Start with the amount"),
        (f"300 Acme GmbH {DE_SPACED[:-1]}1", "check digits"),
        (f"300 Acme GmbH for toner {DE[:-1]}1", "check digits"),
        (f"300 Acme GmbH {DE_SPACED[:-3]} invoice 17", "has 20"),
        (f"300 Acme GmbH {DE}0", "has 23"),
        (f"300 Acme GmbH {NRB[:-1]}", "as an account"),
        ("300 Acme GmbH nl91 abna 417 1643 00", "has 17"),
        (f"300 Acme GmbH {DE[1:]}", "as an account"),
        (f"300 Gamma {DE} {PL}", "two accounts"),
        (f"300 Gamma for refund of {DE} to {PL}", "two accounts"),
        ("300 Gamma account:12-34-56 12345678", "in quotes"),
        ("300 Gam\u202ema", "hidden character"),
        ("300 " + "a" * 71, "banks take 70"),
        ("300 " + "1 " * 2000, "too long"),
    ],
)
def test_a_bad_line_is_refused_with_its_reason(line, reason):
    with pytest.raises(Refusal, match=reason):
        draft_of(line)


@pytest.mark.parametrize(
    ("line", "answers", "meaning"),
    [
        ("", ["1.500", "1500.00 EUR"], "1500.00|EUR|||"),
        ("1.500 zł Gamma", ["1600"], "1600.00|PLN|Gamma||"),
        ("100 kr Gamma", ["nok"], "100.00|NOK|Gamma||"),
        ("100 kr Gamma", ["200"], "||Gamma||"),
        ("100 200 Degrees", ["150"], "150.00|EUR|||"),
        ("100 200 Degrees", ["150", "200 degrees"], "150.00|EUR|200 Degrees||"),
        ("15 Gamma", [f"nr konta: {NRB}"], f"15.00|EUR|Gamma|{PL}|"),
        ("15", [f"Gamma {DE} ink"], f"15.00|EUR|Gamma|{DE}|ink"),
        ("15", ["Gamma for ink"], "15.00|EUR|Gamma||ink"),
        ("15 for ink", ["Books for Kids"], "15.00|EUR|Books for Kids||ink"),
        ("15 Gamma", [f"{DE_SPACED} ink"], f"15.00|EUR|Gamma|{DE}|ink"),
        ("15 Gamma", ["account:12 34"], "15.00|EUR|Gamma|account:12 34|"),
    ],
)
def test_typed_answers_fill_in_only_what_they_say(line, answers, meaning):
    assert summary(draft_of(line, *answers)) == meaning


@pytest.mark.parametrize(
    ("line", "text"), [("", "lots"), ("Gamma", "-5"), ("15", "a" * 71), ("15 Gamma", "ok")]
)
def test_a_refused_answer_leaves_the_draft_as_it_was(line, text):
    draft = draft_of(line)
    with pytest.raises(Refusal):
        answer(draft, lacking(draft), text, "EUR")
    assert draft == draft_of(line)


@pytest.mark.parametrize(
    ("field", "answers", "requests"),
    [
        ("payee", ["200 Degrees", "300 Spartans", "3M"], ["300 Acme GmbH", "20 zł Gamma", "5 Gamma for ink"]),
        ("account", [DE, NRB, "12345678"], ["pay 5 Gamma", f"5 Gamma {DE}"]),
        ("title", ["3 chairs", "2 desks for May"], ["300 Acme GmbH for toner"]),
    ],
)
def test_a_whole_request_is_told_from_an_answer(field, answers, requests):
    assert [text for text in answers + requests if is_new_request(text, field, on_file)] == requests


@pytest.mark.parametrize(
    ("changes", "changed"),
    [
        ({"amount": "1,5"}, {"amount": "1.50"}),
        ({"amount": "20 zł"}, {"amount": "20.00", "currency": "PLN"}),
        ({"currency": "jpy"}, {"amount": "1500", "currency": "JPY"}),
        ({"amount": "$5", "currency": "CAD"}, {"amount": "5.00", "currency": "CAD"}),
        ({"payee": " Beta ", "account": NRB, "title": ""}, {"payee": "Beta", "account": PL, "title": ""}),
    ],
)
def test_a_correction_changes_only_what_it_names(changes, changed):
    assert revise(PAYMENT, changes, TODAY) == {**PAYMENT, **changed}


@pytest.mark.parametrize(
    "changes",
    [
        {"amount": "1.500"},
        {"amount": "5 USD", "currency": "PLN"},
        {"currency": "kr"},
        {"approved": "true"},
        {"payee": ""},
    ],
)
def test_a_doubtful_correction_is_refused(changes):
    with pytest.raises(Refusal):
        revise(PAYMENT, changes, TODAY)


@pytest.mark.parametrize(
    ("message", "line"),
    [
        ("Please pay 300 Acme GmbH for toner", "300 Acme GmbH for toner"),
        ("Zapłać 300 zł Nowak", "300 zł Nowak"),
        (f"EUR 300 Gamma {DE_SPACED}", f"EUR 300 Gamma {DE_SPACED}"),
        (f"300 Gamma {DE[:-1]}1", f"300 Gamma {DE[:-1]}1"),
        *[(text, None) for text in ("pay attention", "payday 300", "300 people came", NRB, DE, "ok", "")],
    ],
)
def test_a_message_without_the_slash_needs_a_pay_word_or_an_account(message, line):
    assert looks_like_payment(message) == line


PIECES = [
    "1",
    "500",
    "1.500",
    "EUR",
    "kr",
    "Top",
    "ALL",
    "k",
    "Beta",
    "for",
    "to",
    "invoice",
    DE,
    NRB,
    "account:",
    "\n",
    ",",
    "-",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=8).map(" ".join))
def test_any_line_is_refused_or_ends_in_a_valid_payment(line):
    looks_like_payment(line)
    draft = None
    with suppress(Refusal):
        draft = draft_of(line)
    if draft is None:
        return
    for field, typed in [("amount", "5"), ("payee", "Gamma"), ("account", DE)]:
        if lacking(draft) == field:
            is_choice = choice(draft) and choice(draft).field == field
            draft = answer(draft, field, options(draft)[-1] if is_choice else typed, "EUR")
    payment = {"title": ""} | draft
    assert to_minor(payment["amount"], payment["currency"]) > 0
    assert revise(payment, {}, TODAY) == payment


@given(
    st.integers(0, len(DE_SPACED) - 1),
    st.sampled_from(["", "7", "77", "O"]),
    st.sampled_from(["", "for ink "]),
)
def test_a_mistyped_iban_never_falls_back_to_the_account_on_file(place, typo, title):
    with suppress(Refusal):
        draft = draft_of(f"300 Acme GmbH {title}{DE_SPACED[:place]}{typo}{DE_SPACED[place + 1 :]}")
        assert draft.get("account") == DE


@pytest.mark.parametrize(
    ("line", "rest", "fields", "is_guess"),
    [
        ("9 Beta for ink on 2027-02-01", "9 Beta for ink", {"due": "2027-02-01"}, False),
        ("9 Beta, termin płatności: 1.02.2027 r., za tusz", "9 Beta za tusz", {"due": "2027-02-01"}, False),
        ("9 Beta due 1 Feb 2027 for ink", "9 Beta for ink", {"due": "2027-02-01"}, False),
        ("9 Beta on 01/02/2027", "9 Beta", {"due": "01/02/2027"}, False),
        ("9 Beta on 2026-02-01", "9 Beta", {"due": "2026-02-01"}, True),
        ("9 Beta jutro", "9 Beta", {"due": "2027-01-08"}, True),
        ("9 Beta for lunch on Friday", None, {"due": "2027-01-08"}, True),
        ("9 Beta for dinner on 2027-01-05", None, {"due": "2027-01-05"}, False),
        ("9 SWIFT SERVICES LTD", None, {}, False),
        ("now", "", {"due": "2027-01-07"}, False),
        ("9 Beta FV 3 z dnia 4.02.2027", None, {}, False),
        ("9 Beta for work on 3 sites, order #A17, split bill, VAT 23%", None, {}, False),
        ("#Payroll 9 Beta", "9 Beta", {"category": "payroll"}, False),
        ("9 Beta #payrol", "9 Beta", {"category": "payrol"}, False),
        ("9 Beta FV 7 MPP VAT 1 230,00 zł", "9 Beta FV 7", {"split": "yes", "vat": "1 230,00 zł"}, False),
        ("9 Beta Faktura VAT 17 MPP 2,30", "9 Beta Faktura VAT 17", {"split": "yes", "vat": "2,30"}, False),
        ("9 Beta split, VAT 2 for ink", "9 Beta for ink", {"split": "yes", "vat": "2"}, False),
        ("9 Beta (NIP 526-587-76-35) FV 7", "9 Beta FV 7", {"tax_id": "PL5265877635"}, False),
        (f"9 Beta za FV 7 nr KSeF: {KSEF_NUMBER}", "9 Beta za FV 7", {"ksef": KSEF_NUMBER}, False),
        (f"9 Swift Couriers BIC COBADEFF {DE}", f"9 Swift Couriers {DE}", {"bic": "COBADEFF"}, False),
    ],
)
def test_optional_fields_are_cut_out_of_a_line(line, rest, fields, is_guess):
    cut = Line(line, TODAY, ["payroll"])
    assert (cut.rest, cut.fields, cut.is_guess) == (line if rest is None else rest, fields, is_guess)


@pytest.mark.parametrize("end", ["on 2027-02-30", "on 2072-02-01", "NIP 5265877636", KSEF_NUMBER[:-1] + "0"])
def test_a_mistyped_field_never_ends_up_in_the_title(end):
    with pytest.raises(Refusal):
        Line(f"9 Beta for ink {end}", TODAY)


def test_a_plain_name_is_told_by_its_shape():
    plain = ["Acme", "Jan van Dijk", "Lipa sp. z o.o.", "adidas AG", "mBank", "Studio 54", "A GmbH & Co. KG"]
    others = ["net Acme GmbH", "Acme GmbH new", "Acme GmbH Berlin", "firmy Lipa", "brutto", "50 Kot"]
    assert [name for name in plain + others if is_plain_name(name)] == plain


FIELD_PIECES = [
    "on",
    "na",
    "1.02",
    "01/02/2027",
    "31 Feb",
    "jutro",
    "MPP",
    "VAT",
    "230",
    "NIP",
    "#a",
    "for",
    ",",
]


@given(st.lists(st.sampled_from(FIELD_PIECES) | st.text(max_size=3), max_size=8).map(" ".join))
def test_cutting_fields_out_never_touches_the_amount_or_the_account(end):
    start = f"300 Gamma {DE}"
    with suppress(Refusal):
        assert Line(f"{start} {end}", TODAY, ["payroll"]).rest.startswith(start)
