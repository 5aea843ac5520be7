"""Where a checkpoint leaves a graph: what comes next, and what must be answered first."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.pregel import Pregel
from langgraph.types import StateSnapshot

from bot.config import Node
from bot.engine.core import Flow, Graph
from bot.engine.custom import descriptions
from bot.engine.langgraph_patches import allowed_types, custom_serializer
from bot.store.checkpoints import Checkpointer
from bot.store.tables import Thread
from flows.kit import SEED
from flows.text import Text, _

INSIDE = "|"  # between a subgraph's node and a node in it, since no name can hold it
# How the keys of breakpoints' questions begin.
BEFORE, AFTER, PAUSE = "before:", "after:", "pause:"
# In the metadata of a checkpoint that an answer made: its question's key, and the nodes that were due.
ANSWERS, LETS_RUN = "signoff_answers", "signoff_lets_run"


@dataclass(frozen=True)
class Breakpoint:
    """A stop that `interrupt_before` or `interrupt_after` asks for."""

    key: str
    title: Text
    at: StateSnapshot
    level: Graph | None = None  # the graph or subgraph, while an answer can still change its state
    node: Node | None = None  # its description in signoff.toml

    @property
    def values(self) -> Any:
        return self.at.values


def _with_subgraphs(graph: Graph) -> list[Any]:
    return [graph, *(inner for _name, inner in graph.get_subgraphs(recurse=True))]


def outline(graph: Graph) -> set[str]:
    """What a reader of its checkpoints must know, or it could take a stop at a new node for the end."""
    return {
        repr(
            [
                sorted(part)
                for part in (g.nodes, g.channels, g.interrupt_before_nodes, g.interrupt_after_nodes)
            ]
        )
        for g in _with_subgraphs(graph)
        if isinstance(g, Pregel)
    }


def attach_checkpointer(flow: Flow, checkpointer: Checkpointer) -> None:
    """Makes the flow's `graph` and its `viewer`."""
    graph = flow.source.compile() if isinstance(flow.source, StateGraph) else copy.copy(flow.source)
    levels = _with_subgraphs(graph)
    for level in levels:
        level.debug = False  # it would print every state
    allowed = {kind for level in levels if isinstance(level, Pregel) for kind in allowed_types(level)}
    graph.checkpointer = flow.checkpointer = (
        checkpointer.with_serializer(custom_serializer(allowed, flow.module))
        if flow.is_custom
        else checkpointer.with_allowlist(allowed)
    )
    flow.graph, flow.viewer = graph, copy.copy(graph)
    flow.viewer.nodes = {name: copy.copy(node) for name, node in graph.nodes.items()}
    for node in flow.viewer.nodes.values():
        node.mapper = None


def config_for(thread: Thread, **configurable: str) -> RunnableConfig:
    # Checkpoints keep these in clear, so they are ids only.
    return {"configurable": {"thread_id": thread.id, SEED: thread.seed, **configurable}}


def checkpoint_id(state: StateSnapshot) -> str:
    return str(state.config["configurable"]["checkpoint_id"])


def source(state: StateSnapshot) -> str:
    """What made the checkpoint: an answer, or LangGraph's input, loop, update (a fork) or fork (a replay)."""
    marks = state.metadata or {}
    return "answer" if ANSWERS in marks else marks.get("source", "loop")


def step_of(state: StateSnapshot) -> int:
    return (state.metadata or {}).get("step", -1)


def planned(state: StateSnapshot) -> list[str]:
    """The nodes of the step that starts here, finished or not."""
    return list(dict.fromkeys(task.name for task in state.tasks))


def failed(state: StateSnapshot) -> list[str]:
    hurt = (task for task in state.tasks if task.error and "CancelledError" not in str(task.error))
    return list(dict.fromkeys(task.name for task in hurt))


async def latest(flow: Flow, thread: Thread) -> StateSnapshot:
    return await flow.run_graph_code(flow.viewer.aget_state(config_for(thread), subgraphs=True))


def _levels(graph: Graph, state: StateSnapshot, path: str = "") -> Iterator[tuple[Graph, StateSnapshot, str]]:
    """The graph and each subgraph that is under way."""
    yield graph, state, path
    for task in state.tasks:
        if isinstance(task.state, StateSnapshot) and task.state.created_at and task.name in state.next:
            yield from _levels(_subgraph(graph, task.name), task.state, path + task.name + INSIDE)


def _subgraph(graph: Graph, node: str) -> Any:
    return next(iter(graph.nodes[node].subgraphs), None)


def next_nodes(graph: Graph, state: StateSnapshot) -> str:
    """Such as "review\\nshipping|pack", one path to a line."""
    return "\n".join(sorted({path + node for _graph, at, path in _levels(graph, state) for node in at.next}))


def missing_node(graph: Graph, position: str) -> str | None:
    """A node that a thread was about to run, and that the graph no longer has."""
    for path in position.splitlines():
        level = graph
        for node in path.split(INSIDE):
            if level is None or node not in level.nodes:
                return _shown(path)
            level = _subgraph(level, node)
    return None


def _shown(path: str) -> str:
    return path.replace(INSIDE, "/")


async def breakpoints(flow: Flow, state: StateSnapshot) -> list[Breakpoint]:
    """Read from the checkpoint, since any resume runs straight past a breakpoint, even after a crash."""
    found = []
    for level, at, path in _levels(flow.graph, state):
        marks: Mapping[str, Any] = at.metadata or {}
        before = _among(level.interrupt_before_nodes, at.next)
        # A change may have led to another node than the one that was approved.
        if ANSWERS in marks and {*before} <= {*marks[LETS_RUN].split(INSIDE)}:
            found.append(Breakpoint(marks[ANSWERS], _("Go on?"), at))
            continue
        ran = await just_ran(flow, at) if level.interrupt_after_nodes else []
        after = _among(level.interrupt_after_nodes, ran)
        node = _description(flow, path, [*before, *after])
        if before:
            title = _("Run {node}?", node=_shown(path + ", ".join(before)))
            found.append(Breakpoint(BEFORE + checkpoint_id(at), title, at, level, node))
        elif after and (at.next or node):  # a described answer may yet lead somewhere
            title = _("Go on after {node}?", node=_shown(path + ", ".join(after)))
            found.append(Breakpoint(AFTER + checkpoint_id(at), title, at, level, node))
    return found


async def just_ran(flow: Flow, at: StateSnapshot) -> list[str]:
    """The nodes of the step that ended here. None did if it is a change of state."""
    if not at.parent_config or source(at) in ("update", "answer"):
        return []
    return planned(await flow.run_graph_code(flow.viewer.aget_state(at.parent_config)))


def _among(chosen: Any, nodes: Sequence[str]) -> list[str]:
    return [n for n in dict.fromkeys(nodes) if n != START and (chosen == "*" or n in chosen)]


def _description(flow: Flow, path: str, nodes: list[str]) -> Node | None:
    """One card covers all these nodes, so it is the requester's only if each of them is."""
    each = [descriptions.at(flow, (path + node).split(INSIDE)) for node in nodes]
    if (first := next(filter(None, each), None)) and not all(one and one.ask == "requester" for one in each):
        return first.model_copy(update={"ask": "approvers"})
    return first


async def pause(flow: Flow, thread: Thread, state: StateSnapshot) -> Breakpoint:
    """Stands for a breakpoint that no snapshot shows: one in a graph that a node makes or looks up."""
    newest = await anext(flow.checkpointer.alist({"configurable": {"thread_id": thread.id}}, limit=1))
    return Breakpoint(PAUSE + newest.checkpoint["id"], _("Go on?"), state)
