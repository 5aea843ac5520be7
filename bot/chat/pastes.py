"""A long paste arrives as several messages, of which only the first carries the command."""

import asyncio
import time

from bot.chat import drafts
from bot.chat.turn import Turn, split_command, text_of
from bot.engine.core import Tx
from bot.store import tables
from bot.store.tables import Draft

# Clients cut a long paste into messages of 4096 characters, or at a break after half of that.
MAY_CONTINUE = 2000
NEXT_PART_S = 1.5
SAME_PASTE_S = 10


async def whole(turn: Turn, first: str) -> tuple[str, list[int]]:
    """The whole text, and the messages that it came in."""

    def parts() -> list[dict[str, str]]:
        return [row.payload["message"] for row in turn.rows]

    while may_continue(parts()[-1].get("text", "")):
        deadline = time.monotonic() + NEXT_PART_S
        while not turn.following and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        if not (turn.following and _continues(parts()[-1], turn.following[0].payload.get("message", {}))):
            break
        turn.rows.append(turn.following.popleft())
    rest = parts()[1:]
    ids = [int(part["message_id"]) for part in parts()]
    if not rest:
        return first, ids
    # The first part's length tells how it was cut, so its command comes off after joining.
    joined = await turn.engine.masker.rejoin([part["text"] for part in parts()])
    return joined[text_of(turn.message).rindex(first) :], ids


def may_continue(text: str) -> bool:
    return len(text.encode("utf-16-le")) >= 2 * MAY_CONTINUE


def remember(tx: Tx, person_id: int, text: str, ids: list[int]) -> None:
    """For a day, so that a command in reply to any of its messages finds all of it."""
    if may_continue(text):
        drafts.save(tx, person_id, "paste", {"text": text, "ids": ids})


def recall(tx: Tx, person_id: int, message_id: int) -> Draft | None:
    pastes = tx.find(tables.drafts, person_id=person_id, kind="paste")
    return next((paste for paste in pastes if message_id in paste.data["ids"]), None)


def _continues(last: dict[str, str], message: dict[str, str]) -> bool:
    return (
        "text" in message
        and not split_command(message["text"])[0]
        and message["chat"] == last["chat"]
        and int(message["date"]) - int(last["date"]) <= SAME_PASTE_S
    )
