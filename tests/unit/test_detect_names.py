import re
import unicodedata

import pytest

from flows.pseudonymize.detect import detect, lexicon, models
from tests.bench.detection import own_texts, score


@pytest.fixture(autouse=True)
def plain_install(monkeypatch):
    monkeypatch.setattr(models, "spacy_model", lambda name: None)
    monkeypatch.setattr(models, "bert", lambda: None)


def names(text):
    return [text[start:end] for start, end, kind in detect(text) if kind == "PERSON"]


def check(example):
    assert names(re.sub("[«»]", "", example)) == re.findall("«([^»]*)»", example)


@pytest.mark.parametrize(
    "example",
    [
        "«Jan Kowalski» mieszka w Warszawie.",
        "Przekaż to «Annie Nowak-Wiśniewskiej» i «Pawłowi».",
        "Umowę podpisał pan «Wilk» z firmy Orlen.",
        "Rozmawiałem z «Małgorzatą Zając» o Krakowie.",
        "«JAN KOWALSKI», PESEL 85031512344",
        "hej, «kasia» mówiła że «tomek» się spóźni",
        "dzwonił «piotr kowalski» w sprawie faktury",
        "Pozdrawiam,\n«Lukasz Wisniewski»",
        "Opinię wydał dr hab. «J. K. Malinowski».",
        "Spotkanie z «Johnem Smithem» jest jutro.",
        "Imię: «Róża»",
        "Lekarz: «Sowa Ewa»",
        "«Kowalski» zapłacił",
        "Patient: «DOE», «JOHN»",
        "ask «bill» about it",
        "Please send it to «John Smith» at Acme GmbH.",
        "Dear Mr. «Brown», thank you.",
        "«Mary-Jane O'Connor»'s report is late.",
        "I met «Ludwig van Beethoven» and «Xiaoming Zhang» in London.",
        "Hi «Bill», ask «Priya Raghunathan» about it.",
        "Signed by «Ruth K Montez» on Monday.",
        "Customer «Jan Kowalski» called about the invoice.",
        "Contact «Anna Nowak» today",
        "can you ask «sarah» if «mike johnson» is in",
        "my name is «oluwadamilare»",
        "姓名：«张伟»，电话13812345678",
        "联系«Anna Nowak»谢谢",
        "请联系«李娜»女士，客户«王小明»的订单到了",
        "numer do «pawla» ma «kuba», a «wisniewska» jest na urlopie",
        "jutro mam spotkanie z «markiem wójcikiem»",
        "«Wójcik» nie ma dziś czasu.",
        "Sporządził: «Lis»",
        "Protokołowała «Maja Sowa» oraz «A. Bąk».",
        "«Rose» is on leave, so ask for «Destiny».",
        "«Kofi Annan» closed the «Sokolov» file.",
        "Thanks,\n«Mo»",
        "Best regards\n«JK»\nSent from my phone",
        "\x1b[32m«Łukasz Wiśniewski»\x1b[0m",
        r"msg=Hello\n«Anna Nowak»",
        "Name: «김민수», London",
        "I think «McCain» met «Kim Jong-un» and «Jim B» there.",
        "«Chip Schneider» is copied.",
        "Going out with «jen» and «becca» tonight.",
        "To portret «Zygmunta I Starego», a nie «Leonarda da Vinci».",
        "«Wilk» nie przyszedł, a «Chesterton» pisze dalej.",
        "Copy «Mei Lin Tan» and «Anna Bosch» in.",
        "«Adamowi» było zimno.",
    ],
)
def test_a_name_is_found_whole(example):
    check(example)


@pytest.mark.parametrize(
    "text",
    [
        "The invoice is due in May. Will you mark it as paid? Bill the client on Friday.",
        "Microsoft and Google opened offices in San Diego, Berlin and New York.",
        "Quarterly Report: Sales And Marketing",
        "TOTAL AMOUNT DUE",
        "Dane",
        "PESEL 85031512344",
        "Pesel, Iban, Dob",
        "Zgodnie z RODO towar odbierze Przewoźnik.",
        "ZUS PFRON CEIDG JPK",
        "Ilosc\nWartosc\nPlatnosc",
        "Assignee\nAccruals\nOnboarding\nEnv: test",
        "w piatek bede pozniej, bo nie dziala mi auto",
        "im in london til fri, hope thats ok",
        "Dziekuje za list. Zalaczam fakture, czy pan mogl ja sprawdzic?",
        "We don't use Python, Salesforce or LangGraph for Acme.",
        "Pole Data jest puste.",
        "Payee: 北京科技有限公司",
        "Płacę przez Revolut za zakupy na Allegro, a w piątek lecę do Berlina.",
        "Offices: Berlin, Paris, Kassel. We pay Revolut and Allegro in Utrecht.",
        "Silnik Zorbex kupiono przy ul. Piłsudskiego, w Amiens.",
        "We moved from Flightaware to Dataweave.",
        "Okta is down, and we still pay Twilio.",
        "China trades with Sri Lanka and Saudi Arabia.",
        "Acme GmbH pays in EUR by SEPA transfer.",
        "Szanowni Państwo, Rada Ministrów obraduje w Warszawie. Marka samochodu to Toyota.",
        "Faktura VAT za usługi. Termin płatności minął. Kwota brutto się zgadza.",
        "Polska graniczy z Niemcami, a Kraków leży nad Wisłą.",
        "Dzień dobry, proszę o przelew. Dziękuję",
        "Hello team, thanks for the update. Best regards",
        "[PERSON_1] wrote to <EMAIL_2> about PESEL and IBAN",
        "The file name is report and the product name is Widget.",
    ],
)
def test_ordinary_words_places_and_firms_stay(text):
    assert names(text) == []


@pytest.mark.parametrize(
    "example",
    [
        "«Cook» was late. We had waited for «Tom Cook», not for a cook.",
        "«Marek Wilk» złożył wniosek. «Wilkowi» odmówiono, a «WILK» się odwołał. To nie wilk z lasu.",
        "«Anna Wiśniewska» prosi o zwrot. Plik: «wisniewska»_wniosek.pdf",
        "«Theresa May» spoke on 3 May. «May» was brief.",
    ],
)
def test_the_parts_of_a_found_name_are_hidden_throughout(example):
    check(example)


@pytest.mark.parametrize("chat", ["English chat", "Polish chat"])
def test_most_names_in_a_chat_are_found(chat):
    rows = own_texts()[chat]
    recall, precision, _ = score(rows, [detect(row["text"]) for row in rows], names=True)
    assert recall >= 60
    assert precision >= 88


def test_handles_and_logins_made_of_names_are_logins():
    text = "ping @anna_k92, or piotr.kowalski if she is out"
    found = [(kind, text[start:end]) for start, end, kind in detect(text)]
    assert found == [("USERNAME", "anna_k92"), ("USERNAME", "piotr.kowalski")]


def test_each_line_may_have_its_own_language():
    check("Ten list napisał «Grzegorz Brzęczyszczykiewicz».\nIt was read by «Emily Stone».\nAle nie od razu.")


def test_accents_stored_apart_and_soft_hyphens_are_covered():
    name = unicodedata.normalize("NFD", "Józef Wiśniew\xadski")
    assert names(f"Był tu {name}.") == [name]


def test_the_name_lists_hold_words_from_each_source():
    lists = lexicon.lists()
    assert {"malgorzata", "james", "saanvi"} <= lists.given_names
    assert {"kowalski", "smith", "okafor"} <= lists.surnames
    assert {"germany", "niemcy", "sopot"} <= lists.places
