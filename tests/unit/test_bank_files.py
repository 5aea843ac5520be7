from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flows.payment.bank.fitting import fit
from flows.payment.bank.pain import write_pain
from flows.payment.bank.payers import Payer, Transfer
from flows.payment.bank.qr import payment_qr, qr_content
from flows.payment.bank.titles import transfer_title
from flows.text import Refusal
from tests.payment_runs import schema, texts

DE, PL = "DE89370400440532013000", "PL61109010140000071219812874"


def payment(**changes):
    return {
        "amount": "1500.00",
        "currency": "EUR",
        "payee": "Acme GmbH",
        "account": DE,
        "title": "invoice 17",
        **changes,
    }


def zloty(**changes):
    return payment(
        **{"currency": "PLN", "account": PL, "payee": "Żółć sp. z o.o.", "title": "FV 17", **changes}
    )


def bank_file(payments, message_id="M" * 35, payer_iban=PL, version="09"):
    created = datetime(2027, 1, 4, 10, 30, tzinfo=UTC)
    payer = Payer("Łąka & Co", payer_iban, f"pain.001.001.{version}", is_lenient=True)
    transfers = [Transfer(name, fit(one, [payer]), created.date()) for name, one in payments.items()]
    return write_pain(transfers, payer, message_id=message_id, created=created)


MIXED = {
    "pay-1": payment(),
    "pay-2-3": zloty(amount="0.01"),
    "pay-3": payment(amount="1500", currency="JPY", title=""),
    "pay-4": payment(amount="1.125", currency="KWD", account="account:12-34 56"),
    "pay-5": payment(payee="N" * 70, title="t" * 140),
    "pay-6": payment(account="TR330006100519786457841326"),
}


@pytest.mark.parametrize("version", ["09", "03"])
@pytest.mark.parametrize("payer_iban", [PL, DE, "GB82WEST12345698765432"])
def test_a_bank_file_is_valid_by_the_iso_schema(version, payer_iban):
    schema(version).validate(bank_file(MIXED, version=version, payer_iban=payer_iban).decode())


def test_a_bank_file_carries_each_payment_exactly():
    data = bank_file(MIXED)
    assert texts(data, "MsgId") == ["M" * 35]
    assert texts(data, "EndToEndId") == ["pay-1", "pay-5", "pay-2-3", "pay-3", "pay-4", "pay-6"]
    assert texts(data, "InstdAmt") == ["1500.00", "1500.00", "0.01", "1500", "1.125", "1500.00"]
    assert texts(data, "Cdtr/Nm")[:3] == ["Acme GmbH", "N" * 70, "Żółć sp. z o.o."]
    assert texts(data, "Ustrd")[:4] == ["pay-1, invoice 17", "t" * 140, "pay-2-3, FV 17", "pay-3"]
    assert texts(data, "CdtrAcct/Id/Othr/Id") == ["12-34 56"]
    assert (texts(data, "GrpHdr/NbOfTxs"), texts(data, "GrpHdr/CtrlSum")) == (["6"], ["6001.135"])
    assert texts(data, "PmtInf/CtrlSum") == ["3000.00", "0.01", "1500", "1.125", "1500.00"]
    assert texts(data, "PstlAdr") == []


def test_only_euros_within_sepa_are_labelled_so():
    data = bank_file(MIXED)
    assert texts(data, "SvcLvl/Cd") == ["SEPA"]
    assert texts(data, "ChrgBr") == ["SLEV", "SHAR", "SHAR", "SHAR", "SHAR"]


def test_a_domestic_transfer_names_the_bank_by_its_sort_code():
    assert texts(bank_file({"pay-1": zloty()}), "CdtrAgt/FinInstnId/ClrSysMmbId/MmbId") == ["10901014"]


def test_a_file_repeats_byte_for_byte_and_shares_no_id_with_another():
    assert bank_file(MIXED) == bank_file(MIXED)
    other = bank_file(MIXED, message_id="M" * 34 + "N")
    assert len({*texts(bank_file(MIXED), "PmtInfId"), *texts(other, "PmtInfId")}) == 10


