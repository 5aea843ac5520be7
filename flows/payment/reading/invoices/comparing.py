"""One invoice from all that a file holds. Its XML or a code can name another account than its page shows."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from flows.payment.accounts import iban_or_none
from flows.payment.reading.invoices.invoice import Disagreement, Invoice, Source, only, several_accounts
from flows.payment.reading.invoices.page import Shown
from flows.text import Text, _

Offers = list[tuple[Source, tuple[str, ...]]]  # the accounts that each source gives

_ZBP_NAME_LENGTH = 20


def combined(xml: list[Invoice], codes: list[Invoice], shown: Shown | None, scanned: bool) -> Invoice:
    sources: list[tuple[Source, Invoice]] = [("xml", one) for one in xml]
    sources += [("code", one) for one in codes]
    if shown:
        sources.append(("page", shown.invoice))
    invoice = _filled(xml, codes, shown.invoice if shown else Invoice(exact=False))
    on_page = shown.accounts if shown else ()
    if scanned:  # there, wrong check digits are Tesseract's doing
        on_page = tuple(filter(iban_or_none, on_page))
    offers: Offers = [(source, one.accounts) for source, one in sources if source != "page" and one.accounts]
    disputes = [*_on_money(sources, shown, scanned), *_on_account(offers, on_page)]
    disputed = {dispute.field for dispute in disputes}
    if offers and "account" not in disputed:
        agreed = [one for one in offers[0][1] if all(one in accounts for _source, accounts in offers)]
        invoice = replace(invoice, accounts=tuple([one for one in agreed if one in on_page] or agreed))
    invoice = replace(
        invoice,
        amount=None if disputed & {"amount", "currency"} else invoice.amount,
        currency=None if "currency" in disputed else invoice.currency,
        disagreements=tuple(disputes),
    )
    if invoice.amount and not invoice.reason and (value := Decimal(invoice.amount)) <= 0:
        invoice = replace(invoice, reason="negative amount" if value else "zero amount")
    unseen = bool(shown and offers and not on_page)
    return replace(invoice, notes=(*invoice.notes, *_notes_on_account(invoice, unseen)))


def _filled(xml: list[Invoice], codes: list[Invoice], page: Invoice) -> Invoice:
    """The best source, with what only the others have."""
    code_accounts = next((code.accounts for code in codes if code.accounts), ())
    if xml:
        structured = xml[0].accounts or code_accounts
        return replace(
            xml[0],
            exact=bool(structured or not page.accounts),
            accounts=structured or page.accounts,
            # A page that says "Gutschrift" may be self-billed, which its XML tells apart.
            reason=xml[0].reason or (page.reason if page.reason != "credit note" else None),
            split_payment=xml[0].split_payment or page.split_payment,
            ksef_number=page.ksef_number,
        )
    if not codes:
        return page
    amount, payee = only(code.amount for code in codes), only(code.payee for code in codes)
    may_be_cut = codes[0].currency == "PLN" and len(payee or "") >= _ZBP_NAME_LENGTH - 1
    return replace(
        page,
        exact=bool(amount or not page.amount),
        amount=amount or page.amount,
        currency=codes[0].currency,
        payee=(page.payee or payee) if may_be_cut else (payee or page.payee),
        accounts=code_accounts,
        tax_id=only([page.tax_id, *(code.tax_id for code in codes)]),
        number=page.number or only(code.number for code in codes),
    )


def _on_money(
    sources: list[tuple[Source, Invoice]], shown: Shown | None, scanned: bool
) -> Iterator[Disagreement]:
    currencies = {(source, one.currency): None for source, one in sources if one.currency}
    if len({currency for _source, currency in currencies}) > 1:
        yield Disagreement("currency", tuple(currencies))
    amounts: dict[tuple[Source, str | None], None] = {
        (source, one.amount): None for source, one in sources if one.amount
    }
    values = {Decimal(amount) for _source, amount in amounts if amount}
    if sources[0][1].reason == "credit note":  # which is printed with a minus or without
        values = set(map(abs, values))
    if len(values) > 1:
        yield Disagreement("amount", tuple(amounts))
    # Even a page whose amount is in doubt must show the one that is to be paid.
    elif shown and not shown.invoice.amount and not scanned and shown.sums:
        absent = {abs(value) for value in values if value} - shown.sums
        yield from [Disagreement("amount", (*amounts, ("page", None)))] if absent else []


def _on_account(offers: Offers, on_page: tuple[str, ...]) -> Iterator[Disagreement]:
    """Sources may each list several accounts. They agree if one is in all the lists."""
    if on_page:
        offers = [*offers, ("page", on_page)]
    if offers and not set.intersection(*(set(accounts) for _source, accounts in offers)):
        yield Disagreement("account", tuple((source, one) for source, accounts in offers for one in accounts))


def _notes_on_account(invoice: Invoice, unseen: bool) -> Iterator[Text]:
    if any(dispute.field == "account" for dispute in invoice.disagreements):
        return
    if len(invoice.accounts) > 1:
        yield several_accounts(invoice.accounts)
    elif invoice.accounts and not invoice.account:
        yield _("The account reads {account}, which is no valid IBAN.", account=invoice.accounts[0])
    elif unseen:
        yield _("I found the account only in the XML or QR code. Check that the page shows it too.")
