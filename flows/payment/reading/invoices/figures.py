"""Sums of money and dates, as pages print them."""

import re
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple

from flows.payment.amounts import take_apart
from flows.payment.currencies import DECIMALS, currencies_named
from flows.payment.reading.invoices.invoice import only

DateOrder = Literal["day first", "month first"]

# Only well-known codes count on their own, since ALL, TOP and CUP are currencies too.
CURRENCY = re.compile(
    r"(?<![A-Za-z])(?:EUR|PLN|USD|GBP|CHF|CZK|SEK|NOK|DKK|HUF|RON|CAD|AUD|NZD|SGD|HKD|JPY|INR"
    r"|[Ee]uros?|EUROS?|z[łl]|Kč)(?![^\W\d])|(?:US|CA?|AU?|NZ|HK|S|R)?\$|[€£₹]"
)
_WITH_CENTS = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:[ .,']\d{3})+|\d+)[.,]\d\d(?![.,/-]?\d| ?%)")
_SIGNED = re.compile(
    r"(?P<before>[^\d(-]*)(?P<open>-(?! \d)|\()?(?P<rest>.*?\d.*?)(?P<close>\)|(?<=\d)-| CR)?"
)
_MONTHS = (
    "jan|sty",
    "feb|lut|fev",
    "mar|maa|mrt",
    "apr|kwi|avr",
    "ma[yij]|mei",
    "jun|cze|juin",
    "jul|lip|juil",
    "aug|sie|aou",
    "sep|wrz",
    "o[ck]t|paz",
    "nov|lis",
    "de[cz]|gru",
)
_DATES = [
    re.compile(r"(?P<year>20\d\d)([./-])(?P<month>\d\d)\2(?P<day>\d\d)(?!\d)"),
    re.compile(
        r"(?P<day>\d\d?)(?:\.|er|st|nd|rd|th)?[ -](?P<name>[a-z]{3,12})[.,]?[ -](?P<year>20\d\d)(?!\d)"
    ),
    re.compile(r"(?P<name>[a-z]{3,12})\.? (?P<day>\d\d?)(?:st|nd|rd|th)? ?,? (?P<year>20\d\d)(?!\d)"),
    re.compile(r"(?P<day>\d\d)-(?P<name>[a-z]{3})-(?P<year>\d\d)(?!\d)"),
    re.compile(r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>20\d\d|\d\d)(?!\d)"),
]
_EITHER_WAY = re.compile(r"(?<![\w/-])(\d\d?)([/-])(\d\d?)\2(20\d\d)(?![\w/-])")


class Money(NamedTuple):
    value: Decimal
    units: tuple[str, ...]  # the currency's codes or signs, as printed


def money(text: str) -> Money | None:
    """For a text that is one sum from end to end, with one reading. A bare whole number could be anything."""
    if not (signed := _SIGNED.fullmatch(text.replace("−", "-").replace("–", "-").strip(" *"))):
        return None
    if (signed["open"] == "(") != (signed["close"] == ")"):
        return None
    written = take_apart(signed["before"] + signed["rest"])
    if not written or written.scaled:
        return None
    values = set(written.values.values())
    # A single mark groups thousands in yen, which have no decimals, in $1,500, and in 1.500,-.
    no_decimals = written.units and not any(DECIMALS[code] for code in currencies_named(written.units[0]))
    if no_decimals or re.search(r"[$£] ?-?\d+,|\d[.,]-", text):
        values = {max(values)}
    if len(values) > 1 or not (written.units or re.search(r"[.,](\d\d|--?)$", signed["rest"])):
        return None
    return Money(values.pop() * (-1 if signed["open"] or signed["close"] else 1), written.units)


def sums_in(text: str) -> list[Decimal]:
    """All that looks like a sum, without its sign."""
    if whole := money(text):
        return [abs(whole.value)]
    return [Decimal(re.sub(r"\D", "", found)).scaleb(-2) for found in _WITH_CENTS.findall(text)]


def date_order(keys: list[str]) -> DateOrder | None:
    """How the page writes dates such as 01/02/2027, if another date on it leaves no doubt."""
    found = [(int(day[1]), int(day[3])) for key in keys for day in _EITHER_WAY.finditer(key)]
    orders: list[DateOrder] = ["day first" if a > b else "month first" for a, b in found if max(a, b) > 12]
    return only(orders)


def date_at(key: str, order: DateOrder | None) -> date | None:
    """The date that folded text starts with."""
    if found := _EITHER_WAY.match(key):
        day, month = int(found[1]), int(found[3])
        if order is None and day != month:
            return None
        return _date(int(found[4]), *((day, month) if order == "month first" else (month, day)))
    for found in filter(None, (pattern.match(key) for pattern in _DATES)):
        if name := found.groupdict().get("name"):
            month = next((number for number, start in enumerate(_MONTHS, 1) if re.match(start, name)), 0)
        else:
            month = int(found["month"])
        return _date(2000 + int(found["year"]) % 100, month, int(found["day"]))
    return None


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None
