"""A typed answer: first how it was read, then a Confirm button."""

from bot.chat import drafts
from bot.chat.turn import Turn
from bot.engine import decisions, outbox
from bot.engine.approvals import cards, prompts
from bot.engine.core import Tx
from bot.engine.values import clip
from bot.store import tables
from bot.store.tables import Question
from flows.text import Refusal, Text, _, block, bold, join

PREVIEW_LIMIT = 3000  # characters, which leaves room in a message for the rest


def show(tx: Tx, turn: Turn, question: Question, index: int, words: str) -> Text | None:
    thread_id, choice = question.thread_id, question.prompt["choices"][index]
    whole = prompts.as_read(choice, words)
    short = clip(whole, PREVIEW_LIMIT)
    heading = cards.headline(_("Check your answer"), thread_id)
    if short != whole:
        file = outbox.attach(tx, f"{thread_id}-answer.txt", whole.encode(), thread_id)
        outbox.send(tx, turn.sender_id, heading, thread_id=thread_id, attachment=file)
    preview = join(
        [
            bold(heading),
            question.prompt["title"],
            block(short),
            choice.get("also"),
            _("This is only the start. Read the whole of it in the file above.") if short != whole else None,
        ]
    )
    # Only the newest preview can be confirmed. It listens, so that the answer can simply be typed again.
    for earlier in tx.find(tables.drafts, person_id=turn.sender_id, thread_id=thread_id, kind="answer"):
        if earlier.data["question"] == question.token:
            tx.delete(tables.drafts, token=earlier.token)
    version = cards.version(tx, tx.one(tables.threads, id=thread_id), question)
    draft = {
        "question": question.token,
        "version": version,
        "choice": index,
        "words": words,
        "preview": preview,
    }
    token = drafts.save(tx, turn.sender_id, "answer", draft, listening=True, thread_id=thread_id)
    advice = _("It counts once you confirm it. To change it, type it again.")
    may_be_split = choice.get("merges") and words.count("=") > 1
    quoting = _("Put a value in quotes if it holds {sign}.", sign="=") if may_be_split else None
    text = join([preview, join([advice, quoting], " ")])
    outbox.send(tx, turn.sender_id, text, thread_id=thread_id, buttons=drafts.confirm_buttons("typed", token))
    return None


def confirm(tx: Tx, turn: Turn) -> Text:
    draft = drafts.take(tx, turn.sender_id, turn.args, "answer")
    if "words" not in draft:
        raise Refusal(decisions.TOO_OLD)
    question = decisions.find(tx, draft["question"], turn.sender_id)
    choice = question.prompt["choices"][draft["choice"]]
    tally = decisions.eligible(tx, question, turn.sender_id)
    stale = decisions.refresh_if_stale(tx, tally, turn.sender_id, draft["version"])
    answered = stale or decisions.vote(tx, tally, turn.sender_id, choice, draft["words"])
    turn.redraw(tx, join([draft["preview"], answered]))
    return answered
