"""The optional fields in a /pay line. They are cut out first, and the line's grammar gets the rest."""

import re
from collections.abc import Collection
from datetime import date
from itertools import islice

from flows.payment.identity import INVOICE, KSEF_NUMBER
from flows.payment.reading.dates import MAX_DAYS_AHEAD, RECENT, days_meant, due_dates
from flows.payment.reading.fields import read_field
from flows.payment.reading.line_account import EDGES, FOR

_MAX_DATE_WORDS = 5
_SUM = r"[0-9]+(?:[ .,][0-9]{3})*(?:[.,][0-9]{2})?(?: ?(?:zł|PLN))?(?![^\s,;])(?!,[0-9])"
_VAT = rf"(?:kwota )?VAT:? ?(?P<value>{_SUM})"
_SPLIT = re.compile(
    rf"(?<!\S)(?:MPP|split payment|(?:mechanizm )?podzielon(?:a|ej) p[łl]atno[śs](?:[ćc]|ci)"
    rf"|split(?=\W+VAT\b))(?![^\s,;:]):?(?: (?P<value>{_SUM})\Z)?",
    re.IGNORECASE,
)
_LABELLED = {
    "ksef": rf"(?:(?:n(?:ume)?r )?KSeF(?: n(?:o|r|umber)\.?)?:? ?)?(?P<value>{KSEF_NUMBER.pattern})",
    "tax_id": r"(?:NIP|tax id):? ?"
    r"(?P<value>(?:PL ?)?[0-9](?:[ -]?[0-9]){9}|[A-Z]{0,2}[0-9][0-9A-Z-]{6,})(?!\w)",
    "bic": r"(?:BIC(?:/SWIFT)?(?::? |:)|SWIFT: ?)(?P<value>(?-i:[A-Z]{6}[A-Z0-9]{2}(?:[A-Z0-9]{3})?))(?!\w)",
}
_CATEGORY = re.compile(r"(?<!\S)#([^\W\d][\w-]*)(?![^\s,;])")
_DUE = re.compile(
    r"(?<!\S)(?:(?P<sure>due(?: on| by| date)?|on|termin(?:em)?(?: p[łl]atno[śs]ci)?|p[łl]atne do"
    r"|(?<!\bz )dnia|w dniu)|by|na(?: dzie[ńn])?|we?):? +"
    r"|(?<!\S)(?=(?:tomorrow|(?:po)?jutr\w+|in \d+ days?)\W*\Z)",
    re.IGNORECASE,
)


class Line:
    """`rest` is what remains, and `fields` what was cut out."""

    def __init__(self, text: str, today: date, categories: Collection[str] = ()) -> None:
        self.rest = text
        self.fields: dict[str, str] = {}
        self.is_guess = False  # whether the due date may have been meant otherwise
        self._cut_category(categories)
        for name, pattern in _LABELLED.items():
            if found := re.search(rf"(?<![\w/]){pattern}", self.rest, re.IGNORECASE):
                self.fields[name] = read_field(name, found["value"], "", today)
                self._cut(*found.span())
        self._cut_due(today)
        self._cut_split()

    def _cut(self, start: int, end: int) -> None:
        before, after = self.rest[:start].rstrip(" ,;"), self.rest[end:].lstrip(" ,;")
        if before.endswith("(") and after.startswith(")"):
            before, after = before[:-1].rstrip(), after[1:].lstrip()
        self.rest = f"{before} {after}".strip()

    def _cut_category(self, categories: Collection[str]) -> None:
        """A mistyped one counts too, or a salary would go to the usual approvers. #A17 is a number."""
        named = {name.lower(): name for name in categories}
        for tag in _CATEGORY.finditer(self.rest):
            if tag[1].lower() in named or not tag.start() or (named and not re.search(r"\d", tag[1])):
                self.fields["category"] = named.get(tag[1].lower(), tag[1])
                self._cut(*tag.span())
                return

    def _cut_split(self) -> None:
        if not (split := _SPLIT.search(self.rest)):
            return
        self.fields["split"] = "yes"
        self._cut(*split.span())
        if split["value"]:
            self.fields["vat"] = split["value"]
        # "Faktura VAT 17" is an invoice's number.
        elif vat := re.search(rf"(?<!\S)(?<!faktur\w )(?<!fv ){_VAT}", self.rest, re.IGNORECASE):
            self.fields["vat"] = vat["value"]
            self._cut(*vat.span())

    def _cut_due(self, today: date) -> None:
        if days_meant(self.rest, today) == [today]:  # an invoice's whole caption
            self.fields["due"], self.rest = today.isoformat(), ""
        elif re.search(r"\d{4}", self.rest) and self._take_due(self.rest, True, today):
            self.rest = ""  # without its year, 20.01 would be an amount
        for marker in reversed([*_DUE.finditer(self.rest)]):
            words = [*islice(re.finditer(r"\S+", self.rest[marker.end() :]), _MAX_DATE_WORDS)]
            for word in reversed(words):
                end = marker.end() + word.end()
                if self._take_due(self.rest[marker.end() : end].strip(EDGES), bool(marker["sure"]), today):
                    # "For the dinner on 5 January" also says which dinner.
                    describes = self.is_guess or due_dates(self.fields["due"], today)[-1] < today
                    if not (describes and FOR.search(self.rest[: marker.start()])):
                        self._cut(marker.start(), end)
                    return

    def _take_due(self, text: str, is_marked: bool, today: date) -> bool:
        if (days := days_meant(text, today)) is None:
            return False
        if is_marked and re.search(r"\d{4}|\d\W\d+\W\d", text):
            days = due_dates(text, today)
            self.is_guess = days[-1] < today - RECENT  # in January, people still write last year
        elif days and 0 < (days[0] - today).days <= MAX_DAYS_AHEAD:
            self.is_guess = True
        else:
            return False
        self.fields["due"] = days[0].isoformat() if len(days) == 1 else text
        return True


def invoice_named(title: str) -> str | None:
    """The number in a title such as "FV 7/2027 for chairs", if it names just one."""
    named = re.findall(rf"({INVOICE.pattern}[^\s,;]*[0-9][^\s,;]*)", title, re.IGNORECASE)
    return (
        re.sub(r"(?i)^(?:invoice|faktur\w)(?: VAT)?(?: n[or]\.?)?[\s:#]+", "", named[0])
        if len(named) == 1
        else None
    )
