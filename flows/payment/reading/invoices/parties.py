"""Who sells and who buys, on a page. A name or a tax id counts only where the page shows whose it is."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from stdnum import vatin

from flows.payment.accounts import iban_or_none
from flows.payment.names import ends_in_legal_form, loose_key
from flows.payment.reading.invoices import wording
from flows.payment.reading.invoices.figures import sums_in
from flows.payment.reading.invoices.invoice import Address, only, tidy
from flows.payment.reading.invoices.layout import MAX_DROP, Cell, Layout

Role = Literal["seller", "buyer", "payee", "delivery"]

_HEADINGS: dict[Role, re.Pattern[str]] = {
    "payee": wording.PAYEE,
    "seller": wording.SELLER,
    "buyer": wording.BUYER,
    "delivery": wording.DELIVERY,
}
_BLOCK_LINES = 12
_MAX_BLOCKS = 200
_MAX_NAME_WORDS = 10
_VAT_NUMBER = re.compile(
    r"\b(?:AT|BE|BG|CHE|CY|CZ|DE|DK|EE|EL|ES|FI|FR|GB|HR|HU|IE|IT|LT|LU|LV|MT|NL|PL|PT|RO|SE|SI|SK)"
    r"[ -]?[A-Z]{0,2}\d(?:[ .-]?\d|B\d|\.B\d){6,12}[A-Z]{0,2}\b(?! ?\d)"
)
_NIP = re.compile(r"\bNIP\b[^\d]{0,14}(\d(?:[ -]?\d){9})(?!\d)")
_SEPARATOR = re.compile(r" [·•|–—-] |, ")
_TOWN = re.compile(r"(?:([A-Z]{2})[ -])?(\d\d-\d{3}|\d{5}|\d{4} ?[A-Z]{2}|\d{4}) ([^\W\d][^\d,]+)")


class Party(NamedTuple):
    name: str | None
    tax_id: str | None
    address: Address | None


class Parties:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.cells: dict[Role, list[Cell]] = {role: [] for role in _HEADINGS}
        self.names: dict[Role, list[str]] = {role: [] for role in _HEADINGS}
        headings = [(cell, found) for cell in layout.cells if (found := _heading(cell))]
        for cell, (role, inline) in headings[:_MAX_BLOCKS]:
            block = self._block(cell)
            self.cells[role] += block
            if name := _name(inline) if inline else self._name_in(block):
                self.names[role].append(name)

    def payee(self) -> str | None:
        """Someone else than the seller, if the page says so."""
        return _one_name(self.names["payee"])

    def is_buyers(self, cell: Cell) -> bool:
        return cell in self.cells["buyer"] or cell in self.cells["delivery"]

    def buyer(self) -> Party:
        ids = (tax_id for cell, tax_id, yours in self._tax_ids() if yours or cell in self.cells["buyer"])
        return Party(_one_name(self.names["buyer"]), only(ids), None)

    def seller(self) -> Party:
        name, block = _one_name(self.names["seller"]), self.cells["seller"]
        if not self.names["seller"]:
            name, block = self._letterhead()
        buyers = self.buyer().tax_id
        others = [
            (cell, tax_id)
            for cell, tax_id, yours in self._tax_ids()
            if not yours and not self.is_buyers(cell) and tax_id != buyers
        ]
        placed = [tax_id for cell, tax_id in others if cell in block or cell.in_footer or buyers]
        return Party(name, only(placed), _address(block))

    def _block(self, head: Cell) -> list[Cell]:
        """The cells under a heading, down to a gap, a sum or another heading, with its labels' values."""
        beside = self.layout.right_of(head)
        edge = next((cell.left - head.height for cell in beside if _heading(cell)), None)
        block = [head, *(beside[:1] if head.text.endswith(":") and _is_near(head, beside) else [])]
        for line in self.layout.lines[head.line + 1 : head.line + _BLOCK_LINES]:
            own = [cell for cell in line if any(map(cell.overlaps, [*block[:2], block[-1]]))][:1]
            if line[0].page != head.page or line[0].top - block[-1].bottom > MAX_DROP * head.height:
                break
            if own and _heading(own[0]):
                break
            if len(block) > 2 and any(sums_in(cell.text) for cell in line):
                break  # on a dense page the items follow with no gap
            if own and re.fullmatch(r".*:|nip|name|nazwa", own[0].key):
                own += self.layout.right_of(own[0])[:1]
            block += [cell for cell in own if edge is None or cell.left < edge]
        return block

    def _name_in(self, block: list[Cell]) -> str | None:
        for cell in block[1:]:
            if (label := wording.NAME.match(cell.key)) and cell.key[label.end() :][:1] in ("", ":"):
                return _name(next(self.layout.values(cell, label.end()), ""))
        if len(block) < 2 or not (name := _name(block[1].text)):
            return None
        if ends_in_legal_form(name):
            return name
        following = block[2].text if len(block) > 2 else ""
        if ends_in_legal_form(f"{name} {following}"):  # a long name wraps, or a person's comes first
            return _name(f"{name} {following}") if not ends_in_legal_form(following) else None
        return name if re.search(r"\d", following) else None  # an address follows

    def _letterhead(self) -> tuple[str | None, list[Cell]]:
        """With no heading: the firm in the footer, in the sender's line or over an IBAN, or not the buyer."""
        taken = {loose_key(name) for role in ("buyer", "delivery") for name in self.names[role]}
        firms = [
            (cell, name)
            for cell in self.layout.cells
            if (name := _name(cell.text)) and ends_in_legal_form(name) and not self.is_buyers(cell)
            if loose_key(name) not in taken and not wording.BANK.search(wording.folded(name))
            if cell.in_footer or cell.page == 0
        ][:_MAX_BLOCKS]
        footer = [cell.text for cell in self.layout.cells if cell.in_footer][:_MAX_BLOCKS]
        signed = [
            (cell, name)
            for cell, name in firms
            if any(text.startswith(name) for text in footer)
            or _is_senders_line(cell, firms)
            or any(iban_or_none(other.text.rpartition(":")[2]) for other in self._block(cell))
        ]
        at_top = [(cell, name) for cell, name in firms if cell.line < _BLOCK_LINES and self.names["buyer"]]
        if not (name := _one_name([name for _cell, name in signed or at_top])):
            return None, []
        return name, [cell for head, other in firms if other == name for cell in self._block(head)]

    def _tax_ids(self) -> Iterator[tuple[Cell, str, bool]]:
        """Those with a right checksum, and whether their label calls them the buyer's."""
        for cell in self.layout.cells:
            label = " ".join(other.text for other in self.layout.left_of(cell)[-1:] if not _has_digit(other))
            text = f"{label} {cell.text}"
            found = [(match.start(), match[0]) for match in _VAT_NUMBER.finditer(text)]
            found += [(match.start(1), f"PL{match[1]}") for match in _NIP.finditer(text)]
            for start, number in found:
                if vatin.is_valid(number := re.sub(r"[ .-]", "", number)):
                    yield cell, number, bool(wording.YOURS.search(wording.folded(text[:start])[-40:]))


