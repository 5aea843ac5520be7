"""What everyone can do: /status, /cancel and /language."""

from bot import languages
from bot.chat import drafts, menus
from bot.chat.turn import Turn
from bot.engine import access, reasons, threads
from bot.engine.approvals import cards, questions
from bot.engine.core import Tx
from bot.engine.people import roles
from bot.store.shapes import Button, Keyboard
from bot.store.tables import Thread
from flows.text import Part, Text, _, bold, join, plain

RECENT = 10


def summary(thread: Thread) -> Text:
    return join([thread.id, threads.standing(thread), thread.title], " · ")


def status(tx: Tx, turn: Turn) -> Text | None:
    if not turn.args and "requester" in tx.people.roles(turn.sender_id):
        recent = access.own(tx, turn.sender_id, RECENT)
        return (
            join([bold(_("Your latest requests")), *map(summary, recent)])
            if recent
            else _("You have no requests yet.")
        )
    if not turn.args and "accountant" in tx.people.roles(turn.sender_id):
        example, find = plain("/status pay-12"), plain("/find")
        return _("Name a payment, as in {example}. {command} looks for one.", example=example, command=find)
    thread, is_admin = (
        access.visible(tx, turn.words(1)[0], turn.sender_id),
        turn.sender_id in tx.people.admins,
    )
    flow = tx.flows.get(thread.flow)
    lines = [
        bold(join([thread.id, threads.standing(thread)], " · ")),
        thread.title,
        flow.progress(tx, thread) if flow else None,
        *(
            cards.progress(tx, questions.tally_of(tx, question))
            for question in questions.open_in(tx, thread.id)
        ),
        reasons.last_rejection(tx, thread),
        thread.note if is_admin or thread.state == "waiting" else None,
    ]
    buttons: Keyboard = ()
    if is_admin:
        advice, repairs = flow.repairs(tx, thread) if flow else (None, ())
        retry = [[threads.retry_button(thread)]] if thread.state in ("stuck", "retrying") else []
        lines, buttons = [*lines, advice], [*retry, *repairs]
    for attachment in flow.records(tx, thread) if flow else ():
        turn.reply(tx, join([plain("📎"), thread.id], " "), attachment=attachment)
    turn.reply(tx, join(lines), buttons=buttons)
    return None


def cancel(tx: Tx, turn: Turn) -> Text | None:
    if not (turn.args or turn.replied(tx)) and (draft := drafts.listening(tx, turn.sender_id)):
        drafts.take(tx, turn.sender_id, draft.token)
        return _("All right, I've dropped that.")
    thread, _words = turn.subject(tx)
    return threads.cancel(tx, thread, turn.sender_id)


def language(tx: Tx, turn: Turn) -> Text | None:
    names = {"polish": "pl", "angielski": "en"} | {
        name.lower(): code for code, name in languages.LANGUAGES.items()
    }
    choice = names.get(turn.args.lower(), turn.args.lower())
    if choice not in (*languages.LANGUAGES, "auto"):
        labels: dict[str, Part] = {**languages.LANGUAGES, "auto": _("As in Telegram")}
        row: list[Button] = [{"label": label, "action": f"language:{code}"} for code, label in labels.items()]
        turn.reply(tx, _("Which language shall I use?"), buttons=[row])
        return None
    roles.update(tx, turn.sender_id, language=None if choice == "auto" else choice)
    menus.sync(tx, turn.routes.commands, turn.sender_id)
    turn.redraw(tx, _("I'll write to you in English."))
    return None
