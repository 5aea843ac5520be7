"""JSON and JSON Lines, whose keys and column lists are labels."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from flows.pseudonymize.formats.tables import NAMING_KEYS, field_meaning, labelled, telling_key
from flows.pseudonymize.formats.texts import TextFile
from flows.pseudonymize.tokens import TOKEN, Edit, edited
from flows.text import Refusal, _

JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
JSON_LEXEME = re.compile(rf'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<key>\s*+:)?|{JSON_NUMBER.pattern}|[][{{}},]')
# White space after a JSON string that was a number or had \u escapes, so that restoring spells it that way.
RESPELLED = "\t "
COLUMN_KEYS = ("columns", "cols", "headers", "header", "fields", "kolumny")
_STRINGS = json.JSONDecoder(strict=False)


@dataclass(slots=True)
class _Container:
    """An open list or object. The numbers are indexes of passages."""

    outer: str  # the key that it is under
    is_list: bool
    key: str = ""  # its latest key
    position: int = 0
    values: dict[int | str, int] = field(default_factory=dict)  # by position or key
    rows: list[dict[int | str, int]] = field(default_factory=list)  # the values of the lists in it
    names: list[int] = field(default_factory=list)  # what the objects in it call themselves
    columns: list[int] = field(default_factory=list)
    tables: list[list[dict[int | str, int]]] = field(default_factory=list)


class Json(TextFile):
    """One JSON value, or several in a row as in JSON Lines. Keys are both text and labels."""

    def read(self) -> None:
        self._check_syntax()
        self.places: list[tuple[int, int]] = []
        containers = [_Container("", is_list=False)]
        for match in JSON_LEXEME.finditer(self.source):
            inner = containers[-1]
            if match[0] == ",":
                inner.position += 1
            elif match[0] in "[{":
                containers.append(_Container(inner.key, is_list=match[0] == "[", key=inner.key))
            elif match[0] in "]}":
                self._close(containers.pop(), containers[-1])
            else:
                text = _STRINGS.decode(match["string"]) if match["string"] else match[0]
                if match["key"]:
                    inner.key = text
                else:
                    inner.values[inner.position if inner.is_list else inner.key] = len(self.passages)
                self.places.append(match.span("string" if match["string"] else 0))
                self.add(text, "" if match["key"] else telling_key(inner.outer, inner.key))
        self._label_table([], containers[0].rows)  # JSON Lines, with a list on each line

    def _close(self, closed: _Container, parent: _Container) -> None:
        """Labels that stand apart from their values are known only now."""
        if closed.is_list:
            if closed.outer.lower() in COLUMN_KEYS:
                parent.columns = closed.names or list(closed.values.values())
            elif closed.rows:
                parent.tables.append(closed.rows)
            elif len(closed.values) > 1 and (parent.is_list or not parent.key):
                parent.rows.append(closed.values)
            if closed.rows and not parent.key:
                self._label_table([], closed.rows)
            return
        for rows in closed.tables:
            self._label_table(closed.columns, rows)
        if names := [closed.values[key] for key in NAMING_KEYS if key in closed.values]:
            parent.names.append(names[0])
            if "value" in closed.values and field_meaning(name := self.passages[names[0]].text):
                self._label(closed.values["value"], name)

    def _label_table(self, columns: list[int], table: list[dict[int | str, int]]) -> None:
        """Rows as lists, under a list of columns or with their headers in the first."""
        indexes = [
            dict(enumerate(columns)),
            *({int(at): index for at, index in row.items()} for row in table),
        ]
        rows = [
            {at: text for at, index in row.items() if (text := self.passages[index].text).strip()}
            for row in indexes
        ]
        for row, column, label in labelled(rows):
            if not field_meaning(self.passages[indexes[row][column]].label):
                self._label(indexes[row][column], label)

    def _label(self, index: int, label: str) -> None:
        self.passages[index] = self.passages[index]._replace(label=label)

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
