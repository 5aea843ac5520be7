"""Votes, and the decision that they add up to."""

from typing import Any

from bot.engine import outbox, reasons, threads
from bot.engine.approvals import cards, questions
from bot.engine.approvals.prompts import resume_value
from bot.engine.approvals.tally import Tally
from bot.engine.core import Tx
from bot.engine.intentions import lacks_a_file
from bot.store import tables
from bot.store.tables import Question
from flows.kit import Choice
from flows.text import Refusal, Text, _, join

TOO_OLD = _("That button was already used, or is too old.")


def find(tx: Tx, token: str, person_id: int) -> Question:
    if not (question := tx.get(tables.questions, token=token)):
        raise Refusal(TOO_OLD)
    if person_id not in tx.people.approvers and not question.prompt.get("requester_answers"):
        raise Refusal(_("Only approvers can decide on {thread}.", thread=question.thread_id))
    return question


def eligible(tx: Tx, question: Question, person_id: int, *, rejecting: bool = False) -> Tally:
    """The question's tally if this person may vote on it now, else a Refusal that says why not."""
    if question.state != "open":
        raise Refusal(too_late(question))
    if (question.expires_at or 0) <= tx.now:
        raise Refusal(_("The time to decide on {thread} has run out.", thread=question.thread_id))
    tally = questions.tally_of(tx, question)
    _seat(tally, person_id, rejecting)
    return tally


def refresh_if_stale(tx: Tx, tally: Tally, person_id: int, seen: object) -> Text | None:
    """A tap counts for the card that was on the screen. `seen` is that card's version."""
    if str(seen) == str(cards.version(tx, tally.thread, tally.question)):
        return None
    changed = _("{thread} has changed since that card, so nothing was decided.", thread=tally.thread.id)
    cards.send(tx, tally, person_id, above=changed)
    return join([changed, _("Read the new card.")], " ")


def _seat(tally: Tally, person_id: int, rejecting: bool) -> tuple[int, int]:
    if seat := tally.seat_for(person_id):
        return seat
    if rejecting and person_id in tally.counted:  # whoever has signed can still think again
        return person_id, 0
    raise Refusal(tally.why_not(person_id))


def too_late(question: Question) -> Text:
    outcome = question.decided["outcome"]
    return _("{thread} is already settled. {outcome}", thread=question.thread_id, outcome=outcome)


def counted(thread_id: str) -> Text:
    return _("Your approval of {thread} is counted.", thread=thread_id)


def vote(tx: Tx, tally: Tally, person_id: int, choice: Choice, words: str | None = None) -> Text:
    """Casts the vote of someone who is `eligible`, and returns what to tell them."""
    thread, question = tally.thread, tally.question
    verdict = choice["verdict"]
    seat_id, step = _seat(tally, person_id, verdict == "rejected")
    if verdict == "approved" and lacks_a_file(tx, question.id, person_id):
        raise Refusal(
            _(
                "A file that belongs to {thread} didn't reach you, so you can't approve it yet.",
                thread=thread.id,
            )
        )
    cards.drop_lost_votes(tx, tally)
    name = cards.signature(tx, person_id, seat_id)
    standing_in = _("for {absent}", absent=tx.people.name_and_id(seat_id)) if seat_id != person_id else None
    if standing_in and (admin_id := tx.people.row(seat_id).delegated_by):
        standing_in = join([standing_in, _("as set by {admin}", admin=tx.people.name_and_id(admin_id))], ", ")
    decision: dict[str, Any] = {"value": resume_value(choice, words)} if "value" in choice else {}
    did = {"approved": _("Approved"), "rejected": _("Rejected"), "answered": _("Answered")}[verdict]
    said = (words or choice["label"]) if verdict == "answered" else words
    is_own = person_id == thread.requester_id
    own = _("their own request, as self_approve allows")
    if is_own and not tally.prompt.get("requester_answers"):
        did = join([did, own], " · ")
    questions.note(tx, thread, verdict, join([did, standing_in], " "), by=person_id, words=said)

    if verdict == "approved":
        tx.insert(tables.votes, question_id=question.id, voter_id=person_id, seat_id=seat_id, step=step)
        if len(tally.missing) > 1 and not tally.prompt.get("requester_answers"):
            # Those whose turn comes now have had no time yet.
            tx.update(tables.questions, {"id": question.id}, remind_at=tx.now + tx.settings.remind_after)
            tally = Tally(tx, thread, question)
            cards.sync(tx, tally, changed=True)
            return join([counted(thread.id), cards.progress(tx, tally)])
        names = [*(cards.signature(tx, earlier.voter_id, earlier.seat_id) for earlier in tally.votes), name]
        decision["names"] = join(names, ", ")
        outcome = _("✅ Approved by {names}", names=decision["names"])
    elif verdict == "rejected":
        outcome = _("❌ Rejected by {name}", name=name)
        if not words and not is_own:
            decision["unexplained_by"] = person_id
    else:
        outcome = _("✏️ Answered by {name}", name=name)

    if not questions.close(tx, thread, question, verdict, outcome, by=person_id, **decision):
        raise Refusal(_("{thread} was settled a moment ago.", thread=thread.id))
    if "unexplained_by" in decision:
        reasons.offer(tx, thread, person_id)
    if "value" not in choice:
        reason = _("Reason: {words}", words=words) if words else None
        details = join([_("Decided by {name}.", name=name), reason])
        if threads.stop(
            tx, thread, "rejected", details, outcome
        ):  # its ending will be about the part that ran
            refused = _("{name} said no to a question in {thread}.", name=name, thread=thread.id)
            outbox.tell(tx, [thread.requester_id], join([refused, words]), thread_id=thread.id)
    else:
        if verdict == "rejected" and not is_own:  # the graph goes on, so the ending alone would not tell
            refused = _("{name} said no to a question in {thread}.", name=name, thread=thread.id)
            outbox.tell(tx, [thread.requester_id], join([refused, words]), thread_id=thread.id)
        threads.wake(tx, thread)
        if verdict == "approved" and (flow := tx.flows.get(thread.flow)):
            flow.approved(tx, thread, question)
    return cards.headline(outcome, thread.id)
