"""Texts and buttons as Telegram takes them."""

from dataclasses import replace

from telegram import CopyTextButton, InlineKeyboardButton, InlineKeyboardMarkup

from bot.engine.values import clip
from bot.store.shapes import Button, Keyboard
from flows.text import Part, Reader, block

MESSAGE_LIMIT = 4096
CAPTION_LIMIT = 1024
ANSWER_LIMIT = 200
LABEL_LIMIT = 64
LAST_LINE_LIMIT = 150


def html(reader: Reader, text: Part, limit: int) -> tuple[str, str | None]:
    """The text as HTML. If it is too long: its start and its last line, and the whole of it for a file."""
    marked_up = replace(reader, html=True)
    shown = marked_up.show(text)
    if len(shown) * 2 <= limit or clip(whole := reader.show(text), limit) == whole:
        return shown, None
    # A card's outcome is on its last line.
    end = "\n" + clip(whole.rpartition("\n")[2], LAST_LINE_LIMIT) if "\n" in whole else ""
    return marked_up.show(block(clip(whole, limit - 2 * len(end)) + end)), whole


def markup(reader: Reader, keyboard: Keyboard) -> InlineKeyboardMarkup | None:
    def button(spec: Button) -> InlineKeyboardButton:
        label = reader.show(spec["label"])
        if "copy" in spec:
            return InlineKeyboardButton(label, copy_text=CopyTextButton(spec["copy"]))
        return InlineKeyboardButton(label, callback_data=spec["action"], style=spec.get("style") or None)

    return InlineKeyboardMarkup([[*map(button, row)] for row in keyboard]) if keyboard else None


def bare_html(reader: Reader, text: Part, limit: int) -> tuple[str, str | None]:
    """The same words as one block, in which still nothing can become a link or a command."""
    return html(reader, block(_words(reader, text)), limit)


def bare_markup(reader: Reader, keyboard: Keyboard) -> InlineKeyboardMarkup | None:
    """Only the buttons that act, and without colours."""

    def button(spec: Button) -> Button:
        return {"label": clip(_words(reader, spec["label"]), LABEL_LIMIT), "action": spec["action"]}

    rows = ([button(spec) for spec in row if "action" in spec] for row in keyboard)
    return markup(reader, [row for row in rows if row])


def _words(reader: Reader, text: Part) -> str:
    try:
        words = reader.show(text)
    except LookupError, ValueError:  # the translation may be at fault
        words = Reader(zone=reader.zone).show(text)
    return words.encode(errors="replace").decode()
