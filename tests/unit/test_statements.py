from contextlib import suppress
from datetime import date
from decimal import Decimal

import mt940
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flows.payment.bank import wording
from flows.payment.bank.statements import read_statement
from flows.text import Refusal

DE, PL = "DE89370400440532013000", "PL61109010140000071219812874"
DEBIT = ":61:2701040104D1500,00NTRFNONREF"


def camt_text(*entries, statement_id="1"):
    return (
        '<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.08"><BkToCstmrStmt><Stmt>'
        f"<Id>{statement_id}</Id><Acct><Id><IBAN>{PL}</IBAN></Id></Acct>{''.join(entries)}"
        "</Stmt></BkToCstmrStmt></Document>"
    )


def camt(*entries, **options):
    return read_statement(camt_text(*entries, **options).encode())


def booking(*members, amount="1500.00", currency="EUR", direction="DBIT", status="<Cd>BOOK</Cd>", more=""):
    return (
        f'<Ntry><Amt Ccy="{currency}">{amount}</Amt><CdtDbtInd>{direction}</CdtDbtInd><Sts>{status}</Sts>'
        f"<BookgDt><Dt>2027-01-04</Dt></BookgDt>{more}<NtryDtls>{''.join(members)}</NtryDtls></Ntry>"
    )


def member(end_to_end_id="NOTPROVIDED", title="", more=""):
    return (
        f"<TxDtls><Refs><EndToEndId>{end_to_end_id}</EndToEndId></Refs>{more}<RltdPties>"
        f"<DbtrAcct><Id><IBAN>{PL}</IBAN></Id></DbtrAcct><Cdtr><Pty><Nm>Acme</Nm></Pty></Cdtr>"
        f"<CdtrAcct><Id><IBAN>{DE}</IBAN></Id></CdtrAcct></RltdPties><RmtInf><Ustrd>{title}</Ustrd></RmtInf></TxDtls>"
    )


def instructed(amount, currency="EUR"):
    return f'<AmtDtls><InstdAmt><Amt Ccy="{currency}">{amount}</Amt></InstdAmt></AmtDtls>'


def page(*lines, opening="F", currency="EUR"):
    fields = [
        ":20:S",
        f":25:{PL}",
        ":28C:1",
        f":60{opening}:C270101{currency}0,",
        *lines,
        f":62F:C270105{currency}0,",
    ]
    return "\n".join([*fields, "-\n"]).replace("\n", "\r\n")


def swift(*lines, **options):
    return read_statement(page(*lines, **options).encode())


def facts(entries):
    return [(entry.references, f"{entry.amount} {entry.currency}") for entry in entries]


def test_a_camt_debit_is_read_in_full():
    (entry,) = camt(booking(member("PAY-12", "replaces pay-11")))
    assert facts([entry]) == [(("pay-12",), "1500.00 EUR")]
    assert (entry.debit, entry.returned, entry.account, entry.booked) == (True, False, DE, date(2027, 1, 4))
    assert entry.description == "Acme replaces pay-11"


def test_each_member_of_a_batch_has_its_own_amount_and_currency():
    members = [
        member("pay-12-2", more='<Amt Ccy="PLN">100.00</Amt>'),
        member("pay-12-3", more=instructed("10.00")),
    ]
    assert facts(camt(booking(*members, amount="143.00", currency="PLN"))) == [
        (("pay-12-2",), "100.00 PLN"),
        (("pay-12-3",), "10.00 EUR"),
    ]


def test_a_batch_without_its_members_amounts_settles_none_of_them():
    assert facts(camt(booking(member("pay-1"), member("pay-2")))) == [((), "1500.00 EUR")]


@pytest.mark.parametrize(
    ("booked", "details"),
    [
        ({"amount": "6450.00", "currency": "PLN"}, '<Amt Ccy="PLN">6450.00</Amt>' + instructed("1500.00")),
        ({"amount": "1505.00"}, '<Amt Ccy="EUR">1505.00</Amt>' + instructed("1500.00") + "<Chrgs/>"),
    ],
)
def test_exchange_and_charges_leave_the_instructed_amount(booked, details):
    assert facts(camt(booking(member("pay-1", more=details), **booked))) == [(("pay-1",), "1500.00 EUR")]


@pytest.mark.parametrize("status", ["PDNG", "<Cd>PDNG</Cd>", "<Cd>INFO</Cd>"])
def test_only_booked_entries_count(status):
    assert camt(booking(member("pay-1"), status=status)) == []


