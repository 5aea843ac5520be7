"""Amounts: exact minor units, and the grammar for amounts as people type them."""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from flows.payment.currencies import DECIMALS, can_mean, currencies_meant, currencies_named
from flows.payment.names import excerpt
from flows.text import Refusal, _, join, money, plural

MAX_MINOR = 10**14 - 1  # so that a sum of 10,000 amounts fits in 63 bits

_MULTIPLIERS = {
    **dict.fromkeys(("k", "thousand", "tys", "tysiąc", "tysiące", "tysięcy"), 1000),
    **dict.fromkeys(("mln", "mio", "million", "milion", "miliony", "milionów"), 1_000_000),
}
_UNIT = r"[^\d\s.,'()+-]{1,9}\.?"
_AMOUNT = re.compile(
    rf"""(?:(?P<code_before>[a-z]{{3}})\s+(?=\D))?
    (?:(?P<before>{_UNIT})\s*)?
    (?P<number>[0-9](?:[0-9.,' ]{{0,30}}[0-9])?)
    (?:[.,]--?)?  # "1500,-" says that there are no cents
    (?:\s*(?P<multiplier>{"|".join(_MULTIPLIERS)})\.?(?![^\W\d]))?
    (?:\s*(?P<after>{_UNIT}))?
    (?:\s+(?P<code_after>[a-z]{{3}}))?""",
    re.VERBOSE,
)
_NUMBER_BY_DECIMAL_MARK = {
    mark: re.compile(
        rf"""(?P<whole>0|[1-9][0-9]*
            |[1-9][0-9]{{0,2}}(?P<gap>[{grouping}' ])[0-9]{{3}}(?:(?P=gap)[0-9]{{3}})*
            {indian_grouping})
        (?:[{mark}](?P<fraction>[0-9]+))?""",
        re.VERBOSE,
    )
    for mark, grouping, indian_grouping in [(".", ",", "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"), (",", ".", "")]
}
_WITH_COINS = re.compile(
    r"(?P<whole>.{1,30}?) (?:and |i )?(?P<cents>[0-9]{1,2}) ?(?:gr|grosz[ey]?|cents?|ct)\.?"
)
_PLAIN_SIGNS = str.maketrans("’‘ʼ´`−–—‑", "'''''----")
_NEGATIVE = re.compile(r"\D{0,5}-\D{0,5}\d[^-]*|\(.*\d.*\)\D{0,5}|[^-]*\d\s?-\D{0,5}")


class Amount(NamedTuple):
    amount: str  # with exactly its currency's decimals
    currency: str


class Written(NamedTuple):
    """An amount taken apart, but not yet understood."""

    text: str
    values: dict[str, Decimal]  # by the decimal mark that gives that value
    units: tuple[str, ...]  # the currency's codes, signs or words
    scaled: bool = False  # by "k" or the like


def is_currency(code: str) -> bool:
    return code in DECIMALS


def to_minor(amount: str | Decimal, currency: str) -> int:
    """An exact amount such as "1500.00" in cents or their like. Zero passes, and nothing is ever rounded."""
    decimals = _decimals(currency)
    if isinstance(amount, str) and not re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", amount):
        raise unreadable(amount)
    value = Decimal(amount)
    if not value.is_finite():
        raise unreadable(str(amount))
    if value < 0:
        raise _not_positive()
    if value > Decimal(MAX_MINOR).scaleb(-decimals):
        most = money(from_minor(MAX_MINOR, currency), currency)
        raise Refusal(_("That amount is too large. Send one of at most {most}.", most=most))
    if value != round(value, decimals):
        raise _too_many_decimals(str(amount), currency)
    return int(value.scaleb(decimals))


def from_minor(amount_minor: int, currency: str) -> str:
    return f"{Decimal(amount_minor).scaleb(-_decimals(currency)):f}"


def payable(value: Decimal, currency: str) -> Amount:
    amount_minor = to_minor(value, currency)
    if not amount_minor:
        raise _not_positive()
    return Amount(from_minor(amount_minor, currency), currency)


def take_apart(text: str) -> Written | None:
    """The parts of a text that is one amount from end to end, else None."""
    if coins := _WITH_COINS.fullmatch(_normalized(text)):
        whole = take_apart(coins["whole"])
        if not whole or not whole.units or whole.scaled or re.search(r"[.,]\d", whole.text):
            return None
        cents = Decimal(coins["cents"]).scaleb(-2)
        return Written(text, {mark: value + cents for mark, value in whole.values.items()}, whole.units)
    if not (match := _AMOUNT.fullmatch(_normalized(text))):
        return None
    units = tuple(filter(None, match.group("code_before", "before", "after", "code_after")))
    if not all(map(currencies_named, units)):
        return None
    multiplier = _MULTIPLIERS.get(match["multiplier"], 1)
    values = {}
    for mark, pattern in _NUMBER_BY_DECIMAL_MARK.items():
        if number := pattern.fullmatch(match["number"]):
            digits = re.sub(r"\D", "", number["whole"]) + "." + (number["fraction"] or "")
            values[mark] = Decimal(digits) if multiplier == 1 else Decimal(digits) * multiplier
    return Written(text, values, units, multiplier > 1) if values else None


