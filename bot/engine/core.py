"""The engine's parts, the transaction that everything in it works through, and what a flow is to it.

They are in one module because each needs the others: a flow's hooks get a transaction, which knows the flows.
"""

from collections.abc import Callable, Collection, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from sqlalchemy import Connection

from bot.config import Config, Node
from bot.engine.directory import Directory
from bot.engine.processes import Processes
from bot.findings import Findings
from bot.settings import Settings
from bot.store.database import Database, retry_while_unavailable
from bot.store.shapes import Ending, Keyboard
from bot.store.tables import Question, Thread, threads
from bot.store.transaction import ClaimLost, Transaction
from bot.store.vault import Vault
from flows.text import Part, Text

if TYPE_CHECKING:  # importing LangGraph takes a second, which commands that run no graph are spared
    from langgraph.graph import StateGraph
    from langgraph.pregel import Pregel
    from langgraph.types import StateSnapshot

    from bot.store.checkpoints import Checkpointer

A_ROLE = "a role"
type Graph = Pregel[Any, Any, Any, Any]


class Tx(Transaction):
    def __init__(
        self,
        settings: Settings,
        config: Config,
        flows: Mapping[str, Flow],
        *base: *tuple[Connection, Vault, float],
    ) -> None:
        super().__init__(*base)
        self.settings, self.config, self.flows = settings, config, flows
        # What has been taken away, and earlier approvals may rest on: A_ROLE, or keys of a flow's own.
        self.to_review: set[str] = set()

    @cached_property
    def people(self) -> Directory:
        return Directory(self, self.settings, self.config)

    def finish(self) -> None:
        while lost := self.to_review:  # again, since what a review stops can take more away
            self.to_review = set()
            for flow in self.flows.values():
                flow.review(self, lost)
        super().finish()


class Masker(Protocol):
    """Knows personal data when it sees it."""

    async def error(self, words: str) -> str: ...

    async def data[T](self, data: T) -> T:
        """Dicts, lists and scalars, with the personal data in them hidden."""

    async def rejoin(self, parts: Sequence[str]) -> str:
        """A text that was cut into parts, put together so that no value is torn in two."""


@dataclass
class Engine:
    settings: Settings
    config: Config
    database: Database
    flows: Mapping[str, Flow]
    processes: Processes
    masker: Masker

    async def write[T](self, work: Callable[[Tx], T]) -> T:
        return await self.database.run(work, partial(Tx, self.settings, self.config, self.flows))

    async def read[T](self, work: Callable[[Tx], T]) -> T:
        return await self.database.run(work, partial(Tx, self.settings, self.config, self.flows), write=False)


@dataclass(frozen=True)
class Run:
    """One turn at advancing a thread, for as long as its claim holds.

    The claim is this turn's alone. A write whose reply was lost is repeated, and by then the same worker
    may have begun the thread's next turn.
    """

    engine: Engine
    thread: Thread  # as it was before the claim
    claim: int
    alone: bool = False  # a custom flow's nodes get a process that no other thread shares

    def _claimed(self, tx: Tx) -> Thread:
        if not (thread := tx.get(threads, id=self.thread.id, claim=self.claim)):
            raise ClaimLost(self.thread.id)
        return thread

    async def current(self) -> Thread:
        return await retry_while_unavailable(lambda: self.engine.read(self._claimed))

    async def write[T](self, work: Callable[[Tx, Thread], T]) -> T:
        """Gives `work` the thread as it is now. `work` must be safe to repeat."""

        def fenced(tx: Tx) -> T:
            return work(tx, self._claimed(tx))

        return await retry_while_unavailable(lambda: self.engine.write(fenced))


class Request(NamedTuple):
    """A request that its flow has accepted."""

    title: Part
    input: dict[str, Any]
    input_hash: str | None = None  # while a thread with this one is live, no other starts
    store: Callable[[Tx, Thread], None] = lambda tx, thread: None  # writes the flow's own rows
    receipt: Text | None = None  # what its requester should see besides the title


class Completion(NamedTuple):
    """What the requester is told at the end."""

    ending: Ending
    details: Text | None = None
    attachment: dict[str, str] | None = None
    buttons: Keyboard = ()
    sequels: Sequence[Text] = ()  # further messages, for details too long for one
    is_answer: bool = False  # it is one side of a conversation, and doesn't quote the request
    result: object = None  # for a program, as JSON's types; by default the words of `details`
    companion: dict[str, str] | None = None  # a second file, such as the text of the first


class Corrected(NamedTuple):
    """A reply to a card that answers it."""

    value: object
    report: Text  # for its writer


class Recovery(Protocol):
    """A flow's own way of making its part of a backup safe to run."""

    def duties(self, tx: Tx, undelivered_files: Collection[str]) -> list[Text]:
        """What the admins must check."""

    def hold(self, tx: Tx, as_of: float) -> int:
        """Returns how many threads now wait for an admin."""


