"""/pay: with an invoice, in one line, or as a batch."""

import asyncio
from collections.abc import Sequence
from copy import deepcopy
from pathlib import PurePath

from telegram import Document, Message

from bot.chat import albums, drafts
from bot.chat.downloads import DOWNLOAD_LIMIT, download
from bot.chat.turn import Effect, Turn, attachment_of
from bot.engine.core import Tx
from bot.payments import categories, completing, invoice_requests, register
from bot.payments.commands import dialogue
from bot.payments.drafting import Pending
from bot.payments.setup import rail_for
from flows.payment.currencies import currencies_meant
from flows.payment.reading import request
from flows.payment.reading.batch import Rules, read_batch
from flows.payment.reading.dates import due_date
from flows.payment.reading.invoices.stated import File, Read
from flows.payment.reading.line_fields import Line
from flows.text import Refusal, Text, _, calendar_day, join, plain

INVOICE_SUFFIXES = (".pdf", ".xml", ".jpg", ".jpeg", ".png", ".webp", ".heic", ".gif", ".tif", ".tiff")
INVOICE_TYPES = ("image/", "application/pdf", "application/xml", "text/xml")
MAX_ALBUM_MB = 50
COLUMNS_NAMED = 10
ROWS_NAMED = 5
CAPTION_UNUSED = _("I go by the file alone, not by its caption.")


async def pay(turn: Turn) -> Effect:
    pending: Pending = {"origin": turn.origin, "must_confirm": turn.forwarded}
    if not (messages := await albums.files_of(turn)):
        return lambda tx: dialogue.begin(tx, turn, turn.args, pending)
    captions = (one.caption for one in messages if one.caption and not one.caption.startswith("/"))
    if aside := " ".join(" ".join(captions).split()):
        pending["aside"], pending["notes"], pending["must_confirm"] = aside, [CAPTION_UNUSED], True
    if all(not message.document or _is_invoice(message.document, turn.args) for message in messages):
        return await _invoices(turn, messages, pending)
    message, *others = messages
    if others or not message.document:
        raise Refusal(_("Send a CSV or XLSX file of payments by itself, not in an album."))
    pending["must_confirm"] |= message is not turn.message or bool(message.forward_origin)
    return await _batch(turn, message.document, pending)


def without_the_slash(turn: Turn) -> Effect | None:
    if not (turn.message.text and (line := request.looks_like_payment(turn.args))):
        return None
    return lambda tx: dialogue.begin(tx, turn, line, {"origin": turn.origin, "must_confirm": True})


def _is_invoice(document: Document, caption: str) -> bool:
    suffix, kind = PurePath(document.file_name or "").suffix.lower(), document.mime_type or ""
    names_a_payment = caption and request.looks_like_payment(f"pay {caption}")
    return suffix in INVOICE_SUFFIXES or kind.startswith(INVOICE_TYPES) or bool(names_a_payment)


