"""`signoff demo` and `signoff dev`: the real bot, with stand-ins for Telegram and the payment provider."""

import asyncio
import contextlib
import os
import signal
import tempfile
from collections.abc import Callable
from pathlib import Path

from bot.demo.office import Office
from bot.demo.page import Page
from bot.demo.provider import Provider
from bot.demo.telegram import Telegram


async def serve[O: Office](name: str, port: int, kind: type[O], page_for: Callable[[O, int], Page]) -> None:
    """Serve the page until Ctrl-C or SIGTERM, then delete everything. Port 0 means any free one."""
    stop = asyncio.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):  # on Windows, Ctrl-C cancels this task instead
            asyncio.get_running_loop().add_signal_handler(signal_number, stop.set)

    async with contextlib.AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=f"signoff-{name}-")))
        telegram = await stack.enter_async_context(Telegram())
        provider = await stack.enter_async_context(Provider())
        office = kind(folder, telegram, provider)
        try:
            page = await stack.enter_async_context(page_for(office, port))
        except OSError as error:
            raise SystemExit(
                f"The page can't use port {port} ({os.strerror(error.errno or 0)}). Choose another."
            ) from None

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(office.run_bot())
            opening = tasks.create_task(page.announce())
            await stop.wait()
            opening.cancel()
            office.close()
