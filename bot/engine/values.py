"""Graph values as people read them, and people's words as graph values."""

import dataclasses
import json
import re
import unicodedata
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from typing import Any

from pydantic import BaseModel

from bot.engine.blobs import Blob
from flows.kit import CARD
from flows.text import Refusal, _, join

TITLE_LIMIT = 120
DEPTH_LIMIT = 32
TOO_DEEP = _("That is nested more than {limit} levels deep.", limit=DEPTH_LIMIT)
PAIR = re.compile(r"(?:^|\s+)([^\W\d][\w.-]*)=")
QUOTES = {'"': '"', "'": "'", "“": "”", "„": "”", "‘": "’", "«": "»"}


def as_data(value: Any, depth: int = 0) -> Any:
    """Dicts, lists and scalars only."""
    if isinstance(value, Enum):
        value = value.value
    elif isinstance(value, bytes | bytearray):
        return Blob(bytes(value))
    elif isinstance(value, BaseModel):
        is_message = hasattr(value, "lc_id")  # which is mostly defaults
        value = value.model_dump(exclude_defaults=is_message, warnings=False)
    elif isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping) and depth < 2 * DEPTH_LIMIT:
        return with_file_named({str(key): as_data(item, depth + 1) for key, item in value.items()})
    if isinstance(value, list | tuple | deque) and depth < 2 * DEPTH_LIMIT:
        return [as_data(item, depth + 1) for item in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)


def with_file_named(fields: dict[str, Any]) -> dict[str, Any]:
    """Such as {"filename": "sales.csv", "data": b"…"}."""
    name = fields.get("filename") or fields.get("file_name")
    if not isinstance(name, str):
        return fields
    keys = [key for key, item in fields.items() if isinstance(item, Blob)]
    return fields | {keys[0]: Blob(fields[keys[0]].data, name)} if len(keys) == 1 else fields


def as_fields(state: Any) -> dict[str, Any]:
    """A state as data by key, even that of a graph whose state is one bare value."""
    data = as_data(state)
    return data if isinstance(data, dict) else {"value": data}


def visible(text: str) -> str:
    """Spells out the characters that could hide or reorder what a card says."""
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cf", "Cs") and char not in "\n\t" else char
        for char in text
    )


def describe(value: Any) -> str:
    """An indented outline, one value to a line."""

    def outline(data: Any) -> str:
        if isinstance(data, dict) and data:
            return "\n".join(entry(f"{key}:", item) for key, item in data.items())
        if isinstance(data, list) and data:
            return "\n".join("- " + outline(item).replace("\n", "\n  ") for item in data)
        return data if isinstance(data, str) else json.dumps(data).removesuffix(".0")

    def entry(key: str, item: Any) -> str:
        inner = outline(item)
        below = "\n" in inner or (item and isinstance(item, dict | list))
        return key + ("\n" + inner).replace("\n", "\n  ") if below else f"{key} {inner}"

    return visible(outline(as_data(value)))


def one_line(value: Any) -> str:
    data = as_data(value)
    words = json.dumps(data, ensure_ascii=False) if isinstance(data, dict | list) else describe(data)
    return visible(words).replace("\n", "\\n")


def added(old: Any, new: Any) -> list[Any]:
    """What a list has grown by, if that is its only change."""
    grew = isinstance(old, list) and isinstance(new, list) and old and new[: len(old)] == old
    return list(new[len(old) :]) if grew else []


def change(key: str, old: Any, new: Any) -> str:
    """Such as "amount: 900 → 700"."""
    if more := added(old, new):
        return describe({key: ["…", *more]})
    if old in (None, [], {}):
        return describe({key: new})
    short = f"{describe({key: old})} → {describe(new)}"
    return (
        describe({key: {"was": old, "now": new}}) if "\n" in short or isinstance(new, dict | list) else short
    )


def clip(text: str, limit: int) -> str:
    """At most `limit` UTF-16 units, which is how Telegram counts."""
    units = text[: limit + 1].encode("utf-16-le", "replace")
    return text if len(units) <= 2 * limit else units[: 2 * limit - 2].decode("utf-16-le", "ignore") + "…"


