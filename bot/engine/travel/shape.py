"""Where a graph's nodes lead: by what it declares, and by what one of its threads was seen to do."""

from collections.abc import Collection, Iterable

from langgraph.graph import START
from langgraph.types import StateSnapshot

from bot.engine import position
from bot.engine.core import Graph
from bot.engine.travel import history


def nodes(graph: Graph) -> list[str]:
    return [node for node in graph.nodes if node != START]


def _destinations(graph: Graph, node: str) -> list[str]:
    """Those that it declares for `Command(goto=…)`."""
    builder = getattr(graph, "builder", None)
    return list(builder.nodes[node].ends or ()) if builder and node in builder.nodes else []


def _targets(graph: Graph, node: str) -> list[str]:
    if not (builder := getattr(graph, "builder", None)):
        return []
    routers = builder.branches.get(node, {}).values()
    if any(not router.ends for router in routers):
        return nodes(graph)  # it doesn't say where it may go
    joins = [*(([start], end) for start, end in builder.edges), *builder.waiting_edges]
    return [
        *sorted(end for starts, end in joins if node in starts),
        *(end for router in routers for end in router.ends.values()),
        *_destinations(graph, node),
    ]


def jumpers(graph: Graph, states: list[StateSnapshot]) -> set[str]:
    """The nodes that were followed by one to which nothing in the graph leads from them."""
    if not (builder := getattr(graph, "builder", None)):
        return set()
    deferred = {node for node, spec in builder.nodes.items() if spec.defer}
    found: set[str] = set()
    for ran, state in history.steps(states):
        if {*position.planned(state)} - deferred - {end for node in ran for end in _targets(graph, node)}:
            found.update(ran)
    return found - {START}


def picks_next(graph: Graph, node: str, jumping: Collection[str]) -> bool:
    """Whether it routes with `Command(goto=…)`, which only running it can do."""
    return node in jumping or bool(_destinations(graph, node))


def reachable(graph: Graph, first: Iterable[str], jumping: Collection[str]) -> list[str]:
    """Every node that may run from these on, nearest first."""
    found = list(dict.fromkeys(first))
    for node in found:  # grows as it goes
        ends = nodes(graph) if node in jumping else _targets(graph, node)
        found += dict.fromkeys(end for end in ends if end in graph.nodes and end not in found)
    return [node for node in found if node != START]


def certain(graph: Graph, first: Iterable[str]) -> set[str]:
    """These nodes, and those that follow them whatever the state."""
    edges = getattr(getattr(graph, "builder", None), "edges", ())
    found = list(first)
    for node in found:  # grows as it goes
        found += [end for start, end in edges if start == node and end not in found]
    return set(found)
