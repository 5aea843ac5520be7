"""The characters that banks take, and what stands in for the others."""

import re
from typing import Literal

from flows.payment.names import clean, excerpt, without_accents
from flows.text import Refusal, _

SEPA_TEXT = re.compile(r"[A-Za-z0-9/?:().,'+ -]*")
_ADDRESS_LIMITS = {"street": 70, "number": 16, "postcode": 16, "town": 35}  # of pain.001
_POLISH_LETTERS = "ąćęłńóśźżĄĆĘŁŃÓŚŹŻ"
_SIGNS_BY_SUBSTITUTE = {
    "+": "&",
    "'": '"`´‘’‚“”„«»ʼ',
    "-": "_=~‐‑‒–—−",
    ",": ";",
    ".": "!*^·•",
    "(": "[{<",
    ")": "]}>",
    "/": "\\|⁄",
    "x": "×",
    "no.": "#№",
    "par.": "§",
    "(at)": "@",
    " pct ": "%",
    " EUR ": "€",
    " GBP ": "£",
    " dollars ": "$",
    "": "®™©",
}
_SUBSTITUTES = {ord(sign): words for words, signs in _SIGNS_BY_SUBSTITUTE.items() for sign in signs}


def bank_text(text: str, what: Literal["payee", "title"], polish: bool) -> str:
    if SEPA_TEXT.fullmatch(text := clean(text, what)):
        return text
    fitted = ""
    for char in text:
        if not (polish and char in _POLISH_LETTERS):
            # Unicode would spell ² and ½ with plain digits, which run into the number before them.
            plain = char if char.isnumeric() else without_accents(char.translate(_SUBSTITUTES))
            if not SEPA_TEXT.fullmatch(plain):
                raise Refusal(
                    _(
                        "Banks don't take the character {char} in {text}. Write it in Latin letters.",
                        char=char,
                        text=excerpt(text),
                    )
                )
            char = plain
        fitted += char
    return clean(fitted, what)


def bank_address(text: str, part: str) -> str:
    """One part of a structured address."""
    if part == "country":
        if not re.fullmatch("[A-Z]{2}", text := text.strip().upper()):
            raise Refusal(_("Give the country as two letters, such as GB."))
    elif len(text := bank_text(text, "title", polish=False)) > _ADDRESS_LIMITS[part]:
        raise Refusal(
            _(
                "{text} is too long for a bank's address. Shorten it to {limit} characters.",
                text=excerpt(text),
                limit=_ADDRESS_LIMITS[part],
            )
        )
    return text
