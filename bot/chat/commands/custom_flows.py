"""Starting a custom flow, with its words and its file, and talking on with one."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from telegram import Document, Message

from bot.chat import drafts, pastes
from bot.chat.turn import Effect, Turn, text_of
from bot.engine import threads, turns
from bot.engine.blobs import Blob
from bot.engine.core import Flow, Tx
from bot.engine.custom.flow import CustomFlow
from bot.engine.custom.inputs import check_takes_file, read_input, settable, takes_file, takes_words
from bot.engine.custom.uploads import FILE
from bot.engine.values import TITLE_LIMIT, clip, describe
from bot.store import tables
from bot.store.tables import Thread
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


async def talk_or(otherwise: Callable[[Turn], Awaitable[Effect]], turn: Turn) -> Effect:
    """Takes a message without a command as a conversation's next turn, if it is one."""
    has_agents = any(flow.is_custom for flow in turn.engine.flows.values())
    if not (has_agents and (thread := await turn.engine.read(partial(_addressed, turn)))):
        return await otherwise(turn)
    turns.check_can_go_on(thread)
    flow = turn.engine.flows[thread.flow]
    assert isinstance(flow, CustomFlow)
    words, _message_ids = await pastes.whole(turn, turn.args)
    upload = await _upload(turn, flow, turn.message)

    def effect(tx: Tx) -> None:
        # Never KEY=VALUE: people who answer a question don't expect their words to be parsed.
        said = [{"role": "user", "content": words or str(upload[FILE])}]
        request = flow.request_more(tx, {"messages": said} | upload)
        title = _title(flow, words, *upload.values())
        turns.take(
            tx,
            tx.one(tables.threads, id=thread.id),
            turn.sender_id,
            turn.origin,
            request._replace(title=title),
        )

    return effect


def _addressed(turn: Turn, tx: Tx) -> Thread | None:
    message = turn.message
    if turn.in_group or not (turn.args or _file_of(message)):
        return None
    if about := turn.replied(tx):
        thread = tx.one(tables.threads, id=about.thread_id)
        found = thread if turns.is_invited_by(tx, about, thread) else None
    elif message.reply_to_message:
        found = _purged(tx, message.reply_to_message)
    elif turn.forwarded or not message.text or _is_for_another(tx, turn):
        return None
    else:
        found = turns.under_way(tx, turn.sender_id)
    return found if found and turns.flow_to_talk_to(tx, found, turn.sender_id) else None


def _is_for_another(tx: Tx, turn: Turn) -> bool:
    is_awaited = drafts.listening(tx, turn.sender_id)
    return bool(is_awaited) or any(listener(turn) for listener in turn.routes.listeners)


def _purged(tx: Tx, message: Message) -> Thread | None:
    """The purge forgets which messages were about a thread, but a result begins with its id."""
    thread = tx.get(tables.threads, id=text_of(message).partition(" ")[0])
    return thread if thread and thread.purged else None
