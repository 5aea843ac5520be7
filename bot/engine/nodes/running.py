"""Running a graph's nodes, in whichever process: what stops them, and which failures no retry can help."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import Future

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.types import Command

from bot.engine.core import Flow, Run
from bot.engine.custom.inputs import graph_input
from bot.engine.langgraph_patches import NodeRun, Refused, node_guard
from bot.engine.position import config_for
from bot.store.checkpoints import Unstorable
from flows.kit import Stuck
from flows.text import Text

# The request's fields, an answer, or nothing, to go on from the checkpoint.
type Given = Mapping[str, object] | Command[str] | None

# A retry would only repeat the node's effects, and fail in the same way.
HOPELESS = (
    *(Stuck, Unstorable, GraphRecursionError, InvalidUpdateError),
    *(TypeError, LookupError, AttributeError, NameError, ImportError, SyntaxError),
    *(AssertionError, ArithmeticError, NotImplementedError, RecursionError),
)


class Stopped(Exception):
    """The thread is being cancelled, so no further node may begin."""


class GraphOverLimit(Stuck):
    def __init__(self, text: Text, nodes: str = "") -> None:
        super().__init__(text)
        self.nodes = nodes


def is_hopeless(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return any(map(is_hopeless, error.exceptions))
    return isinstance(error, HOPELESS)


async def call_graph(flow: Flow, given: Given, config: RunnableConfig, context: object) -> None:
    start = graph_input(flow, given) if isinstance(given, Mapping) else given
    try:
        # The default stream mode writes the interrupts into a state that is a bare dict.
        await flow.graph.ainvoke(start, config, context=context, durability="sync", stream_mode="custom")
    except Refused as refused:
        raise refused.cause from None


async def check_may_go_on(run: Run) -> None:
    """Asks the database before each node, since a cancel may have come through another worker."""
    if (await run.current()).stop:
        raise Stopped


class _Brake:
    def __init__(self, run: Run) -> None:
        self._run, self._loop = run, asyncio.get_running_loop()

    def begin(self, node: NodeRun) -> Future[None]:
        return asyncio.run_coroutine_threadsafe(check_may_go_on(self._run), self._loop)

    def end(self, node: NodeRun, error: BaseException | None) -> None:
        pass


async def run_here(run: Run, flow: Flow, given: Given) -> None:
    """For the built-in flows, whose nodes are ours and bound their own work."""
    node_guard.set(_Brake(run))
    await call_graph(flow, given, config_for(run.thread), flow.context(run))
