"""Logs that hold ids, and never a token or anything that a person typed."""

import logging
import traceback
from typing import Any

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


class _RedactingFormatter(logging.Formatter):
    """An exception's text may quote anything, so only its type and its frames are written."""

    def formatException(self, exc_info: Any) -> str:
        kind, _error, trace = exc_info
        frames = [
            f"  {frame.filename}:{frame.lineno} in {frame.name}" for frame in traceback.extract_tb(trace)
        ]
        return "\n".join([*frames[-6:], f"  {kind.__name__}"])

    def format(self, record: logging.LogRecord) -> str:
        if record.name.startswith(LOGGERS_THAT_QUOTE):
            record = logging.makeLogRecord(
                record.__dict__ | {"msg": f"at {record.module}:{record.lineno}", "args": None}
            )
        return super().format(record)


def set_up() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_RedactingFormatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("bot").setLevel(logging.INFO)
    for name in PINNED_LOGGERS:
        logging.getLogger(name).setLevel(logging.WARNING)
