"""Turns whatever a graph passes to `interrupt()` into a card, and an answer into a resume value."""

import copy
import json
from typing import Any

from langgraph.types import Interrupt

from bot.config import TEXT, Node
from bot.engine.approvals.answers import (
    OPTION_LIMIT,
    described,
    filled,
    no,
    offered,
    schema_choices,
    typed,
    yes,
)
from bot.engine.approvals.tool_calls import tool_review
from bot.engine.blobs import blobs_in
from bot.engine.core import Flow, Tx
from bot.engine.custom import descriptions
from bot.engine.outbox import attach
from bot.engine.values import (
    TITLE_LIMIT,
    as_data,
    as_fields,
    clip,
    describe,
    no_such_field,
    one_line,
    read_fields,
    visible,
)
from bot.store.tables import Thread
from flows.kit import CARD, Card, Choice
from flows.text import Part, Reader, Refusal, _, block, join

DETAILS_LIMIT = 2000
FILES_LIMIT = 10
TITLE_KEYS = ("question", "title", "message", "prompt", "action")


def prompt_for(
    tx: Tx, flow: Flow, thread: Thread, interrupt: Interrupt, state: Any, node: Node | None = None
) -> Card:
    data = as_data(interrupt.value)
    if isinstance(data, dict) and CARD in data:
        prompt: Card = data[CARD]
    elif review := tool_review(data, interrupt.response_schema):
        calls, choices = review
        names = clip(", ".join(describe(call["name"]) for call in calls), TITLE_LIMIT)
        prompt = shown(tx, thread, _("Run {tools}?", tools=names), calls if len(calls) > 1 else calls[0])
        prompt["choices"] = choices
    else:
        prompt = _plain(tx, flow, thread, data, state)
        if "choices" not in prompt and (fitting := schema_choices(interrupt.response_schema, flow.approve)):
            prompt["choices"] = [*fitting, no(flow.reject)]
    if "choices" not in prompt and node and node.takes_text:
        prompt["choices"] = [no()]  # the flow's "approved" would pass for the text
    elif "choices" not in prompt:
        prompt["choices"] = [yes(flow.approve), no(flow.reject)]
        if flow.is_custom and not (node and node.approve is not None):
            sends = _("Approve sends: {value}", value=descriptions.spelt(flow.approve))
            prompt["details"] = join([prompt.get("details"), sends])
    if node:
        prompt["choices"] = described(node, node.template or TEXT, prompt["choices"])
        if node.ask:
            prompt["requester_answers"] = node.ask == "requester"
    return _completed(tx, flow, prompt)


def go_ahead(tx: Tx, flow: Flow, thread: Thread, title: Part, value: Any) -> Card:
    """A yes or no that resumes nothing: the thread goes on, or it doesn't."""
    return _completed(tx, flow, {**shown(tx, thread, title, value), "choices": [yes(True), no()]})


def at_breakpoint(tx: Tx, flow: Flow, thread: Thread, title: Part, state: Any, node: Node | None) -> Card:
    """An answer that is a dict is a change to the state."""
    prompt = shown(tx, thread, title, _next_step_first(state))
    prompt["choices"] = [yes(True), no()]
    if node:
        prompt["requester_answers"] = for_requester = node.ask == "requester"
        # A requester who is asked for words has nothing to approve.
        unchanged = [no()] if for_requester and node.takes_text else prompt["choices"]
        prompt["choices"] = described(node, node.state_template, unchanged)
    for choice in prompt["choices"]:
        if "asks" in choice and not prompt.get("requester_answers"):  # "no, wait" would be taken for a veto
            choice["also"] = _(
                "⚠️ The flow then goes on, whatever you wrote. To stop it, use the card's buttons."
            )
    return _completed(tx, flow, prompt)


def _next_step_first(state: Any) -> Any:
    """An agent's tool calls come at the very end of its messages, where a long card would cut them off."""
    if len(repr(data := as_data(state))) <= DETAILS_LIMIT // 2:  # it fits, however it is indented
        return data
    fields, first = as_fields(data), {}
    for value in fields.values():
        match value:
            case [*_earlier, {"tool_calls": [_one, *_more] as calls}]:
                first["tool calls"] = [{key: call.get(key) for key in ("name", "args")} for call in calls]
            case [*_earlier, {"content": words}]:
                first["last message"] = words
    shortest_first = sorted(fields.items(), key=lambda field: len(repr(field[1])))
    return dict([*sorted(first.items(), reverse=True), *shortest_first])


def _completed(tx: Tx, flow: Flow, prompt: Card) -> Card:
    prompt["choices"] += prompt.pop("more_choices", [])
    prompt.setdefault("steps", [{"group": flow.group, "approvals": 1}])
    for step in prompt["steps"]:
        step["members"] = tx.config.groups.get(step["group"] or "", [])
    if flow.is_custom:
        prompt.pop("tools", None)
        _check(prompt)
        noes = [choice for choice in prompt["choices"] if choice["verdict"] == "rejected"]
        if noes and all("value" in choice for choice in noes):  # an agent that is refused may just ask again
            prompt["choices"].append({"label": _("🛑 Stop"), "verdict": "rejected"})
    return prompt


