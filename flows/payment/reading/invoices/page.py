"""An invoice from the text of its pages, with no template. What is in doubt is left out."""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from flows.payment.accounts import iban_length, iban_or_none
from flows.payment.reading.invoices import wording
from flows.payment.reading.invoices.figures import CURRENCY, date_at, date_order, money
from flows.payment.reading.invoices.invoice import (
    Invoice,
    Reason,
    charged_to_a_card,
    distinct_accounts,
    only,
    replaces_another,
    self_billed,
    spelt,
    tidy,
)
from flows.payment.reading.invoices.layout import Cell, Layout
from flows.payment.reading.invoices.parties import Parties
from flows.payment.reading.invoices.totals import Totals
from flows.payment.reading.ksef_number import issuer, ksef_numbers
from flows.text import Text, _

_IBAN_START = re.compile(r"(?<![A-Za-z0-9])(?:IBAN)?([A-Z]{2}) ?\d\d(?=[ -]?[A-Z0-9]{4})")
_POLISH_ACCOUNT = re.compile(r"(?<![\w-])\d\d(?:[ -]?\d{4}){6}(?![\w-])")
_MISREAD = re.compile(r"\b[A-Z]{2}[0-9OIlSB]{2,3}(?: ?[A-Z0-9]{3,5})(?: ?[0-9O]{3,5}){2,}")
_TITLE_SIZE = 1.15  # how much taller than another a title must be to outrank it


class Shown(NamedTuple):
    """What the pages show, to be held against a file's XML and codes."""

    invoice: Invoice
    is_invoice: bool
    other_document: str | None  # its title, if that makes it a reminder, a quotation or the like
    sums: frozenset[Decimal]
    accounts: tuple[str, ...]  # every one but the buyer's, whatever its currency


def read_layout(layout: Layout) -> Shown:
    totals, parties, title = Totals(layout), Parties(layout), _title(layout)
    left, reason, numbers = totals.left_to_pay(), _reason(layout, totals, title), _numbers(layout, title)
    currency = totals.currency(left)
    if left and left.kind not in ("balance", "to pay") and reason == "paid":
        left = None  # a total that has been paid isn't what is left
    if left and left.value <= 0 and title and wording.CORRECTION.search(title.key):
        reason = "credit note"
    elif left and left.kind in ("gross", "total") and title and wording.CORRECTION.search(title.key):
        left = None  # it may be the total before the correction, or after it
    if len(numbers) > 1 and len({found.cell.page for found in totals.of("gross", "total", "to pay")}) > 1:
        left = None  # several invoices in one file
    seller, buyer, accounts = parties.seller(), parties.buyer(), _accounts(layout, parties)
    net, vat = totals.net_and_vat() or (None, None)
    invoice = Invoice(
        exact=False,
        amount=spelt(left.value, currency) if left else None,
        currency=currency,
        payee=parties.payee() if parties.cells["payee"] else seller.name,
        # For a direct debit or a refund, a page shows the buyer's own account.
        accounts=() if reason in ("direct debit", "credit note") else _in_currency(accounts, currency),
        number=tidy(only(numbers)),
        due=_due(layout),
        reason=reason,
        seller=seller.name,
        tax_id=seller.tax_id,
        address=seller.address,
        buyer=buyer.name,
        buyer_tax_id=buyer.tax_id,
        net=spelt(net, currency),
        vat=spelt(vat, currency),
        split_payment=any(map(_asks_for_split_payment, totals.keys)),
        ksef_number=_ksef_number(layout, seller.tax_id),
        notes=tuple(_notes(totals.keys, title)),
    )
    other = title.text if title and wording.OTHER_DOCUMENT.match(title.key) else None
    is_invoice = bool(title and not other and totals.printed)
    return Shown(invoice, is_invoice, other, frozenset(totals.printed), tuple(accounts))


