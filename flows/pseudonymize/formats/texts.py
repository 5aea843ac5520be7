"""Plain text, CSV and JSON. Edits are spliced into the source, so every other byte stays as it was."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence, Set
from functools import partial

from flows.files import CODE_PAGES, delimiter
from flows.pseudonymize.detect.labels import HARMLESS, MAYBE_PERSON, NOBODY, header_meaning
from flows.pseudonymize.formats.base import Document, Edits, check_size
from flows.pseudonymize.formats.tables import Row, labelled, typed_cells
from flows.pseudonymize.spans import Passage
from flows.pseudonymize.tokens import TOKEN, Edit, edited
from flows.text import Refusal, _

JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
JSON_LEXEME = re.compile(rf'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<key>\s*+:)?|{JSON_NUMBER.pattern}|[][{{}}]')
# White space after a JSON string that was a number or had \u escapes, so that restoring spells it that way.
RESPELLED = "\t "
_STRINGS = json.JSONDecoder(strict=False)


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
        return edited(self.source, splices)

    def write(self, edits: Edits, dropped: Set[str]) -> bytes:
        text = self.preview(edits, dropped)
        try:
            return ("\ufeff" + text if self.encoding == "utf_16_be" else text).encode(self.encoding)
        except UnicodeEncodeError:  # originals restored into a file whose code page lacks their letters
            return text.encode("utf_8_sig", "backslashreplace")


class PlainText(TextFile):
    def read(self) -> None:
        self.add(self.source)

    def inner_cells(self) -> Iterable[tuple[int, Passage]]:
        return typed_cells(self.source)


class Csv(TextFile):
    def read(self) -> None:
        self.delimiter = delimiter(self.source)
        ends = re.escape(self.delimiter) + r"\r\n"
        field = re.compile(rf'(?: *+"((?:[^"]++|"")*+)"(?![^{ends}])|([^{ends}]*+))(\r\n|[{ends}]|\Z)')
        rows: list[Row] = [{}]
        self.places: list[tuple[int, int, bool]] = []  # start, end, and whether it is in quotes
        column = 0
        for match in field.finditer(self.source):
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


class Json(TextFile):
    """One JSON value, or several in a row as in JSON Lines. Keys are both text and labels."""

    def read(self) -> None:
        self._check_syntax()
        self.places: list[tuple[int, int]] = []
        containers: list[list[str]] = [["", ""]]  # the key that each open one is under, and its latest key
        for match in JSON_LEXEME.finditer(self.source):
            outer, key = containers[-1]
            if match[0] in "[{":
                containers.append([key, key])
            elif match[0] in "]}":
                containers.pop()
            else:
                text = _STRINGS.decode(match["string"]) if match["string"] else match[0]
                if match["key"]:
                    containers[-1][1] = text
                self.places.append(match.span("string" if match["string"] else 0))
                self.add(text, "" if match["key"] else _telling_key(outer, key))

    def splices(self, index: int, edits: Sequence[Edit]) -> Sequence[Edit]:
        start, end = self.places[index]
        old, text = self.passages[index].text, edited(self.passages[index].text, edits)
        if self.source[start] != '"':
            return [Edit(start, end, json.dumps(text) + RESPELLED)]
        marked = self.source.startswith(RESPELLED, end)
        if marked and TOKEN.fullmatch(old) and JSON_NUMBER.fullmatch(text):
            return [Edit(start, end + len(RESPELLED), text)]
        spell = partial(json.dumps, ensure_ascii=marked)
        offsets = self._offsets(start, end)
        splices = [Edit(offsets[edit.start], offsets[edit.end], spell(edit.text)[1:-1]) for edit in edits]
        if marked:
            return [*splices, Edit(end, end + len(RESPELLED), "")]
        if self.source[start:end].isascii() and any(not old[a:b].isascii() for a, b, _new in edits):
            return [*splices, Edit(end, end, RESPELLED)]
        return splices

    def _offsets(self, start: int, end: int) -> Sequence[int]:
        """Where each character of a string starts in the source, and where its closing quote does."""
        if "\\" not in self.source[start:end]:
            return range(start + 1, end)
        character = re.compile(r"(?s)\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.")
        return [match.start() for match in character.finditer(self.source, start + 1, end)]

    def _check_syntax(self) -> None:
        # The hooks keep nothing, since only the syntax matters here.
        decoder = json.JSONDecoder(strict=False, object_pairs_hook=len, parse_int=len)
        content = re.compile(r"\S")
        position = 0
        try:
            while value := content.search(self.source, position):
                position = decoder.raw_decode(self.source, value.start())[1]
        except json.JSONDecodeError as error:
            raise Refusal(
                _(
                    "This isn't valid JSON at line {line}, column {column}. "
                    "Fix it, or rename it to .txt to treat it as plain text.",
                    line=error.lineno,
                    column=error.colno,
                )
            ) from None
        except RecursionError:
            raise Refusal(
                _("This JSON is nested too deeply. Rename it to .txt to treat it as plain text.")
            ) from None


def _telling_key(outer: str, key: str) -> str:
    """In {"birth": {"date": …}} the outer key says what the value is. A "customer" holds all sorts."""
    kind = header_meaning(outer)
    of_one_kind = kind not in ("", MAYBE_PERSON, HARMLESS, NOBODY) and not header_meaning(key)
    return outer if of_one_kind or key in ("value", "number", "text") else key
