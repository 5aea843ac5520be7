"""Words and files that a thread's requester and its approvers pass to each other."""

from bot.engine import outbox
from bot.engine.approvals import questions
from bot.engine.core import Tx
from bot.store import tables
from bot.store.tables import Thread
from flows.text import Refusal, Text, _, block, join

COMMENT_LIMIT = 2000


def pass_on(tx: Tx, thread: Thread, person_id: int, words: str, attachment: dict[str, str] | None) -> Text:
    if len(words) > COMMENT_LIMIT:
        raise Refusal(_("Keep a comment under {limit} characters.", limit=COMMENT_LIMIT))
    readers = {thread.requester_id}
    if person_id == thread.requester_id:
        spoke = tx.find(tables.audit, thread_id=thread.id)
        readers = {row.actor_id for row in spoke if row.actor_id and row.event in ("commented", "rejected")}
        for question in questions.open_in(tx, thread.id):
            readers |= {card.person_id for card in tx.find(tables.cards, question_id=question.id)}
        readers &= tx.people.approvers | tx.people.admins
    elif person_id not in tx.people.approvers | tx.people.admins:
        raise Refusal(_("That is for approvers only."))
    if not (readers := readers - {person_id}) or thread.purged:
        raise Refusal(_("Nobody is looking at {thread} now, so I didn't pass that on.", thread=thread.id))
    questions.note(tx, thread, "commented", _("Commented"), by=person_id, words=words)
    heading = _("💬 {name} on {thread}:", name=tx.people.name(person_id), thread=thread.id)
    if attachment:
        outbox.tell(tx, readers, heading, thread_id=thread.id, attachment=attachment)
    if words:
        comment = join([heading, block(words), _("Reply to this message to answer.")])
        outbox.tell(tx, readers, comment, thread_id=thread.id)
    return _("I passed your comment on {thread} along.", thread=thread.id)