def _title(layout: Layout) -> Cell | None:
    """What the document calls itself: the first of its largest headings. A statement names invoices too."""
    titles = [cell for cell in layout.cells if _is_title(cell)]
    tallest = max((cell.height for cell in titles), default=0)
    return next((cell for cell in titles if cell.height * _TITLE_SIZE >= tallest), None)


def _is_title(cell: Cell) -> bool:
    if not (found := wording.NUMBER_LABEL.match(cell.key) or wording.OTHER_DOCUMENT.match(cell.key)):
        return False
    rest = cell.text[found.end() :]
    if found.re is wording.OTHER_DOCUMENT and ":" in rest:
        return False  # a reference to one
    # A sentence goes on with other words, and so does a label such as "Invoice date".
    goes_on = re.match(r" (?!(?:n[or]|vom|du|van|z|for|zur?|or[iy]ginal)\b)[a-z]{2,}", wording.folded(rest))
    return not goes_on or wording.number_at(rest.strip()) is not None


def _numbers(layout: Layout, title: Cell | None) -> set[str]:
    if not title:
        return set()
    cells = layout.cells
    if wording.CREDIT_NOTE.match(title.key):  # which also names the invoice that it corrects
        cells = [cell for cell in cells if not wording.INVOICE.match(cell.key)]
    # A bare "Number" could be anyone's, except right at the title.
    near = [cell for cell in cells if 0 <= cell.line - title.line <= 1]
    labelled = set(_labelled_numbers(layout, cells, wording.NUMBER_LABEL))
    return labelled or set(_labelled_numbers(layout, near, wording.BARE_NUMBER_LABEL))


def _labelled_numbers(layout: Layout, cells: list[Cell], labels: re.Pattern[str]) -> Iterator[str]:
    for cell in cells:
        if not (label := labels.match(cell.key)):
            continue
        stands_alone = not cell.text[label.end() :].strip(" :.")
        for value in layout.values(cell, label.end()):
            if further := wording.BARE_NUMBER_LABEL.match(wording.folded(value)):
                value = value[further.end() :].lstrip(" :.")
            elif stands_alone and date_at(value, "day first"):
                continue
            elif wording.INVOICE.fullmatch(cell.key) and not re.search(r"[A-Z/]", value):
                continue  # a bare figure near the title may be anything
            if not money(value) and (number := wording.number_at(value)):
                yield number
                break


def _due(layout: Layout) -> date | None:
    keys = layout.keys()
    # Only English-speaking countries put the month first.
    is_english = any(re.search(r"\b(?:invoice|due)\b", key) for key in keys)
    order = date_order(keys) or (None if is_english else "day first")
    days = []
    for cell in layout.cells:
        for label in wording.DUE_DATE.finditer(cell.key):
            if wording.DISCOUNT.search(_clause(cell.key, label.start())):
                continue
            # The date may follow a weekday, or the term: "14 days (1 Feb 2027)". Or a translated label.
            values = [wording.folded(value) for value in layout.values(cell, label.end())]
            values += [
                re.sub(r"^(?:\d+ [a-z]+,? (?:\(|= )?|[a-z]+, |\([a-z ]+\):? )", "", value) for value in values
            ]
            days.append(next(filter(None, (date_at(value, order) for value in values)), None))
    return only(days)


def _clause(key: str, at: int) -> str:
    return re.split(r"[,;] ", key[:at])[-1] + re.split(r"[,;] ", key[at:])[0]


def _reason(layout: Layout, totals: Totals, title: Cell | None) -> Reason | None:
    keys = totals.keys
    if title and wording.CREDIT_NOTE.match(title.key) and not any(map(wording.SELF_BILLED.search, keys)):
        return "credit note"
    if any(map(wording.says_direct_debit, keys)):
        return "direct debit"
    prepaid = totals.of("prepaid")
    paid_sums = {abs(found.value) for found in prepaid}
    if paid_sums & {found.value for found in totals.of("gross", "total", "to pay") if found.value}:
        asked = totals.left_to_pay()  # an account's last bill is often paid, and as high as this one
        if not (asked and asked.value):
            return "paid"
    labels = {line for found in prepaid for line in (found.cell.line, found.cell.line - 1)}
    cells = (cell for cell in layout.cells if cell.line not in labels)
    is_paid = any(
        wording.PAID_STAMP.fullmatch(cell.key.strip("!* ")) or wording.says_paid(cell.key) for cell in cells
    )
    return "paid" if is_paid else None


