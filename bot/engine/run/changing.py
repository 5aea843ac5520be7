"""Makes the change of state with which a breakpoint was answered.

The change is a checkpoint of its own, which names the question. So it is there whole or not at all, and
after a crash `position.breakpoints` can tell that it was made.
"""

import copy
from typing import Any

from langgraph.channels import LastValue

from bot.engine import position
from bot.engine.core import Flow
from bot.engine.custom.inputs import check_fields, fields_of
from bot.engine.langgraph_patches import change_state
from bot.engine.position import Breakpoint


def checked(flow: Flow, stop: Breakpoint, change: dict[str, Any]) -> dict[str, Any]:
    """The values as their keys' types, or a Refusal. A reducer may take another type than it holds."""
    assert stop.level
    inner = copy.copy(flow)
    inner.graph = stop.level
    hints = fields_of(inner, "state_schema")
    plain = hints.keys() & {key for key in change if isinstance(stop.level.channels.get(key), LastValue)}
    return change | check_fields({key: change[key] for key in plain}, hints)


async def apply(flow: Flow, stop: Breakpoint, change: dict[str, Any]) -> None:
    assert stop.level
    if "__root__" in stop.level.channels and isinstance(stop.values, dict):
        change = stop.values | change  # a state that is a bare dict is replaced whole
    marks = {position.ANSWERS: stop.key, position.LETS_RUN: position.INSIDE.join(stop.at.next)}
    author = await _router(flow, stop)
    await flow.run_graph_code(change_state(stop.level, flow.checkpointer, stop.at, change, author, marks))


async def _router(flow: Flow, stop: Breakpoint) -> str | None:
    """The node whose conditional edge led here. As under `update_state`, it chooses again."""
    builder: Any = getattr(stop.level, "builder", None)
    match await position.just_ran(flow, stop.at):
        case [node] if builder.branches.get(node) and not getattr(builder.nodes.get(node), "ends", None):
            return node
    return None
