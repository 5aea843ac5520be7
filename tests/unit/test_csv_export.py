import csv
from decimal import Decimal

import pytest

from flows.sheets import write_csv


def test_each_language_gets_the_marks_that_its_excel_expects():
    table = (["Payee", "Amount", "Count"], [["Żółć, Inc.", Decimal("-1500.50"), 3]])
    assert write_csv(*table).decode() == '\ufeffPayee,Amount,Count\r\n"Żółć, Inc.",-1500.50,3\r\n'
    assert write_csv(*table, "pl").decode() == "\ufeffPayee;Amount;Count\r\nŻółć, Inc.;-1500,50;3\r\n"


@pytest.mark.parametrize(
    "text",
    ["=1+1", "+1", "-1+2", "@SUM(A1)", " =1", "\t1", "61109010140000071219812874", "0017", "1E5", "1/2027"],
)
def test_formulas_and_long_numbers_stay_text(text):
    assert (
        list(csv.reader(write_csv([text], [[text]]).decode("utf-8-sig").splitlines())) == [[f"'{text}"]] * 2
    )


@pytest.mark.parametrize("text", ["pay-12", "2027-01-02", "17", "DE89370400440532013000"])
def test_harmless_text_is_left_alone(text):
    assert write_csv([text], []).decode("utf-8-sig") == f"{text}\r\n"
