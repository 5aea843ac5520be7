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

from flows.files import OLE_SIGNATURE, damaged, decode, delimiter, open_archive, too_intricate
from flows.marks import FLOOD
from flows.text import Refusal, _

MAX_ROWS = 10_000
_MAX_FILLED_ROWS = MAX_ROWS + 1000  # with titles, headers and totals
_MAX_COLUMNS = 200
_MAX_SHEET_MB = 50
_MAX_SHEETS = 1000
_MAX_CHARACTERS = 20_000_000  # a small workbook can repeat one long string in every cell
_MAX_TAGS = 3_000_000
_MAX_STYLE_TAGS = 500_000
_LAST_ROW, _LONGEST_CELL = 1_048_576, 32_767  # Excel's
# Excel allows 255 characters, and openpyxl takes quadratic time over them.
_ENDLESS_FORMAT = re.compile(rb'formatCode="[^"]{2000}')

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


_EMPTY, _MERGED = Cell(), Cell(merged=True)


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


def _too_large() -> Refusal:
    return Refusal(_("This workbook is too large. Copy the payments into a new one and send that."))


def _filled_rows(rows: Iterable[tuple[int, list[Cell]]]) -> dict[int, list[Cell]]:
    filled, characters = {}, 0
    for number, cells in rows:
        if any(cell.filled for cell in cells):
            filled[number] = cells
        if len(filled) > _MAX_FILLED_ROWS:
            raise too_many_rows()
        if (characters := characters + sum(len(cell.text) for cell in cells)) > _MAX_CHARACTERS:
            raise _too_large()
        for column, cell in enumerate(cells):
            if not cell.text.isascii() and FLOOD.search(cell.text):
                raise Refusal(
                    _(
                        "Cell {cell} has a letter with countless accents. Retype it.",
                        cell=cell_name(column, number),
                    )
                )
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
        rows = _filled_rows(
            (number, [_csv_cell(value) for value in row[:_MAX_COLUMNS]])
            for number, row in enumerate(reader, 1)
            if "".join(row).strip()
        )
    except (csv.Error, ValueError, TypeError) as error:
        if "field limit" in str(error):
            raise Refusal(
                _(
                    "This CSV file has a very long cell, or a quotation mark that is never closed. "
                    "Check it in a spreadsheet."
                )
            ) from None
        raise Refusal(
            _("This CSV file has a stray quotation mark. Check it in a spreadsheet and save it again.")
        ) from None
    return Sheet(name, rows, separator, separator == "," and bool(re.search(r"\d,\d", text)))


def _csv_cell(value: str) -> Cell:
    # ="…" is how exports keep Excel from taking an account for a number.
    return Cell(re.sub(r'^="(.*)"$', r"\1", " ".join(value.split())))


def _xlsx_sheets(data: bytes) -> list[Sheet]:
    from openpyxl import load_workbook

    archive = open_archive(data, _MAX_TAGS)
    if "xl/workbook.xml" not in archive.namelist():
        raise Refusal(_("I read payments from CSV and XLSX files. Save this one as either."))
    if any(entry.file_size > _MAX_SHEET_MB << 20 for entry in archive.infolist()):
        raise _too_large()
    styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    if styles.count(b"<") > _MAX_STYLE_TAGS or _ENDLESS_FORMAT.search(styles):
        raise too_intricate()
    if archive.read("xl/workbook.xml").count(b"sheetId") > _MAX_SHEETS:
        raise _too_large()
    try:
        workbook: Any = load_workbook(BytesIO(data), read_only=True, data_only=True, keep_links=False)
        visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        if len({sheet._worksheet_path for sheet in visible}) < len(visible):
            raise damaged()
        return [Sheet(sheet.title, _filled_rows(_xlsx_rows(sheet))) for sheet in visible]
    except Refusal, MemoryError:
        raise
    except Exception:  # openpyxl lets through whatever a broken file makes its parsers raise
        raise damaged() from None


def _xlsx_rows(sheet: Any) -> Iterator[tuple[int, list[Cell]]]:
    """Only the rows and cells that are in the file. `iter_rows` would make up all those between them."""
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import WorkSheetParser

    hidden_rows, hidden_columns, blanks = _unseen_parts(sheet._get_source())
    book = sheet.parent
    parser = WorkSheetParser(
        sheet._get_source(),
        sheet._shared_strings,
        True,
        book.epoch,
        book._date_formats,
        book._timedelta_formats,
    )
    for number, row in parser.parse():
        cells = blanks.get(number, {})
        for cell in row:
            if cell["value"] is not None and (column := cell["column"] - 1) < _MAX_COLUMNS:
                hidden = number in hidden_rows or column in hidden_columns
                cells[column] = _xlsx_cell(ReadOnlyCell(sheet, **cell), hidden)
        if any(cell.filled for cell in cells.values()):
            yield number, [cells.get(column, _EMPTY) for column in range(min(max(cells) + 1, _MAX_COLUMNS))]


def _xlsx_cell(cell: Any, hidden: bool) -> Cell:
    value, number, number_format = cell.value, None, cell.number_format or ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        number = Decimal(f"{value:.15g}")  # all the digits that a spreadsheet keeps
        value = f"{number:f}".zfill(len(number_format) if set(number_format) == {"0"} else 0)
    elif isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if len(str(value)) > _LONGEST_CELL:
        raise damaged()
    text = " ".join(str(value).replace("_x000D_", " ").split())
    return Cell(text, number, number_format, hidden, bool(cell.font.strike))


def _unseen_parts(source: IO[bytes]) -> tuple[set[int], set[int], dict[int, dict[int, Cell]]]:
    """What openpyxl's fast mode leaves out: hidden rows, hidden columns, and cells that only seem empty."""
    from defusedxml.ElementTree import iterparse
    from openpyxl.worksheet.cell_range import CellRange

    rows: set[int] = set()
    columns: set[int] = set()
    blanks: defaultdict[int, dict[int, Cell]] = defaultdict(dict)  # by row and column
    row_number = merged = 0
    for _event, element in iterparse(source):
        tag = element.tag.rpartition("}")[2]
        hidden = element.get("hidden") in ("1", "true")
        if tag == "col" and hidden:
            columns.update(
                range(max(int(element.attrib["min"]) - 1, 0), min(int(element.attrib["max"]), _MAX_COLUMNS))
            )
        elif tag == "c" and len(element) and element[0].tag.endswith("}f"):
            result = element.findtext("{*}v")
            if result is None or (not result and element.get("t") != "str"):
                area = CellRange(element.attrib["r"])
                blanks[area.min_row][area.min_col - 1] = Cell(uncomputed=True)
        elif tag == "mergeCell":
            area = CellRange(element.attrib["ref"])
            below = range(area.min_row, min(area.max_row, row_number))[:_MAX_FILLED_ROWS]
            if (merged := merged + len(below)) > _MAX_FILLED_ROWS * _MAX_COLUMNS:
                raise too_intricate()
            for row in below:
                blanks[row + 1][area.min_col - 1] = _MERGED
        elif tag == "row":
            above, row_number = row_number, int(element.get("r", row_number + 1))
            if not above < row_number <= _LAST_ROW:  # no spreadsheet would show it where it says
                raise damaged()
            if hidden:
                rows.add(row_number)
            element.clear()
    return rows, columns, blanks
