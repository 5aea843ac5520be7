"""CSV files that open properly in Excel."""

import csv
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from io import StringIO
from itertools import chain

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
# Excel would round a long number, drop leading zeros, and take invoice 1/2027 for a date.
_WOULD_BE_MANGLED = re.compile(r"\s*(?:\d[\d ]{11,}|0\d+|\d+[eE][+-]?\d+|\d{1,2}[/-]\d{1,4})\s*")


def write_csv(
    header: Sequence[str], rows: Iterable[Sequence[str | int | Decimal]], language: str = "en"
) -> bytes:
    """Numbers stay numbers and strings stay text, so pass amounts as `Decimal`."""
    from babel.numbers import get_decimal_symbol

    decimal_mark = get_decimal_symbol(language.replace("-", "_"))
    text = StringIO()
    writer = csv.writer(text, delimiter=";" if decimal_mark == "," else ",")
    writer.writerows([_cell(value, decimal_mark) for value in row] for row in chain([header], rows))
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel assumes a legacy encoding


def _cell(value: str | int | Decimal, decimal_mark: str) -> str:
    if not isinstance(value, str):
        return f"{Decimal(value):f}".replace(".", decimal_mark)
    return f"'{value}" if _FORMULA.match(value) or _WOULD_BE_MANGLED.fullmatch(value) else value
