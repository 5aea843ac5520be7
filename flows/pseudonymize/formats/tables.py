"""Which cell of a table says what another cell holds: a column's header, or a form's field name."""

import re
from collections.abc import Iterator, Sequence

from flows.pseudonymize.detect.labels import HARMLESS, MAYBE_PERSON, NOBODY, TOWN, header_meaning
from flows.pseudonymize.formats.base import check_size
from flows.pseudonymize.spans import Passage

type Row = dict[int, str]  # its cells that aren't blank, by column

VALUE = re.compile(r"^\W*\d[\d\W]*$|\d{5}|@")
SPACES = re.compile(r"(?<=[^\s.!?] ) +(?=\S)")  # between the columns of a table that is set in plain text
TYPED_TABLE = re.compile(r"^(?:(?=[^\n\t|]*+[\t|]|.*?[^\s.!?]  ++\S).*+\n?){2,}+", re.MULTILINE)
MAX_LABEL_LENGTH = 60
MAX_TITLE_ROWS = 10
NAMING_KEYS = (
    "name",
    "key",
    "field",
    "label",
    "title",
    "type",
    "nazwa",
    "typ",
    "rodzaj",
)  # whose value says what another holds


def labelled(rows: Sequence[Row]) -> Iterator[tuple[int, int, str]]:
    """The row, column and label of each cell, in reading order."""
    headers: Row = {}
    header_index = -2
    for index, row in enumerate(rows):
        fields = [column for column, text in row.items() if field_meaning(text)]
        keys = _form_keys(rows, index, fields, headers)
        if not keys and index == header_index + 1 and _is_subheader(row, fields, headers):
            headers, header_index = row | headers | {column: row[column] for column in fields}, index
        elif not keys and _is_header(rows, index, len(fields), headers):
            headers, header_index = row, index
        for column in row:
            label = "" if index == header_index or column in keys else _label(row, column, keys, headers)
            yield index, column, label if len(label) <= MAX_LABEL_LENGTH else ""


def typed_cells(text: str, *, every: bool = False) -> Iterator[tuple[int, Passage]]:
    """The labelled cells of tables typed with tabs, pipes or spaces, each with its offset in the text."""
    count = 0
    for table in TYPED_TABLE.finditer(text):
        rows: list[Row] = []
        starts: list[int] = []
        position = table.start()
        for line in table[0].split("\n"):
            rows.append({})
            for column, cell in enumerate(_cells(line)):
                if any(map(str.isalnum, cell)):
                    rows[-1][column] = cell.strip()
                    starts.append(position + len(cell) - len(cell.lstrip()))
                    check_size(0, count := count + 1)
                position += len(cell) + 1
        if max(map(len, rows)) > 1:  # else the tabs only indent
            for start, (row, column, label) in zip(starts, labelled(rows), strict=True):
                if (label and (every or not _is_value(rows[row][column]))) or field_meaning(label):
                    yield start, Passage(rows[row][column], label)


def _cells(line: str) -> list[str]:
    """With one character left out between each two."""
    if "\t" in line or "|" in line:
        return line.split("\t" if "\t" in line else "|")
    return SPACES.sub(lambda spaces: "\t" + spaces[0][1:], line).split("\t")


def _label(row: Row, column: int, keys: list[int], headers: Row) -> str:
    header = headers.get(column, "")
    if _lies_across(row, keys):
        return header if header_meaning(header) else row[keys[0]]
    if column - 1 in keys:
        return row[column - 1]
    if not header and len(headers) > 1:  # a merged header is written only in its first column
        left = headers.get(column - 1) or headers.get(column - 2, "")
        header = left if field_meaning(left) else ""
    # A column with no header is still judged as a whole.
    return header or (f"#{column}" if len(row) > 1 or not headers else "")


def _lies_across(row: Row, fields: list[int]) -> bool:
    """A field's name and then its values, as in a table with a column for each person."""
    return len(row) > 2 and len(fields) == 1 and fields[0] == min(row)


def field_meaning(text: str) -> str:
    """The kind of personal data that these words would name as a header, if any."""
    if len(text) > MAX_LABEL_LENGTH or _is_value(text):
        return ""
    return "" if (meaning := header_meaning(text)) == HARMLESS else meaning


def _is_subheader(row: Row, fields: list[int], headers: Row) -> bool:
    """A header's second row, such as First name and Surname under a merged Employee."""
    splits = len(headers) > 1 and not row.keys() <= headers.keys()
    return splits and 2 * len(fields) >= len(row) and not any(map(_is_value, row.values()))


def _is_header(rows: Sequence[Row], index: int, fields: int, headers: Row) -> bool:
    row = rows[index]
    after_title = index < MAX_TITLE_ROWS and len(row) > len(headers)
    if not fields and not after_title:
        return False
    only_words = not any(map(_is_value, row.values()))
    if (len(headers) <= 1 and len(row) > len(headers)) or not any(map(field_meaning, headers.values())):
        return only_words or fields > 1 or (fields == 1 and after_title)
    # Data can hold a word such as "mobile", so it takes more than that to replace known headers.
    kinds = set(map(field_meaning, row.values())) - {"", MAYBE_PERSON}
    return only_words and len(row) > 1 and (len(kinds) > len(row) / 2 or (fields > 0 and not rows[index - 1]))


def _form_keys(rows: Sequence[Row], index: int, fields: list[int], headers: Row) -> list[int]:
    """The columns of this row whose value is on their right. A form has field names under one another."""
    row = rows[index]
    if not fields or (len(row) > 2 * len(fields) + 1 and not _lies_across(row, fields)):
        return []

    def is_key(column: int) -> bool:
        if column in headers and field_meaning(headers.get(column + 1, "")) and len(row) == len(headers) > 2:
            return False  # a row of a table that has its own headers
        around = rows[max(index - 2, 0) : index + 3]
        if len(row) > 2 * len(fields) + 1 and not any(map(_is_value, row.values())):
            around = [other for other in around if len(other) > 2]  # else a header, below a title or a form
        nearby = {field_meaning(other.get(column, "")) for other in around}
        in_form = len(nearby - {""}) > 1 and nearby - {"", MAYBE_PERSON}
        return bool(in_form) or row[column].rstrip().endswith(":")

    return [column for column in fields if column + 1 in row and column + 1 not in fields and is_key(column)]


def _is_value(text: str) -> bool:
    return bool(VALUE.search(text[:MAX_LABEL_LENGTH]))


def telling_key(outer: str, key: str) -> str:
    """In {"birth": {"date": …}} the outer key says what the value is. A "customer" holds all sorts."""
    kind = header_meaning(outer)
    of_one_kind = kind not in ("", MAYBE_PERSON, HARMLESS, NOBODY, TOWN) and not header_meaning(key)
    return outer if of_one_kind or key in ("value", "number", "text") else key
