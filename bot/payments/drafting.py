"""A request on its way to Confirm: what its requester has said, and what that comes to."""

import re
from contextlib import suppress
from typing import NotRequired, TypedDict

from bot.engine.core import Tx
from bot.payments import invoice_requests, register
from bot.payments.completing import today
from bot.store.shapes import Origin
from flows.payment.accounts import is_iban
from flows.payment.amounts import take_apart
from flows.payment.payment import ADDRESS, SUMS, Payment
from flows.payment.reading import request
from flows.payment.reading.dates import due_dates
from flows.payment.reading.fields import OPTIONAL, address_parts, read_field
from flows.payment.reading.invoices import matching
from flows.payment.reading.invoices.stated import Stated
from flows.payment.reading.line import Known, has_loose_words
from flows.payment.reading.line_account import FOR, split_at_account
from flows.payment.reading.line_fields import Line
from flows.payment.reading.payees import is_plain_name, is_same_party, resemble
from flows.payment.reading.remarks import When, about_when
from flows.payment.reading.request import Ask, Draft
from flows.text import Refusal, Text

TYPED_IN_A_LINE = (*request.REQUIRED, "title")


class Pending(TypedDict):
    """A stored draft. Those that an earlier release stored have none of the optional keys."""

    origin: Origin
    must_confirm: bool
    draft: NotRequired[Draft]  # the amount, payee, account and title, as far as they were typed
    fields: NotRequired[dict[str, str]]  # the other fields; an empty one removes the invoice's
    typed: NotRequired[list[str]]  # all that was typed for the draft
    aside: NotRequired[str]  # a file's own caption, which had no command
    file_doubts: NotRequired[list[Text]]  # about a file that is no invoice
    in_steps: NotRequired[bool]  # whether some of that came in answers
    is_unsure: NotRequired[bool]  # of how to read that
    settled: NotRequired[list[str]]  # the questions that aren't asked again
    asked: NotRequired[Ask]
    stated: NotRequired[Stated]
    file_ids: NotRequired[list[str]]
    digests: NotRequired[list[str]]
    invoice: NotRequired[dict[str, str]]  # a file that only Telegram has
    notes: NotRequired[list[Text]]  # for the requester alone
    doubts: NotRequired[list[Text]]  # for the approvers too
    rows: NotRequired[list[tuple[int, Payment]]]  # once it is complete


def known(tx: Tx, pending: Pending) -> Known:
    category = pending.get("fields", {}).get("category")
    return lambda name: bool(register.named(tx, name, category))


def usual_currency(tx: Tx, pending: Pending) -> str:
    return (
        pending["stated"]["fields"].get("currency") if "stated" in pending else None
    ) or tx.settings.default_currency


def values(tx: Tx, pending: Pending) -> dict[str, str]:
    """Worked out anew each time, so that another payee or currency brings another account."""
    typed = {name: value for name, value in pending.get("draft", {}).items() if isinstance(value, str)}
    typed, stated = typed | pending.get("fields", {}), pending.get("stated")
    found = matching.added_to(typed, stated) if stated else typed
    can_look_up = "account" not in found and {"payee", "currency"} <= found.keys()
    if can_look_up and (account := invoice_requests.account_on_file(tx, found, stated)):
        found["account"] = account
    return found


def own_words(pending: Pending) -> list[str]:
    """What was typed and not read as any field."""
    return [*filter(None, [pending.get("draft", {}).get("title"), pending.get("aside")])]


def open_when(tx: Tx, pending: Pending) -> When | None:
    """Words that may put the payment off, until its sender has named the day."""
    due, day = pending.get("fields", {}).get("due"), today(tx)
    if "due" in pending.get("settled", ()) or (due and due_dates(due, day)[-1] >= day):
        return None
    return next(filter(None, (about_when(text, day) for text in own_words(pending))), None)


def read_line(tx: Tx, pending: Pending, text: str) -> None:
    line = _cut_fields(tx, pending, text)
    if "stated" in pending:
        pending["stated"] = invoice_requests.as_on_file(
            tx, pending["stated"], pending["fields"].get("category")
        )
    if "stated" in pending and "payee" in pending["stated"]["fields"]:
        draft = _caption(tx, pending, line.rest, pending["stated"]["fields"]["payee"])
    else:
        draft = request.parse(line.rest, usual_currency(tx, pending), known(tx, pending))
    pending["draft"], pending["typed"] = draft, [text]
    pending["must_confirm"] |= bool(untagged_category(tx, pending))
    pending["is_unsure"] = has_loose_words(line.rest, draft)
    if "stated" in pending:
        pending["must_confirm"] |= not _says_it_all(tx, pending, line.rest)


