"""CSV and XLSX files as sheets of cells, with what a spreadsheet knows about a cell beyond its text."""

import csv
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from decimal import Decimal
from io import BytesIO, StringIO
from typing import IO, Any, NamedTuple

from flows.files import OLE_SIGNATURE, damaged, decode, delimiter, open_archive
from flows.text import Refusal, _

MAX_ROWS = 10_000
_MAX_FILLED_ROWS = MAX_ROWS + 1000  # with titles, headers and totals
_MAX_COLUMNS = 200
_MAX_SHEET_MB = 50

# It warns of styles that it skips, and may quote a cell while doing so.
warnings.filterwarnings("ignore", module="openpyxl")


class Cell(NamedTuple):
    text: str = ""
    number: Decimal | None = None  # if the spreadsheet holds it as one
    number_format: str = ""
    hidden: bool = False
    struck_out: bool = False
    uncomputed: bool = False  # a formula saved without its result
    merged: bool = False  # into the cell above it

    @property
    def filled(self) -> bool:
        return bool(self.text) or self.uncomputed


class Sheet(NamedTuple):
    name: str
    rows: dict[int, list[Cell]]  # by the number that a spreadsheet shows; empty rows are left out
    delimiter: str = ""  # of a CSV file
    comma_in_digits: bool = False  # a comma-separated file has one between two digits


def read_sheets(data: bytes, name: str) -> list[Sheet]:
    """The visible sheets."""
    if data.startswith((b"PK\x03\x04", OLE_SIGNATURE)) or name.lower().endswith(".xlsx"):
        return _xlsx_sheets(data)
    return [_csv_sheet(decode(data)[0], name)]


def cell_name(column: int, row: int) -> str:
    """Such as C7, for a column counted from 0."""
    first, last = divmod(column, 26)
    return f"{chr(64 + first) if first else ''}{chr(65 + last)}{row}"


def too_many_rows() -> Refusal:
    return Refusal(_("A file can hold up to {limit} payments. Split it into smaller ones.", limit=MAX_ROWS))


def _filled_rows(rows: Iterable[list[Cell]]) -> dict[int, list[Cell]]:
    filled = {}
    for number, cells in enumerate(rows, 1):
        if any(cell.filled for cell in cells):
            filled[number] = cells
            if len(filled) > _MAX_FILLED_ROWS:
                raise too_many_rows()
    return filled


def _csv_sheet(text: str, name: str) -> Sheet:
    try:
        separator = delimiter(text)
        # Excel doesn't show the sep= line, so it has no row number. ⌃Z ends files from old programs.
        text = re.sub(r'\A"?sep=[^\r\n]*(?:\r\n|\r|\n)?', "", text, flags=re.IGNORECASE).rstrip("\x1a")
        # Strict, since a quote left open would swallow the rows after it.
        reader = csv.reader(
            StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
        )
        rows = _filled_rows([_csv_cell(value) for value in row[:_MAX_COLUMNS]] for row in reader)
    except (csv.Error, ValueError, TypeError):
        raise Refusal(
            _("This CSV file has a stray quotation mark. Check it in a spreadsheet and save it again.")
        ) from None
    return Sheet(name, rows, separator, separator == "," and bool(re.search(r"\d,\d", text)))


def _csv_cell(value: str) -> Cell:
    # ="…" is how exports keep Excel from taking an account for a number.
    return Cell(re.sub(r'^="(.*)"$', r"\1", " ".join(value.split())))


def _xlsx_sheets(data: bytes) -> list[Sheet]:
    from openpyxl import load_workbook

    archive = open_archive(data)
    if "xl/workbook.xml" not in archive.namelist():
        raise Refusal(_("I read payments from CSV and XLSX files. Save this one as either."))
    if any(entry.file_size > _MAX_SHEET_MB << 20 for entry in archive.infolist()):
        raise Refusal(_("This workbook is too large. Copy the payments into a new one and send that."))
    try:
        workbook: Any = load_workbook(BytesIO(data), read_only=True, data_only=True, keep_links=False)
        return [
            Sheet(sheet.title, _filled_rows(_xlsx_rows(sheet, archive.open(sheet._worksheet_path))))
            for sheet in workbook.worksheets
            if sheet.sheet_state == "visible"
        ]
    except Refusal:
        raise
    except Exception:  # openpyxl lets through whatever a broken file makes its parsers raise
        raise damaged() from None


def _xlsx_rows(sheet: Any, source: IO[bytes]) -> Iterator[list[Cell]]:
    hidden_rows, hidden_columns, blanks = _unseen_parts(source)
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut rows off
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = {
            column: _xlsx_cell(cell, number in hidden_rows or column in hidden_columns)
            for column, cell in enumerate(row[:_MAX_COLUMNS])
            if cell.value is not None
        }
        cells = blanks.get(number, {}) | cells
        yield [cells.get(column, Cell()) for column in range(min(max(cells, default=-1) + 1, _MAX_COLUMNS))]


def _xlsx_cell(cell: Any, hidden: bool) -> Cell:
    value, number, number_format = cell.value, None, cell.number_format or ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        number = Decimal(f"{value:.15g}")  # all the digits that a spreadsheet keeps
        value = f"{number:f}".zfill(len(number_format) if set(number_format) == {"0"} else 0)
    elif isinstance(value, datetime) and value.time() == time():
        value = value.date()
    text = " ".join(str(value).replace("_x000D_", " ").split())
    return Cell(text, number, number_format, hidden, bool(cell.font.strike))


def _unseen_parts(source: IO[bytes]) -> tuple[set[int], set[int], dict[int, dict[int, Cell]]]:
    """What openpyxl's fast mode leaves out: hidden rows, hidden columns, and cells that only seem empty."""
    from defusedxml.ElementTree import iterparse
    from openpyxl.worksheet.cell_range import CellRange

    rows: set[int] = set()
    columns: set[int] = set()
    blanks: defaultdict[int, dict[int, Cell]] = defaultdict(dict)  # by row and column
    row_number = 0
    for _event, element in iterparse(source):
        tag = element.tag.rpartition("}")[2]
        hidden = element.get("hidden") in ("1", "true")
        if tag == "col" and hidden:
            columns.update(range(int(element.get("min")) - 1, min(int(element.get("max")), _MAX_COLUMNS)))
        elif tag == "c" and len(element) and element[0].tag.endswith("}f"):
            result = element.findtext("{*}v")
            if result is None or (not result and element.get("t") != "str"):
                area = CellRange(element.get("r"))
                blanks[area.min_row][area.min_col - 1] = Cell(uncomputed=True)
        elif tag == "mergeCell":
            area = CellRange(element.get("ref"))
            for row in range(area.min_row, min(area.max_row, row_number))[:_MAX_FILLED_ROWS]:
                blanks[row + 1][area.min_col - 1] = Cell(merged=True)
        elif tag == "row":
            row_number = int(element.get("r", row_number + 1))
            if hidden:
                rows.add(row_number)
            element.clear()
    return rows, columns, blanks