@pytest.mark.parametrize(
    ("payments", "changes", "error"),
    [
        ({"pay-1": payment(amount="1.005")}, {}, Refusal),
        ({"pay-1": payment(payee="N" * 71)}, {}, Refusal),
        ({"pay-1": payment()}, {"message_id": "M" * 36}, ValueError),
        ({"pay_1": payment()}, {}, ValueError),
        ({}, {}, ValueError),
    ],
)
def test_nothing_is_cut_or_rounded_to_make_a_file(payments, changes, error):
    with pytest.raises(error):
        bank_file(payments, **changes)


def test_text_is_fitted_to_the_sepa_set_except_for_polish_letters_at_home():
    text = {"payee": "Żółć & Weiß", "title": "„Café” #17 – 5€"}
    assert fit(payment(**text)) == payment(
        payee="Zolc + Weiss", title="'Cafe' no.17 - 5 EUR", typed_payee=text["payee"]
    )
    assert fit(zloty(**text))["payee"] == "Żółć + Weiss"
    assert fit(zloty(**text, account=DE))["payee"] == "Zolc + Weiss"


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"payee": "Юрий"}, "character Ю"),
        ({"title": "10²"}, "character ²"),
        ({"payee": "ß" * 36}, "72 characters"),
        ({"account": "account:" + "1" * 35}, "at most 34"),
        ({"amount": "1000000000.00"}, "SEPA transfer carries at most"),
    ],
)
def test_what_would_lose_meaning_at_the_bank_is_refused(changes, reason):
    with pytest.raises(Refusal, match=reason):
        fit(payment(**changes))


@given(st.text(st.characters(max_codepoint=0x2200), max_size=6))
def test_the_bank_gets_what_the_card_showed(title):
    shown = None
    with suppress(Refusal):
        shown = fit(payment(title=f"x{title}"))
    if shown:
        assert shown["title"].isascii()
        assert texts(bank_file({"pay-1": shown}), "Ustrd") == [f"pay-1, {shown['title']}"]


def test_a_title_for_paying_by_hand_starts_with_the_reference():
    assert transfer_title(payment(title="3 chairs"), "pay-12") == "pay-12, 3 chairs"
    assert transfer_title(payment(title=""), "pay-12") == "pay-12"
    assert transfer_title(payment(title="t" * 140), "pay-12") == "t" * 140


def test_euros_get_an_epc_code_and_zloty_a_zbp_code():
    assert (
        qr_content(payment(), "pay-12")
        == f"BCD\n002\n1\nSCT\n\nAcme GmbH\n{DE}\nEUR1500.00\n\n\npay-12, invoice 17"
    )
    assert (
        qr_content(zloty(amount="12.30"), "pay-12") == f"|PL|{PL[2:]}|001230|Żółć sp. z o.o.|pay-12, FV 17|||"
    )
    assert payment_qr(payment(), "pay-12")[:4] == payment_qr(zloty(), "pay-12")[:4] == b"\x89PNG"


@pytest.mark.parametrize(
    "unfit",
    [
        payment(payee=f"Acme\n{PL}"),
        payment(title="a\u202eb"),
        payment(account=DE[:-1] + "1"),
        payment(account="account:1"),
        payment(currency="USD"),
        payment(amount="1000000000.00"),
        payment(payee="Ż" * 70, title="ż" * 100),
        zloty(account=DE),
        zloty(payee="A|B"),
        zloty(payee="N" * 21),
        zloty(title="t" * 25),
    ],
)
def test_there_is_no_code_where_it_would_not_be_exact(unfit):
    assert payment_qr(unfit, "pay-12") is None


def test_a_code_never_rounds():
    with pytest.raises(Refusal, match="too many decimals"):
        payment_qr(payment(amount="1.005"), "pay-12")
