"""The bot's process under `signoff dev`. Only a new process is sure to import every changed module anew.

It and the page's process exchange lines of JSON on its standard input, whose end stops it.
"""

import asyncio
import json
import logging
import os
import socket
import sys
import sysconfig
import time
import traceback
from pathlib import Path

from pydantic import ValidationError

from bot import logs
from bot.app import running
from bot.demo.dev.examples import example
from bot.demo.refusals import Json
from bot.engine.core import Engine
from bot.engine.nodes import forks
from bot.findings import Findings
from bot.problems import SetupError
from bot.settings import Settings, wrong_settings


def main() -> None:
    link = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    logs.send_to(handler := logging.StreamHandler())
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s", "%H:%M:%S"))
    logging.getLogger("bot").setLevel(logging.WARNING)
    forks.SERVER.start()
    try:
        asyncio.new_event_loop().run_until_complete(_serve(link))
    except Exception:
        traceback.print_exc()
    os._exit(0)  # a normal exit would wait for any reducer that hangs


async def _serve(link: socket.socket) -> None:
    reader, writer = await asyncio.open_unix_connection(sock=link, limit=2**24)
    if not (line := await reader.readline()):
        return
    order = json.loads(line)

    def report(news: Json) -> None:
        writer.write(json.dumps(news | {"files": _own_modules()}).encode() + b"\n")

    try:
        async with running(_settings(order["settings"]), lambda: time.time() + order["ahead_s"]) as engine:
            report({"examples": _examples(engine)})
            while line := await reader.readline():
                order |= json.loads(line)
    except SetupError as error:
        if error.__cause__:
            traceback.print_exception(error.__cause__)
        report({"problem": str(error)})
    writer.close()
    await writer.wait_closed()


def _settings(values: Json) -> Settings:
    try:
        return Settings.only(**values)
    except ValidationError as error:
        raise SetupError(next(iter(wrong_settings(error).values()))) from None


def _examples(engine: Engine) -> list[Json]:
    """Also prints what `signoff doctor` would say of each flow."""
    flows = [engine.flows[name] for name in engine.config.flows]
    for flow in flows:
        flow.check_settings(Findings(), engine.settings)
    return [example(flow)._asdict() for flow in flows]


def _own_modules() -> list[str]:
    """Those that are no library's, such as a package that is installed as editable."""
    ours = Path(__file__).parents[3]
    libraries = (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), f"{ours}/bot/", f"{ours}/flows/")
    files = (
        vars(module).get("__file__") for module in [*sys.modules.values()] if hasattr(module, "__dict__")
    )
    return [file for file in files if isinstance(file, str) and not file.startswith(libraries)]
