import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flows.pseudonymize.detect import detect, detect_all, doubtful
from flows.pseudonymize.spans import Passage, Rules
from tests.bench.detection import SAMPLES, score


def found(text, **rules):
    return [(kind, text[start:end]) for start, end, kind in detect(text, Rules(**rules))]


def found_in(*cells):
    passages = [Passage(text, label) for label, text in cells]
    return [
        [(kind, passage.text[start:end]) for start, end, kind in spans]
        for passage, spans in zip(passages, detect_all(passages), strict=True)
    ]


@pytest.mark.parametrize(
    ("label", "text", "kind"),
    [
        ("Nazwisko", "Kapusta", "PERSON"),
        ("IMIĘ I NAZWISKO", "róża kwiat", "PERSON"),
        ("lastName", "Young", "PERSON"),
        ("姓名", "张伟", "PERSON"),
        ("Customer", "Hope", "PERSON"),
        ("PESEL", "2270803628", "PESEL"),
        ("nr_pesel", "10112345", "PESEL"),
        ("NIP firmy", "1234567890", "NIP"),
        ("phone", "5550132", "PHONE"),
        ("Telefon", "600,100,200", "PHONE"),
        ("Telefon", "6.001E+08", "PHONE"),
        ("PESEL", "4,40514E+10", "PESEL"),
        ("NIP", "5 260 250 274,00", "NIP"),
        ("Konto", "6,1109E+25", "IBAN"),
        ("Telefon kontaktowy", "12 34 567", "PHONE"),
        ("date_of_birth", "1985-03-15 00:00:00", "BIRTHDATE"),
        ("Data urodzenia", "15 marca 1985", "BIRTHDATE"),
        ("dateOfBirth", "31121", "BIRTHDATE"),
        ("homeAddress", "Rose Cottage, Little Snoring", "ADDRESS"),
        ("E-mail address", "anna@example.com", "EMAIL"),
        ("id", "85031512344", "PESEL"),
        ("Place of birth", "Kraków", "LOCATION"),
        ("passport_no", "X1234567", "ID"),
    ],
)
def test_a_header_tells_what_its_cell_is(label, text, kind):
    assert found_in((label, text)) == [[(kind, text)]]


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("Amount", "601234567"),
        ("Kwota", "600,100,200"),
        ("Kwota", "4,40514E+10"),
        ("invoice_number", "5260250274"),
        ("Created", "1985-03-15"),
        ("Company", "Zorblax"),
        ("product_name", "Victoria"),
        ("name", "Toner cartridge"),
        ("Nazwisko", "n/a"),
        ("address_type", "home"),
        ("Grade", "BB"),
        ("PESEL", ""),
    ],
)
def test_harmless_cells_stay(label, text):
    assert found_in((label, text)) == [[]]


@pytest.mark.parametrize(
    "headers", ["Nazwisko PESEL LP Stan Marka Ilosc Dane Uwagi", "Fname Lname Txn TIN Approver Dane PO Notes"]
)
def test_column_headers_are_not_people(headers):
    assert not any(found_in(*(("", header) for header in headers.split())))


def test_what_one_passage_reveals_is_hidden_in_all():
    assert found_in(
        ("Uwagi", "Kapuście wysłano list, numer 85031512345"),
        ("Nazwisko", "Kapusta"),
        ("PESEL", "85031512345"),
    ) == [
        [("PERSON", "Kapuście"), ("PESEL", "85031512345")],
        [("PERSON", "Kapusta")],
        [("PESEL", "85031512345")],
    ]


def test_a_users_pattern_gives_its_own_kind():
    patterns = {"EMPLOYEE": r"EMP \d{4}", "EMPTY": "x*", "WIDE": r"工号：\d+"}
    assert found("EMP\xa01234, 工号：77", patterns=patterns) == [
        ("EMPLOYEE", "EMP\xa01234"),
        ("WIDE", "工号：77"),
    ]


def test_always_hides_whole_words_in_any_case():
    assert found(
        "the BLUE  budget, not blue budgets; 这是凤凰计划的", always=("blue budget", "凤凰计划", " ")
    ) == [
        ("OTHER", "BLUE  budget"),
        ("OTHER", "凤凰计划"),
    ]


