import re
import zipfile
from collections import defaultdict
from contextlib import suppress
from datetime import date
from decimal import Decimal
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from openpyxl.styles import Font

from flows.payment.rails.bank import BankRail
from flows.payment.reading.batch import Rules, read_batch
from flows.sheets import write_csv
from flows.text import Refusal
from tests.invoices import KSEF_NUMBER

DE, PL = "DE89370400440532013000", "PL61109010140000071219812874"
TODAY = date(2027, 1, 7)
ON_FILE = "account:on file"
HEADER = ["Payee", "Account", "Amount", "Title"]
ACME, BETA = ["Acme", DE, 100.5, "ink"], ["Beta", PL, 20, "FV 17"]


def read(data, name):
    everyone_on_file = defaultdict(lambda: ON_FILE)
    return read_batch(data, name, Rules("EUR", TODAY, everyone_on_file, dict)).rows


def from_csv(*lines, encoding="utf-8"):
    return read("\r\n".join(lines).encode(encoding), "payments.csv")


def workbook(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


def from_xlsx(book, edit_sheet=lambda xml: xml):
    saved, edited = BytesIO(), BytesIO()
    book.save(saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(edited, "w") as target:
        for name in source.namelist():
            target.writestr(
                name, edit_sheet(source.read(name)) if "worksheets/" in name else source.read(name)
            )
    return read(edited.getvalue(), "payments.xlsx")


def amounts(rows):
    return [f"{row.payment['amount']} {row.payment['currency']}" for row in rows]


@pytest.mark.parametrize("encoding", ["cp1250", "utf-8-sig", "utf-16"])
def test_a_file_from_polish_excel_keeps_its_letters_and_row_numbers(encoding):
    rows = from_csv(
        "sep=;",
        "Przelewy na styczeń;;;;",
        ";;;;",
        "Lp.;Tytuł przelewu;Kwota (zł);Nr rachunku;Nazwa odbiorcy",
        '1;"Usługi; część 1";1 500,50;61 1090 1014 0000 0712 1981 2874;Żółć sp. z o.o.',
        "",
        "2;Śruby;20;;Łąka",
        "3;;;;",
        ";Razem:;1 520,50;;",
        encoding=encoding,
    )
    assert [(number, *payment.values()) for number, payment in rows] == [
        (4, "1500.50", "PLN", "Żółć sp. z o.o.", PL, "Usługi; część 1"),
        (6, "20.00", "PLN", "Łąka", ON_FILE, "Śruby"),
    ]


def test_a_cell_on_two_lines_is_one_row():
    rows = from_csv("payee,amount,title", 'Acme,5,"ink\nand paper"', "Beta,6,")
    assert [(number, payment["title"]) for number, payment in rows] == [(2, "ink and paper"), (3, "")]


def test_the_iban_column_wins_over_an_account_in_the_books():
    (row,) = from_csv("Account,Supplier,IBAN,Net,Gross", f'4010,Acme,="{DE}",100,123')
    assert (row.payment["account"], row.payment["amount"]) == (DE, "123.00")


def test_a_currency_comes_from_its_column_or_the_amount_or_the_default():
    rows = from_csv("payee;amount;currency", "A;5;usd", "B;6 zł;", "C;7;", "D;$8;CAD")
    assert amounts(rows) == ["5.00 USD", "6.00 PLN", "7.00 EUR", "8.00 CAD"]


@pytest.mark.parametrize(
    ("doubtful", "proof"), [("1.500", "12,50"), ("1,500", "12.50"), ("1.500", "2.000.000")]
)
def test_another_amount_can_prove_the_thousands_mark(doubtful, proof):
    assert amounts(from_csv("payee;amount", f"A;{doubtful}", f"B;{proof}"))[0] == "1500.00 EUR"


@pytest.mark.parametrize("others", [[], ["B;20"], ["B;12.50"], ["B;12.50", "C;12,50"]])
def test_an_amount_in_doubt_is_refused_without_such_proof(others):
    with pytest.raises(Refusal, match=r"Row 2, cell B2: 1\.500 can be read in more than one way"):
        from_csv("payee;amount", "A;1.500", *others)


@pytest.mark.parametrize(
    "total",
    [
        "Total,,,30,",
        ",,,30,",
        ",SUMA:,,30,",
        ",,Total,30,",
        ",,,30,Razem do zapłaty",
        "Total (EUR),,,30,",
        "Total,,,,",
    ],
)
def test_a_total_is_never_a_payment(total):
    rows = from_csv("payee,account,currency,amount,title", f"A,{DE},,10,", f"B,{DE},,20,", total)
    assert amounts(rows) == ["10.00 EUR", "20.00 EUR"]


def test_subtotals_and_totals_by_currency_are_checked_and_left_out():
    lines = [
        "A,10,EUR",
        "Subtotal,10,EUR",
        "B,5,EUR",
        "C,7,PLN",
        "Subtotal,5,EUR",
        "Total EUR,15,",
        "Total,7,PLN",
    ]
    assert amounts(from_csv("payee,amount,currency", *lines)) == ["10.00 EUR", "5.00 EUR", "7.00 PLN"]


def test_a_firm_called_total_is_a_payee():
    rows = from_csv("payee,account,amount", f"Total,{DE},10", "Total Energies,,20", f"A,{DE},5")
    assert [row.payment["payee"] for row in rows] == ["Total", "Total Energies", "A"]


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["payee,amount", "A,10", "B,20", "Total,31"], "Row 4, cell B4: .* add up to 30.00 EUR"),
        (["payee,amount", "A,10", "B,20", "Total for May,30"], "Row 4 looks like a total"),
        (["payee,amount", "A,10", ",10", "B,5"], "cell A3: The payee's name is missing"),
        (["payee,amount", "A,10", "B,"], "cell B3: The amount is missing"),
        (["payee,amount", "A,-10"], "cell B2: The amount must be more than zero"),
        (["payee,amount,iban", f"A,1,{DE[:-1]}1"], "cell C2: That IBAN's check digits"),
        (["payee;amount;iban", "A;1;6,1109E+25"], "cell C2: .* lost digits"),
        (["payee,amount,title", "A,1,#N/A"], "cell C2: .* error #N/A"),
        (["payee,amount,currency", "A,1,BTC"], "cell C2: BTC is not a currency"),
        (["payee,amount (EUR)", "A,5 zł"], "different currencies"),
        (["payee,amount", "A,1500,50"], "cell B2: A comma seems to have cut 1500,50"),
        (["payee,amount,title", "A,1500,50,"], "cut 1500,50"),
        (["payee,amount,title", "A,1500,50"], "cell B2: A comma seems to have cut 1500,50"),
        (["payee,amount,title", "A,20.00,ink", "B,1,500.00"], "cell B3: A comma seems to have cut 1,500.00"),
        (["payee,amount,title", "A,1 500,5 EUR"], "cut 1 500,5 EUR"),
        (["payee,amount,title", "A,1.500,50"], "cut 1.500,50"),
        (["payee,amount,title,note", "A,1,500,000"], "cut 1,500"),
        (["payee,amount,title", "A,1,500", "B,20"], "cut 1,500"),
        (["payee,amount,title", "A,15,ink, paper"], "cell D2: This cell has no heading"),
        (["payee,amount,title", 'A,15,"ink', "B,20,paper"], "quotation mark"),
        (["payee,amount,where", f"A,15,{DE}"], "cell C2: .* name its column Account"),
        (["payee,amount,money", "A,15,USD"], "cell C2: .* name its column Currency"),
        (["Payments in USD,", "payee,amount", "A,15"], "row 1 mentions USD"),
        (["payee,amount,total", "A,10,12"], "B1 and C1 mean the same"),
        ([f"A,{DE},15"], "no header row"),
        ([""], "no header row"),
        (["payee,amount"], "no payments"),
    ],
)
def test_a_bad_or_doubtful_row_refuses_the_file(lines, reason):
    with pytest.raises(Refusal, match=reason):
        from_csv(*lines)


