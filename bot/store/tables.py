"""The engine's tables. They own every fact; LangGraph's checkpoints own only a thread's position.

Times are Unix seconds. A "sealed" column is encrypted, and a `*_hash` column is a keyed hash.
"""

from typing import Annotated, Any, Literal, NamedTuple

from sqlalchemy import Index

from bot.store.records import sparse, table_of
from bot.store.shapes import (
    Decision,
    Ending,
    NextTurn,
    Origin,
    Payload,
    QuestionState,
    Role,
    Stop,
    ThreadState,
    Travel,
)
from flows.kit import Card
from flows.text import Part, Text


class DataKey(NamedTuple):
    id: Annotated[int, "key", "small"]
    wrapped: bytes  # by the operator's key


class Fact(NamedTuple):
    """A single value, such as the last thread number or the audit chain's head."""

    name: Annotated[str, "key"]
    value: Annotated[object, "sealed", "nullable"]


class Person(NamedTuple):
    id: Annotated[int, "key"]
    name: Annotated[str | None, "sealed"] = None
    invited_as: list[Role] = []  # noqa: RUF012
    privileged: bool = False  # invited as more than a requester
    revoked: bool = False  # outranks the settings and signoff.toml
    revoked_in: int = 0  # the audit row of their last revocation, which no invitation undoes
    unreachable: bool = False
    language: str | None = None  # chosen by /language
    client_language: str | None = None
    menu: str | None = None  # a digest of the command menu that they were last sent
    delegate_id: int | None = None
    delegate_until: float | None = None
    delegate_from: float | None = None  # while it is yet to begin
    delegated_by: int | None = None  # the admin who set it, if they didn't themselves


class Invite(NamedTuple):
    token_hash: Annotated[str, "key"]
    role: Role
    inviter_id: int | None
    expires_at: float


class Token(NamedTuple):
    """What lets a program start threads. A revoked one stays, since its threads name it."""

    id: Annotated[int, "serial"]
    secret_hash: Annotated[str, "unique"]
    name: Annotated[str, "sealed"]
    flows: list[str]
    owner_id: int | None
    created_at: float
    used_at: float | None  # when it last started a thread
    revoked_at: float | None
    revoked_in: int = 0  # the audit row from which on earlier approvals of its payments don't hold


class Call(NamedTuple):
    """How a program started a thread, and what it is told of the end."""

    thread_id: Annotated[str, "key"]
    key_hash: Annotated[str, "unique"]  # of its token and its Idempotency-Key
    body_hash: str
    result: Annotated[object, "sealed", "nullable"]  # until the purge
    file_id: str | None
    decided_by: Annotated[list[int] | None, "sealed"]


class Thread(NamedTuple):
    id: Annotated[str, "key"]
    number: Annotated[int, "unique"]
    flow: str
    requester_id: int
    origin: Annotated[Origin, "sealed"]
    title: Annotated[Part, "sealed"]
    input: Annotated[dict[str, Any] | None, "sealed"]  # until the purge
    input_hash: str | None  # while live, for flows that run an input once at a time
    seed: str  # of its nodes' idempotency keys
    state: ThreadState
    ending: Ending | None
    note: Annotated[Text | None, "sealed"]  # why it is held, retrying or stuck
    due_at: float | None  # 0 means now, whatever the clock does
    claim: int | None  # the run that is advancing it
    stop: Annotated[Stop | None, "sealed"]  # an ending that waits for the running step to return
    travel: Annotated[Travel | None, "sealed"]  # a confirmed replay or fork that has not started
    branch_note: Annotated[Text | None, "sealed"]
    created_at: float
    ended_at: float | None
    token_id: int | None = None  # if a program started it
    attempts: Annotated[int, "small"] = 0
    delay_told: bool = False
    at_rest: bool = False  # its last run stopped cleanly at a question
    position: str = ""  # the nodes that come next
    branch: Annotated[int, "small"] = 0
    forkers: list[int] = []  # noqa: RUF012
    purged: bool = False
    turn: Annotated[int, "small"] = 0  # how many of its requester's replies it has begun
    next_turns: Annotated[list[NextTurn] | None, "sealed"] = None  # replies that wait for this turn's answer

    @property
    def given(self) -> dict[str, Any]:
        return self.input or {}

    @property
    def was_cut_off(self) -> bool:
        return self.state == "retrying" and self.due_at == 0


# Frees a thread whose run vanished, as when the bot was killed. No other thread is retrying and due at once.
CUT_OFF = {"claim": None, "due_at": 0, "state": "retrying"}


class Question(NamedTuple):
    id: Annotated[int, "serial"]
    token: Annotated[str, "unique"]  # what its buttons carry
    thread_id: Annotated[str, "indexed"]
    branch: Annotated[int, "small"]
    key: str  # LangGraph's interrupt id, or the name of a breakpoint
    checkpoint_id: str | None
    prompt: Annotated[Card, "sealed", "nullable"]
    binds: str | None  # a keyed hash of what an approval is for
    state: QuestionState
    decision: Annotated[Decision | None, "sealed"]
    asked_at: float
    remind_at: float | None  # these three are cleared when it closes
    escalate_at: float | None
    expires_at: float | None
    version: Annotated[int, "small"] = 0  # rises when its card gets a warning
    escalated: bool = False
    warned: bool = False  # that nobody can answer it
    absence_told: bool = False  # that it needs someone who is away

    @property
    def decided(self) -> Decision:
        return self.decision or {}


