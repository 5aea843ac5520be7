"""The log. Signoff's own lines hold ids, and are written at once. All other words are masked first."""

import io
import json
import logging
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Buffer, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

FORMAT = "%(asctime)s %(levelname)s %(name)s: %(message)s"
FLOW = "flow"  # the logger of what a custom flow prints and logs
# These put tasks, addresses and values into their messages.
LOGGERS_THAT_QUOTE = ("asyncio", "aiohttp", "telegram", "langgraph", "langchain", "py.warnings")
# Held at WARNING, so that a flow which turns on debug logging for everything doesn't reveal requests.
PINNED_LOGGERS = (
    "httpx",
    "httpcore",
    "telegram",
    "aiohttp",
    "apscheduler",
    "sqlalchemy",
    "psycopg",
    "langgraph",
)
WAITING_LIMIT = 5000  # entries that wait to be masked; more are dropped
FINISH_S = 3
# With the bot's own import path, so that a user's `bot.py` in the working folder isn't taken for ours.
MASKER = "import sys; sys.path[:] = sys.argv[1:]; import bot.log_masking; bot.log_masking.main()"
_OUR_FOLDER = str(Path(__file__).parent)


class _Masker:
    """Feeds bot/log_masking.py, whose dictionaries would cost the bot's own process time and memory."""

    def __init__(self) -> None:
        self._waiting: queue.Queue[tuple[str, str, bool]] = queue.Queue(WAITING_LIMIT)
        self._dropped = 0
        self._environment = dict(os.environ)  # which is a graph's while that is imported
        self._process: subprocess.Popen[bytes] | None = None
        self._feeder = threading.Thread(target=self._feed, name="log", daemon=True)
        self._feeder.start()

    def write(self, heading: str, words: str, *, ours: bool) -> None:
        try:
            self._waiting.put_nowait((heading, words, ours))
        except queue.Full:
            self._dropped += 1
        except queue.ShutDown:
            pass

    def _feed(self) -> None:
        with suppress(queue.ShutDown):
            while True:
                try:
                    self._send(self._waiting.get())
                except OSError:  # it has died, and the next entry starts another
                    self._dropped += 1
                if self._dropped and self._waiting.empty():
                    dropped, self._dropped = self._dropped, 0
                    logging.getLogger(__name__).warning(
                        "left out %d entries that couldn't be masked", dropped
                    )
        if self._process:
            self._process.communicate()

    def _send(self, entry: tuple[str, str, bool]) -> None:
        if not self._process or self._process.poll() is not None:
            command = [sys.executable, "-c", MASKER, *sys.path]
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, env=self._environment, start_new_session=True
            )
        assert self._process.stdin
        self._process.stdin.write(json.dumps(entry).encode() + b"\n")
        self._process.stdin.flush()

    def finish(self) -> None:
        self._waiting.shutdown()
        self._feeder.join(FINISH_S)


class _MaskingHandler(logging.Handler):
    def __init__(self, masker: _Masker) -> None:
        super().__init__()
        self._stream, self._masker, self._format = sys.stderr, masker, logging.Formatter()

    def emit(self, record: logging.LogRecord) -> None:
        heading = f"{self._format.formatTime(record)} {record.levelname} {record.name}: "
        trace = self._format.formatException(record.exc_info) if record.exc_info else ""
        try:
            message = record.getMessage()
        except Exception:  # its arguments don't fit its format
            message = str(record.msg)
        if record.name.startswith(LOGGERS_THAT_QUOTE):
            message = f"at {record.module}:{record.lineno}"
        elif not (record.name.startswith("bot.") and record.pathname.startswith(_OUR_FOLDER)):
            self._masker.write(heading, f"{message}\n{trace}", ours=False)
            return
        if trace:
            self._masker.write(f"{heading}{message}\n", trace, ours=True)
        else:
            with suppress(OSError):
                self._stream.write(f"{heading}{message}\n")
                self._stream.flush()


class _Printed(io.RawIOBase):
    """The bot imports a user's module and runs its reducers, so they can print here too."""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def write(self, data: Buffer) -> int:
        if words := bytes(data).decode(errors="replace").rstrip():
            logging.getLogger(FLOW).info("%s", words)
        return memoryview(data).nbytes


def send_to(handler: logging.Handler, level: int = logging.WARNING) -> None:
    logging.basicConfig(level=level, handlers=[handler], format=FORMAT, force=True)
    logging.captureWarnings(True)
    for name in ("bot", FLOW):
        logging.getLogger(name).setLevel(logging.INFO)
    for name in PINNED_LOGGERS:
        logging.getLogger(name).setLevel(logging.WARNING)


@contextmanager
def masked() -> Iterator[None]:
    """For production. At its end it waits a moment for the entries that are still being masked."""
    send_to(_MaskingHandler(masker := _Masker()))
    out, errors = (
        io.TextIOWrapper(io.BufferedWriter(_Printed()), "utf-8", "backslashreplace", line_buffering=True)
        for _stream in range(2)
    )
    try:
        with redirect_stdout(out), redirect_stderr(errors):
            yield
    finally:
        masker.finish()
