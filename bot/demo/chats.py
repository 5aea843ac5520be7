"""What Telegram remembers: chats, messages, files and taps, and their Bot API forms."""

import mimetypes
import struct
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.demo.refusals import Json

BOT: Json = {"id": 7000000001, "is_bot": True, "first_name": "Signoff", "username": "signoff_demo_bot"}
PNG_MAGIC = b"\x89PNG\r\n\x1a\n"


class File(NamedTuple):
    name: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Attachment:
    id: str
    kind: str  # "document" or "photo"
    file: File

    def describe(self) -> Json:
        return {"file_id": self.id, "file_unique_id": f"u{self.id}", "file_size": len(self.file.content)}

    def to_json(self) -> Json:
        name, content = self.file
        if self.kind == "document":
            mime_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
            return {"document": {**self.describe(), "file_name": name, "mime_type": mime_type}}
        measurable = content.startswith(PNG_MAGIC) and len(content) >= 24
        width, height = struct.unpack(">II", content[16:24]) if measurable else (800, 600)
        return {"photo": [{**self.describe(), "width": width, "height": height}]}


@dataclass(eq=False, slots=True)
class Chat:
    id: int
    title: str
    forum: bool = False
    language: str = ""
    blocked: bool = False
    migrated_to: int | None = None
    messages: list[Message] = field(default_factory=list, repr=False)

    @property
    def private(self) -> bool:
        return self.id > 0

    def find(self, message_id: int) -> Message | None:
        """Ids count from 1 in each chat, so a bot that forgets the chat hits the wrong message."""
        if 1 <= message_id <= len(self.messages) and not self.messages[message_id - 1].deleted:
            return self.messages[message_id - 1]
        return None

    def to_json(self) -> Json:
        if self.private:
            return {"id": self.id, "type": "private", "first_name": self.title}
        return {"id": self.id, "type": "supergroup", "title": self.title} | (
            {"is_forum": True} if self.forum else {}
        )


@dataclass(eq=False, slots=True, repr=False)
class Message:
    chat: Chat
    sender: Json
    text: str  # plain and current; with a file, the caption
    html: str  # as it was sent, before parsing
    entities: list[Json]
    topic: int | None = None
    reply_to: Message | None = None
    attachment: Attachment | None = None
    keyboard: list[list[Json]] = field(default_factory=list)
    force_reply: bool = False
    extra_fields: Json = field(default_factory=dict)
    id: int = 0
    first_text: str = ""
    former_buttons: list[Json] = field(default_factory=list)
    deleted: bool = False
    date: int = field(default_factory=lambda: int(time.time()))
    sent_at: float = field(default_factory=time.monotonic)
    edited_at: float | None = None
    update: Json | None = None  # the last one that told the bot about it

    def __repr__(self) -> str:
        return f"<{self.sender['first_name']} in {self.chat_id}: {self.text!r} {self.buttons}>"

    @property
    def chat_id(self) -> int:
        return self.chat.id

    @property
    def from_bot(self) -> bool:
        return self.sender is BOT

    @property
    def buttons(self) -> list[str]:
        return [button["text"] for row in self.keyboard for button in row]

    @property
    def file(self) -> File | None:
        return self.attachment.file if self.attachment else None

    def post(self) -> None:
        self.chat.messages.append(self)
        self.id, self.first_text = len(self.chat.messages), self.text

    def button(self, label: str) -> Json:
        """The newest button with this in its label. Former ones count: a phone can be out of date."""
        known = [button for row in self.keyboard for button in row] + self.former_buttons
        exact = [button for button in known if label == button["text"]]
        for button in exact or known:
            if label in button["text"]:
                return button
        raise LookupError(f"No button {label!r} on {self!r}")

    def to_json(self, *, quoted: bool = False) -> Json:
        fields = {"message_id": self.id, "date": self.date, "chat": self.chat.to_json(), "from": self.sender}
        if self.attachment:
            fields |= self.attachment.to_json()
        if self.text:
            fields["caption" if self.attachment else "text"] = self.text
        if self.entities:
            fields["caption_entities" if self.attachment else "entities"] = self.entities
        if self.keyboard:
            fields["reply_markup"] = {"inline_keyboard": self.keyboard}
        if self.edited_at is not None:
            fields["edit_date"] = self.date + int(self.edited_at - self.sent_at)
        if self.topic:
            fields |= {"message_thread_id": self.topic, "is_topic_message": True}
        if self.reply_to and not quoted:
            fields["reply_to_message"] = self.reply_to.to_json(quoted=True)
        elif self.topic and not quoted:
            # In a forum, a message that answers nothing arrives as a reply to its topic's opening.
            fields["reply_to_message"] = {
                "message_id": self.topic,
                "date": self.date,
                "chat": fields["chat"],
                "forum_topic_created": {"name": f"Topic {self.topic}", "icon_color": 0x6FB9F0},
            }
        return fields | self.extra_fields


@dataclass(eq=False, slots=True)
class Tap:
    id: str
    update: Json | None = field(default=None, repr=False)
    answer: str | None = None  # "" when answered without a text
    alert: bool = False
    sent_at: float = field(default_factory=time.monotonic)
    answered_at: float | None = None
