"""What a page says is left to pay. A label only proposes a sum: the rest of the page must bear it out."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from itertools import permutations
from typing import Literal, NamedTuple

from flows.payment.currencies import can_mean, currencies_named
from flows.payment.reading.invoices import wording
from flows.payment.reading.invoices.figures import CURRENCY, Money, money, sums_in
from flows.payment.reading.invoices.invoice import only
from flows.payment.reading.invoices.layout import Cell, Layout

Kind = Literal[
    "balance", "to pay", "net", "gross", "total", "vat", "prepaid", "deposit due", "remainder", "other"
]

_LABELS: dict[Kind, re.Pattern[str]] = {
    "balance": wording.BALANCE,
    "to pay": wording.TO_PAY,
    "net": wording.NET,
    "gross": wording.GROSS,
    "total": wording.TOTAL,
    "vat": wording.VAT,
    "prepaid": wording.TENDER,
}
_RATE = re.compile(r"(?:[(@a] ?)?\d+(?:[.,]\d+)? ?%\)?")
_BASE = re.compile(r" (?:on|od|auf|aus|sur|over)(?: [\d .,']+)?$")  # as in "VAT 19% on 100.00"
_DAY = re.compile(r"(?<=due) on [\w ,./-]{4,16}20\d\d$")  # as in "Amount due on 2 Feb 2027"
_OTHER_DOLLARS = re.compile(r"\b(?:canada|australia|zealand|singapore|hong kong|mexico|[gh]st|abn)\b")
_LINES_OF_TOTALS = 6  # how far below a total something may still be taken off it
_MAX_LABEL_WORDS = 8
_MAX_SUMS = 300  # more are a ledger, and slow to compare


class Sum(NamedTuple):
    kind: Kind
    value: Decimal
    units: tuple[str, ...]
    cell: Cell  # where the value stands


class Totals:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.keys = layout.keys()
        self.mentioned = {
            value
            for cell in layout.cells
            if wording.says_prepaid(cell.key) and not wording.HYPOTHETICAL.search(cell.key)
            if not wording.CAPITAL.search(cell.key)
            for value in sums_in(cell.text)
        }
        self.sums = [found for cell in layout.cells for found in _labelled(layout, cell)]
        if len(self.sums) - len(self.of("other")) > _MAX_SUMS:
            self.sums = []
        self.sums = self._named_by_arithmetic()
        self.figures = [
            (cell, value)
            for cell in layout.cells
            for value in sums_in(cell.text)
            if not wording.CAPITAL.search(cell.key)
        ]
        self.printed = Counter(value for _cell, value in self.figures)

    def of(self, *kinds: Kind) -> list[Sum]:
        return [found for found in self.sums if found.kind in kinds]

    def left_to_pay(self) -> Sum | None:
        found = self._asked_for() if self.of("balance", "to pay") else self._total()
        if (
            found is None
            or self.of("deposit due")
            or self._another_remains(found)
            or self._another_is_requested(found.value)
        ):
            return None
        # Tesseract misreads a digit now and then, but hardly twice alike.
        confirmed = self.printed[abs(found.value)] > 1 or self._adds_up(found.value)
        return found if confirmed or self._is_a_difference(found.value) or not self.layout.scanned else None

    def net_and_vat(self) -> tuple[Decimal, Decimal] | None:
        totals = {found.value for found in self.of("gross", "total", "to pay")}
        taxes = self._taxes()
        nets = {found.value for found in self.of("net", "total")}
        return only((total - tax, tax) for total in totals for tax in taxes if total - tax in nets)

    def currency(self, found: Sum | None) -> str | None:
        """That of the sum, or else the only one that the page uses for money."""
        units = {unit for other in self.sums if found and other.value == found.value for unit in other.units}
        on_page = {
            unit
            for line, key in zip(self.layout.lines, self.keys, strict=True)
            if not re.search(r"\d{4} ?\d{4} ?\d{4}", key) and not wording.CAPITAL.search(key)
            for cell in line
            for unit in CURRENCY.findall(cell.text)
        }
        units = units or on_page
        if units == {"$"}:
            units |= {unit for unit in on_page if only(_fitting({unit, "$"}))}
            if units == {"$"} and any(map(_OTHER_DOLLARS.search, self.keys)):
                return None
        return only(_fitting(units))

    def _named_by_arithmetic(self) -> list[Sum]:
        """Under a label that we don't know, net plus VAT is still the total, and the rest a balance."""
        nets, taxes = {found.value for found in self.of("net", "other")}, self._taxes()
        after_tax = {found.cell.line + 1 for found in self.of("vat") if found.value}
        has_total = bool(self.of("gross", "total", "to pay", "balance"))

        def named(found: Sum) -> Sum:
            if found.kind == "remainder" and self._is_a_difference(found.value):
                return found._replace(kind="balance")
            may_be_total = found.kind == "other" and not has_total and found.cell.line in after_tax
            if may_be_total and any(found.value - tax in nets for tax in taxes):
                return found._replace(kind="gross")
            return found

        return list(map(named, self.sums))

    def _asked_for(self) -> Sum | None:
        asked = self.of("balance") or self.of("to pay")
        if len({found.value for found in asked}) > 1:  # some print the sum before a prepayment as well
            asked = [found for found in asked if self._is_a_difference(found.value)]
        if (value := only(found.value for found in asked)) is None:
            return None
        if self._is_a_difference(value):
            return asked[-1]
        if self._prepaid() and value and (asked[0].kind == "to pay" or self._is_a_total(value)):
            return None  # it may or may not have come off
        if asked[0].kind == "to pay" and self._goes_on_below(asked[-1]):
            return None
        if value and not self._is_a_total(value):
            gross = self.of("gross")
            if gross and not any(abs(total.value - value) in self.printed for total in gross):
                return None
            is_lower = any(value < total.value for total in self.of("gross", "total"))
            if is_lower and any(map(wording.DISCOUNT.search, self.keys)):
                return None  # it may hold only for paying early
        return asked[-1]

    def _total(self) -> Sum | None:
        """Where nothing is called the sum to pay, a total is that only if nothing can have changed it."""
        totals = self.of("gross") or self.of("total")
        if not totals or self._prepaid() or self._lacks_pages():
            return None
        last = totals[-1]
        size, adds_up = abs(last.value), self._adds_up(last.value)
        others = {found.value for found in totals} - {last.value}
        if others and (last.kind == "gross" or not adds_up):
            return None
        larger = [(cell, value) for cell, value in self.figures if value > size]
        if any(cell.line >= last.cell.line for cell, _value in larger) or self._goes_on_below(last):
            return None
        # A larger sum above is fine if what came off it is printed too.
        unexplained = any(value - size not in self.printed for _cell, value in larger)
        if not adds_up and last.kind == "total" and (unexplained or self._is_before_tax(last)):
            return None
        return last

    def _prepaid(self) -> set[Decimal]:
        """With those that only a sentence mentions."""
        labelled = {abs(found.value) for found in self.of("prepaid")}
        return {value for value in labelled | self.mentioned if value}

    def _taxes(self) -> set[Decimal]:
        taxes = [found.value for found in self.of("vat")]
        return {*taxes, sum(set(taxes), Decimal(0))} if taxes else set()

    def _is_a_total(self, value: Decimal) -> bool:
        return any(found.value == value for found in self.of("gross", "total"))

    def _is_before_tax(self, total: Sum) -> bool:
        return any(found.value and found.cell.line > total.cell.line for found in self.of("vat")) and not any(
            total.value - tax in self.printed for tax in self._taxes()
        )

    def _adds_up(self, value: Decimal) -> bool:
        return any(tax and abs(value - tax) in self.printed for tax in self._taxes())

    def _is_a_difference(self, value: Decimal) -> bool:
        """Whether it is a total less what was paid."""
        prepaid = self._prepaid()
        totals = {found.value for found in self.of("gross", "total", "to pay")}
        every_payment = sum(abs(found.value) for found in self.of("prepaid"))
        return any(total - value in {*prepaid, every_payment} for total in totals if total != value)

    def _goes_on_below(self, total: Sum) -> bool:
        """Whether its column goes on with other sums than its parts, as it does for a voucher or a fee."""
        known = {0, abs(total.value), *(abs(found.value) for found in self.of("net", "vat"))}
        return any(
            0 < cell.line - total.cell.line <= _LINES_OF_TOTALS
            and cell.page == total.cell.page
            and cell.overlaps(total.cell)
            and value not in known
            and (money(cell.text) or total.cell.text[:1].isalpha())
            and not wording.TAX_WORD.search(self.keys[cell.line])
            and not wording.DISCOUNT.search(self.keys[cell.line])
            for cell, value in self.figures
        )

    def _another_remains(self, total: Sum) -> bool:
        """Whether a later line takes the sum off again, or leaves another."""
        return any(
            found.value != total.value and (found.kind == "remainder" or found.value == -total.value)
            for found in self.sums
            if found.cell.line > total.cell.line
        )

    def _another_is_requested(self, value: Decimal) -> bool:
        """In a sentence such as "Please transfer 500.00 now"."""
        return any(
            (sums := sums_in(key)) and abs(value) not in sums
            for key in self.keys
            if wording.REQUEST.search(key) and not wording.DISCOUNT.search(key)
        )

    def _lacks_pages(self) -> bool:
        counts = (int(count) for key in self.keys for count in wording.PAGE_COUNT.findall(key))
        return max(counts, default=0) > self.layout.pages


