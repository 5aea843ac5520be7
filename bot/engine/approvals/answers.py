"""Buttons for the answers that a question allows: by its options, its `response_schema` or signoff.toml."""

from typing import Any

from bot.config import TEXT, Node
from bot.engine.values import as_data, clip, describe
from flows.kit import APPROVE, REJECT, Choice
from flows.text import Text, _, join

OPTION_LIMIT = 40
LABEL_LIMIT = 60
# A form whose yes-or-no field has one of these names can be filled in with one tap.
YES_FIELDS = ("approve", "approved", "accept", "accepted", "confirm", "confirmed", "ok")


def offered(options: list[Any] | dict[str, Any]) -> list[Choice]:
    """A list of values, or a dict from label to value."""
    if len(options) > OPTION_LIMIT:
        raise ValueError(f"an interrupt can offer at most {OPTION_LIMIT} options")
    pairs = options.items() if isinstance(options, dict) else ((item, item) for item in options)
    return [
        {"label": clip(describe(label).strip(), LABEL_LIMIT) or "—", "verdict": "answered", "value": value}
        for label, value in pairs
    ]


def typed(asks: Text, blank: Any = "") -> Choice:
    return {"label": _("✏️ Answer"), "verdict": "answered", "value": blank, "slots": [[]], "asks": asks}


def yes(value: Any) -> Choice:
    return {"label": APPROVE, "verdict": "approved", "value": value}


def no(value: Any = None) -> Choice:
    """Without a value, it ends the thread."""
    choice: Choice = {"label": REJECT, "verdict": "rejected"}
    return choice if value is None else {**choice, "value": value}


def described(node: Node, template: Any, choices: list[Choice]) -> list[Choice]:
    """The choices, with those that signoff.toml describes in the place of their kind."""
    yeses, others, noes = (
        [choice for choice in choices if choice["verdict"] == verdict]
        for verdict in ("approved", "answered", "rejected")
    )
    if node.takes_text:
        words: Choice = {**typed(_("Type your answer."), template), "fills": True}
        others = [*(choice for choice in others if "asks" not in choice), words]
    yeses = yeses if node.approve is None else [yes(node.approve)]
    return [*yeses, *others, *(noes if node.reject is None else [no(node.reject)])]


def filled(template: Any, words: str) -> Any:
    if isinstance(template, dict):
        return {key: filled(item, words) for key, item in template.items()}
    if isinstance(template, list):
        return [filled(item, words) for item in template]
    return template.replace(TEXT, words) if isinstance(template, str) else template


def schema_choices(response_schema: Any, approve: Any) -> list[Choice]:
    """Every button but Reject. There are none for a schema that says nothing."""
    if not (root := as_data(response_schema)):
        return []
    choices = [choice for schema in _alternatives(root, root) for choice in _fitting(schema, root)]
    if choices and approve != "approved":  # signoff.toml says what a yes looks like
        return [yes(approve), *(choice for choice in choices if choice["verdict"] != "approved")]
    return choices


def _alternatives(schema: dict[str, Any], root: dict[str, Any]) -> list[dict[str, Any]]:
    if "$ref" in schema:
        return _alternatives(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    either = schema.get("anyOf") or schema.get("oneOf") or []
    return [found for each in either for found in _alternatives(each, root)] or [schema]


def _fitting(schema: dict[str, Any], root: dict[str, Any]) -> list[Choice]:
    match schema:
        case {"enum": options}:
            return offered(options)
        case {"const": only}:
            return offered([only])
        case {"type": "boolean"}:
            return [yes(True)]
        case {"type": "string"}:
            return [typed(_("Type your answer."))]
        case {"type": "integer" | "number"}:
            return [{**typed(_("Type a number.")), "as_json": True}]
        case {"properties": dict(properties)} if properties:
            return _form(properties, schema.get("required", []), root)
        case {"type": "array" | "object"}:
            return [{**typed(_("Type your answer as JSON.")), "as_json": True}]
    return []


def _form(properties: dict[str, Any], required: list[str], root: dict[str, Any]) -> list[Choice]:
    fields = {name: str(_alternatives(field, root)[0].get("type")) for name, field in properties.items()}
    asks = _("Type {form} for: {fields}.", form="KEY=VALUE", fields=join(fields, ", "))
    form: Choice = {**typed(asks, {}), "merges": True, "fields": fields}
    flags = [name for name in YES_FIELDS if fields.get(name) == "boolean" and {name} >= {*required}]
    return [yes({flags[0]: True}), form] if flags else [form]
