"""Words in a title that were meant for whoever pays, and not for the payee.

They are never acted on. They only keep a request from going out as if it had been understood.
"""

import re
from datetime import date, timedelta
from typing import NamedTuple

from flows.payment.identity import INVOICE
from flows.payment.reading.dates import days_meant
from flows.payment.reading.invoices.wording import folded
from flows.payment.reading.line import Known
from flows.payment.reading.line_account import EDGES

_SOON = timedelta(days=120)  # a later day with no word before it rather ends a licence or a policy
_MAX_NAME_WORDS = 8


def _any(*phrases: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w/.-])(?:{'|'.join(phrases)})(?![\w/-])")


_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_DATE = _any(
    r"\d{4}-\d\d-\d\d|\d\d?\.\d\d(?:\.\d{4}|\.\d\d)?(?:r\b)?",
    r"(?:(?<=\bdo )|(?<=\bby ))\d\d?[/-]\d\d?(?:[/-]\d{4})?",  # 15/01/2027 alone is an invoice's number
    r"\d\d?(?:st|nd|rd|th)? (?:of )?[a-z]{3,}(?: \d{4})?",
    rf"{_WEEKDAY}|tomorrow|jutro|pojutrze",
)
_MONTH_FIRST = _any(r"[a-z]{3,} \d\d?(?:st|nd|rd|th)?(?:,? \d{4})?")
_LATER = _any(
    rf"(?:next|this|coming) (?:week|month|year|{_WEEKDAY})|end of (?:the |next |this )?\w+|eo[mw]",
    r"(?:in|within) (?:\d+|an?|one|two|three|a few) (?:day|week|month)s?|net ?\d\d",
    r"(?:on|by|before|after|until|till) the \d\d?(?:st|nd|rd|th)|tom+or+ow|tmrw?",
    r"(?:on|by|next) (?:mon|tues?|wed|thu(?:rs?)?|fri)",
    r"in (?:january|february|march|april|may|june|july|august|september|october|november|december)",
    r"(?:after|on|upon) (?:delivery|receipt)|when \w+|once \w+|on time|on hold|later",
    r"not (?:yet|before|until)",
    r"(?:don'?t|do not) pay|pay (?:it )?(?:on|by|after|in)|due|deadline",
    r"(?:w |na |od )?(?:przyszl|nastepn)\w+ \w+|(?:(?:do|na|pod|z) )?(?:konca|koniec|koncem) \w+",
    r"(?:za |w ciagu )(?:\d+ |dwa |trzy |kilka |pare )?(?:dni|tydzien|tygodni\w*)|za miesiac(?=\W*$)",
    r"^\d+ tygodni\w*|^(?:tydzien|miesiac)$|\d\d?-?(?:go|ego|tego)",  # "za" has been taken for "for"
    r"(?:we?|do|na|od|po) (?:pon|wt|sr|czw|pt"
    r"|poniedzial\w+|wtor\w+|srod(?:[ey]|zie)|czwart[ek]\w+|piat[ek]\w+)",
    r"w (?:styczniu|lutym|marcu|kwietniu|maju|czerwcu|lipcu|sierpniu|wrzesniu|pazdzierniku|listopadzie"
    r"|grudniu)",
    r"po (?:dostawie|odbiorze|weekendzie|swietach|niedzieli|wyplacie)|(?:w )?termin(?:ie|em)?|platn[ae]",
    r"(?:jeszcze )?nie (?:plac|wysyla|przelewa)\w*|wstrzyma\w+|(?:po|za)czeka\w+|dopiero|pozniej|jutra",
    r"fallig|zahlbar|zahlungsziel",
)
_OTHER_TERMS = _any(
    # Someone has laid the money out, so the seller would get it twice.
    r"reimburs\w+|already paid|paid (?:by|in cash|with|already)|(?:i|he|she|we) paid|pay \w+ back",
    r"(?:za|o)placil\w*|(?:za|o)placon[aeoy]|wylozyl\w*|zwrot (?:dla|kosztow)|do zwrotu|odda[cj]",
    # The amount isn't the one to send.
    r"(?:\+|plus) ?vat|netto|excl?\.? vat|bez vat|x ?[2-9]$",
    r"every (?:week|month)|co (?:tydzien|miesiac)",
)
_OTHER_ACCOUNT = _any(
    r"(?:new|other|another|different|changed) (?:bank )?(?:account|iban)",
    r"(?:now|inn|zmian|zmienion)\w+ (?:n(?:ume)?ru? )?(?:kont[oa]|rachun(?:ek|ku))",
)


class When(NamedTuple):
    words: str
    days: list[date]  # that they can mean, if they name any


def about_when(text: str, today: date) -> When | None:
    """Words that may put the payment off."""
    key = folded(text)
    numbers = {word.end() for word in INVOICE.finditer(key)}
    for found in (*_DATE.finditer(key), *_MONTH_FIRST.finditer(key)):
        days = [day for day in days_meant(found[0], today) or () if today < day <= today + _SOON]
        if days and found.start() not in numbers:
            return When(text[slice(*found.span())], days)
    return When(words, []) if (words := _found(_LATER, text)) else None


def about_terms(text: str, *, has_account: bool) -> str | None:
    """Words that ask for another payee, amount or account than the request has."""
    return _found(_OTHER_TERMS, text) or (None if has_account else _found(_OTHER_ACCOUNT, text))


def second_request(title: str, known: Known) -> str | None:
    """An amount and a payee on file, as in "toner and 200 Jan Kowalski"."""
    words = title.split()
    for start, word in enumerate(words):
        if re.fullmatch(r"\d[\d.,]*", word):
            name_at = start + 1 + bool(re.match(r"(?i:z[łl]|pln|eur)\b", " ".join(words[start + 1 :])))
            for end in range(name_at + 1, min(name_at + _MAX_NAME_WORDS, len(words)) + 1):
                if known(" ".join(words[name_at:end]).strip(EDGES)):
                    return " ".join(words[start:end])
    return None


def _found(pattern: re.Pattern[str], text: str) -> str | None:
    found = pattern.search(folded(text))
    return text[slice(*found.span())] if found else None
