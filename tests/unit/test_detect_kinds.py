"""Foreign numbers, documents, secrets, logins, plates, places and European addresses."""

import re

import pytest

from flows.pseudonymize.detect import detect
from flows.pseudonymize.document import pseudonymize
from flows.pseudonymize.spans import Rules
from tests.bench.whole_documents import by_signoff, documents

EXAMPLES = {
    "ID": [
        "codice fiscale «BNCGLI90A41H501X»",
        "on the form: «RCCMNL83S18D969H», then «54362315K» and «X2482300W»",
        "DNI «54362315K»",
        "«2 95 10 99 126 111 93» is hers",
        "Aadhaar «2341 2341 2346»",
        "karta pobytu «RS1234567», ważna do 2028",
        "«756.9217.0769.85»",
        "Steuer-ID: «36 574 261 809»",
        "NHS number «943 476 5919»",
        "BSN «111222333»",
        "his ID is «1630615123457»",
        "«880320-0016», «131052-308T» and «390.533.447-05»",
        "VAT «DE136695976»",
        "Prawo jazdy nr «00123/15/1465» wydano w maju",
        "Policy number: «KH-4471-09382»",
        "księga wieczysta «WA4M/00123456/7»",
        "«WVWZZZ1JZXW000001»",
        "device «3c:22:fb:9a:10:e4» left",
    ],
    "IBAN": ["sort code «20-00-00» account «55779911»"],
    "SECRET": [
        "password=«hunter2»&next=1",
        "DB_PASSWORD=«swordfish»",
        '{"password": "«correct horse battery»"}',
        "my password is «sunshine».",
        "Hasło do poczty: «Zima2027!»",
        "hasło tymczasowe «Jesien2026!»",
        "PIN «4821», kod do bramy to «1379#»",
        "Authorization: Bearer «abc123def456ghi789»",
        "use «ghp_" + "a1B2" * 9 + "» or «AKIA" + "IOSFODNN7EXAMPLE»",
        "postgres://«app:s3cret»@localhost/db",
        "-----BEGIN PRIVATE KEY-----\n«MIIEvQ\nIBADAN»\n-----END PRIVATE KEY-----",
        "<password>«swordfish»</password>",
    ],
    "USERNAME": [
        "/home/«pzielinski»/notes, so ask «pzielinski»",
        r"C:\Users\«akrol»\Desktop",
        "see «github.com/mkaczmarek» and «https://www.linkedin.com/in/m-kaczmarek-12ab»",
        "login: «mkaczmarek»",
        "auth failed for user=«anna.nowak» again",
        "my username is «twren82» and it is locked",
        "Accepted publickey for «jsowa» from the office",
    ],
    "PLATE": [
        "nr rej. «WA 12345», rok 2019",
        "Samochód służbowy «KR 98765» stoi pod biurem",
        "«WX 4821F» and «BD51 SMR» and «AB-123-CD»",
        "licence plate «7ABC123»",
        "Kennzeichen «B-MW 1234»",
    ],
    "LOCATION": [
        "«52.2296756, 21.0122287»",
        "GPS: «52.2297, 21.0122»",
        "at «52°13'47\"N 21°00'44\"E»",
        "lat=«52.2297» lon=«21.0122»",
        "Miejsce urodzenia: «Gniezno»",
        "She was born in «Stoke-on-Trent» and lives in «New Malden».",
        "zamieszkała w «Zielonej Górze», od roku",
    ],
    "BIRTHDATE": [
        "geb. «3.4.1971»",
        "née le «3 février 1971»",
        "Your date of birth?\n[10:02] me: «22/06/1982»",
    ],
    "ADDRESS": [
        "«Hauptstraße 5, 10115 Berlin»",
        "an «Frankfurter Allee 12a, 60311 Frankfurt am Main» senden",
        "«Am Markt 3\n28195 Bremen»",
        "at «Via Roma 18» today",
        "«Via della Spiga 2, 20121 Milano (MI)»",
        "«14 rue des Lilas, 75011 Paris»",
        "«Calle de Alcalá 42, 3º B, 28014 Madrid»",
        "«Rua Augusta 24, 1100-053 Lisboa»",
        "«Keizersgracht 123, 1015 CJ Amsterdam»",
        "«Vinohradská 12, 120 00 Praha 2»",
        "«Storgatan 5, 114 51 Stockholm»",
        "«Mannerheimintie 5 A 12, 00100 Helsinki»",
        "mieszkanie na «Piotrkowskiej 12» jest wolne",
        "biuro w «Toruniu przy ul. Długiej 5»",
        "na «ul. Polną 7, Kraków».",
        "Address: «Rose Cottage, Little Snoring»",
    ],
}