@dataclass(kw_only=True)
class Flow:
    """A graph, and the few points at which it may have a say in how its threads are run."""

    name: str
    source: StateGraph[Any, Any, Any, Any] | Graph
    prefix: str = ""
    description: Text | None = None
    group: str | None = None
    approve: object = "approved"
    reject: object = None
    inputs: Sequence[str] | None = None
    may_change: Sequence[str] = ()
    nodes: Mapping[str, Node] = field(default_factory=dict)
    self_approve: bool = False
    guard_time_travel: bool = True
    module: str = ""  # the one that a user's graph came from
    # Its titles, comments and reasons are business records, which the purge leaves.
    on_record: bool = False
    # What people say about its threads may quote a secret, and is never recorded. A card that closes
    # loses its details and its files.
    confidential: bool = False
    # Every replay or fork starts at its first node, and it then asks for approval itself.
    restarts: bool = False
    is_custom: bool = False  # its nodes are a user's own
    needs_a_person: bool = False  # a token can start it only in an owner's name
    closed_to_programs: Text | None = None  # why no token can
    graph: Graph = field(init=False)
    # The graph without its nodes' checks of the state, so that a bad state can be read and mended.
    viewer: Graph = field(init=False)
    checkpointer: Checkpointer = field(init=False)

    def request(self, tx: Tx, fields: Mapping[str, Any]) -> Request:
        """Checks what any front end was given, or raises a Refusal."""
        raise NotImplementedError

    async def output(self, thread: Thread, state: StateSnapshot) -> object:
        """The values that `completion` gets. Slow work on them belongs here."""
        return state.values

    def takes_text(self, key: str) -> bool:
        """Whether a number that a program sends for this key stays as it was written."""
        return True

    def completion(self, tx: Tx, thread: Thread, values: Any) -> Completion | None:
        """The graph has finished with these values. None runs it again from its start."""
        raise NotImplementedError

    async def run_graph_code[T](self, work: Coroutine[Any, Any, T]) -> T:
        return await work

    def context(self, run: Run) -> object:
        """LangGraph's runtime context for this run."""

    async def close(self) -> None:
        """Lets go of connections."""

    def approved(self, tx: Tx, thread: Thread, question: Question) -> None:
        """Runs in the transaction of the last vote."""

    def review(self, tx: Tx, lost: set[str]) -> None:
        """Runs at the end of a transaction that has something `to_review`."""

    def stop(self, tx: Tx, thread: Thread, ending: Ending) -> Text | None:
        """The thread is being cut short. If it is too late for that, says so, and ends the thread itself."""

    def rewind(self, tx: Tx, thread: Thread, changes: dict[str, Any], *, commit: bool) -> dict[str, Any]:
        """Vets a replay or fork, and returns the changes to make to the state."""
        return changes

    def forget(self, tx: Tx, thread: Thread) -> bool:
        """Removes what the purge leaves of it, if an admin asks. Returns whether there was any."""
        return False

    def correction(self, tx: Tx, thread: Thread, words: str) -> Corrected | None:
        """None if this reply to a card is a comment. A Refusal says why none of it can be applied."""

    def parting_buttons(self, thread: Thread) -> Keyboard:
        """What its requester can still do, however it ends."""
        return ()

    def progress(self, tx: Tx, thread: Thread) -> Text | None:
        """A line for /status."""

    def records(self, tx: Tx, thread: Thread) -> list[dict[str, str]]:
        """The files that /status sends, as attachments."""
        return []

    def facts(self, tx: Tx, thread: Thread) -> Text | None:
        """What its own records say, for the top of /history."""

    def repairs(self, tx: Tx, thread: Thread) -> tuple[Text | None, Keyboard]:
        """What an admin can do for the thread, besides retrying it."""
        return None, ()

    def sweep(self, tx: Tx) -> int:
        """Does some of its own work that has fallen due. It is called again until it returns 0."""
        return 0

    def digest(self, tx: Tx) -> Text | None:
        """A line for the admins' daily digest."""

    def policy(self, tx: Tx) -> dict[str, object]:
        """The settings that say who must approve what. A change to them is announced."""
        return {}

    def caveat_for_approver(self, tx: Tx) -> Text | None:
        """What to say of a new approver who is in no group."""

    def gauges(self, tx: Tx) -> Iterable[tuple[str, str, float]]:
        """For /metrics: a name, its meaning and its value."""
        return ()

    def check_settings(self, findings: Findings, settings: Settings) -> None:
        """For `signoff doctor`."""

    def check_data(self, findings: Findings, tx: Tx) -> None:
        """For `signoff doctor`, once it can tell who has which role."""

    def recovery(self, replaced: Transaction | None) -> Recovery | None:
        """`replaced` reads the data that a backup replaces. With None, its live threads wait for Retry."""
