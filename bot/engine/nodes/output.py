"""What a flow's process prints and logs goes to the bot's log, which masks it.

Both travel on its standard output, so that a C library or a program that a node starts is heard too.
"""

import asyncio
import json
import logging
import os
import socket
import sys
import time
from contextlib import suppress
from typing import TextIO

from langgraph.config import get_config

from bot import logs

RECORD = "\x1e"  # parts a log record, as JSON, from whatever was printed before it on its line
LINE_LIMIT = 2**20
RECORD_LINE_LIMIT = 50_000  # so that an error which quotes a large state doesn't lose its frames
# A node that prints faster than this waits, so that it can't keep the bot busy or fill its disk.
BYTES_PER_S = 250_000
LEAST_BYTES = 250  # what a short line counts as
BURST_S = 1


class _Records(logging.StreamHandler[TextIO]):
    def emit(self, record: logging.LogRecord) -> None:
        place = ""
        with suppress(RuntimeError, KeyError):  # outside a node
            config = get_config()
            place = f"{config['configurable']['thread_id']}/{config['metadata']['langgraph_node']}"
        try:
            words = "\n".join(line[:RECORD_LINE_LIMIT] for line in self.format(record).splitlines())
            fields = json.dumps([place, record.levelno, words])
            self.stream.write(f"{RECORD}{fields}\n")
        except Exception:
            self.handleError(record)


def send_to(output: socket.socket) -> None:
    """In the flow's process."""
    for descriptor in (1, 2):
        os.dup2(output.fileno(), descriptor)
    # Line by line, since a process that is killed flushes nothing.
    sys.stdout = sys.stderr = open(1, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
    records = _Records()
    records.setFormatter(logging.Formatter())
    logs.send_to(records, logging.INFO)


async def relay(flow: str, output: socket.socket) -> None:
    """In the bot, until the process has ended and all that it wrote is logged."""
    reader, writer = await asyncio.open_unix_connection(sock=output)
    free_at, rest, overlong = 0.0, b"", False
    try:
        while chunk := await reader.read(2**14):
            *lines, rest = (rest + chunk).split(b"\n")
            for line in lines:
                _log(flow, b"(a line of over 1 MB is left out)" if overlong else line)
                overlong = False
                free_at = max(free_at, time.monotonic()) + max(len(line), LEAST_BYTES) / BYTES_PER_S
                await asyncio.sleep(free_at - time.monotonic() - BURST_S)
            if len(rest) > LINE_LIMIT:
                rest, overlong = b"", True
                await asyncio.sleep(BURST_S)
        _log(flow, b"" if overlong else rest)
    finally:
        writer.close()


def _log(flow: str, line: bytes) -> None:
    printed, marked, fields = line.decode(errors="replace").partition(RECORD)
    entries = [("", logging.INFO, printed)]
    if marked:
        try:
            place, level, words = json.loads(fields)
            entries.append((str(place), int(level), str(words)))
        except ValueError, TypeError:  # another program wrote into the middle of it
            entries.append(("", logging.INFO, fields))
    for place, level, words in entries:
        if words.strip():
            record = logging.LogRecord(f"{logs.FLOW} {place or flow}", level, "", 0, words, None, None)
            logging.getLogger(logs.FLOW).handle(record)