def _fitting(units: set[str]) -> list[str]:
    named = {code for unit in units for code in currencies_named(unit)}
    return [code for code in named if all(can_mean(unit, code) for unit in units)]


def _labelled(layout: Layout, cell: Cell) -> Iterator[Sum]:
    label, inline = _split(cell.text)
    if _BASE.search(label):
        label, inline = cell.text, None
    if not (kind := _kind(label)):
        return
    units = tuple(CURRENCY.findall(label))
    if inline:
        yield Sum(kind, inline.value, inline.units + units, cell)
        return
    row = [other for other in layout.right_of(cell) if other.text != ":" and not _RATE.fullmatch(other.text)]
    run: list[tuple[Cell, Money]] = []
    for other in row:
        if found := money(other.text.lstrip(": ")):
            run.append((other, found))
        elif currencies_named(other.text):
            units += (other.text,)
        elif not re.fullmatch(r"[xX-]+", other.text):  # what a table has in place of a rate
            break
    if len(run) == 3 and kind in ("total", "gross") and (parts := _net_vat_gross(run)):
        yield from parts
    elif len(run) == 1 or (run and kind in ("vat", "prepaid")):  # the tax comes after its base
        yield Sum(kind, run[-1][1].value, run[-1][1].units + units, run[-1][0])
    elif run and kind in ("balance", "to pay"):  # in two currencies, say: both count, and so neither
        yield from (Sum(kind, found.value, found.units, other) for other, found in run)
    elif not run and _may_head_its_sum(layout, cell, kind) and (below := _value_under(layout, cell)):
        yield Sum(kind, below[1].value, below[1].units + units, below[0])


