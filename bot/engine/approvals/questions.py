"""A question's life: it is opened, and then closed exactly once."""

import secrets
from collections.abc import Sequence

from sqlalchemy import bindparam, exists, or_, select

from bot.engine.approvals import cards
from bot.engine.approvals.tally import Tally
from bot.engine.core import Tx
from bot.engine.requesters import NOBODY
from bot.store import audit
from bot.store.shapes import QuestionState
from bot.store.tables import Question, Thread, questions, threads, votes
from flows.kit import Card
from flows.text import Part, Text, _, join

_OPEN_AFTER = (
    select(questions)
    .where(questions.c.expires_at.is_not(None), questions.c.id > bindparam("after"))
    .order_by(questions.c.id)
    .limit(50)
)


def ask(tx: Tx, thread: Thread, key: str, prompt: Card, checkpoint_id: str | None = None) -> None:
    if prompt.get("requester_answers") and thread.requester_id == NOBODY:
        instead = _("This was meant for its requester, which is a program, so it comes to you")
        prompt = prompt | {"requester_answers": False, "warnings": [instead, *prompt.get("warnings", [])]}
    escalation = prompt.get("escalate")
    token = secrets.token_urlsafe(12)
    tx.insert(
        questions,
        token=token,
        thread_id=thread.id,
        branch=thread.branch,
        key=key,
        checkpoint_id=checkpoint_id,
        prompt=prompt,
        binds=tx.vault.hash(prompt["binds"]) if "binds" in prompt else None,
        state="open",
        asked_at=tx.now,
        remind_at=tx.now + tx.settings.remind_after,
        escalate_at=tx.now + escalation["after_s"] if escalation else None,
        expires_at=tx.now + tx.settings.approval_timeout,
    )
    tally = Tally(tx, thread, tx.one(questions, token=token))
    policy = _("policy {id}", id=prompt["policy"]) if "policy" in prompt else None
    asked = join([_("Question asked"), cards.progress(tx, tally), policy], " · ")
    note(tx, thread, "asked", asked, words=join([prompt["title"], *prompt.get("warnings", [])], " · "))
    cards.sync(tx, tally, changed=False)


def note(
    tx: Tx, thread: Thread, event: str, what: Text, *, by: int | None = None, words: Part | None = None
) -> None:
    """Records an event of a thread. People's own words are kept for good only by flows on record."""
    flow = tx.flows.get(thread.flow)
    if words and flow and flow.on_record:
        what, words = join([what, words], ": "), None
    elif flow and flow.confidential and event != "failed":
        words = None
    audit.record(tx, event, what, thread_id=thread.id, actor_id=by, remark=words or None)


def close(
    tx: Tx, thread: Thread, question: Question, state: QuestionState, outcome: Text, **decision: object
) -> bool:
    """Settles every race between approving, rejecting, cancelling and expiry: one caller gets True."""
    won = tx.update(
        questions,
        {"id": question.id, "state": "open"},
        state=state,
        decision={"outcome": outcome, **decision},
        remind_at=None,
        escalate_at=None,
        expires_at=None,
    )
    if won:
        cards.close(tx, thread, question, outcome)
    return bool(won)


def open_in(tx: Tx, thread_id: str) -> list[Question]:
    return sorted(tx.find(questions, thread_id=thread_id, state="open"), key=lambda question: question.id)


def warn(tx: Tx, thread_id: str, warning: Text | None) -> bool:
    """Puts news on the thread's open cards, and returns whether it has any.

    Whoever has signed did so without knowing it, and is asked again. None is news that cards show anyway.
    """
    for question in (still_open := open_in(tx, thread_id)):
        warnings = [*filter(None, [warning]), *question.prompt.get("warnings", [])]
        prompt = question.prompt | {"warnings": warnings}
        tx.update(questions, {"id": question.id}, prompt=prompt, version=question.version + 1)
        thread = tx.one(threads, id=thread_id)
        note(tx, thread, "warned", _("A warning was added to the card"), words=warning)
        for vote in tx.find(votes, question_id=question.id):
            note(
                tx,
                thread,
                "unsigned",
                _("Approval no longer counts, since the card has changed"),
                by=vote.voter_id,
            )
        tx.delete(votes, question_id=question.id)
        cards.sync(tx, Tally(tx, thread, tx.one(questions, id=question.id)), changed=True)
    return bool(still_open)


def void_all(tx: Tx, thread: Thread, outcome: Text) -> None:
    for question in open_in(tx, thread.id):
        close(tx, thread, question, "void", outcome)


def tally_of(tx: Tx, question: Question) -> Tally:
    return Tally(tx, tx.one(threads, id=question.thread_id), question)


def involving(tx: Tx, person_id: int) -> Sequence[Question]:
    """The open questions that this person has requested or signed."""
    signed = exists().where(
        votes.c.question_id == questions.c.id,
        or_(votes.c.voter_id == person_id, votes.c.seat_id == person_id),
    )
    return tx.select(
        questions,
        select(questions)
        .join(threads, threads.c.id == questions.c.thread_id)
        .where(questions.c.expires_at.is_not(None), or_(threads.c.requester_id == person_id, signed))
        .order_by(questions.c.id),
    )


def resync(tx: Tx, *, restart: bool = False) -> bool:
    """Brings a batch of cards in line with changed roles. Returns whether more are left for a sweep."""
    if (after := 0 if restart else tx.fact("resync_after")) is None:
        return False
    batch = tx.select(questions, _OPEN_AFTER, after=after)
    for question in batch:
        cards.sync(tx, tally_of(tx, question), changed=False)
    tx.set_fact("resync_after", batch[-1].id if batch else None)
    return bool(batch)
