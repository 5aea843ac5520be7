"""Every use of LangGraph's private code. pyproject.toml holds it to one minor version for that reason.

`apply` changes what LangGraph has no setting for. It also reaches graphs that were imported before it.
"""

import asyncio
import concurrent.futures
import copy
import dataclasses
import importlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum
from itertools import count, takewhile
from types import FunctionType
from typing import Any, NamedTuple, Protocol

import ormsgpack
from langgraph import types
from langgraph._internal import _serde
from langgraph._internal._constants import (
    CONFIG_KEY_CALL,
    CONFIG_KEY_CHECKPOINT_NS,
    CONFIG_KEY_CHECKPOINTER,
    CONFIG_KEY_SCRATCHPAD,
    PULL,
    TASKS,
)
from langgraph.checkpoint.base import Checkpoint, PendingWrite
from langgraph.checkpoint.base import id as checkpoint_ids
from langgraph.checkpoint.serde import _msgpack, jsonplus
from langgraph.checkpoint.serde.jsonplus import EXT_DELTA_SNAPSHOT, JsonPlusSerializer
from langgraph.checkpoint.serde.types import _DeltaSnapshot
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp, GraphDrained, GraphInterrupt, ParentCommand
from langgraph.graph import START
from langgraph.prebuilt import tool_node
from langgraph.pregel import _loop, _retry, _runner
from langgraph.pregel._task_status import CONTROL_WRITES
from langgraph.runtime import get_runtime
from pydantic import TypeAdapter, ValidationError

from bot.engine.custom.binding import Watch, fingerprints
from bot.engine.custom.imports import FILE_MODULE
from bot.engine.custom.inputs import problem
from flows.kit import TOOL_CALL, Stuck
from flows.text import _, join

TOOL_THREAD_LIMIT = 512  # for one ToolNode's calls, and the tasks that they start

_stock_commit = _runner.PregelRunner.commit
_stock_first = _loop.PregelLoop._first
_stock_interrupt = FunctionType(types.interrupt.__code__, vars(types))
_stock_tools = FunctionType(tool_node.ToolNode._func.__code__, vars(tool_node))
_stock_async_tools = FunctionType(tool_node.ToolNode._afunc.__code__, vars(tool_node))


