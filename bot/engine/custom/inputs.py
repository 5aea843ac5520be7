"""Checks what people type against the schemas of a user's graph."""

import copy
import inspect
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import reduce
from operator import getitem
from types import NoneType, UnionType
from typing import Annotated, Any, NotRequired, Required, TypeAliasType, get_args, get_origin, get_type_hints

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError

from bot.engine.core import Flow
from bot.engine.custom.uploads import FILE
from bot.engine.values import clip, no_such_field, read_fields, visible
from bot.problems import SetupError, first_problem
from flows.text import Refusal, Text, _, join

LINE_LIMIT = 400


def _schema(flow: Flow, which: str) -> Any:
    return getattr(getattr(flow.graph, "builder", None), which, None)


def fields_of(flow: Flow, which: str = "input_schema") -> dict[str, Any]:
    """Each field's type. Empty where the graph doesn't say."""
    if not (schema := _schema(flow, which)):
        return _sole_argument(flow)
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        hints = {name: field.rebuild_annotation() for name, field in schema.model_fields.items()}
    else:
        hints = {name: _bare(hint, Required, NotRequired) for name, hint in _hints(schema).items()}
    return {name: hint for name, hint in hints.items() if name in flow.graph.channels}


def _argument(flow: Flow) -> tuple[str, Any]:
    """The name and type of what an @entrypoint takes."""
    if _schema(flow, "state_schema"):
        return "", None
    function: Any = next(iter(flow.graph.nodes.values())).bound
    function = inspect.unwrap(getattr(function, "func", None) or getattr(function, "afunc", function))
    name = next(iter(inspect.signature(function).parameters), "") if callable(function) else ""
    return name, _hints(function).get(name)


def _sole_argument(flow: Flow) -> dict[str, Any]:
    """That of an @entrypoint which takes a plain value."""
    name, hint = _argument(flow)
    return {name: hint} if hint in (str, int, float, bool, bytes) else {}


def settable(flow: Flow) -> list[str] | None:
    """The keys that a requester may set, or None if nobody has said. A state holds `approved` too."""
    if flow.inputs is not None:
        return list(flow.inputs)
    if _schema(flow, "input_schema") is not _schema(flow, "state_schema") or _sole_argument(flow):
        return list(fields_of(flow)) or None
    hint = _argument(flow)[1]  # a TypedDict is an @entrypoint's input schema
    return list(_hints(hint)) if hasattr(hint, "__required_keys__") else None


def takes_words(flow: Flow) -> bool:
    keys = settable(flow)
    return "messages" in fields_of(flow) and (keys is None or "messages" in keys)


def takes_file(flow: Flow) -> bool:
    hint = fields_of(flow).get(FILE, bytes)
    try:
        TypeAdapter(_bare(hint, Annotated)).validate_python(b"", strict=True)
    except ValidationError:  # a `file: str` is a path or a name
        return False
    except PydanticUserError:
        pass
    return FILE in (settable(flow) or ())


def check_takes_file(flow: Flow) -> None:
    if takes_file(flow):
        return
    allowed = settable(flow) or ["messages"] * takes_words(flow)
    refusal = _("{flow} takes no file, so nothing was started. Send it again without one.", flow=flow.name)
    how = _(
        "To take one, its graph needs the key {key}, and an admin must put {line} under {table} in "
        "signoff.toml.",
        key=f"{FILE}: bytes",
        line=inputs_line(dict.fromkeys([*allowed, FILE])),
        table=f"[flows.{flow.name}]",
    )
    raise Refusal(join([refusal, how]))


def inputs_line(keys: Iterable[str]) -> str:
    return f"inputs = {json.dumps(list(keys), ensure_ascii=False)}"


def check_listed_inputs(flow: Flow) -> None:
    fields = fields_of(flow)
    for key in flow.inputs or ():
        if fields and key not in fields:
            raise SetupError(f"flows.{flow.name}.inputs: its graph takes no {key}, only {', '.join(fields)}")


def _check_settable(flow: Flow, values: Mapping[str, Any]) -> None:
    keys, fields = settable(flow), fields_of(flow)
    allowed = keys or []
    match values.get("messages"):
        # In any other shape they could hold an assistant's tool call, or a tool's answer.
        case [{"role": "user", "content": str(), **more}] if not more and takes_words(flow):
            allowed = [*allowed, "messages"]
    if not (refused := [key for key in values if key not in allowed]):
        return
    for key in refused:
        if keys and (flow.inputs is None or (fields and key not in fields)):
            raise no_such_field(key, keys)
        if fields and key not in fields:
            raise no_such_field(key, fields)
    raise Refusal(
        _(
            "A requester may not set {keys}. If any requester should, an admin can put {line} under {table} "
            "in signoff.toml.",
            keys=clip(visible(", ".join(refused)), LINE_LIMIT),
            line=clip(visible(inputs_line([*(keys or ()), *refused])), LINE_LIMIT),
            table=f"[flows.{flow.name}]",
        )
    )


