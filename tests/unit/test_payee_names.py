from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flows.payment.identity import invoice_key
from flows.payment.names import clean, exact_key, loose_key
from flows.text import Refusal


def test_cleaning_only_tidies_spaces_and_composes_accents():
    assert clean("  Mu\u0308ller\xa0 &  Söhne\n", "payee") == "Müller & Söhne"
    assert clean("", "title") == ""


@pytest.mark.parametrize("char", "\n\r\t\0\x85\u2028\u202e\u2066\u200b\u3164\ufffd")
@pytest.mark.parametrize("what", ["payee", "title"])
def test_hidden_characters_are_refused_and_not_echoed(char, what):
    with pytest.raises(Refusal, match=f"U\\+{ord(char):04X}") as refusal:
        clean(f"Ac{char}me", what)
    assert "Ac�me" in str(refusal.value)


@pytest.mark.parametrize(("what", "limit"), [("payee", 70), ("title", 140)])
def test_long_text_is_refused_and_never_cut(what, limit):
    assert clean("a" * limit, what) == "a" * limit
    with pytest.raises(Refusal, match=f"has {limit + 1} characters"):
        clean("a" * (limit + 1), what)


def test_a_payee_needs_a_letter_or_digit():
    with pytest.raises(Refusal, match="missing"):
        clean(" - ", "payee")


def test_only_case_and_spacing_may_differ_for_an_account_on_file():
    assert exact_key(" ACME  gmbh") == exact_key("Acme GmbH")
    assert len(set(map(exact_key, ["Acme GmbH", "Acme", "Acmé GmbH", "Аcme GmbH", "Acme GmbH."]))) == 5


@pytest.mark.parametrize(
    "names",
    [
        ["Acme GmbH", "ACME", "A.C.M.E. Ltd.", "Acmé S.A.", "Асmе", "ΑCΜΕ", "Acme GmbH & Co. KG"],
        ["Żółw sp. z o.o.", "Zolw Sp z oo", "ŻÓŁW spółka z ograniczoną odpowiedzialnością"],
        ["Müller & Söhne", "Mueller and Soehne", "Muller + Sohne"],
    ],
)
def test_names_that_look_alike_share_a_loose_key(names):
    assert len(set(map(loose_key, names))) == 1


def test_different_names_keep_different_loose_keys():
    assert (
        len(set(map(loose_key, ["Acme", "Acme Logistics", "AG", "SA", "Studio 54", "Studio 55", "東芝"])))
        == 7
    )


@pytest.mark.parametrize(
    "title",
    [
        "invoice no. 17",
        "faktura nr 17",
        "FV 17",
        "FV17",
        "INV-0017",
        "#17",
        "no.17",
        "Invoice 17, toner",
        "za fakturę VAT 17",
    ],
)
def test_an_invoice_is_the_same_however_it_is_spelt(title):
    assert invoice_key(title) == invoice_key("Invoice 17") == "17"


def test_different_invoices_differ():
    titles = [
        "FV 1/17",
        "FV 11/7",
        "FV 117",
        "FV 117A",
        "Invoice May 2027",
        "Invoice June 2027",
        "10 chairs",
        "10 tables",
    ]
    assert len(set(map(invoice_key, titles))) == len(titles)


@pytest.mark.parametrize("title", ["", "toner", "invoice"])
def test_a_title_without_a_number_names_no_invoice(title):
    assert invoice_key(title) is None


@given(st.text(max_size=30))
def test_clean_text_stays_clean_and_has_keys(text):
    with suppress(Refusal):
        name = clean(text, "payee")
        assert name.isprintable()
        assert clean(name, "payee") == name
        assert exact_key(name) and loose_key(name)
