"""vCard and iCalendar. A property's name is the label of its value."""

import quopri
import re
from collections.abc import Set
from io import StringIO

from vobject.base import ParseError, getLogicalLines, parseLine
from vobject.icalendar import backslashEscape

from flows.pseudonymize.formats.base import Edits
from flows.pseudonymize.formats.texts import TextFile
from flows.text import _

# For each field between semicolons. The last label goes for the rest too.
_LABELS = {
    "N": ("surname", "first name", "middle name", ""),
    "FN": ("full name",),
    "ADR": ("address", "address", "address", "town", "state", "postcode", "country"),
    "LABEL": ("address",),
    "TEL": ("phone",),
    "ORG": ("company",),
    "IMPP": ("username",),
    "X-SOCIALPROFILE": ("username",),
}
_FILES = ("PHOTO", "LOGO", "SOUND", "KEY", "ATTACH")
_OF_THE_FORMAT = ("BEGIN", "END", "VERSION", "PRODID", "TZID", "RRULE")
_FIELD = re.compile(r"((?:[^\\;]|\\.?)*+)(;|\Z)", re.DOTALL)
_ESCAPE = re.compile(r"\\([\\,;:nN])")
_TRANSPORT = re.compile(r";(?:ENCODING=)?QUOTED-PRINTABLE|;CHARSET=[\w-]+", re.IGNORECASE)


class VCard(TextFile):
    """Lines are written unfolded, and quoted-printable values as plain text."""

    respells = True

    def read(self) -> None:
        self._parts: list[str | int] = []  # text that stays, or a passage's index
        self._values: dict[int, str] = {}  # how each field of a value is spelled
        line_end = "\r\n" if "\r\n" in self.source else "\n"
        for line, _number in getLogicalLines(StringIO(self.source, newline=None), allowQP=True):
            try:
                name, _parameters, value, _group = parseLine(line)
            except ParseError:
                self._add(line, "")
            else:
                if name.upper() in _FILES and not value.startswith("http"):
                    self.note(_("Pictures and attached files are left out."))
                    continue
                self._add_property(name.upper(), line.removesuffix(value), value)
            self._parts.append(line_end)

    def _add_property(self, name: str, head: str, value: str) -> None:
        if "QUOTED-PRINTABLE" in head.upper():
            value, head = _unquoted(value, head), _TRANSPORT.sub("", head)
        if name in _OF_THE_FORMAT:
            self._parts.append(head + value)
            return
        if '"' in head or "CN=" in head.upper():  # a parameter can hold a name or an address
            self._parts.append(head.partition(";")[0])
            self._add(head.removeprefix(head.partition(";")[0]), "")
        else:
            self._parts.append(head)
        labels = _LABELS.get(name, (name.removeprefix("X-").lower(),))
        for index, (field, separator) in enumerate(_FIELD.findall(value)):
            if field:
                self._values[len(self.passages)] = field
                text = _ESCAPE.sub(lambda escape: "\n" if escape[1] in "nN" else escape[1], field)
                self._add(text, labels[min(index, len(labels) - 1)])
            self._parts.append(separator)

    def _add(self, text: str, label: str) -> None:
        self._parts.append(len(self.passages))
        self.add(text, label)

    def preview(self, edits: Edits, dropped: Set[str]) -> str:
        return "".join(part if isinstance(part, str) else self._spelled(part, edits) for part in self._parts)

    def _spelled(self, index: int, edits: Edits) -> str:
        if index not in self._values:
            return " ".join(self.new_text(index, edits).splitlines())
        return str(backslashEscape(self.new_text(index, edits))) if index in edits else self._values[index]


def _unquoted(value: str, head: str) -> str:
    data = quopri.decodestring(value.encode())
    charset = re.search(r"CHARSET=([\w-]+)", head, re.IGNORECASE)
    try:
        text = data.decode(charset[1] if charset else "utf_8", "replace")
    except LookupError, ValueError:
        text = data.decode(errors="replace")
    return re.sub(r"\r\n?|\n", r"\\n", text)