class Vote(NamedTuple):
    question_id: Annotated[int, "key"]
    voter_id: Annotated[int, "key"]
    seat_id: int  # the voter, or whom they stand in for
    step: Annotated[int, "small"]


class CardHolder(NamedTuple):
    """Someone who was sent an open question."""

    question_id: Annotated[int, "key"]
    person_id: Annotated[int, "key"]
    live: bool  # it is their turn


class Sent(NamedTuple):
    """A delivered message about a thread, so that cards can be edited and replies understood."""

    chat_id: Annotated[int, "key"]
    message_id: Annotated[int, "key"]
    thread_id: Annotated[str, "indexed"]
    question_id: int | None
    is_answer: bool = False  # of a graph that takes a reply as its next turn
    with_card: int | None = None  # the question to whose card it belongs, as a file or a list


class Incoming(NamedTuple):
    id: Annotated[int, "serial"]
    key: Annotated[str, "unique"]  # the same however often Telegram delivers it
    sender_id: int
    state: Literal["new", "handled", "failed"]
    payload: Annotated[dict[str, Any], "sealed", "nullable"]  # Telegram's update, while it is new
    received_at: Annotated[float, "indexed"]


class Outgoing(NamedTuple):
    id: Annotated[int, "serial"]
    chat_id: int
    thread_id: Annotated[str | None, "indexed"]
    question_id: int | None
    payload: Annotated[Payload, "sealed"]
    created_at: float
    parked: bool = False  # until its reader opens or unblocks the bot


class File(NamedTuple):
    id: Annotated[str, "key"]
    thread_id: Annotated[str | None, "indexed"]  # purged with this thread
    expires_at: float | None  # or at this time; with neither, it is kept
    name: Annotated[str, "sealed"]
    data: Annotated[bytes, "sealed bytes"]


class Draft(NamedTuple):
    """Something that a person has begun and must still complete or confirm."""

    token: Annotated[str, "key"]
    person_id: Annotated[int, "indexed"]
    thread_id: str | None
    kind: str
    data: Annotated[Any, "sealed"]  # its kind says what
    listening: bool  # their next plain message continues it
    expires_at: float


class Memory(NamedTuple):
    """An item in a custom flow's store. It outlasts the purge of the threads that wrote it."""

    id: Annotated[str, "key"]  # a keyed hash of its flow, namespace and key
    flow: str
    path: Annotated[str, "indexed"]  # a keyed hash for each level of its namespace
    place: Annotated[list[str], "sealed"]  # the namespace, and then the key
    size: int
    created_at: float
    updated_at: float
    kind: str  # the serializer's name for its format
    value: Annotated[bytes, "sealed bytes"]


class MemoryWriter(NamedTuple):
    thread_id: Annotated[str, "key"]
    memory_id: Annotated[str, "key", "indexed"]


class AuditRow(NamedTuple):
    id: Annotated[int, "key"]
    at: float
    thread_id: Annotated[str | None, "indexed"]
    actor_id: int | None
    event: str
    detail: Annotated[Text, "sealed"]
    remark: Annotated[Part | None, "sealed"]  # words that may be personal: purged, and so outside the chain
    mac: str


keyring = table_of(DataKey, "keyring")
facts = table_of(Fact, "facts")
people = table_of(Person, "people")
invites = table_of(Invite, "invites")
tokens = table_of(Token, "tokens")
calls = table_of(Call, "calls")
threads = table_of(
    Thread,
    "threads",
    sparse("threads_due", "due_at", "number"),
    sparse("threads_claimed", "claim"),
    sparse("threads_by_input", "input_hash"),
    Index("threads_by_state", "state", "number"),
    Index("threads_by_position", "state", "flow", "position"),
    Index("threads_by_requester", "requester_id", "number"),
    Index("threads_to_purge", "state", "purged", "ended_at"),
)
questions = table_of(
    Question,
    "questions",
    sparse("questions_to_remind", "remind_at"),
    sparse("questions_to_escalate", "escalate_at"),
    sparse("questions_to_expire", "expires_at"),
)
votes = table_of(Vote, "votes", Index("votes_one_per_seat", "question_id", "seat_id", unique=True))
cards = table_of(CardHolder, "cards", Index("cards_by_person", "person_id", "live", "question_id"))
sent = table_of(Sent, "sent")
inbox = table_of(
    Incoming, "inbox", sparse("inbox_new", "id", where="state = 'new'"), sqlite_autoincrement=True
)
outbox = table_of(Outgoing, "outbox", Index("outbox_by_parked", "parked", "id"), sqlite_autoincrement=True)
files = table_of(File, "files", sparse("files_to_expire", "expires_at"))
drafts = table_of(Draft, "drafts")
memories = table_of(Memory, "memories", Index("memories_by_flow", "flow", "size"))
memory_writers = table_of(MemoryWriter, "memory_writers")
audit = table_of(AuditRow, "audit")
