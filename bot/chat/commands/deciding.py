"""Deciding on questions, by button or by command. Both go through the same rules."""

from bot.chat import drafts
from bot.chat.commands import paging, previewing
from bot.chat.turn import Turn, number
from bot.engine import decisions, outbox, reasons
from bot.engine.approvals import cards, questions
from bot.engine.approvals.tally import Tally
from bot.engine.core import Tx
from bot.engine.decisions import TOO_OLD
from bot.store import tables
from bot.store.shapes import Button
from bot.store.tables import Question, Thread
from flows.kit import Choice
from flows.text import Reader, Refusal, Text, _, bold, join

PAGE = 8
SHOWN_WHOLE = 3


def tap(tx: Tx, turn: Turn) -> Text | None:
    answer = _tapped(tx, turn)
    if answer and turn.name == "sure":
        # This message isn't kept current as a card is, so it mustn't say what is still needed.
        question = decisions.find(tx, read_button(turn.args)[0], turn.sender_id)
        signed = tx.get(tables.votes, question_id=question.id, voter_id=turn.sender_id)
        turn.redraw(
            tx, decisions.counted(question.thread_id) if signed and question.state == "open" else answer
        )
    return answer


def read_button(arguments: str) -> list[str]:
    """The question's token, the choice's index and the card's version, which may go unsaid at its first."""
    return [*arguments.split(":"), "0", ""][:3]


def _tapped(tx: Tx, turn: Turn) -> Text | None:
    token, index, seen = read_button(turn.args)
    question = decisions.find(tx, token, turn.sender_id)
    if ":" not in turn.args or number(index) not in range(len(question.prompt["choices"])):
        raise Refusal(TOO_OLD)
    if question.state != "open":
        return decisions.too_late(question)
    rejecting = question.prompt["choices"][int(index)]["verdict"] == "rejected"
    tally = decisions.eligible(tx, question, turn.sender_id, rejecting=rejecting)
    return decisions.refresh_if_stale(tx, tally, turn.sender_id, seen) or choose(tx, turn, tally, int(index))


def choose(tx: Tx, turn: Turn, tally: Tally, index: int, words: str | None = None) -> Text | None:
    question, choice = tally.question, tally.prompt["choices"][index]
    version = cards.version(tx, tally.thread, question)
    if "asks" in choice and not words:
        asked = {"question": question.token, "choice": index, "version": version}
        token = drafts.save(tx, turn.sender_id, "answer", asked, listening=True, thread_id=question.thread_id)
        turn.reply(
            tx, cards.headline(choice["asks"], question.thread_id), buttons=[[drafts.drop_button(token)]]
        )
        return choice["asks"] if turn.update.callback_query else None
    if words and "asks" in choice:
        return previewing.show(tx, turn, question, index, words)
    if choice["verdict"] == "approved" and tally.prompt.get("confirm") and turn.name != "sure":
        # A message of its own, so that a double tap can't land on it.
        sure: Button = {
            "label": _("✅ Confirm"),
            "action": f"sure:{question.token}:{index}:{version}",
            "style": "success",
        }
        ask = bold(_("Your approval counts once you confirm it"))
        text = join([ask, cards.headline(tally.prompt["title"], question.thread_id)])
        outbox.send(tx, turn.sender_id, text, thread_id=question.thread_id, buttons=[[sure]])
        return _("Not counted yet: confirm it below.") if turn.update.callback_query else None
    if choice["verdict"] == "rejected":  # their next words may be its reason
        drafts.stop_listening(tx, turn.sender_id)
    return decisions.vote(
        tx, tally, turn.sender_id, choice, words or _last_comment(tx, question, turn.sender_id, choice)
    )


