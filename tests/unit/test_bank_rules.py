"""What each kind of transfer needs, how it is written, and on which day."""

import csv
from contextlib import suppress
from datetime import UTC, date, datetime

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from bot.config import read_config
from bot.problems import SetupError
from flows.payment.bank import days
from flows.payment.bank.elixir import write_elixir
from flows.payment.bank.fitting import Unfit, fit
from flows.payment.bank.pain import write_pain
from flows.payment.bank.payers import Address, Payer, Transfer, payer_for
from flows.payment.bank.qr import qr_content
from flows.payment.bank.titles import transfer_title
from tests.office import ACME, OTHER, POLISH
from tests.payment_runs import ACCOUNTS, KSEF, NIP, OUR_EUR, OUR_PLN, payment, schema, texts

DAY = date(2027, 2, 1)
ELIXIR = Payer('Łąka "Pod Lipą" sp. z o.o.', OUR_PLN, "elixir", ("PLN",))
EURO = Payer(
    "Laka", OUR_EUR, currencies=("EUR", "USD"), address=Address("Lodz", "PL", "Prosta", "1", "00-001")
)
PAYERS = [ELIXIR, EURO, Payer("Laka", OUR_EUR, currencies=("CHF",))]
SPLIT = {"split": "yes", "vat": "230.00", "tax_id": NIP, "invoice": "FV 7/2027"}
LONDON = {"street": "1 Café Row", "postcode": "E1 6AN", "town": "London", "country": "GB"}


def zloty(**fields):
    return payment(1230, "Lipa sp. z o.o.", POLISH, "PLN") | fields


def abroad(**fields):
    return payment(50, "Beta Ltd", OTHER) | fields


def records(*payments):
    transfers = [Transfer(f"pay-{n}", fit(one, PAYERS), DAY) for n, one in enumerate(payments, 1)]
    return write_elixir(transfers, ELIXIR)


@pytest.mark.parametrize(
    ("unfit", "field", "why"),
    [
        (abroad(currency="GBP", **LONDON), "currency", "no account for GBP"),
        (zloty(account=ACME), "account", "only Polish accounts"),
        (abroad(), "town", "payee's town"),
        (abroad(account=ACME, currency="USD"), "town", "payee's town"),
        (abroad(town="London"), "country", "payee's country"),
        (abroad(town="London", country="Britain"), "country", "two letters"),
        (abroad(**LONDON | {"town": "L" * 36}), "town", "35 characters"),
        (abroad(**LONDON | {"street": "Арбат"}), "street", "Latin letters"),
        (abroad(currency="CHF", **LONDON), "", "company's address"),
        (abroad(account="account:12345678", **LONDON), "bic", "needs its bank's BIC"),
        (abroad(bic="NWBK", **LONDON), "bic", "is no BIC"),
        (abroad(account=ACME, **SPLIT), "split", "in PLN"),
        (zloty(split="yes"), "vat", "VAT amount"),
        (zloty(**SPLIT | {"vat": "0.00"}), "vat", "VAT amount"),
        (zloty(**SPLIT | {"vat": "1230.01"}), "vat", "VAT amount"),
        (zloty(split="yes", vat="230.00"), "tax_id", "NIP"),
        (zloty(**SPLIT | {"tax_id": "DE136695976"}), "tax_id", "NIP"),
        (zloty(split="yes", vat="230.00", tax_id=NIP), "invoice", "invoice's number"),
        (zloty(**SPLIT | {"invoice": "7" * 36}), "invoice", "at most 35"),
        (zloty(**SPLIT | {"invoice": "7|TXT|x"}), "invoice", "misread /TXT/"),
        (zloty(title="/VAT/230/INV/7"), "title", "looks like /VAT/"),
        (zloty(ksef=KSEF, title="t" * 105), "title", "Cut 2 of"),
        (zloty(invoice="Счёт 7"), "invoice", "Latin letters"),
    ],
)
def test_what_a_bank_would_refuse_names_the_field_to_ask_for(unfit, field, why):
    with pytest.raises(Unfit, match=why) as refusal:
        fit(unfit, PAYERS)
    assert refusal.value.field == field