@pytest.mark.parametrize(
    ("on_booking", "on_member", "returned"),
    [
        ("<RvslInd>true</RvslInd>", "", True),
        ("<BkTxCd><Domn><Fmly><SubFmlyCd>RRTN</SubFmlyCd></Fmly></Domn></BkTxCd>", "", True),
        ("", "<RtrInf><Rsn><Cd>AC04</Cd></Rsn></RtrInf>", True),
        ("", "", False),
    ],
)
def test_a_camt_credit_is_a_return_only_if_the_bank_says_so(on_booking, on_member, returned):
    (entry,) = camt(booking(member("pay-1", more=on_member), direction="CRDT", more=on_booking))
    assert (entry.debit, entry.returned) == (False, returned)
    assert entry.account == DE or not returned


@pytest.mark.parametrize(
    ("title", "references"),
    [
        ("PAY-12, 3 chairs", ("pay-12",)),
        ("pay-123", ("pay-123",)),
        ("pay-12-3 and pay-7.", ("pay-12-3", "pay-7")),
        ("prepay-12 pay-12a pay-12-3x pay-1-2-3 pay-012 pay 12", ()),
    ],
)
def test_a_reference_in_a_title_is_taken_whole_or_not_at_all(title, references):
    assert camt(booking(member(title=title)))[0].references == references
    assert swift(DEBIT, f":86:{title}")[0].references == references


@pytest.mark.parametrize(
    ("details", "references", "account"),
    [
        (
            f"116?00SEPA?20EREF+pay-12?21SVWZ+3 chairs, not pay-11?31{DE[:9]}\n{DE[9:]}?32Acme",
            ("pay-12",),
            DE,
        ),
        ("116?00SEPA?20EREF+NOTPROVIDED?21SVWZ+pay-1?2\n223, ink?32pay-9 Ltd", ("pay-123",), None),
        (f"020\n:86:020~00VE02\n~20PAY-12\n~21\n~29{PL[2:]}\n~3010901014\n~32ACME", ("pay-12",), PL),
        (f"020<00PRZELEW<20pay-12, ink<38{PL}", ("pay-12",), PL),
        (f"/ER\nEF/pay-1\n2//CNTP/{DE}/COBADEFF/Acme//REMI/USTD//pay-11/", ("pay-12",), DE),
        (f"/TRTP/SEPA/IBAN/{DE}/NAME/Acme/REMI/pay-12, ink/EREF/NOTPROVIDED", ("pay-12",), DE),
        (f"944 PRZELEW; NA RACH.: \n{PL[2:]}; DLA: ACME; TYT.: PAY-12 \n3 SZT; TNR: 1", ("pay-12",), PL),
        ("EREF+pay-12 SVWZ+not pay-11", ("pay-12",), None),
        (f"invoice\npay-12 to {DE} at 10\n:12:00", ("pay-12",), None),
        ("pay-12\n3 chairs", (), None),
        ("pay-12\n-3 chairs", (), None),
    ],
)
def test_mt940_dialects_give_the_reference_and_only_a_labelled_account(details, references, account):
    (entry,) = swift(DEBIT, f":86:{details}")
    assert (entry.references, entry.account) == (references, account)


def test_spaces_that_pad_every_line_change_nothing():
    text = page(DEBIT, ":86:" + "x" * 54 + " pay-12", "3, chairs")
    padded = read_statement(text.replace("\r\n", "  \r\n").encode())
    assert padded == read_statement(text.encode())
    assert padded[0].references == ("pay-123",)


def test_a_description_is_one_line_without_hidden_characters():
    assert swift(DEBIT, ":86:ink \u202eand", "paper")[0].description == "ink and paper"


def test_the_statement_line_can_carry_the_reference():
    assert swift(":61:270104DN1500,NTRFPAY-12//B1", ":86:not pay-11")[0].references == ("pay-12",)


@given(st.integers(0, 70), st.sampled_from(["pay-12", "pay-123", "pay-12-3"]), st.sampled_from([" ", ", "]))
def test_a_reference_survives_a_wrap_at_any_place(padding, reference, gap):
    def cut(text, width):
        return [text[start : start + width] for start in range(0, len(text), width)]

    title = f"{'x' * padding} {reference}{gap}3 chairs"
    numbered = "116?00SEPA" + "".join(f"?2{index}{part}" for index, part in enumerate(cut(title, 27)))
    for details in (title, numbered, f"/NAME/Acme/REMI/{title}"):
        assert swift(DEBIT, *cut(f":86:{details}", 65))[0].references == (reference,)


