"""The outbox holds intentions: what is left of one by the time that it can be sent."""

from collections.abc import Sequence

from bot.engine import outbox
from bot.engine.approvals import cards, questions
from bot.engine.core import Tx
from bot.store import tables
from bot.store.shapes import Button, Payload, Role
from bot.store.tables import Outgoing, Question
from flows.text import _, join

QUESTION_BUTTONS = ("vote", "sure", "show")  # their first argument is a question's token


def current(tx: Tx, row: Outgoing) -> Payload | None:
    """What to send now. None if it is no longer true, or no longer for its reader's eyes."""
    if (
        row.chat_id < 0 or "menu" in row.payload or "withdraws" in row.payload
    ):  # none holds a name or an account
        return row.payload
    if row.question_id:
        return _card(tx, row)
    if question_id := row.payload.get("with_card"):
        question = tx.get(tables.questions, id=question_id)
        return row.payload if question and _can_decide(tx, question, row.chat_id) else None
    return _without_settled_questions(tx, row.payload) if _is_entitled(tx, row) else None


def _written_for(payload: Payload) -> set[Role]:
    role = payload.get("role", "requester")
    return set(payload.get("roles", [role] if role else []))


def _is_entitled(tx: Tx, row: Outgoing) -> bool:
    needed, held = _written_for(row.payload), tx.people.roles(row.chat_id)
    if not held:
        return not needed and not row.thread_id  # such as the answer to a used invitation
    if needed <= held or "admin" in held:
        return True
    return bool(row.thread_id and tx.get(tables.threads, id=row.thread_id, requester_id=row.chat_id))


def _is_asked(tx: Tx, question: Question, person_id: int) -> bool:
    if question.prompt.get("requester_answers"):
        return bool(tx.people.roles(person_id))
    return person_id in tx.people.approvers


def _can_decide(tx: Tx, question: Question, person_id: int) -> bool:
    if question.state != "open":
        return False
    tally = questions.tally_of(tx, question)
    return bool(tally.seat_for(person_id)) or person_id in tally.counted  # a signer can still reject


def _card(tx: Tx, row: Outgoing) -> Payload | None:
    payload, is_redraw = row.payload, row.payload.get("redraws")
    if not (question := tx.get(tables.questions, id=row.question_id)):
        return None
    if not _is_asked(tx, question, row.chat_id):
        gone = _("{thread} is no longer yours to decide.", thread=question.thread_id)
        return {"text": gone, "redraws": True} if is_redraw else None
    if is_redraw and not payload.get("buttons"):
        return payload
    if question.state == "open" and not _can_decide(tx, question, row.chat_id):
        return None
    queued = tx.find(tables.outbox, thread_id=row.thread_id, question_id=question.id, chat_id=row.chat_id)
    if redraws := [other for other in queued if other.id > row.id and other.payload.get("redraws")]:
        latest = max(redraws, key=lambda other: other.id).payload
        if is_redraw or (payload.get("can_wait") and not latest["buttons"]):
            return None
        payload = payload | {"text": latest["text"], "buttons": latest["buttons"]}
    if not payload["buttons"]:  # still sent: an earlier try may have left a copy that can't be edited
        return payload
    if question.state != "open":
        return None
    if question.prompt.get("attachments") and lacks_a_file(tx, question.id, row.chat_id):
        return _without_approval(payload, question)
    return payload


def _without_approval(payload: Payload, question: Question) -> Payload:
    rejections = [button for row in payload["buttons"] for button in row if button.get("style") == "danger"]
    again: Button = {"label": _("Send the file again"), "action": f"show:{question.token}"}
    why = _("⚠️ A file that belongs to this card didn't reach you, so the card can't be approved here.")
    return payload | {"text": join([payload["text"], why]), "buttons": [[again, *rejections]]}


def _without_settled_questions(tx: Tx, payload: Payload) -> Payload | None:
    """A list has a row of buttons for each of its questions."""
    kept, settled = [], []
    for buttons in payload.get("buttons", ()):
        if (question := _question_of(tx, buttons)) and question.state != "open":
            settled.append(question.thread_id)
        else:
            kept.append(buttons)
    if not settled:
        return payload
    if not kept and payload.get("can_wait"):
        return None
    since = _("No longer open as shown here: {threads}", threads=join(settled, ", "))
    return payload | {"text": join([payload["text"], since], "\n\n"), "buttons": kept}


def _question_of(tx: Tx, buttons: Sequence[Button]) -> Question | None:
    for button in buttons:
        name, *arguments = button.get("action", "").split(":")
        if name in QUESTION_BUTTONS:
            return tx.get(tables.questions, token=arguments[0])
    return None


def lacks_a_file(tx: Tx, question_id: int, person_id: int) -> bool:
    return any(lost[:2] == [question_id, person_id] for lost in tx.fact("lost_files", []))


def note_file(tx: Tx, row: Outgoing, *, arrived: bool) -> None:
    """Remembers, while its question is open, a card's file that Telegram would not take."""
    this, known = (
        [row.payload["with_card"], row.chat_id, row.payload["attachment"]],
        tx.fact("lost_files", []),
    )
    others = [lost for lost in known if lost != this and tx.get(tables.questions, id=lost[0], state="open")]
    if (lost_files := others if arrived else [*others, this]) != known:
        tx.set_fact("lost_files", lost_files)


def withhold(tx: Tx, row: Outgoing) -> None:
    """Drops a row of which nothing was left."""
    if not tx.delete(tables.outbox, id=row.id):
        return
    if current(tx, row):  # its reader was invited back in between
        outbox.send_again(tx, row)
    elif row.question_id and (question := tx.get(tables.questions, id=row.question_id, state="open")):
        # Or it would count as given, and not be sent if its reader comes back before the next sweep.
        cards.sync(tx, questions.tally_of(tx, question), changed=False)
    elif "admin" in _written_for(row.payload) and row.payload.get("attachment") and not row.thread_id:
        # It may be a bank file, which the other admins believe to be on its way to the bank.
        unsent = _(
            "⚠️ I didn't send this file to {name}, who is no longer an admin:",
            name=tx.people.name_and_id(row.chat_id),
        )
        outbox.tell(tx, tx.people.admins, join([unsent, row.payload["text"]]))
