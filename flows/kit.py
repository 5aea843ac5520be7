"""What a graph may use beyond LangGraph. None of it is required, and the built-in flows use no more."""

import hashlib
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from flows.text import Part, Refusal, Text, _

CARD = "signoff_card"
SEED = "signoff_seed"
TOOL_CALL = "signoff_tool_call"  # the name of the task in which one of a ToolNode's several calls runs
APPROVE, REJECT = _("✅ Approve"), _("❌ Reject")


class Step(TypedDict):
    group: str | None  # None is all approvers
    approvals: int
    members: NotRequired[list[int]]  # used if the group is later dropped from signoff.toml


class Escalation(TypedDict):
    after_s: float
    to: str


class Choice(TypedDict):
    """A button on a card."""

    label: Part
    verdict: Literal["approved", "rejected", "answered"]
    value: NotRequired[Any]  # resumes the graph; without one, the thread ends as rejected
    asks: NotRequired[Text]  # the button asks for typed words first
    also: NotRequired[Text | None]  # what else those words decide, said again beside their preview
    slots: NotRequired[Sequence[Sequence[str | int]]]  # the paths in `value` that take those words
    merges: NotRequired[bool]  # the words are KEY=VALUE pairs that change the dict at the slot
    fields: NotRequired[dict[str, str]]  # the keys that they may add to it, with their JSON types
    fills: NotRequired[bool]  # the words replace each "$text" in `value`
    as_json: NotRequired[bool]  # the words are a number, a list or other JSON


class Tool(TypedDict):
    """A button that a built-in flow handles itself."""

    label: Part
    action: str


class Card(TypedDict):
    """A question in full. Only the title is required."""

    title: Part
    warnings: NotRequired[list[Text]]
    details: NotRequired[Text]
    attachments: NotRequired[list[dict[str, str]]]  # {"stored": id}, or Telegram's {"photo"|"document": id}
    choices: NotRequired[list[Choice]]  # default: Approve and Reject
    more_choices: NotRequired[list[Choice]]
    tools: NotRequired[list[list[Tool]]]  # in rows under the choices; for built-in flows only
    requester_answers: NotRequired[bool]
    steps: NotRequired[list[Step]]
    in_person: NotRequired[bool]  # no delegate gets it
    confirm: NotRequired[bool]
    escalate: NotRequired[Escalation | None]
    policy: NotRequired[str]  # named in the audit trail
    binds: NotRequired[str]  # a digest of what an approval is for
    private: NotRequired[bool]  # can't be forwarded or saved
    place: NotRequired[list[str]]  # set by Signoff: the nodes and tools inside which it was asked
    shown: NotRequired[dict[str, str]]  # set by Signoff: fingerprints of the payload's keys


def card(question: Card) -> dict[str, Card]:
    """A payload for `interrupt()` that lays out its own card."""
    return {CARD: question}


class Hold(Refusal):
    """Raised by a built-in flow's node that must wait, which is no failure. It runs again when woken.

    Nothing would wake a custom flow, so there it is a failure like any other, and is retried.
    """


class Stuck(Refusal):
    """Raised by a node that retrying can't help. The admins are told at once, with personal data masked."""


class Person(NamedTuple):
    id: int  # in Telegram; 0 for a program whose token has no owner
    name: str


class People(NamedTuple):
    requester: Person
    deciders: Sequence[Person]


_NOBODY = People(Person(0, ""), ())  # outside Signoff, as in a graph's own tests
# Not in the config, which checkpoints keep in clear.
people: ContextVar[People] = ContextVar("people", default=_NOBODY)


def requester() -> Person:
    """Who started the calling node's thread."""
    return people.get().requester


def deciders() -> list[Person]:
    """Who has approved, rejected or answered a question in this turn, with the last question's people last.

    What the requester was asked doesn't count, nor does a vote on a question that is still open.
    """
    return list(people.get().deciders)


def idempotency_key(*parts: object) -> str:
    """A key for the calling node's side effect: the same over retries, restarts, replays and forks.

    Each turn of a conversation has keys of its own.

    A node that has several effects in one thread tells them apart with `parts`, such as an item's id.
    A loop's next round has the same key unless `parts` differ, since it may be a second try at the
    same effect. Tasks that `Send` or an agent start side by side must give `parts`.
    """
    from langgraph.config import get_config  # late: commands that run no graph use this module's types

    config = get_config()
    ids = config["configurable"]
    nodes = [level.partition(":")[0] for level in ids["checkpoint_ns"].split("|")]
    nodes = [node for node in nodes if node != TOOL_CALL]
    if not parts and config["metadata"]["langgraph_path"][0] == "__pregel_push":
        raise Stuck(
            _(
                "{node} can run many times at once, so it must say which item its key is for: {call}.",
                node=nodes[-1],
                call="idempotency_key(item_id)",
            )
        )
    seed = ids.get(SEED) or ids["thread_id"]  # outside Signoff, as in a graph's own tests, there is no seed
    return hashlib.sha256(repr((seed, nodes, *map(str, parts))).encode()).hexdigest()[:32]
