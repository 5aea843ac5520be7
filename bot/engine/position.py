"""Where a checkpoint leaves a graph: what comes next, and what must be answered first."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.pregel import Pregel
from langgraph.types import StateSnapshot

from bot.engine.core import Flow, Graph
from bot.engine.langgraph_patches import allowed_types, custom_serializer
from bot.store.checkpoints import Checkpointer
from bot.store.tables import Thread
from flows.kit import SEED
from flows.text import Text, _

INSIDE = "|"  # between a subgraph's node and a node in it, since no name can hold it
# How the keys of breakpoints' questions begin.
BEFORE, AFTER, PAUSE = "before:", "after:", "pause:"


@dataclass(frozen=True)
class Breakpoint:
    """A stop that `interrupt_before` or `interrupt_after` asks for."""

    key: str
    title: Text
    values: Any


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
    """LangGraph's word for what made the checkpoint: input, loop, update (a fork) or fork (a replay)."""
    return (state.metadata or {}).get("source", "loop")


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
        if nodes := _among(level.interrupt_before_nodes, at.next):
            title = _("Run {node}?", node=_shown(path + nodes))
            found.append(Breakpoint(BEFORE + checkpoint_id(at), title, at.values))
        elif level.interrupt_after_nodes and at.parent_config and at.next and source(at) != "update":
            before = await flow.run_graph_code(flow.viewer.aget_state(at.parent_config))
            if nodes := _among(level.interrupt_after_nodes, planned(before)):
                title = _("Go on after {node}?", node=_shown(path + nodes))
                found.append(Breakpoint(AFTER + checkpoint_id(at), title, at.values))
    return found


def _among(chosen: Any, nodes: Sequence[str]) -> str:
    return ", ".join(n for n in dict.fromkeys(nodes) if n != START and (chosen == "*" or n in chosen))


async def pause(flow: Flow, thread: Thread, state: StateSnapshot) -> Breakpoint:
    """Stands for a breakpoint that no snapshot shows: one in a graph that a node makes or looks up."""
    newest = await anext(flow.checkpointer.alist({"configurable": {"thread_id": thread.id}}, limit=1))
    return Breakpoint(PAUSE + newest.checkpoint["id"], _("Go on?"), state.values)