def untagged_category(tx: Tx, pending: Pending) -> str | None:
    """One that is named without its #, so that the usual approvers would see a salary."""
    if "category" in pending.get("fields", {}):
        return None
    words = re.findall(r"[\w-]+", " ".join(own_words(pending)).lower())
    return next((name for name in tx.config.payment.categories if name.lower() in words), None)


def _cut_fields(tx: Tx, pending: Pending, text: str) -> Line:
    line = Line(text, today(tx), tx.config.payment.categories)
    pending["fields"] = pending.get("fields", {}) | line.fields
    pending["must_confirm"] |= line.is_guess
    return line


def _caption(tx: Tx, pending: Pending, text: str, seller: str) -> Draft:
    """Beside an invoice that names its payee, words that are no name say what it is for."""
    is_known, has_account = known(tx, pending), bool(split_at_account(text).account)
    try:
        draft = request.parse(text, usual_currency(tx, pending), is_known)
    except Refusal:
        if has_account or not text[:1].isalpha() or take_apart(" ".join(text.split()[:2])):
            raise
        return request.answer({}, "title", FOR.sub("", text, 1) if FOR.match(text) else text, "")
    if has_account or "readings" in draft or not (name := draft.get("payee")) or is_known(name):
        return draft
    if is_same_party(name, seller):
        pending["must_confirm"] = True
        del draft["payee"]
    elif not (resemble(name, seller) or ("amount" in draft and is_plain_name(name))):
        return request.answer(draft, "title", f"{draft.pop('payee')} {draft.get('title', '')}", "")
    return draft


def _says_it_all(tx: Tx, pending: Pending, text: str) -> bool:
    """Whether the caption would come to the same transfer without its invoice."""
    with suppress(Refusal):
        alone = request.parse(text, tx.settings.default_currency, known(tx, pending))
        without: Pending = {
            "origin": pending["origin"],
            "must_confirm": False,
            "draft": alone,
            "fields": pending["fields"],
        }
        own, beside = values(tx, without), values(tx, pending)
        return all(name in own and own[name] == beside.get(name) for name in (*request.REQUIRED, "currency"))
    return False


def is_blank(pending: Pending) -> bool:
    """Asked only how much, someone may well send the whole line."""
    return not pending.get("draft") and "payee" not in (
        pending["stated"]["fields"] if "stated" in pending else {}
    )


def answer(tx: Tx, pending: Pending, field: str, text: str, *, tapped: bool) -> None:
    fields, settled = pending.setdefault("fields", {}), pending.setdefault("settled", [])
    if field == "due" and (when := open_when(tx, pending)) and pending["draft"].get("title") == when.words:
        del pending["draft"]["title"]  # it said nothing else, and the invoice's number can take its place
    if field in TYPED_IN_A_LINE:
        _answer_in_draft(tx, pending, field, text, tapped=tapped)
    elif field == "address":
        fields |= address_parts(text) if text else dict.fromkeys(ADDRESS, "")
        account = values(tx, pending).get("account", "")
        if text and not fields["country"] and is_iban(account):
            fields["country"] = account[:2]
    elif field == "due" and text:
        days = due_dates(text, today(tx))
        fields[field] = days[0].isoformat() if len(days) == 1 else text
    elif field in OPTIONAL:
        value = read_field(field, text, values(tx, pending).get("currency", ""), today(tx))
        fields[field] = text if field in SUMS else value  # a sum is read again in the payment's currency
    if field != "payee":
        settled.append(field)
    pending["must_confirm"] |= not (tapped and field in ("amount", "payee"))


def _answer_in_draft(tx: Tx, pending: Pending, field: str, text: str, *, tapped: bool) -> None:
    before, settled = pending.get("draft", {}), pending["settled"]
    if not tapped and field != "title":
        pending["typed"], pending["in_steps"] = [*pending.get("typed", []), text], True
        if field != "amount":
            text = _cut_fields(tx, pending, text).rest
    is_known = (lambda name: True) if tapped else known(tx, pending)
    draft = pending["draft"] = request.answer(before, field, text, usual_currency(tx, pending), is_known)
    if field == "payee":
        is_kept = "payee" in before and draft.get("payee") == before["payee"]
        pending["settled"] = [name for name in settled if name != "payee"] + ["payee"] * (tapped or is_kept)
        if tapped and "payee" in before:  # it is a guess at what was typed, whoever made it
            pending["is_unsure"] = pending.get("is_unsure", False) or not is_kept
            pending["must_confirm"] = True
