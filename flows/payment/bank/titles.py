"""The title that the bank gets, in a file or by hand. Some statements give back nothing else."""

import re

from flows.payment.bank.letters import bank_text
from flows.payment.names import LIMITS
from flows.payment.payment import Payment, is_domestic_pln

SPLIT_START = "/VAT/"
SPLIT_MARK = re.compile("/(?:VAT|IDC|INV|TXT)/", re.IGNORECASE)
SPLIT_INVOICE_LENGTH = 35
_SPLIT_TEXT_LENGTH = 33
# A slash that would make a second mark, and the signs that mBank refuses there.
_NOT_IN_SPLIT_TEXT = re.compile("/(?=(?:VAT|IDC|INV|TXT)/)|[:'+?]", re.IGNORECASE)
_SPLIT_TITLE = re.compile(
    r"/VAT/ ?([0-9]{1,10})[,.]([0-9]{2}) ?/IDC/ ?(?:PL)?([0-9]{10}) ?/INV/(.+?)(?:/TXT/(.*))?", re.IGNORECASE
)
_KSEF_NUMBER = re.compile(r"[0-9]{10}-[0-9]{8}-[0-9A-F]{12}-[0-9A-F]{2}")
_WORD = re.compile(r"[\w/-]+")
# The comma keeps "pay-12" apart from a title that starts with a digit, even if the bank drops a space.
_BETWEEN = ", "


def has_split_title(payment: Payment) -> bool:
    return payment["title"].upper().startswith(SPLIT_START)


def with_split_fields(payment: Payment) -> Payment:
    """Takes apart a title that was typed as a split payment's."""
    if not (typed := _SPLIT_TITLE.fullmatch(payment["title"])):
        return payment
    whole, grosze, nip, number, text = (part.strip() for part in typed.groups(""))
    taken_apart = payment.copy()
    taken_apart.update({"split": "yes", "vat": f"{int(whole)}.{grosze}", "tax_id": f"PL{nip}", "title": text})
    taken_apart["ksef" if _KSEF_NUMBER.fullmatch(number) else "invoice"] = number
    return taken_apart


def own_words(payment: Payment) -> list[str]:
    """The KSeF number, the invoice's number and the title, with no number said twice."""
    polish, title = is_domestic_pln(payment), payment["title"]
    numbers = (bank_text(number, "title", polish) for number in _numbers(payment))
    unsaid = [number for number in numbers if not _says(title, number)]
    return [part for part in (*dict.fromkeys(unsaid), title) if part]


def _says(title: str, number: str) -> bool:
    """As a whole: "17 desks" doesn't say 7."""
    words, wanted = (" ".join(_WORD.findall(text)) for text in (title, number))
    return number in title and f" {wanted} " in f" {words} "


def overflow(payment: Payment) -> int:
    """By how many characters its own words are too long."""
    return max(0, len(_BETWEEN.join(own_words(payment))) - LIMITS["title"])


def split_invoice(payment: Payment) -> str:
    return bank_text(_numbers(payment)[0], "title", polish=True)


def transfer_title(payment: Payment, reference: str) -> str:
    """For a payment that was fitted. Our reference comes first, wherever there is room for it."""
    if "split" in (payment := with_split_fields(payment)):
        return _split_title(payment, reference)
    words = own_words(payment)
    whole = _BETWEEN.join([reference, *words])
    return whole if len(whole) <= LIMITS["title"] and not has_split_title(payment) else _BETWEEN.join(words)


def _split_title(payment: Payment, reference: str) -> str:
    """Nothing may come before /VAT/, so the reference leads the free text, which is cut to its room."""
    invoice = split_invoice(payment)
    text = _BETWEEN.join([reference, *(part for part in own_words(payment) if part != invoice)])
    text = " ".join(_NOT_IN_SPLIT_TEXT.sub(" ", text).split())
    if len(text) > _SPLIT_TEXT_LENGTH:
        text = text[: _SPLIT_TEXT_LENGTH - 3] + "..."
    vat, nip = payment["vat"].replace(".", ","), payment["tax_id"].removeprefix("PL")
    return f"{SPLIT_START}{vat}/IDC/{nip}/INV/{invoice}/TXT/{text}"


def _numbers(payment: Payment) -> list[str]:
    return [number for number in (payment.get("ksef"), payment.get("invoice")) if number]
