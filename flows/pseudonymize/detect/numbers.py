"""Identifiers made of digits, told apart by their label, their checksum and their layout."""

import re
from collections.abc import Iterator, Mapping

from stdnum import luhn
from stdnum.iso7064 import mod_97_10
from stdnum.pl import nip, pesel, regon
from stdnum.us import ssn

from flows.pseudonymize.detect import phones
from flows.pseudonymize.detect.folding import LETTER
from flows.pseudonymize.detect.labels import HARMLESS, meaning_beside
from flows.pseudonymize.detect.overlaps import BLANK
from flows.pseudonymize.spans import Span

# With its label, a number of this many digits is hidden whatever its checksum says.
_LABELLED_DIGITS = {
    "PESEL": range(9, 13),
    "NIP": range(9, 12),
    "REGON": range(7, 15),
    "SSN": range(9, 10),
    "ID": range(7, 19),
    "CARD": range(12, 20),
    "IBAN": range(8, 29),
    "PHONE": range(7, 16),
}
NUMBER_KINDS = frozenset(_LABELLED_DIGITS)
_LONGEST = 80  # characters in one number

_DAY, _MONTH, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:0?\d|1[0-2])", r"(?:19|20)\d\d"
_NEVER_PERSONAL = re.compile(
    rf"""(?<![\da-fA-F])[\da-fA-F]{{8}}(?:-[\da-fA-F]{{4}}){{3}}-[\da-fA-F]{{12}}  # UUID
    | (?=\d)(?<!\d)(?<!\d[.-]) (?:
        {_YEAR}([-./]){_MONTH}\1{_DAY} | {_DAY}([-./]){_DAY}\2{_YEAR} | {_YEAR}-{_YEAR}
        | [01]\d[./]{_YEAR}(?:-[01]\d[./]{_YEAR})?
        | {_DAY}/{_DAY}/\d\d | [0-2]?\d:[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?
    ) (?![.-]?\d)""",
    re.VERBOSE,
)
_RUN = re.compile(
    r"(?:\(?\+ ?\(?|\((?=\d{1,5}\)))?\d(?:(?:\)[ .-]?\(?| ?\((?=\d{1,5}\))| - | {1,3}|[./-])?\d){6,999}"
)
# Where numbers stand side by side, only the usual layouts tell where one ends.
_USUAL_LAYOUT = re.compile(
    r"""(?<![\d.-]) (?=(
        \d\d(?:[ ]\d{4}){6} | \d{4}(?:[ ]\d{4}){3} | \d{4}[ ]\d{6}[ ]\d{4,5}
        | \(\d{2,4}\)[ ]?\d{3,4}[ -]\d\d[ -]?\d\d | \d{2,3}[ ]\d{3}[ ]\d\d[ ]\d\d
        | \d{3}[ ]\d\d[ ]\d\d[ ]\d{3}
        | \d{3}[ ]\d{3,4}[ ]\d{3,4} | 0\d{3,4}[ ]\d{3}[ ]?\d{3,4} | \d[\d.-]{6,40}
    ) (?![\d.-]))""",
    re.VERBOSE,
)
_GROUP_END = re.compile(r"\d(?=[ /]|$)")
_EXTENSION = re.compile(r",? ?(?:x|ext\.?|extension|wew\.?|w\.) ?\d{1,6}\b", re.I | re.ASCII)
_LIST_GAP = re.compile(r"[ ,;/]*(?:or|and|lub|albo|i|oraz)?\s*")
_UNIT = re.compile(
    r"(?:[.,]\d\d)? ?(?:[$€£%元]|(?:z[łl]|złotych|pln|euro?s?|usd|gbp|chf|dollars|km|kg|bytes|szt)"
    rf"(?![{LETTER}]))",
    re.I,
)
_DECIMAL = re.compile(r"\+?[\d ]+\.\d+")
_THOUSANDS_AND_CENTS = re.compile(r"\+?\d{1,3}(?:[ .]\d{3})+,\d\d(?![ .-]?\d)")
_BILLIONS = re.compile(r"\d(?: \d{3}){3,4}")
_CODE_BEFORE = re.compile(rf"(?:[{LETTER}]|\b[A-Z]{{2,5}}[-/](?:\d{{1,4}}/)*)(?<!PL)(?<!PL-)\Z", re.ASCII)
_CODE_AFTER = re.compile(rf"[{LETTER}]|/{_YEAR}\b")
_CARD = re.compile(r"[2-6]\d{13,18}|4\d{12}|(?:5[06-8]|6\d|06)\d{10,11}|1\d{14}|8[12]\d{14,17}")
_TIMESTAMP = re.compile(r"20[0-3]\d(?:0\d|1[0-2])[0-3]\d[ _-]?[0-2]\d[0-5]\d[0-5]\d")
_NIP_LAYOUT = re.compile(r"\d{10}|\d{3}\D\d{3}\D\d\d\D\d\d|\d{3}\D\d\d\D\d\d\D\d{3}")
_SSN_LAYOUT = re.compile(r"\d{3}([ .-])\d\d\1\d{4}")
_SPREADSHEET_NUMBER = re.compile(
    r"(?P<whole>\d{5,28}|\d{1,3}(?:[ ,.']\d{3}){1,9})(?:[.,]0{1,4})?"
    r"|\d(?:[.,]\d{1,20})?[Ee]\+?(?P<power>\d\d?)"
)
_NOT_DIGITS = re.compile(r"\D+")
_PESEL_DIGITS = 11


def digits_of(number: str) -> str:
    return number if number.isdigit() else _NOT_DIGITS.sub("", number)


def without_dates(text: str) -> str:
    """Blanks dates, times and UUIDs, whose digits would otherwise join their neighbours'."""
    return _NEVER_PERSONAL.sub(lambda match: BLANK * len(match[0]), text)


