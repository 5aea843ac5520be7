"""Words and files that a thread's requester and its approvers pass to each other."""

from collections.abc import Iterator

from bot.engine import access, outbox
from bot.engine.approvals import questions
from bot.engine.core import Tx
from bot.engine.requesters import NOBODY
from bot.store import tables
from bot.store.shapes import Keyboard
from bot.store.tables import Thread
from flows.text import Refusal, Text, _, block, join, plain

COMMENT_LIMIT = 2000
RECENT = 20  # of a requester's threads
ANSWER = "answer"  # the action of a comment's button


def answer_button(thread: Thread, author_id: int) -> Keyboard:
    return [[{"label": _("↩️ Answer"), "action": f"{ANSWER}:{thread.id}:{author_id}"}]]


def unanswered(tx: Tx, requester_id: int) -> Iterator[tuple[str, int]]:
    """Their live threads in which someone else has the last word, and who that is."""
    for thread in access.own(tx, requester_id, RECENT):
        said = tx.find(tables.audit, thread_id=thread.id, event="commented") if not thread.ending else []
        last = max(said, key=lambda row: row.id, default=None)
        if last and last.actor_id and last.actor_id != requester_id:
            yield thread.id, last.actor_id


def pass_on(
    tx: Tx, thread: Thread, person_id: int, words: str, attachment: dict[str, str] | None, to: int | None
) -> Text:
    """`to` wrote the comment that this answers. The other approvers never saw that, and don't get this."""
    if len(words) > COMMENT_LIMIT:
        raise Refusal(_("Keep a comment under {limit} characters.", limit=COMMENT_LIMIT))
    if thread.requester_id == NOBODY:
        raise Refusal(_("A program requested {thread}, so nobody would read that.", thread=thread.id))
    readers = {thread.requester_id}
    if person_id == thread.requester_id:
        spoke = tx.find(tables.audit, thread_id=thread.id)
        readers = {row.actor_id for row in spoke if row.actor_id and row.event in ("commented", "rejected")}
        if is_answer := to in readers:
            readers &= {to}
        for question in () if is_answer else questions.open_in(tx, thread.id):
            readers |= {card.person_id for card in tx.find(tables.cards, question_id=question.id)}
        readers &= tx.people.approvers | tx.people.admins
    elif person_id not in tx.people.approvers | tx.people.admins:
        raise Refusal(_("That is for approvers only."))
    if not (readers := readers - {person_id}) or thread.purged:
        unread = _("Nobody is looking at {thread} now, so I didn't pass that on.", thread=thread.id)
        can_withdraw = person_id == thread.requester_id and thread.ending in (None, "scheduled", "queued")
        hint = _("To withdraw it, send {command}.", command=plain(f"/cancel {thread.id}"))
        raise Refusal(join([unread, hint if can_withdraw else None], " "))
    questions.note(tx, thread, "commented", _("Commented"), by=person_id, words=words)
    heading = _("💬 {name} on {thread}:", name=tx.people.name(person_id), thread=thread.id)
    buttons = answer_button(thread, person_id)
    if attachment:
        outbox.tell(tx, readers, heading, thread_id=thread.id, attachment=attachment, buttons=buttons)
    if words:
        comment = join([heading, block(words), _("Reply to this message to answer.")])
        outbox.tell(tx, readers, comment, thread_id=thread.id, buttons=buttons)
    return _("I passed your comment on {thread} along.", thread=thread.id)
