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
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import langsmith
from langchain_core.runnables import RunnableConfig

from bot.engine import langgraph_patches
from bot.engine.custom.binding import Watch
from bot.engine.custom.flow import CustomFlow
from bot.engine.custom.loading import load_flows
from bot.engine.langgraph_patches import NodeRun, node_guard, watcher
from bot.engine.node_threads import calls_returned, new_node_loop, node_calls, run_for_ever
from bot.engine.nodes import forks, limits, output, running, wire
from bot.engine.nodes.failures import failure_of
from bot.engine.nodes.relay import RelayCheckpointer
from bot.engine.position import attach_checkpointer, outline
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
        self.calls: dict[int, Future[wire.Packed | None]] = {}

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

    def new_call(self) -> tuple[int, Future[wire.Packed | None]]:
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

    def begin(self, node: NodeRun) -> Future[wire.Packed | None]:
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
        assert result
        return result


class Child:
    def __init__(self, link: Link, setup: wire.Setup) -> None:
        self._link, self._setup, self._entry = link, setup, setup.config.flows[setup.flow]
        self._loop = new_node_loop()  # one for all threads, since an asynchronous client belongs to one loop
        self._tasks: set[asyncio.Task[None]] = set()
        self._beating: asyncio.TimerHandle | None = None

    def run(self) -> None:
        # Not on the loop: a node that blocks it may be waiting for a subgraph's checkpoint.
        threading.Thread(target=self._listen, name="link", daemon=True).start()
        with suppress(Exception):  # each job then tries again, and reports the cause
            self._flow  # noqa: B018
        run_for_ever(self._loop)

    @cached_property
    def _flow(self) -> CustomFlow:
        config, name = self._setup.config, self._setup.flow
        (flow,) = load_flows(config.model_copy(update={"flows": {name: self._entry}}))
        assert isinstance(flow, CustomFlow)
        attach_checkpointer(flow, RelayCheckpointer())
        if outline(flow.graph) != self._setup.outline:
            raise Refusal(_("Its graph has changed since the bot started. Restart the bot."))
        return flow

    def _flow_for(self, job: Job) -> CustomFlow:
        """A context variable wouldn't do: LangGraph saves some results from callbacks, which have none."""
        flow = copy.copy(self._flow)
        assert isinstance(flow.checkpointer, RelayCheckpointer)
        flow.graph = copy.copy(flow.graph)
        flow.graph.checkpointer = flow.checkpointer.through(job.store)
        return flow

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
            flow = self._flow_for(job)
            graph, context = flow.graph, copy.copy(flow.given_context)
            watcher.set(invoke.watch)
            await running.call_graph(flow, invoke.given, self._limited(invoke.config), context)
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

    def _limited(self, config: RunnableConfig) -> RunnableConfig:
        """The budget counts the steps. LangGraph's own limit is for graphs that read `RemainingSteps`."""
        limit = self._entry.max_steps + 1
        own = (self._flow.graph.config or {}).get("recursion_limit", limit)
        return {**config, "recursion_limit": min(own, limit)}
