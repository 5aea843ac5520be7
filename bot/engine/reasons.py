"""Why a request was rejected. The rejection counts at once, and its reason may follow."""

from sqlalchemy import select

from bot.engine import comments, outbox, requesters, results
from bot.engine.approvals import questions
from bot.engine.core import Tx
from bot.store import tables
from bot.store.shapes import Button
from bot.store.tables import Question, Thread
from flows.text import Refusal, Text, _, block, join

REASON_LIMIT = 1000
REASON_AWAITED_S = 15 * 60  # for this long after a rejection, a plain message may be its reason


def offer(tx: Tx, thread: Thread, person_id: int) -> None:
    text = _(
        "Your no to {thread} counts. To tell {name} why, type the reason now.",
        thread=thread.id,
        name=requesters.name(tx, thread),
    )
    button: Button = {"label": _("💬 Give a reason"), "action": f"reason:{thread.id}"}
    outbox.send(tx, person_id, text, thread_id=thread.id, buttons=[[button]])


def unexplained(tx: Tx, thread: Thread, person_id: int) -> Question | None:
    """The thread's last rejection, if this person gave it without a reason and it still stands."""
    rejected = tx.find(tables.questions, thread_id=thread.id, branch=thread.branch, state="rejected")
    last = max(rejected, key=lambda question: question.id, default=None)
    return last if last and last.decided.get("unexplained_by") == person_id else None


def must_explain(tx: Tx, thread: Thread, person_id: int) -> Question:
    if not (question := unexplained(tx, thread, person_id)):
        raise Refusal(_("{thread} waits for no reason from you.", thread=thread.id))
    return question


def just_rejected(tx: Tx, person_id: int) -> Thread | None:
    """The thread whose reason one of this person's last few messages has just asked for."""
    sent = tables.sent
    newest = select(sent).where(sent.c.chat_id == person_id).order_by(sent.c.message_id.desc()).limit(3)
    for name in dict.fromkeys(message.thread_id for message in tx.select(sent, newest)):
        noes = tx.find(tables.audit, thread_id=name, actor_id=person_id, event="rejected")
        if any(row.at > tx.now - REASON_AWAITED_S for row in noes):
            thread = tx.one(tables.threads, id=name)
            return thread if unexplained(tx, thread, person_id) else None
    return None


def check_reason(words: str) -> None:
    if len(words) > REASON_LIMIT:
        raise Refusal(_("Keep the reason under {limit} characters.", limit=REASON_LIMIT))


def explain(tx: Tx, thread: Thread, person_id: int, words: str) -> Text:
    """Gives the reason for a rejection that has already counted."""
    question = must_explain(tx, thread, person_id)
    check_reason(words)
    tx.update(tables.questions, {"id": question.id}, decision=question.decided | {"unexplained_by": None})
    questions.note(tx, thread, "reason", _("Gave the reason"), by=person_id, words=words)
    results.add_reason(tx, thread, words)
    heading = _("💬 Why {name} said no to {thread}:", name=tx.people.name(person_id), thread=thread.id)
    buttons = comments.answer_button(thread, person_id)
    outbox.tell(
        tx, [thread.requester_id], join([heading, block(words)]), thread_id=thread.id, buttons=buttons
    )
    return _("I passed on your reason for {thread}.", thread=thread.id)


def last_rejection(tx: Tx, thread: Thread) -> Text | None:
    """Who said no and why, unless it has been run again or approved since."""
    lines: list[Text] = []
    for row in sorted(tx.find(tables.audit, thread_id=thread.id), key=lambda row: row.id):
        if row.actor_id and row.event in ("rejected", "reason"):
            line = join([tx.people.name(row.actor_id), join([row.detail, row.remark], ": ")], " · ")
            lines = [*lines, line] if row.event == "reason" else [line]
        elif row.event == "approved" or (row.event == "travel" and thread.ending != "rejected"):
            lines = []
    return join(lines) if lines else None
