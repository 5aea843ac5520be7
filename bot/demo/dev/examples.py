"""A request that a flow will accept, made up from its input's types."""

import json
from contextlib import suppress

from pydantic import PydanticUserError, TypeAdapter

from bot.demo.refusals import Json
from bot.demo.suggestions import Suggestion
from bot.engine.core import Flow
from bot.engine.custom.inputs import fields_of, settable, takes_words

BY_FORMAT = {"date": "2027-01-31", "date-time": "2027-01-31T12:00:00", "uri": "https://example.com"}
NUMBER = 100


def example(flow: Flow) -> Suggestion:
    fields, command = fields_of(flow), f"/{flow.name}"
    keys = settable(flow) or []
    sample = "complaint.txt" if "file" in keys else None
    values = {key: _value(key, fields.get(key, str)) for key in keys if key not in ("file", "messages")}
    if takes_words(flow) and not values:
        return Suggestion(command, f"{command} Hello, what can you do?", sample)
    if takes_words(flow):
        values["messages"] = [{"role": "user", "content": "Hello, what can you do?"}]
    if any(isinstance(value, list | dict | None) for value in values.values()):
        return Suggestion(command, f"{command} {json.dumps(values, ensure_ascii=False)}", sample)
    pairs = (
        f"{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in values.items()
    )
    return Suggestion(command, " ".join([command, *pairs]), sample)


def _value(key: str, hint: type[object]) -> object:
    with suppress(PydanticUserError, RecursionError):  # a type that has no schema, or that holds itself
        schema = TypeAdapter(hint).json_schema()
        return _fitting(key, schema, schema.get("$defs", {}))
    return "example"


def _fitting(key: str, schema: Json, definitions: Json) -> object:
    match schema:
        case {"examples": [value, *_]} | {"const": value} | {"enum": [value, *_]} | {"default": value}:
            return value
        case {"$ref": address}:
            return _fitting(key, definitions[address.rpartition("/")[2]], definitions)
        case {"anyOf": [first, *_]} | {"oneOf": [first, *_]}:
            return _fitting(key, first, definitions)
        case {"type": "integer" | "number"}:
            least = schema.get("minimum", schema.get("exclusiveMinimum", 0) + 1)
            return min(max(NUMBER, least), schema.get("maximum", schema.get("exclusiveMaximum", 10**18) - 1))
        case {"type": "boolean"}:
            return False
        case {"type": "array"}:
            return [_fitting(key, schema.get("items", {}), definitions)]
        case {"type": "object"}:
            required = schema.get("required", ())
            return {name: _fitting(name, schema["properties"][name], definitions) for name in required}
    return BY_FORMAT.get(schema.get("format", ""), "someone@example.com" if "email" in key else "example")
