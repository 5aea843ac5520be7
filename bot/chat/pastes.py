"""A long paste arrives as several messages, of which only the first carries the command."""

import asyncio
import time

from bot.chat.turn import Turn, split_command, text_of

# Clients cut a long paste into messages of 4096 characters, or at a break after half of that.
MAY_CONTINUE = 2000
NEXT_PART_S = 1.5
SAME_PASTE_S = 10


async def whole(turn: Turn, first: str) -> tuple[str, list[int]]:
    """The whole text, and the messages that it came in."""

    def parts() -> list[dict[str, str]]:
        return [row.payload["message"] for row in turn.rows]

    while len(parts()[-1].get("text", "").encode("utf-16-le")) >= 2 * MAY_CONTINUE:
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


def _continues(last: dict[str, str], message: dict[str, str]) -> bool:
    return (
        "text" in message
        and not split_command(message["text"])[0]
        and message["chat"] == last["chat"]
        and int(message["date"]) - int(last["date"]) <= SAME_PASTE_S
    )