@pytest.mark.parametrize(
    ("kind", "example"), [(kind, one) for kind, many in EXAMPLES.items() for one in many]
)
def test_a_value_is_found_with_its_kind_and_nothing_around_it(kind, example):
    text = re.sub("[«»]", "", example)
    found = [(span.kind, text[span.start : span.end]) for span in detect(text, names=False)]
    assert found == [(kind, value) for value in re.findall("«([^»]*)»", example)]


@pytest.mark.parametrize(
    "text",
    [
        "Invoice 54362315K, order DE136695976, faktura FV 2026A, ticket ID 111222333",
        "Faktura VAT nr FV/123/2027. Rachunek nr 12/2027/01. Section 3, 12000 People attended.",
        "54362315A has a wrong letter, and 123456789012 no label.",
        "The password is incorrect. Reset your password in 30 days. Login failed. User: hello there",
        "password: ****** and password=${DB_PASSWORD}, max_tokens=4096, token: none, user=root",
        "Passport issued 12.03.2020, valid for 10 years. Termin: 14 DNI od 2027-01-15",
        "sha 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "AbstractSingletonProxyFactoryBean2",
        "id 550e8400-e29b-41d4-a716-446655440000, account balance 12345.67",
        "Rates were 4.3215, 4.2871 and weights 0.123456, 0.654321, 0.222222.",
        "ISO 9001, PN-EN 1234, FY21 EBT, the car cost PLN 45000 in 2019",
        "Chapter 5, 2019 Annual Report. Room 4, 1500 EUR. We took 2 place Monday.",
        "She was born in March. Offices in Berlin and Paris.",
    ],
)
def test_what_only_looks_like_them_stays(text):
    assert detect(text, names=False) == []


def cleaned(text, name="a.csv"):
    return re.sub(r"_\d+\]", "]", pseudonymize(text.encode(), name, Rules()).text)


@pytest.mark.parametrize(("name", "sign"), [("a.csv", ";"), ("", "\t"), ("a.md", " | "), ("", "    ")])
def test_a_column_is_judged_as_a_whole(name, sign):
    rows = [
        "Kto;Zmiana;Nr domu;Miejscowość;Konto w systemie;Towar",
        "Adam Król;Nowak;1;Zalasewo;akrol;Krzesło",
        "Ewa Lis;Kowalski;2a;Suchy Las;elis2;Stół",
        "Jan Kot;Wilk;3;Luboń;jan.kot;Lampa",
        "Iga Bąk;Sowa;14;Luboń;ibak;Szafa",
    ]
    hidden = [
        f"[PERSON];[PERSON];[ADDRESS];[LOCATION];[USERNAME];{row.rpartition(';')[2]}" for row in rows[1:]
    ]
    result = cleaned("\n".join(rows).replace(";", sign), name)
    assert result.replace(sign, ";").split("\n") == [rows[0], *hidden]


def test_surnames_that_are_all_ordinary_words_need_no_header():
    assert cleaned("1,Król\n2,Wilk\n3,Sowa\n4,Lis\n") == "1,[PERSON]\n2,[PERSON]\n3,[PERSON]\n4,[PERSON]\n"


def test_towns_stay_where_there_are_no_people():
    table = "Miasto,Sprzedaż\nRadom,5\nOpole,7\nBerlin,9\n"
    assert cleaned(table) == table


def test_the_staff_list_and_the_wrapped_pdf_show_nobody(outside_data):
    def text(name):
        return pseudonymize((outside_data / "made-up" / name).read_bytes(), name, Rules()).text

    for row in text("staff-list.xlsx").splitlines()[2:]:
        assert re.fullmatch(r"Monter\d{4}", re.sub(r"\[\w+\]|\s", "", row)), row
    assert not re.search(r"\d", re.sub(r"\[\w+\]", "", text("wrapped-values.pdf")))


DOCUMENTS = documents("tuning") | documents("held_out")


@pytest.mark.parametrize("name", DOCUMENTS)
def test_nothing_personal_is_left_in_a_whole_document(name):
    outcome = by_signoff(DOCUMENTS[name], name)
    assert outcome.left == []
    assert len(outcome.lost) < 10