def _last_comment(tx: Tx, question: Question, person_id: int, choice: Choice) -> str | None:
    """A comment before Reject is the reason, for a graph that takes one."""
    if choice["verdict"] != "rejected" or not choice.get("slots"):
        return None
    said = tx.find(tables.audit, thread_id=question.thread_id, actor_id=person_id, event="commented")
    recent = sorted(
        (row for row in said if row.remark and row.at >= question.asked_at), key=lambda row: row.id
    )
    return Reader().show(recent[-1].remark or "") if recent else None


def typed(tx: Tx, turn: Turn, asked: dict[str, str | int]) -> Text | None:
    question = decisions.find(tx, str(asked["question"]), turn.sender_id)
    if question.state != "open":
        return decisions.too_late(question)
    tally = decisions.eligible(tx, question, turn.sender_id)
    stale = decisions.refresh_if_stale(tx, tally, turn.sender_id, asked.get("version", 0))
    return stale or choose(tx, turn, tally, int(asked["choice"]), turn.args)


def approve(tx: Tx, turn: Turn) -> Text | None:
    thread, condition = turn.subject(tx)
    if condition:
        raise Refusal(
            _("An approval takes no further words. Send it without them, or reply to the card to comment.")
        )
    return _by_command(tx, turn, thread, "approved", None)


def reject(tx: Tx, turn: Turn) -> Text | None:
    thread, reason = turn.subject(tx)
    reasons.check_reason(reason)
    if reason and reasons.unexplained(tx, thread, turn.sender_id) and not questions.open_in(tx, thread.id):
        return reasons.explain(tx, thread, turn.sender_id, reason)
    return _by_command(tx, turn, thread, "rejected", reason)


def _by_command(tx: Tx, turn: Turn, thread: Thread, verdict: str, words: str | None) -> Text | None:
    asked = sorted(tx.find(tables.questions, thread_id=thread.id), key=lambda question: question.id)
    if not (still_open := [question for question in asked if question.state == "open"]):
        raise Refusal(
            decisions.too_late(asked[-1]) if asked else _("{thread} has nothing to decide.", thread=thread.id)
        )
    mine = [q for q in still_open if Tally(tx, thread, q).seat_for(turn.sender_id)] or still_open[:1]
    tallies = [decisions.eligible(tx, q, turn.sender_id, rejecting=verdict == "rejected") for q in mine]
    turn.about = thread.id
    verdicts = [choice["verdict"] for choice in tallies[0].prompt["choices"]]
    # A command names no card, so it mustn't approve one that its sender may not have seen.
    shown = tx.get(tables.sent, thread_id=thread.id, question_id=mine[0].id, chat_id=turn.sender_id)
    unseen = len(asked) > 1 and mine[0].asked_at > turn.rows[0].received_at
    unseen |= verdict == "approved" and bool(mine[0].version or (len(asked) > 1 and not shown))
    if len(tallies) > 1 or verdict not in verdicts or unseen:
        for tally in tallies[:PAGE]:
            cards.send(tx, tally, turn.sender_id, above=_("Use the buttons for this one."))
        return None
    return choose(tx, turn, tallies[0], verdicts.index(verdict), words)


def show(tx: Tx, turn: Turn) -> None:
    cards.send(
        tx,
        decisions.eligible(tx, decisions.find(tx, turn.args, turn.sender_id), turn.sender_id),
        turn.sender_id,
        attachments=True,
    )


def pending(tx: Tx, turn: Turn, above: Text | None = None) -> Text | None:
    _what, page = paging.position(turn)
    if not (waiting := cards.waiting_for(tx, turn.sender_id, PAGE + 1, page * PAGE)):
        return _("Nothing waits for you.")
    if not page and len(waiting) <= SHOWN_WHOLE:
        for question in waiting:
            cards.send(tx, questions.tally_of(tx, question), turn.sender_id, above=above)
        return None
    text, buttons = cards.listing(tx, waiting[:PAGE], turn.sender_id)
    heading = above or bold(_("Waiting for you, oldest first"))
    paging.show(
        tx, turn, join([heading, text], "\n\n"), what="", page=page, more=len(waiting) > PAGE, buttons=buttons
    )
    return None
