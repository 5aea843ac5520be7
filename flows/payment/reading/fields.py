"""A payment's optional fields, read the same way from a line, a cell, an invoice, a fork or a program."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from functools import cache
from typing import cast

from flows.payment.amounts import from_minor, only_reading, written
from flows.payment.names import clean, excerpt, without_accents
from flows.payment.payment import LABELS, Payment
from flows.payment.reading.dates import due_date
from flows.payment.reading.ksef_number import issuer, read_ksef_number
from flows.text import Refusal, Text, _, join

OPTIONAL = tuple(name for name in LABELS if name in Payment.__optional_keys__)
LENGTHS = {
    "invoice": 70,
    "street": 70,
    "postcode": 16,
    "town": 35,
    "category": 40,
}  # an address's are pain.001's

_YES = re.compile(r"y|yes|true|1|x|t|tak|prawda|mpp|split|[✓✔]")
_NO = re.compile(r"n|no|false|0|nie|falsz|-")
_NO_COUNTRIES = ("EU", "EZ", "QO", "UN", "XA", "XB", "ZZ")  # among Babel's territories
_POLISH_VAT_RATES = ("23", "8", "5")
_POSTCODE = (
    r"[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|\d{4} ?[A-Z]{2}(?= \w)|\d\d-\d{3}|\d{3} \d\d|\d{4,6}(?:-\d{3,4})?"
)


class BadField(Refusal):
    def __init__(self, text: Text, field: str = "") -> None:
        super().__init__(text)
        self.field = field


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Says which field a refusal is about, unless it says so itself."""
    try:
        yield
    except BadField:
        raise
    except Refusal as refusal:
        raise BadField(refusal.text, field) from None


def with_fields(payment: Payment, typed: Mapping[str, str], today: date) -> Payment:
    """An empty value removes its field, and so does a due date that has come, which means now."""
    values: dict[str, object] = dict(payment)
    for name, text in typed.items():
        try:
            if name == "vat":
                _refuse_rate(text.strip(), payment)
            value = read_field(name, text, payment["currency"], today)
        except Refusal as refusal:
            raise BadField(join([LABELS[name], refusal.text], ": "), name) from None
        if value and not (name == "due" and date.fromisoformat(value) <= today):
            values[name] = value
        else:
            values.pop(name, None)
    if ksef := str(values.get("ksef", "")):
        tax_id = str(values.setdefault("tax_id", issuer(ksef)))
        if tax_id != issuer(ksef):
            other = _(
                "That KSeF number was issued by {issuer}, but the payee's tax id is {tax_id}. Correct one.",
                issuer=issuer(ksef),
                tax_id=tax_id,
            )
            raise BadField(other, "ksef")
    return cast(Payment, values)


def read_field(name: str, text: str, currency: str, today: date) -> str:
    """As a `Payment` holds it. Empty if the text says that there is none."""
    if not (text := clean(text, "title")):
        return ""
    match name:
        case "due":
            return due_date(text, today).isoformat()
        case "ksef":
            return read_ksef_number(text)
        case "tax_id":
            return read_tax_id(text)
        case "net" | "vat":
            return _sum(text, currency)
        case "split":
            return _yes_or_no(text)
        case "country":
            return read_country(text)
        case "bic":
            return _bic(text)
        case "category":
            text = text.removeprefix("#")
    if name in LENGTHS and len(text) > LENGTHS[name]:
        raise Refusal(
            _("{text} is over {limit} characters. Shorten it.", text=excerpt(text), limit=LENGTHS[name])
        )
    return text


def read_tax_id(text: str) -> str:
    """A VAT number with its country. Ten digits alone are a Polish NIP."""
    from stdnum import vatin
    from stdnum.exceptions import ValidationError

    compact = re.sub(r"^NIP|[\W_]", "", text.upper())
    try:
        return str(vatin.validate(f"PL{compact}" if re.fullmatch("[0-9]{10}", compact) else compact))
    except ValidationError:
        raise Refusal(
            _(
                "{text} is no valid NIP or VAT number. Check it, and put its country first, like {example}.",
                text=excerpt(text),
                example="DE136695976",
            )
        ) from None


def read_country(text: str) -> str:
    """From its code, or its name in English, Polish or German."""
    if not (code := _country_named(text)):
        raise Refusal(
            _("{text} is no country that I know. Use its two letters, like PL.", text=excerpt(text))
        )
    return code


def address_parts(text: str) -> dict[str, str]:
    """Of an address on one line. The street and the postcode may be left out, and so may the country."""
    parts = [part.strip() for part in re.split(r"[,;\n]", text) if part.strip()]
    country = _country_named(parts[-1]) if len(parts) > 1 else None
    rest = ", ".join(parts[:-1] if country else parts)
    codes = [*re.finditer(rf"(?<![\w/-])(?:{_POSTCODE})(?![\w/-])", rest)]
    if codes := [code for code in codes if code.start() or "," not in rest]:  # or it is a house's number
        before, after = rest[: codes[-1].start()].strip(", "), rest[codes[-1].end() :].strip(", ")
        street, _comma, town = (before, "", after) if after else before.rpartition(", ")
    else:
        street, _comma, town = rest.rpartition(", ")
    if not town or (not codes and re.search(r"\d", town) and not street):
        raise Refusal(
            _(
                "I find no town in {text}. Write the address like {example}.",
                text=excerpt(text),
                example="Waldweg 2, 50667 Köln, DE",
            )
        )
    return {
        "street": street,
        "postcode": codes[-1][0] if codes else "",
        "town": town,
        "country": country or "",
    }


def _country_named(text: str) -> str | None:
    return _countries().get(without_accents(text).strip(". ").upper())


@cache
def _countries() -> dict[str, str]:
    """Their codes, by those and by their names."""
    from babel import Locale

    return {"UK": "GB", "USA": "US"} | {
        without_accents(key).upper(): code
        for language in ("en", "pl", "de")
        for code, name in Locale(language).territories.items()
        if code.isalpha() and code not in _NO_COUNTRIES
        for key in (code, name)
    }


def _sum(text: str, currency: str) -> str:
    parts = written(text)
    if not any(parts.values.values()):
        return from_minor(0, currency)
    amount = only_reading(parts._replace(units=(*parts.units, currency)), currency)
    return amount.amount


def _refuse_rate(text: str, payment: Payment) -> None:
    """A split payment would put 23 złoty on the VAT account."""
    if text in _POLISH_VAT_RATES and payment["currency"] == "PLN":
        rate = Decimal(text)
        if abs(Decimal(payment["amount"]) * rate / (100 + rate) - rate) >= 1:
            raise Refusal(
                _(
                    "{text} looks like a rate. Give the amount of VAT, like {example}.",
                    text=text,
                    example=f"{text} PLN",
                )
            )


def _yes_or_no(text: str) -> str:
    word = without_accents(text).lower()
    if not (_YES.fullmatch(word) or _NO.fullmatch(word)):
        raise Refusal(_("Write yes or no, not {text}.", text=excerpt(text)))
    return "yes" if _YES.fullmatch(word) else ""


def _bic(text: str) -> str:
    from schwifty import BIC
    from schwifty.exceptions import SchwiftyException

    try:
        return str(BIC(text))
    except SchwiftyException:
        raise Refusal(
            _(
                "{text} is no BIC. One has 8 or 11 characters, like {example}.",
                text=excerpt(text),
                example="COBADEFFXXX",
            )
        ) from None