def written(text: str) -> Written:
    if parts := take_apart(text):
        return parts
    raise _not_positive() if _NEGATIVE.fullmatch(_normalized(text)[:50]) else unreadable(text)


def currencies_of(units: tuple[str, ...], usual: str) -> tuple[str, ...]:
    """The currencies that fit all of an amount's signs and codes, as in "$100 CAD"."""
    if len(units) < 2:
        return currencies_meant(units[0], usual) if units else (usual,)
    named = dict.fromkeys(code for unit in units for code in currencies_named(unit))
    if fitting := tuple(code for code in named if all(can_mean(unit, code) for unit in units)):
        return (usual,) if usual in fitting else fitting
    found = join(dict.fromkeys(unit.upper() for unit in units), ", ")
    raise Refusal(_("The amount has different currencies: {found}. Keep only one.", found=found))


def readings(parts: Written, usual_currency: str) -> tuple[list[Amount], bool]:
    """All that an amount can mean, and whether its writer has to be asked.

    They may have to be even about a single reading: 1.234 EUR is either 1234 or a slip in the decimals.
    """
    values = sorted(set(parts.values.values()), reverse=True)
    currencies = currencies_of(parts.units, usual_currency)
    if len(values) > 1 and not parts.scaled and not any(map(_decimals, currencies)):
        del values[1:]  # yen have no decimals, so the mark groups thousands
    found = []
    for currency in currencies:
        for value in values:
            with suppress(Refusal):
                found.append(payable(value, currency))
    if not found:
        payable(values[0], currencies[0])  # raises the reason
    if len(parts.values) == 1 and not parts.scaled and _may_lack_a_thousands_mark(parts.text, currencies[0]):
        raise _too_many_decimals(parts.text, currencies[0])
    return found, len(values) > 1 or len(currencies) > 1


def only_reading(parts: Written, usual_currency: str) -> Amount:
    """For where nobody can be asked: an amount that is in doubt is refused."""
    found, in_doubt = readings(parts, usual_currency)
    if not in_doubt:
        return found[0]
    raise Refusal(
        _(
            "{text} can be read in more than one way. Write it like this: {examples}.",
            text=excerpt(parts.text),
            examples=join(map(beyond_doubt, found), " / "),
        )
    )


def beyond_doubt(amount: Amount) -> str:
    """The amount spelt so that it has one reading. Three decimals would look like thousands."""
    return f"{amount.amount}{'0' if DECIMALS[amount.currency] == 3 else ''} {amount.currency}"


def _may_lack_a_thousands_mark(text: str, currency: str) -> bool:
    """1500.000 is a fair 1500 in dinars, but in euros it may be meant as 1.500.000."""
    return _decimals(currency) < 3 and bool(re.fullmatch(r"\D*\d{4,}[.,]\d{3}\D*", text))


def _normalized(text: str) -> str:
    if not text.isascii():
        # NFKC would turn the footnote in "1500²" into a digit, so such characters are left to fail.
        text = "".join(
            char if unicodedata.category(char) == "No" else unicodedata.normalize("NFKC", char)
            for char in unicodedata.normalize("NFC", text).translate(_PLAIN_SIGNS)
        )
    return text.strip().lower()


def _decimals(currency: str) -> int:
    if currency not in DECIMALS:
        raise unknown_currency(currency)
    return DECIMALS[currency]


def unknown_currency(text: str) -> Refusal:
    return Refusal(_("{text} is not a currency I know. Use a code such as EUR or PLN.", text=excerpt(text)))


def unreadable(text: str) -> Refusal:
    return Refusal(
        _("I can't read {text} as an amount. Write it like 1500 or 1500.50 EUR.", text=excerpt(text))
    )


def _not_positive() -> Refusal:
    return Refusal(_("The amount must be more than zero. Write it without a sign, like 1500 or 1500.50."))


def _too_many_decimals(text: str, currency: str) -> Refusal:
    if not DECIMALS[currency]:
        return Refusal(
            _(
                "{currency} has no decimals. Write {text} as a whole number.",
                currency=currency,
                text=excerpt(text),
            )
        )
    return Refusal(
        plural(
            "{text} has too many decimals. Write an amount in {currency} with at most {count} decimal.",
            "{text} has too many decimals. Write an amount in {currency} with at most {count} decimals.",
            DECIMALS[currency],
            text=excerpt(text),
            currency=currency,
        )
    )
