"""Finding the header of a batch file, and what each of its columns holds."""

import re
from typing import NamedTuple

from flows.payment.currencies import currencies_named
from flows.payment.names import without_accents
from flows.payment.reading.tables import Cell, Sheet, cell_name
from flows.text import Refusal, _

_MAX_TITLE_ROWS = 50
# For each field its headings without spaces or accents, best first: beside "IBAN", "Account" is the books'.
# Amounts are not ranked, since choosing between "Amount" and "Total" would be a guess.
_HEADINGS = {
    "amount": [
        "(payment|transfer|gross|total|invoice)?(amount|amt)(due|topay|gross)?|topay|gross|total|sum|value"
        "|(kwota|wartosc|suma)(przelewu|platnosci|faktury|brutto|dozaplaty)?|brutto|dozaplaty"
    ],
    "currency": ["currency(code)?|ccy|curr?|(kod)?walut[ay]"],
    "payee": [
        "(payee|beneficiary|recipient|creditor)s?(name)?|payto|odbiorca|(nazwa|dane)odbiorcy|beneficjent",
        "(supplier|vendor|contractor)(name)?|kontrahent|dostawca|sprzedawca|nazwa(kontrahenta|dostawcy)",
        "(company|full)?name|company|employee|nazwa(firmy)?|firma|imieinazwisko|pracownik",
    ],
    "account": [
        "(payee|beneficiary|recipient|account|nr|numer)?iban(number|no|odbiorcy|account)?|nrb",
        "(payee|beneficiary|recipient|bank)account(number|no)?"
        "|(nr|numer)?(konto|konta|rachunek|rachunku)(bankow(e|y|ego)|odbiorcy)",
        "account(number|no)?|(nr|numer)(konta|rachunku)|konto|rachunek",
    ],
    "title": [
        "(payment|transfer)?title|tytul(em|przelewu|platnosci)?",
        "(payment)?ref(erence)?|remittance(information|info)?",
        "description|purpose|details|memo|for|opis|za",
    ],
    "invoice": [
        "(invoice|inv)(number|no|nr)?|faktura|(nr|numer)faktury",
        "document(number|no)?|(nr|numer)dokumentu",
    ],
    "due": [
        "(payment|execution)date|payon|data(platnosci|przelewu|realizacji)",
        "due(date|on)?|datedue|paymentdue|payby|termin(platnosci|zaplaty)?",
    ],
    "split": ["mpp|split(payment)?|podzielonaplatnosc|mechanizmpodzielonejplatnosci"],
    "net": ["net(amount)?|amountnet|(kwota|wartosc)?netto"],
    "vat": ["(vat|tax)amount|(kwota|wartosc|podatek)vat", "vat"],
    "tax_id": [
        "nip(odbiorcy|kontrahenta|dostawcy|sprzedawcy)?|taxid|(vat|tax)(id|number|no)|(nr|numer)(vat|nip)"
    ],
    "ksef": ["(nr|numer)?ksef(number|no|id)?"],
    "address": ["(payee|beneficiary|recipient)?address|adres(odbiorcy|kontrahenta)?"],
    "street": ["street|ulica"],
    "postcode": ["post(al)?code|zip(code)?|kodpocztowy"],
    "town": ["town|city|miasto|miejscowosc"],
    "country": ["country(code)?|kraj|kodkraju"],
    "bic": ["(kod)?(bic|swift|bicswift|swiftbic)(code)?"],
}


class Header(NamedTuple):
    row: int
    columns: dict[str, int]  # by field, counted from 0
    units: tuple[str, ...]  # the currency in a heading such as "Amount (EUR)"


def find_header(sheet: Sheet) -> Header | None:
    """The first row that names an amount and a payee."""
    for number, cells in list(sheet.rows.items())[:_MAX_TITLE_ROWS]:
        headings = [_heading(cell) for cell in cells]
        found = {field: _columns(field, [words for words, _units in headings]) for field in _HEADINGS}
        if not (found["amount"] and found["payee"]):
            continue
        for first, second, *_more in (columns for columns in found.values() if len(columns) > 1):
            raise Refusal(
                _(
                    "The headings in {first} and {second} mean the same to me. Rename the one to leave out.",
                    first=cell_name(first, number),
                    second=cell_name(second, number),
                )
            )
        columns = {field: columns[0] for field, columns in found.items() if columns}
        return Header(number, columns, headings[columns["amount"]][1])
    return None


def _columns(field: str, headings: list[str]) -> list[int]:
    for pattern in _HEADINGS[field]:
        if columns := [column for column, heading in enumerate(headings) if re.fullmatch(pattern, heading)]:
            return columns
    return []


def _heading(cell: Cell) -> tuple[str, tuple[str, ...]]:
    """A heading's own words, and the currency that it names."""
    words = re.findall(r"[^\W_]+\$?|[$€£¥₴₹₺₩₪]", cell.text)
    units = tuple(filter(currencies_named, words))
    own = [word for word in words if word not in units and word.lower() not in ("in", "w", "optional")]
    return without_accents("".join(own)).lower(), units
