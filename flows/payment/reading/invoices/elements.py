"""Values from an invoice's XML. One that breaks its format refuses the file."""

import re
from datetime import date
from decimal import Decimal
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from flows.files import too_intricate
from flows.payment.amounts import is_currency, unknown_currency
from flows.payment.names import excerpt
from flows.payment.reading.invoices.invoice import spelt, tidy
from flows.text import Refusal, _

MAX_TAGS_AND_ATTRIBUTES = 1_500_000  # FA(3) allows 10,000 lines, of some 20 tags each
_DECIMAL = re.compile(r"[+-]?(?=\.?[0-9])[0-9]{0,18}(\.[0-9]{0,18})?")


def is_xml(data: bytes) -> bool:
    return data[:1024].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")


def parse(data: bytes) -> Element:
    """Without namespaces, which differ by version."""
    if data.count(b"<") + data.count(b"=") > MAX_TAGS_AND_ATTRIBUTES:
        raise too_intricate()
    try:
        root = fromstring(data.lstrip(), forbid_dtd=True)
    except ParseError, ValueError, LookupError:  # the last two for a DTD and an unknown encoding
        raise Refusal(_("This file is damaged XML, or no invoice. Download the invoice again.")) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def texts(parent: Element, path: str) -> list[str]:
    return [found for element in parent.iterfind(path) if (found := (element.text or "").strip())]


def text(parent: Element, *paths: str) -> str | None:
    """From the first of the paths that has one."""
    return next((tidy(found) for path in paths for found in texts(parent, path)), None)


def numbers(parent: Element, path: str) -> list[Decimal]:
    for found in texts(parent, path):
        if not _DECIMAL.fullmatch(found):
            raise _malformed(path, found)
    return [Decimal(found) for found in texts(parent, path)]


def number(parent: Element, path: str) -> Decimal | None:
    if len(set(found := numbers(parent, path))) > 1:
        raise _malformed(path, " / ".join(map(str, found)))
    return found[0] if found else None


def dates(parent: Element, path: str) -> list[date]:
    days = []
    for found in texts(parent, path):
        try:
            days.append(date.fromisoformat(found[:10]))  # a time zone may follow
        except ValueError:
            raise _malformed(path, found) from None
    return days


def currency(parent: Element, path: str) -> str:
    if not (code := text(parent, path)):
        raise incomplete(path)
    if not is_currency(code):
        raise unknown_currency(code)
    return code


def amount(value: Decimal | None, code: str, path: str) -> str:
    if value is None:
        raise incomplete(path)
    if (found := spelt(value, code)) is None:
        raise _malformed(path, f"{value} {code}")
    return found


def incomplete(path: str) -> Refusal:
    return Refusal(_("This invoice's XML has no {field}. Ask the seller for a new one.", field=_name(path)))


def _malformed(path: str, found: str) -> Refusal:
    return Refusal(
        _(
            "This invoice's XML has {text} as its {field}, which isn't valid. Ask the seller for a new one.",
            text=excerpt(found),
            field=_name(path),
        )
    )


def _name(path: str) -> str:
    return path.partition("[")[0].rpartition("/")[2]
