"""A review's buttons: those on its card, and the list in which every find can be reached."""

import re
from collections.abc import Sequence
from typing import TypedDict

from bot.chat import drafts
from bot.chat.turn import Effect, Turn, number
from bot.documents import flow
from bot.engine import decisions, outbox
from bot.engine.approvals import cards, questions
from bot.engine.approvals.tally import Tally
from bot.engine.core import Tx
from bot.store import tables
from bot.store.shapes import Button, Keyboard
from flows.kit import Choice
from flows.pseudonymize import replies
from flows.pseudonymize.inventory import Inventory, Thing, correction
from flows.pseudonymize.tokens import hint, kind_of
from flows.text import Part, Refusal, Text, _, bold, join, plain, plural

PAGE = 8
LEAP = 10  # pages
CONTEXT = 28  # characters on each side of a token
KIND_BUTTONS = 12


class Listing(TypedDict):
    """A draft. Ticks only mark, so that the list stays where it is until they are applied."""

    thread: str
    question: int
    ticked: list[int]


def _review(tx: Tx, thread_id: str, person_id: int) -> Tally:
    thread = tx.get(tables.threads, id=thread_id, flow=flow.NAME)
    if not thread or thread.state == "ended":
        raise Refusal(decisions.TOO_OLD)
    if not (waiting := questions.open_in(tx, thread.id)):
        raise Refusal(_("I'm still working on {thread}. Wait for its next card.", thread=thread.id))
    return decisions.eligible(tx, waiting[0], person_id)


async def _look(turn: Turn, thread_id: str) -> tuple[int, Inventory, list[Thing]]:
    """The open question's id and its finds, read outside the write, since a large table has many."""

    def look(tx: Tx) -> tuple[int, Inventory, list[Thing]]:
        tally = _review(tx, thread_id, turn.sender_id)
        inventory = flow.inventory_of(tx, tally.thread)
        return tally.question.id, inventory, [*inventory.things()]

    return await turn.engine.read(look)


def _still_open(tx: Tx, turn: Turn, thread_id: str, question_id: int) -> Tally:
    if (tally := _review(tx, thread_id, turn.sender_id)).question.id != question_id:
        raise Refusal(_("That card is out of date. Reply to the newest card of {thread}.", thread=thread_id))
    return tally


def _flip(tx: Tx, turn: Turn, tally: Tally, inventory: Inventory, things: Sequence[Thing]) -> Text:
    show = [thing for thing in things if inventory.is_hidden(thing)]
    hide = [thing for thing in things if not inventory.is_hidden(thing)]
    choice: Choice = {"label": _("Corrected"), "verdict": "answered", "value": correction(hide, show)}
    decisions.vote(tx, tally, turn.sender_id, choice)
    return replies.report(replies.Reply(hide, show), inventory)


async def fix(turn: Turn) -> Effect:
    """A button on the card. It works one way only, so a second tap changes nothing."""
    thread_id, _colon, place = turn.args.partition(":")
    question_id, inventory, _things = await _look(turn, thread_id)
    if number(place) not in range(len(inventory.offers)):
        raise Refusal(decisions.TOO_OLD)
    thing = inventory.offers[int(place)]
    if inventory.is_hidden(thing) != (thing.sort == "token"):
        return lambda tx: _("That is already done. To undo it, reply to the card or tap All finds.")
    return lambda tx: _flip(tx, turn, _still_open(tx, turn, thread_id, question_id), inventory, [thing])


async def open_list(turn: Turn) -> Effect:
    question_id, inventory, things = await _look(turn, thread_id := turn.args)

    def send(tx: Tx) -> None:
        _still_open(tx, turn, thread_id, question_id)
        listing: Listing = {"thread": thread_id, "question": question_id, "ticked": []}
        token = drafts.save(tx, turn.sender_id, "finds", listing, thread_id=thread_id)
        text, buttons = _page(token, listing, inventory, things, 0)
        outbox.send(
            tx,
            turn.sender_id,
            text,
            thread_id=thread_id,
            buttons=buttons,
            with_card=question_id,
            private=True,
        )

    return send


