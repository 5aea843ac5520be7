"""A payment request: the /pay line, the questions that complete it, and later corrections."""

import re
from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal
from typing import NamedTuple, cast

from flows.payment.accounts import parse_account
from flows.payment.amounts import (
    Amount,
    beyond_doubt,
    only_reading,
    payable,
    readings,
    take_apart,
    unknown_currency,
    written,
)
from flows.payment.currencies import currencies_named
from flows.payment.names import clean, exact_key, excerpt, loose_key
from flows.payment.payment import ABOUT_THE_PAYEE, LABELS, Payment, typed_payee
from flows.payment.reading.fields import OPTIONAL, BadField, blaming, with_fields
from flows.payment.reading.line import Known, Reading, read_details, read_line
from flows.payment.reading.line_account import split_at_account
from flows.text import Part, Refusal, Text, _, join, money

REQUIRED = ("amount", "payee", "account")

_PAY_WORD = re.compile(
    r"(?:(?:please|proszę)[\s,]+)?(?:pay|zap[łl]a[ćc]|przelej|przelew)[\s:]+", re.IGNORECASE
)
_ACCOUNT_LIKE = re.compile(r"\b[A-Za-z]{2}\d\d ?\w{4} ?\d{4}|\b\d\d ?(?:\d{4} ?){5}")


class Draft(Reading, total=False):
    """What is certain so far. A field that is missing or in doubt is absent."""

    readings: list[Reading]  # the ways to read the request, while it is in doubt


class Ask(NamedTuple):
    field: str
    text: Text
    options: list[tuple[Part, str]]  # a label, and the string to pass to `answer`


def parse(text: str, default_currency: str, known: Known) -> Draft:
    """Reads whatever follows /pay. `known` says whether a payee is on file."""
    return _draft(*read_line(text, default_currency, known))


def choice(draft: Draft) -> Ask | None:
    """The question that tells its readings apart, if it has several."""
    if "amount" not in draft and (amounts := _amounts(draft)):
        return Ask(
            "amount",
            _("Which amount do you mean? Choose it, or type it again."),
            [(money(*amount), beyond_doubt(amount)) for amount in amounts],
        )
    payees = dict.fromkeys(reading["payee"] for reading in _readings(draft) if "payee" in reading)
    if "payee" not in draft and payees:
        return Ask("payee", _("Who is the payee?"), [(payee, payee) for payee in payees])
    return None


def answer(
    draft: Draft, field: str, text: str, default_currency: str, known: Known = lambda name: False
) -> Draft:
    """A new draft with the answer in it. After a refusal the old one still holds."""
    match field:
        case "amount":
            return _with_amount(draft, text, default_currency)
        case "payee":
            return _with_payee(draft, text, known)
        case "account":
            return _with_account(draft, text)
        case "title":
            return _with(draft, Reading(title=clean(" ".join(text.splitlines()), "title")))
    raise ValueError(f"nothing is asked about {field}")


def is_new_request(text: str, field: str, known: Known) -> bool:
    """Whether what was sent in answer to a question is a whole request instead."""
    if known(text):
        return False
    if looks_like_payment(text):
        return True
    try:
        found = _readings(parse(text, "EUR", known))
    except Refusal:
        return False
    if "amount" not in found[0] or "payee" not in found[0]:
        return False
    if known(found[0]["payee"]):
        return True
    # "3 chairs" is a title, "200 Degrees" a name, and "200 zł brutto" an amount.
    has_currency = any(map(currencies_named, re.findall(r"[^\d\s.,]+", " ".join(text.split()[:2]))))
    return field in REQUIRED and ("title" in found[0] or (field != "amount" and has_currency))


def from_fields(typed: Mapping[str, str], default_currency: str, today: date) -> Payment:
    for name in REQUIRED:
        if name not in typed:
            raise BadField(_("{field} is required.", field=name), name)
    empty = Payment(amount="", currency=default_currency, payee="", account="", title="")
    return revise(empty, typed, today)


def revise(payment: Payment, changes: Mapping[str, str], today: date) -> Payment:
    """The payment with corrections. A new currency keeps the number: nothing is converted."""
    for key in sorted(changes.keys() - LABELS.keys()):
        raise Refusal(
            _("A payment has no {key}. It has: {names}.", key=excerpt(key), names=join(LABELS, ", "))
        )
    if "amount" in changes:
        amount = amount_in(changes, payment["currency"])
    else:
        amount = payable(Decimal(payment["amount"]), currency_in(changes, payment["currency"]))
    revised = payment.copy()
    revised.pop("typed_payee", None)
    revised["amount"], revised["currency"] = amount
    with blaming("payee"):
        revised["payee"] = clean(changes.get("payee", typed_payee(payment)), "payee")
    with blaming("account"):
        revised["account"] = parse_account(changes.get("account", payment["account"]))
    with blaming("title"):
        revised["title"] = clean(changes.get("title", payment["title"]), "title")
    typed = dict.fromkeys(_outdated(payment, revised), "") | {**changes}
    return with_fields(revised, {name: typed[name] for name in OPTIONAL if name in typed}, today)


