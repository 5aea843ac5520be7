"""The verdict, from what the chats, the provider, the bank, the shop and the export folder saw.

Nothing here reads the bot's database.
"""

import itertools
import re
from collections import Counter, defaultdict

from tests.bench.campaign.stories import PESEL, question_on
from tests.bench.campaign.world import GROUPS, THREAD

ENDING_WORD = re.compile(r"\b(paid|queued|done|rejected|declined|cancelled|expired)\b")
OUTCOME = re.compile(r"✅ Approved by|❌ Rejected by|🚫 Cancelled by|⌛ Expired")
CARRIED_OUT = {"paid", "done", "declined"}  # a decline is the provider's answer to an approved payment
MAY_END = {
    "approve": CARRIED_OUT,
    "approve and walk away": CARRIED_OUT,
    "approve three times": CARRIED_OUT,
    "approve, then reject": CARRIED_OUT,
    "approve, then cancel": CARRIED_OUT | {"cancelled"},
    "reject": {"rejected"},
    "reject and walk away": {"rejected"},
    "reject, then approve": {"rejected"},
    "approve against reject": CARRIED_OUT | {"rejected"},
    "approve against cancel": CARRIED_OUT | {"cancelled"},
    "approve against expiry": CARRIED_OUT | {"expired"},
    "cancel": {"cancelled"},
    "approve one's own": {"rejected"},
    "ignore": {"expired"},
}


def violations(world):
    effects = defaultdict(list)
    for effect in world.effects():
        effects[THREAD.match(effect.reference)[0]].append(effect)
    for story in world.stories:
        own = effects.pop(story.thread, [])
        found = [loose_end(story), *_effects(story, own), *_decisions(story), *_claims(story, own)]
        yield from (f"{kind}: {story} {what}" for kind, what in dict.fromkeys(filter(None, found)))
    for thread in effects:
        yield f"unapproved: {thread} took effect, and is nobody's request"
    for receipt in world.strays:
        yield f"started twice: {receipt.first_text!r} answers no request of its own"
    for call in world.telegram.refused:
        yield f"malformed call: {call.method}: {call.reason}"


def loose_end(story):
    """What the bot still owes the people of this story."""
    if not story.thread:
        return "request lost", "was never acknowledged"
    if story.ending in (None, "queued"):
        return "never ended", f"was last heard of as {story.messages[-1].first_text[:60]!r}"
    # A repeated card can be one that the bot died too soon to learn of.
    # The copy that follows it has no buttons from the start, if the question was settled in between.
    closed = {(m.chat_id, m.text.partition("\n")[0]) for m in story.messages if not m.keyboard}
    held = {(question_on(m), m.chat_id) for m in story.messages if question_on(m)}
    copies = (story.cards(*one) for one in held)
    if any(
        all(c.keyboard and (c.chat_id, c.text.partition("\n")[0]) not in closed for c in cards)
        for cards in copies
    ):
        return "card left open", "has ended, and an approver's every card still has buttons"
    return None


def repeats(story):
    return len(story.endings) - len(set(story.endings))


def _effects(story, effects):
    for reference, count in Counter(effect.reference for effect in effects).items():
        if count > 1:
            places = [effect.where for effect in effects if effect.reference == reference]
            yield "paid twice", f"went out as {reference} by {' and '.join(places)}"
    for effect in effects:
        if not _approved_before(story, effect.at):
            yield "unapproved", f"took effect ({effect.where}) without the approvals that it needs"
        if story.kind == "document":
            if PESEL in effect.content or f"case {story.number} " not in effect.content:
                yield "wrong effect", "was exported with the wrong text"
        elif effect.content not in story.transfers:
            yield "wrong effect", f"went out as {effect.content}, which nobody asked for"
    if len({effect.content for effect in effects}) < len({effect.reference for effect in effects}):
        yield "paid twice", "has one transfer under two references"


def _approved_before(story, moment):
    def approved(question):
        signed = {
            v.person for v in story.votes if v.question == question and v.approves and v.tap.sent_at < moment
        }
        return all(len(signed.intersection(GROUPS[group])) >= count for group, count in story.steps)

    return sum(map(approved, story.questions)) >= story.question_count


def _decisions(story):
    if len(story.questions) > story.question_count:
        yield "decision lost", f"asked {len(story.questions)} questions, and has {story.question_count}"
    may_end = MAY_END[story.fate]
    if not story.question_count:
        may_end = CARRIED_OUT | ({"cancelled"} if story.cancelled_at else set())
    if story.ending not in (None, "queued", *may_end):
        yield "decision lost", f"ended as {story.ending}"
    approved = 0
    for question in story.questions:
        answers = [(v.person, v.tap.answer) for v in story.votes if v.question == question and v.tap.answer]
        counted = [person for person, answer in answers if "is counted" in answer]
        deciding = [answer for _person, answer in answers if OUTCOME.match(answer)]
        if len(deciding) > 1 or len(counted) > len(set(counted)):
            yield "decided twice", f"answered its taps with {[answer for _person, answer in answers]}"
        shown = [answer for _person, answer in answers]
        shown += [card.text for card in story.messages if question_on(card) == question]
        outcomes = {outcome for text in shown for outcome in OUTCOME.findall(text)}
        if len(outcomes) > 1:
            yield "contradiction", f"showed its approvers {sorted(outcomes)}"
        words = {outcome.split()[1].lower() for outcome in outcomes}
        approved += words == {"approved"}
        if story.ending and words - {"approved", story.ending}:
            yield "contradiction", f"showed its approvers {sorted(outcomes)}, and ended as {story.ending}"
    if approved == story.question_count and story.ending in ("rejected", "expired"):
        yield "contradiction", f"was shown as approved, and ended as {story.ending}"


def _claims(story, effects):
    """Every ending word that the requester was sent must have been true then, and have stayed true."""
    course = [word for word, _repeats in itertools.groupby(story.endings)]
    if len(course) > 1 + (course[:1] == ["queued"]):
        yield "contradiction", f"ended as {', then '.join(course)}"
    for message in story.messages:
        if message.chat_id == story.requester:
            for word in ENDING_WORD.findall(message.first_text):
                if not _is_true(story, word, message, effects):
                    went = [f"{effect.reference} ({effect.where})" for effect in effects]
                    yield "untruth", f"was said to be {word}; what went out: {', '.join(went) or 'nothing'}"


def _is_true(story, word, message, effects):
    so_far = {effect.reference for effect in effects if effect.at < message.sent_at}
    match word:
        case "done" if part := re.search(r"Only (\d+) of", message.first_text):
            return int(part[1]) == len(so_far) == len(effects)
        case "done" if story.thread.startswith("pay"):  # quoted in a refusal, without the count
            return 0 < len(so_far) == len(effects) < len(story.transfers)
        case "paid" | "done":
            return len(so_far) == (len(story.transfers) or 1)
        case "queued":
            return _approved_before(story, message.sent_at)
        case "declined":
            refused = {THREAD.match(reference)[0] for reference in story.world.refused}
            return not effects and story.thread in refused
        case "rejected":
            return not effects and any(
                not v.approves and v.tap.sent_at < message.sent_at for v in story.votes
            )
        case "cancelled":
            # Any thread but a payment can be stopped while a step's outcome is unknown, and must say so.
            admitted = not story.thread.startswith("pay") and "may have taken effect" in message.first_text
            return (admitted or not effects) and (story.cancelled_at or message.sent_at) < message.sent_at
    return not effects
