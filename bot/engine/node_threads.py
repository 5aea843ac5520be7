"""Where nodes run, so that one that blocks holds up nobody's tap."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")

NODE_THREAD_LIMIT = 512
# The synchronous calls that the current turn's nodes have under way.
node_calls: ContextVar[set[Future[Any]]] = ContextVar("node_calls")


class NodeExecutor(ThreadPoolExecutor):
    """Runs synchronous nodes, and remembers them: cancelling the task that awaits one doesn't stop it."""

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future = super().submit(function, *args, **kwargs)
        if (calls := node_calls.get(None)) is not None:
            calls.add(future)
            future.add_done_callback(calls.discard)
        return future


async def calls_returned() -> None:
    running = [asyncio.wrap_future(call) for call in node_calls.get().copy()]
    await asyncio.gather(*running, return_exceptions=True)


@cache
def _custom_flows_loop() -> asyncio.AbstractEventLoop:
    """One for all users' graphs, since an asynchronous client that they share belongs to one loop."""
    loop = asyncio.new_event_loop()
    loop.set_default_executor(NodeExecutor(NODE_THREAD_LIMIT, "node"))

    def serve() -> None:
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # asyncio lets a node's sys.exit() stop the loop
                loop.run_forever()

    Thread(target=serve, name="graphs", daemon=True).start()
    return loop


async def on_custom_flows_loop(work: Coroutine[Any, Any, T]) -> T:
    """A user's node may block the event loop that it runs on, so it never gets the bot's own."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, _custom_flows_loop()))
