"""signoff run, demo, dev and remove-webhook."""

import gc
import os
import signal
import sys
from contextlib import suppress
from typing import Annotated
lazy import asyncio
lazy import logging

import typer

from bot.problems import SetupError
lazy from bot import logs

PagePort = Annotated[
    int, typer.Option(min=0, max=65535, metavar="PORT", show_default="any free one", help="The page's port.")
]


def run() -> None:
    """Run the bot, until Ctrl-C or SIGTERM."""
    from bot.settings import Settings

    settings = Settings.load()

    async def serve() -> None:
        task = asyncio.current_task()
        assert task
        for stop in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(stop, lambda: task.cancelling() or task.cancel())
        from bot.app import running

        with suppress(asyncio.CancelledError):
            async with running(settings):
                gc.freeze()  # spares every later collection a walk through the imported libraries
                await asyncio.Future()

    status = 1
    with logs.masked():
        try:
            asyncio.new_event_loop().run_until_complete(serve())
            status = 0
        except SetupError as error:
            print(f"signoff: {error}", file=sys.__stderr__, flush=True)
        except Exception:
            logging.getLogger(__name__).exception("stopped by a fault")
    # A normal exit would wait for any node that is still running. It goes on at the next start.
    os._exit(status)


def demo(port: PagePort = 0) -> None:
    """Try the bot in a browser, with no token or settings."""
    from bot.demo.main import serve
    from bot.demo.office import DemoOffice
    from bot.demo.page import Page

    logs.send_to(logging.StreamHandler())
    logging.getLogger("bot").setLevel(logging.ERROR)
    asyncio.run(serve("demo", port, DemoOffice, Page))


def dev(port: PagePort = 0) -> None:
    """Try this folder's flows in a browser, with no token."""
    from bot.demo.dev.first_steps import required_config_file

    required_config_file()

    from bot.demo.dev.office import DevOffice
    from bot.demo.dev.page import DevPage
    from bot.demo.main import serve

    asyncio.run(serve("dev", port, DevOffice, DevPage))


def remove_webhook() -> None:
    """Remove the bot's webhook, so that it can poll."""
    from bot.chat import client
    from bot.settings import Settings

    asyncio.run(client.remove_webhook(Settings.load()))
    print("The bot has no webhook now. Updates that were waiting are kept.")
