"""The bounds on a custom flow's work, and the words that name each."""

from collections import defaultdict

from bot.config import CustomFlow as Entry
from bot.engine.langgraph_patches import NodeRun
from bot.engine.nodes.running import GraphOverLimit
from flows.text import Text, _, join

MB = 2**20
STATES_PER_TURN = 16  # all the checkpoints between two questions may hold this many of the largest state


def _over(what: Text, key: str, nodes: str = "") -> GraphOverLimit:
    advice = _("Mend the graph, or raise {key} for this flow in signoff.toml.", key=key)
    return GraphOverLimit(join([what, advice], " "), nodes)


def too_slow(entry: Entry, nodes: str) -> GraphOverLimit:
    return _over(_("It ran past the time limit of {limit} s.", limit=f"{entry.timeout:g}"), "timeout", nodes)


def too_hungry(entry: Entry, nodes: str = "") -> GraphOverLimit:
    what = _("It ran out of memory, whose limit is {limit} MB.", limit=entry.max_memory_mb)
    return _over(what, "max_memory_mb", nodes)


def store_is_full(entry: Entry, nodes: str) -> GraphOverLimit:
    return _over(
        _("Its store has reached the limit of {limit} MB.", limit=entry.max_store_mb), "max_store_mb", nodes
    )


class Budget:
    """The steps and bytes that one run of a graph has used. Each method raises GraphOverLimit."""

    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self._steps: defaultdict[str, set[str]] = defaultdict(set)  # for the graph, and for each subgraph
        self._calls: defaultdict[str, int] = defaultdict(int)  # of a @task, under way
        self._stored = 0

    def begin(self, node: NodeRun) -> None:
        steps = self._steps[node.level]
        if not node.is_call:
            steps.add(node.step)
        elif not self._calls[node.level]:  # to LangGraph, an @entrypoint's endless loop is one step
            steps.add(f"call {len(steps)}")
        if len(steps) > (limit := self._entry.max_steps):
            what = _("It went past the limit of {limit} steps between two questions.", limit=limit)
            raise _over(what, "max_steps", node.name)
        self._calls[node.level] += node.is_call

    def end(self, node: NodeRun) -> None:
        self._calls[node.level] -= node.is_call

    def store(self, size: int) -> None:
        limit = self._entry.max_state_mb
        self._stored += size
        if size > limit * MB:
            raise _over(_("Its state grew past the size limit of {limit} MB.", limit=limit), "max_state_mb")
        if self._stored > (total := limit * STATES_PER_TURN) * MB:
            what = _("Its saved states went past the limit of {limit} MB between two questions.", limit=total)
            raise _over(what, "max_state_mb")
