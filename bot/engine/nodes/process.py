"""A custom flow's process as the bot sees it. Unlike a thread, it can be measured and killed."""

import asyncio
import itertools
import logging
import os
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import psutil

from bot.config import Config
from bot.engine.core import Flow, Run
from bot.engine.custom import environment, memory, surroundings
from bot.engine.custom.binding import Watch
from bot.engine.langgraph_patches import VERBATIM
from bot.engine.nodes import forks, limits, output, relay, wire
from bot.engine.nodes.running import Given, GraphOverLimit, check_may_go_on
from bot.engine.position import config_for, outline
from bot.store.transaction import current_claim
from flows import kit
from flows.text import _, join

log = logging.getLogger(__name__)

LOOK_S = 0.05  # between looks at its memory and its clocks
IDLE_LOOK_S = 1
SILENCE_S = 5 * wire.BEAT_S  # then its event loop counts as blocked
LOAD_S = 120  # importing a graph isn't a node's time, and gets at least this long
LARGE_BYTES = limits.MB // 4
REST_FACTOR = 3  # a large checkpoint takes at most a quarter of the database's time


class Displaced(Exception):
    """Its process was killed, perhaps for another thread's fault. That is no attempt of this one's."""


class GraphFailed(Exception):
    """An error in the flow's process. Its words are the user's, and aren't masked yet."""

    def __init__(self, failure: wire.Failure) -> None:
        self.failure = failure


class Died(Exception):
    def __init__(self, nodes: str) -> None:
        self.nodes = nodes
        self.text = _("The process that ran it died. A node may have crashed it, or used up the memory.")


@dataclass
class _Job:
    run: Run
    deadline: float  # for the next node to begin or end
    bytes_before: int  # the process's memory when this job came
    done: asyncio.Future[Watch] = field(default_factory=asyncio.Future)
    has_begun: bool = False
    running: list[str] = field(default_factory=list)
    error: Exception | None = None  # ours, which outranks whatever the graph makes of it

    @property
    def nodes(self) -> str:
        return ", ".join(dict.fromkeys(self.running))


