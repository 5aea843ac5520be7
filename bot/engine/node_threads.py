"""Where nodes run, so that one that blocks holds up nobody's tap."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from threading import Thread
from typing import Any

NODE_THREAD_LIMIT = 512
# The synchronous calls that the current turn's nodes have under way.
node_calls: ContextVar[set[Future[Any]]] = ContextVar("node_calls")


class NodeExecutor(ThreadPoolExecutor):
    """Runs synchronous nodes, and remembers them: cancelling the task that awaits one doesn't stop it."""

    def submit[T](self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future = super().submit(function, *args, **kwargs)
        if (calls := node_calls.get(None)) is not None:
            calls.add(future)
            future.add_done_callback(calls.discard)
        return future


async def calls_returned() -> None:
    running = [asyncio.wrap_future(call) for call in node_calls.get().copy()]
    await asyncio.gather(*running, return_exceptions=True)


def new_node_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    loop.set_default_executor(NodeExecutor(NODE_THREAD_LIMIT, "node"))
    return loop


def run_for_ever(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        with suppress(SystemExit, KeyboardInterrupt):  # asyncio lets a node's sys.exit() stop the loop
            loop.run_forever()


@cache
def _loop_of(flow: str) -> asyncio.AbstractEventLoop:
    Thread(target=run_for_ever, args=[loop := new_node_loop()], name=flow, daemon=True).start()
    return loop


async def on_loop_of[T](flow: str, work: Coroutine[Any, Any, T]) -> T:
    """Reading or forking a state runs a user's reducers, which may block. They never get the bot's loop."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, _loop_of(flow)))


def wait_on_loop_of[T](flow: str, work: Coroutine[Any, Any, T], limit_s: float) -> T:
    """For the bot's start, which nothing else waits behind."""
    running = asyncio.run_coroutine_threadsafe(work, _loop_of(flow))
    if wait([running], limit_s).not_done:
        running.cancel()
        raise TimeoutError(f"it took more than {limit_s:g} s")
    return running.result()