def _accounts(layout: Layout, parties: Parties) -> dict[str, set[str]]:
    """Each account with the currencies that are named beside it."""
    accounts: dict[str, set[str]] = {}
    for line in layout.lines:
        text = " ".join(cell.text for cell in line)
        found = list(_account_numbers(text))
        if layout.scanned:  # a misread account must not make another look like the only one
            starts = {start for start, _number in found}
            found += [(one.start(), one[0]) for one in _MISREAD.finditer(text) if one.start() not in starts]
        for start, number in found:
            cell = next(c for i, c in enumerate(line) if sum(len(b.text) + 1 for b in line[: i + 1]) > start)
            label = wording.folded(text[:start])[-30:]
            if parties.is_buyers(cell) or wording.YOURS.search(label) or wording.DEBITED_FROM.search(label):
                continue
            named = CURRENCY.findall(text) if len(found) == 1 else []
            accounts.setdefault(distinct_accounts([number])[0], set()).update(named)
    return accounts


def _account_numbers(text: str) -> Iterator[tuple[int, str]]:
    end = 0
    for start in _IBAN_START.finditer(text):
        if start.start() < end or not (length := iban_length(start[1])):
            continue
        number = re.compile(rf"(?:[A-Z0-9][ -]?){{{length - 1}}}[A-Z0-9](?![A-Za-z0-9])").match(
            text, start.start(1)
        )
        # A creditor's id for direct debits has ZZZ, and a VAT number may be followed by a word in capitals.
        if (
            number
            and "ZZZ" not in number[0]
            and (iban_or_none(number[0]) or number[0][-4:].strip().isdigit())
        ):
            end = number.end()
            yield number.start(), number[0]
    for number in _POLISH_ACCOUNT.finditer(text):
        if not re.search(r"[A-Z]{2} ?$", text[: number.start()]) or not end:
            yield number.start(), number[0]


def _in_currency(accounts: dict[str, set[str]], currency: str | None) -> tuple[str, ...]:
    """All of them, unless the page says of each what currency it is for."""
    fitting = tuple(account for account, named in accounts.items() if named == {currency})
    return fitting if fitting and all(accounts.values()) else tuple(accounts)


def _asks_for_split_payment(key: str) -> bool:
    found = wording.SPLIT_PAYMENT.search(key)
    return found is not None and not re.match(r"\W*(?:nie|no)\b", key[found.end() :])


def _ksef_number(layout: Layout, tax_id: str | None) -> str | None:
    """A correction or a final invoice also quotes the numbers of earlier ones."""
    keys = layout.keys()
    return only(
        number
        for cell in layout.cells
        for number in ksef_numbers(cell.text)
        if not re.search(
            r"korygowan|zaliczkowe|pierwotn", " ".join(keys[max(cell.line - 1, 0) : cell.line + 1])
        )
        if tax_id in (None, issuer(number))
    )


def _notes(keys: list[str], title: Cell | None) -> Iterator[Text]:
    if any(wording.SELF_BILLED.search(key) and not key.endswith((" nie", " no")) for key in keys):
        yield self_billed()
    if any(map(wording.says_card_is_charged, keys)):
        yield charged_to_a_card()
    if any(wording.REPLACES.search(key) and not wording.HYPOTHETICAL.search(key) for key in keys):
        yield replaces_another()
    if title and wording.PRO_FORMA.search(title.key):
        yield _("This is a pro forma. Don't pay the invoice that follows it as well.")
