"""Messages that are no command: answers to our questions, comments, and requests without the slash."""

import re

from bot.chat import drafts
from bot.chat.commands import deciding, placing
from bot.chat.commands.explaining import author_replied_to
from bot.chat.turn import Turn, attachment_of, text_of
from bot.engine import comments, decisions, reasons
from bot.engine.approvals import cards, questions
from bot.engine.core import Tx
from bot.engine.values import clip
from bot.store import tables
from bot.store.tables import Sent
from flows.kit import Choice
from flows.text import Refusal, Text, _, block, join, plain

_VERDICT = (
    r"ok(ay|ej)?|yes|yep|yeah|sure|fine|approved?|agreed?|go ahead|lgtm|no|reject(ed)?"
    r"|tak|nie|zgoda|zatwierdzam|akceptuję|odrzucam"
)
_COURTESY = "please|thanks|thank you|pay it|proszę|dzięki|dziękuję"
# A message with nothing in it but a yes or a no, such as "OK, approved. Thanks!"
ASSENT = re.compile(rf"\W*+(({_VERDICT})\b\W*+)++(({_COURTESY})\b\W*+)*+|[👍👌✅✔]\W*", re.IGNORECASE)
WORDS_DONT_DECIDE = _("Words don't decide anything. Use the buttons:")


def plain_message(tx: Tx, turn: Turn) -> Text | None:
    words, message = turn.args, turn.message
    about, draft = turn.replied(tx), drafts.answered_by(tx, turn.sender_id, message)
    if about and (attachment := attachment_of(message)):
        thread = tx.one(tables.threads, id=about.thread_id)
        turn.about = thread.id
        return comments.pass_on(tx, thread, turn.sender_id, words, attachment, author_replied_to(turn))
    if words and about and not (draft and draft.thread_id == about.thread_id):
        return _reply(tx, turn, about, words)
    draft = None if turn.replied_buttons("show") else draft  # a reply to a list is about that list
    if words and draft and message.text and (dialogue := turn.routes.dialogues.get(draft.kind)):
        return dialogue(tx, turn, drafts.take(tx, turn.sender_id, draft.token))
    is_assent, is_text = bool(ASSENT.fullmatch(words)), bool(words and message.text and not turn.forwarded)
    listed = placing.of_list(tx, turn) if is_text and not is_assent else []
    awaited = placing.awaited(tx, turn.sender_id) if is_text and not listed else []
    awaited = [place for place in awaited if not (is_assent and place["kind"] == "reason")]
    if is_assent and not awaited and cards.waiting_for(tx, turn.sender_id, 1):
        turn.name = "pending"
        return deciding.pending(tx, turn, above=WORDS_DONT_DECIDE)
    request = next(filter(None, (listener(turn) for listener in turn.routes.listeners)), None)
    match listed or awaited:
        # The one is what we have just asked for, and the other gets a preview.
        case [{"kind": "reason" | "answer"} as only] if not request:
            return placing.put(tx, turn, only)
        case [_one, *_more] as places:
            return placing.ask(tx, turn, places)
    if request:
        return request(tx)
    if is_text and (
        places := placing.of_cards(tx, turn.sender_id) or placing.of_conversation(tx, turn.sender_id)
    ):
        return placing.ask(tx, turn, places)
    return _("I didn't understand that. {help} shows what I can do.", help=plain("/help"))


def _reply(tx: Tx, turn: Turn, about: Sent, words: str) -> Text | None:
    thread = tx.one(tables.threads, id=about.thread_id)
    flow, turn.about = tx.flows.get(thread.flow), thread.id
    # A page of a document under review is as good as its card.
    question_id = about.question_id or (about.with_card if flow and flow.confidential else None)
    question = tx.get(tables.questions, id=question_id)
    if question and question.state == "open" and questions.tally_of(tx, question).seat_for(turn.sender_id):
        tally = decisions.eligible(tx, question, turn.sender_id)
        if (index := cards.typed_choice(tally.prompt)) is not None:
            stale = decisions.refresh_if_stale(tx, tally, turn.sender_id, _version_replied_to(turn))
            return stale or deciding.choose(tx, turn, tally, index, words)
        if ASSENT.fullmatch(words):
            cards.send(tx, tally, turn.sender_id, above=WORDS_DONT_DECIDE)
            return None
        if flow and (corrected := flow.correction(tx, thread, words)):
            choice: Choice = {"label": words, "verdict": "answered", "value": corrected.value}
            return join([decisions.vote(tx, tally, turn.sender_id, choice), corrected.report])
    elif reasons.unexplained(tx, thread, turn.sender_id) and not author_replied_to(turn):
        return reasons.explain(tx, thread, turn.sender_id, words)
    elif question and flow and flow.confidential and thread.state != "ended" and question.state != "open":
        raise Refusal(_("That card is out of date. Reply to the newest card of {thread}.", thread=thread.id))
    passed_on = comments.pass_on(tx, thread, turn.sender_id, words, None, author_replied_to(turn))
    if question and flow and flow.confidential:
        passed_on = join([_("That is no correction that I can apply, so nothing changed."), passed_on], " ")
    tallies = (questions.tally_of(tx, question) for question in questions.open_in(tx, thread.id))
    if turn.sender_id == thread.requester_id or not (
        undecided := next((tally for tally in tallies if tally.seat_for(turn.sender_id)), None)
    ):
        return passed_on
    if ASSENT.fullmatch(words):  # in reply to the invoice, say, or to the requester's answer
        cards.send(tx, undecided, turn.sender_id, above=join([passed_on, WORDS_DONT_DECIDE], " "))
        return None
    return join([passed_on, _("It still waits for your decision.")], " ")


def _version_replied_to(turn: Turn) -> str | None:
    return next((deciding.read_button(arguments)[2] for arguments in turn.replied_buttons("vote")), None)


def private_only(tx: Tx, turn: Turn) -> None:
    turn.reply_in_group(
        tx, _("That works only in our private chat: {bot}", bot=plain(f"@{turn.bot.username}"))
    )


def forwarded(tx: Tx, turn: Turn) -> None:
    if not turn.routes.commands[turn.name].starts_thread:
        raise Refusal(_("I don't act on forwarded commands. Type it yourself."))
    token = drafts.save(tx, turn.sender_id, "forward", turn.rows[0].payload)
    text = join([_("Shall I request this?"), block(clip(text_of(turn.message), 500))])
    turn.reply(tx, text, buttons=drafts.confirm_buttons("forward", token))


def confirm_forwarded(tx: Tx, turn: Turn) -> None:
    update = drafts.take(tx, turn.sender_id, turn.args, "forward") | {"confirmed": True}
    tx.insert(
        tables.inbox, key=turn.args, sender_id=turn.sender_id, state="new", payload=update, received_at=tx.now
    )
    tx.wake("inbox")
    turn.redraw(tx, _("Confirmed."))


def drop(tx: Tx, turn: Turn) -> None:
    drafts.take(tx, turn.sender_id, turn.args)
    turn.redraw(tx, _("All right, I've dropped that."))
