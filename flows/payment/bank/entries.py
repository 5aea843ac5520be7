"""One entry of a bank statement, whatever the statement's format, and our references in it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from hashlib import sha256
from typing import Literal

from flows.marks import without_floods

_REFERENCE = re.compile(r"pay-[1-9][0-9]{0,17}(?:-[1-9][0-9]{0,17})?")
# The same, with a line break possible anywhere, and neither part of a longer word nor of a longer number.
_WRAPPED_REFERENCE = re.compile(
    r"(?<![^\W_])p\n?a\n?y(?:\n?-(?:\n?[0-9])++)++(?![^\W_])",
    re.IGNORECASE,
)
_BREAK_AFTER_DIGIT = re.compile(r"[0-9]\n")
# A bank file's MsgId and its PmtInfIds, as runs.py and pain.py make them.
_MESSAGE_ID = re.compile(r"SIGNOFF-[0-9]{1,10}-[0-9A-F]{10}")
_BLOCK_ID = re.compile(r"[0-9a-f]{24}-[0-9]{1,5}")

type Format = Literal["camt", "camt.054", "mt940"]
type Money = tuple[Decimal, str]

FORMATS: tuple[Format, ...] = ("camt", "camt.054", "mt940")


@dataclass(frozen=True)
class Entry:
    references: tuple[str, ...]  # ours, in lower case
    amount: Decimal  # never negative; as instructed, where the account is in another currency
    currency: str
    debit: bool  # money left the account
    returned: bool  # a credit that returns or reverses a debit
    account: str | None  # the other side's IBAN
    booked: date | None
    description: str
    fingerprint: str  # the same whenever the bank reports this entry again in this format
    format: Format
    fee: Money | None = None  # what the bank charged, which is not in the amount
    batch_ids: tuple[str, ...] = ()  # those of our bank files and their blocks that it names

    @property
    def is_plain_credit(self) -> bool:
        return not self.debit and not self.returned


def our_references(end_to_end_ids: Iterable[str], remittance: str) -> tuple[str, ...]:
    """The end-to-end id if it is ours, since a title may mention other payments. Else those in the title."""
    for candidate in end_to_end_ids:
        if _REFERENCE.fullmatch(candidate := "".join(candidate.split()).lower()):
            return (candidate,)
    found = []
    for match in _WRAPPED_REFERENCE.finditer(remittance):
        reference = match[0].replace("\n", "").lower()
        # "pay-12⏎3 chairs" may be either of two payments. Our own titles end the reference with a comma.
        in_doubt = _BREAK_AFTER_DIGIT.search(match[0]) and remittance[match.end() :].strip()[:1] not in ",;"
        if _REFERENCE.fullmatch(reference) and not in_doubt:
            found.append(reference)
    return tuple(dict.fromkeys(found))


def our_batch_ids(text: str) -> tuple[str, ...]:
    """Banks wrap them anywhere, and may change their case."""
    text = text.replace("\n", "")
    return tuple(dict.fromkeys([*_BLOCK_ID.findall(text.lower()), *_MESSAGE_ID.findall(text.upper())]))


def unwrap(lines: Iterable[str], widths: Iterable[int]) -> str:
    """Lines as one text. A break that a full line forced inside a number is healed, and others stay."""
    full = set(widths)
    text, was_full = "", False
    for line in lines:
        inside_number = was_full and text[-1].isdigit() and re.match(r"-?\d|-$", line)
        text += line if inside_number or not text else "\n" + line
        was_full = len(line) in full
    return text


def describe(name: str, title: str) -> str:
    """One line to show. Strangers write these words, so hidden characters are dropped."""
    return "".join(filter(str.isprintable, " ".join(composed(f"{name} {title}").split())))


def fingerprint_of(*facts: object) -> str:
    """A digest of what the bank says about an entry, however its lines are wrapped."""
    ascii_facts = (re.sub(r"[^!-~]", "", composed(str(fact))) for fact in facts)
    return sha256("\n".join(ascii_facts).encode()).hexdigest()[:40]


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", without_floods(text))


def shares(entry: Entry, amounts: Mapping[str, Decimal]) -> list[Entry]:
    """An entry that names no payment, as one entry for each of these, by reference.

    The first keeps the fingerprint, so that the whole is known when it comes again.
    """
    return [
        replace(
            entry,
            references=(reference,),
            amount=amount,
            account=entry.account if len(amounts) == 1 else None,
            fingerprint=f"{entry.fingerprint}-{reference}" if place else entry.fingerprint,
        )
        for place, (reference, amount) in enumerate(amounts.items())
    ]


def number_duplicates(entries: Iterable[Entry]) -> list[Entry]:
    """One statement's entries, with those that look the same numbered: a double debit must not vanish."""
    seen: Counter[str] = Counter()
    numbered = []
    for entry in entries:
        seen[entry.fingerprint] += 1
        numbered.append(replace(entry, fingerprint=f"{entry.fingerprint}-{seen[entry.fingerprint]}"))
    return numbered
