"""A CSV or XLSX file of payments. One bad or doubtful row refuses the whole file."""

import re
from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from flows.payment.accounts import iban_or_none
from flows.payment.amounts import Amount, currencies_of, is_currency, only_reading, take_apart, to_minor
from flows.payment.bank.fitting import Unfit
from flows.payment.currencies import DECIMALS, currencies_named
from flows.payment.names import clean, exact_key, excerpt, without_accents
from flows.payment.payment import ADDRESS, SUMS, Payment, totals
from flows.payment.reading import cell_values
from flows.payment.reading.columns import Header, find_header
from flows.payment.reading.dates import in_their_order
from flows.payment.reading.fields import OPTIONAL, BadField, address_parts, with_fields
from flows.payment.reading.remarks import about_terms, about_when
from flows.payment.reading.tables import MAX_ROWS, Cell, Sheet, cell_name, read_sheets, too_many_rows
from flows.text import Refusal, Text, _, join, money

_CURRENCY_IN_PROSE = re.compile(r"\b(?!ALL|TOP)[A-Z]{3}\b|[€£$]|\bzł\b")
_TOTAL_WORD = r"(?:(?:grand |sub-? ?)?totals?|sum|suma|razem|lacznie|ogolem|podsumowanie)\b"
_TOTAL_LABEL = re.compile(
    rf"{_TOTAL_WORD}(?:\W+(?:amount|due|to pay|payments|in|w|do zaplaty|brutto|koncowa|calkowita|\d+))*\W*"
)


class Row(NamedTuple):
    number: int  # as the spreadsheet shows it
    payment: Payment


class Batch(NamedTuple):
    rows: list[Row]
    unused: list[str]  # the columns that hold something, and weren't read
    remarks: list[tuple[int, str]]  # by row, words in a title that seem meant for whoever pays


class Rules(NamedTuple):
    default_currency: str
    today: date
    on_file: Mapping[tuple[str, str], str]  # the accounts for empty cells, by `exact_key` and currency
    fit: Callable[[Payment], Payment]  # the rail's
    due: date | None = None  # of the rows that have none


def read_batch(data: bytes, name: str, rules: Rules) -> Batch:
    tables = [
        _Table(sheet, header, rules) for sheet in read_sheets(data, name) if (header := find_header(sheet))
    ]
    if not tables:
        raise Refusal(
            _("I found no header row. Name the columns Amount, Currency, Payee, Account and Title.")
        )
    tables = [table for table in tables if table.rows]
    if len(tables) > 1:
        names = join((excerpt(table.sheet.name) for table in tables), ", ")
        raise Refusal(_("Several sheets hold payments: {names}. Send a file with just one.", names=names))
    if not tables or not (rows := tables[0].payments()):
        raise Refusal(_("There are no payments below the header. Add a row for each."))
    rows = [tables[0].completed(row) for row in rows]
    remarks = [(row.number, words) for row in rows if (words := _remark(row.payment, rules.today))]
    return Batch(rows, tables[0].unused(), remarks)


def _remark(payment: Payment, today: date) -> str | None:
    when = None if "due" in payment else about_when(payment["title"], today)
    return when.words if when else about_terms(payment["title"], has_account=True)


