"""Words that are meant for whoever pays are noticed, and ordinary titles are left alone."""

from datetime import date

import pytest

from flows.payment.reading.remarks import about_terms, about_when, second_request

TODAY = date(2027, 1, 7)
LATER = """toner next week|w przyszłym tygodniu|toner do końca miesiąca|toner, zapłacić 20-go|toner za tydzień
2 tygodnie|termin 14 dni|toner po dostawie|toner w pon.|toner w lutym|on the 15th|in 2 weeks|end of month
tommorow|tmrw|toner, don’t pay yet|after delivery|net 30|w terminie|płatne 30.06.2027|do piątku"""
ORDINARY = """toner|FV 15/01/2027|FV 15.01.2027|ulotki 3/02/2027|FV 32/2027 z dnia 04.01.2027|rent for March
czynsz za miesiąc styczeń|3 chairs|12 markers|dinner on 5 January|polisa do 31.12.2027|faktura końcowa 7
Rechnung 2027-01-20|hosting example.net 12|paid media|transport po Śremie|szkolenie 2 dni"""


def titles(text):
    return text.replace("\n", "|").split("|")


def test_words_that_put_a_payment_off_are_noticed():
    assert [title for title in titles(LATER) if not about_when(title, TODAY)] == []


@pytest.mark.parametrize("words", ["15.01", "15 stycznia", "15.01.2027", "2027-01-15", "15/01", "Jan 15"])
def test_a_day_that_is_near_is_offered(words):
    assert about_when(f"toner do {words}, proszę", TODAY) == (words, [date(2027, 1, 15)])


def test_ordinary_titles_raise_no_question():
    noticed = (about_when(one, TODAY) or about_terms(one, has_account=False) for one in titles(ORDINARY))
    assert [*filter(None, noticed)] == []


def test_words_about_another_payee_amount_or_account_are_noticed():
    for title in titles("paid by Adam|Adam zapłacił gotówką|FV 5 ZAPŁACONE|FV 7 + VAT|netto|na nowe konto"):
        assert about_terms(title, has_account=False), title
    assert not about_terms("na nowe konto", has_account=True)
    assert second_request("toner i 200 zł Jan Lis za paliwo", "Jan Lis".__eq__) == "200 zł Jan Lis"
    assert not second_request("2 chairs for Jan Lis", "Jan Lis".__eq__)
