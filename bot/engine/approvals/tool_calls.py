"""Reviews of an agent's tool calls, as LangChain's middleware and the Agent Inbox schema ask for them."""

import json
from typing import Any

from bot.engine.values import clip, describe
from flows.kit import APPROVE, REJECT, Choice
from flows.text import _, join

type Call = dict[str, Any]
# For each kind of answer that a call allows: its value, and the path in it for typed words.
type Answers = dict[str, tuple[Any, list[str]]]


def tool_review(data: Any, response_schema: Any) -> tuple[list[Call], list[Choice]] | None:
    """The calls to show and the buttons to offer, if the payload is in a known dialect."""
    if _has(data, "action_requests", "review_configs"):  # HumanInTheLoopMiddleware
        allowed = {config["action_name"]: config["allowed_decisions"] for config in data["review_configs"]}
        calls = [_call(call["name"], call["args"], call) for call in data["action_requests"]]
        choices = _choices(calls, [_middleware(call, allowed[call["name"]]) for call in calls])
        return calls, _reshaped(choices, "decisions")
    if _has(data, "type", "name", "args") and data["type"] == "tool_approval":  # its per-call mode
        schema = json.dumps(response_schema)
        kinds = [kind for kind in ("approve", "reject", "edit", "respond") if f'"const": "{kind}"' in schema]
        calls = [_call(data["name"], data["args"], data)]
        return calls, _reshaped(_choices(calls, [_middleware(calls[0], kinds)]), None)
    # Agent Inbox answers with a list, even to a lone request.
    requests = data if isinstance(data, list) else [data]
    if requests and all(_has(request, "action_request", "config") for request in requests):
        calls = [_call(r["action_request"]["action"], r["action_request"]["args"], r) for r in requests]
        return calls, _choices(calls, [_agent_inbox(request) for request in requests])
    return None


def _has(data: Any, *keys: str) -> bool:
    return isinstance(data, dict) and all(key in data for key in keys)


def _call(name: str, args: Any, request: dict[str, Any]) -> Call:
    description = request.get("description")
    repeats_the_call = not description or f"Tool: {name}\nArgs: " in description
    return {"name": name, "args": args} | ({} if repeats_the_call else {"description": description})


def _middleware(call: Call, allowed: list[str]) -> Answers:
    action = {"name": call["name"], "args": call["args"]}
    answers: Answers = {
        "approve": ({"type": "approve"}, []),
        "reject": ({"type": "reject"}, ["message"]),
        "edit": ({"type": "edit", "edited_action": action}, ["edited_action", "args"]),
        "respond": ({"type": "respond"}, ["message"]),
    }
    return {kind: answer for kind, answer in answers.items() if kind in allowed}


def _agent_inbox(request: dict[str, Any]) -> Answers:
    action = request["action_request"]
    answers: Answers = {
        "approve": ({"type": "accept", "args": action}, []),
        "reject": ({"type": "ignore", "args": None}, []),
        "edit": ({"type": "edit", "args": action}, ["args", "args"]),
        "respond": ({"type": "response"}, ["args"]),
    }
    flags = {
        "approve": "allow_accept",
        "reject": "allow_ignore",
        "edit": "allow_edit",
        "respond": "allow_respond",
    }
    return {kind: answer for kind, answer in answers.items() if request["config"].get(flags[kind])}


def _choices(calls: list[Call], answers: list[Answers]) -> list[Choice]:
    """The calls are decided together, so each button's value is a list with one answer per call."""
    choices: list[Choice] = []
    if all("approve" in allowed for allowed in answers):
        value = [allowed["approve"][0] for allowed in answers]
        choices.append({"label": APPROVE, "verdict": "approved", "value": value})
    no: Choice = {"label": REJECT, "verdict": "rejected"}
    if all("reject" in allowed for allowed in answers):
        no["value"] = [allowed["reject"][0] for allowed in answers]
        no["slots"] = [
            [i, *allowed["reject"][1]] for i, allowed in enumerate(answers) if allowed["reject"][1]
        ]
    choices.append(no)
    if no.get("slots"):
        choices.append({**no, "label": _("💬 Give a reason and refuse"), "asks": _("Type the reason.")})
    for index, call in enumerate(calls):
        choices += _for_one_call(index, clip(describe(call["name"]), 30), answers)
    return choices


def _for_one_call(index: int, name: str, answers: list[Answers]) -> list[Choice]:
    own, several = answers[index], len(answers) > 1
    if any("approve" not in allowed for allowed in answers if allowed is not own):
        return []
    name = f"{index + 1}. {name}" if several else name
    offers = {
        "edit": (_("✏️ Edit {tool}", tool=name), _("Type the changes as {form}.", form="KEY=VALUE")),
        "respond": (_("💬 Respond to {tool}", tool=name), _("Type the answer to give in its place.")),
    }
    if several and "reject" in own and own["reject"][1]:
        offers["reject"] = (_("🚫 Refuse only {tool}", tool=name), _("Type the reason."))
    also = _("That approves the other calls on the card.") if several else None
    return [
        {
            "label": label,
            "verdict": "answered",
            "value": [allowed[kind if allowed is own else "approve"][0] for allowed in answers],
            "asks": join([asks, also], " "),
            "also": also,
            "slots": [[index, *own[kind][1]]],
            "merges": kind == "edit",
        }
        for kind, (label, asks) in offers.items()
        if kind in own
    ]


def _reshaped(choices: list[Choice], key: str | None) -> list[Choice]:
    """Puts each list of answers under `key`, or with no key takes its only answer out."""
    for choice in choices:
        if "value" in choice:
            choice["value"] = {key: choice["value"]} if key else choice["value"][0]
            choice["slots"] = [[key, *slot] if key else slot[1:] for slot in choice.get("slots", [])]
    return choices
