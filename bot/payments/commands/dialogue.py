"""The questions, the preview and the buttons that take a request from its first words to its start."""

import re
from itertools import batched

from bot.chat import drafts
from bot.chat.turn import Effect, Turn, number
from bot.engine import threads
from bot.engine.core import Request, Tx
from bot.engine.decisions import TOO_OLD
from bot.payments import asking, categories, completing, drafting, previews
from bot.payments.drafting import Pending
from bot.payments.flow import NAME, request_for
from bot.store import tables
from bot.store.shapes import Button
from bot.store.vault import Vault
from flows.payment.amounts import take_apart, unreadable
from flows.payment.reading import request
from flows.payment.reading.request import Ask
from flows.text import Refusal, Text, _, join

GIVING_UP = re.compile(r"(cancel|stop|never ?mind|anuluj|rezygnuję)\W*", re.IGNORECASE)
BY_BUTTON_ONLY = ("reason", "retry", "change")


def begin(tx: Tx, turn: Turn, line: str, pending: Pending) -> Text | None:
    drafts.stop_listening(tx, turn.sender_id)
    try:
        drafting.read_line(tx, pending, line)
        _require_category(tx, turn, pending)
    except Refusal as refusal:
        return refusal.text  # raised, it would bring the earlier dialogue back, to take the correction
    _go_on(tx, turn, pending)
    return None


def typed(tx: Tx, turn: Turn, pending: Pending) -> Text | None:
    words, ask = turn.args, _asked(tx, pending)
    if GIVING_UP.fullmatch(words):
        return _("All right, I've dropped that.")
    if ask.field in BY_BUTTON_ONLY:
        raise Refusal(_("Use the buttons for that."))
    if ask.field == "amount" and drafting.is_blank(pending) and not take_apart(words):
        drafting.read_line(tx, pending, request.looks_like_payment(words) or words)
        if not ("amount" in pending["draft"] or request.choice(pending["draft"])):
            raise unreadable(words)
        pending["must_confirm"] = pending["in_steps"] = True
    elif request.is_new_request(words, ask.field, drafting.known(tx, pending)):
        waits = _("I took your message for a new request. To go on with this one, reply to this.")
        _ask(tx, turn, pending, ask, above=waits)
        line = request.looks_like_payment(words) or words
        return begin(tx, turn, line, {"origin": turn.origin, "must_confirm": True})
    else:
        drafting.answer(tx, pending, ask.field, words, tapped=False)
    _require_category(tx, turn, pending)
    _go_on(tx, turn, pending)
    return None


def pick(tx: Tx, turn: Turn) -> None:
    token, _colon, index = turn.args.partition(":")
    pending: Pending = drafts.take(tx, turn.sender_id, token, "pay")
    ask = _asked(tx, pending)
    if number(index) not in range(len(ask.options)):
        raise Refusal(TOO_OLD)
    _label, value = ask.options[int(index)]
    if value == asking.BACK:
        return _go_on(tx, turn, pending)
    if ask.field == "change":
        chosen = asking.about(tx, pending, value)
        return _ask(tx, turn, pending, chosen._replace(options=[*chosen.options, asking.GO_BACK]))
    drafting.answer(tx, pending, ask.field, value, tapped=True)
    return _go_on(tx, turn, pending)


def amend(tx: Tx, turn: Turn) -> None:
    token, _colon, what = turn.args.partition(":")
    pending: Pending = drafts.take(tx, turn.sender_id, token, "payment")
    if "draft" not in pending:  # a batch has no such buttons
        raise Refusal(TOO_OLD)
    if what == "now":
        drafting.answer(tx, pending, "due", "", tapped=True)
        return _go_on(tx, turn, pending)
    return _ask(tx, turn, pending, asking.WHAT_TO_CHANGE)


def _require_category(tx: Tx, turn: Turn, pending: Pending) -> None:
    """Before any question, which could show an account that the category keeps to itself."""
    if category := pending.get("fields", {}).get("category"):
        categories.require(tx, turn.sender_id, category)


def _asked(tx: Tx, pending: Pending) -> Ask:
    if "asked" in pending:
        return Ask(*pending["asked"])
    # An earlier release asked only what the draft alone shows.
    draft = pending["draft"]
    missing = next(name for name in request.REQUIRED if name not in draft)
    choice = request.choice(draft)
    return choice if choice and choice.field == missing else asking.about(tx, pending, missing)


def _go_on(tx: Tx, turn: Turn, pending: Pending) -> None:
    step = asking.next_step(tx, pending)
    if isinstance(step, Ask):
        return _ask(tx, turn, pending, step)
    pending["rows"], pending["doubts"] = [(0, step)], previews.doubts(tx, pending, step)
    # A caption that says it all may still not mean to wait for the invoice's day.
    waits_unasked = (
        "due" not in pending.get("fields", {}) and step.get("due", "") > completing.today(tx).isoformat()
    )
    if pending["must_confirm"] or pending["doubts"] or waits_unasked:
        pending["must_confirm"] = True
        return ask_to_confirm(tx, turn, pending)
    if turn.update.callback_query:
        turn.redraw(tx, previews.described(pending))
    return start(tx, turn, pending, request_of(tx.vault, pending))


def _ask(tx: Tx, turn: Turn, pending: Pending, ask: Ask, above: Text | None = None) -> None:
    listening = ask.field not in BY_BUTTON_ONLY
    token = drafts.save(tx, turn.sender_id, "pay", {**pending, "asked": [*ask]}, listening=listening)
    options: list[Button] = [
        {"label": label, "action": f"pick:{token}:{index}"}
        for index, (label, _value) in enumerate(ask.options)
    ]
    rows = [[*row] for row in batched(options, 2 if ask.field == "change" else 1, strict=False)]
    text = join([above, previews.question(tx, pending, ask)])
    turn.redraw(tx, text, [*rows, [drafts.drop_button(token)]])


def ask_to_confirm(tx: Tx, turn: Turn, pending: Pending) -> None:
    token = drafts.save(tx, turn.sender_id, "payment", pending)
    row, payment = pending["rows"][0]
    edits: list[Button] = [] if row else [{"label": _("✏️ Change"), "action": f"amend:{token}:change"}]
    if edits and "due" in payment:
        edits.append({"label": _("⚡ Pay now"), "action": f"amend:{token}:now"})
    buttons = [*drafts.confirm_buttons("pay", token), *([edits] if edits else [])]
    turn.redraw(tx, previews.preview(tx, pending), buttons)


def request_of(vault: Vault, pending: Pending) -> Request:
    return request_for(
        vault,
        dict(pending["rows"]),
        pending.get("invoice"),
        file_ids=pending.get("file_ids", ()),
        doubts={0: pending.get("doubts", ())},
    )


def start(tx: Tx, turn: Turn, pending: Pending, ready: Request) -> None:
    threads.start(tx, tx.flows[NAME], turn.sender_id, pending["origin"], ready)


async def confirm(turn: Turn) -> Effect:
    def prepare(tx: Tx) -> Request:
        if not (draft := tx.get(tables.drafts, token=turn.args, person_id=turn.sender_id, kind="payment")):
            raise Refusal(TOO_OLD)
        return request_of(tx.vault, draft.data)

    def confirmed(tx: Tx) -> Text:
        pending: Pending = drafts.take(tx, turn.sender_id, turn.args, "payment")
        turn.redraw(tx, previews.described(pending))
        start(tx, turn, pending, prepared)
        return _("Requested")

    prepared = await turn.engine.read(prepare)  # it may be a large batch
    return confirmed