def apply() -> None:
    changes: list[tuple[object, str, object]] = [
        # A checkpoint can then only name types from its graph's own schemas, and never arbitrary code.
        (_serde, "STRICT_MSGPACK_ENABLED", True),
        (_msgpack, "STRICT_MSGPACK_ENABLED", True),
        (_runner, "_should_stop_others", _let_siblings_finish),
        (_runner.PregelRunner, "commit", _commit_no_half_result),
        (_runner, "run_with_retry", _run_guarded),
        (_runner, "arun_with_retry", _arun_guarded),
        (_loop.PregelLoop, "_put_checkpoint_fut", _NothingSaved()),
        (_loop.PregelLoop, "_first", _check_checkpoint_first),
        # These functions' bodies are replaced, since a graph may already hold the functions themselves.
        (types, "_watched_interrupt", _watched_interrupt),
        (types.interrupt, "__code__", _interrupt.__code__),
        (tool_node, "_run_calls", _run_calls),
        (tool_node.ToolNode._func, "__code__", _tools.__code__),
        (tool_node, "_await_calls", _await_calls),
        (tool_node.ToolNode._afunc, "__code__", _async_tools.__code__),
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


class _NothingSaved:
    """A subgraph with `checkpointer=False` would crash, waiting for a save that it never began."""

    def result(self) -> None:
        pass

    def __await__(self) -> Iterator[None]:
        return iter(())


class NodeRun(NamedTuple):
    name: str
    level: str  # empty in the graph itself, or else the run of the node whose subgraph this is
    step: str  # the same for nodes that run side by side
    is_call: bool  # of a @task


class NodeGuard(Protocol):
    def begin(self, node: NodeRun) -> concurrent.futures.Future[Any]:
        """The node waits for this, and doesn't run if it fails."""

    def end(self, node: NodeRun, error: BaseException | None) -> None: ...


node_guard: ContextVar[NodeGuard | None] = ContextVar("node_guard", default=None)


class Refused(GraphDrained):
    """A guard kept a node from beginning. LangGraph records no error for it, and lets its siblings finish."""

    def __init__(self, cause: Exception) -> None:
        super().__init__()
        self.cause = cause


def _node_run(task: types.PregelExecutableTask) -> NodeRun:
    *outer, _own = task.config["configurable"][CONFIG_KEY_CHECKPOINT_NS].split("|")
    level = "|".join(part for part in outer if not part.isdigit())  # a number counts one node's subgraphs
    step = f"{outer} {task.config['metadata']['langgraph_step']}"
    return NodeRun(task.name, level, step, is_call=task.path[-1] is True)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise Refused(error) from None


@contextmanager
def _ending(guard: NodeGuard, node: NodeRun) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        guard.end(node, error)
        raise
    guard.end(node, None)


# `RunControl.request_drain()` can't wait for an answer, and misses a @task and a subgraph that saves nothing.
def _run_guarded(task: types.PregelExecutableTask, *args: Any, **options: Any) -> None:
    if not (guard := node_guard.get()) or task.name == START:
        return _retry.run_with_retry(task, *args, **options)
    with _refusing():
        guard.begin(node := _node_run(task)).result()
    with _ending(guard, node):
        return _retry.run_with_retry(task, *args, **options)


async def _arun_guarded(task: types.PregelExecutableTask, *args: Any, **options: Any) -> None:
    if not (guard := node_guard.get()) or task.name == START:
        return await _retry.arun_with_retry(task, *args, **options)
    with _refusing():
        await asyncio.wrap_future(guard.begin(node := _node_run(task)))
    with _ending(guard, node):
        return await _retry.arun_with_retry(task, *args, **options)


def _check_checkpoint_first(loop: Any, **options: Any) -> object:
    """LangGraph skips a node that is gone, and would end the graph or subgraph there."""
    for name in awaited(loop.checkpoint, loop.checkpoint_pending_writes):
        if name not in loop.nodes and not (":" in name and name in loop.specs):
            raise node_is_gone(name)
    keep_ids_above(loop.checkpoint["id"])
    return _stock_first(loop, **options)


def node_is_gone(node: str) -> Stuck:
    gone = _("It waits at the node {node}, which its graph no longer has.", node=node)
    return Stuck(join([gone, _("Put the old graph back and retry, or replay it from an earlier step.")], " "))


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


def led_to(writes: Sequence[PendingWrite]) -> Iterator[str]:
    """The nodes to which a task passed on, by an edge, a router, a `Command` or a `Send`."""
    for _task, channel, value in writes:
        if channel.startswith(("branch:to:", "join:")):
            yield channel.rpartition(":")[2]
        elif channel == TASKS:
            yield value.node


def keep_ids_above(checkpoint_id: str) -> None:
    """The highest id counts as the latest, and ids come from the clock, which can be set back."""
    ids: Any = checkpoint_ids
    ids._last_v6_timestamp = max(ids.UUID(checkpoint_id).time, ids._last_v6_timestamp or 0)


def allowed_types(graph: Any) -> set[tuple[str, ...]]:
    """The classes that its checkpoints may hold. One compiled before `apply` doesn't list them."""
    if graph._serde_allowlist is None and hasattr(graph, "builder"):
        graph = graph.builder.compile()
    return set(graph._serde_allowlist or _serde.build_serde_allowlist(channels=graph.channels))


async def change_state(
    level: Any, checkpointer: Any, at: types.StateSnapshot, change: object, router: str | None, marks: object
) -> None:
    """`update_state` on a graph or subgraph. With no router to choose again, what was due stays due.

    LangGraph's own would drop whatever `Command(goto=…)` or a second node had led to.
    """
    where = at.config["configurable"]
    config = {"configurable": {**where, CONFIG_KEY_CHECKPOINTER: checkpointer}, "metadata": marks}
    keep_ids_above(where["checkpoint_id"])
    if not (author := router):
        author = next(name for name in level.nodes if name != START)
        node, level = level.nodes[author], copy.copy(level)
        level.nodes = level.nodes | {author: node.copy({"writers": node.writers[:1]})}  # without its edges
        sent = (await checkpointer.aget_tuple(at.config)).checkpoint["channel_values"].get(TASKS, [])
        due = [task.name for task in at.tasks if task.path[0] == PULL]
        change = types.Command(update=change, goto=[*due, *sent])
    await level.aupdate_state(config, change, author)


# Answers

watcher: ContextVar[Watch | None] = ContextVar("watcher", default=None)
_watch_lock = threading.Lock()  # nodes ask from many threads


def _interrupt(value: object, *, response_schema: object = None) -> object:
    return _watched_interrupt(value, response_schema)


def _answered(watch: Watch, task: str) -> list[str]:
    """The ids of a task's answers. LangGraph numbers its questions by how many it has."""
    return list(takewhile(watch.answers.__contains__, (types._interrupt_id(task, n) for n in count())))


def _next_in_attempt(watch: Watch, config: dict[str, Any]) -> int:
    """Counts from 0 in each attempt at a task."""
    if not (number := config[CONFIG_KEY_SCRATCHPAD].interrupt_counter()):
        watch.start_again(config[CONFIG_KEY_CHECKPOINT_NS])
    return int(number)


# The task that runs the current tool, and the names of the nodes and tools down to it.
_in_tool: ContextVar[tuple[str, list[str]]] = ContextVar("in_tool")


def _place(task: str) -> list[str]:
    outer_task, outer = _in_tool.get(("", []))
    levels = (level.partition(":") for level in task.removeprefix(outer_task).split("|"))
    return [*outer, *(name for name, colon, _id in levels if colon and name != TOOL_CALL)]


@contextmanager
def _naming_the_tool(node: Any, given: Any, config: Any) -> Iterator[None]:
    """LangGraph doesn't record which tool an `interrupt()` came from."""
    task = config.get("configurable", {}).get(CONFIG_KEY_CHECKPOINT_NS, "")
    names = [call["name"] for call in node._parse_input(given)[0][:1]] if watcher.get() else []
    with _in_tool.set((task, [*_place(task), *names])):
        yield


def _watched_interrupt(value: object, response_schema: Any) -> object:
    """LangGraph hands an answer to whichever call comes next, whatever that one asks about."""
    if not (watch := watcher.get()):
        return _stock_interrupt(value, response_schema=response_schema)
    config = get_config()["configurable"]
    task = config[CONFIG_KEY_CHECKPOINT_NS]
    node, _bar, name = task.rpartition("|")
    own = _answered(watch, task)
    # A thread that began to wait under 0.1.0 was asked in the name of the whole ToolNode.
    inherited = _answered(watch, node) if name.startswith(f"{TOOL_CALL}:") else []
    new_id = types._interrupt_id(task, len(own))
    watch.places[new_id] = _place(task)
    if not own and not inherited:
        return _stock_interrupt(value, response_schema=response_schema)

    serde = config[CONFIG_KEY_CHECKPOINTER].serde
    as_shown = serde.loads_typed(serde.dumps_typed(value))  # a card is made from the checkpoint's copy
    adapter = None if isinstance(response_schema, dict | None) else TypeAdapter(response_schema)
    with _watch_lock:
        _next_in_attempt(watch, config)
        if not (key := watch.take(task, [*inherited, *own], as_shown)):
            watch.asked[new_id] = (fingerprints(as_shown), own)
    if key:
        answer = copy.deepcopy(watch.answers[key].value)
        try:
            return adapter.validate_python(answer) if adapter else answer
        except ValidationError as error:
            watch.unfit[key] = problem(error)
    schema = adapter.json_schema() if adapter else response_schema
    raise GraphInterrupt((types.Interrupt(value, new_id, response_schema=schema),))


# Tool calls. Those of a ToolNode share a task, so each would run again whenever a sibling is answered.
# Here each is a task of its own, like a `@task`, with its own questions and its own saved result.


def _tools(self: Any, input: Any, config: Any, runtime: Any) -> Any:
    return _run_calls(self, input, config, runtime)


async def _async_tools(self: Any, input: Any, config: Any, runtime: Any) -> Any:
    return await _await_calls(self, input, config, runtime)


def _run_calls(node: Any, given: Any, config: Any, runtime: Any) -> Any:
    if not (calls := _ToolCalls.of(node, given, config)):
        with _naming_the_tool(node, given, config):
            return _stock_tools(node, given, config, runtime)

    def run(alone: Any) -> object:
        with calls.as_part_of_the_node(), _naming_the_tool(alone, given, get_config()):
            return calls.saved(_stock_tools(alone, given, get_config(), get_runtime()))

    for started in calls.start(run):
        concurrent.futures.wait(started)
    return calls.outcome()


async def _await_calls(node: Any, given: Any, config: Any, runtime: Any) -> Any:
    if not (calls := _ToolCalls.of(node, given, config)):
        with _naming_the_tool(node, given, config):
            return await _stock_async_tools(node, given, config, runtime)

    async def run(alone: Any) -> object:
        with calls.as_part_of_the_node(), _naming_the_tool(alone, given, get_config()):
            return calls.saved(await _stock_async_tools(alone, given, get_config(), get_runtime()))

    for started in calls.start(run):
        await asyncio.gather(*started, return_exceptions=True)
    return calls.outcome()


class _ToolCalls:
    @classmethod
    def of(cls, node: Any, given: Any, config: Any) -> _ToolCalls | None:
        if (watch := watcher.get()) and CONFIG_KEY_CALL in config.get("configurable", {}):
            calls, kind = node._parse_input(given)
            return cls(watch, node, calls, kind, config) if len(calls) > 1 else None
        return None

    def __init__(self, watch: Watch, node: Any, calls: list[Any], kind: str, config: Any) -> None:
        self._watch, self._node, self._calls, self._kind, self._config = watch, node, calls, kind, config
        self._task: str = config["configurable"][CONFIG_KEY_CHECKPOINT_NS]
        self._futures: list[Any] = []
        # The node holds one of the graph's `max_concurrency` places, and its calls mustn't queue for that.
        self._executor = copy.copy(config["configurable"][CONFIG_KEY_CALL].keywords["submit"]().__self__)
        self._executor.semaphore = None
        self._executor.executor = concurrent.futures.ThreadPoolExecutor(TOOL_THREAD_LIMIT, "tool")

    def start(self, run: Any) -> Iterator[list[Any]]:
        """Yields the futures to wait for before more are started."""
        run.__name__ = TOOL_CALL
        with _watch_lock:
            numbers = [_next_in_attempt(self._watch, self._config["configurable"]) for _call in self._calls]
            # An inherited answer goes to one call only, so they take turns and say which they had.
            in_turn = set(_answered(self._watch, self._task)) - self._watch.taken.keys()
        at_once = 1 if in_turn else self._config.get("max_concurrency") or len(self._calls)
        for first in range(0, len(self._calls), at_once):
            batch = range(first, len(self._calls))[:at_once]
            started = [self._start(run, self._calls[index], numbers[index]) for index in batch]
            self._futures += started
            yield started
            with _watch_lock:
                for future in started:
                    if not future.exception():
                        self._watch.taken |= future.result()["taken"]

    def _start(self, run: Any, call: Any, number: int) -> Any:
        alone = copy.copy(self._node)
        alone._parse_input = lambda given: ([call], self._kind)
        alone._combine_tool_outputs = lambda outputs, kind: outputs[0]
        submit = self._config["configurable"][CONFIG_KEY_CALL]
        schedule = submit.keywords["schedule_task"]
        return submit(
            run,
            ((alone,), {}),
            callbacks=self._config.get("callbacks"),
            submit=lambda: self._executor.submit,
            # LangGraph's own numbers go on rising over a RetryPolicy's attempts, which would make new tasks.
            schedule_task=lambda parent, _number, task: schedule(parent, -1 - number, task),
        )

    @contextmanager
    def as_part_of_the_node(self) -> Iterator[None]:
        """A command that a tool's subgraph sends to its parent is meant for the node."""
        try:
            yield
        except ParentCommand as sent:
            if sent.args[0].graph == get_config()["configurable"][CONFIG_KEY_CHECKPOINT_NS]:
                sent.args = (dataclasses.replace(sent.args[0], graph=self._task),)
            raise

    def saved(self, output: object) -> dict[str, object]:
        task = get_config()["configurable"][CONFIG_KEY_CHECKPOINT_NS]
        with _watch_lock:
            return {"output": output, "taken": {k: by for k, by in self._watch.taken.items() if by == task}}

    def outcome(self) -> Any:
        self._executor.executor.shutdown(wait=False)
        errors = [error for future in self._futures if (error := future.exception())]
        asked = [error for error in errors if isinstance(error, GraphInterrupt)]
        for error in errors:
            if not isinstance(error, GraphBubbleUp):
                raise error
        if asked:
            raise GraphInterrupt([question for error in asked for question in error.args[0]])
        outputs = [future.result()["output"] for future in self._futures]
        return self._node._combine_tool_outputs(outputs, self._kind)


# Stored values


class _DataClasses:
    """The classes that hold data. LangGraph's strict list has only those that the state's hints name."""

    def __init__(self, listed: set[tuple[str, ...]]) -> None:
        self._listed = listed

    def __contains__(self, name: tuple[str, str]) -> bool:
        if name in self._listed:
            return True
        try:  # the name comes from a sealed row, so we wrote it ourselves
            kind = getattr(importlib.import_module(name[0]), name[1])
        except ImportError, AttributeError:
            return False
        return isinstance(kind, type) and (
            issubclass(kind, Enum)
            or dataclasses.is_dataclass(kind)
            or any(hasattr(kind, mark) for mark in ("model_fields", "__fields__", "_fields"))
        )


def custom_serializer(listed: set[tuple[str, ...]], module: str) -> JsonPlusSerializer:
    """Gives a user's graph its values back as the classes that it made them with.

    A class from a graph's file is looked up in `module`, whatever that file was called when it was stored.
    """
    allowed: Any = _DataClasses(listed)
    stock = jsonplus._create_msgpack_ext_hook(allowed)

    def renamed(code: int, data: bytes) -> bytes:
        if FILE_MODULE.encode() not in data:
            return data
        inner = lambda code, data: ormsgpack.Ext(code, renamed(code, data))  # noqa: E731
        parts = ormsgpack.unpackb(data, ext_hook=inner, option=ormsgpack.OPT_NON_STR_KEYS)
        if code <= jsonplus.EXT_PYDANTIC_V2 and parts[0].startswith(FILE_MODULE):  # these begin with a class
            parts[0] = module
        return ormsgpack.packb(parts, option=ormsgpack.OPT_NON_STR_KEYS)

    return JsonPlusSerializer(__unpack_ext_hook__=lambda code, data: stock(code, renamed(code, data)))


def _unopened(code: int, data: bytes) -> object:
    if code == EXT_DELTA_SNAPSHOT:  # the PostgreSQL saver must see these for what they are
        return _DeltaSnapshot(ormsgpack.unpackb(data, ext_hook=_unopened, option=ormsgpack.OPT_NON_STR_KEYS))
    return ormsgpack.Ext(code, data)


# Keeps an object as its bytes, so that it can be copied without the flow that defines its class.
VERBATIM = JsonPlusSerializer(__unpack_ext_hook__=_unopened)
COPY = "__copy__"  # as the node of an update, makes a new branch with the same state
