"""What tells one invoice from another, whatever its amount, its account or the words around its number."""

import re

from flows.payment.names import loose_key, without_accents
from flows.payment.payment import Payment, typed_payee

_INVOICE_WORD = r"invoices?|inv|bill|faktur[aeyę]?|fakt|fvat|fv|fa|f-ra|rachunek|rechnung|facture"
_NUMBER_WORD = r"vat|number|numer|nummer|num|no|nr|n°"
INVOICE = re.compile(
    rf"(?<!\w)(?:(?:{_INVOICE_WORD})(?![^\W\d_])\W*(?:(?:{_NUMBER_WORD})(?![^\W\d_])\W*)*)+", re.IGNORECASE
)
KSEF_NUMBER = re.compile(
    r"(?<![\w-])\d{10}-\d{8}-[0-9A-F]{6}-?[0-9A-F]{6}-[0-9A-F]{2}(?![\w-])", re.IGNORECASE
)

_NUMBER = re.compile(r"[^\s,;()]*\d[^\s,;()]*")
_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(rf"(?:\d\d?\W){{1,2}}{_YEAR}|{_YEAR}(?:\W\d\d?){{1,2}}")
_SURE_DIGITS = 4  # a number this long is no count of chairs


def marks(payment: Payment) -> dict[tuple[str, ...], bool]:
    """What it shares with another payment of its invoice, and whether each surely names an invoice.

    Two payments are taken for one invoice if they share a mark that is sure in at least one of them.
    """
    numbers = numbers_in(payment["title"]) | (
        dict.fromkeys(filter(None, [invoice_key(payment.get("invoice", ""))]), True)
    )
    for number, sure in [*numbers.items()]:  # 41/1/2027 is also written 41/1/27
        short = re.sub(r"(?<=\d )20(?=\d\d\b)|\b20(?=\d\d \d)", "", number)
        numbers[short] = numbers.get(short) or sure
    whose = [("name", loose_key(typed_payee(payment))), ("account", payment["account"].casefold())]
    whose += [("tax id", payment["tax_id"])] if "tax_id" in payment else []
    ksef = KSEF_NUMBER.findall(f"{payment.get('ksef', '')} {payment['title']}")
    return {
        **{(*payee, number): sure for payee in whose for number, sure in numbers.items()},
        **{("ksef", number.upper().replace("-", "")): True for number in ksef},
        **{("file", digest): True for digest in payment.get("files", [])},
    }


def numbers_in(title: str) -> dict[str, bool]:
    """Each number that may be an invoice's, since a title can name several, and among any other words."""
    title = re.sub(r"\s*/\s*", "/", without_accents(title).casefold())
    named_at = {word.end() for word in INVOICE.finditer(title)}
    found: dict[str, bool] = {}
    for number in _NUMBER.finditer(title):
        text = number[0].strip(".:")
        if not re.fullmatch(_YEAR, text) and (key := invoice_key(text)):
            named = any(number.start() <= at < number.end() for at in named_at)
            long = sum(map(str.isdigit, text)) >= _SURE_DIGITS and not _DATE.fullmatch(text)
            found[key] = found.get(key) or named or long
    return found | ({whole: True} if (whole := invoice_key(title)) else {})


def invoice_key(title: str) -> str | None:
    """Equal for titles that name the same invoice. None if the title has nothing to tell it by."""
    title = without_accents(title).casefold()
    invoice = INVOICE.search(title)
    if not re.search(r"\d", title) and not (invoice and re.fullmatch(r"\S+", title[invoice.end() :])):
        return None
    # What follows the number only describes it. What precedes it may be part of it: "invoice May 2027".
    if invoice and (number := re.match(r"\D*\d\S*(?:[\s/-]+\d\S*)*", title[invoice.end() :])):
        title = number[0]
    title = re.sub(rf"^(?:{_NUMBER_WORD})(?![^\W\d_])", "", INVOICE.sub(" ", title))
    return " ".join(part.lstrip("0") or "0" for part in re.findall(r"\d+|[^\W\d_]+", title))
