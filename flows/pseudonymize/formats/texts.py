"""Plain text and CSV. Edits are spliced into the source, so every other byte stays as it was."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence, Set

from flows.files import CODE_PAGES, delimiter
from flows.pseudonymize.formats.base import Document, Edits, check_size
from flows.pseudonymize.formats.tables import Row, labelled, typed_cells
from flows.pseudonymize.spans import Passage
from flows.pseudonymize.tokens import Edit, edited
from flows.text import _


class TextFile(Document):
    def __init__(self, source: str, encoding: str) -> None:
        super().__init__()
        check_size(len(source), 1)
        self.source = source
        self.encoding = encoding
        if encoding in CODE_PAGES:
            self.note(
                _(
                    "I read this file as Windows-{page}. If letters look wrong, save it as UTF-8.",
                    page=encoding.removeprefix("cp"),
                )
            )
        self.read()

    @abstractmethod
    def read(self) -> None:
        """Adds the passages."""

    def splices(self, index: int, edits: Sequence[Edit]) -> Sequence[Edit]:
        """The edits of the source that make these edits of a passage."""
        return edits

    def preview(self, edits: Edits, dropped: Set[str]) -> str:
        splices = [splice for index in sorted(edits) for splice in self.splices(index, edits[index])]
        return edited(self.source, sorted(splices))

    def write(self, edits: Edits, dropped: Set[str]) -> bytes:
        text = self.preview(edits, dropped)
        try:
            return ("\ufeff" + text if self.encoding == "utf_16_be" else text).encode(self.encoding)
        except UnicodeEncodeError:  # originals restored into a file whose code page lacks their letters
            return text.encode("utf_8_sig", "backslashreplace")


class PlainText(TextFile):
    def read(self) -> None:
        self.add(self.source)

    def inner_cells(self) -> Iterable[tuple[int, int, Passage]]:
        return ((0, offset, cell) for offset, cell in typed_cells(self.source))

    def table_cells(self) -> Iterable[tuple[int, int, Passage]]:
        return ((0, offset, cell) for offset, cell in typed_cells(self.source, every=True))


class Csv(TextFile):
    def read(self) -> None:
        self.delimiter = delimiter(self.source)
        ends = re.escape(self.delimiter) + r"\r\n"
        cell = re.compile(rf'(?: *+"((?:[^"]++|"")*+)"(?![^{ends}])|([^{ends}]*+))(\r\n|[{ends}]|\Z)')
        rows: list[Row] = [{}]
        self.places: list[tuple[int, int, bool]] = []  # start, end, and whether it is in quotes
        column = 0
        for match in cell.finditer(self.source):
            quoted = match[1] is not None
            if (text := match[1].replace('""', '"') if quoted else match[2]).strip():
                rows[-1][column] = text
                self.places.append((*match.span(1 if quoted else 2), quoted))
            column += 1
            if match[3] != self.delimiter:
                rows.append({})
                column = 0
            check_size(0, max(len(self.places), len(rows) - 1))
        for row, column, label in labelled(rows):
            self.add(rows[row][column], label)

    def splices(self, index: int, edits: Sequence[Edit]) -> Sequence[Edit]:
        start, end, quoted = self.places[index]
        text = edited(self.passages[index].text, edits)
        if quoted:
            text = text.replace('"', '""')
        elif any(sign in text for sign in (self.delimiter, "\r", "\n")):
            text = '"' + text.replace('"', '""') + '"'
        return [Edit(start, end, text)]
