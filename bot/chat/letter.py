"""One row of the outbox on its way to Telegram."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from telegram import Bot, BotCommandScopeChat, InputFile, LinkPreviewOptions, ReplyParameters
from telegram.error import BadRequest, ChatMigrated, Forbidden, RetryAfter, TelegramError

from bot.chat import rendering
from bot.chat.client import back_off, wait_asked
from bot.chat.pacing import Pacer
from bot.engine.core import Engine, Tx
from bot.engine.values import clip
from bot.store import files
from bot.store.database import retry_while_unavailable
from bot.store.tables import Outgoing, sent
from flows.text import Reader, Text, _, join

T = TypeVar("T")

NO_PREVIEW = LinkPreviewOptions(is_disabled=True)
NO_SUCH_CHAT = ("chat not found", "user not found", "peer_id_invalid", "not enough rights")


class Unreachable(Exception):
    """The person never opened the bot or has blocked it, or the bot can't write to the group."""


@dataclass(frozen=True)
class Post:
    """What all letters share."""

    engine: Engine
    bot: Bot
    pacer: Pacer
    calls: asyncio.Semaphore


class Letter:
    def __init__(self, post: Post, row: Outgoing, reader: Reader) -> None:
        self._post, self._bot, self._reader = post, post.bot, reader
        self._payload, self._chat_id = row.payload, row.chat_id
        self.row = row
        self.may_have_left = False
        if self._payload.get("can_wait") or "menu" in self._payload:
            self.urgency = 2
        elif self._payload.get("redraws"):
            self.urgency = 1
        else:
            self.urgency = 0 if row.thread_id else -1  # someone is waiting for the answer to a command

    async def send(self) -> int | None:
        """Returns the id of the new message, if there is one."""
        payload = self._payload
        if "menu" in payload:
            await self._set_menu()
        elif payload.get("redraws") or payload.get("replaces"):
            await self._edit()
        elif attachment := payload.get("attachment"):
            try:
                return await self._send_file(attachment)
            except (BadRequest, FileNotFoundError):
                lost = _("⚠️ A file belongs here, but Telegram would not take it.")
                return await self._send_text(join([payload["text"], lost]))
        else:
            return await self._send_text(payload["text"])
        return None

    async def _set_menu(self) -> None:
        commands = [(name, clip(self._reader.show(about), 250)) for name, about in self._payload["menu"]]
        with suppress(BadRequest):
            await self._call(
                lambda chat_id: self._bot.set_my_commands(commands, BotCommandScopeChat(chat_id))
            )

    async def _edit(self) -> None:
        text, _whole = rendering.html(self._reader, self._payload["text"], rendering.MESSAGE_LIMIT)
        options = {"parse_mode": "HTML", "reply_markup": self._keyboard(), "link_preview_options": NO_PREVIEW}
        replaced = self._payload.get("replaces")
        for message_id in [replaced] if replaced else await self._read(self._copies_of_card):
            with suppress(BadRequest):  # not modified, or deleted by its reader
                await self._call(self._bot.edit_message_text, message_id=message_id, text=text, **options)

    def _copies_of_card(self, tx: Tx) -> list[int]:
        copies = tx.find(sent, thread_id=self.row.thread_id, question_id=self.row.question_id)
        return sorted((copy.message_id for copy in copies if copy.chat_id == self._chat_id), reverse=True)

    async def _send_text(self, text: Text) -> int:
        shown, whole = rendering.html(self._reader, text, rendering.MESSAGE_LIMIT)
        if whole:
            rest = InputFile(whole.encode(), "message.txt")
            await self._call(self._bot.send_document, document=rest, **self._options())
        options = self._options() | {"reply_markup": self._keyboard(), "link_preview_options": NO_PREVIEW}
        return (await self._call(self._bot.send_message, text=shown, **options)).message_id

    async def _send_file(self, attachment: dict[str, str]) -> int:
        kind = "photo" if "photo" in attachment else "document"
        file: InputFile | str | None = attachment.get(kind)
        if file_id := attachment.get("stored"):
            name, data = await self._read(lambda tx: files.load(tx, file_id))
            kind, file = "photo" if name.endswith(".png") else "document", InputFile(data, name)
        caption, _whole = rendering.html(self._reader, self._payload["text"], rendering.CAPTION_LIMIT)
        options = self._options() | {kind: file, "caption": caption, "reply_markup": self._keyboard()}
        return (
            await self._call(self._bot.send_photo if kind == "photo" else self._bot.send_document, **options)
        ).message_id

    def _keyboard(self) -> Any:
        return rendering.markup(self._reader, self._payload.get("buttons", ()))

    def _options(self) -> dict[str, Any]:
        request = self._payload.get("reply_to")
        return {
            "parse_mode": "HTML",
            "message_thread_id": self._payload.get("topic"),
            "protect_content": self._payload.get("private") or None,
            "reply_parameters": request and ReplyParameters(request, allow_sending_without_reply=True),
        }

    async def _read(self, work: Callable[[Tx], T]) -> T:
        return await retry_while_unavailable(lambda: self._post.engine.read(work))

    async def _call(self, method: Callable[..., Awaitable[T]], /, **parameters: Any) -> T:
        """Tries until Telegram has taken the call or refused it for good."""
        failures = 0
        while True:
            await self._post.pacer.wait(self._chat_id, self.urgency)
            try:
                async with self._post.calls:
                    # A worker that was frozen would repeat a message, or undo its successor's edit.
                    while time.monotonic() > self._post.engine.database.leads_until:
                        await asyncio.sleep(0.1)
                    self.may_have_left = True
                    return await method(chat_id=self._chat_id, **parameters)
            except RetryAfter as error:
                self.may_have_left = False
                self._post.pacer.hold(self._chat_id, wait_asked(error))
            except ChatMigrated as error:
                self._chat_id = error.new_chat_id
            except Forbidden:
                raise Unreachable from None
            except BadRequest as error:  # a kind of NetworkError, so it comes first
                if any(cause in error.message.lower() for cause in NO_SUCH_CHAT):
                    raise Unreachable from None
                if not parameters.pop("message_thread_id", None):  # its topic may be closed or gone
                    raise
            except TelegramError as error:
                self.may_have_left, failures = False, failures + 1
                await back_off(error, failures, limit_s=15)