def test_always_gives_a_name_the_kind_person():
    assert found("we saw the baker", always=("Baker",)) == [("PERSON", "baker")]


def test_never_beats_detectors_and_patterns_but_not_always():
    text = "Help@Example.com, 601-234-567, T-1, T-2"
    never = ("help@example.com", "601 234 567", "t-1", "t-2")
    assert found(text, patterns={"T": r"T-\d"}, never=never, always=("T-2",)) == [("OTHER", "T-2")]


def test_never_opens_a_word_in_a_name_but_not_in_an_email_address():
    assert found("Anna Nowak, anna@example.com", never=("anna",)) == [
        ("PERSON", "Nowak"),
        ("EMAIL", "anna@example.com"),
    ]


def test_a_name_never_to_hide_does_not_spread():
    assert found("We like Tom Cook. Cook it slowly.", never=("Tom Cook",)) == []


def test_overlapping_finds_are_joined_so_that_neither_leaks():
    assert found("ref-a 85031512344", patterns={"REF": r"ref-a \d{3}"}) == [("PESEL", "ref-a 85031512344")]


def test_doubts_are_distinct_visible_and_most_suspicious_first():
    text = "Anna Nowak met us in Zorblax about case 99887766554 on 2027-01-15. The Budget is in Zorblax."
    assert doubtful(text, detect(text)) == ["99887766554", "Zorblax", "Budget"]
    assert doubtful(text, detect(text), limit=1) == ["99887766554"]


@pytest.mark.parametrize("text", ["Lp,Data,Telefon,Nazwisko,Uwagi", "Rozmawiam z Panem, bo Telefon milczy."])
def test_headers_and_titles_are_no_doubts(text):
    assert doubtful(text, detect(text)) == []


@pytest.mark.parametrize("name", ["王伟", "山田 太郎", "김민수", "محمد علي", "राहुल शर्मा"])
def test_a_name_in_another_script_is_known_by_its_column(name):
    assert found_in(("Name", name)) == found_in(("이름", name)) == [[("PERSON", name)]]
    assert found_in(("Product", name)) == [[]]


PIECES = [
    *[
        "0",
        "12",
        "@",
        ".",
        ":",
        "::",
        "-",
        "+",
        "(",
        ")",
        "/",
        "'",
        "\n",
        "\t",
        "\x00",
        "\xa0",
        "\u200b",
        "́",
        "８",
        "²",
        "٣",
        "৩",
        "İ",
        "ß",
        "ſ",
        "张",
        "😀",
        "�",
    ],
    " ",
]
PIECES += [
    "Anna",
    "Mr",
    "van",
    "J.",
    "Kowalski",
    "ul.",
    "PESEL",
    "tel",
    "born",
    "DE89",
    "85031512344",
    "a@b.pl",
]
texts = st.lists(st.one_of(st.sampled_from(PIECES), st.characters()), max_size=25).map("".join)


@settings(max_examples=400)
@given(text=texts, label=st.sampled_from(["", "name", "surname", "address", "phone", "dob"]), word=texts)
def test_spans_are_ordered_apart_and_inside_any_text(text, label, word):
    [spans] = detect_all([Passage(text, label)], Rules(always=(word[:3],), never=(word[3:8],)))
    position = 0
    for start, end, _ in spans:
        assert position <= start < end <= len(text)
        position = end
    assert all(doubt in text for doubt in doubtful(text, spans))


@pytest.mark.parametrize(
    ("sample", "least"),
    [
        ("ids", (97, 95, 0)),
        ("en_synthetic", (95, 97, 0)),
        ("pl_names", (88, 94, 75)),
        ("en_names", (80, 88, 72)),
    ],
)
def test_the_outside_samples_meet_the_targets(outside_data, sample, least):
    rows = [
        json.loads(line)
        for line in (outside_data / "pii" / f"{sample}.jsonl").read_text("utf-8").splitlines()
    ]
    figures = score(rows, [detect(row["text"]) for row in rows], SAMPLES[sample].names)
    assert all(figure >= target for figure, target in zip(figures, least, strict=True)), figures
