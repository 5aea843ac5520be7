"""Starting a custom flow, with its words and its file."""

import asyncio

from telegram import Document, Message

from bot.chat import pastes
from bot.chat.turn import Effect, Turn
from bot.engine import threads
from bot.engine.blobs import Blob
from bot.engine.core import Flow, Tx
from bot.engine.custom.inputs import check_takes_file, read_input, settable, takes_file, takes_words
from bot.engine.custom.uploads import FILE
from bot.engine.values import TITLE_LIMIT, clip, describe
from flows.text import Refusal, Text, _, join, plain


def usage(flow: Flow) -> Text | None:
    has_file = takes_file(flow)
    keys = [key for key in settable(flow) or () if not key.startswith("_") and not (has_file and key == FILE)]
    words = _("TEXT") if takes_words(flow) else plain(" ".join(f"{key}=…" for key in keys[:5]))
    parts = [words if keys or takes_words(flow) else None, _("(with a file)") if has_file else None]
    return join(parts, " ") if any(parts) else None


def _file_of(message: Message) -> Document | None:
    """Whatever kind Telegram has made of it."""
    photo = message.photo[-1] if message.photo else None
    if not (file := message.document or photo or message.audio or message.voice or message.video):
        return None
    name = getattr(file, "file_name", None)
    return Document(file.file_id, file.file_unique_id, file_name=name, file_size=file.file_size)


async def _upload(turn: Turn, flow: Flow, message: Message) -> dict[str, Blob]:
    if not (file := _file_of(message)):
        return {}
    check_takes_file(flow)
    if message.media_group_id:
        raise Refusal(_("{flow} takes one file at a time. Send that file alone.", flow=flow.name))
    return {FILE: await asyncio.to_thread(Blob, await turn.download(file), file.file_name or "")}


def _title(flow: Flow, *parts: str) -> str:
    """As it was typed."""
    return clip(" ".join(describe(" ".join([flow.name, *parts])).split()), TITLE_LIMIT)


async def start(turn: Turn) -> Effect:
    flow, message = turn.engine.flows[turn.name], turn.message
    words, _message_ids = await pastes.whole(turn, turn.args)
    if message.reply_to_message and takes_file(flow) and not _file_of(message):
        message = message.reply_to_message
    upload = await _upload(turn, flow, message)

    def effect(tx: Tx) -> None:
        try:
            typed = read_input(flow, words)
            if upload and FILE in typed:
                raise Refusal(_("{field} is given twice.", field=FILE))
            request = flow.request(tx, typed | upload)
        except Refusal as refusal:
            raise Refusal(join([refusal.text, turn.misuse().text])) from None
        title = _title(flow, words, *upload.values())
        threads.start(tx, flow, turn.sender_id, turn.origin, request._replace(title=title))

    return effect
