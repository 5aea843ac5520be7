"""What can be told about a graph without running it: where its nodes lead, and which of them ask."""

import inspect
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.graph import START
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel
from langgraph.types import Command, interrupt

from bot.engine.core import Graph

LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
# Where runnables, partials, methods and decorated functions keep the code that they stand for.
WRAPPED = ("func", "afunc", "bound", "first", "middle", "last", "__func__", "__self__", "__wrapped__")


def nodes(graph: Graph) -> list[str]:
    return [node for node in graph.nodes if node != START]


def _code_names(code: CodeType) -> set[str]:
    inner = (name for const in code.co_consts if isinstance(const, CodeType) for name in _code_names(const))
    return {*code.co_names, *inner}


def _own(thing: Any) -> bool:
    """Whether it is the user's code, and not a library's."""
    module = thing if inspect.ismodule(thing) else sys.modules.get(str(getattr(thing, "__module__", "")))
    file = getattr(module, "__file__", None)
    return file is not None and not file.startswith(LIBRARIES)


def _referred_to(thing: Any, names: frozenset[str]) -> Iterator[Any]:
    """`names` are those in the code that led here, which say what it takes from a module."""
    if callable(thing) or isinstance(thing, Runnable):
        yield from (
            getattr(thing, part, None)
            for part in WRAPPED
            if hasattr(type(thing), part) or part in getattr(thing, "__dict__", ())
        )
    if isinstance(thing, dict | list | tuple):
        items = thing.values() if isinstance(thing, dict) else thing
        yield from (item for item in items if callable(item) or isinstance(item, Runnable))
    elif not _own(thing):
        return
    elif inspect.isfunction(thing):
        yield from inspect.getclosurevars(thing).nonlocals.values()
        yield from (thing.__globals__[name] for name in names & thing.__globals__.keys())
    elif inspect.ismodule(thing):
        yield from (vars(thing)[name] for name in names & vars(thing).keys())
    else:  # a class or an instance
        yield from (*getattr(thing, "__dict__", {}).values(), *getattr(thing, "__bases__", [type(thing)]))


def _reached(root: Any, *, into_graphs: bool) -> Iterator[tuple[Any, frozenset[str]]]:
    """All that `root` refers to, itself or by way of the user's code, each with the names in that code."""
    found: list[tuple[Any, frozenset[str]]] = [(root, frozenset())]
    seen = set()
    for thing, names in found:  # grows as it goes
        if inspect.isfunction(thing):
            names = frozenset(_code_names(thing.__code__))
        if (key := (id(thing), inspect.ismodule(thing) and names)) not in seen:
            seen.add(key)
            yield thing, names
            found += ((other, names) for other in _referred_to(thing, names))
            if into_graphs and isinstance(thing, Pregel):
                found += (
                    (part, names) for node in thing.nodes.values() for part in (node.bound, *node.writers)
                )


def picks_next(graph: Graph, node: str) -> bool:
    """Whether it routes with `Command(goto=…)`, which only running it can do."""
    spec = getattr(graph, "builder", None) and graph.builder.nodes.get(node)  # type: ignore[attr-defined]
    code = _reached(graph.nodes[node].bound, into_graphs=False)
    return bool(spec and spec.ends) or any(thing is Command or "Command" in names for thing, names in code)


def _targets(graph: Graph, node: str) -> list[str]:
    if not (builder := getattr(graph, "builder", None)):
        return []
    declared = list(builder.nodes[node].ends or ()) if node != START else []
    routers = builder.branches.get(node, {}).values()
    if any(not router.ends for router in routers) or (picks_next(graph, node) and not declared):
        return nodes(graph)  # it doesn't say where it may go
    joins = [*(([start], end) for start, end in builder.edges), *builder.waiting_edges]
    return [
        *sorted(end for starts, end in joins if node in starts),
        *(end for router in routers for end in router.ends.values()),
        *declared,
    ]


def reachable(graph: Graph, first: Iterable[str]) -> list[str]:
    """Every node that may run from these on, nearest first."""
    found = list(dict.fromkeys(first))
    for node in found:  # grows as it goes
        found += dict.fromkeys(
            end for end in _targets(graph, node) if end in graph.nodes and end not in found
        )
    return [node for node in found if node != START]


def certain(graph: Graph, first: Iterable[str]) -> set[str]:
    """These nodes, and those that follow them whatever the state."""
    edges = getattr(getattr(graph, "builder", None), "edges", ())
    found = list(first)
    for node in found:  # grows as it goes
        found += [end for start, end in edges if start == node and end not in found]
    return set(found)


def remembers(graph: Graph, node: str) -> bool:
    """Whether it runs a subgraph compiled with `checkpointer=True`, whose checkpoints don't branch."""
    code = _reached(graph.nodes[node].bound, into_graphs=True)
    return any(isinstance(thing, Pregel) and thing.checkpointer is True for thing, _names in code)


def may_ask(graph: Graph) -> bool:
    """Whether it can be seen to stop for a person."""
    return any(
        thing is interrupt
        or "interrupt" in names
        or isinstance(thing, ToolNode)  # any of an agent's tools might
        or (isinstance(thing, Pregel) and (thing.interrupt_before_nodes or thing.interrupt_after_nodes))
        for thing, names in _reached(graph, into_graphs=True)
    )