def _check(prompt: Card) -> None:
    """Raises now for a card that could not be delivered or decided, so that its thread gets stuck."""
    choices, steps, show = prompt["choices"], prompt["steps"], Reader().show
    show(join([prompt["title"], prompt.get("details"), *prompt.get("warnings", [])]))
    if not 0 < len(choices) <= 2 * OPTION_LIMIT:
        raise ValueError(f"a card has 1 to {2 * OPTION_LIMIT} buttons")
    for choice in choices:
        if not show(choice["label"]).strip() or choice["verdict"] not in ("approved", "rejected", "answered"):
            raise ValueError("a choice needs a label, and the verdict approved, rejected or answered")
        if choice["verdict"] != "rejected" and "value" not in choice:
            raise ValueError("a choice that doesn't reject needs a value")
    if not steps or min(step["approvals"] for step in steps) < 1:
        raise ValueError("a card has at least one step, and each step at least one approval")


def request(thread: Thread, state: Any) -> dict[str, Any]:
    """What was asked for, as it stands now that nodes or a fork may have changed it."""
    now = as_fields(state)
    return {key: now.get(key, value) for key, value in thread.given.items()}


def shown(tx: Tx, thread: Thread, title: Part, value: Any) -> Card:
    """A card for any value. What doesn't fit comes whole in a file."""
    whole = describe(data := as_data(value)) if value not in (None, {}) else ""
    short = clip(whole, DETAILS_LIMIT)
    prompt: Card = {"title": title, "details": block(short)} if whole else {"title": title}
    if short != whole:
        prompt["warnings"] = [_("This is only the start. Read the whole of it in the file above.")]
        prompt["attachments"] = [attach(tx, f"{thread.id}-question.txt", whole.encode(), thread.id)]
    blobs = [*{blob.digest: blob for blob in blobs_in(data)}.values()] if whole else []
    if len(blobs) > FILES_LIMIT:
        prompt.setdefault("warnings", []).append(
            _("Only its first {limit} files are above.", limit=FILES_LIMIT)
        )
    for blob in blobs[:FILES_LIMIT]:
        prompt.setdefault("attachments", []).append(
            attach(tx, blob.file_name(thread.id), blob.data, thread.id)
        )
    return prompt


def _headline(value: Any) -> bool:
    return isinstance(value, str) and 0 < len(value.strip()) <= TITLE_LIMIT and value.isprintable()


def _plain(tx: Tx, flow: Flow, thread: Thread, data: Any, state: Any) -> Card:
    if data is None or _headline(data):  # it doesn't say what it is about
        about = None if "messages" in thread.given else request(thread, state)
        return shown(tx, thread, data or _("Go on?"), about)
    if not isinstance(data, dict):
        return shown(tx, thread, thread.title, data)
    choices: list[Choice] = []
    for_requester = False
    if "question" in data:
        if for_requester := data.get("ask") == "requester":
            del data["ask"]
        if isinstance(data.get("options"), list | dict) and data["options"]:
            choices += offered(data.pop("options"))
        if data.get("input") == "text":
            choices.append(typed(_("Type your answer.")))
            del data["input"]
    key = next((key for key in TITLE_KEYS if _headline(data.get(key))), None)
    prompt = shown(tx, thread, data.pop(key) if key else thread.title, data)
    prompt["requester_answers"] = for_requester
    if choices:
        prompt["choices"] = [*choices, no(flow.reject)]
    return prompt


def as_read(choice: Choice, words: str) -> str:
    """The words. If they are read as data, all that the graph will find in their slot, as JSON."""
    if not (choice.get("merges") or choice.get("as_json")):
        return visible(words)
    value = resume_value(choice, words)
    for key in choice["slots"][0]:
        value = value[key]
    if not isinstance(value, dict) or not value:
        return visible(json.dumps(value, ensure_ascii=False))
    return "\n".join(
        visible(f"{one_line(key)} = {json.dumps(item, ensure_ascii=False)}") for key, item in value.items()
    )


def resume_value(choice: Choice, words: str | None) -> Any:
    """The choice's value with the typed words in their slots."""
    if choice.get("fills"):
        return filled(choice["value"], words or "")
    holder = [copy.deepcopy(choice["value"])]
    for slot in choice.get("slots", []) if words else []:
        *path, last = [0, *slot]
        parent: Any = holder
        for key in path:
            parent = parent[key]
        if choice.get("merges"):
            parent[last] |= _changes(parent[last], choice.get("fields", {}), words or "")
        else:
            parent[last] = _json(words or "") if choice.get("as_json") else words
    return holder[0]


def _changes(present: dict[str, Any], fields: dict[str, str], words: str) -> dict[str, Any]:
    kinds = {key: "string" if isinstance(value, str) else "" for key, value in present.items()} | fields
    changes = read_fields(words, [key for key, kind in kinds.items() if kind == "string"])
    for key in sorted(changes.keys() - kinds.keys()):
        raise no_such_field(key, kinds)
    for key, value in changes.items():
        if type(present.get(key)) in (int, float) and isinstance(value, str):
            raise Refusal(_("{field} takes a number, not {words}.", field=key, words=clip(value, 40)))
    return changes


def _json(words: str) -> Any:
    value = read_fields(f"answer={words}")["answer"]
    if isinstance(value, str):
        raise Refusal(_("I can't read {words}. Type a number, or JSON.", words=clip(words, 40)))
    return value