def test_a_file_holds_up_to_ten_thousand_payments():
    assert len(from_csv("payee,amount", *["A,1"] * 10_000)) == 10_000
    with pytest.raises(Refusal, match="up to 10000"):
        from_csv("payee,amount", *["A,1"] * 10_001)


def test_a_workbook_keeps_its_row_numbers_and_loses_its_float_noise():
    book = workbook(
        ["January"], [], HEADER, ["A", DE, 0.1 + 0.2, 17], [], ["B", None, 10100.1 - 10000, date(2027, 1, 2)]
    )
    assert [(number, *payment.values()) for number, payment in from_xlsx(book)] == [
        (4, "0.30", "EUR", "A", DE, "17"),
        (6, "100.10", "EUR", "B", ON_FILE, "2027-01-02"),
    ]


@pytest.mark.parametrize(
    ("number_format", "currency"),
    [
        ('#,##0.00\\ "zł"', "PLN"),
        ("#,##0.00\\ \\z\\ł", "PLN"),
        ("[$£-809]#,##0.00;[Red]-#,##0.00", "GBP"),
        ("#,##0.00 [$CHF]", "CHF"),
        ('_("$"* #,##0.00_)', "USD"),
        ("_-* #,##0.00\\ _z_ł_-", "EUR"),
        ("[$-415]0.00", "EUR"),
    ],
)
def test_a_number_format_gives_the_currency_that_it_shows(number_format, currency):
    book = workbook(HEADER, ACME)
    book.active["C2"].number_format = number_format
    assert amounts(from_xlsx(book)) == [f"100.50 {currency}"]


