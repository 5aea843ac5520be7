"""The grammar of the /pay line. It lists every way to read a line, and leaves the choice to the requester."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, TypedDict

from flows.payment.amounts import Written, readings, take_apart, unreadable, written
from flows.payment.currencies import can_mean, currencies_named
from flows.payment.identity import INVOICE
from flows.payment.names import clean, ends_in_legal_form, excerpt
from flows.payment.reading.line_account import EDGES, FOR, Split, split_at_account
from flows.text import Refusal, _

Known = Callable[[str], bool]

_MAX_AMOUNT_WORDS = 8
_TO = re.compile(r"(?:to|dla|do)\s+")
_VAGUE_SCALE = re.compile("m|mil|mld|bn|billion|hundred|grand|cents?|gr|groszy")
# Currency codes that are words and names too: Top Cars, All Saints, Ron Smith.
_RARE_CURRENCY_OR_WORD = re.compile("all|amd|bam|bob|bsd|cop|cup|dop|gel|mad|mop|pen|php|sos|top", re.I)
_COMMON_CURRENCY_OR_WORD = re.compile("ron|try|rub", re.IGNORECASE)


class Reading(TypedDict, total=False):
    amount: str
    currency: str
    payee: str
    account: str
    title: str


class _LeadingAmount(NamedTuple):
    amount: Written
    likely: bool  # an unlikely end of the amount counts only if a payee on file starts there
    rest: str


def read_line(text: str, default_currency: str, known: Known) -> tuple[list[Reading], bool]:
    """Every reading of the line, and whether its amount must be confirmed even if they all agree on it."""
    if re.search(r"\s/pay\b", text, re.IGNORECASE):
        raise Refusal(_("Send one request in each message, or several in a CSV or XLSX file."))
    split = split_at_account(text)
    leading = _leading_amounts(split.before)
    if not leading:
        return _without_amount(split, known), False
    candidates = [
        (parts, likely, details)
        for parts, likely, rest in leading
        for details in read_details(split._replace(before=rest), known)
    ]
    # A payee on file settles where the amount ends, as in "100 200 Degrees".
    on_file = [
        parts for parts, _likely, details in candidates if "payee" in details and known(details["payee"])
    ]
    found: list[Reading] = []
    doubts = []
    for parts, likely, details in candidates:
        if parts in on_file if on_file else likely:
            amounts, in_doubt = readings(parts, default_currency)
            doubts.append(in_doubt)
            found += [{**details, "amount": amount, "currency": currency} for amount, currency in amounts]
            if not parts.units:
                _refuse_stray_currency(details, default_currency, known)
    return found, any(doubts)


def read_details(split: Split, known: Known) -> list[Reading]:
    """The readings of what follows the amount."""
    text = split.before.strip(EDGES)
    if (to := _TO.match(text)) and not known(text):
        text = text[to.end() :]
    first_line, _newline, more_lines = text.partition("\n")
    first_line = first_line.strip(EDGES)
    # When the title has a place of its own, the words before it are all name: Centre for Arts.
    titled = split.after and not FOR.search(first_line)
    found = []
    for end in [len(first_line)] if titled else _payee_ends(first_line, known):
        title = " ".join(filter(None, [first_line[end:].strip(EDGES), more_lines, split.after]))
        if marker := FOR.match(title):
            title = title[marker.end() :]
        reading = Reading()
        if payee := first_line[:end].strip(EDGES):
            reading["payee"] = clean(payee.replace("\t", " "), "payee")
        if split.account:
            reading["account"] = split.account
        if title := clean(re.sub(r"[\r\n\t]", " ", title), "title"):
            reading["title"] = title
        found.append(reading)
    return found


def _payee_ends(text: str, known: Known) -> list[int]:
    """Where the name may end and the title begin."""
    word_ends = [word.end() for word in re.finditer(r"\S+", text)]
    on_file = max((end for end in word_ends if known(text[:end].strip(EDGES))), default=0)
    markers = [marker for marker in FOR.finditer(text) if marker.start() >= on_file]
    ends = []
    for marker in markers:
        ends.append(marker.start())
        # Only a capitalized word with no number after it may go on with a name: Centre for Arts.
        goes_on = re.match(r"\s*[^\W\d]\D*?(?:$|\s(?:for|za)\s)", text[marker.end() :])
        name = text[: marker.start()]
        if not (name and goes_on and goes_on[0].strip()[0].isupper()) or ends_in_legal_form(name):
            break
    else:
        ends.append(len(text))
    invoice = INVOICE.search(text, max(on_file, 1), ends[0])
    if invoice and re.match(r"\S*\d", text[invoice.end() :]):
        ends = [invoice.start()]
    if not on_file:
        return ends
    name, rest = text[:on_file], text[on_file : ends[0]].strip(EDGES)
    if not rest:
        return ends[:1]
    # With Acme on file, "Acme toner" is a title, but "Acme Logistics" may be someone else.
    # So may "Acme GmbH Austria", where the title starts only after it.
    may_be_branch = rest[0].isupper() and ends[0] < len(text)
    name_is_over = not may_be_branch and (
        ends_in_legal_form(name) or (rest[0].islower() and not name.islower())
    )
    return [on_file] if name_is_over and not ends_in_legal_form(f"{name} {rest}") else [on_file, *ends]


def _leading_amounts(text: str) -> list[_LeadingAmount]:
    """Each amount that the text can start with, the longest first."""
    ends = [word.end() for word in re.finditer(r"\S+", text)][:_MAX_AMOUNT_WORDS]
    cuts = [(parts, end) for end in ends if (parts := take_apart(text[:end].rstrip(".,;:")))]
    while len(cuts) > 1 and _ends_in_a_name(cuts[-1][0]):
        cuts.pop()
    if not cuts:
        return []
    longest, longest_end = cuts.pop()
    rest = text[longest_end:]
    _refuse_broken_amount(text[:longest_end], rest)
    words = rest.lstrip()
    name_follows = bool(re.match(r" +\w", rest)) and not FOR.match(words) and not _TO.match(words)
    leading = [_LeadingAmount(longest, True, rest)]
    for parts, end in reversed(cuts):
        extra = text[end:longest_end].split()
        # With no other name in sight, "100 AMD" may be drams or the chip maker.
        may_be_name = all(map(_may_start_a_name, extra)) and (name_follows or _is_currency_or_word(extra[0]))
        leading.append(_LeadingAmount(parts, may_be_name, text[end:]))
    return leading


def _ends_in_a_name(parts: Written) -> bool:
    """True of "50 Top", which is not how codes are written, and of "€50 TOP", which has its currency."""
    last = parts.text.split()[-1]
    if _is_currency_or_word(last) and last.istitle():
        return True
    if len(parts.units) < 2 or not _may_start_a_name(last):
        return False
    return not any(can_mean(parts.units[0], currency) for currency in currencies_named(last))


def _refuse_broken_amount(amount: str, rest: str) -> None:
    """Neither "15 00 EUR" nor "2 m" may pass as a small amount and an odd payee."""
    first, second, *_more = [*rest.partition("\n")[0].split(), "", ""]
    goes_on = re.fullmatch(r"[.,]?\d[\d.,]*", first) and (
        amount.endswith((",", ".")) or not re.fullmatch(r"[1-9]\d*,?", first) or _is_surely_currency(second)
    )
    if goes_on or _VAGUE_SCALE.fullmatch(first):
        raise unreadable(f"{amount} {first}")


def _is_currency_or_word(word: str) -> bool:
    return bool(_RARE_CURRENCY_OR_WORD.fullmatch(word) or _COMMON_CURRENCY_OR_WORD.fullmatch(word))


def _may_start_a_name(word: str) -> bool:
    """Whether a word that can be part of an amount can as well be part of the name after it."""
    if _is_currency_or_word(word):
        return not (word.isupper() and _COMMON_CURRENCY_OR_WORD.fullmatch(word))
    word = word.removesuffix(".")
    if word.upper() in currencies_named(word) or word.lower() in ("zł", "zl", "kč"):
        return False
    return bool(re.fullmatch(r"[1-9]\d\d", word)) or (word.isalpha() and word[0].isupper())


def _without_amount(split: Split, known: Known) -> list[Reading]:
    start = re.match(r"(?:[A-Z]{3} )?\W*\d\S*", split.before)
    if start and not known(start[0]):
        written(start[0])  # raises the reason
    found = read_details(split, known)
    payee = found[0].get("payee", "")
    holds_money = (
        take_apart(word) or _is_surely_currency(word) or re.search(r"\d[.,]\d", word)
        for word in payee.split()
    )
    if any(holds_money) and not known(payee):
        raise Refusal(_("Start with the amount, like /pay 1500 EUR Acme GmbH for toner."))
    return found


def _is_surely_currency(word: str) -> bool:
    return bool(currencies_named(word)) and not _is_currency_or_word(word) and not _may_start_a_name(word)


def _refuse_stray_currency(details: Reading, default_currency: str, known: Known) -> None:
    """A bare number may not be the amount in "417 Acme for 250 EUR", nor euros in "1500 Acme USD"."""
    payee = details.get("payee", "")
    of_payee = [] if known(payee) else payee.split()[1:]
    title = [word.strip("()" + EDGES) for word in details.get("title", "").split()]
    for words in (of_payee, title):
        for run in (*words, *map(" ".join, pairwise(words))):
            if (parts := take_apart(run)) and any(_is_surely_currency(unit) for unit in parts.units):
                raise Refusal(
                    _(
                        "I also see {amount}. Start with the amount and its currency: /pay 1500 EUR Acme.",
                        amount=excerpt(run),
                    )
                )
    for word in of_payee[-1:] + title[:1] + title[-1:]:
        if _is_surely_currency(word) and default_currency not in currencies_named(word):
            raise Refusal(
                _("Put the currency right after the amount, like /pay 1500 {word} Acme.", word=excerpt(word))
            )


def has_loose_words(text: str, reading: Reading) -> bool:
    """Whether words between the name and the account became the title, though nothing marks them as one."""
    before, account, after = split_at_account(text)
    is_marked = FOR.search(before) or INVOICE.search(before) or "\n" in before
    return bool(account and "title" in reading and not after and not is_marked)
