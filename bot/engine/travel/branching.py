"""Makes a new branch of a thread's checkpoints: for real, or as a rehearsal in memory."""

import copy
from collections.abc import Collection
from typing import Any

from langgraph.channels import DeltaChannel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import InvalidUpdateError
from langgraph.graph import START
from langgraph.types import StateSnapshot

from bot.engine import position
from bot.engine.core import Engine, Flow, Graph
from bot.engine.custom.inputs import check_fields, fields_of
from bot.engine.langgraph_patches import COPY
from bot.engine.travel import shape
from bot.engine.values import clip, visible
from bot.store.tables import Thread
from flows.text import Refusal, _, join

ERROR_LIMIT = 300


async def waiting_input(flow: Flow, graph: Graph, config: Any) -> dict[str, Any]:
    """At a turn's first checkpoint, its input isn't in the state yet."""
    assert isinstance(graph.checkpointer, BaseCheckpointSaver)
    saved = await graph.checkpointer.aget_tuple(config) if not flow.restarts else None
    given = saved and saved.checkpoint["channel_values"].get(START)
    return given if isinstance(given, dict) else {}


async def branch_off(
    flow: Flow, graph: Graph, config: Any, changes: dict[str, Any], as_node: str | None
) -> None:
    if changes or as_node:
        checked = check_fields(changes, fields_of(flow, "state_schema") | fields_of(flow))
        checked = await waiting_input(flow, graph, config) | checked
        await flow.run_graph_code(graph.aupdate_state(config, checked, as_node))
    else:
        await graph.aupdate_state(config, None, COPY)


def _ambiguous(nodes: list[str]) -> Refusal:
    return Refusal(
        _(
            "It is ambiguous which node makes this change. Add {form} with one of: {nodes}.",
            form="as=NODE",
            nodes=join(nodes, ", "),
        )
    )


def author(graph: Graph, ran: list[str], jumping: Collection[str]) -> str | None:
    """The node in whose name a change is made, so that its edges decide afresh what comes next."""
    if len(ran) > 1:  # LangGraph would pick one at random, and drop what follows the others
        raise _ambiguous(ran)
    if ran and shape.picks_next(graph, ran[0], jumping):
        raise Refusal(
            _(
                "{node} itself picks what runs next. Fork from the step before it, or add {form}.",
                node=ran[0],
                form="as=NODE",
            )
        )
    return next(iter(ran), None)


async def rehearse(
    flow: Flow, start: StateSnapshot, changes: dict[str, Any], as_node: str | None
) -> StateSnapshot:
    """Runs edges and reducers, but no node."""
    if not (saved := await flow.checkpointer.aget_tuple(start.config)):
        thread_id = start.config["configurable"]["thread_id"]
        raise Refusal(_("The checkpoints of {thread} were purged.", thread=thread_id))
    for key, channel in flow.graph.channels.items():
        if isinstance(channel, DeltaChannel) and key in start.values:  # its value lies in earlier checkpoints
            saved.checkpoint["channel_values"][key] = start.values[key]
    scratch = copy.copy(flow.viewer)
    scratch.checkpointer = memory = InMemorySaver(serde=flow.checkpointer.serde)
    memory.with_allowlist = lambda extra_allowlist: memory  # type: ignore[method-assign]
    memory.get_next_version = flow.checkpointer.get_next_version  # type: ignore[method-assign]
    latest: Any = {"configurable": {"thread_id": "rehearsal", "checkpoint_ns": ""}}
    config = await memory.aput(latest, saved.checkpoint, saved.metadata, saved.checkpoint["channel_versions"])
    try:
        await branch_off(flow, scratch, config, changes, as_node)
        branch = await scratch.aget_state(latest)
    except Refusal:
        raise
    except Exception as error:
        if isinstance(error, InvalidUpdateError) and "Ambiguous" in str(error):
            raise _ambiguous(shape.nodes(flow.graph)) from None
        cause = clip(visible(repr(error)), ERROR_LIMIT)
        raise Refusal(_("The graph can't take that change: {error}", error=cause)) from None
    if not position.planned(branch):
        raise Refusal(_("Nothing would run after that. Pick an earlier step or node. Step -1 is the start."))
    return branch


async def refuse_if_remembered(engine: Engine, flow: Flow, thread: Thread, nodes: Collection[str]) -> None:
    """A subgraph compiled with `checkpointer=True` would hand back its old result, approval and all."""

    def namespaces() -> set[str]:
        saved = flow.checkpointer.list({"configurable": {"thread_id": thread.id}})
        return {one.config["configurable"]["checkpoint_ns"] for one in saved}

    for namespace in sorted(await engine.database.call(namespaces, write=False)):
        # Any other subgraph's has the id of its task after the node's name.
        if (node := namespace.partition(position.INSIDE)[0]) in nodes:
            raise Refusal(
                _(
                    "{node} keeps its own checkpoints, which can't be turned back. Pick a later step.",
                    node=node,
                )
            )