class _Table:
    """The rows below a header."""

    def __init__(self, sheet: Sheet, header: Header, rules: Rules) -> None:
        self.sheet, self.header, self.rules = sheet, header, rules
        self.default_currency = rules.default_currency
        self.headings = sheet.rows[header.row]
        # Templates come with numbered rows and currencies filled in. Printouts repeat the header.
        self.rows = [
            row
            for row, cells in sheet.rows.items()
            if row > header.row
            and any(
                self.cell(row, field).filled for field in ("amount", "payee", "account", "title", "invoice")
            )
            and [cell.text for cell in cells] != [cell.text for cell in self.headings]
        ]
        amounts = (self.cell(row, "amount") for row in self.rows)
        typed = (take_apart(cell.text) for cell in amounts if cell.number is None)
        # An amount such as 12,50 has one reading, and so proves which decimal mark the file uses.
        self.decimal_marks = {
            mark for parts in typed if parts and len(parts.values) == 1 for mark in parts.values
        }
        self.dates = in_their_order({self.cell(row, "due").text for row in self.rows})
        self.has_short_rows = any(len(sheet.rows[row]) < len(self.headings) for row in self.rows)

    def payments(self) -> list[Row]:
        found: list[Row] = []
        total_rows = []
        for row in self.rows:
            self.refuse_split_cells(row)
            if self.is_total(row):
                total_rows.append(row)
            else:
                found.append(Row(row, self.payment(row)))
        if len(found) > MAX_ROWS:
            raise too_many_rows()
        for previous, row in zip([0, *total_rows], total_rows, strict=False):
            self.check_total(row, previous, found)
        _refuse_total_in_disguise(found)
        for currency, total in _sums(found).items():
            to_minor(total, currency)  # the policy treats a total as one amount, so the same bound holds
        return found

    def payment(self, row: int) -> Payment:
        self.read(row, "currency", cell_values.refuse_unknown_currency)
        amount = self.amount(row, self.default_currency)
        payee = self.read(row, "payee", lambda cell: clean(cell_values.exact_text(cell), "payee"))
        account = self.read(row, "account", cell_values.account)
        title = self.read(row, "title", lambda cell: clean(cell_values.exact_text(cell), "title"))
        # Under a heading that we don't know, these would be replaced by the default and the account on file.
        for column, cell in enumerate(self.sheet.rows[row]):
            if column not in self.header.columns.values():
                if not account and iban_or_none(cell.text):
                    raise _at(row, column, _("If this is the payee's account, name its column Account."))
                if is_currency(cell.text) and cell.text != amount.currency and not self.units(row):
                    raise _at(row, column, _("If this is the currency, name its column Currency."))
        return Payment(
            amount=amount.amount, currency=amount.currency, payee=payee, account=account, title=title
        )

    def completed(self, row: Row) -> Row:
        (number, payment), columns = row, self.header.columns
        place = exact_key(payment["payee"]), payment["currency"]
        try:
            payment["account"] = payment["account"] or self.rules.on_file[place]
        except KeyError:
            problem = _(
                "I have no account on file for {payee}. Add it in the Account column.", payee=payment["payee"]
            )
            raise _at(number, columns.get("account", columns["payee"]), problem) from None
        try:
            payment = with_fields(payment, self.optional_fields(number), self.rules.today)
            payment["title"] = payment["title"] or payment.get("invoice", "")
            return Row(number, self.rules.fit(payment))
        except (BadField, Unfit) as bad:
            field = "address" if bad.field in ADDRESS and bad.field not in columns else bad.field
            raise _at(number, columns.get(field, columns["payee"]), bad.text) from None

    def optional_fields(self, row: int) -> dict[str, str]:
        columns = self.header.columns
        typed = {
            name: self.read(row, name, cell_values.sum_text if name in SUMS else cell_values.exact_text)
            for name in (*OPTIONAL, "address")
            if name in columns
        }
        if typed.get("due") in self.dates:
            typed["due"] = self.dates[typed["due"]]
        address = typed.pop("address", "")
        if address and not typed.get("town"):
            typed = {**self.read(row, "address", lambda cell: address_parts(cell.text)), **_filled(typed)}
        elif address:  # beside a column for the town, it is the street
            typed["street"] = typed.get("street") or address
        return ({"due": str(self.rules.due)} if self.rules.due else {}) | _filled(typed)

    def unused(self) -> list[str]:
        """A column that only numbers the rows says nothing."""
        found = []
        for column in range(max(len(self.sheet.rows[row]) for row in self.rows)):
            if column not in self.header.columns.values():
                texts = [text for row in self.rows if (text := _cell_at(self.sheet.rows[row], column).text)]
                if any(text.removesuffix(".") != str(count) for count, text in enumerate(texts, 1)):
                    heading = _cell_at(self.headings, column).text
                    found.append(excerpt(heading) or cell_name(column, self.header.row))
        return found

    def amount(self, row: int, usual_currency: str) -> Amount:
        return self.read(row, "amount", lambda cell: self.read_amount(cell, self.units(row), usual_currency))

    def units(self, row: int) -> tuple[str, ...]:
        """What the heading, the currency cell and the amount's number format say about the currency."""
        cell = self.cell(row, "amount")
        shown = cell_values.currency_in_format(cell.number_format) if cell.number is not None else ""
        return tuple(filter(currencies_named, (*self.header.units, self.cell(row, "currency").text, shown)))

    def read_amount(self, cell: Cell, units: tuple[str, ...], usual_currency: str) -> Amount:
        parts = cell_values.amount(cell)
        parts = parts._replace(units=parts.units + units)
        if not parts.units:
            self.refuse_currency_in_title_rows(usual_currency)
        if len(set(parts.values.values())) > 1 and len(self.decimal_marks) == 1:
            (mark,) = self.decimal_marks
            # 1.500 among amounts like 12.50 is still odd, unless the currency has three decimals.
            if mark not in cell.text or DECIMALS[currencies_of(parts.units, usual_currency)[0]] == 3:
                parts = parts._replace(values={mark: parts.values[mark]})
        return only_reading(parts, usual_currency)

    def refuse_currency_in_title_rows(self, usual_currency: str) -> None:
        for row, cells in self.sheet.rows.items():
            if row >= self.header.row:
                return
            for unit in _CURRENCY_IN_PROSE.findall(" ".join(cell.text for cell in cells)):
                if currencies_named(unit) and usual_currency not in currencies_named(unit):
                    raise Refusal(
                        _(
                            "This has no currency, but row {row} mentions {unit}. Add a Currency column.",
                            row=row,
                            unit=unit,
                        )
                    )

    def is_total(self, row: int) -> bool:
        """A row with no account, and no payee but a word such as Total. With an account, Total is a firm."""
        payee, account = self.cell(row, "payee"), self.cell(row, "account")
        if any(cell.filled and not _is_total_label(cell.text) for cell in (payee, account)):
            return False
        labelled = any(_is_total_label(cell.text) for cell in self.sheet.rows[row])
        return labelled or (
            row == self.rows[-1] and not (self.cell(row, "title").text or self.cell(row, "invoice").text)
        )

    def check_total(self, row: int, previous_total: int, found: list[Row]) -> None:
        """A total may cover the file, the rows above it, or those since the last total."""
        if not self.cell(row, "amount").text or not found:
            return
        label_words = re.findall(r"\w+", " ".join(cell.text for cell in self.sheet.rows[row]))
        sums = _sums(found)
        stated = self.amount(row, next((word for word in label_words if word in sums), next(iter(sums))))
        above = [each for each in found if each.number < row]
        for covered in (found, above, [each for each in above if each.number > previous_total]):
            part = _sums(covered)
            # A spreadsheet's SUM adds up different currencies without a qualm.
            if Decimal(stated.amount) in (part.get(stated.currency), sum(part.values())):
                return
        raise _at(
            row,
            self.header.columns["amount"],
            _(
                "This row has no payee, so I take it for a total, but the payments add up to {sums}. "
                "Correct it, or name its payee and account.",
                sums=join((money(str(total), currency) for currency, total in sums.items()), " + "),
            ),
        )

    def refuse_split_cells(self, row: int) -> None:
        """In a CSV file, a delimiter without quotes around it moves the cells after it."""
        if not self.sheet.delimiter:
            return
        cells, column = self.sheet.rows[row], self.header.columns["amount"]
        width = max(index for index, heading in enumerate(self.headings) if heading.text) + 1
        pair = ",".join(cell.text for cell in cells[column : column + 2])
        # Under their own headings, "1500,2027" is an amount and an invoice number. "1500,50" may not be.
        uneven = len(cells) > len(self.headings) or self.has_short_rows or column + 1 >= width
        cut = re.search(r"\d,\d" if uneven else r"^[^,]*\d,\d{1,3}(?!\d)", pair)
        if not take_apart(pair):
            pair = re.sub(r"(?<=\d,\d\d)\s.*", "", pair)  # words may follow it: "1500,50 net"
        if self.sheet.comma_in_digits and cut and take_apart(pair):
            problem = _(
                "A comma seems to have cut {amount} in two. Write amounts like 1500.50 or 1500.00.",
                amount=excerpt(pair),
            )
            raise _at(row, column, problem)
        for extra in (index for index in range(width, len(cells)) if cells[index].text):
            raise _at(
                row,
                extra,
                _(
                    "This cell has no heading. Add one, or put quotes around text with {delimiter} in it.",
                    delimiter=self.sheet.delimiter,
                ),
            )

    def cell(self, row: int, field: str) -> Cell:
        return _cell_at(self.sheet.rows[row], self.header.columns.get(field))

    def read[T](self, row: int, field: str, understand: Callable[[Cell], T]) -> T:
        cell = self.cell(row, field)
        try:
            cell_values.refuse_unseen(cell)
            return understand(cell)
        except Refusal as refusal:
            raise _at(row, self.header.columns[field], refusal.text) from None


