"""The terms by which a payment is found, and those that a search may mean."""

import re

from flows.payment.identity import KSEF_NUMBER, invoice_key, numbers_in
from flows.payment.names import loose_key, without_accents
from flows.payment.payment import Payment, typed_payee

type Term = tuple[str, str]

SHORTEST_WORD = 3  # of a name; shorter ones are mostly its legal form


def terms_of(payment: Payment) -> set[Term]:
    name, title = typed_payee(payment), payment["title"]
    numbers = [*numbers_in(title), invoice_key(payment.get("invoice", ""))]
    codes = [*KSEF_NUMBER.findall(title), payment.get("ksef"), payment.get("tax_id")]
    return {
        name_term(name),
        *(name_term(word) for word in re.findall(r"[^\W_]+", name) if len(word) >= SHORTEST_WORD),
        *(("number", number) for number in numbers if number),
        *(_code_term(code) for code in codes if code),
    }


def terms_meant(text: str) -> set[Term]:
    return {name_term(text), _code_term(text), ("number", invoice_key(text) or "")}


def name_term(name: str) -> Term:
    return "name", loose_key(name)


def is_code(text: str, code: str) -> bool:
    return _code_term(text) == _code_term(code)


def _code_term(code: str) -> Term:
    """A tax id is typed with or without its label, its country and its dashes."""
    return "code", re.sub(r"[^A-Z0-9]", "", re.sub(r"^\D+", "", without_accents(code).upper()))
