"""/pay: in one line, as a dialogue, with an invoice, or as a batch."""

import asyncio
import re
from pathlib import PurePath
from typing import NotRequired, TypedDict

from telegram import Document, Message

from bot.chat import drafts
from bot.chat.turn import Effect, Turn, attachment_of, number
from bot.engine import threads
from bot.engine.core import Request, Tx
from bot.engine.decisions import TOO_OLD
from bot.payments import register
from bot.payments.flow import NAME, request_for
from bot.payments.setup import rail_for
from bot.store import tables
from bot.store.shapes import Button, Origin
from bot.store.vault import Vault
from flows.payment import card
from flows.payment.accounts import spaced
from flows.payment.currencies import currencies_meant
from flows.payment.payment import Payment
from flows.payment.reading import request
from flows.payment.reading.batch import read_batch
from flows.text import Refusal, Text, _, bold, join

GIVING_UP = re.compile(r"(cancel|stop|never ?mind|anuluj|rezygnuję)\W*", re.IGNORECASE)
INVOICE_SUFFIXES = (".pdf", ".jpg", ".jpeg", ".png", ".webp", ".heic", ".gif", ".tif", ".tiff")


class Pending(TypedDict):
    origin: Origin
    must_confirm: bool
    unread_caption: NotRequired[bool]
    draft: NotRequired[request.Draft]
    invoice: NotRequired[dict[str, str]]
    rows: NotRequired[list[tuple[int, Payment]]]  # once it is complete


async def pay(turn: Turn) -> Effect:
    pending: Pending = {"origin": turn.origin, "must_confirm": turn.forwarded}
    if (message := turn.with_file) and message.document and not _is_invoice(message, turn.args):
        pending["must_confirm"] |= message is not turn.message or bool(message.forward_origin)
        return await _batch(turn, message.document, pending)
    if message and (invoice := attachment_of(message)):
        pending["invoice"] = invoice
    return lambda tx: begin(tx, turn, turn.args, pending)


def _is_invoice(message: Message, caption: str) -> bool:
    assert message.document
    suffix, kind = PurePath(message.document.file_name or "").suffix.lower(), message.document.mime_type or ""
    names_a_payment = caption and request.looks_like_payment(f"pay {caption}")
    return (
        suffix in INVOICE_SUFFIXES or kind.startswith(("image/", "application/pdf")) or bool(names_a_payment)
    )


async def _batch(turn: Turn, document: Document, pending: Pending) -> Effect:
    engine, settings = turn.engine, turn.engine.settings
    data, on_file = await turn.download(document), await engine.read(register.accounts_on_file)
    named = currencies_meant(turn.args, settings.default_currency)
    if turn.args and len(named) != 1:  # such as "only the first row", which can't be followed
        pending["must_confirm"] = pending["unread_caption"] = True
    rules = (
        named[0] if len(named) == 1 else settings.default_currency,
        on_file,
        rail_for(settings, engine.config).fit,
    )
    rows = await engine.processes.run(
        read_batch, data, document.file_name or "", *rules, sender_id=turn.sender_id
    )
    pending["rows"] = [(row, payment) for row, payment in rows]
    if pending["must_confirm"]:
        return lambda tx: _ask_to_confirm(tx, turn, pending)
    ready = await asyncio.to_thread(_request, engine.database.vault, pending)
    return lambda tx: _start(tx, turn, pending, ready)


def _request(vault: Vault, pending: Pending) -> Request:
    return request_for(vault, dict(pending["rows"]), pending.get("invoice"))


def _start(tx: Tx, turn: Turn, pending: Pending, ready: Request) -> None:
    threads.start(tx, tx.flows[NAME], turn.sender_id, pending["origin"], ready)


def without_the_slash(turn: Turn) -> Effect | None:
    if not (turn.message.text and (line := request.looks_like_payment(turn.args))):
        return None
    return lambda tx: begin(tx, turn, line, {"origin": turn.origin, "must_confirm": True})


