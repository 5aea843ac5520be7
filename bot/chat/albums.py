"""An album arrives as a message for each file, of which any one, or none, has the caption."""

import asyncio
import time
from itertools import takewhile
from typing import Any

from telegram import Message, Update

from bot.chat import drafts
from bot.chat.turn import Turn, split_command
from bot.engine.core import Tx
from bot.store import tables
from bot.store.tables import Draft, Incoming

type Json = dict[str, Any]

MAX_FILES = 10  # Telegram's
NEXT_FILE_S = 1.0


async def gather(turn: Turn) -> None:
    """Makes it one turn, led by its caption, unless that is a command that takes one file at a time."""
    if len(turn.rows) > 1 or not (album_id := _album_id(turn.rows[0])):
        return
    rest, deadline = list[Incoming](), time.monotonic() + NEXT_FILE_S
    while True:
        if len(so_far := [*takewhile(lambda row: _album_id(row) == album_id, turn.following)]) > len(rest):
            rest, deadline = so_far, time.monotonic() + NEXT_FILE_S
        is_whole = len(rest) < len(turn.following) or 1 + len(rest) == MAX_FILES
        if is_whole or time.monotonic() > deadline:
            break
        await asyncio.sleep(0.02)
    rows = [turn.rows[0], *rest]
    leading = [row for row in rows if _command(row)]
    if leading:
        command = turn.routes.commands.get(_command(leading[0]))
        if len(leading) > 1 or not (command and command.takes_albums):
            return
    elif turn.message.reply_to_message:
        return
    for _row in rest:
        turn.following.popleft()
    turn.rows[:] = sorted(rows, key=lambda row: not _command(row))
    turn.update = Update.de_json(turn.rows[0].payload, turn.bot)


async def files_of(turn: Turn) -> list[Message]:
    """The messages with the files that a command is about, in their order."""
    if not (message := turn.with_file) or not message.media_group_id:
        return [message] if message else []
    if message is turn.message:
        album = _own(turn)
    elif earlier := await turn.engine.read(
        lambda tx: _remembered(tx, turn.sender_id, message.media_group_id)
    ):
        album = earlier.data
    else:
        return [message]
    return [Message.de_json(one, turn.bot) for one in album if "document" in one or "photo" in one]


def remember(tx: Tx, turn: Turn) -> list[Json]:
    """So that a reply to one of its files finds them all. Returns them, with any that came earlier."""
    album = _own(turn)
    if album_id := turn.message.media_group_id:
        if earlier := _remembered(tx, turn.sender_id, album_id):
            album = drafts.take(tx, turn.sender_id, earlier.token) + album
        drafts.save(tx, turn.sender_id, "album", album)
    return album


def _own(turn: Turn) -> list[Json]:
    return sorted((row.payload["message"] for row in turn.rows), key=lambda message: message["message_id"])


def _remembered(tx: Tx, person_id: int, album_id: str | None) -> Draft | None:
    albums = tx.find(tables.drafts, person_id=person_id, kind="album")
    return next(
        (one for one in albums if one.expires_at > tx.now and one.data[0]["media_group_id"] == album_id), None
    )


def _album_id(row: Incoming) -> str | None:
    album_id: str | None = row.payload.get("message", {}).get("media_group_id")
    return album_id


def _command(row: Incoming) -> str:
    return split_command(row.payload["message"].get("caption", ""))[0]
