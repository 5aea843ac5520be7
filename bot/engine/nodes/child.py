"""Inside a custom flow's process: loads the graph, and runs it for each thread that the bot hands over."""

import asyncio
import copy
import itertools
import logging
import os
import pickle
import socket
import sys
import threading
import time
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from pathlib import Path

import langsmith
from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel

from bot.engine import langgraph_patches
from bot.engine.core import Graph
from bot.engine.custom import environment, factories, loading, surroundings
from bot.engine.custom.binding import Watch
from bot.engine.custom.factories import Factory
from bot.engine.custom.flow import CustomFlow
from bot.engine.custom.memory import Find, Get, Kept, Put
from bot.engine.langgraph_patches import NodeRun, node_guard, watcher
from bot.engine.node_threads import calls_returned, new_node_loop, node_calls, run_for_ever
from bot.engine.nodes import forks, limits, output, running, wire
from bot.engine.nodes.failures import failure_of
from bot.engine.nodes.relay import RelayCheckpointer
from bot.engine.nodes.store import RelayStore
from bot.engine.position import attach_checkpointer, outline
from flows import kit
from flows.kit import Stuck
from flows.text import Refusal, _

log = logging.getLogger(__name__)


def main() -> None:
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    forks.serve(requests, live)


def live(connection: socket.socket, printed: socket.socket) -> None:
    output.send_to(printed)
    link = Link(connection)
    link.send(wire.Born(os.getpid()))
    setup = link.receive()
    assert isinstance(setup, wire.Setup)
    os.chdir(setup.folder)
    os.environ.clear()
    os.environ.update(setup.environment)
    sys.path[:] = setup.path
    langgraph_patches.apply()
    langsmith.configure(enabled=False)
    os.nice(10)  # a node that spins must leave the processor to payments
    with suppress(OSError):  # if the machine runs out of memory, Linux then kills this and not the bot
        Path("/proc/self/oom_score_adj").write_text("1000")
    Child(link, setup).run()


class Link:
    """The connection to the bot, for use from any thread."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._incoming = connection, connection.makefile("rb")
        self._sending = threading.Lock()
        self._numbers = itertools.count()
        self.calls: dict[int, Future[wire.Answer]] = {}

    def send(self, report: wire.Report) -> None:
        data = wire.frame(report)
        with self._sending:
            self._connection.sendall(data)

    def receive(self) -> object:
        (size,) = wire.LENGTH.unpack(self._incoming.read(wire.LENGTH.size))
        return pickle.loads(self._incoming.read(size))

    def close(self) -> None:
        self._incoming.close()
        self._connection.close()

    def new_call(self) -> tuple[int, Future[wire.Answer]]:
        reply = self.calls[number := next(self._numbers)] = Future()
        reply.set_running_or_notify_cancel()  # so that it can't be cancelled under the reply
        return number, reply


class Job:
    """One run of the graph, for one thread."""

    def __init__(self, link: Link, number: int, budget: limits.Budget) -> None:
        self._link, self._number, self._budget = link, number, budget
        self._counting = threading.Lock()
        self.begun: list[str] = []
        self.over: running.GraphOverLimit | None = None  # kept, since a node may catch it
        self.hopeless: BaseException | None = None  # LangGraph raises only one of parallel nodes' errors

    def begin(self, node: NodeRun) -> Future[wire.Answer]:
        with self._counting:
            try:
                self._budget.begin(node)
            except running.GraphOverLimit as error:
                self.over = self.over or error
        if self.over:
            raise self.over
        self.begun.append(node.name)
        call, reply = self._link.new_call()
        self._link.send(wire.NodeBegins(self._number, call, node.name))
        return reply

    def end(self, node: NodeRun, error: BaseException | None) -> None:
        with self._counting:
            self._budget.end(node)
        if error and not node.level and not node.is_call and running.is_hopeless(error):
            self.hopeless = error
        self._link.send(wire.NodeEnded(self._number, node.name))

    def store(self, method: wire.CheckpointCall, arguments: wire.Packed) -> wire.Packed:
        with self._counting:
            try:
                self._budget.store(len(arguments[1]))
            except running.GraphOverLimit as error:
                self.over = self.over or error
                raise
        call, reply = self._link.new_call()
        self._link.send(wire.Store(self._number, call, method, arguments))
        result = reply.result()
        assert isinstance(result, tuple)
        return result

    def remember(self, request: Get | Find | Put) -> list[Kept]:
        call, reply = self._link.new_call()
        self._link.send(wire.Remember(self._number, call, request))
        result = reply.result()
        assert isinstance(result, list)
        return result


def _tied_to(job: Job, shared: CustomFlow) -> CustomFlow:
    """A context variable wouldn't do: LangGraph saves some results from callbacks, which have none."""
    flow = copy.copy(shared)
    assert isinstance(flow.checkpointer, RelayCheckpointer)
    flow.graph = copy.copy(flow.graph)
    flow.graph.checkpointer = flow.checkpointer.through(job.store)
    if flow.graph.store is None:
        flow.graph.store = RelayStore(job.remember, flow.checkpointer.serde)
    return flow


