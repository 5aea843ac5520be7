"""Functions that make a graph. As on LangGraph Server, one is called for each run."""

import annotationlib
import asyncio
import copy
import inspect
from collections.abc import AsyncIterator, Callable
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
    suppress,
)
from dataclasses import dataclass
from typing import Self, get_args, get_type_hints

from langchain_core.runnables import RunnableConfig
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from bot.config import CustomFlow as Entry
from bot.engine.core import Graph
from bot.engine.custom import surroundings
from flows import kit

type Factory = Callable[..., object]


def as_graph(made: object) -> Graph:
    graph = made.compile() if isinstance(made, StateGraph) else made
    if not isinstance(graph, Pregel):
        raise TypeError(f"it gives a {type(made).__name__}, not a StateGraph or compiled graph")
    return graph


class User(dict[str, object]):
    """LangGraph Server's user, whose fields are read as attributes or as keys."""

    def __getattr__(self, name: str) -> object:
        if name not in self:
            raise AttributeError(name)
        return self[name]


@dataclass(frozen=True)
class ServerRuntime:
    """Stands in for `langgraph_sdk.runtime.ServerRuntime`, whose own classes are private.

    It is always the one for a run, since functions often leave their tools, and so a node, out of the other.
    """

    user: User
    store: BaseStore
    context: object
    access_context: str = "threads.create_run"

    @property
    def execution_runtime(self) -> Self:
        return self

    def ensure_user(self) -> User:
        return self.user


def _runtime(
    factory: Factory, name: str, entry: Entry, config: RunnableConfig, store: BaseStore
) -> ServerRuntime:
    user_id, schema = config["configurable"][surroundings.USER], None
    with suppress(NameError):  # a hint that only type checkers import
        schema = next(iter(get_args(get_type_hints(factory).get(name))), None)
    user = User(identity=user_id, display_name=kit.requester().name, is_authenticated=True, permissions=[])
    return ServerRuntime(user, store, surroundings.context(schema, entry, user_id))


def _arguments(
    factory: Factory, entry: Entry, config: RunnableConfig, store: BaseStore
) -> inspect.BoundArguments:
    signature = inspect.signature(factory, annotation_format=annotationlib.Format.STRING)
    given = signature.bind_partial()
    for name, parameter in signature.parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if name == "runtime" or "ServerRuntime" in str(parameter.annotation):
            given.arguments[name] = _runtime(factory, name, entry, config, store)
        elif name.strip("_") in ("config", "") or "RunnableConfig" in str(parameter.annotation):
            given.arguments[name] = copy.deepcopy(config)
        elif parameter.default is parameter.empty:
            raise TypeError(f"it needs the argument {name}, but may only ask for `config` and `runtime`")
    return given


@asynccontextmanager
async def made(
    factory: Factory, entry: Entry, config: RunnableConfig, store: BaseStore
) -> AsyncIterator[Graph]:
    given = _arguments(factory, entry, config, store)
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


async def sample(factory: Factory, entry: Entry) -> Graph:
    """For the bot, which reads a graph's shape and runs none of its nodes."""
    nobody = surroundings.configured(entry, {"configurable": {"thread_id": "0", surroundings.USER: "0"}})
    async with made(factory, entry, nobody, InMemoryStore()) as graph:
        return graph
