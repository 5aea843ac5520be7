"""SWIFT MT940 statements, with the ways in which German, Dutch and Polish banks fill field 86.

Read here and not by the mt-940 package, which drops the spaces at line ends that tell "pay-12 3" from
"pay-123", and logs the lines that it can't read.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from flows.payment.accounts import iban_or_none
from flows.payment.bank.entries import (
    Entry,
    Money,
    describe,
    fingerprint_of,
    number_duplicates,
    our_batch_ids,
    our_references,
    unwrap,
)
from flows.text import Refusal, _

# Only real tags, since a wrapped time of day can start a line with ":12:" too.
_TAG = re.compile(r"(?:^|(?<=\{4:)):(2[015]P?|28[CD]?|6[02][FM]?|6[145]|86|NS):", re.MULTILINE)
_BALANCE = re.compile(r"[CD]\d{6}(?P<currency>[A-Z]{3})")
# A point is not in the standard. With three digits after it, it might group thousands.
_AMOUNT = r"(?P<amount>\d{1,15}(?:,\d{0,5}|\.\d{0,2})?)(?![\d.,])"
_STATEMENT_LINE = re.compile(
    rf"""(?P<value_date>\d{{6}})(?:(?P<booking_day>\d{{4}})|[ ]{{4}})?
    (?P<mark>R?[CD])[A-Z]?\s?
    {_AMOUNT}[ ]*
    (?P<kind>[A-Z](?:(?!PAY-)[A-Z0-9 ]{{3}})?)
    (?P<reference>.*?)(?://.*)?(?:\n(?P<extra>(?s:.*)))?""",
    re.VERBOSE,
)
_NUMBERED_START = re.compile(r"(?P<code>\w{3,4}?)??(?:(?P=code))?(?P<separator>[?~<>^])[02]\d")
_SUBFIELD_MARK = re.compile(r"[?~<>^]\d\d")
_SEPA_KEYWORD = re.compile(r"(EREF|KREF|MREF|CRED|DEBT|COAM|OAMT|SVWZ|ABWA|ABWE)\+")
_KEYWORDS = "EREF|PREF|MARF|CSID|RTRN|TRTP|TRCD|BENM|ORDP|CNTP|NAME|ADDR|IBAN|BIC|REMI|PURP|ISDT|OCMT|EXCH"
# A line can wrap after any letter of a keyword.
_SLASH_KEYWORD = re.compile("/\n?({})/".format(re.sub("([A-Z])", "\\1\n?", _KEYWORDS)))
_ORIGINAL_AMOUNT = re.compile(rf"/OCMT/(?P<currency>[A-Z]{{3}}) ?{_AMOUNT}")
_CHARGES = re.compile(rf"/CHGS/(?P<currency>[A-Z]{{3}}) ?{_AMOUNT}")
_POLISH_ORIGINAL_AMOUNT = re.compile(
    r"; ?WALUTA: ?(?P<currency>[A-Z]{3}); ?KWOTA: ?(?P<amount>\d{1,15},\d{0,5});", re.IGNORECASE
)
_RETURN_WORD = re.compile(r"\b(?:zwrot|retoure|r(?:ü|ue)ck(?:ü|ue)berweisung)", re.IGNORECASE)
_EMPTY_SUBFIELD = ("\xa0", "˙", "ÿ")  # the byte 255, in whichever code page the file was read
_LINE_WIDTHS = (65,)
_SUBFIELD_WIDTHS = (27, 35)


@dataclass
class _Booking:
    """Field 61 and the 86s after it."""

    line: str
    own_account: str
    currency: str
    details: list[str] = field(default_factory=list)


class _Details(NamedTuple):
    title: str
    name: str = ""
    end_to_end_id: str = ""
    account: str = ""
    is_return: bool = False


