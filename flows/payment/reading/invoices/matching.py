"""An invoice beside what its sender typed: what it adds, and where the two disagree."""

import re
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal

from flows.payment.accounts import spaced
from flows.payment.identity import INVOICE, invoice_key
from flows.payment.payment import ABOUT_THE_PAYEE, ADDRESS, Payment, typed_payee
from flows.payment.reading.invoices.invoice import Reason
from flows.payment.reading.invoices.stated import Stated
from flows.payment.reading.payees import is_same_party, resemble
from flows.text import Text, _, join, money

# None says "paid", which tells a requester that their request has ended.
NOT_PAYABLE: dict[Reason, Text] = {
    "credit note": _("This is a credit note: the money is owed to its buyer."),
    "direct debit": _("This invoice is collected by direct debit, so a transfer would pay it twice."),
    "paid": _("This invoice says that it has already been settled."),
    "negative amount": _("This invoice's amount is negative: the money is owed to its buyer."),
    "zero amount": _("This invoice leaves nothing to pay."),
}


def is_its_payee(stated: Stated, name: str | None) -> bool:
    """Not so for someone who has laid the money out, and is to get it back."""
    own = stated["fields"].get("payee")
    return not (name and own) or resemble(name, own)


def added_to(typed: Mapping[str, str], stated: Stated) -> dict[str, str]:
    """What was typed comes first, and takes with it what no longer fits."""
    fields, unfitting = stated["fields"], set[str]()
    if not is_its_payee(stated, typed.get("payee")):
        unfitting |= {"account", "ksef", "split", *ABOUT_THE_PAYEE}
    if "currency" not in fields | {**typed}:
        unfitting.add("amount")
    if any(typed.get(name, fields.get(name)) != fields.get(name) for name in ("amount", "currency")):
        unfitting |= {"net", "vat"}
    if typed.keys() & ADDRESS:
        unfitting.update(ADDRESS)
    added = {name: value for name, value in fields.items() if name not in unfitting} | {**typed}
    if "title" not in added and (number := added.get("invoice")):
        word = "Faktura" if added.get("currency") == "PLN" else "Invoice"
        added["title"] = number if INVOICE.match(number) else f"{word} {number}"
    return added


def doubts(payment: Payment, stated: Stated, company_names: Collection[str]) -> Iterator[Text]:
    fields, buyer = stated["fields"], stated["buyer"]
    if reason := stated["reason"]:
        yield NOT_PAYABLE[reason]
    yield from stated["warnings"]
    if buyer and company_names and not any(is_same_party(buyer, name) for name in company_names):
        yield _(
            "The invoice is addressed to {buyer}, not to {company}.",
            buyer=buyer,
            company=join(company_names, ", "),
        )
    currency = fields.get("currency", payment["currency"])
    if "amount" in fields:
        if (Decimal(fields["amount"]), currency) != (Decimal(payment["amount"]), payment["currency"]):
            yield _(
                "The invoice asks for another amount: {amount}.", amount=money(fields["amount"], currency)
            )
    elif currency != payment["currency"]:
        yield _("The invoice is in another currency: {currency}.", currency=currency)
    if "payee" in fields and not is_same_party(fields["payee"], typed_payee(payment)):
        yield _("The invoice names another payee: {payee}.", payee=fields["payee"])
    if stated["accounts"] and payment["account"] not in stated["accounts"]:
        yield _(
            "The invoice gives another account: {accounts}.",
            accounts=join(map(spaced, stated["accounts"]), ", "),
        )
    if "invoice" in fields and _names_another(payment, fields["invoice"]):
        yield _("The invoice has another number: {number}.", number=fields["invoice"])


def _names_another(payment: Payment, number: str) -> bool:
    """People leave out a part of a number, such as its year, or put a date after it."""
    named = [payment.get("invoice", ""), payment["title"] if INVOICE.search(payment["title"]) else ""]
    own = _figures(number)
    return any(figures and not (figures <= own or own <= figures) for figures in map(_figures, named))


def _figures(text: str) -> set[str]:
    return set(re.findall("[0-9]+", invoice_key(text) or ""))