def typed(tx: Tx, turn: Turn, pending: Pending) -> Text | None:
    if GIVING_UP.fullmatch(turn.args):
        return _("All right, I've dropped that.")
    pending["must_confirm"] |= turn.forwarded
    answered(tx, turn, pending, turn.args)
    return None


def begin(tx: Tx, turn: Turn, line: str, pending: Pending) -> Text | None:
    drafts.stop_listening(tx, turn.sender_id)
    currency = tx.settings.default_currency
    try:
        _go_on(
            tx,
            turn,
            pending,
            request.parse(line, currency, lambda name: bool(register.named(tx, name))),
        )
    except Refusal as refusal:
        return refusal.text  # raised, it would bring the earlier dialogue back, to take the correction
    return None


def _go_on(tx: Tx, turn: Turn, pending: Pending, draft: request.Draft) -> None:
    ask = request.next_question(draft)
    if (
        ask
        and ask.field == "account"
        and (payee := register.payee_named(tx, draft["payee"], draft["currency"]))
    ):
        draft = request.answer(draft, "account", payee.account, tx.settings.default_currency)
        ask = request.next_question(draft)
    if not ask:
        return _submit(
            tx, turn, {**pending, "rows": [(0, rail_for(tx.settings, tx.config).fit(request.finish(draft)))]}
        )
    token = drafts.save(tx, turn.sender_id, "pay", {**pending, "draft": draft}, listening=True)
    options: list[list[Button]] = [
        [{"label": label, "action": f"pick:{token}:{i}"}] for i, (label, _v) in enumerate(ask.options)
    ]
    return turn.reply(tx, ask.text, buttons=[*options, [drafts.drop_button(token)]])


def answered(tx: Tx, turn: Turn, pending: Pending, words: str) -> None:
    ask = request.next_question(pending["draft"])
    assert ask
    _go_on(
        tx, turn, pending, request.answer(pending["draft"], ask.field, words, tx.settings.default_currency)
    )


def pick(tx: Tx, turn: Turn) -> None:
    token, _colon, index = turn.args.partition(":")
    pending: Pending = drafts.take(tx, turn.sender_id, token, "pay")
    ask = request.next_question(pending["draft"])
    if not ask or number(index) not in range(len(ask.options)):
        raise Refusal(TOO_OLD)
    label, value = ask.options[int(index)]
    turn.redraw(tx, join([ask.text, bold(label)]))
    answered(tx, turn, pending, value)


def _described(rows: list[tuple[int, Payment]]) -> Text:
    if rows[0][0]:
        return bold(card.title(dict(rows)))
    payment = rows[0][1]
    account = _("Account: {account}", account=spaced(payment["account"]))
    return join([bold(card.payment_title(payment)), account, *card.purpose(payment)])


def _submit(tx: Tx, turn: Turn, pending: Pending) -> None:
    if pending["must_confirm"]:
        return _ask_to_confirm(tx, turn, pending)
    return _start(tx, turn, pending, _request(tx.vault, pending))


def _ask_to_confirm(tx: Tx, turn: Turn, pending: Pending) -> None:
    token = drafts.save(tx, turn.sender_id, "payment", pending)
    unread = _("I go by the file alone, not by its caption.") if "unread_caption" in pending else None
    text = join([_("Shall I request this?"), _described(pending["rows"]), unread])
    turn.reply(tx, text, buttons=drafts.confirm_buttons("pay", token))


async def confirm(turn: Turn) -> Effect:
    def prepare(tx: Tx) -> Request:
        if not (draft := tx.get(tables.drafts, token=turn.args, person_id=turn.sender_id, kind="payment")):
            raise Refusal(TOO_OLD)
        return _request(tx.vault, draft.data)

    def start(tx: Tx) -> Text:
        pending: Pending = drafts.take(tx, turn.sender_id, turn.args, "payment")
        turn.redraw(tx, _described(pending["rows"]))
        _start(tx, turn, pending, prepared)
        return _("Requested")

    prepared = await turn.engine.read(prepare)  # it may be a large batch
    return start
