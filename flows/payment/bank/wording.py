"""Whether a statement's words are those of a payment, as far as a bank keeps them."""

import re

from flows.payment.names import without_accents
from flows.payment.payment import Payment

SHORTEST = 3  # characters that tell anything


def squeezed(text: str) -> str:
    """Banks change case, accents, signs and spaces. A gap between two digits is all that is kept."""
    spaced = re.sub("[^a-z0-9]+", " ", without_accents(text).lower())
    return re.sub(r"(?<![0-9]) | (?![0-9])", "", spaced)


def purposes(payment: Payment) -> list[str]:
    """Its title and its invoice's numbers, squeezed. Any one of them tells it."""
    return [
        squeezed(text) for text in (payment["title"], payment.get("invoice"), payment.get("ksef")) if text
    ]


def holds(description: str, part: str) -> bool:
    """Both are squeezed. "invoice 1" is not in "invoice 17"."""
    if len(part) < SHORTEST or part not in description:
        return False
    before, after = (r"(?<![0-9])" * part[0].isdigit(), r"(?![0-9])" * part[-1].isdigit())
    return bool(re.search(before + part + after, description))
