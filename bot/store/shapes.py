"""What the sealed columns hold. Stored rows keep these keys, so renaming one takes a migration."""

from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypedDict

from flows.kit import Step
from flows.text import Part, Text

type Role = Literal["requester", "approver", "accountant", "admin"]
type Right = Role | Literal["anyone", "delegator"]  # what a command needs: see RIGHTS in engine/directory.py
type ThreadState = Literal["running", "waiting", "retrying", "stuck", "ended"]
type Ending = Literal["paid", "queued", "scheduled", "done", "rejected", "declined", "cancelled", "expired"]
type QuestionState = Literal["open", "approved", "rejected", "answered", "void"]
INTERIM: tuple[Ending, ...] = ("scheduled", "queued")  # another ending follows, and it can still be cancelled


class Origin(TypedDict):
    """Where a request was made."""

    chat_id: int
    topic: int | None
    message_ids: list[int]


class NextTurn(TypedDict):
    """The columns that its thread will have."""

    title: Part
    input: dict[str, Any]
    origin: Origin
    seed: str


class Stop(TypedDict):
    ending: Ending
    details: Text  # for the requester
    outcome: Text  # for the open cards
    by: int | None


class Decision(TypedDict, total=False):
    outcome: Text
    value: Any  # what resumes the graph
    by: int  # whose vote closed it
    names: Text  # of those who approved
    unexplained_by: int | None  # who rejected it, while they may still give a reason
    again: Text  # why the question is asked again


class Plan(TypedDict):
    """What a replay or fork would do."""

    thread_id: str
    seen: list[int]  # the thread's branch and last audit row when the plan was made
    checkpoint_id: str
    changes: dict[str, Any]
    as_node: str | None
    what: Text
    request: dict[str, Any]  # the input's fields as the branch will have them
    differences: dict[str, Any]  # for each key, what it was and what it will be
    private: list[str]  # those of its keys that may hold personal data
    nodes: list[str]
    repeats: NotRequired[bool]  # whether a change comes before a node that has already run
    guards: list[list[Step]]  # the approvals that must come first


class Travel(Plan):
    by: int
    keys: list[str]  # of its guards' questions
    former: dict[str, object]  # the thread's columns, which are put back if it isn't allowed


class Button(TypedDict):
    label: Part
    action: NotRequired[str]  # "name:argument", which comes back with the tap
    copy: NotRequired[str]
    style: NotRequired[str]


type Keyboard = Sequence[Sequence[Button]]


class Extras(TypedDict, total=False):
    buttons: Keyboard
    attachment: dict[str, str] | None  # as in flows.kit.Card; the text is its caption
    topic: int | None
    reply_to: int | None
    replaces: int | None  # the message to edit
    redraws: bool  # edit every copy of the question's card in this chat
    language: str  # for a group, which has none of its own
    menu: list[tuple[str, Text]]
    private: bool
    can_wait: bool  # goes after everything else, and is dropped if its reader is unreachable
    roles: list[Role]  # its reader's when it was written, which they must still have when it is sent
    role: Role | None  # in place of those, in a row from an earlier version
    with_card: int  # the question to whose card this file or list belongs
    withdraws: int  # the question whose files and lists are to leave this chat
    is_answer: bool  # a reply to it is its thread's next turn
    is_report: bool  # of a message that failed, and so never reported itself


class Payload(Extras):
    text: Text
