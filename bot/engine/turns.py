"""A conversation with a graph that has `messages`: each reply of its requester is a turn of the same thread.

A turn begins a branch and has a seed of its own, so no earlier answer or idempotency key counts in it.
"""

import secrets

from sqlalchemy import func, select

from bot.engine import outbox, threads
from bot.engine.approvals import questions
from bot.engine.core import Flow, Request, Tx
from bot.engine.custom.inputs import takes_words
from bot.store import tables
from bot.store.shapes import NextTurn, Origin
from bot.store.tables import Sent, Thread
from flows.text import Refusal, Text, _, join, plain

QUEUE_LIMIT = 5
ATTENTION_S = 30 * 60  # for which a plain message after an answer is a reply to it


def flow_to_talk_to(tx: Tx, thread: Thread, person_id: int) -> Flow | None:
    """A program's thread has none, since the program takes its ending as final."""
    flow = tx.flows.get(thread.flow)
    is_theirs = person_id == thread.requester_id and not thread.token_id
    return flow if flow and flow.is_custom and is_theirs and takes_words(flow) else None


def _is_done(thread: Thread) -> bool:
    return thread.state == "ended" and thread.ending == "done"


def is_invited_by(tx: Tx, message: Sent, thread: Thread) -> bool:
    """Whether a reply to this message is meant for the graph. Others are comments for its approvers."""
    if message.is_answer:
        return True
    is_over = thread.state == "ended" and thread.ending != "rejected" and not message.question_id
    return is_over and not tx.get(tables.audit, thread_id=thread.id, event="commented")


def last_told_of(tx: Tx, person_id: int) -> tuple[Sent, Thread] | None:
    """The latest news that this person was sent, unless later news has been purged."""
    newest = select(tables.sent).filter_by(chat_id=person_id).order_by(tables.sent.c.message_id.desc())
    for message in tx.select(tables.sent, newest.limit(1)):
        thread, row = tx.one(tables.threads, id=message.thread_id), tables.threads.c
        last_event = select(func.max(tables.audit.c.at)).filter_by(thread_id=thread.id)
        since = thread.ended_at or last_event.scalar_subquery()
        if not tx.count(row.requester_id == person_id, row.purged, row.ended_at > since):
            return message, thread
    return None


def under_way(tx: Tx, person_id: int) -> Thread | None:
    """The conversation that this person was last told of, if it has only just answered, or is answering."""
    if not (news := last_told_of(tx, person_id)):
        return None
    message, thread = news
    has_answered = message.is_answer and tx.now - (thread.ended_at or 0) < ATTENTION_S
    return thread if has_answered or thread.state == "running" else None


def check_can_go_on(thread: Thread) -> None:
    anew = _("Start a new conversation with {command}.", command=plain(f"/{thread.flow}"))
    if thread.purged:
        raise Refusal(join([_("{thread} is no longer kept.", thread=thread.id), anew], " "))
    if thread.travel:
        raise Refusal(
            _("An admin wants to run {thread} again. Reply when that is settled.", thread=thread.id)
        )
    if thread.stop or (thread.state == "ended" and not _is_done(thread)):
        # Its state may hold a call that was refused, which a new turn would carry out or trip over.
        raise Refusal(join([_("{thread} was stopped, and can't go on.", thread=thread.id), anew], " "))
    if len(thread.next_turns or ()) >= QUEUE_LIMIT:
        raise Refusal(
            _("{thread} has too many messages waiting. Send that after its answer.", thread=thread.id)
        )


def take(tx: Tx, thread: Thread, person_id: int, origin: Origin, request: Request) -> None:
    """Begins the next turn, or keeps it until the present one has its answer."""
    tx.people.require(person_id, "requester")
    if not flow_to_talk_to(tx, thread, person_id):
        raise threads.unknown(thread.id)
    check_can_go_on(thread)
    request.store(tx, thread)
    # The seed is drawn now, so that a turn which waits in a backup has the same keys after a recovery.
    turn = NextTurn(title=request.title, input=request.input, origin=origin, seed=secrets.token_hex(16))
    tx.update(tables.threads, {"id": thread.id}, next_turns=[*(thread.next_turns or ()), turn])
    received: Text = _("📨 Received {thread}", thread=thread.id)
    if thread.state == "ended":
        begin_next(tx, thread.id)
    else:
        received = join([received, _("It is still busy with your last message, and takes this one next.")])
    outbox.send(tx, person_id, received, thread_id=thread.id)


def begin_next(tx: Tx, thread_id: str) -> None:
    thread = tx.one(tables.threads, id=thread_id)
    if not thread.next_turns:
        return
    turn, *rest = thread.next_turns
    threads.wake(
        tx,
        thread,
        **turn,
        next_turns=rest or None,
        turn=thread.turn + 1,
        branch=thread.branch + 1,
        branch_note=None,
        ending=None,
        ended_at=None,
        position="",
        at_rest=False,
        attempts=0,
        delay_told=False,
    )
    wrote = _("Wrote again, for turn {number}", number=thread.turn + 2)
    questions.note(tx, thread, "requested", wrote, by=thread.requester_id, words=turn["title"])
