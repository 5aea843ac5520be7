"""What was read from an invoice. Whatever isn't known for sure is None."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple

from flows.payment.accounts import iban_or_none
from flows.payment.amounts import from_minor, is_currency, to_minor
from flows.payment.names import refuse_hidden
from flows.text import Refusal, Text, _, join, plain

Reason = Literal["credit note", "direct debit", "paid", "negative amount", "zero amount"]
Source = Literal["xml", "code", "page"]

MAX_ACCOUNTS = 10  # that are shown
MAX_NAME_LENGTH = 512  # of FA(3); a bank takes fewer


class Address(NamedTuple):
    street: str | None  # with its number
    postcode: str | None
    town: str | None
    country: str | None


class Item(NamedTuple):
    name: str | None
    quantity: str | None
    amount: str | None


class Disagreement(NamedTuple):
    field: Literal["amount", "currency", "account"]
    values: tuple[tuple[Source, str | None], ...]  # None: the page shows amounts, but not that one

    def text(self) -> Text:
        sources = {"xml": _("its XML"), "code": _("its QR code"), "page": _("its page")}
        fields = {"amount": _("amount"), "currency": _("currency"), "account": _("account")}
        values = (
            join([sources[source], plain(": "), value or _("another")], "") for source, value in self.values
        )
        return _(
            "The invoice disagrees with itself on the {field} ({values}). Ask the seller which is right.",
            field=fields[self.field],
            values=join(values, "; "),
        )


@dataclass(frozen=True)
class Invoice:
    exact: bool  # whether the amount and the account come from structured data
    amount: str | None = None  # what is left to pay, which may be zero or less
    currency: str | None = None
    payee: str | None = None  # the seller, unless the invoice names someone else to be paid
    accounts: tuple[str, ...] = ()  # all that are offered, even with wrong check digits
    number: str | None = None
    due: date | None = None
    reason: Reason | None = None  # why it should not be paid
    seller: str | None = None
    tax_id: str | None = None  # the seller's
    address: Address | None = None  # the seller's
    buyer: str | None = None
    buyer_tax_id: str | None = None
    net: str | None = None  # net and VAT are those of the whole invoice, whatever is left to pay
    vat: str | None = None
    split_payment: bool = False
    ksef_number: str | None = None
    in_ksef: bool = False  # so it has a KSeF number, though its XML never says which
    items: tuple[Item, ...] = ()  # of an XML file
    disagreements: tuple[Disagreement, ...] = ()
    notes: tuple[Text, ...] = ()  # what its reader should know before paying

    @property
    def account(self) -> str | None:
        disputed = any(disagreement.field == "account" for disagreement in self.disagreements)
        return iban_or_none(self.accounts[0]) if len(self.accounts) == 1 and not disputed else None

    @property
    def payable(self) -> bool:
        return self.reason is None


def only[T](values: Iterable[T | None]) -> T | None:
    """The value, if all that are given are the same."""
    distinct = {value for value in values if value is not None}
    return distinct.pop() if len(distinct) == 1 else None


def spelt(value: Decimal | None, currency: str | None) -> str | None:
    """With its currency's decimals, or two without one. None rather than rounded."""
    if value is None:
        return None
    currency = currency if currency and is_currency(currency) else "EUR"
    try:
        return "-" * (value < 0) + from_minor(to_minor(abs(value), currency), currency)
    except Refusal:
        return None


def tidy(text: str | None) -> str | None:
    """On one line. None if it has characters that could mislead a reader."""
    text = " ".join(unicodedata.normalize("NFC", text or "").split())
    try:
        refuse_hidden(text)
    except Refusal:
        return None
    return text if 0 < len(text) <= MAX_NAME_LENGTH else None


def distinct_accounts(texts: Iterable[str | None]) -> tuple[str, ...]:
    """Compact and comparable, even those that are no valid IBAN."""
    compact = ("".join(filter(str.isalnum, text)).upper()[:40] for text in texts if text)
    return tuple(dict.fromkeys(iban_or_none(text) or text for text in compact if text))


def several_accounts(accounts: tuple[str, ...]) -> Text:
    return _("The invoice gives several accounts: {accounts}.", accounts=join(accounts[:MAX_ACCOUNTS], ", "))


def self_billed() -> Text:
    return _("This invoice is self-billed: its buyer issued it. Pay it only if you are the buyer.")


def charged_to_a_card() -> Text:
    return _("This invoice says that it is charged to a card. Check that the money isn't sent twice.")


def replaces_another() -> Text:
    return _("This invoice corrects or replaces another. Check that the money isn't sent twice.")


def in_instalments() -> Text:
    return _("This invoice has several due dates. I took the first, and the whole amount.")
