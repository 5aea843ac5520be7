"""/delegate: on one line, or by buttons for whatever the line leaves out."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import TypedDict

from bot.chat import drafts
from bot.chat.turn import Turn
from bot.engine import outbox
from bot.engine.core import Tx
from bot.engine.people import delegation
from bot.store.shapes import Button
from flows.text import Part, Refusal, Text, _, day, join, moment

PEOPLE_OFFERED = 40
_PART = re.compile(
    r"\s*(?:(?:(?P<side>from|od|until|do|to)\s+)?(?P<day>\d{4}-\d\d?-\d\d?|\d\d?\.\d\d?\.\d{4})"
    r"|(?:(?P<for>for|za)\s+)?(?P<id>\d{1,15})|(?P<off>off))(?!\S)",
    re.ASCII,
)


class Wish(TypedDict, total=False):
    absent: int
    delegate: int
    first: str  # days, in ISO form
    last: str
    off: bool
    asked: str  # which of these a bare id or date gives


def read(words: str, asked: str = "") -> Wish | None:
    """Such as "22 for 24 from 2027-02-01 until 2027-02-05", in any order."""
    wish: Wish = {}
    words, position = " ".join(words.lower().split()), 0
    while position < len(words):
        if not (part := _PART.match(words, position)):
            return None
        position = part.end()
        found: Wish = {"off": True}
        if part["day"]:
            is_first = part["side"] in ("from", "od") or (not part["side"] and asked == "first")
            found = {"first": _day(part["day"])} if is_first else {"last": _day(part["day"])}
        elif part["id"]:
            is_absent = part["for"] or asked == "absent"
            found = {"absent": int(part["id"])} if is_absent else {"delegate": int(part["id"])}
        if found.keys() & wish.keys():
            return None
        wish |= found
    return None if "off" in wish and wish.keys() - {"off", "absent"} else wish


def _day(words: str) -> str:
    numbers = [*map(int, re.split(r"[.-]", words))]
    year, month, of_month = numbers[::-1] if "." in words else numbers  # with dots, the day is first
    with suppress(ValueError):
        if 1970 < year < 9999:
            return date(year, month, of_month).isoformat()
    raise Refusal(_("There is no such date. Write it as year-month-day."))


def _midnight(tx: Tx, on: date) -> float:
    return datetime.combine(on, time(), tx.settings.timezone).timestamp()


def _today(tx: Tx) -> date:
    return datetime.fromtimestamp(tx.now, tx.settings.timezone).date()


def delegate(tx: Tx, turn: Turn) -> None:
    if (wish := read(turn.args)) is None:
        raise turn.misuse()
    if turn.sender_id in tx.people.approvers:
        wish.setdefault("absent", turn.sender_id)
    _go_on(tx, turn, wish)


def tapped(tx: Tx, turn: Turn) -> None:
    """A button carries the words that could have been typed, or the name of the part to ask for."""
    token, _colon, turn.args = turn.args.partition(":")
    wish: Wish = drafts.take(tx, turn.sender_id, token, "delegate")
    match turn.args:
        case "absent":
            _go_on(tx, turn, {})
        case "first":
            _ask_first_day(tx, turn, wish)
        case _:
            typed(tx, turn, wish)


def typed(tx: Tx, turn: Turn, wish: Wish) -> None:
    if not (more := read(turn.args, wish.get("asked", ""))):
        example = f"{_today(tx) + timedelta(days=7)}"
        raise Refusal(
            _(
                "Tap a button, or type a date such as {date}. {cancel} drops this.",
                date=example,
                cancel="/cancel",
            )
        )
    _go_on(tx, turn, wish | more)


def _go_on(tx: Tx, turn: Turn, wish: Wish) -> None:
    actor_id = turn.sender_id
    if "absent" not in wish:
        tx.people.require(actor_id, "admin")
        return _ask(tx, turn, wish, "absent", _("Who will be away?"), _people(tx, tx.people.approvers))
    absent_id = wish["absent"]
    delegation.check(tx, absent_id, wish.get("delegate"), actor_id)
    if "off" in wish:
        delegation.end(tx, absent_id, actor_id)
    elif "delegate" not in wish:
        return _ask_who(tx, turn, wish)
    elif "last" not in wish:
        return _ask_last_day(tx, turn, wish)
    else:
        start = _midnight(tx, date.fromisoformat(wish["first"])) if "first" in wish else tx.now
        until = _midnight(tx, date.fromisoformat(wish["last"]) + timedelta(days=1))
        delegation.delegate(tx, absent_id, wish["delegate"], start, until, actor_id)
    return turn.redraw(tx, _("Confirmed.")) if turn.update.callback_query else None


def _people(tx: Tx, ids: set[int]) -> list[tuple[Part, str]]:
    return [(tx.people.name_and_id(one), str(one)) for one in sorted(ids)[:PEOPLE_OFFERED]]


def _ask_who(tx: Tx, turn: Turn, wish: Wish) -> None:
    absent = tx.people.row(wish["absent"])
    options = _people(tx, tx.people.approvers - {absent.id, turn.sender_id})
    question = _("Who will stand in for {name}?", name=tx.people.name(absent.id))
    if not options:
        question = _("There is no other approver to stand in for {name}.", name=tx.people.name(absent.id))
    if absent.delegate_id:
        question = join([delegation.described(tx, absent), question])
        options.append((_("End the delegation"), "off"))
    if absent.id == turn.sender_id and absent.id in tx.people.admins:
        options.append((_("Someone else is away"), "absent"))
    _ask(tx, turn, wish, "delegate", question, options)


def _days(tx: Tx, days: list[date]) -> list[tuple[Part, str]]:
    return [(moment(_midnight(tx, one), "EEE d MMM"), one.isoformat()) for one in sorted(set(days))]


def _ask_first_day(tx: Tx, turn: Turn, wish: Wish) -> None:
    today = _today(tx)
    monday = 7 - today.weekday()
    options = _days(tx, [today + timedelta(days=ahead) for ahead in (1, 2, monday, monday + 7)])
    _ask(tx, turn, wish, "first", _("From which day? Tap one, or type a date."), options)


def _ask_last_day(tx: Tx, turn: Turn, wish: Wish) -> None:
    first = max(_today(tx), date.fromisoformat(wish["first"])) if "first" in wish else _today(tx)
    friday = (4 - first.weekday()) % 7
    options = _days(tx, [first + timedelta(days=ahead) for ahead in (0, 1, friday, friday + 7, friday + 14)])
    if "first" not in wish:
        options.append((_("Start later"), "first"))
    question = _(
        "{name} will stand in from {date}. To the end of which day? Tap one, or type a date.",
        name=tx.people.name(wish["delegate"]),
        date=day(_midnight(tx, first)),
    )
    _ask(tx, turn, wish, "last", question, options)


def _ask(tx: Tx, turn: Turn, wish: Wish, part: str, question: Text, options: list[tuple[Part, str]]) -> None:
    token = drafts.save(tx, turn.sender_id, "delegate", wish | {"asked": part}, listening=True)
    buttons: list[Button] = [
        {"label": label, "action": f"delegate:{token}:{says}"} for label, says in options
    ]
    turn.redraw(tx, question, [*outbox.in_rows(buttons, 2), [drafts.drop_button(token)]])
