"""Whether typed words are a name and nothing else, told by their shape and by no list of words."""

import re
from itertools import dropwhile

from flows.payment.names import Lookalikes, company_key, ends_in_legal_form


def is_plain_name(words: str) -> bool:
    """Not so "net Acme GmbH", "Acme GmbH new", "brutto", or "50 Kot", whose 50 may be cents."""
    is_lower_case = words.islower() and not ends_in_legal_form(words)
    return name_within(words) == words and not is_lower_case and not re.match(r"[0-9]{1,2} ", words)


def name_within(text: str) -> str:
    """From its first word with a capital to its legal form, or else to its last word with a capital."""
    words = text.split()
    ends = [end for end in range(len(words), 1, -1) if ends_in_legal_form(" ".join(words[:end]))]
    if ends:
        words = words[: ends[0]]
        if " ".join(words[: ends[-1] - 1]).islower():
            return " ".join(words)  # adidas AG
    else:
        words = [*dropwhile(_is_small, reversed(words))][::-1]
    return " ".join(dropwhile(_is_small, words)) or text


def resemble(one: str, other: str) -> bool:
    """Whether one name holds the other, begins it, or misses it by a letter."""
    return any(any(Lookalikes([(a, True)]).of(b)) for a, b in ((one, other), (other, one)))


def is_same_party(one: str, other: str) -> bool:
    """Two names that are given in full, with their legal forms, can be alike and yet be sisters."""
    if ends_in_legal_form(one) and ends_in_legal_form(other):
        return company_key(one) == company_key(other)
    return resemble(one, other)


def _is_small(word: str) -> bool:
    return word.islower() and not re.search(r"[0-9]|\.\w", word)  # home.pl is a name