async def _invoices(turn: Turn, messages: Sequence[Message], pending: Pending) -> Effect:
    notes = pending.setdefault("notes", [])
    sources = [message.document or message.photo[-1] for message in messages]
    if sum(source.file_size or 0 for source in sources) > MAX_ALBUM_MB << 20 and len(sources) > 1:
        raise Refusal(_("These files are over {limit} MB together. Send smaller ones.", limit=MAX_ALBUM_MB))
    if (
        len(sources) == 1
        and (sources[0].file_size or 0) > DOWNLOAD_LIMIT
        and (big := attachment_of(messages[0]))
    ):
        pending["invoice"] = big
        notes.append(_("That file is too big for me to read or keep. The approvers will still get it."))
        return lambda tx: dialogue.begin(tx, turn, turn.args, pending)
    contents = await asyncio.gather(*(download(turn.bot, source) for source in sources))
    names = [getattr(source, "file_name", None) or f"page-{n}.jpg" for n, source in enumerate(sources, 1)]
    files = [*{data: File(name, data) for name, data in zip(names, contents, strict=True)}.values()]
    found = await invoice_requests.read(turn.engine, files, turn.sender_id)
    digests = await asyncio.to_thread(lambda: [file.digest for file in files])
    if len(messages) == 1 and messages[0].media_group_id:
        notes.append(
            _("I have only this file of its album. If others belong to it, send them all to me here.")
        )

    def begin(tx: Tx, read: Read, own: Pending) -> Text | None:
        own["file_ids"] = invoice_requests.save(tx, files, read, turn.sender_id, 2 * drafts.LIFE_S)
        own["digests"] = [digests[place] for place in read.places]
        if read.stated:
            own["stated"] = read.stated
        else:
            attached = _("I'll attach it for the approvers as it is.")
            own["file_doubts"] = [*read.doubts]
            own["notes"].append(join([None if read.doubts else read.problem, attached], " "))
        return dialogue.begin(tx, turn, turn.args, own)

    def begin_each(tx: Tx) -> Text | None:
        albums.remember(tx, turn)
        if len(found) > 1:
            _refuse_caption_about_one(tx, turn.args)
            each = _("These are different invoices, so each is a request of its own.")
            turn.reply(tx, join([each, _("Answer a question by replying to it.")], " "))
        return next(filter(None, (begin(tx, read, deepcopy(pending)) for read in found)), None)

    return begin_each


def _refuse_caption_about_one(tx: Tx, caption: str) -> None:
    line = Line(caption, completing.today(tx), tx.config.payment.categories)
    if line.rest or line.fields.keys() - {"category", "due"}:
        raise Refusal(
            _(
                "These are different invoices, and I can't tell which the caption is about. "
                "Send each by itself, or all with just {pay}.",
                pay=plain("/pay"),
            )
        )


async def _batch(turn: Turn, document: Document, pending: Pending) -> Effect:
    engine, notes = turn.engine, pending.setdefault("notes", [])

    def rules_for(tx: Tx) -> Rules:
        today, usual = completing.today(tx), tx.settings.default_currency
        caption = Line(turn.args, today, tx.config.payment.categories)
        if category := caption.fields.get("category"):
            categories.require(tx, turn.sender_id, category)
        named = currencies_meant(caption.rest, usual)
        # Such as "only the first row", which can't be followed.
        if (caption.rest and len(named) != 1) or caption.fields.keys() - {"category", "due"}:
            notes[:] = [CAPTION_UNUSED]
        due = due_date(caption.fields["due"], today) if "due" in caption.fields else None
        if caption.is_guess or notes:
            notes.append(
                _(
                    "Rows with no date of their own go out on {day}.",
                    day=calendar_day(str(max(due or today, today))),
                )
            )
        fit = completing.for_rows(tx, category, rail_for(tx.settings, tx.config).fit)
        on_file = register.accounts_on_file(tx, category)
        return Rules(named[0] if len(named) == 1 else usual, today, on_file, fit, due)

    rules, data = await engine.read(rules_for), await turn.download(document)
    batch = await engine.processes.run(
        read_batch, data, document.file_name or "", rules, sender_id=turn.sender_id
    )
    pending["rows"] = [(row, payment) for row, payment in batch.rows]
    if batch.unused:
        more = len(batch.unused[COLUMNS_NAMED:])
        names = join(
            [*batch.unused[:COLUMNS_NAMED], _("and {count} more", count=more) if more else None], ", "
        )
        notes.append(_("I don't use these columns: {names}.", names=names))
    for row, words in batch.remarks[:ROWS_NAMED]:
        notes.append(_("I haven't acted on the words “{words}” in row {row}.", words=words, row=row))
    if more := len(batch.remarks[ROWS_NAMED:]):
        notes.append(_("and {count} more", count=more))
    if pending["must_confirm"] or notes:
        return lambda tx: dialogue.ask_to_confirm(tx, turn, pending)
    ready = await asyncio.to_thread(dialogue.request_of, engine.database.vault, pending)
    return lambda tx: dialogue.start(tx, turn, pending, ready)
