"""A workbook's cells as the text that a person sees, and new text written back into them."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from datetime import datetime, timedelta
from decimal import Decimal

from lxml import etree

from flows.files import MAX_TAGS, damaged, too_intricate
from flows.pseudonymize.formats.office import edit_runs, node_text, xml_safe
from flows.pseudonymize.formats.package import Element, beside, remove
from flows.pseudonymize.tokens import Edit, edited

NUMBER = re.compile(r"-?[0-9]{1,30}(?:\.[0-9]{1,30})?(?:[eE][-+]?[0-9]{1,2})?")
ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?: [0-9]{2}:[0-9]{2}:[0-9]{2})?")
SPELLED_DATE = re.compile(r"(?i)\bDATE\( *([0-9]{4}) *, *([0-9]{1,2}) *, *([0-9]{1,2}) *\)")
BUILT_IN_DATE_FORMATS = {14, 15, 16, 17, 22, *range(27, 32), 36, *range(50, 59)}
FORMAT_LITERALS = re.compile(r'"[^"]*"|\[[^]]*\]|\\.')
MAX_FORMAT_LENGTH = 255  # Excel's own limit
LAST_DAY = 2_950_000
DAY_S = 86_400
# Excel's spelling of a control character. Each is read as blanks of the same length.
CONTROL_ESCAPE = re.compile("_x00[01][0-9A-F]_")


class Cells:
    def __init__(self, workbook: Element, styles: Element | None, strings: Element | None) -> None:
        self._strings = [] if strings is None else strings.findall("{*}si")
        self._texts = [_rich_text(item) for item in self._strings]
        self._copied_tags = 0
        self._formats = {} if styles is None else dict(_number_formats(styles))
        from_1904 = any(p.get("date1904") in ("1", "true") for p in workbook.iterfind("{*}workbookPr"))
        self._epoch = datetime.fromisoformat("1904-01-01" if from_1904 else "1899-12-30")

    def text(self, cell: Element) -> str:
        kind = cell.get("t", "n")
        if kind == "inlineStr":
            return _rich_text(cell)
        value = cell.findtext("{*}v") or ""
        if not value and (day := SPELLED_DATE.fullmatch(cell.findtext("{*}f") or "")):
            return iso_date(day)  # a program saved the formula without its result
        if kind == "s":
            return self._texts[self._index(value)] if value else ""
        if kind != "n" or not NUMBER.fullmatch(value):
            return "" if kind in ("b", "e") else value
        number, code = Decimal(value), self._formats.get(cell.get("s", "0"), "")
        if code == "date":
            if not 1 <= number < LAST_DAY:
                return value
            return str(self._epoch + timedelta(seconds=round(number * DAY_S))).removesuffix(" 00:00:00")
        # A format such as 00000000000 gives back the zeros that a PESEL starts with.
        return str(int(number)).zfill(len(code)) if number == int(number) else value

    def edit(self, cell: Element, edits: Sequence[Edit], restoring: bool) -> None:
        """A number that becomes text gets the type "str", which tells restoring to turn it back."""
        kind, value = cell.get("t", "n"), cell.find("{*}v")
        if kind == "s" and value is not None:
            # Other cells may share the string under another header, so this one gets its own copy.
            own = etree.Element(beside(cell, "is"))
            own.extend(map(deepcopy, self._strings[self._index(value.text or "")]))
            self._copied_tags += sum(1 for _ in own.iter())
            if self._copied_tags > MAX_TAGS:
                raise too_intricate()
            cell.replace(value, own)
            cell.set("t", kind := "inlineStr")
        elif kind == "str" and value is not None and cell.find("{*}f") is None and not restoring:
            own = etree.Element(beside(cell, "is"))
            etree.SubElement(own, beside(cell, "t")).text = value.text
            cell.replace(value, own)
            cell.set("t", kind := "inlineStr")
        if kind == "inlineStr":
            edit_runs(list(cell.iter("{*}t")), edits)
        elif value is not None:
            text = edited(self.text(cell), edits)
            number = self._number(cell, text) if kind == "str" and cell.find("{*}f") is None else None
            value.text = number or xml_safe(text)
            cell.set("t", "n" if number else "str")

    def blank_unused_strings(self, sheets: Sequence[Element]) -> None:
        cells = (cell for sheet in sheets for cell in sheet.iter("{*}c") if cell.get("t") == "s")
        used = {int(value) for cell in cells if (value := cell.findtext("{*}v"))}
        for index, item in enumerate(self._strings):
            if index not in used:
                for child in list(item):
                    remove(child)
                etree.SubElement(item, beside(item, "t"))

    def _number(self, cell: Element, text: str) -> str | None:
        code = self._formats.get(cell.get("s", "0"), "")
        if code == "date" and ISO_DATE.fullmatch(text):
            try:
                return f"{(datetime.fromisoformat(text) - self._epoch).total_seconds() / DAY_S:.16g}"
            except ValueError:
                return None
        if text.isascii() and text.isdigit():
            number = text.lstrip("0") or "0"
            return number if number.zfill(len(code)) == text else None
        return text if NUMBER.fullmatch(text) else None

    def _index(self, value: str) -> int:
        if not re.fullmatch("[0-9]{1,9}", value) or int(value) >= len(self._strings):
            raise damaged()
        return int(value)


def iso_date(spelled: re.Match[str]) -> str:
    return "-".join(part.zfill(2) for part in spelled.groups())


def _rich_text(element: Element) -> str:
    text = "".join(map(node_text, element.iter("{*}t")))
    return CONTROL_ESCAPE.sub(" " * len("_x000D_"), text)


def _number_formats(styles: Element) -> Iterator[tuple[str, str]]:
    """For the cell styles that matter here, "date" or the zeros that a number is padded to."""
    codes = {entry.get("numFmtId"): entry.get("formatCode", "") for entry in styles.iter("{*}numFmt")}
    codes |= {str(number): "d" for number in BUILT_IN_DATE_FORMATS if str(number) not in codes}
    for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        code = FORMAT_LITERALS.sub("", codes.get(style.get("numFmtId"), "")[:MAX_FORMAT_LENGTH])
        if re.search("[dy]", code, re.IGNORECASE):
            yield str(index), "date"
        elif re.fullmatch("[0 -]+", code):
            yield str(index), "0" * code.count("0")
