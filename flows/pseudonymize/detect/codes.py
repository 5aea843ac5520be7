"""Identifiers with letters or signs in them: e-mail and IP addresses, IBANs and identity documents."""

import ipaddress
import re
from collections.abc import Iterator
from functools import cache

from stdnum import iban, numdb
from stdnum.iso7064 import mod_11_2, mod_97_10

from flows.pseudonymize.detect.folding import LETTER
from flows.pseudonymize.detect.labels import HARMLESS, meaning_beside
from flows.pseudonymize.spans import Span

_ALNUM = rf"{LETTER}\d"

_DOT = r"(?:\.|[ ]?[\[(]dot[\])][ ]?)"
_AT_DOMAIN = re.compile(
    rf"(?:@|%40|[ ]?[\[(]at[\])][ ]?)(?:(?:[{_ALNUM}][{_ALNUM}_-]{{0,62}}|[一-鿿]{{1,8}}){_DOT}){{1,8}}"
    rf"(?:(?i:xn--[a-z\d-]+)|[{LETTER}]{{2,24}}|中国|公司)"
)
_MAILBOX = re.compile(rf"""(?:[{_ALNUM}_][{_ALNUM}_.%+'&!#$*^~-]*|[一-鿿]{{1,4}}|"\w[\w .]*")\Z""")

_IPV4 = re.compile(r"\d(?<!\d\d)(?<!\d\.\d)\d{0,2}(?:\.\d{1,3}){3}(?!\.?\d)(?:/(?:3[0-2]|[12]?\d)\b)?")
_IPV6 = re.compile(
    rf"(?<![{_ALNUM}])(?<![\w\])]\[)(?<!::)(?:[\da-f]{{1,4}}|(?=::))(?::[\da-f]{{0,4}}){{2,8}}(?:(?:\.\d{{1,3}}){{3}})?"
    rf"(?:%[a-z\d]{{1,15}})?(?:/\d{{1,3}})?(?![{_ALNUM}])",
    re.I,
)
_TWO_COLONS = re.compile(r":\w{0,4}:")
_VERSION_BEFORE = re.compile(
    r"\b(?:(?:version|ver|v|release|build|firmware|section|wersj[aięą]|pkt|punkt)[.: =]*|chrome/|edg/)\Z",
    re.I | re.ASCII,
)

_IBAN = re.compile(
    rf"(?<![{_ALNUM}])(?:IBAN)?(?=([A-Z]{{2}}[ -]?\d\d(?:[\s.-]{{0,3}}[A-Z\d]){{11,30}}))", re.I
)
_IBAN_GROUP = re.compile(r"[A-Za-z\d]+")

_DOCUMENT = re.compile(
    rf"(?<![{_ALNUM}])([A-Za-z]{{1,3}})(?:[ -]|,? (?:nr|numer)\.? )?(\d{{6,9}})(?![{_ALNUM}])"
)
_NOT_A_SERIES = frozenset(["nr", "no", "is", "to", "id", "was", "and", "or", "of", "nip", "tel", "inv", "po"])
_NATIONAL_INSURANCE = re.compile(r"\b[A-Z]{2}( ?)\d\d\1\d\d\1\d\d\1[A-D]\b", re.ASCII)
_CHINESE_ID = re.compile(
    r"(?<![\dA-Za-z])[1-8]\d{5}[ -]?(?:19|20)\d\d ?(?:0[1-9]|1[0-2])[0-3]\d[ -]?\d{3}[\dXx](?![\dA-Za-z])"
)
_SHORTEST_IBAN_CHARS = 15  # Norway's


def find_emails(text: str) -> Iterator[Span]:
    # From the @ outwards, so that a long word without one costs nothing.
    for domain in _AT_DOMAIN.finditer(text) if any(at in text for at in ("@", "%40", "at]", "at)")) else ():
        if mailbox := _MAILBOX.search(text, max(0, domain.start() - 100), domain.start()):
            yield Span(mailbox.start(), domain.end(), "EMAIL")


def find_ips(text: str) -> Iterator[Span]:
    for match in _IPV4.finditer(text):
        in_range = all(int(part) < 256 for part in match[0].partition("/")[0].split("."))
        if in_range and not _VERSION_BEFORE.search(text, max(0, match.start() - 12), match.start()):
            yield Span(*match.span(), "IP")
    for match in _IPV6.finditer(text) if _TWO_COLONS.search(text) else ():
        address = match[0] if match[0].endswith("::") else match[0].removesuffix(":")
        if any(map(str.isdigit, address)) and _is_ipv6(address.partition("/")[0]):
            yield Span(match.start(), match.start() + len(address), "IP")


def _is_ipv6(address: str) -> bool:
    try:
        ipaddress.IPv6Address(address)
    except ValueError:
        return False
    return True


def find_ibans(text: str) -> Iterator[Span]:
    for match in _IBAN.finditer(text):
        compact = ""
        for group in _IBAN_GROUP.finditer(text, match.start(1), match.end(1) + 1):
            compact += group[0]
            if len(compact) >= _SHORTEST_IBAN_CHARS and _is_iban(compact):
                yield Span(match.start(1), group.end(), "IBAN")
                break


def _is_iban(compact: str) -> bool:
    length = _iban_length(compact[:2].upper())
    if length not in (None, len(compact)) or not compact.isascii():
        return False
    if length is None:  # a country that uses IBANs without having registered them
        return compact[:2].isupper() and len(compact) > 21 and compact[3:].isdigit() and _checksum_ok(compact)
    # With a typing error it is still somebody's account.
    checked = compact[:2] + iban.calc_check_digits(compact) + compact[4:]
    return _checksum_ok(compact) or (compact.isupper() and iban.is_valid(checked, check_country=False))


def _checksum_ok(compact: str) -> bool:
    return bool(mod_97_10.is_valid((compact[4:] + compact[:4]).upper()))


@cache
def _iban_length(country: str) -> int | None:
    layout = numdb.get("iban").info(country)[0][1].get("bban")  # such as "8!n16!n"
    return 4 + sum(map(int, re.findall(r"\d+", layout))) if layout else None


def find_documents(text: str, column: str) -> Iterator[Span]:
    """Polish identity cards and passports, British and Chinese ids, and any document with a label."""
    for match in _DOCUMENT.finditer(text):
        series, digits = match.groups()
        label = meaning_beside(text, *match.span()) or column
        if series.lower() in _NOT_A_SERIES or label == HARMLESS:
            continue
        spelled_as_one = series.isupper() or match[0].isalnum()
        if spelled_as_one and (label == "ID" or _is_polish_document(series.upper(), digits)):
            yield Span(*match.span(), "ID")
    for match in _NATIONAL_INSURANCE.finditer(text):
        if (meaning_beside(text, *match.span()) or column) != HARMLESS:
            yield Span(*match.span(), "ID")
    for match in _CHINESE_ID.finditer(text):
        label = meaning_beside(text, *match.span()) or column
        if label == "ID" or mod_11_2.is_valid(re.sub("[ -]", "", match[0]).upper()):
            yield Span(*match.span(), "ID")


def _is_polish_document(series: str, digits: str) -> bool:
    """Nine signs. The first digit checks the others, weighted 7, 3, 1, with A counting as 10."""
    if len(series) < 2 or len(series + digits) != 9:
        return False
    weighted = zip(series + digits[1:], (7, 3, 1, 7, 3, 1, 7, 3), strict=True)
    return sum(int(sign, 36) * weight for sign, weight in weighted) % 10 == int(digits[0])