def test_a_formula_counts_by_its_saved_result():
    book = workbook(HEADER, ["Acme", DE, "=2*21"], ["Total", None, "=SUM(C2:C2)"])
    assert amounts(from_xlsx(book, lambda xml: re.sub(rb"<v ?/>|<v></v>", b"<v>42</v>", xml))) == [
        "42.00 EUR"
    ]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (["Acme", DE, "=2*21"], "C2: This formula has no result"),
        (["=Y1", "=Z1", "=X1"], "C2: This formula has no result"),
        (["Acme", "=Z1", 5], "B2: This formula has no result"),
        (["Acme", 6.1109010140000071e25, 5], "B2: .* lost digits"),
        (["Acme", DE, 100 / 3], "C2: .* too many decimals"),
        (["Acme", DE, 1.005], "C2: .* too many decimals"),
        (["Acme", DE, date(2027, 5, 1)], "C2: I can't read 2027-05-01"),
        (["Acme", DE, True], "C2: I can't read"),
    ],
)
def test_a_cell_that_the_spreadsheet_spoiled_is_refused(row, reason):
    with pytest.raises(Refusal, match=reason):
        from_xlsx(workbook(HEADER, row))


def test_hidden_and_struck_out_payments_are_neither_sent_nor_skipped():
    hidden_row, hidden_column, struck = (workbook(HEADER, ACME, BETA) for _ in range(3))
    hidden_row.active.row_dimensions[3].hidden = True
    hidden_column.active.column_dimensions["B"].hidden = True
    struck.active["A3"].font = Font(strike=True)
    for book, reason in [
        (hidden_row, "C3: .* hidden"),
        (hidden_column, "B2: .* hidden"),
        (struck, "A3: .* struck"),
    ]:
        with pytest.raises(Refusal, match=reason):
            from_xlsx(book)


def test_a_merged_currency_does_not_turn_into_the_default():
    book = workbook(["Payee", "Amount", "Currency"], ["A", 5, "PLN"], ["B", 6])
    book.active.merge_cells("C2:C3")
    with pytest.raises(Refusal, match="C3: This cell is merged"):
        from_xlsx(book)


def test_payments_come_from_the_one_visible_sheet_that_has_them():
    book = workbook(["Notes"])
    for name, row in [("May", ACME), ("June", BETA)]:
        book.create_sheet(name).append(HEADER)
        book[name].append(row)
    with pytest.raises(Refusal, match="Several sheets hold payments: May, June"):
        from_xlsx(book)
    book["May"].sheet_state = "hidden"
    assert amounts(from_xlsx(book)) == ["20.00 EUR"]


def test_a_wrong_stated_size_cuts_no_row_off():
    rows = from_xlsx(workbook(HEADER, ACME, BETA), lambda xml: xml.replace(b'ref="A1:D3"', b'ref="A1:D2"'))
    assert amounts(rows) == ["100.50 EUR", "20.00 EUR"]


def test_a_damaged_workbook_is_refused():
    with pytest.raises(Refusal, match="damaged"):
        from_xlsx(workbook(HEADER, ACME), lambda xml: xml[:-40])


@settings(max_examples=30)
@given(st.lists(st.integers(1, 10**9), min_size=1, max_size=5), st.sampled_from(["en", "pl"]))
def test_a_file_that_we_wrote_is_read_back_exactly(cents, language):
    rows = [['Acme; "A", B', PL[2:], Decimal(each).scaleb(-2), "ink"] for each in cents]
    found = read(write_csv(HEADER, rows, language), "payments.csv")
    assert [(each["payee"], each["account"], Decimal(each["amount"])) for _number, each in found] == [
        (payee, PL, amount) for payee, _account, amount, _title in rows
    ]


