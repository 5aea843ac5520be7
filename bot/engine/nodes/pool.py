"""The custom flows' processes.

A flow's threads share one, as they share its module's clients and caches. Where that has to die and the fault
isn't clearly one thread's, each goes on in a process of its own, and the guilty one then shows itself.
"""

import asyncio
from collections import defaultdict

from bot.engine.core import Engine, Flow, Run
from bot.engine.custom.binding import Watch
from bot.engine.nodes import forks
from bot.engine.nodes.process import FlowProcess
from bot.engine.nodes.running import Given

LONE_PROCESSES = 3  # for each flow, since each may grow to its memory limit


class Pool:
    def __init__(self, engine: Engine) -> None:
        self._config = engine.config
        self._shared: dict[str, FlowProcess] = {}
        self._lone: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(LONE_PROCESSES))
        if engine.config.flows:
            forks.SERVER.start()  # now, so that the first request doesn't wait for its imports

    async def invoke(self, run: Run, flow: Flow, given: Given, watch: Watch) -> Watch:
        """Runs the graph. Returns `watch` as that has left it."""
        if not run.alone:
            if not (process := self._shared.get(flow.name)) or not process.is_usable:
                process = self._shared[flow.name] = FlowProcess(flow, self._config)
            return await process.invoke(run, given, watch)
        async with self._lone[flow.name]:
            process = FlowProcess(flow, self._config)
            try:
                return await process.invoke(run, given, watch)
            finally:
                await process.close()

    async def close(self) -> None:
        await asyncio.gather(*(process.close() for process in self._shared.values()))
