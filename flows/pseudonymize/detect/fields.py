"""Values that only their label gives away: a cell under its header, or "Label: value" in a text."""

import re
from collections.abc import Iterator

from flows.pseudonymize.detect.credentials import is_a_value
from flows.pseudonymize.detect.folding import LETTER, UPPER
from flows.pseudonymize.detect.labels import TOWN, header_meaning
from flows.pseudonymize.detect.locations import PLACE
from flows.pseudonymize.spans import Span

_LONGEST_CELL = 200
_SIGN = re.compile(r"""["*]{0,2}(?::\*{0,2}(?!//)|=|>)[ \t]{0,30}["']?(?=[\w-])""")
_KEY_BACKWARDS = re.compile(rf"[ ]?(?:\)s\()?(?:[{LETTER}_'/-]{{1,30}}+\.?[ ]?){{1,4}}")
_NAME_WORD = rf"[{UPPER}](?:[{LETTER}'-]{{1,30}}+|\.)(?![{LETTER}]*:)"
_TITLE = r"(?:(?:Mrs?|Ms|Miss|Dr|Pani?|dr|mgr|inż)\.?[ ]){0,2}"
_FIELD_END = r"(?=[ ]{2}|[ ]?(?:[\t\r\n<\"|;&]|\Z))"
_VALUES = {
    "PERSON": re.compile(rf"{_TITLE}({_NAME_WORD}(?:[ ]{_NAME_WORD}){{0,3}})"),
    "LOCATION": re.compile(rf"({PLACE}|-?\d{{1,3}}[.,]\d{{2,15}})"),
    "ADDRESS": re.compile(
        rf"(?=[^\n.]{{0,80}}[\d,]|\w+{_FIELD_END})"
        rf"((?=[{UPPER}\d])(?:[^\s\0<\"|;&:]|[ ](?![ ])){{0,120}}?[{LETTER}\d])"
        rf"(?:{_FIELD_END}|(?<=\w{{4}})\.|(?<=\d)\.(?=[ ][{UPPER}])|"
        rf"\.(?!.)|(?=,?[ ](?:[\w.-]{{1,12}}:?[ ])?\0|,?[ ][\w-]{{1,20}}:))"
    ),
}
_VALUES[TOWN] = _VALUES["LOCATION"]
_NOTHING = re.compile(r"(?i:n/?a|none|null|brak|unknown|same|as above|jw\.?)\Z|[\W_]*\Z")
_REACH = 60


def find_in_cell(text: str, column: str) -> Iterator[Span]:
    """The whole cell, for the kinds that have no form of their own."""
    if column in ("SECRET", "USERNAME", "LOCATION", "ADDRESS"):
        cell = text.strip()
        if _NOTHING.match(cell) or (
            column != "SECRET" and (len(cell) > _LONGEST_CELL or cell.count(" ") > 20)
        ):
            return
        if column in ("LOCATION", "ADDRESS") or is_a_value(cell, column):
            yield Span(start := text.index(cell), start + len(cell), column)


def find_fields(text: str) -> Iterator[Span]:
    """Also reads `key=value`, and XML or JSON that was pasted into a text."""
    position = 0
    for sign in _SIGN.finditer(text) if ":" in text or "=" in text or ">" in text else ():
        if sign.start() < position:
            continue
        key = _KEY_BACKWARDS.match(text[max(0, sign.start() - _REACH) : sign.start()][::-1])
        if not key or key[0].endswith("/"):  # a closing tag
            continue
        kind = header_meaning(key[0][::-1])
        if (
            kind in _VALUES
            and (value := _VALUES[kind].match(text, sign.end()))
            and not _NOTHING.match(value[1])
        ):
            position = value.end()
            yield Span(*value.span(1), "LOCATION" if kind == TOWN else kind)
