"""Due dates as people type them, in English and Polish."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, timedelta

from flows.payment.names import excerpt, without_accents
from flows.text import Refusal, _, join

MAX_DAYS_AHEAD = 366
RECENT = timedelta(days=31)  # a day that passed longer ago was hardly meant: its year is missing or wrong

_MONTHS = (
    "january february march april may june july august september october november december",
    "stycznia lutego marca kwietnia maja czerwca lipca sierpnia wrzesnia pazdziernika listopada grudnia",
    "styczen luty marzec kwiecien maj czerwiec lipiec sierpien wrzesien pazdziernik listopad grudzien",
)
_MONTH_NUMBERS = {
    spelling: number
    for names in _MONTHS
    for number, name in enumerate(names.split(), 1)
    for spelling in (name, name[:3])
} | {"sept": 9}
_WEEKDAYS = (
    "monday|poniedzial(?:ek|ku)",
    "tuesday|wtor(?:ek|ku)",
    "wednesday|srod[aey]",
    "thursday|czwart(?:ek|ku)",
    "friday|piat(?:ek|ku)",
    "saturday|sobot[aey]",
    "sunday|niedziel[aei]",
)
_DAYS_AHEAD = {"now|today|teraz|dzis|dzisiaj": 0, "tomorrow|jutr[oa]": 1, "pojutrze": 2}
_DAY, _YEAR = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th|\.)?", r"(?:,? (?P<year>[0-9]{4}))?"
_FORMS = (
    r"(?P<year>[0-9]{4})(?P<mark>[-./])(?P<month>[0-9]{1,2})(?P=mark)(?P<day>[0-9]{1,2})"
    r"(?:[ t][0-9]{2}:[0-9]{2}(?::[0-9]{2})?)?",  # as a spreadsheet exports it
    r"(?P<day>[0-9]{1,2})(?P<mark>[-./])(?P<month>[0-9]{1,2})(?:(?P=mark)(?P<year>[0-9]{4}|[0-9]{2}))?",
    rf"{_DAY}[ -]?(?:of )?(?P<month>[a-z]+)\.?(?:,?[ -](?P<year>[0-9]{{4}}))?",
    rf"(?P<month>[a-z]+)\.? {_DAY}{_YEAR}",
)


def days_meant(text: str, today: date) -> list[date] | None:
    """Each day that the text can mean: two for 01/02/2027, none for 30 February. None if it is no date."""
    words = re.sub(
        r"^the |(?<=\d) ?(?:r|roku)$", "", " ".join(without_accents(text).lower().split()).rstrip(".")
    )
    for pattern, days in _DAYS_AHEAD.items():
        if re.fullmatch(pattern, words):
            return [today + timedelta(days)]
    if term := re.fullmatch(r"(?:in|za) ([0-9]{1,3}) (?:days?|dni|dzien)", words):
        return [today + timedelta(int(term[1]))]
    for weekday, pattern in enumerate(_WEEKDAYS):
        if re.fullmatch(pattern, words):
            return [today + timedelta((weekday - today.weekday() - 1) % 7 + 1)]
    for form in _FORMS:
        if (parts := re.fullmatch(form, words)) and (
            parts["month"].isdigit() or parts["month"] in _MONTH_NUMBERS
        ):
            day, month = int(parts["day"]), _MONTH_NUMBERS.get(parts["month"]) or int(parts["month"])
            # Nobody puts the month first between dots.
            either_way = form is _FORMS[1] and parts["mark"] != "."
            orders = {(month, day), (day, month)} if either_way else {(month, day)}
            return sorted(filter(None, (_day(parts["year"], *order, today) for order in orders)))
    return None


def due_dates(text: str, today: date) -> list[date]:
    """One day, or two between which the writer must choose."""
    if not (days := days_meant(text, today)):
        raise Refusal(
            _(
                "I can't read {text} as a date. Write it like {example}.",
                text=excerpt(text),
                example=str(today),
            )
        )
    if (days[0] - today).days > MAX_DAYS_AHEAD:
        raise Refusal(_("The due date {day} is over a year ahead. Check its year.", day=str(days[0])))
    return days


def due_date(text: str, today: date) -> date:
    """For where nobody can be asked: a date that is in doubt is refused."""
    first, *others = days = due_dates(text, today)
    if others and others[0] > today:  # if both have passed, both mean now
        raise Refusal(
            _(
                "{text} can be read in more than one way. Write it like this: {examples}.",
                text=excerpt(text),
                examples=join(map(str, days), " / "),
            )
        )
    return first


def in_their_order(texts: Collection[str]) -> dict[str, str]:
    """Dates such as 01/02/2027 with dots, day first, if another of them shows which way round they are."""
    slashed = {
        text: parts
        for text in texts
        if (parts := re.fullmatch(r"([0-9]{1,2})([/-])([0-9]{1,2})\2([0-9]{2,4})", text))
    }
    day_at = {place for parts in slashed.values() for place in (1, 3) if int(parts[place]) > 12}
    if len(day_at) != 1:
        return {}
    return {
        text: parts.expand(r"\1.\3.\4" if 1 in day_at else r"\3.\1.\4") for text, parts in slashed.items()
    }


def _day(year: str | None, month: int, day: int, today: date) -> date | None:
    """Without a year it is the next such day, or one that has only just passed."""
    years = [int(year) + (2000 if len(year) == 2 else 0)] if year else range(today.year - 1, today.year + 2)
    for candidate in years:
        with suppress(ValueError):
            if (found := date(candidate, month, day)) >= today - RECENT or year:
                return found
    return None