def read_mt940(text: str) -> list[Entry]:
    text = re.sub(r"\r+\n?", "\n", text)
    # Where even a balance ends in spaces, they are padding, and don't tell "pay-12 3" from "pay-123".
    if re.search(r"^:60[FM]:\S+[ \t]+$", text, re.MULTILINE):
        text = "\n".join(line.rstrip() for line in text.split("\n"))
    entries: list[Entry] = []
    for bookings in _statements(text):
        try:
            entries += number_duplicates(map(_entry, bookings))
        except ValueError:
            raise _damaged() from None
    return entries


def _statements(text: str) -> Iterator[list[_Booking]]:
    """The bookings of each statement, over all of its pages."""
    _header, *fields = _TAG.split(text)
    if not any(tag.startswith("60") for tag in fields[::2]):
        raise Refusal(_("This file holds no statement. Download one from the bank as camt.053 or MT940."))
    bookings: list[_Booking] = []
    page: list[_Booking] | None = None  # between an opening and a closing balance
    own_account = currency = ""
    for tag, value in zip(fields[::2], fields[1::2], strict=True):
        value = value.strip("\n")
        if tag.startswith("25"):
            own_account = value
        elif tag.startswith("60"):
            if page is not None or not (balance := _BALANCE.match(value.strip())):
                raise _damaged()
            if tag != "60M":
                yield bookings
                bookings = []
            page, currency = [], balance["currency"]
        elif tag == "61":
            if page is None:
                raise _damaged()
            page.append(_Booking(value.strip(), own_account, currency))
        elif tag == "86" and page:
            page[-1].details.append(value)
        elif tag.startswith("62"):
            bookings += page or []
            page = None
    if page is not None:  # cut off, perhaps in the middle of a reference
        raise _damaged()
    yield bookings


def _entry(booking: _Booking) -> Entry:
    if not (line := _STATEMENT_LINE.fullmatch(booking.line)):
        raise ValueError("not a statement line")
    text, extra = "\n".join(booking.details), line["extra"] or ""
    details = _numbered_details(text) or _keyword_details(text) or _free_details(text)
    debit = line["mark"] in ("D", "RC")
    is_return = line["mark"] == "RD" or line["kind"][1:] == "RTI" or details.is_return
    booked = _booking_date(line["value_date"], line["booking_day"])
    stated = f"{extra} {text}".replace("\n", "")
    (amount, currency), fee = _amount_and_fee((_decimal(line["amount"]), booking.currency), stated, debit)
    return Entry(
        references=our_references([details.end_to_end_id, line["reference"]], details.title or extra),
        amount=amount,
        currency=currency,
        debit=debit,
        returned=is_return and not debit,
        account=iban_or_none(details.account) or iban_or_none(extra),
        booked=booked,
        description=describe(details.name, details.title or extra),
        format="mt940",
        fingerprint=fingerprint_of(booking.own_account, booking.line, text),
        fee=fee,
        batch_ids=our_batch_ids(_SUBFIELD_MARK.sub("", stated)),
    )


def _amount_and_fee(booked: Money, stated: str, debit: bool) -> tuple[Money, Money | None]:
    """The original amount counts after an exchange, or if the fee is all that it differs by."""
    original = _money(_ORIGINAL_AMOUNT.search(stated) or _POLISH_ORIGINAL_AMOUNT.search(stated))
    fee = _money(_CHARGES.search(stated))
    if not original:
        return booked, fee
    charged = booked[0] - original[0] if debit else original[0] - booked[0]
    return original if original[1] != booked[1] or fee == (charged, booked[1]) else booked, fee


def _money(found: re.Match[str] | None) -> Money | None:
    return (_decimal(found["amount"]), found["currency"].upper()) if found else None


def _decimal(amount: str) -> Decimal:
    return Decimal(amount.replace(",", "."))