class Child:
    def __init__(self, link: Link, setup: wire.Setup) -> None:
        self._link, self._setup, self._entry = link, setup, setup.config.flows[setup.flow]
        self._loop = new_node_loop()  # one for all threads, since an asynchronous client belongs to one loop
        self._checkpointer = RelayCheckpointer()
        self._tasks: set[asyncio.Task[None]] = set()
        self._beating: asyncio.TimerHandle | None = None

    def run(self) -> None:
        # Not on the loop: a node that blocks it may be waiting for a subgraph's checkpoint.
        threading.Thread(target=self._listen, name="link", daemon=True).start()
        with suppress(Exception):  # each job then tries again, and reports the cause
            self._source  # noqa: B018
        run_for_ever(self._loop)

    @cached_property
    def _source(self) -> tuple[str, CustomFlow | Factory]:
        module, source = loading.find_source(self._setup.flow, self._setup.config)
        self._drop_secrets()
        changed = Refusal(_("Its graph has changed since the bot started. Restart the bot."))
        return module, self._as_flow(module, source, changed) if isinstance(source, Pregel) else source

    def _as_flow(self, module: str, graph: Graph, if_unlike: Refusal) -> CustomFlow:
        flow = loading.flow_of(self._setup.flow, self._entry, module, graph)
        attach_checkpointer(flow, self._checkpointer)
        if outline(flow.graph) != self._setup.outline:
            raise if_unlike
        return flow

    @asynccontextmanager
    async def _flow_for(self, job: Job, config: RunnableConfig) -> AsyncIterator[CustomFlow]:
        module, source = self._source
        if isinstance(source, CustomFlow):
            yield _tied_to(job, source)
            return
        unlike = _(
            "Its function made a graph with other nodes or keys than at the bot's start. "
            "Restart the bot, or give each shape a flow of its own."
        )
        store = RelayStore(job.remember, langgraph_patches.custom_serializer(set(), module))
        async with factories.made(source, self._entry, config, store) as graph:
            self._drop_secrets()
            yield _tied_to(job, self._as_flow(module, graph, Stuck(unlike)))

    def _listen(self) -> None:
        try:
            while True:
                match self._link.receive():
                    case wire.Invoke() as invoke:
                        self._loop.call_soon_threadsafe(self._start, invoke)
                    case wire.Reply(call, refused=True):
                        self._link.calls.pop(call).set_exception(running.Stopped())
                    case wire.Reply(call, result):
                        self._link.calls.pop(call).set_result(result)
        finally:
            self._end()

    def _drop_secrets(self) -> None:
        environment.drop_secrets()

    def _end(self) -> None:
        forks.kill(os.getpid())

    def _start(self, invoke: wire.Invoke) -> None:
        self._tasks.add(task := self._loop.create_task(self._do(invoke)))
        task.add_done_callback(self._tasks.discard)
        if not self._beating:
            self._beat()

    def _beat(self) -> None:
        self._link.send(wire.Beat(time.monotonic()))
        self._beating = self._loop.call_later(wire.BEAT_S, self._beat) if self._tasks else None

    async def _do(self, invoke: wire.Invoke) -> None:
        job = Job(self._link, invoke.job, limits.Budget(self._entry))
        node_guard.set(job)
        node_calls.set(set())
        graph = None
        result: Watch | wire.Failure
        try:
            kit.people.set(invoke.people)
            config = surroundings.configured(self._entry, invoke.config)
            async with self._flow_for(job, config) as flow:
                graph = flow.graph
                context = surroundings.context(
                    graph.context_schema, self._entry, config["configurable"][surroundings.USER]
                )
                watcher.set(invoke.watch)
                await running.call_graph(flow, invoke.given, self._limited(graph, config), context)
            if job.over:
                raise job.over
            result = invoke.watch
        except MemoryError:
            result = failure_of(limits.too_hungry(self._entry), graph, job.begun)
        except BaseException as raised:
            error = job.over or job.hopeless or raised
            result = failure_of(error, graph, job.begun)
            if not isinstance(error, Refusal | running.Stopped):
                log.warning(
                    "%s: its graph raised", invoke.config["configurable"]["thread_id"], exc_info=error
                )
        await calls_returned()  # so that the next attempt can't run beside a node of this one
        with suppress(Exception):
            sys.stdout.flush()  # this process ends by being killed
        self._link.send(wire.Done(invoke.job, result))

    def _limited(self, graph: Graph, config: RunnableConfig) -> RunnableConfig:
        """The budget counts the steps. LangGraph's own limit is for graphs that read `RemainingSteps`."""
        limit = self._entry.max_steps + 1
        own = (graph.config or {}).get("recursion_limit", limit)
        return {**config, "recursion_limit": min(own, limit)}