@pytest.mark.parametrize(
    ("fields", "title"),
    [
        ({"invoice": "FV 7/2027", "ksef": KSEF, "title": "toner"}, f"pay-1, {KSEF}, FV 7/2027, toner"),
        ({"invoice": "FV 7/2027", "title": "za FV 7/2027"}, "pay-1, za FV 7/2027"),
        ({"invoice": "7", "title": "17 desks"}, "pay-1, 7, 17 desks"),
        ({"ksef": KSEF, "title": "t" * 103}, f"{KSEF}, {'t' * 103}"),
        (SPLIT, "/VAT/230,00/IDC/5265877635/INV/FV 7/2027/TXT/pay-1"),
        (
            SPLIT | {"ksef": KSEF, "invoice": "1/VAT/27", "title": "re: toner and much paper"},
            f"/VAT/230,00/IDC/5265877635/INV/{KSEF}/TXT/pay-1, 1 VAT/27, re toner and ...",
        ),
        (
            {"title": "/VAT/230,00/IDC/5265877635/INV/FV 7/2027/TXT/toner"},
            "/VAT/230,00/IDC/5265877635/INV/FV 7/2027/TXT/pay-1, toner",
        ),
    ],
)
def test_the_title_has_the_invoices_numbers_and_our_reference_where_it_fits(fields, title):
    fitted = fit(zloty(**fields), PAYERS)
    assert transfer_title(fitted, "pay-1") == transfer_title(zloty(**fields), "pay-1") == title
    assert fit(fitted, PAYERS) == fitted


def test_an_elixir_file_has_a_record_for_each_transfer():
    ours = f'110,20270201,123000,11402004,0,"{OUR_PLN[2:]}","{POLISH[2:]}","Łąka \'Pod Lipą\' sp. z o.o."'
    assert records(zloty(title='Żółć "A|B"'), zloty(**SPLIT, ksef=KSEF)).decode("cp1250") == (
        f'{ours},"Lipa sp. z o.o.",0,10901014,"pay-1, Żółć \'A/B\'","","","51"\r\n'
        f'{ours},"Lipa sp. z o.o.",0,10901014,"/VAT/230,00/IDC/5265877635/INV/5265|'
        '877635-20250826-0100001AF629-AF/TXT|/pay-2, FV 7/2027","","","53"\r\n'
    )


@seed(1)
@settings(max_examples=60)
@given(*[st.text('aŻé"|,/VATX;„ \\', max_size=size) for size in (70, 140, 20)], st.booleans())
def test_no_text_breaks_an_elixir_record(payee, title, invoice, split):
    one = zloty(**(SPLIT if split else {}) | {"payee": f"x{payee}", "title": title, "invoice": f"1{invoice}"})
    with suppress(Unfit):
        (fields,) = csv.reader(records(one).decode("cp1250").splitlines())
        *full, last = fields[11].split("|")
        assert len(fields) == 15 and fields[6] == POLISH[2:]
        assert len(full) < 4 and {len(line) for line in full} <= {35} and 0 < len(last) <= 35
        assert "".join([*full, last]) == transfer_title(fit(one, PAYERS), "pay-1")


@pytest.mark.parametrize("version", ["09", "03"])
def test_pain_has_addresses_where_needed_split_payments_and_a_block_for_each_day(version):
    payer = EURO._replace(iban=OUR_PLN, currencies=(), format=f"pain.001.001.{version}")
    payments = [
        abroad(account=ACME, **LONDON),
        abroad(**LONDON),
        abroad(account="account:12345678", currency="USD", bic="CHASUS33", town="Reno", country="US"),
        zloty(**SPLIT),
        zloty(),
    ]
    transfers = [Transfer(f"pay-{n}", fit(one, [payer]), DAY) for n, one in enumerate(payments, 1)]
    transfers.append(transfers[-1]._replace(reference="pay-6", day=date(2027, 2, 2)))
    data = write_pain(transfers, payer, message_id="M", created=datetime(2027, 1, 29, tzinfo=UTC))

    schema(version).validate(data.decode())
    assert texts(data, "Cdtr/PstlAdr/*") == ["1 Cafe Row", "E1 6AN", "London", "GB", "Reno", "US"]
    assert texts(data, "Dbtr/PstlAdr/*") == ["Prosta", "1", "00-001", "Lodz", "PL"] * 2
    assert "CHASUS33" in texts(data, "CdtrAgt/FinInstnId/*") and texts(data, "CtgyPurp/Cd") == ["VATX"]
    assert texts(data, "Ustrd")[3].startswith("/VAT/230,00/")
    assert texts(data, "ReqdExctnDt" + "/Dt" * (version == "09")) == ["2027-02-01"] * 4 + ["2027-02-02"]


