"""One row of the outbox on its way to Telegram, in ever plainer forms until one is taken."""

import logging
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from telegram import (
    BotCommandScopeChat,
    InlineKeyboardMarkup,
    InputFile,
    InputMediaDocument,
    LinkPreviewOptions,
    ReplyParameters,
)
from telegram.error import BadRequest

from bot.chat import rendering
from bot.chat.client import reason
from bot.chat.post import Envelope, Post, Unreachable
from bot.engine import intentions
from bot.engine.core import Tx
from bot.engine.values import clip
from bot.store import files
from bot.store.database import retry_while_unavailable
from bot.store.tables import Outgoing, sent
from flows.text import Reader, Text, _, join, plain

type Form = Callable[[], Awaitable[int | None]]  # returns the id of the new message, if there is one
log = logging.getLogger(__name__)

NO_PREVIEW = LinkPreviewOptions(is_disabled=True)
FRESH_S = 0.1  # about as long as a call is in flight, when nothing can call it back either


class Withheld(Exception):
    """The message is no longer true, or no longer for its reader."""


class _Changed(Exception):
    """The message must be written anew."""


class Receipt(NamedTuple):
    message_id: int | None
    failure: str | None = None  # why the reader got a note in its place, or nothing


class Letter:
    def __init__(self, post: Post, row: Outgoing, reader: Reader) -> None:
        self._post, self._bot, self._reader = post, post.bot, reader
        self._payload, self._is_wanted, self._checked_at = row.payload, True, -math.inf
        self._unedited: list[int] = []
        self.row = row
        if row.payload.get("can_wait") or "menu" in row.payload:
            urgency = 2
        elif row.payload.get("redraws"):
            urgency = 1
        else:
            urgency = 0 if row.thread_id else -1  # someone is waiting for the answer to a command
        self.envelope = Envelope(post, row.chat_id, urgency, self._check_again)

    def check(self, as_of: float, tx: Tx) -> None:
        """`as_of` is a time.monotonic() from before the transaction."""
        payload = intentions.current(tx, self.row)
        self._payload, self._is_wanted, self._checked_at = payload or self._payload, bool(payload), as_of

    async def _check_again(self) -> None:
        """A letter that goes out at once costs no transaction beyond the one that loaded it."""
        before, now = self._payload, time.monotonic()
        if self._checked_at < max(now - FRESH_S, self._post.outdated_at):
            await self._read(partial(self.check, now))
        if not self._is_wanted:
            raise Withheld
        if self._payload != before:
            raise _Changed

    async def send(self) -> Receipt:
        while self._is_wanted:
            with suppress(_Changed):
                return await self._send_any_form()
        raise Withheld

    async def _send_any_form(self) -> Receipt:
        (whole, notes), failure = self._forms(), None
        for form in (*whole, *notes):
            try:
                return Receipt(await form(), None if form in whole else failure)
            except Unreachable, Withheld, _Changed:
                raise
            except Exception as error:
                log.warning("message %d to %d failed: %s", self.row.id, self.row.chat_id, reason(error))
                failure = failure or reason(error)
        return Receipt(None, failure)

    def _forms(self) -> tuple[list[Form], list[Form]]:
        """Those that hold all of the message, and then the notes that stand in for it, without buttons."""

        def both(form: Callable[[bool], Awaitable[int | None]]) -> list[Form]:
            return [partial(form, False), partial(form, True)]

        if "menu" in self._payload:
            return [self._set_menu], []
        if "withdraws" in self._payload:
            return [self._withdraw], []
        if self._payload.get("redraws") or self._payload.get("replaces"):
            return [*both(self._edit), *both(self._replace)], [self._apologize]
        if self._payload.get("attachment"):
            return both(self._send_file), [self._send_caption, self._apologize]
        return both(self._send_text), [self._apologize]

    async def _set_menu(self) -> None:
        commands = [(name, clip(self._reader.show(about), 250)) for name, about in self._payload["menu"]]
        await self.envelope.call(
            lambda chat_id: self._bot.set_my_commands(commands, BotCommandScopeChat(chat_id))
        )

    async def _withdraw(self) -> None:
        """Telegram lets us delete a message for 48 hours, and replace it for good."""
        question_id, note = self._payload["withdraws"], self._reader.show(self._payload["text"])
        copies = await self._read(
            lambda tx: tx.find(sent, thread_id=self.row.thread_id, with_card=question_id)
        )
        for message_id in (copy.message_id for copy in copies if copy.chat_id == self.row.chat_id):
            try:
                await self.envelope.call(self._bot.delete_message, message_id=message_id)
            except BadRequest as error:
                if "not found" not in error.message:
                    blank = InputMediaDocument(note.encode(), caption=note, filename="closed.txt")
                    await self.envelope.call(self._bot.edit_message_media, message_id=message_id, media=blank)

    async def _edit(self, bare: bool) -> None:
        replaced = self._payload.get("replaces")
        self._unedited = [replaced] if replaced else await self._read(self._copies_of_card)
        if not self._unedited:
            return
        (text, whole), keyboard = self._html(rendering.MESSAGE_LIMIT, bare), self._keyboard(bare)
        if whole and keyboard:
            await self._send_whole(whole)
        options = {"parse_mode": "HTML", "reply_markup": keyboard, "link_preview_options": NO_PREVIEW}
        refusal = None
        for message_id in self._unedited.copy():
            try:
                await self.envelope.call(
                    self._bot.edit_message_text, message_id=message_id, text=text, **options
                )
            except BadRequest as error:
                deleted_card = "message to edit not found" in error.message.lower() and not replaced
                if not (deleted_card or "not modified" in error.message.lower()):
                    refusal = error
                    continue
            self._unedited.remove(message_id)
        if refusal:
            raise refusal

    def _copies_of_card(self, tx: Tx) -> list[int]:
        copies = tx.find(sent, thread_id=self.row.thread_id, question_id=self.row.question_id)
        return sorted((copy.message_id for copy in copies if copy.chat_id == self.row.chat_id), reverse=True)

    async def _replace(self, bare: bool) -> int:
        """What can't be edited loses its buttons, and a new message says what it should have."""
        while self._unedited:
            with suppress(BadRequest):
                await self.envelope.call(self._bot.edit_message_reply_markup, message_id=self._unedited.pop())
        return await self._send_text(bare)

    async def _send_text(self, bare: bool) -> int:
        (shown, whole), keyboard = self._html(rendering.MESSAGE_LIMIT, bare), self._keyboard(bare)
        if whole:
            await self._send_whole(whole)
        return await self._say(shown, keyboard)

    async def _send_whole(self, text: str) -> None:
        file = InputFile(text.encode(), "message.txt")
        await self.envelope.call(self._bot.send_document, document=file, **self._options())

    async def _send_file(self, bare: bool) -> int:
        attachment = self._payload["attachment"] or {}
        kind = "photo" if "photo" in attachment else "document"
        file: InputFile | str | None = attachment.get(kind)
        if file_id := attachment.get("stored"):
            name, data = await self._read(lambda tx: files.load(tx, file_id))
            is_picture = (
                not bare and attachment.get("as", "photo" if name.endswith(".png") else "") == "photo"
            )
            kind, file = "photo" if is_picture else "document", InputFile(data, name)
        caption, _whole = self._html(rendering.CAPTION_LIMIT, bare)
        options = self._options() | {kind: file, "caption": caption, "reply_markup": self._keyboard(bare)}
        method = self._bot.send_photo if kind == "photo" else self._bot.send_document
        return (await self.envelope.call(method, **options)).message_id

    async def _send_caption(self) -> int:
        lost = _("⚠️ A file belongs here, but Telegram would not take it.")
        return await self._note(join([self._payload["text"], lost]))

    async def _apologize(self) -> int:
        lost = _("⚠️ A message belongs here, but I could not send it.")
        status = plain(f"/status {self.row.thread_id}") if self.row.thread_id else None
        return await self._note(join([lost, status]))

    async def _note(self, text: Text) -> int:
        return await self._say(rendering.html(self._reader, text, rendering.MESSAGE_LIMIT)[0], None)

    async def _say(self, html: str, keyboard: InlineKeyboardMarkup | None) -> int:
        options = self._options() | {"reply_markup": keyboard, "link_preview_options": NO_PREVIEW}
        return (await self.envelope.call(self._bot.send_message, text=html, **options)).message_id

    def _html(self, limit: int, bare: bool) -> tuple[str, str | None]:
        return (rendering.bare_html if bare else rendering.html)(self._reader, self._payload["text"], limit)

    def _keyboard(self, bare: bool) -> InlineKeyboardMarkup | None:
        markup = rendering.bare_markup if bare else rendering.markup
        return markup(self._reader, self._payload.get("buttons", ()))

    def _options(self) -> dict[str, object]:
        request = self._payload.get("reply_to")
        return {
            "parse_mode": "HTML",
            "message_thread_id": self._payload.get("topic"),
            "protect_content": self._payload.get("private") or None,
            "reply_parameters": request and ReplyParameters(request, allow_sending_without_reply=True),
        }

    async def _read[T](self, work: Callable[[Tx], T]) -> T:
        return await retry_while_unavailable(lambda: self._post.engine.read(work))
