"""The Bot API's methods, over the chats that they act on. Knows no HTTP."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from bot.demo.chats import BOT, PNG_MAGIC, Attachment, Chat, File, Message, Tap
from bot.demo.loopback import HOST, MEGABYTE
from bot.demo.markup import parse_keyboard, parse_text, utf16_length
from bot.demo.menus import Menus
from bot.demo.refusals import BadRequest, Json, Malformed, Refusal
from bot.demo.updates import Updates

DOWNLOAD_LIMIT = 20 * MEGABYTE
UPLOAD_LIMITS = {"document": 50 * MEGABYTE, "photo": 10 * MEGABYTE}
DELETE_WITHIN_S = 48 * 3600
CHAT_ACTION = re.compile(
    r"typing|choose_sticker|find_location|upload_(photo|document)|(record|upload)_(video|voice|video_note)"
)
GIFT_TYPES = [
    "unlimited_gifts",
    "limited_gifts",
    "unique_gifts",
    "premium_subscription",
    "gifts_from_channels",
]


class BotApi:
    def __init__(self) -> None:
        self.latency_s = 0.0  # a round trip
        self.answer_within_s = 15.0  # later, a tap's "query is too old"
        self.chats: dict[int, Chat] = {}
        self.files: dict[str, Attachment] = {}
        self.taps: dict[str, Tap] = {}
        self.updates = Updates()
        self.menus = Menus()
        self.changed = asyncio.Event()
        # Each method with the parameters that it can't do without.
        self.methods: dict[str, tuple[Callable[[Json], Any], list[str]]] = {
            "getMe": (lambda _: BOT, []),
            "getUpdates": (self._get_updates, []),
            "setWebhook": (self._set_webhook, ["url"]),
            "deleteWebhook": (lambda params: self._set_webhook(params | {"url": ""}), []),
            "getWebhookInfo": (self._get_webhook_info, []),
            "sendMessage": (self._send, ["chat_id", "text"]),
            "sendDocument": (lambda params: self._send(params, "document"), ["chat_id", "document"]),
            "sendPhoto": (lambda params: self._send(params, "photo"), ["chat_id", "photo"]),
            "editMessageText": (lambda params: self._edit(params, "text"), ["chat_id", "message_id", "text"]),
            "editMessageCaption": (lambda params: self._edit(params, "caption"), ["chat_id", "message_id"]),
            "editMessageReplyMarkup": (self._edit, ["chat_id", "message_id"]),
            "editMessageMedia": (self._edit_media, ["chat_id", "message_id", "media"]),
            "deleteMessage": (self._delete_message, ["chat_id", "message_id"]),
            "answerCallbackQuery": (self._answer_callback_query, ["callback_query_id"]),
            "sendChatAction": (self._send_chat_action, ["chat_id", "action"]),
            "getChat": (self._get_chat, ["chat_id"]),
            "getFile": (self._get_file, ["file_id"]),
            "setMyCommands": (self._set_commands, ["commands"]),
            "deleteMyCommands": (lambda params: self._set_commands(params | {"commands": []}), []),
        }

    async def call(self, method: str, params: Json) -> Any:
        if method not in self.methods:
            raise Refusal(404, "Not Found")
        handler, required = self.methods[method]
        for name in required:
            if name not in params:
                raise Malformed(f'parameter "{name}" is required')
        result = handler(params)
        return await result if asyncio.iscoroutine(result) else result

    def notify(self) -> None:
        """Wake everyone who waits for a change."""
        self.changed.set()
        self.changed.clear()

    async def wait_for_change(self, timeout_s: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self.changed.wait()

    def store(self, kind: str, file: File) -> Attachment:
        attachment = Attachment(f"{kind}{len(self.files) + 1}", kind, file)
        self.files[attachment.id] = attachment
        return attachment

    async def _get_updates(self, params: Json) -> list[Json]:
        self.updates.allowed = params.get("allowed_updates", self.updates.allowed)
        limit = min(max(params.get("limit", 100), 1), 100)
        return await self.updates.poll(params.get("offset", 0), limit, params.get("timeout", 0))

    async def _set_webhook(self, params: Json) -> bool:
        url, secret = params["url"], params.get("secret_token", "")
        if url and urlsplit(url).hostname not in (HOST, "localhost"):
            raise Malformed("bad webhook: this server delivers to loopback only")
        if not re.fullmatch(r"[A-Za-z0-9_-]{0,256}", secret):
            raise Malformed("secret token contains unallowed characters")
        if params.get("drop_pending_updates"):
            self.updates.clear()
        self.updates.allowed = params.get("allowed_updates", self.updates.allowed)
        await self.updates.set_webhook(url, secret, self.latency_s / 2)
        return True

    def _get_webhook_info(self, _: Json) -> Json:
        url, pending = self.updates.webhook_url, len(self.updates)
        return {
            "url": url,
            "has_custom_certificate": False,
            "pending_update_count": pending,
        } | self.updates.last_error

    def _send(self, params: Json, file_kind: str | None = None) -> Json:
        html = params.get("caption" if file_kind else "text", "")
        text, entities = parse_text(html, params.get("parse_mode"), caption=bool(file_kind))
        markup = params.get("reply_markup", {})
        keyboard = parse_keyboard(markup)
        chat = self._writable_chat(params)
        topic = params.get("message_thread_id")
        if topic and not chat.forum:
            raise BadRequest("message thread not found")
        message = Message(chat, BOT, text, html, entities, topic=topic, keyboard=keyboard)
        message.force_reply = bool(markup.get("force_reply"))
        if reply := params.get("reply_parameters"):
            message.reply_to = chat.find(int(reply.get("message_id", 0)))
            if not message.reply_to and not reply.get("allow_sending_without_reply"):
                raise BadRequest("message to be replied not found")
        if params.get("protect_content"):
            message.extra_fields["has_protected_content"] = True
        if file_kind:
            message.attachment = self._attachment(file_kind, params[file_kind])
        message.post()
        return message.to_json()

    def _attachment(self, kind: str, given: File | str) -> Attachment:
        if not isinstance(given, File):
            if given not in self.files:
                raise Malformed("wrong file identifier/HTTP URL specified")
            if self.files[given].kind != kind:
                raise Malformed("type of file mismatch")
            return self.files[given]
        if not given.content:
            raise Malformed("file must be non-empty")
        if len(given.content) > UPLOAD_LIMITS[kind]:
            raise Malformed("file is too big")
        if kind == "photo" and not given.content.startswith((PNG_MAGIC, b"\xff\xd8", b"GIF8", b"RIFF")):
            raise Malformed("IMAGE_PROCESS_FAILED")
        return self.store(kind, given)

    def _edit(self, params: Json, part: str | None = None) -> Json:
        keyboard = parse_keyboard(params.get("reply_markup", {}))  # an edit without one removes the buttons
        message = self._writable_chat(params).find(params["message_id"])
        if not message:
            raise BadRequest("message to edit not found")
        if not message.from_bot or message.force_reply:
            raise Malformed("message can't be edited")
        html, text, entities = message.html, message.text, message.entities
        if part:
            if (part == "caption") != bool(message.attachment):
                raise Malformed(f"there is no {part} in the message to edit")
            html = params.get(part, "")
            text, entities = parse_text(html, params.get("parse_mode"), caption=part == "caption")
        if (text, entities, keyboard) == (message.text, message.entities, message.keyboard):
            raise BadRequest(
                "message is not modified: specified new message content and reply markup are exactly "
                "the same as a current content and reply markup of the message"
            )
        message.former_buttons[:0] = [button for row in message.keyboard for button in row]
        message.html, message.text, message.entities, message.keyboard = html, text, entities, keyboard
        message.edited_at = time.monotonic()
        return message.to_json()

    def _edit_media(self, params: Json) -> Json:
        if not (message := self._writable_chat(params).find(params["message_id"])):
            raise BadRequest("message to edit not found")
        media = params["media"]
        if not message.from_bot or media.get("type") not in UPLOAD_LIMITS:
            raise Malformed("message can't be edited")
        given = params.get(media["media"].removeprefix("attach://"), media["media"])
        message.attachment = self._attachment(media["type"], given)
        message.html = media.get("caption", "")
        message.text, message.entities = parse_text(message.html, media.get("parse_mode"), caption=True)
        message.keyboard, message.edited_at = parse_keyboard(params.get("reply_markup", {})), time.monotonic()
        return message.to_json()

    def _delete_message(self, params: Json) -> bool:
        message = self._chat(params).find(params["message_id"])
        if not message:
            raise BadRequest("message to delete not found")
        if time.time() - message.date > DELETE_WITHIN_S or not (message.from_bot or message.chat.private):
            raise BadRequest("message can't be deleted")
        message.deleted = True
        return True

    def _answer_callback_query(self, params: Json) -> bool:
        text = params.get("text", "")
        if utf16_length(text) > 200:
            raise Malformed("MESSAGE_TOO_LONG")
        tap = self.taps.get(params["callback_query_id"])
        if not tap or tap.answer is not None or time.monotonic() - tap.sent_at >= self.answer_within_s:
            raise BadRequest("query is too old and response timeout expired or query ID is invalid")
        tap.answer, tap.alert, tap.answered_at = text, bool(params.get("show_alert")), time.monotonic()
        return True

    def _send_chat_action(self, params: Json) -> bool:
        if not CHAT_ACTION.fullmatch(params["action"]):
            raise Malformed("wrong parameter action in request")
        self._writable_chat(params)
        return True

    def _get_chat(self, params: Json) -> Json:
        return self._chat(params).to_json() | {
            "accent_color_id": 0,
            "max_reaction_count": 11,
            "accepted_gift_types": dict.fromkeys(GIFT_TYPES, False),
        }

    def _get_file(self, params: Json) -> Json:
        attachment = self.files.get(params["file_id"])
        if not attachment:
            raise Malformed("invalid file_id")
        if len(attachment.file.content) > DOWNLOAD_LIMIT:
            raise BadRequest("file is too big")
        return attachment.describe() | {"file_path": f"files/{attachment.id}"}

    def _set_commands(self, params: Json) -> bool:
        scope = params.get("scope", {"type": "default"})
        chat_id = self._chat(scope).id if "chat_id" in scope else None
        self.menus.set(scope.get("type"), chat_id, params.get("language_code", ""), params["commands"])
        return True

    def _chat(self, params: Json) -> Chat:
        named = str(params["chat_id"])
        chat = self.chats.get(int(named)) if re.fullmatch(r"-?[0-9]+", named) else None
        if not chat:
            raise BadRequest("chat not found")
        if chat.migrated_to:
            raise BadRequest(
                "group chat was upgraded to a supergroup chat", migrate_to_chat_id=chat.migrated_to
            )
        return chat

    def _writable_chat(self, params: Json) -> Chat:
        chat = self._chat(params)
        if chat.blocked:
            reason = "blocked by the user" if chat.private else "kicked from the supergroup chat"
            raise Refusal(403, f"Forbidden: bot was {reason}")
        return chat