def currency_in(typed: Mapping[str, str], usual: str) -> str:
    if len(named := currencies_named(typed.get("currency", usual).strip())) != 1:
        raise BadField(unknown_currency(typed["currency"]).text, "currency")
    return named[0]


@blaming("amount")
def amount_in(typed: Mapping[str, str], usual_currency: str) -> Amount:
    parts, currency = written(typed["amount"]), currency_in(typed, usual_currency)
    if "currency" in typed:
        parts = parts._replace(units=(*parts.units, currency))
    return only_reading(parts, currency)


def _outdated(before: Payment, after: Payment) -> Iterator[str]:
    """The fields that described another payee, account or currency."""
    if loose_key(typed_payee(before)) != loose_key(after["payee"]):
        yield from (*ABOUT_THE_PAYEE, "ksef")
    if before["account"] != after["account"]:
        yield "bic"
    if before["currency"] != after["currency"]:
        yield from ("net", "vat")


def looks_like_payment(text: str) -> str | None:
    """What to parse, if a message without the slash reads like a request."""
    text = text.strip()
    pay_word = _PAY_WORD.match(text)
    line = text[pay_word.end() :] if pay_word else text
    words = line.split()
    if not any(take_apart(" ".join(words[:count]).rstrip(",;:")) for count in (1, 2)):
        return None
    if pay_word:
        return line
    try:
        split = split_at_account(line)
    except Refusal:
        # A mistyped IBAN deserves its error, but a long text that starts with a number is no request.
        return line if _ACCOUNT_LIKE.search(line[3:200]) else None
    return line if split.account and split.before else None


def _with_amount(draft: Draft, text: str, default_currency: str) -> Draft:
    earlier = _readings(draft)
    if in_currency := [each for each in earlier if (each.get("currency"),) == currencies_named(text.strip())]:
        return _draft(in_currency, amount_in_doubt=len(in_currency) == len(earlier))
    parts = written(text)
    # A bare number keeps the currency that was typed before.
    usual = dict.fromkeys(reading.get("currency", default_currency) for reading in earlier)
    results = [readings(parts, currency) for currency in usual]
    found: list[Reading] = []
    for amount in dict.fromkeys(amount for amounts, _in_doubt in results for amount in amounts):
        # Choosing 100 for "100 200 Degrees" also says who the payee is.
        chosen = [each for each in earlier if (each.get("amount"), each.get("currency")) == amount]
        found += [
            {**each, "amount": amount.amount, "currency": amount.currency} for each in chosen or earlier
        ]
    return _draft(found, any(in_doubt for _amounts, in_doubt in results))


def _with_payee(draft: Draft, text: str, known: Known) -> Draft:
    earlier = _readings(draft)
    if chosen := [
        each for each in earlier if "payee" in each and exact_key(each["payee"]) == exact_key(text)
    ]:
        return _draft(chosen[:1])
    split = split_at_account(text)
    certain = _certain(earlier)
    if not split.account and ("title" in certain or known(text)):
        return _draft([{**certain, "payee": clean(text, "payee")}])
    return _draft([{**certain, **details} for details in read_details(split, known)])


def _with_account(draft: Draft, text: str) -> Draft:
    try:
        changes = Reading(account=parse_account(text))
    except Refusal:
        split = split_at_account(text)
        # Words before it are its label.
        if re.search(r"\d", split.before) or not split.account or (split.after and "title" in draft):
            raise
        changes = read_details(split._replace(before=""), lambda name: False)[0]
    return _with(draft, changes)


def _with(draft: Draft, changes: Reading) -> Draft:
    return _draft([{**reading, **changes} for reading in _readings(draft)], "amount" not in draft)


def _draft(found: list[Reading], amount_in_doubt: bool = False) -> Draft:
    draft = cast(Draft, _certain(found))
    if amount_in_doubt or "currency" not in draft:
        draft.pop("amount", None)
    if any(reading != draft for reading in found):
        draft["readings"] = found
    return draft


def _certain(found: list[Reading]) -> Reading:
    """The fields on which all readings agree."""
    agreed = {key: value for key, value in found[0].items() if all(each.get(key) == value for each in found)}
    return cast(Reading, agreed)


def _readings(draft: Draft) -> list[Reading]:
    return draft.get("readings") or [draft]


def _amounts(draft: Draft) -> list[Amount]:
    found = (Amount(each["amount"], each["currency"]) for each in _readings(draft) if "amount" in each)
    return list(dict.fromkeys(found))
