"""What an invoice states, in a payment's own fields and as plain data, so that a draft can hold it."""

import hashlib
import re
import textwrap
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple, TypedDict

from flows.payment.accounts import iban_or_none
from flows.payment.amounts import Amount, beyond_doubt
from flows.payment.names import LIMITS
from flows.payment.payment import ADDRESS, SUMS
from flows.payment.reading.fields import read_field
from flows.payment.reading.invoices.invoice import MAX_ACCOUNTS, Invoice, Reason, several_accounts
from flows.payment.reading.invoices.printout import printout
from flows.payment.reading.ksef_number import issuer, ksef_numbers
from flows.payment.reading.payees import resemble
from flows.text import Refusal, Text
lazy from flows.payment.reading.invoices.albums import bundles
lazy from flows.payment.reading.invoices.reader import OtherDocument

_LONG_LEGAL_FORM = re.compile("spółka z ograniczoną odpowiedzialnością", re.IGNORECASE)


class File(NamedTuple):
    name: str
    data: bytes

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


class Stated(TypedDict):
    fields: dict[str, str]  # those that are sure and valid; the amount may lack its currency
    accounts: list[str]  # all that it offers
    buyer: str | None
    reason: Reason | None
    warnings: list[Text]
    exact: bool
    in_ksef: bool


class Read(NamedTuple):
    places: Sequence[int]  # of its files, among those that were sent
    stated: Stated | None = None
    problem: Text | None = None  # why nothing was read
    printout: Text | None = None  # if it has no pages
    doubts: Sequence[Text] = ()  # about a file that is no invoice


def read_files(files: Sequence[File], today: date) -> list[Read]:
    """One for each invoice. Call it under LIMITS, in a process that can be killed."""
    found = []
    for bundle in bundles([file.data for file in files]):
        try:
            invoice = bundle.invoice()
        except Refusal as refusal:
            doubts = [refusal.text] if isinstance(refusal, OtherDocument) else []
            found.append(Read(bundle.places, problem=refusal.text, doubts=doubts))
        else:
            stated = _stated(invoice, " ".join(files[place].name for place in bundle.places), today)
            found.append(Read(bundle.places, stated, None, None if bundle.has_pages else printout(invoice)))
    return found


def _stated(invoice: Invoice, file_names: str, today: date) -> Stated:
    warnings = [dispute.text() for dispute in invoice.disagreements]
    warnings += [note for note in invoice.notes if note != several_accounts(invoice.accounts)]  # it is asked
    is_owed = invoice.amount and Decimal(invoice.amount) > 0
    sure = {
        "amount": invoice.amount if is_owed else None,
        "currency": invoice.currency,
        "payee": invoice.payee and _within_a_banks_limit(invoice.payee),
        "account": invoice.account,
    }
    fields = {name: value for name, value in sure.items() if value}
    for name, text in _optional(invoice, file_names):
        try:
            if text:
                fields[name] = text if name in SUMS else read_field(name, text, "", today)
        except Refusal as refusal:
            if name == "due":  # without which it would go out at once
                warnings.append(refusal.text)
    disputed = (
        value for one in invoice.disagreements if one.field == "account" for _source, value in one.values
    )
    accounts = (iban_or_none(account or "") for account in (*invoice.accounts, *disputed))
    return {
        "fields": fields,
        "accounts": [*dict.fromkeys(filter(None, accounts))][:MAX_ACCOUNTS],
        "buyer": invoice.buyer,
        "reason": invoice.reason,
        "warnings": warnings,
        "exact": invoice.exact,
        "in_ksef": invoice.in_ksef,
    }


def _optional(invoice: Invoice, file_names: str) -> Iterator[tuple[str, str | None]]:
    yield "invoice", invoice.number
    yield "due", invoice.due.isoformat() if invoice.due else None
    yield "split", "yes" if invoice.split_payment and invoice.currency == "PLN" else None
    # After an advance they are the whole invoice's, and no longer this payment's.
    sums = (invoice.net, invoice.vat, invoice.amount)
    net, vat, amount = (Decimal(one or "NaN") for one in sums)
    if invoice.currency and net + vat == amount and min(net, vat) >= 0:
        for name, value in (("net", net), ("vat", vat)):
            yield name, beyond_doubt(Amount(str(value), invoice.currency))
    # They are the seller's, so they don't go with someone else who is to be paid.
    if not (invoice.payee and invoice.seller) or resemble(invoice.payee, invoice.seller):
        yield "tax_id", invoice.tax_id
        if address := invoice.address:  # a page seldom names its own country
            country = address.country or (invoice.tax_id or "")[:2]
            yield from zip(ADDRESS, address._replace(country=country), strict=True)
    named = [
        one for one in ksef_numbers(file_names.replace("_", " ")) if invoice.tax_id in (None, issuer(one))
    ]
    yield "ksef", invoice.ksef_number or next(iter(named), None)


def _within_a_banks_limit(name: str) -> str:
    if len(name) <= LIMITS["payee"]:
        return name
    return textwrap.wrap(_LONG_LEGAL_FORM.sub("sp. z o.o.", name), LIMITS["payee"])[0]