def test_a_code_beyond_the_eea_needs_the_bic():
    swiss, albanian = "CH9300762011623852957", "AL47212110090000000235698741"
    assert qr_content(abroad(), "pay-1").split("\n")[4].startswith("NWBKGB2L")
    assert qr_content(abroad(account=swiss), "pay-1") is None
    for account in (swiss, albanian):
        assert qr_content(abroad(account=account, bic="UBSWCHZH"), "pay-1").split("\n")[4] == "UBSWCHZH"
    assert qr_content(zloty(**SPLIT), "pay-1") is None


@pytest.mark.parametrize(
    ("currency", "due", "paid"),
    [
        ("EUR", "2027-02-01", "2027-02-01"),
        ("EUR", "2027-03-29", "2027-03-25"),  # Easter Monday, and TARGET closes on Good Friday too
        ("PLN", "2027-03-29", "2027-03-26"),
        ("EUR", "2027-05-03", "2027-05-03"),
        ("PLN", "2027-05-03", "2027-04-30"),
        ("PLN", "2028-01-02", "2027-12-31"),
        ("GBP", "2027-08-30", "2027-08-27"),
        ("USD", "2027-11-25", "2027-11-24"),
        ("JPY", "2027-12-31", "2027-12-30"),
        ("XOF", "2027-02-07", "2027-02-05"),  # of no single country
    ],
)
def test_a_closed_day_is_paid_on_the_banking_day_before(currency, due, paid):
    assert days.pay_day(abroad(currency=currency, due=due)) == paid


def payers(tmp_path, toml):
    (path := tmp_path / "signoff.toml").write_text(toml)
    return [account.payer for account in read_config(path).payment.accounts]


def test_an_account_with_no_currencies_takes_what_the_others_cant(tmp_path):
    rest = f'[[payment.accounts]]\nname = "Example"\niban = "{OUR_PLN[2:]}"\n'
    other, elixir, euro = found = payers(tmp_path, rest + ACCOUNTS)
    assert euro.address == Address("Lodz", "PL", "Prosta", "1", "00-001")
    payments = (zloty(), abroad(), zloty(account=ACME), abroad(currency="GBP"))
    assert [payer_for(found, one) for one in payments] == [elixir, euro, other, other]


@pytest.mark.parametrize(
    ("right", "wrong", "error"),
    [
        (OUR_PLN, OUR_PLN[:-1] + "0", r"accounts\[1\].iban: That IBAN's check digits"),
        (OUR_PLN, "account:1", r"accounts\[1\].iban: must be an IBAN"),
        (OUR_PLN, OUR_EUR, r"accounts\[1\]: the format elixir is for PLN alone"),
        ('["PLN"]', '["PLN", "GBP"]', "elixir is for PLN alone"),
        ('["PLN"]\nformat = "elixir"', '["usd"]', "accounts 1 and 2 both pay USD"),
        ('"elixir"', '"mt101"', r"accounts\[1\].format: .*'elixir'"),
        ('"PL" }', '"Poland" }', "address.country: Give the country as two letters"),
        (', town = "Łódź"', "", "address.town: is required"),
        ("Example", "Пример", "name: Banks don't take"),
    ],
)
def test_a_wrong_account_stops_the_start_with_its_place(tmp_path, right, wrong, error):
    with pytest.raises(SetupError, match=error):
        payers(tmp_path, ACCOUNTS.replace(right, wrong))
