"""Everything but names, with the surest detectors first."""

import re
from collections.abc import Iterable

from flows.pseudonymize.detect.addresses import find_addresses
from flows.pseudonymize.detect.birthdates import find_birthdates
from flows.pseudonymize.detect.codes import find_documents, find_emails, find_ibans, find_ips
from flows.pseudonymize.detect.credentials import find_credentials
from flows.pseudonymize.detect.fields import find_fields, find_in_cell
from flows.pseudonymize.detect.locations import birthplace_after, find_coordinates, find_homes
from flows.pseudonymize.detect.national import find_labelled_codes, find_national
from flows.pseudonymize.detect.numbers import find_numbers
from flows.pseudonymize.detect.overlaps import blanked, merged
from flows.pseudonymize.detect.plates import find_plates
from flows.pseudonymize.spans import Span

_DIGIT = re.compile(r"\d")
_SEVERAL_DIGITS = re.compile(r"\d(?:[\W_]{0,3}\d){4}|\d\d(?:[\W_]{0,3}[A-Z]{4}|(?<=[A-Za-z]{2}\d\d))")
_LETTER = re.compile(r"[^\W\d]")
_CODE_LIKE = re.compile(
    r"\d(?:[ ./A-Z-]?\d){3}(?:[ ./+-]?[\dA-Z]|(?<=[A-Z]\d{4}))|\d[A-Z]\d{3}|[:-]\w\w[:-]\w\w[:-]"
)


def find_identifiers(text: str, column: str) -> list[Span]:
    """Ordered spans in folded text. `column` is what the passage's header means."""
    found = _with([], find_emails(text), find_credentials(text))
    if _DIGIT.search(text):
        found = _with_digits(text, column, found)
    if not found:
        found = list(find_in_cell(text, column))
    elif column in ("SECRET", "ADDRESS", "LOCATION") and found[0].kind not in ("EMAIL", "IP"):
        found = _with(found, find_in_cell(text, column))
    others = [span for span in found if span.kind != "ADDRESS"]
    return _with(found, find_fields(blanked(text, others)), find_homes(blanked(text, found)))


def _with_digits(text: str, column: str, found: list[Span]) -> list[Span]:
    found = _with(found, find_ips(text), find_coordinates(text))
    if _SEVERAL_DIGITS.search(text):
        found = _with(found, find_ibans(text), find_documents(text, column))
    if _CODE_LIKE.search(text):
        found = _with(found, find_national(blanked(text, found), column))
    for birthdate in find_birthdates(text, column):
        found += [birthdate, *birthplace_after(text, birthdate, column)]
    rest = blanked(text, found := merged(found))
    numbers = list(find_numbers(rest, column))
    # The first gives the kind. A checksum tells it best, and then a label. Much else looks like a phone.
    checked = (number for number in numbers if number.kind != "PHONE")
    found = _with(found, checked, find_labelled_codes(rest, column), numbers, find_plates(rest, column))
    return _with(found, find_addresses(blanked(text, found))) if _LETTER.search(text) else found


def _with(found: list[Span], *more: Iterable[Span]) -> list[Span]:
    return merged([*found, *(span for spans in more for span in spans)])