class FlowProcess:
    def __init__(self, flow: Flow, config: Config) -> None:
        self._flow, self._entry = flow.name, config.flows[flow.name]
        self._checkpointer = flow.checkpointer.with_serializer(VERBATIM)
        self._jobs: dict[int, _Job] = {}
        self._numbers = itertools.count()
        self._outgoing: asyncio.Queue[bytes] = asyncio.Queue()
        self._has_jobs = asyncio.Event()
        self._pid: int | None = None
        self._silent_since: float | None = None  # None while the bot is busy with what it last said
        self._is_killed = False
        self._relaying: asyncio.Task[None] | None = None
        self._send(
            wire.Setup(
                flow.name, outline(flow.graph), config, os.getcwd(), sys.path, environment.for_graphs(config)
            )
        )
        self._life = asyncio.create_task(self._live())

    @property
    def is_usable(self) -> bool:
        return not self._is_killed and not self._life.done()

    async def invoke(self, run: Run, given: Given, watch: Watch) -> Watch:
        """Returns or raises only once none of this thread's nodes is running."""
        job = _Job(run, time.monotonic() + max(self._entry.timeout, LOAD_S), self._resident_bytes())
        self._jobs[number := next(self._numbers)] = job
        self._has_jobs.set()
        config = config_for(run.thread, user_id=surroundings.user_of(run.thread))
        self._send(wire.Invoke(number, config, given, watch, kit.people.get()))
        return await job.done

    async def close(self) -> None:
        self._kill()
        if not self._pid:
            self._life.cancel()  # it will find its connection closed
        await asyncio.wait([self._life])
        if self._relaying:
            await asyncio.wait([self._relaying], timeout=output.BURST_S)
            self._relaying.cancel()  # a program that a node started may have outlived it

    def _send(self, message: wire.Setup | wire.Invoke | wire.Reply) -> None:
        self._outgoing.put_nowait(wire.frame(message))

    async def _live(self) -> None:
        try:
            connection, printed = forks.SERVER.fork()
            self._relaying = asyncio.create_task(output.relay(self._flow, printed))
            reader, writer = await asyncio.open_unix_connection(sock=connection)
            helpers = [asyncio.create_task(self._write(writer)), asyncio.create_task(self._watch())]
            try:
                # The connection ends when the process's last thread has.
                with suppress(asyncio.IncompleteReadError, ConnectionError):
                    await self._read(reader)
                self._pid = None
            finally:
                writer.close()
                for helper in helpers:
                    helper.cancel()
        except Exception:
            log.exception("the process of %s could not be served", self._flow)
        finally:
            self._condemn(lambda job: Died(job.nodes))
            for job in self._jobs.values():
                _finish(job, None)

    async def _write(self, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while True:
                writer.write(await self._outgoing.get())
                await writer.drain()

    async def _read(self, reader: asyncio.StreamReader) -> None:
        """One message at a time, so that a payment never queues behind more than one of a flow's writes."""
        while True:
            self._silent_since = time.monotonic()
            (size,) = wire.LENGTH.unpack(await reader.readexactly(wire.LENGTH.size))
            report = pickle.loads(await reader.readexactly(size))
            self._silent_since, began = None, time.monotonic()
            await self._take(report)
            took_s = time.monotonic() - began
            if size > LARGE_BYTES or (isinstance(report, wire.Remember) and took_s > LOOK_S):
                await asyncio.sleep(REST_FACTOR * took_s)

    async def _take(self, report: wire.Report) -> None:
        if isinstance(report, wire.Born):
            self._pid = report.pid
            if self._is_killed:
                self._kill()
        elif isinstance(report, wire.Beat):
            # Its loop runs, so whoever is late was held up by nobody else.
            for late in self._late(report.at):
                late.error = limits.too_slow(self._entry, late.nodes)
                self._kill()
        elif job := self._jobs.get(report.job):
            await self._serve(job, report)
            if not isinstance(report, wire.Remember):  # or a node that polls its store would never be late
                job.deadline = time.monotonic() + self._entry.timeout
        elif isinstance(
            report, wire.NodeBegins | wire.Store | wire.Remember
        ):  # from a task that a node left behind
            self._send(wire.Reply(report.call, refused=True))

    async def _serve(
        self, job: _Job, report: wire.NodeBegins | wire.NodeEnded | wire.Store | wire.Remember | wire.Done
    ) -> None:
        job.has_begun = True
        if isinstance(report, wire.Done):
            del self._jobs[report.job]
            _finish(job, report.result)
        elif isinstance(report, wire.NodeEnded):
            with suppress(ValueError):  # it was refused
                job.running.remove(report.node)
        else:
            try:
                self._send(wire.Reply(report.call, await self._answer(job, report)))
            except Exception as error:
                job.error = job.error or error
                self._send(wire.Reply(report.call, refused=True))

    async def _answer(self, job: _Job, call: wire.NodeBegins | wire.Store | wire.Remember) -> wire.Answer:
        if isinstance(call, wire.Remember):
            return await self._remember(job, call.request)
        if isinstance(call, wire.Store):
            current_claim.set(job.run.claim)
            return await relay.answer(self._checkpointer, call.method, call.arguments)
        if job.error:
            raise job.error
        await check_may_go_on(job.run)
        job.running.append(call.node)
        return None

    async def _remember(self, job: _Job, request: memory.Get | memory.Find | memory.Put) -> list[memory.Kept]:
        if not isinstance(request, memory.Put):
            return await job.run.engine.read(partial(memory.read, self._flow, request))
        try:
            await job.run.write(partial(memory.write, request, self._entry.max_store_mb * limits.MB))
        except memory.Full:
            raise limits.store_is_full(self._entry, job.nodes) from None
        return []

    def _late(self, now: float) -> list[_Job]:
        return [] if self._is_killed else [job for job in self._jobs.values() if job.deadline < now]

    async def _watch(self) -> None:
        limit = self._entry.max_memory_mb * limits.MB
        while not self._is_killed:
            with suppress(TimeoutError):  # what a node left behind can grow while no job runs
                async with asyncio.timeout(IDLE_LOOK_S):
                    await self._has_jobs.wait()
            await asyncio.sleep(LOOK_S)
            now = time.monotonic()
            if not self._jobs:
                self._has_jobs.clear()
            if self._resident_bytes() > limit:
                if any(job.bytes_before > limit / 2 for job in self._jobs.values()):
                    self._kill()  # earlier threads filled it, as a leak or a cache does
                self._condemn(lambda job: limits.too_hungry(self._entry, job.nodes))
            elif self._silent_since and now - self._silent_since > SILENCE_S and self._late(now):
                self._condemn(lambda job: limits.too_slow(self._entry, job.nodes))

    def _resident_bytes(self) -> int:
        """Not its address space, of which numerical libraries reserve far more than they use."""
        try:
            return int(psutil.Process(self._pid).memory_info().rss) if self._pid else 0
        except psutil.Error:  # it has just died
            return 0

    def _condemn(self, fault: Callable[[_Job], Exception]) -> None:
        """Kills the process for a fault that any of its running threads may have caused."""
        suspects = [job for job in self._jobs.values() if job.has_begun] or [*self._jobs.values()]
        if len(suspects) == 1 and not self._is_killed:
            suspects[0].error = fault(suspects[0])
        self._kill()

    def _kill(self) -> None:
        self._is_killed = True
        if self._pid:
            forks.kill(self._pid)


def _finish(job: _Job, result: Watch | wire.Failure | None) -> None:
    if job.done.cancelled():  # the bot is stopping
        return
    if job.error or result is None:
        job.done.set_exception(job.error or Displaced())
    elif isinstance(result, Watch):
        job.done.set_result(result)
    elif result.kind == "limit":
        job.done.set_exception(GraphOverLimit(join([result.cause]), result.nodes))
    else:
        job.done.set_exception(GraphFailed(result))
