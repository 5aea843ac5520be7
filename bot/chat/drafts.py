"""What a person has begun and must still complete or confirm. A draft is used once, by its owner."""

import secrets
from typing import Any

from telegram import Message

from bot.durations import DAY_S
from bot.engine.core import Tx
from bot.engine.decisions import TOO_OLD
from bot.store.shapes import Button
from bot.store.tables import Draft, drafts
from flows.text import Refusal, _

LIFE_S = DAY_S


def save(
    tx: Tx, person_id: int, kind: str, data: Any, *, listening: bool = False, thread_id: str | None = None
) -> str:
    if listening:
        stop_listening(tx, person_id)
    token = secrets.token_urlsafe(12)
    tx.insert(
        drafts,
        token=token,
        person_id=person_id,
        thread_id=thread_id,
        kind=kind,
        data=data,
        listening=listening,
        expires_at=tx.now + LIFE_S,
    )
    return token


def read(tx: Tx, person_id: int, token: str, kind: str | None = None) -> Any:
    draft = tx.get(drafts, token=token, person_id=person_id)
    if not draft or draft.expires_at <= tx.now or kind not in (None, draft.kind):
        raise Refusal(TOO_OLD)
    return draft.data


def take(tx: Tx, person_id: int, token: str, kind: str | None = None) -> Any:
    data = read(tx, person_id, token, kind)
    tx.delete(drafts, token=token)
    return data


def listening(tx: Tx, person_id: int) -> Draft | None:
    draft = tx.get(drafts, person_id=person_id, listening=True)
    return draft if draft and draft.expires_at > tx.now else None


def answered_by(tx: Tx, person_id: int, message: Message) -> Draft | None:
    """The draft whose question the message replies to, or else the one that is listening."""
    markup = message.reply_to_message and message.reply_to_message.reply_markup
    action, _colon, token = str(markup.inline_keyboard[-1][0].callback_data if markup else "").partition(":")
    return tx.get(drafts, token=token, person_id=person_id) if action == "drop" else listening(tx, person_id)


def stop_listening(tx: Tx, person_id: int) -> None:
    tx.update(drafts, {"person_id": person_id, "listening": True}, listening=False)


def drop_button(token: str) -> Button:
    return {"label": _("✖️ Never mind"), "action": f"drop:{token}"}


def confirm_buttons(action: str, token: str) -> list[list[Button]]:
    return [
        [{"label": _("✅ Confirm"), "action": f"{action}:{token}", "style": "success"}, drop_button(token)]
    ]
