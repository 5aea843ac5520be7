"""Functions that make a graph. As on LangGraph Server, one is called for each run."""

import annotationlib
import asyncio
import inspect
from collections.abc import AsyncIterator, Callable
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
)

from langchain_core.runnables import RunnableConfig
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from bot.engine.core import Graph

type Factory = Callable[..., object]


def as_graph(made: object) -> Graph:
    graph = made.compile() if isinstance(made, StateGraph) else made
    if not isinstance(graph, Pregel):
        raise TypeError(f"it gives a {type(made).__name__}, not a StateGraph or compiled graph")
    return graph


def _arguments(factory: Factory, config: RunnableConfig) -> inspect.BoundArguments:
    signature = inspect.signature(factory, annotation_format=annotationlib.Format.STRING)
    given = signature.bind_partial()
    for name, parameter in signature.parameters.items():
        is_many = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if name.strip("_") in ("config", "") or "RunnableConfig" in str(parameter.annotation):
            if not is_many:
                given.arguments[name] = config
        elif parameter.default is parameter.empty and not is_many:
            raise TypeError(f"it needs the argument {name}, but a function may only ask for `config`")
    return given


@asynccontextmanager
async def made(factory: Factory, config: RunnableConfig) -> AsyncIterator[Graph]:
    given = _arguments(factory, config)
    async with AsyncExitStack() as stack:
        # On a thread, since a plain function may block, or call `asyncio.run`.
        result = await asyncio.to_thread(factory, *given.args, **given.kwargs)
        if inspect.isawaitable(result):
            result = await result
        if isinstance(result, AbstractAsyncContextManager):
            result = await stack.enter_async_context(result)
        elif isinstance(result, AbstractContextManager):
            result = stack.enter_context(result)
        yield as_graph(result)


async def sample(factory: Factory, config: RunnableConfig) -> Graph:
    """For the bot, which reads a graph's shape and runs none of its nodes."""
    async with made(factory, config) as graph:
        return graph
