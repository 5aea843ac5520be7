"""Reads a call's body, within its limits. A file never touches the disk."""

import asyncio
import hashlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bot.api.calls import Failure, Upload
from bot.engine.values import clip, read_json, visible
from bot.problems import first_problem
from flows.text import Refusal

JSON_LIMIT = 256 * 1024
FILE_LIMIT = 20 * 1024 * 1024  # as in the chat
KEY_LIMIT = 100
PATIENCE_S = 120
CHUNK = 64 * 1024
FORM = "multipart/form-data"


class Start(BaseModel):
    model_config = ConfigDict(extra="forbid")

    flow: str = Field(max_length=40, description="One that the token may start.")
    input: dict[str, Any] = Field(
        default_factory=dict, max_length=KEY_LIMIT, description="The flow's own fields."
    )


class Body(NamedTuple):
    flow: str
    values: dict[str, Any]
    as_written: dict[str, Any]  # with each number as the text that it was sent as
    file: Upload | None

    def digest(self) -> str:
        """The same whatever the order of the keys, and for JSON as for a form."""
        file = self.file and hashlib.sha256(self.file.data).hexdigest()
        return hashlib.sha256(
            json.dumps([self.flow, self.as_written, file], sort_keys=True).encode()
        ).hexdigest()


@asynccontextmanager
async def _receiving() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(PATIENCE_S):
            yield
    except TimeoutError:
        raise Failure(408, f"It didn't arrive within {PATIENCE_S} s.", "body") from None
    except ValueError, RuntimeError, ConnectionError, HttpProcessingError, web.RequestPayloadError:
        raise Failure(400, "It is cut short, or isn't what its headers say.", "body") from None


async def _gather(more: Callable[[], Awaitable[bytes]], limit: int, field: str) -> bytes:
    data = bytearray()
    while chunk := await more():
        data += chunk
        if len(data) > limit:
            size = f"{limit >> 20} MB" if limit >> 20 else f"{limit >> 10} KB"
            raise Failure(413, f"The limit is {size}.", field)
    return bytes(data)


async def raw(request: web.Request) -> bytes:
    async with _receiving():
        return await _gather(partial(request.content.read, CHUNK), JSON_LIMIT, "body")


def decode(data: bytes, field: str = "body") -> tuple[Any, Any]:
    """As `read_json`."""
    try:
        return read_json(data.decode("utf-8-sig"))
    except UnicodeError:
        raise Failure(400, "It isn't UTF-8.", field) from None
    except Refusal as refusal:
        raise Failure(400, str(refusal), field) from None


def validate[Model: BaseModel](model: type[Model], value: object) -> Model:
    if not isinstance(value, dict):
        raise Failure(422, "Must be a JSON object.", "body")
    try:
        return model.model_validate(value)
    except ValidationError as error:
        field, cause = first_problem(error)
        raise Failure(422, cause, clip(visible(field), 40) or "body") from None


async def read_start(request: web.Request) -> Body:
    if request.content_type == FORM:
        return await _read_form(request)
    # Whatever its type, since curl -d calls JSON a form.
    sent, as_written = await asyncio.to_thread(decode, await raw(request))
    start = validate(Start, sent)
    return Body(start.flow, start.input, as_written.get("input", {}), None)


async def _read_form(request: web.Request) -> Body:
    parts: dict[str, bytes] = {}
    file_name = ""
    async with _receiving():
        form = await request.multipart()
        while (part := await form.next()) is not None:
            name = clip(visible(part.name or ""), 40) if isinstance(part, BodyPartReader) else ""
            if not isinstance(part, BodyPartReader) or name not in ("flow", "input", "file") or name in parts:
                raise Failure(422, "A form has flow, input as JSON, and file, each once.", name or "body")
            limit = FILE_LIMIT if name == "file" else JSON_LIMIT
            parts[name] = await _gather(partial(_next_chunk, part), limit, name)
            if name == "file":
                file_name = visible(PureWindowsPath(part.filename or "").name)[-200:]
    values, as_written = await asyncio.to_thread(decode, parts.get("input", b"{}"), "input")
    flow = {"flow": parts["flow"].decode(errors="replace")} if "flow" in parts else {}
    start = validate(Start, {**flow, "input": values})
    if parts.get("file") == b"":
        raise Failure(422, "It is empty.", "file")
    file = Upload(file_name or "file", parts["file"]) if "file" in parts else None
    return Body(start.flow, start.input, as_written, file)


async def _next_chunk(part: BodyPartReader) -> bytes:
    """Empty only at the part's end."""
    while not (chunk := await part.read_chunk(CHUNK)) and not part.at_eof():
        pass
    return bytes(chunk)
