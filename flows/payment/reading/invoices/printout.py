"""An invoice that came only as XML, as a page that a phone can show."""

from dataclasses import replace

from flows.payment.accounts import spaced
from flows.payment.payment import LABELS
from flows.payment.reading.invoices.invoice import Invoice
from flows.text import Part, Reader, Text, _, bold, join, money, plain

MAX_ITEMS = 200

_PAGE = """<!doctype html>
<meta charset="utf-8"><meta name="viewport" content="width=device-width">
<style>body {{ font: 17px/1.5 sans-serif; white-space: pre-line; overflow-wrap: anywhere }}
code {{ font: inherit }}</style>
<body>{}</body>
"""


def printout(invoice: Invoice) -> Text:
    def sum_of(amount: str | None) -> Text | None:
        return money(amount, invoice.currency or "") if amount else None

    def party(*parts: str | None) -> Text | None:
        return join(parts, ", ") if any(parts) else None

    facts = [
        (LABELS["invoice"], invoice.number),
        (_("Seller"), party(invoice.seller, *(invoice.address or ()), invoice.tax_id)),
        (_("Buyer"), party(invoice.buyer, invoice.buyer_tax_id)),
        (LABELS["payee"], invoice.payee if invoice.payee != invoice.seller else None),
        *((LABELS["account"], spaced(account)) for account in invoice.accounts),
        (LABELS["due"], invoice.due and str(invoice.due)),
        (LABELS["net"], sum_of(invoice.net)),
        (LABELS["vat"], sum_of(invoice.vat)),
        (_("Left to pay"), sum_of(invoice.amount)),
    ]
    lines: list[Part | None] = [join([bold(label), value], ": ") for label, value in facts if value]
    lines.append(plain(""))
    for name, quantity, amount in invoice.items[:MAX_ITEMS]:
        lines.append(join([join([quantity, name], " × "), amount], " · "))
    if more := len(invoice.items[MAX_ITEMS:]):
        lines.append(_("and {count} more", count=more))
    return join([*lines, plain(""), _("Signoff made this page from the invoice's XML.")])


def as_html(text: Text, reader: Reader) -> bytes:
    return _PAGE.format(replace(reader, html=True).show(text)).encode()