def find_numbers(text: str, column: str) -> Iterator[Span]:
    """`column` is what the passage's header means, and counts where no label is nearer."""
    if column in _LABELLED_DIGITS and _fills_the_cell(text, column):
        yield Span(len(text) - len(text.lstrip()), len(text.rstrip()), column)
        return
    if not _RUN.search(text):
        return
    text = without_dates(text)
    last = None
    for run in _RUN.finditer(text):
        label = meaning_beside(text, *run.span()) or column
        if last and not label and _LIST_GAP.fullmatch(text, last.end, run.start()):
            label = last.kind
        for last in _numbers_in_run(text, run.start(), run.end(), label):
            extension = last.kind == "PHONE" and _EXTENSION.match(text, last.end)
            yield last._replace(end=extension.end()) if extension else last


def find_repeats(text: str, known: Mapping[str, str]) -> Iterator[Span]:
    """Numbers whose digits are `known`, with their kind, from a place where they had a label."""
    for run in _RUN.finditer(text):
        if kind := known.get(digits_of(run[0])):
            yield Span(*run.span(), kind)


def _fills_the_cell(text: str, kind: str) -> bool:
    """Whether the cell is one such number, however a spreadsheet has rewritten it."""
    if not (cell := _SPREADSHEET_NUMBER.fullmatch(text.strip())):
        return False
    length = int(cell["power"]) + 1 if cell["power"] else len(digits_of(cell["whole"]))
    return _LABELLED_DIGITS[kind].start - 2 <= length < _LABELLED_DIGITS[kind].stop  # leading zeros are lost


def _numbers_in_run(text: str, start: int, end: int, label: str) -> Iterator[Span]:
    """A run of digit groups is one number if it can be, and otherwise may hold several."""
    if _UNIT.match(text, end) or _THOUSANDS_AND_CENTS.match(text, start):
        return
    if first := _leading_number(text, start, end, label):
        yield first
        start = first.end
    elif not label and _BILLIONS.fullmatch(text, start, end):
        return
    for match in _USUAL_LAYOUT.finditer(text, start, end):
        if match.start() >= start and (kind := _kind_at(text, *match.span(1), label)):
            start = match.end(1)
            yield Span(*match.span(1), kind)
        if label == HARMLESS:
            label = ""  # "invoice" speaks for the first number only


def _leading_number(text: str, start: int, end: int, label: str) -> Span | None:
    ends = [group.end() for group in _GROUP_END.finditer(text, start, min(end, start + _LONGEST))][::-1]
    if label != HARMLESS and text.startswith(("+", "(+", "00"), start):
        for assigned in (True, False) if text[start] != "0" or end - start > 12 else (True,):
            for stop in ends:
                number = text[start:stop]
                if phones.is_international(number, assigned=assigned) and _may_be_dialled(number):
                    return Span(start, stop, "PHONE")
    if end - start <= _LONGEST and (kind := _kind_at(text, start, end, label)):
        return Span(start, end, kind)
    if label in _LABELLED_DIGITS and not _USUAL_LAYOUT.match(text, start, end):
        for stop in ends:
            if len(digits_of(text[start:stop])) in _LABELLED_DIGITS[label]:
                return Span(start, stop, label)
    return None


def _may_be_dialled(number: str) -> bool:
    """Not a signed decimal, and not a REGON or PESEL that starts with two zeros."""
    if number.isdigit():
        return len(number) > _PESEL_DIGITS and not regon.is_valid(number)
    return not _DECIMAL.fullmatch(number) or len(number.partition(".")[2]) > 8


def _kind_at(text: str, start: int, end: int, label: str) -> str:
    number = text[start:end]
    digits = digits_of(number)
    if len(digits) == 26 and mod_97_10.is_valid(f"{digits[2:]}PL{digits[:2]}"):
        return "IBAN"
    if label == HARMLESS:
        return ""
    if len(digits) in _LABELLED_DIGITS.get(label, ()):
        # "PESEL and NIP: …" puts the wrong label nearest, so a strong checksum outranks a label.
        checked = _kind_by_checksum(number, digits)
        return checked if checked not in ("", "REGON") and label != "PHONE" else label
    if "/" in number or _DECIMAL.fullmatch(number) or _CODE_BEFORE.search(text, max(0, start - 16), start):
        return ""
    if _TIMESTAMP.fullmatch(number) or (_CODE_AFTER.match(text, end) and not _EXTENSION.match(text, end)):
        return ""
    if kind := _kind_by_checksum(number, digits):
        return kind
    if phones.is_national(number, digits):
        return "PHONE"
    # One that proves nothing but its check digit, or is a NIP spaced like a phone number.
    if number == digits and len(digits) == 11 and pesel.calc_check_digit(digits[:-1]) == digits[-1]:
        return "PESEL"
    says_polish = "PL" in text[max(0, start - 3) : start]
    return "NIP" if len(digits) == 10 and ("-" in number or says_polish) and nip.is_valid(digits) else ""


def _kind_by_checksum(number: str, digits: str) -> str:
    count = len(digits)
    if (
        count == 11
        and pesel.is_valid(digits)
        and (number == digits or not phones.is_national(number, digits))
    ):
        return "PESEL"
    if count == 10 and _NIP_LAYOUT.fullmatch(number) and nip.is_valid(digits):
        return "NIP"
    if count == 9 and _SSN_LAYOUT.fullmatch(number) and ssn.is_valid(digits):
        return "SSN"
    if count in (9, 14) and number == digits and regon.is_valid(digits):
        return "REGON"
    if _CARD.fullmatch(digits) and re.match(r"\d{4}", number) and luhn.is_valid(digits):
        return "CARD"
    return ""
