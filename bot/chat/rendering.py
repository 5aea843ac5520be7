"""Texts and buttons as Telegram takes them."""

from dataclasses import replace
from typing import Any

from telegram import CopyTextButton, InlineKeyboardButton, InlineKeyboardMarkup

from bot.engine.values import clip
from bot.store.shapes import Keyboard
from flows.text import Part, Reader, block

MESSAGE_LIMIT = 4096
CAPTION_LIMIT = 1024
ANSWER_LIMIT = 200


def html(reader: Reader, text: Part, limit: int) -> tuple[str, str | None]:
    """The text as HTML. If it is too long: its start, and the whole of it for a file."""
    marked_up = replace(reader, html=True)
    shown = marked_up.show(text)
    if len(shown) * 2 <= limit or clip(whole := reader.show(text), limit) == whole:
        return shown, None
    return marked_up.show(block(clip(whole, limit))), whole


def markup(reader: Reader, keyboard: Keyboard) -> InlineKeyboardMarkup | None:
    def button(spec: Any) -> InlineKeyboardButton:
        label = reader.show(spec["label"])
        if "copy" in spec:
            return InlineKeyboardButton(label, copy_text=CopyTextButton(spec["copy"]))
        return InlineKeyboardButton(label, callback_data=spec["action"], style=spec.get("style") or None)

    return InlineKeyboardMarkup([[*map(button, row)] for row in keyboard]) if keyboard else None
