"""Words that decide nothing: the reason for a rejection, and the answer to a comment."""

from typing import TypedDict

from bot.chat import drafts
from bot.chat.turn import Turn, number
from bot.engine import access, comments, decisions, reasons
from bot.engine.approvals import cards
from bot.engine.core import Tx
from bot.store import tables
from flows.text import Refusal, Text, _


class Remark(TypedDict):
    thread: str
    to: int | None  # whose comment it answers


def ask_reason(tx: Tx, turn: Turn) -> None:
    thread = access.visible(tx, turn.args, turn.sender_id)
    reasons.must_explain(tx, thread, turn.sender_id)
    _ask(tx, turn, "reason", {"thread": thread.id, "to": None}, _("Type the reason."))


def typed_reason(tx: Tx, turn: Turn, remark: Remark) -> Text:
    turn.about = remark["thread"]
    return reasons.explain(tx, tx.one(tables.threads, id=turn.about), turn.sender_id, turn.args)


def ask_answer(tx: Tx, turn: Turn) -> None:
    name, _colon, author = turn.args.partition(":")
    if not number(author):
        raise Refusal(decisions.TOO_OLD)
    thread = access.visible(tx, name, turn.sender_id)
    _ask(tx, turn, "comment", {"thread": thread.id, "to": number(author)}, _("Type your answer."))


def typed_answer(tx: Tx, turn: Turn, remark: Remark) -> Text:
    turn.about = remark["thread"]
    thread = tx.one(tables.threads, id=turn.about)
    return comments.pass_on(tx, thread, turn.sender_id, turn.args, None, remark["to"])


def _ask(tx: Tx, turn: Turn, kind: str, remark: Remark, question: Text) -> None:
    token = drafts.save(tx, turn.sender_id, kind, remark, listening=True, thread_id=remark["thread"])
    turn.reply(tx, cards.headline(question, remark["thread"]), buttons=[[drafts.drop_button(token)]])


def author_replied_to(turn: Turn) -> int | None:
    """Whose comment the message replies to."""
    return next((number(found.rpartition(":")[2]) for found in turn.replied_buttons(comments.ANSWER)), None)