def _numbered_details(text: str) -> _Details | None:
    """German and Polish banks number the subfields: 116?00…?20…?31…, or the same with ~, < or ^."""
    text = text.replace("\n", "")
    if not (start := _NUMBERED_START.match(text)):
        return None
    _code, *parts = re.split(rf"{re.escape(start['separator'])}(\d\d)", text)
    numbered = zip(parts[::2], parts[1::2], strict=True)
    pairs = [(int(number), value) for number, value in numbered if value not in _EMPTY_SUBFIELD]
    subfields = dict(pairs)
    # Polish banks put accounts and addresses where German ones go on with the title.
    title_numbers = [*range(20, 30), *range(60, 64)] if start["separator"] == "?" else range(20, 29)
    title = unwrap((value for number, value in pairs if number in title_numbers and value), _SUBFIELD_WIDTHS)
    lead, *labelled = _SEPA_KEYWORD.split(title)
    sepa = dict(zip(labelled[::2], labelled[1::2], strict=True))
    accounts = (subfields.get(number, "") for number in (38, 31, 29))
    return _Details(
        title=f"{lead} {sepa.get('SVWZ', '')}".strip(),
        name=subfields.get(32, "") + subfields.get(33, ""),
        end_to_end_id=sepa.get("EREF", ""),
        account=next(filter(iban_or_none, accounts), ""),
        is_return=(start["code"], start["separator"]) == ("159", "?")
        or bool(_RETURN_WORD.search(subfields.get(0, ""))),
    )


def _keyword_details(text: str) -> _Details | None:
    """Dutch banks name the subfields: /EREF/…/NAME/…/REMI/…"""
    lead, *parts = _SLASH_KEYWORD.split(_unwrapped(text))
    if not parts:
        return None
    subfields: dict[str, str] = {
        key.replace("\n", ""): value.strip("/") for key, value in zip(parts[::2], parts[1::2], strict=True)
    }
    account, _bic, name, *_town = (subfields.get("CNTP", "") + "//").split("/")
    return _Details(
        title=f"{lead} {subfields.get('REMI', '').removeprefix('USTD//')}".strip(),
        name=subfields.get("NAME", name).replace("\n", ""),
        end_to_end_id=subfields.get("EREF", ""),
        account=subfields.get("IBAN", account),
        is_return="RTRN" in subfields,
    )


def _free_details(text: str) -> _Details:
    """Free text, in which mBank labels the account after its own words for the kind of transfer."""
    labelled = re.match(
        r"(\d{3} [^;]*);(?:[^;]*;)??\s*(?:NA|Z) RACH\.:([^;]*);", text.replace("\n", ""), re.I
    )
    title = _unwrapped(text)
    end_to_end_id = re.search(r"EREF\+(\S+?)(?= |\n?[A-Z]{4}\+|$)", title)
    return _Details(
        title=title,
        end_to_end_id=end_to_end_id[1] if end_to_end_id else "",
        account=labelled[2] if labelled else "",
        is_return=bool(labelled and _RETURN_WORD.search(labelled[1])),
    )


def _unwrapped(text: str) -> str:
    # Some banks count the tag towards the first line's width, and some don't.
    first, *rest = text.split("\n")
    tag = ":86:" if len(first) + 4 in _LINE_WIDTHS else ""
    return unwrap([tag + first, *rest], _LINE_WIDTHS).removeprefix(tag)


def _booking_date(value_date: str, booking_day: str | None) -> date:
    """The booking day comes without a year, and may lie across New Year from the value date."""
    valued = _day(2000 + int(value_date[:2]), value_date[2:])
    if not booking_day or booking_day == "0000":
        return valued
    return min(
        (_day(valued.year + step, booking_day) for step in (-1, 0, 1)), key=lambda day: abs(day - valued)
    )


def _day(year: int, month_and_day: str) -> date:
    month, day = int(month_and_day[:2]), int(month_and_day[2:])
    if month == 2 and day in (29, 30):  # interest is dated in months of 30 days
        return date(year, 3, 1) - timedelta(days=1)
    return date(year, month, day)


def _damaged() -> Refusal:
    return Refusal(_("This MT940 statement is cut off or damaged. Download it from the bank again."))