def graph_input(flow: Flow, values: Mapping[str, Any]) -> Any:
    checked = check_fields(values, fields_of(flow))
    return checked.popitem()[1] if _sole_argument(flow) else checked


def _hints(schema: Any) -> dict[str, Any]:
    try:
        return get_type_hints(schema, include_extras=True)
    except TypeError, NameError:
        return {}


def _bare(hint: Any, *wrappers: Any) -> Any:
    if isinstance(hint, TypeAliasType):
        return _bare(hint.__value__, *wrappers)
    return _bare(get_args(hint)[0], *wrappers) if get_origin(hint) in wrappers else hint


def text_fields(fields: Mapping[str, Any]) -> set[str]:
    """Those whose digits mustn't pass through a number on their way in."""

    def kinds(hint: Any) -> list[Any]:
        hint = _bare(hint, Annotated, Required, NotRequired)
        return [kind for each in get_args(hint) for kind in kinds(each)] if _is_union(hint) else [hint]

    return {name for name, hint in fields.items() if all(k in (str, Decimal, NoneType) for k in kinds(hint))}


def _is_union(hint: Any) -> bool:
    return isinstance(hint, UnionType)


def check_fields(values: Mapping[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    """The values as their fields' types, or a Refusal that names the field."""
    if not fields:
        return dict(values)
    checked = {}
    for name, value in values.items():
        if name not in fields:
            raise no_such_field(name, fields)
        # Chat messages come in many spellings, which their reducer sorts out.
        checked[name] = value if name == "messages" else _as_type(name, value, fields[name])
    return checked


def _as_type(name: str, value: Any, hint: Any) -> Any:
    try:
        return TypeAdapter(hint).validate_python(
            value, strict=isinstance(value, bool) or None
        )  # true is not 1
    except ValidationError as error:
        with suppress(ValidationError, LookupError, TypeError):
            return _without_optional_keys(value, hint, error)
        raise Refusal(problem(error, name)) from None
    except PydanticUserError:
        return value  # a type that can't be checked is the graph's own business


def _without_optional_keys(value: Any, hint: Any, error: ValidationError) -> Any:
    """Graphs write `note: str | None` in a TypedDict, and mean that the key may be left out."""
    missing = [one["loc"] for one in error.errors() if one["type"] == "missing"]
    filled = copy.deepcopy(value)
    for *path, key in missing:
        reduce(getitem, path, filled)[key] = None
    checked = TypeAdapter(hint).validate_python(filled, strict=not missing or None)
    for *path, key in missing:
        del reduce(getitem, path, checked)[key]
    return checked


def problem(error: ValidationError, field: str = "") -> Text:
    """Names the field, and never quotes the value."""
    inner, cause = first_problem(error)
    name = f"{field}.{inner}".strip(".")
    return (
        _("{field} is required.", field=name) if cause == "is required" else join([name or None, cause], ": ")
    )


def read_input(flow: Flow, words: str) -> dict[str, Any]:
    """The graph's input as typed. An agent takes plain words as a message."""
    fields = fields_of(flow)
    if takes_words(flow) and words and not words.startswith("{") and words.partition("=")[0] not in fields:
        return {"messages": [{"role": "user", "content": words}]}
    for name in () if takes_file(flow) else _sole_argument(flow):
        if not words:
            raise Refusal(_("{field} is required.", field=name))
        typed = words.removeprefix(f"{name}=")
        return {name: _as_type(name, typed, fields[name])}
    return read_fields(words, text_fields(fields))


def check_input(flow: Flow, values: Mapping[str, Any]) -> None:
    _check_settable(flow, values)
    fields = fields_of(flow)
    checked = check_fields(values, fields)
    schema = _schema(flow, "input_schema")
    for name in _sole_argument(flow).keys() - values.keys():
        raise Refusal(_("{field} is required.", field=name))
    if not (fields and schema):
        return
    if not issubclass(schema, dict):
        _as_type("", checked, schema)
    # A TypedDict state lists the keys that nodes fill in later too, so only an input schema can demand any.
    elif schema is not _schema(flow, "state_schema"):
        for name, hint in _hints(schema).items():
            optional = name in schema.__optional_keys__ or get_origin(_bare(hint, Annotated)) is NotRequired
            if name in fields and name not in values and not optional:
                raise Refusal(_("{field} is required.", field=name))
