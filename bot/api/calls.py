"""One HTTP call being answered, and the shapes in which a built-in flow adds to the API."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from aiohttp import web
from pydantic import BaseModel, Field

from bot.engine.core import Engine, Request, Tx
from bot.store.tables import Token

# Taps use the same database threads, and must not queue behind a burst of calls.
READS_AT_ONCE, WRITES_AT_ONCE = 1, 1


class Problem(BaseModel):
    error: str = Field(description="What was wrong, and what to do.")
    field: str | None = Field(None, description="The key, header or parameter at fault.")


class Failure(Exception):
    """Ends a call with a `Problem`."""

    def __init__(self, status: int, words: str, field: str | None = None, retry_s: int | None = None) -> None:
        self.status, self.retry_s = status, retry_s
        self.problem = Problem(error=f"{field}: {words}" if field else words, field=field)


class Desk:
    """The engine, as the API reaches it."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._reads, self._writes = asyncio.Semaphore(READS_AT_ONCE), asyncio.Semaphore(WRITES_AT_ONCE)

    async def read[T](self, work: Callable[[Tx], T]) -> T:
        async with self._reads:
            return await self.engine.read(work)

    async def write[T](self, work: Callable[[Tx], T]) -> T:
        async with self._writes:
            return await self.engine.write(work)


class Upload(NamedTuple):
    name: str
    data: bytes


class Submission(NamedTuple):
    """What a program sent to start a thread."""

    token: Token
    fields: dict[str, object]
    file: Upload | None


# Checks a submission before the thread's transaction, for which taps would wait.
type Reader = Callable[[Desk, Submission], Awaitable[Request]]
type Handler = Callable[[Desk, web.Request], Awaitable[web.Response]]


@dataclass(frozen=True, kw_only=True)
class Route:
    """An endpoint, with all that /v1/openapi.json says about it."""

    name: str
    method: str
    path: str
    handler: Handler
    summary: str
    answer: type[BaseModel] | str  # or the media type
    status: int = 200
    failures: Mapping[int, str] = frozendict()
    body: type[BaseModel] | None = None
    form: Mapping[str, object] | None = None  # the schema of a multipart body
    parameters: Sequence[Mapping[str, object]] = ()  # besides those in the path
    needs_token: bool = True


@dataclass(frozen=True)
class Endpoints:
    """What a built-in flow hands to the API."""

    readers: Mapping[str, Reader] = field(default_factory=dict)  # by flow
    routes: Sequence[Route] = ()


def header(name: str, about: str) -> dict[str, object]:
    return {
        "name": name,
        "in": "header",
        "required": True,
        "description": about,
        "schema": {"type": "string"},
    }


def only_text(fields: Mapping[str, object], known: Sequence[str]) -> dict[str, str]:
    """For a flow whose input is words under these keys. A null is as good as nothing."""
    for name, value in fields.items():
        if name not in known:
            raise Failure(422, f"There is no such field. Fields: {', '.join(known)}.", f"input.{name[:40]}")
        if not isinstance(value, str | None):
            raise Failure(422, "Must be text or a number.", f"input.{name}")
    return {name: value for name, value in fields.items() if isinstance(value, str)}
