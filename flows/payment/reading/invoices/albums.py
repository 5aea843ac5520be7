"""Files that were sent together: the pages of one invoice, or several invoices."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from flows.payment.identity import invoice_key
from flows.payment.names import loose_key
from flows.payment.reading.invoices.invoice import Invoice
from flows.payment.reading.invoices.reader import Content, content_of, invoice_in
from flows.text import Refusal, _


@dataclass
class Bundle:
    """The files of one invoice."""

    places: list[int] = field(default_factory=list)  # among those that were sent
    contents: list[Content] = field(default_factory=list)
    invoices: list[Invoice] = field(default_factory=list)  # of the files that are one by themselves
    problems: list[Refusal] = field(default_factory=list)

    @property
    def has_pages(self) -> bool:
        return any(content.layout.pages for content in self.contents)

    def invoice(self) -> Invoice:
        if not self.contents:
            raise self.problems[0]
        alone = len(self.contents) == len(self.invoices) == 1
        invoice = self.invoices[0] if alone else invoice_in(self.contents)
        unread = [_("I couldn't read one of these files. Check that it belongs to this invoice.")]
        return replace(invoice, notes=(*invoice.notes, *(unread if self.problems else ())))


def bundles(files: Sequence[bytes]) -> list[Bundle]:
    """A file that is no invoice by itself, as a second page isn't, goes with the one before it."""
    last = Bundle()
    found = [last]
    for place, data in enumerate(files):
        try:
            content = content_of(data)
        except Refusal as refusal:
            last.problems.append(refusal)
        else:
            with suppress(Refusal):
                invoice = invoice_in([content])
                fitting = (one for one in (last, *found) if all(_agree(invoice, it) for it in one.invoices))
                if not (own := next(fitting, None)):
                    found.append(own := Bundle())
                last = own
                last.invoices.append(invoice)
            last.contents.append(content)
        last.places.append(place)
    return found


def _agree(one: Invoice, other: Invoice) -> bool:
    """Whether they can be the same invoice. Two that each ask for an amount must show that they are."""
    numbers = [invoice_key(each.number) for each in (one, other) if each.number]
    if len(set(numbers)) > 1 or len({one.tax_id, other.tax_id} - {None}) > 1:
        return False
    if not (one.amount and other.amount):
        return True
    sellers = {loose_key(each.seller) for each in (one, other) if each.seller}
    return len(numbers) == 2 and (len(sellers) < 2 or bool(one.tax_id and other.tax_id))