@given(st.lists(st.sampled_from([",", ";", "\n", '"', "A", "Total", "5", "1.500", "zł", DE]), max_size=12))
def test_any_csv_is_refused_or_holds_whole_payments(pieces):
    with suppress(Refusal):
        for _number, payment in from_csv("payee,amount,account", "".join(pieces)):
            assert payment["payee"] and Decimal(payment["amount"]) > 0


@pytest.mark.parametrize(
    "line", ["A,1500.00,50", '"A","1500","50"', "A,1500,2027", "A,1500,17/2027", "A,1500,2 chairs"]
)
def test_a_title_that_cannot_be_the_rest_of_the_amount_is_a_title(line):
    (row,) = from_csv("payee,amount,title", line)
    assert (row.payment["amount"], row.payment["title"]) == ("1500.00", line.split(",")[2].strip('"'))


@pytest.mark.parametrize(
    ("line", "cell"),
    [("5,Beta,,ink", "C2"), (f"5,Бета,{DE},ink", "B2"), (f"5,Acme,{DE},🙂", "D2"), ("5,A,account:#1,", "C2")],
)
def test_what_the_register_lacks_or_a_bank_refuses_is_named_by_its_cell(line, cell):
    with pytest.raises(Refusal, match=f"Row 2, cell {cell}"):
        read_batch(
            f"amount,payee,account,title\n{line}".encode(),
            "a.csv",
            Rules("EUR", TODAY, {"acme": DE}, BankRail().fit),
        )


def test_a_polish_list_of_invoices_keeps_every_column_that_a_payment_has_and_names_the_rest():
    header = "Lp.;Kontrahent;NIP;Adres;Nr dokumentu;Termin płatności;Brutto;Kwota VAT;MPP;Nr KSeF;Uwagi;Puste"
    lipa = (
        f"1;Lipa;526-587-76-35;Leśna 4, 90-001 Łódź;FV 7;01.02.2027;1230,00;230,00;TAK;{KSEF_NUMBER};pilne;"
    )
    data = "\n".join([header, lipa, "2;Klon;;;FV 8;04.01.2027;50,00;;nie;;;"]).encode("cp1250")
    batch = read_batch(data, "a.csv", Rules("PLN", TODAY, defaultdict(lambda: PL), dict))

    common = {"currency": "PLN", "account": PL}
    assert [row.payment for row in batch.rows] == [
        common
        | {"amount": "1230.00", "payee": "Lipa", "title": "FV 7", "invoice": "FV 7", "due": "2027-02-01"}
        | {"split": "yes", "vat": "230.00", "tax_id": "PL5265877635", "ksef": KSEF_NUMBER}
        | {"street": "Leśna 4", "postcode": "90-001", "town": "Łódź"},
        common | {"amount": "50.00", "payee": "Klon", "title": "FV 8", "invoice": "FV 8"},
    ]
    assert batch.unused == ["Uwagi"]


def test_a_workbook_gives_its_dates_flags_and_computed_vat():
    header = [*HEADER, "Due date", "Split payment", "VAT", "Address", "City", "Country", "SWIFT"]
    row = [*ACME, date(2027, 2, 1), True, 18.792682, "Waldweg 2", "Köln", "Germany", "COBADEFF"]
    ((_row, payment),) = from_xlsx(workbook(header, row))
    assert {*[*payment.values()][5:]} == {"2027-02-01", "18.79", "yes", "Waldweg 2", "Köln", "DE", "COBADEFF"}


@pytest.mark.parametrize(
    ("heading", "cell"), [("Due", "01/02/2027"), ("VAT", "23%"), ("NIP", "123"), ("Address", "Waldweg 2")]
)
def test_a_doubtful_optional_cell_refuses_the_file_by_its_name(heading, cell):
    with pytest.raises(Refusal, match="cell C2"):
        from_csv(f"Payee;Amount;{heading}", f"Acme;5;{cell}")


@pytest.mark.parametrize(("plain", "first"), [("15/03/2027", "2027-02-01"), ("03/15/2027", None)])
def test_one_date_shows_which_way_round_the_others_are(plain, first):
    rows = from_csv("Payee;Amount;Due", "Acme;5;01/02/2027", f"Beta;6;{plain}")
    assert [row.payment.get("due") for row in rows] == [first, "2027-03-15"]