def _cell_at(cells: list[Cell], column: int | None) -> Cell:
    return cells[column] if column is not None and column < len(cells) else Cell()


def _filled(typed: dict[str, str]) -> dict[str, str]:
    return {name: text for name, text in typed.items() if text}


def _at(row: int, column: int, problem: Text) -> Refusal:
    return Refusal(
        _("Row {row}, cell {cell}: {problem}", row=row, cell=cell_name(column, row), problem=problem)
    )


def _sums(rows: list[Row]) -> dict[str, Decimal]:
    return totals(row.payment for row in rows)


def _is_total_label(text: str) -> bool:
    words = (word for word in text.split() if not currencies_named(word.strip("():[]")))
    return bool(_TOTAL_LABEL.fullmatch(without_accents(" ".join(words)).lower()))


def _refuse_total_in_disguise(rows: list[Row]) -> None:
    """A last row such as "Total for May" can't be told from a firm's name, so its amount gives it away."""
    if not rows:
        return
    *others, (number, last) = rows
    is_sum = Decimal(last["amount"]) == _sums(others).get(last["currency"])
    says_total = re.search(rf"\b{_TOTAL_WORD}", without_accents(last["payee"]).lower())
    if is_sum and says_total and (len(others) > 1 or not last["account"]):
        raise Refusal(
            _("Row {row} looks like a total. Delete it, or move it up if it is a payment.", row=number)
        )
