"""What one cell of a batch file means, and the ways in which spreadsheets spoil it."""

import re
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache

from flows.payment.accounts import parse_account
from flows.payment.amounts import Written, unknown_currency, unreadable, written
from flows.payment.currencies import currencies_named
from flows.payment.reading.tables import Cell
from flows.text import Refusal, _

_FLOAT_NOISE = Decimal("1e-6")
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?E\+\d\d", re.IGNORECASE)
_FIRST_ROUNDED_NUMBER = 10**15
_ERROR = re.compile(r"#(?:N/A|N/D!?|REF!|ADR!|VALUE!|ARG!|NAME\?|NAZWA\?|DIV/0!|DZIEL/0!|NUM!|NULL!|#+)")


def refuse_unseen(cell: Cell) -> None:
    """Whoever hid or struck out a row may or may not want the money sent."""
    if cell.hidden:
        raise Refusal(_("This cell is hidden or filtered out. Show it, or delete its row or column."))
    if cell.struck_out:
        raise Refusal(_("This cell is struck out. Delete its row, or remove the line through it."))
    if cell.uncomputed:
        raise Refusal(_("This formula has no result yet. Open the file in a spreadsheet and save it again."))
    if cell.merged:
        raise Refusal(_("This cell is merged with the one above. Unmerge them, and fill in each row."))
    if _ERROR.fullmatch(cell.text):
        raise Refusal(_("This cell shows the error {error}. Correct it.", error=cell.text))


def refuse_unknown_currency(cell: Cell) -> None:
    if cell.text and not currencies_named(cell.text):
        raise unknown_currency(cell.text)


def amount(cell: Cell) -> Written:
    if not cell.text:
        raise Refusal(_("The amount is missing. Fill it in, or delete the row."))
    if (number := cell.number) is None:
        return written(cell.text)
    if "%" in cell.number_format or not number.is_finite() or abs(number) >= _FIRST_ROUNDED_NUMBER:
        raise unreadable(cell.text)
    # Binary arithmetic leaves crumbs such as 100.099999999999. A real fraction of a cent is not rounded.
    if abs(number - round(number, 3)) < _FLOAT_NOISE:
        number = round(number, 3).normalize()
    return Written("", {".": Decimal(f"{number:f}")}, ())


def sum_text(cell: Cell) -> str:
    """A net or VAT amount. A formula leaves fractions of a cent, which the sheet shows rounded."""
    if cell.number is None:
        return cell.text
    if "%" in cell.number_format or not abs(cell.number) < _FIRST_ROUNDED_NUMBER:
        raise unreadable(cell.text)
    is_whole = cell.number == cell.number.to_integral_value() and ".00" not in cell.number_format
    return cell.text if is_whole else f"{cell.number.quantize(Decimal('0.01'), ROUND_HALF_UP)}"


def account(cell: Cell) -> str:
    text = exact_text(cell).removeprefix("'")
    return parse_account(text) if text else ""


def exact_text(cell: Cell) -> str:
    if _SCIENTIFIC.fullmatch(cell.text) or (cell.number and abs(cell.number) >= _FIRST_ROUNDED_NUMBER):
        raise Refusal(
            _("The spreadsheet took this for a number and lost digits. Format it as text and enter it again.")
        )
    return cell.text


@lru_cache(maxsize=100)
def currency_in_format(number_format: str) -> str:
    """The sign in a number format such as `#,##0.00 "zł"` or `[$€-407]#,##0.00`."""
    # _x and *x only pad the cell by the width of x.
    shown = re.sub(r"[_*].|\[(?!\$)[^\]]*\]", "", number_format.partition(";")[0])
    if bracketed := re.search(r"\[\$([^\]-]+)", shown):
        if not currencies_named(sign := bracketed[1].strip()):
            raise unknown_currency(sign)
        return sign
    words = re.findall(r"[^\d\s#?,.()+-]+", re.sub(r'\[.*?\]|["\\]', "", shown))
    return next(filter(currencies_named, words), "")