def _may_head_its_sum(layout: Layout, label: Cell, kind: Kind) -> bool:
    if kind == "total":  # a bare "Total" also heads a column of items
        return [_kind(other.text) for other in layout.left_of(label)] == ["net", "vat"]
    return kind != "other"


def _value_under(layout: Layout, label: Cell) -> tuple[Cell, Money] | None:
    if not (below := layout.under(label)) or not (found := money(below.text)):
        return None
    heads_a_column = (further := layout.under(below)) and money(further.text)
    has_own_label = any(not money(other.text) and _kind(other.text) for other in layout.left_of(below)[-1:])
    return None if heads_a_column or has_own_label else (below, found)


def _split(text: str) -> tuple[str, Money | None]:
    """A cell's label, and the sum that ends it."""
    if money(text):
        return "", None
    for gap in list(re.finditer(r"[: ] ?", text))[:_MAX_LABEL_WORDS]:
        if found := money(text[gap.end() :]):
            return text[: gap.start()], found
    return text, None


def _kind(label: str) -> Kind | None:
    if len(label.split()) > _MAX_LABEL_WORDS:
        return None
    key = _RATE.sub(" ", wording.folded(CURRENCY.sub("¤", label)))
    key = " ".join(re.sub(r"[(\[]?(?:\b(?:in|w|en) )?¤[)\]]?|[:*+]", " ", key).split())
    key = _BASE.sub("", _DAY.sub("", key))
    # A label in two languages has a slash between them.
    for part in (key, re.sub("[()]", "", key), *key.split("/")):
        if kind := _known(part):
            return kind
    # Or it has one of them in brackets, which otherwise can change its meaning: "Total (net)".
    if (
        (both := re.fullmatch(r"(.+) \((.+)\)", key))
        and (kind := _known(both[1]))
        and kind == _known(both[2])
    ):
        return kind
    if wording.DISCOUNT.search(key):
        return None
    if wording.says_prepaid(key):
        return "deposit due" if wording.STILL_DUE.search(key) else "prepaid"
    if wording.REMAINDER.search(key):
        return "remainder"
    return "other" if key[:1].isalpha() else None


def _known(key: str) -> Kind | None:
    return next((kind for kind, pattern in _LABELS.items() if pattern.fullmatch(key.strip(" ."))), None)


def _net_vat_gross(run: list[tuple[Cell, Money]]) -> list[Sum]:
    """The foot of a table, whose three sums come in any order."""
    kinds: tuple[Kind, ...] = ("net", "vat", "gross")
    for parts in permutations(run):
        net, vat, gross = (found.value for _cell, found in parts)
        if net + vat == gross and abs(vat) < abs(net):
            return [Sum(kind, *found, cell) for kind, (cell, found) in zip(kinds, parts, strict=True)]
    return []
