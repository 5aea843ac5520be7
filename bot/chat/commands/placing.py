"""Words that reply to no one request: what they may be an answer to, and asking if that isn't sure."""

from typing import Literal, NotRequired, TypedDict

from bot.chat import drafts
from bot.chat.commands import deciding, explaining
from bot.chat.turn import Turn, number
from bot.engine import comments, decisions, reasons, turns
from bot.engine.approvals import cards
from bot.engine.core import Tx
from bot.engine.values import clip
from bot.store import tables
from bot.store.shapes import Button
from bot.store.tables import Question
from flows.text import Refusal, Text, _, block, join

OFFERED = 8
QUOTE_LIMIT = 300


class Place(TypedDict):
    kind: Literal["reason", "answer", "comment"]
    thread: str
    to: int | None  # whose comment it would answer
    question: NotRequired[str]  # the token of the question that it would answer


def of_list(tx: Tx, turn: Turn) -> list[Place]:
    """The open questions on the list that the message replies to."""
    listed = (tx.get(tables.questions, token=token, state="open") for token in turn.replied_buttons("show"))
    return [_on_card(question) for question in listed if question]


def of_cards(tx: Tx, person_id: int) -> list[Place]:
    return [_on_card(question) for question in cards.waiting_for(tx, person_id, OFFERED)]


def of_conversation(tx: Tx, person_id: int) -> list[Place]:
    """While a turn waits for approval, words such as "no, don't" are for those who decide."""
    _message, thread = turns.last_told_of(tx, person_id) or (None, None)
    if thread and thread.state == "waiting" and turns.flow_to_talk_to(tx, thread, person_id):
        return [{"kind": "comment", "thread": thread.id, "to": None}]
    return []


def _on_card(question: Question) -> Place:
    if cards.typed_choice(question.prompt) is None:
        return {"kind": "comment", "thread": question.thread_id, "to": None}
    return {"kind": "answer", "thread": question.thread_id, "to": None, "question": question.token}


def awaited(tx: Tx, person_id: int) -> list[Place]:
    """Where this person has been asked for words."""
    places = [place for place in of_cards(tx, person_id) if place["kind"] == "answer"]
    for thread_id, author_id in comments.unanswered(tx, person_id):
        places.append({"kind": "comment", "thread": thread_id, "to": author_id})
    if thread := reasons.just_rejected(tx, person_id):
        places.insert(0, {"kind": "reason", "thread": thread.id, "to": None})
    return places[:OFFERED]


def put(tx: Tx, turn: Turn, place: Place) -> Text | None:
    remark: explaining.Remark = {"thread": place["thread"], "to": place["to"]}
    match place["kind"]:
        case "reason":
            return explaining.typed_reason(tx, turn, remark)
        case "comment":
            return explaining.typed_answer(tx, turn, remark)
        case "answer":
            index = cards.typed_choice(decisions.find(tx, place["question"], turn.sender_id).prompt)
            return deciding.typed(tx, turn, {"question": place["question"], "choice": index or 0})


def ask(tx: Tx, turn: Turn, places: list[Place]) -> Text | None:
    token = drafts.save(tx, turn.sender_id, "place", {"words": turn.args, "places": places})
    rows: list[list[Button]] = [
        [{"label": _label(tx, place), "action": f"place:{token}:{index}"}]
        for index, place in enumerate(places)
    ]
    titles = (tx.one(tables.threads, id=name) for name in dict.fromkeys(place["thread"] for place in places))
    text = join(
        [
            _("Which request is this about? I haven't passed it on yet."),
            block(clip(turn.args, QUOTE_LIMIT)),
            *(join([thread.id, thread.title], " · ") for thread in titles),
            _("A new request begins with its command."),
        ]
    )
    turn.reply(tx, text, buttons=[*rows, [drafts.drop_button(token)]])
    return None


def _label(tx: Tx, place: Place) -> Text:
    if place["kind"] == "reason":
        return _("{thread}: my reason", thread=place["thread"])
    if place["to"]:
        return _("{thread}: my answer to {name}", thread=place["thread"], name=tx.people.name(place["to"]))
    if place["kind"] == "answer":
        return _("{thread}: my answer", thread=place["thread"])
    return _("{thread}: a comment", thread=place["thread"])


def picked(tx: Tx, turn: Turn) -> Text | None:
    token, _colon, index = turn.args.partition(":")
    draft = drafts.take(tx, turn.sender_id, token, "place")
    if number(index) not in range(len(draft["places"])):
        raise Refusal(decisions.TOO_OLD)
    place, turn.args = draft["places"][int(index)], draft["words"]
    said = put(tx, turn, place)
    turn.redraw(tx, join([block(clip(turn.args, QUOTE_LIMIT)), said or _label(tx, place)]))
    return said
