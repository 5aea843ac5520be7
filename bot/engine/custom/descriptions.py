"""`[flows.NAME.nodes.NODE]` in signoff.toml: which node a description is for, and whether it can work."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from langgraph.pregel import Pregel

from bot.config import Node
from bot.engine.core import Flow, Graph
from bot.engine.values import clip, visible
from bot.findings import Findings
from bot.problems import SetupError

VALUE_LIMIT = 100


def at(flow: Flow, path: Sequence[str]) -> Node | None:
    """`review` names every node called that, and `desk/review` outranks it inside `desk`."""
    names = ("/".join(path[start:]) for start in range(len(path)))
    return next((flow.nodes[name] for name in names if name in flow.nodes), None)


def for_interrupt(flow: Flow, path: Sequence[str]) -> Node | None:
    """The description of its own node or tool, or else of the nearest one around it."""
    stops = {own for own, level in _nodes(flow.graph) if level and _has_breakpoint(level, own[-1])}
    around = (tuple(path[:end]) for end in range(len(path), 0, -1))
    return next(filter(None, (at(flow, outer) for outer in around if outer not in stops)), None)


def _nodes(graph: Graph, outer: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Graph | None]]:
    """Each node's path and its graph, and each tool's path."""
    for name, node in graph.nodes.items():
        if not name.startswith("__"):
            yield (path := (*outer, name)), graph
            yield from (((*path, tool), None) for tool in getattr(node.bound, "tools_by_name", ()))
            for inner in node.subgraphs:
                if isinstance(inner, Pregel):
                    yield from _nodes(inner, path)


def _has_breakpoint(level: Graph, node: str) -> bool:
    chosen = (level.interrupt_before_nodes, level.interrupt_after_nodes)
    return any(nodes == "*" or node in nodes for nodes in chosen)


def check(flow: Flow) -> None:
    known = list(_nodes(flow.graph))
    for name, node in flow.nodes.items():
        where, parts = f"flows.{flow.name}.nodes.{name}", tuple(name.split("/"))
        if not (named := [(path, level) for path, level in known if path[-len(parts) :] == parts]):
            names = ", ".join("/".join(path) for path, _level in known)
            raise SetupError(f"{where}: its graph has no such node or tool, only {names}")
        for path, level in named:
            if level and at(flow, path) is node and _has_breakpoint(level, path[-1]):
                _check_changes(where, node, level)


def _check_changes(where: str, node: Node, level: Graph) -> None:
    keys = [key for key in level.stream_channels_list if not key.startswith("_")]
    changes = {"approve": node.approve, "reject": node.reject}
    if node.takes_text:
        changes["template"] = node.state_template
    for setting, change in changes.items():
        if change is not None and not (isinstance(change, dict) and (not keys or change.keys() <= {*keys})):
            raise SetupError(
                f"{where}.{setting}: at a breakpoint an answer changes the state, "
                f"so this must be a table with some of these keys: {', '.join(keys)}"
            )


def spelt(value: Any) -> str:
    """As JSON, which tells true from "true"."""
    return clip(visible(json.dumps(value, ensure_ascii=False, default=str)), VALUE_LIMIT)


def report(findings: Findings, flow: Flow) -> None:
    for name, node in flow.nodes.items():
        told = node.model_dump(exclude_defaults=True).items()
        findings.ok("flows", f"/{flow.name} at {name}: {', '.join(f'{k} = {spelt(v)}' for k, v in told)}")
    no = "ends the thread" if flow.reject is None else f"sends {spelt(flow.reject)}"
    findings.ok(
        "flows",
        f"/{flow.name} at {'any other' if flow.nodes else 'a'} plain interrupt(): Approve sends "
        f"{spelt(flow.approve)}, and Reject {no}. [flows.{flow.name}.nodes.NODE] can describe other answers",
    )