async def in_list(turn: Turn) -> Effect:
    """Its buttons name the draft, a step and a find's place in the list."""
    token, step, word = [*turn.args.split(":"), "", ""][:3]
    opened: Listing = await turn.engine.read(lambda tx: drafts.read(tx, turn.sender_id, token, "finds"))
    _question_id, inventory, things = await _look(turn, thread_id := opened["thread"])

    def act(tx: Tx) -> Text | None:
        tally = _still_open(tx, turn, thread_id, opened["question"])
        listing: Listing = drafts.read(tx, turn.sender_id, token, "finds")
        if (place := number(word)) is None or place not in range(len(things)):
            raise Refusal(decisions.TOO_OLD)
        if step == "apply":
            if not listing["ticked"]:
                raise Refusal(_("Tick what you want to change first."))
            return _flip(tx, turn, tally, inventory, [things[ticked] for ticked in listing["ticked"]])
        ticked = {*listing["ticked"], place} if step == "tick" else {*listing["ticked"]}
        listing["ticked"] = sorted(ticked - {place} if step == "untick" else ticked)
        tx.update(tables.drafts, {"token": token}, data=listing)
        text, buttons = _page(token, listing, inventory, things, place - place % PAGE)
        outbox.send(
            tx,
            turn.sender_id,
            text,
            thread_id=thread_id,
            buttons=buttons,
            replaces=turn.message.message_id,
            with_card=listing["question"],
        )
        return None

    return act


def _page(
    token: str, listing: Listing, inventory: Inventory, things: list[Thing], first: int
) -> tuple[Text, Keyboard]:
    def button(label: Part, step: str, place: int) -> Button:
        return {"label": label, "action": f"listed:{token}:{step}:{place}"}

    here, ticked = things[first : first + PAGE], listing["ticked"]
    ticks = [
        button(_tick(thing, inventory, place in ticked), "untick" if place in ticked else "tick", place)
        for place, thing in enumerate(here, first)
    ]
    moves = {"⏪": -LEAP * PAGE, "◀️": -PAGE, "▶️": PAGE, "⏩": LEAP * PAGE}
    arrows = [
        button(plain(sign), "go", first + by) for sign, by in moves.items() if 0 <= first + by < len(things)
    ]
    starts: dict[str, int] = {}
    for place, thing in enumerate(things if arrows else ()):
        if thing.sort == "token":
            starts.setdefault(kind_of(thing.key), place)
    kinds = [button(kind, "go", place) for kind, place in starts.items()][:KIND_BUTTONS]
    apply = button(_("Apply ({count})", count=len(ticked)), "apply", first)
    title = _(
        "Finds {first} to {last} of {count}", first=first + 1, last=first + len(here), count=len(things)
    )
    lines = [bold(cards.headline(title, listing["thread"])), *(_entry(thing, inventory) for thing in here)]
    return (
        join([*lines, _("Tick what you want to change, and tap Apply.")], "\n\n"),
        [*outbox.in_rows(ticks, 2), *outbox.in_rows(arrows, 4), *outbox.in_rows(kinds, 4), [apply]],
    )


def _tick(thing: Thing, inventory: Inventory, is_ticked: bool) -> Text:
    name = inventory.name(thing)
    change = _("Show {name}", name=name) if inventory.is_hidden(thing) else _("Hide {name}", name=name)
    return join([plain("☑️" if is_ticked else "⬜"), change], " ")


def _entry(thing: Thing, inventory: Inventory) -> Text:
    name, text = inventory.name(thing), inventory.text
    if thing.sort == "column":
        return join([name, plural("{count} cell", "{count} cells", inventory.columns[thing.key])], " · ")
    if thing.key in inventory.pictures:
        return join([name, _("page {number}", number=inventory.pictures[thing.key])], " · ")
    head = join([name, hint(inventory.issued[thing.key])], " ")
    if (at := text.find(thing.key)) < 0:
        return head
    around = text[max(at - CONTEXT, 0) : at + len(thing.key) + CONTEXT]
    return join([head, "…" + re.sub(r"\s+", " ", around) + "…"])