def _heading(cell: Cell) -> tuple[Role, str] | None:
    """Whose block the cell heads, and the name if that follows in the same cell."""
    for role, pattern in _HEADINGS.items():
        if (found := pattern.match(cell.key)) and (
            end := re.match(r"(?: ?/ ?[a-z ]+| \([a-z ]+\))?\.? ?(?::|$)", cell.key[found.end() :])
        ):
            return role, cell.text[found.end() + end.end() :].strip()
    return None


def _has_digit(cell: Cell) -> bool:
    return any(map(str.isdigit, cell.text))


def _is_near(head: Cell, beside: list[Cell]) -> bool:
    return bool(beside) and beside[0].left - head.left < 12 * head.height and not _heading(beside[0])


def _is_senders_line(cell: Cell, firms: list[tuple[Cell, str]]) -> bool:
    """The small line that shows above the addressee in an envelope's window."""
    others = (other for other, _name in firms if 0 < other.line - cell.line <= 3 and other.overlaps(cell))
    return _address([cell]) is not None and any(other.height > cell.height for other in others)


def _name(text: str) -> str | None:
    name, *rest = _SEPARATOR.split(text)
    if rest and ends_in_legal_form(f"x {rest[0]}") and len(rest[0].split()) == 1:  # "Acme, Inc."
        name += f", {rest[0]}"
    is_name = re.search(r"[^\W\d]{2}", name) and not re.search(r"[:@©]|\d{4}", name) and not name.islower()
    return tidy(name) if is_name and len(name.split()) <= _MAX_NAME_WORDS else None


def _one_name(names: list[str]) -> str | None:
    return names[0] if only(map(loose_key, names)) else None


def _address(block: list[Cell]) -> Address | None:
    parts = [part for cell in block for part in _SEPARATOR.split(cell.text)]
    for index, part in enumerate(parts[1:]):
        if (town := _TOWN.fullmatch(part)) and re.search(r"\d", street := parts[index]):
            return Address(tidy(street.rpartition(": ")[2]), town[2], tidy(town[3]), town[1])
    return None