@pytest.mark.parametrize(
    ("line", "details", "debit", "returned"),
    [
        ("D5,NTRF", "ink", True, False),
        ("RD5,NTRF", "ink", False, True),
        ("RC5,NTRF", "ink", True, False),
        ("C5,NRTI", "ink", False, True),
        ("CR5,NTRF", "159?00SEPA?20EREF+pay-1", False, True),
        ("C5,NTRF", "/RTRN/AC04/EREF/pay-1", False, True),
        ("C5,NTRF", "020~00ZWROT PRZELEWU~20pay-1", False, True),
        ("C5,NTRF", "020~00PRZELEW~20zwrot kaucji pay-1", False, False),
    ],
)
def test_an_mt940_credit_is_a_return_only_if_the_bank_says_so(line, details, debit, returned):
    (entry,) = swift(f":61:270104{line}NONREF", f":86:{details}")
    assert (entry.debit, entry.returned) == (debit, returned)


@pytest.mark.parametrize(
    "details", ["pay-1 /OCMT/EUR350,00/", "944 X; TYT.: pay-1; WALUTA: EUR; KWOTA: 350,00; KURS: 4,3"]
)
def test_mt940_gives_the_original_amount_after_an_exchange(details):
    assert facts(swift(DEBIT, f":86:{details}", currency="PLN")) == [(("pay-1",), "350.00 EUR")]


@pytest.mark.parametrize(
    ("dates", "booked"), [("2612310102", date(2027, 1, 2)), ("270230", date(2027, 2, 28))]
)
def test_a_booking_day_finds_its_year(dates, booked):
    assert swift(f":61:{dates}D5,NTRFNONREF")[0].booked == booked


def test_an_entry_keeps_its_fingerprint_in_an_overlapping_statement():
    ours, other = booking(member("pay-1")), booking(member("pay-2"))
    assert camt(ours)[0].fingerprint == camt(other, ours, statement_id="2")[1].fingerprint
    assert (
        swift(DEBIT, ":86:ink")[0].fingerprint == swift(DEBIT, ":86:pens", DEBIT, ":86:i\nnk")[1].fingerprint
    )
    assert len(read_statement((page(DEBIT) * 2).encode())) == 1


def test_a_double_debit_stays_two_entries_even_across_pages():
    two_pages = page(DEBIT) + page(DEBIT, opening="M")
    for entries in (
        camt(*[booking(member("pay-1"))] * 2),
        swift(DEBIT, DEBIT),
        read_statement(two_pages.encode()),
    ):
        assert len({entry.fingerprint for entry in entries}) == 2


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no statement"),
        ("payee,amount", "no statement"),
        ("<Document/>", "no statement"),
        (camt_text(booking())[:-9], "damaged"),
        ('<!DOCTYPE a [<!ENTITY b "c">]>' + camt_text(), "damaged"),
        (camt_text(booking(amount="NaN")), "Entry 1"),
        (camt_text(booking(direction="")), "Entry 1"),
        (page(DEBIT, ":86:pay-123").partition("3\r\n:62")[0], "cut off"),
        (page(":61:271304D5,NTRF"), "damaged"),
        (page(":61:270104D1.500,00NTRF"), "damaged"),
        (page(":61:270104D1.500NTRF"), "damaged"),
    ],
)
def test_what_is_not_a_whole_statement_is_refused(text, reason):
    with pytest.raises(Refusal, match=reason):
        read_statement(text.encode())


@given(st.sampled_from([page(DEBIT, ":86:116?20EREF+pay-1"), camt_text(booking(member("pay-1")))]), st.data())
def test_a_spoiled_statement_is_read_or_refused(text, data):
    start = data.draw(st.integers(0, len(text)))
    spoiled = (
        text[:start]
        + data.draw(st.text("0:,<>/?\nD", max_size=3))
        + text[start + data.draw(st.integers(0, 9)) :]
    )
    with suppress(Refusal):
        assert all(entry.amount >= 0 for entry in read_statement(spoiled.encode()))


def test_public_mt940_samples_agree_with_another_reader(outside_data):
    samples = list((outside_data / "statements/mt940").iterdir())
    assert samples
    for sample in samples:
        theirs = [
            # The other reader takes a reversed credit for a credit.
            (data["amount"].amount * (-1 if data["status"] == "RC" else 1), data["amount"].currency)
            for data in (each.data for each in mt940.parse(str(sample)))
        ]
        ours = read_statement(sample.read_bytes())
        debited = (each.amount + (each.fee[0] if each.fee else 0) for each in ours)
        signed = (-gross if each.debit else each.amount for each, gross in zip(ours, debited, strict=True))
        assert [(amount, each.currency) for amount, each in zip(signed, ours, strict=True)] == theirs


