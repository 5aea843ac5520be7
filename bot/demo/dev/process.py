"""The bot's process under `signoff dev`, as the page's process sees it."""

import asyncio
import json
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from bot.demo.refusals import Json

PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; import bot.demo.dev.child as child; child.main()"
LINE_LIMIT = 2**24
STOP_S = 2  # then a running node is cut off, and starts again in the next process


class BotProcess:
    """It imports the libraries at once, and a user's code only when it is given its settings."""

    _process: asyncio.subprocess.Process
    _reader: asyncio.StreamReader
    _writer: asyncio.StreamWriter
    _hearing: asyncio.Task[None]

    @classmethod
    async def spawn(cls, hear: Callable[[str], None]) -> Self:
        self = cls()
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-u", "-c", PROGRAM, *sys.path),
                stdin=theirs.fileno(),
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                start_new_session=True,
                limit=LINE_LIMIT,
            )
        self._reader, self._writer = await asyncio.open_unix_connection(sock=ours, limit=LINE_LIMIT)
        self._hearing = asyncio.create_task(self._hear(hear))
        return self

    async def _hear(self, hear: Callable[[str], None]) -> None:
        output = self._process.stdout
        while output and not output.at_eof():
            with suppress(ValueError):  # a line over the limit
                if line := await output.readline():
                    hear(line.decode(errors="replace").rstrip())

    def tell(self, order: Json) -> None:
        if not self._writer.is_closing():
            self._writer.write(json.dumps(order, default=str).encode() + b"\n")

    async def report(self) -> Json:
        """Its next one. That it has ended is the last."""
        with suppress(ConnectionError):
            if line := await self._reader.readline():
                report: Json = json.loads(line)
                return report
        return {"problem": "The bot has stopped. The log may say why."}

    async def stop(self, *, gently: bool = True) -> None:
        self._writer.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), STOP_S if gently else 0)
        with suppress(ProcessLookupError):
            self._process.kill()
        await asyncio.wait([self._hearing, asyncio.create_task(self._process.wait())], timeout=STOP_S)
