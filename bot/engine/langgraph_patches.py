"""Every use of LangGraph's private code. pyproject.toml holds it to one minor version for that reason.

`apply` changes what LangGraph has no setting for. It also reaches graphs that were imported before it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from types import FunctionType
from typing import Any, Protocol

import ormsgpack
from langgraph import types
from langgraph._internal import _serde
from langgraph._internal._constants import CONFIG_KEY_CHECKPOINT_NS, CONFIG_KEY_SCRATCHPAD, TASKS
from langgraph.checkpoint.base import Checkpoint, PendingWrite
from langgraph.checkpoint.base import id as checkpoint_ids
from langgraph.checkpoint.serde import _msgpack
from langgraph.checkpoint.serde.jsonplus import EXT_DELTA_SNAPSHOT, JsonPlusSerializer
from langgraph.checkpoint.serde.types import _DeltaSnapshot
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp
from langgraph.pregel import _loop, _runner
from langgraph.pregel._task_status import CONTROL_WRITES

from flows.kit import Stuck
from flows.text import _

_stock_commit = _runner.PregelRunner.commit
_stock_first = _loop.PregelLoop._first
_stock_interrupt = FunctionType(types.interrupt.__code__, vars(types))


def apply() -> None:
    changes: list[tuple[object, str, object]] = [
        # A checkpoint can then only name types from its graph's own schemas, and never arbitrary code.
        (_serde, "STRICT_MSGPACK_ENABLED", True),
        (_msgpack, "STRICT_MSGPACK_ENABLED", True),
        (_runner, "_should_stop_others", _let_siblings_finish),
        (_runner.PregelRunner, "commit", _commit_no_half_result),
        (_loop.PregelLoop, "_first", _check_checkpoint_first),
        # The function's body is replaced, since a graph may already hold the function itself.
        (types, "_watched_interrupt", _watched_interrupt),
        (types.interrupt, "__code__", _interrupt.__code__),
    ]
    for owner, name, value in changes:
        setattr(owner, name, value)


def _let_siblings_finish(done: object, **options: object) -> bool:
    """LangGraph cuts off the siblings of a failed node, and would repeat what they had done by then."""
    return False


def _commit_no_half_result(runner: Any, task: Any, exception: BaseException | None) -> None:
    """LangGraph counts a node whose routing function failed as finished, and would end the graph there."""
    if exception and not isinstance(exception, GraphBubbleUp):
        kept = [write for write in task.writes if write[0] in CONTROL_WRITES]
        task.writes.clear()
        task.writes.extend(kept)
    _stock_commit(runner, task, exception)


def _check_checkpoint_first(loop: Any, **options: Any) -> object:
    """LangGraph skips a node that is gone, and would end the graph or subgraph there."""
    for name in awaited(loop.checkpoint, loop.checkpoint_pending_writes):
        if name not in loop.nodes and not (":" in name and name in loop.specs):
            raise node_is_gone(name)
    keep_ids_above(loop.checkpoint["id"])
    return _stock_first(loop, **options)


def node_is_gone(node: str) -> Stuck:
    return Stuck(_("It waits at the node {node}, which its graph no longer has.", node=node))


def awaited(checkpoint: Checkpoint, writes: Sequence[PendingWrite]) -> Iterator[str]:
    """The nodes and joins that a checkpoint counts on. A snapshot leaves out those that are gone."""
    for channel, value in [*checkpoint["channel_values"].items(), *(write[1:] for write in writes)]:
        if channel.startswith("branch:to:"):
            yield channel.removeprefix("branch:to:")
        elif channel == TASKS:
            yield from (send.node for send in (value if isinstance(value, list) else [value]))
        # A join holds the nodes that have arrived, in a list with a flag if it is deferred.
        elif channel.startswith("join:") and (value[0] if isinstance(value, list) else value):
            _join, sources, target = channel.split(":")
            yield target
            yield channel if "+" in sources else sources


def keep_ids_above(checkpoint_id: str) -> None:
    """The highest id counts as the latest, and ids come from the clock, which can be set back."""
    ids: Any = checkpoint_ids
    ids._last_v6_timestamp = max(ids.UUID(checkpoint_id).time, ids._last_v6_timestamp or 0)


def allowed_types(graph: Any) -> set[tuple[str, ...]]:
    """The classes that its checkpoints may hold. One compiled before `apply` doesn't list them."""
    if graph._serde_allowlist is None and hasattr(graph, "builder"):
        graph = graph.builder.compile()
    return set(graph._serde_allowlist or _serde.build_serde_allowlist(channels=graph.channels))


class Watcher(Protocol):
    calls: Counter[object]  # of interrupt(), by attempt at a node

    def may_answer(self, interrupt_id: str, payload: object) -> bool: ...


watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def _interrupt(value: object, *, response_schema: object = None) -> object:
    return _watched_interrupt(value, response_schema)


def _watched_interrupt(value: object, response_schema: object) -> object:
    """LangGraph hands an answer over even if the node now asks about something else."""
    if watch := watcher.get():
        config = get_config()["configurable"]
        scratchpad = config[CONFIG_KEY_SCRATCHPAD]
        index = watch.calls[scratchpad.interrupt_counter]
        watch.calls[scratchpad.interrupt_counter] += 1
        interrupt_id = types._interrupt_id(config[CONFIG_KEY_CHECKPOINT_NS], index)
        if index < len(scratchpad.resume) and not watch.may_answer(interrupt_id, value):
            del scratchpad.resume[index:]  # so that LangGraph asks again
    return _stock_interrupt(value, response_schema=response_schema)


def _unopened(code: int, data: bytes) -> object:
    if code == EXT_DELTA_SNAPSHOT:  # the PostgreSQL saver must see these for what they are
        return _DeltaSnapshot(ormsgpack.unpackb(data, ext_hook=_unopened, option=ormsgpack.OPT_NON_STR_KEYS))
    return ormsgpack.Ext(code, data)


# Keeps an object as its bytes, so that it can be copied without the flow that defines its class.
VERBATIM = JsonPlusSerializer(__unpack_ext_hook__=_unopened)
COPY = "__copy__"  # as the node of an update, makes a new branch with the same state
