"""Finding the account in a line of free text."""

import re
from typing import NamedTuple

from flows.payment.accounts import SEPARATOR, iban_length, iban_or_none, parse_account
from flows.payment.identity import INVOICE, KSEF_NUMBER
from flows.payment.names import excerpt
from flows.text import Refusal, _

EDGES = " \t\r\n\xa0,;:-–—"
FOR = re.compile(r"(?<!\S)(?:(?:for|za|tytu[łl]em)(?::|(?!\S))|(?:title|tytu[łl]):)", re.IGNORECASE)

_MAX_LINE_LENGTH = 1000
_ACCOUNT_LABEL = re.compile(
    r"(?:(?<!\S)(?:to|na|konto|rachunek|account|(?i:iban|konto:|n(?:ume)?r (?:konta|rachunku)))[\s:]*)+$"
)
# It only looks ahead, since the "SA 88" in "Orlen SA 88 1140…" must not hide the account that starts at 88.
_ACCOUNT_START = re.compile(r"(?<!\w)(?=(?P<other>account:)|[a-z]{2}[ -]?\d ?\d|\d)", re.IGNORECASE)
_OTHER_ACCOUNT = re.compile(r'account:\s*(?:["“„][^"“”\n]*["“”]|[^\s,;]*)', re.IGNORECASE)
# Shaped like an IBAN, but belongs in a title.
_CREDITOR_REFERENCE = re.compile(r"\bRF\d\d(?: ?\d)+", re.IGNORECASE)
# A would-be account as far as it goes: groups with a digit in them, and perhaps a bank's letters.
_ACCOUNT_LIKE = re.compile(
    r"""(?<!\w)
    (?: [a-z]{2}\d\d[ ]+[a-z]{1,5}(?:[ ][a-z]{1,2})?[ ]*[a-z]?\d\w*
      | (?-i:[A-Z]{2}[ ](?=\d\d))?[^\W\d]*\d\w*(?-i:[ ]+[A-Z]{4}(?=[ ]\d{4}))? )
    (?:[ \xa0-]+[a-z]?\d\w*)*""",
    re.VERBOSE | re.IGNORECASE,
)


class Split(NamedTuple):
    """A text, cut at its account. Without an account it is all `before`."""

    before: str
    account: str = ""
    after: str = ""


def split_at_account(text: str) -> Split:
    """The first account is the payee's. A later one belongs to the title."""
    if len(text) > _MAX_LINE_LENGTH:
        raise Refusal(_("That is too long for one payment. Send just the amount, payee, account and title."))
    if not (found := _find_account(text)):
        _refuse_mistyped_account(text)
        return Split(text.strip())
    start, end = found
    before, after = text[:start].rstrip("( "), text[end:].lstrip(".)").strip(EDGES)
    _refuse_mistyped_account(before)
    account = parse_account(text[start:end])
    second = _find_account(after)
    if second and (after[: second[0]].strip() in ("", "or", "lub", "/") or FOR.search(before)):
        raise Refusal(
            _("I see two accounts. Put the payee's right after their name, and any other inside the title.")
        )
    if re.fullmatch(r"account:.*[\w-]", text[start:end], re.I) and re.match(r" +\d{4,}(?!\S)", text[end:]):
        raise Refusal(
            _('I can\'t tell where the account ends. Put it in quotes, like account:"12-34-56 12345678".')
        )
    return Split(_ACCOUNT_LABEL.sub("", before).strip(), account, after)


def _find_account(text: str) -> tuple[int, int] | None:
    """The start and end of the first account. An IBAN ends at its country's length, whatever follows it."""
    for start in _ACCOUNT_START.finditer(text):
        at = start.start()
        if start["other"]:
            # "account: DE89 3704 …" is just a label before an IBAN.
            labelled = text[start.end("other") :].lstrip()
            if (iban := _find_iban(labelled)) is not None:
                return at, len(text) - len(labelled) + iban
            if not _starts_like_an_iban(labelled) and (other := _OTHER_ACCOUNT.match(text, at)):
                return other.span()
        elif (iban := _find_iban(text[at:])) is not None:
            return at, at + iban
    return None


def _find_iban(text: str) -> int | None:
    """Where the IBAN or Polish number ends that the text starts with."""
    length = 26 if text[:1].isdigit() else iban_length(text[:2].upper())
    match = length and re.match(rf"\w(?:{SEPARATOR}{{0,3}}\w){{{length - 1}}}(?!\w)", text)
    return match.end() if match and iban_or_none(match[0]) else None


def _refuse_mistyped_account(text: str) -> None:
    """Taken for a title, a mistyped account would let the money go to the one on file."""
    text = KSEF_NUMBER.sub("", _CREDITOR_REFERENCE.sub("", text))
    title = FOR.search(text) or INVOICE.search(text)
    for run in _ACCOUNT_LIKE.finditer(text):
        digits = sum(map(str.isdigit, run[0]))
        if digits == 26 or _starts_like_an_iban(run[0]):
            parse_account(run[0])  # raises the reason
        in_fours = len(re.findall(r" \w{4}\b", run[0])) >= 2
        # An amount or a title may well hold a long number, though rarely one grouped as accounts are.
        may_be_long = run.start() == 0 or (title is not None and run.start() > title.start())
        if digits >= (10 if in_fours else 18 if may_be_long else 13):
            raise Refusal(
                _(
                    "I can't read {text} as an account. Check it, or if it is part of the title, "
                    "put the payee's account before it.",
                    text=excerpt(run[0]),
                )
            )


def _starts_like_an_iban(text: str) -> bool:
    """Longer than a VAT number, which also starts with a country."""
    run = _ACCOUNT_LIKE.match(text)
    compact = re.sub(r"\W", "", run[0]).upper() if run else ""
    return len(compact) >= 15 and bool(iban_length(compact[:2]))