def no_such_field(name: str, fields: Iterable[str]) -> Refusal:
    known = join([field for field in fields if not field.startswith("_")], ", ")
    return Refusal(_("There is no field {field}. Fields: {fields}.", field=clip(name, 40), fields=known))


def _not_json(word: str) -> None:
    raise ValueError(word)


def check_data(value: Any, depth: int = 0) -> None:
    """Refuses what a checkpoint can't hold, and what could pose as a question of the graph's own."""
    if depth > DEPTH_LIMIT:
        raise Refusal(TOO_DEEP)
    if isinstance(value, dict) and (CARD in value or value.get("ask") == "requester"):
        # A graph may pass it to interrupt() as it is, and its sender would then decide who answers.
        raise Refusal(_("The key {key} is reserved. Use another.", key=CARD if CARD in value else "ask"))
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            check_data(item, depth + 1)
    elif isinstance(value, int | float) and not abs(value) < 2**63:
        raise Refusal(_("The number {number} is too large. Put it in quotes.", number=clip(str(value), 40)))
    elif isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        raise Refusal(_("That holds a broken character: {text}", text=clip(visible(value), 40)))


def _once_each(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise Refusal(_("{field} is given twice.", field=clip(visible(key), 40)))
        fields[key] = value
    return fields


_JSON = json.JSONDecoder(parse_constant=_not_json, object_pairs_hook=_once_each)
_JSON_AS_TYPED = json.JSONDecoder(parse_float=str, parse_int=str)


def read_fields(words: str, texts: Collection[str] = ()) -> dict[str, Any]:
    """`a=1 b=two words` or a JSON object. Values are JSON where they are JSON, else text.

    The fields in `texts` stay as they were typed, so that 1.10 doesn't turn into 1.1.
    """
    words = words.strip()
    try:
        fields = (
            _read_object(words, texts) if words.startswith("{") else _once_each(_read_pairs(words, texts))
        )
    except RecursionError:
        raise Refusal(TOO_DEEP) from None
    check_data(fields)
    return fields


def read_json(words: str) -> tuple[Any, Any]:
    """Its value, and the same with each number as the text that it was written as."""
    try:
        return _JSON.decode(words), _JSON_AS_TYPED.decode(words)
    except ValueError as error:
        raise Refusal(_("That isn't valid JSON: {cause}", cause=str(error))) from None
    except RecursionError:
        raise Refusal(TOO_DEEP) from None


def _read_object(words: str, texts: Collection[str]) -> dict[str, Any]:
    words = words if '"' in words else re.sub("[“”„]", '"', words)  # phones curl the quotes as one types
    fields, typed = read_json(words)
    return {key: (typed if key in texts else fields)[key] for key in fields}


def _read_pairs(words: str, texts: Collection[str]) -> Iterator[tuple[str, Any]]:
    position = 0
    while position < len(words):
        if not (pair := PAIR.match(words, position)):
            stray = clip(words[position:].strip(), 40)
            raise Refusal(
                _("I can't read {words}. Type each value as {form}.", words=stray, form="KEY=VALUE")
            )
        value, position = _read_value(words, pair.end())
        as_typed = pair[1] in texts and not isinstance(value, str | None)
        yield pair[1], words[pair.end() : position] if as_typed else value


def _read_value(words: str, start: int) -> tuple[Any, int]:
    def ends_value(end: int) -> bool:
        return end == len(words) or bool(PAIR.match(words, end))

    with suppress(ValueError):
        value, end = _JSON.raw_decode(words, start)
        if ends_value(end):
            return value, end
    closing = QUOTES.get(words[start : start + 1])
    if closing and (end := words.find(closing, start + 1) + 1) and ends_value(end):
        return words[start + 1 : end - 1], end
    end = following.start() if (following := PAIR.search(words, start)) else len(words)
    return words[start:end].strip(), end
