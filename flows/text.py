"""Text for people, kept as plain data until it is shown in its reader's language.

A `Text` fits in a checkpoint or a table. Wherever one holds a bare string, that string is something
a user typed: it is shown literally, and can never turn into markup, a link or a command.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from gettext import NullTranslations
from html import escape
from typing import Any

type Text = dict[str, Any]
type Part = Text | str | int


def _(message: str, /, **values: Part) -> Text:
    """A gettext message with `{name}` placeholders."""
    return {"$": "message", "id": message, "values": values}


def plural(one: str, many: str, count: int, /, **values: Part) -> Text:
    """A gettext message whose form depends on `{count}`."""
    return {"$": "plural", "id": one, "many": many, "values": {"count": count, **values}}


def plain(words: str) -> Text:
    """Our own words that need no translation, such as a sign or a command."""
    return {"$": "plain", "words": words}


def bold(part: Part) -> Text:
    return {"$": "bold", "part": part}


def block(words: str) -> Text:
    """A user's longer text, set apart and ready to copy."""
    return {"$": "block", "words": words}


def join(parts: Iterable[Part | None], separator: str = "\n") -> Text:
    """The parts in a row. None is left out."""
    return {"$": "join", "parts": [part for part in parts if part is not None], "separator": separator}


def money(amount: str, currency: str) -> Text:
    """An amount such as "1500.00", shown with exactly those decimals."""
    return {"$": "money", "amount": amount, "currency": currency}


def moment(timestamp: float, pattern: str = "d MMM, HH:mm") -> Text:
    """A Unix time, shown in the reader's zone by a Unicode date pattern."""
    return {"$": "moment", "at": timestamp, "pattern": pattern}


def day(timestamp: float) -> Text:
    return moment(timestamp, "d MMM y")


def calendar_day(iso_date: str) -> Text:
    """A date such as "2027-02-01", which is the same in every zone."""
    return {"$": "date", "date": iso_date}


@dataclass(frozen=True)
class Reader:
    """Turns a `Text` into a string for one language and time zone, as plain text or as HTML."""

    language: str = "en"
    translations: NullTranslations = field(default_factory=NullTranslations)
    zone: tzinfo = UTC
    html: bool = False

    def show(self, part: Part) -> str:
        if isinstance(part, int):
            return str(part)
        if isinstance(part, str):
            return self._tagged("code", self._escaped(part))
        match part["$"]:
            case "message":
                return self._filled(self.translations.gettext(part["id"]), part)
            case "plural":
                count = part["values"]["count"]
                return self._filled(self.translations.ngettext(part["id"], part["many"], count), part)
            case "plain":
                return self._escaped(part["words"])
            case "bold":
                return self._tagged("b", self.show(part["part"]))
            case "block":
                return self._tagged("pre", self._escaped(part["words"]))
            case "join":
                return self._escaped(part["separator"]).join(map(self.show, part["parts"]))
            case "money":
                return f"{self._number(part['amount'])} {self._escaped(part['currency'])}"
            case "moment":
                return self._time(part["at"], part["pattern"])
            case "date":
                midnight = datetime.fromisoformat(part["date"]).replace(tzinfo=self.zone)
                return self._time(midnight.timestamp(), "d MMM y")
        raise ValueError(f"unknown kind of text: {part['$']}")

    def _filled(self, template: str, text: Text) -> str:
        values = {name: self.show(value) for name, value in text["values"].items()}
        return self._escaped(template).format(**values)

    def _escaped(self, words: str) -> str:
        return escape(words, quote=False) if self.html else words

    def _tagged(self, tag: str, inner: str) -> str:
        return f"<{tag}>{inner}</{tag}>" if self.html and inner else inner

    # Babel is imported late, since the local commands start faster without it.
    def _number(self, amount: str) -> str:
        from babel.numbers import format_decimal

        decimals = "0" * len(amount.partition(".")[2])
        return format_decimal(amount, f"#,##0.{decimals}".rstrip("."), locale=self.language)

    def _time(self, timestamp: float, pattern: str) -> str:
        from babel.dates import format_datetime

        return format_datetime(datetime.fromtimestamp(timestamp, self.zone), pattern, locale=self.language)


class Refusal(Exception):
    """Input that can't be accepted. The text says what was wrong and what to do next."""

    def __init__(self, text: Text) -> None:
        super().__init__(text)
        self.text = text

    def __str__(self) -> str:
        return Reader().show(self.text)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"  # a ToolNode hands this to the model
