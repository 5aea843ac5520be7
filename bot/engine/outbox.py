"""Messages are rows first: they commit with the facts that they report, and are delivered later."""

from collections.abc import Iterable, Sequence
from typing import Unpack

from bot.engine.core import Tx
from bot.store import files
from bot.store.shapes import Button, Extras
from bot.store.tables import Outgoing, outbox
from flows.text import Text

# Long enough to outlast an outage of Telegram.
LOOSE_FILE_LIFE_S = 2 * 24 * 3600


def send(
    tx: Tx,
    chat_id: int,
    text: Text,
    *,
    thread_id: str | None = None,
    question_id: int | None = None,
    **extras: Unpack[Extras],
) -> None:
    tx.insert(
        outbox,
        chat_id=chat_id,
        thread_id=thread_id,
        question_id=question_id,
        payload={"text": text, "roles": sorted(tx.people.roles(chat_id)), **extras},
        created_at=tx.now,
    )
    tx.wake("outbox")


def send_again(tx: Tx, row: Outgoing) -> None:
    """As a new row, since delivery only looks past the last id that it has seen."""
    send(tx, row.chat_id, thread_id=row.thread_id, question_id=row.question_id, **row.payload)


def tell(
    tx: Tx, people: Iterable[int], text: Text, *, thread_id: str | None = None, **extras: Unpack[Extras]
) -> None:
    """Sends to those who still have a role."""
    for person_id in sorted(set(people)):
        if tx.people.roles(person_id):
            send(tx, person_id, text, thread_id=thread_id, **extras)


def attach(tx: Tx, name: str, data: bytes, thread_id: str | None = None) -> dict[str, str]:
    keep_s = None if thread_id else LOOSE_FILE_LIFE_S
    return {"stored": files.save(tx, name, data, thread_id=thread_id, keep_s=keep_s)}


def in_rows(buttons: Sequence[Button], per_row: int) -> list[Sequence[Button]]:
    return [buttons[start : start + per_row] for start in range(0, len(buttons), per_row)]
