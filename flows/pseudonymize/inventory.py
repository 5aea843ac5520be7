"""All in a document that a reviewer can show or hide, and how each thing stands."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple, TypedDict

from flows.pseudonymize.corrections import Correction, Corrections
from flows.pseudonymize.tokens import hint, kind_of
from flows.text import Part, _

NAME_LIMIT = 30


class Thing(NamedTuple):
    sort: Literal["token", "column", "word"]
    key: str  # the token, the column's header, or the word itself


class Stored(TypedDict, total=False):
    issued: dict[str, str]  # token: original, also of those that have since been shown
    columns: dict[str, int]  # header: cells
    pictures: dict[str, int]  # token: page
    offers: list[Thing]  # the card's buttons


class Inventory:
    def __init__(
        self, stored: Stored, mapping: Mapping[str, str], corrections: Corrections, text: str
    ) -> None:
        self.issued = stored.get("issued", {})
        self.columns, self.pictures = stored.get("columns", {}), stored.get("pictures", {})
        self.offers = [Thing(*offer) for offer in stored.get("offers", [])]
        self.text = text
        self._mapping, self._corrections = mapping, corrections
        self._shown = set(corrections.get("show", []))

    def things(self) -> Iterator[Thing]:
        """The columns, and then the tokens kind by kind. One that a longer value has swallowed is gone."""
        yield from (Thing("column", header) for header in self.columns)
        kinds: dict[str, list[Thing]] = {}
        for token in filter(self.has, [*self.issued, *self.pictures]):
            kinds.setdefault(kind_of(token), []).append(Thing("token", token))
        for things in kinds.values():
            yield from things

    def has(self, token: str) -> bool:
        if token in self.issued:
            return token in self._mapping or self.issued[token] in self._shown
        return token in self.pictures

    def is_hidden(self, thing: Thing) -> bool:
        match thing.sort:
            case "column":
                return thing.key in self._corrections.get("columns", [])
            case "word":
                return thing.key in self._corrections.get("hide", []) or thing.key not in self.text
            case "token" if thing.key in self.pictures:
                return thing.key not in self._corrections.get("pictures", [])
            case "token":
                return thing.key in self._mapping

    def name(self, thing: Thing) -> Part:
        """What it is called, in words that uncover nothing."""
        if thing.sort == "column":
            return _("column {name}", name=self.header(thing.key))
        return hint(thing.key) if thing.sort == "word" and self.is_hidden(thing) else thing.key[:NAME_LIMIT]

    def header(self, label: str) -> str:
        if label.startswith("#") and label[1:].isdecimal():  # it has none
            return f"#{int(label[1:]) + 1}"
        # A table without headers has its first row taken for them.
        return " ".join(label.split())[:NAME_LIMIT] if label in self.text else hint(label)


def correction(hide: list[Thing], show: list[Thing]) -> Correction:
    def keys(things: list[Thing], sort: str) -> list[str]:
        return [thing.key for thing in things if thing.sort == sort]

    return {
        "hide": keys(hide, "word"),
        "show": keys(show, "token"),
        "hide_again": keys(hide, "token"),
        "hide_columns": keys(hide, "column"),
        "show_columns": keys(show, "column"),
    }