@pytest.mark.parametrize(
    ("name", "amounts"),
    [
        ("v2.minimal", ["8.85"]),
        ("v2.five.decimals", ["8.85"]),
        ("v2.multi.statement", ["8.85", "7"]),
        ("v4", ["8.85"]),
        ("v8", ["8.85"]),
    ],
)
def test_public_camt_samples_are_read(outside_data, name, amounts):
    entries = read_statement((outside_data / f"statements/camt/camt053.{name}.xml").read_bytes())
    assert [(entry.amount, entry.currency) for entry in entries] == [
        (Decimal(each), "EUR") for each in amounts
    ]


@pytest.mark.parametrize(
    "line", ["1500,00  NTRFPAY-1", "1500.00NTRFPAY-1", "1500,00NPAY-1//B", "1500,Spay-1"]
)
def test_statement_lines_that_bend_the_standard_are_read(line):
    (entry,) = swift(f":61:270104D{line}")
    assert (entry.references, entry.amount) == (("pay-1",), 1500)


@pytest.mark.parametrize(
    ("line", "amount"),
    [("D1505,", 1500), ("RD1495,", 1500), ("D1500,", 1500), ("D1495,", 1495), ("D1600,", 1600)],
)
def test_an_mt940_fee_is_kept_apart_if_it_explains_the_difference(line, amount):
    (entry,) = swift(f":61:270104{line}NTRF", "/OCMT/EUR1500,//CHGS/EUR5,/")
    assert (entry.amount, entry.fee) == (amount, (5, "EUR"))


@pytest.mark.parametrize(("included", "amount"), [("true", 1500), ("false", 1505)])
def test_a_camt_fee_is_kept_apart_if_the_bank_says_that_it_is_included(included, amount):
    fee = f'<Chrgs><Rcrd><Amt Ccy="EUR">5</Amt><ChrgInclInd>{included}</ChrgInclInd></Rcrd></Chrgs>'
    own = '<Amt Ccy="EUR">1505</Amt>'
    for details, more in ((own + fee, ""), (own, fee), ("", fee)):
        (entry,) = camt(booking(member("pay-1", more=details), amount="1505", more=more))
        assert (entry.amount, entry.fee) == (amount, (5, "EUR"))


@pytest.mark.parametrize("encoding", ["cp852", "iso8859-2", "cp1250", "utf-8"])
def test_polish_banks_encodings_give_the_same_entry(encoding):
    text = page(DEBIT, ":86:020~20pay-12, Opłata za usługę~21i książki~32Śląska Spółka Akcyjna")
    assert read_statement(text.encode(encoding)) == read_statement(text.encode())


@given(st.integers(0, 70))
def test_a_files_ids_survive_a_wrap_at_any_place(padding):
    ids = ("0123456789abcdef01234567-12", "SIGNOFF-3-0A1B2C3D4E")
    words = f"{'x' * padding} KREF+{ids[0].upper()} {ids[1]} SVWZ+x"
    numbered = "191" + "".join(f"?2{n}{words[27 * n :][:27]}" for n in range(6))
    for details in (words, numbered):
        lines = [f":86:{details}"[start:][:65] for start in range(0, len(details) + 4, 65)]
        assert swift(DEBIT, *lines)[0].batch_ids == ids


@pytest.mark.parametrize(
    ("ours", "theirs", "same"),
    [
        ("Opłata FV 17/2027", "ACME OPLATA FV17-2027 x", True),
        ("invoice 1", "invoice 17", False),
        ("1/2027", "FV 11/2027", False),
        ("1/12", "11/2", False),
        ("7", "7", False),
    ],
)
def test_a_title_is_known_in_a_banks_spelling_but_not_inside_another_number(ours, theirs, same):
    assert wording.holds(wording.squeezed(theirs), wording.squeezed(ours)) == same


def test_the_samples_in_cp852_and_with_one_sum_are_read(outside_data):
    (entry,) = read_statement((outside_data / "made-up/statement-cp852.sta").read_bytes())
    assert entry.description == "ACME SPÓŁKA AKCYJNA pay-12, Opłata za fakturę 17"
    summed = read_statement((outside_data / "statements/camt/batch-booked.xml").read_bytes())[0]
    assert (summed.amount, summed.references, summed.batch_ids) == (Decimal("4753.74"), (), ())
    with pytest.raises(Refusal):
        read_statement((outside_data / "statements/camt/camt053.v2.wrong.xml").read_bytes())
