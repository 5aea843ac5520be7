"""In a flow's process: turns what a graph raised into data for the bot."""

import dis
from collections.abc import Sequence

from bot.engine.core import Graph
from bot.engine.nodes.running import GraphOverLimit, is_hopeless
from bot.engine.nodes.wire import Failure
from flows.text import Part, Refusal

WORDS_LIMIT = 2000


def failure_of(error: BaseException, graph: Graph | None, begun: Sequence[str]) -> Failure:
    """`begun` are the nodes that this run has begun."""
    if isinstance(error, GraphOverLimit):
        return Failure("limit", error.text, nodes=error.nodes)
    if graph and isinstance(error, KeyError) and error.args:
        harmless = not begun or (len(begun) == 1 and _had_called_nothing(graph, begun[0], error))
        return Failure("hopeless", _cause(error), str(error.args[0])[:WORDS_LIMIT], harmless)
    return Failure("hopeless" if is_hopeless(error) else "passing", _cause(error))


def _cause(error: BaseException) -> Part:
    try:
        words = str(error)
    except Exception:  # such as a Stuck that was given something else than words
        return type(error).__name__
    if isinstance(error, Refusal):
        return error.text if len(words) <= WORDS_LIMIT else words[:WORDS_LIMIT]
    return f"{type(error).__name__}: {words}"[:WORDS_LIMIT].removesuffix(": ")


def _had_called_nothing(graph: Graph, node: str, error: BaseException) -> bool:
    """Only a node that failed before its first call is sure to have charged nobody."""
    bound = graph.nodes[node].bound if node in graph.nodes else None
    code = getattr(getattr(bound, "func", None) or getattr(bound, "afunc", None), "__code__", None)
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code is not code:
        trace = trace.tb_next
    if not trace or trace.tb_next:
        return False
    return not any(
        "JUMP_BACKWARD" in one.opname or ("CALL" in one.opname and one.offset <= trace.tb_lasti)
        for one in dis.get_instructions(trace.tb_frame.f_code)
    )
