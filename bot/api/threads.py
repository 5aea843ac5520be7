"""The endpoints under /v1/threads."""

import asyncio
import json
import re
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import quote

from aiohttp import web
from pydantic import BaseModel, Field

from bot.api import bodies
from bot.api.calls import Desk, Failure, Reader, Route, Submission, header
from bot.api.waiting import Waiters
from bot.engine import programs, tokens
from bot.engine.blobs import Blob
from bot.engine.core import Flow, Request, Tx
from bot.engine.programs import Attempt, Report
from bot.engine.values import check_data
from bot.store.shapes import Ending, ThreadState
from bot.store.tables import Token
from flows.text import Refusal

WAIT_LIMIT_S = 300
UPLOADS_AT_ONCE = 8  # each holds its file in memory
KEY = "Idempotency-Key"
TOKEN = web.RequestKey("token", Token)
MEDIA = "application/octet-stream"


class Thread(BaseModel):
    id: str
    state: ThreadState
    ending: Ending | None = Field(description="Null until it has ended.")
    result: Any = Field(description="What its flow gives, or why it ended so. Null after the purge.")
    decided_by: list[int] = Field(description="The Telegram ids of those on whose word it ended so.")


def _answer(report: Report, status: int = 200) -> web.Response:
    return web.Response(
        status=status, text=Thread(**report._asdict()).model_dump_json(), content_type="application/json"
    )


class Threads:
    def __init__(self, readers: Mapping[str, Reader], waiters: Waiters) -> None:
        self._readers, self._waiters = readers, waiters
        self._uploads = asyncio.Semaphore(UPLOADS_AT_ONCE)

    async def start(self, desk: Desk, request: web.Request) -> web.Response:
        if not re.fullmatch(r"[ -~]{1,255}", key := request.headers.get(KEY, "")):
            raise Failure(400, "Send up to 255 ASCII characters that are new for each request.", KEY)
        if request.content_type == bodies.FORM:
            async with self._uploads:
                report = await self._start(desk, request, key)
        else:
            report = await self._start(desk, request, key)
        response = _answer(report, 201)
        response.headers["Location"] = f"/v1/threads/{report.id}"
        return response

    async def _start(self, desk: Desk, request: web.Request, key: str) -> Report:
        token, body = request[TOKEN], await bodies.read_start(request)
        attempt = Attempt(key, await asyncio.to_thread(body.digest))
        try:
            # First, so that a repeat gets its thread even if the request would no longer be accepted.
            if repeated := await desk.read(lambda tx: programs.earlier(tx, token, attempt)):
                return repeated
            flow = await desk.read(lambda tx: _flow(tx, token, body.flow))
            accepted = await self._read(desk, flow, token, body)
            return await desk.write(lambda tx: programs.start(tx, token, flow, attempt, accepted))
        except programs.KeyReused as refusal:
            raise Failure(422, str(refusal), KEY) from None
        except tokens.BadToken, tokens.NotAllowed:
            raise
        except Refusal as refusal:
            raise Failure(422, str(refusal), _field_in(refusal, body)) from None

    async def _read(self, desk: Desk, flow: Flow, token: Token, body: bodies.Body) -> Request:
        fields = {
            name: _as_text(body.as_written[name]) if flow.takes_text(name) else value
            for name, value in body.values.items()
        }
        await asyncio.to_thread(check_data, fields)
        if reader := self._readers.get(flow.name):
            return await reader(desk, Submission(token, fields, body.file))
        if body.file:
            if "file" in fields:
                raise Failure(422, "It is given twice.", "file")
            fields["file"] = await asyncio.to_thread(Blob, body.file.data, body.file.name)
        return await desk.read(partial(flow.request, fields=fields))

    async def look(self, desk: Desk, request: web.Request) -> web.Response:
        wait = request.query.get("wait", "0")
        if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,6})?", wait) or float(wait) > WAIT_LIMIT_S:
            raise Failure(422, f"Must be 0 to {WAIT_LIMIT_S} seconds. To wait longer, call again.", "wait")
        token, since = request[TOKEN], self._waiters.rounds
        look = partial(programs.look, token=token, thread_id=request.match_info["id"])
        report = await desk.read(look)
        if report.state != "ended" and float(wait):
            await self._waiters.wait(report.id, token.id, float(wait), since)
            report = await desk.read(look)
        return _answer(report)

    async def cancel(self, desk: Desk, request: web.Request) -> web.Response:
        token, thread_id = request[TOKEN], request.match_info["id"]
        report, too_late = await desk.write(lambda tx: programs.cancel(tx, token, thread_id))
        if too_late:
            raise Refusal(too_late)
        return _answer(report)

    async def file(self, desk: Desk, request: web.Request) -> web.Response:
        token, thread_id = request[TOKEN], request.match_info["id"]
        name, data = await desk.read(lambda tx: programs.file_of(tx, token, thread_id))
        saved_as = f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}"
        return web.Response(body=data, content_type=MEDIA, headers={"Content-Disposition": saved_as})

    def routes(self) -> list[Route]:
        absent = {404: "The token has no such thread."}
        wait = {"type": "number", "minimum": 0, "maximum": WAIT_LIMIT_S, "default": 0}
        form = {
            "flow": {"type": "string"},
            "input": {"type": "object"},
            "file": {"type": "string", "contentMediaType": MEDIA},
        }
        return [
            Route(
                name="startThread",
                method="POST",
                path="/v1/threads",
                handler=self.start,
                summary="Start a thread. A repeat with the same key gives the same thread.",
                parameters=[header(KEY, "New for each request, and the same for each repeat of it.")],
                body=bodies.Start,
                form={"type": "object", "properties": form, "required": ["flow"]},
                answer=Thread,
                status=201,
                failures={
                    400: "The key is missing, or the body can't be read.",
                    403: "The token may not start this flow.",
                    408: "The body took too long.",
                    413: "The body is too large.",
                    422: "A field is wrong, or the key was used with another body.",
                },
            ),
            Route(
                name="getThread",
                method="GET",
                path="/v1/threads/{id}",
                handler=self.look,
                summary="The thread, as soon as it has ended or after `wait` seconds.",
                parameters=[{"name": "wait", "in": "query", "schema": wait}],
                answer=Thread,
                failures={**absent, 422: "`wait` is out of range."},
            ),
            Route(
                name="cancelThread",
                method="POST",
                path="/v1/threads/{id}/cancel",
                handler=self.cancel,
                summary="Withdraw the request. One that is in the middle of a step ends after that step.",
                answer=Thread,
                failures={**absent, 409: "It is too late."},
            ),
            Route(
                name="getFile",
                method="GET",
                path="/v1/threads/{id}/file",
                handler=self.file,
                summary="The file with which the thread ended.",
                answer=MEDIA,
                failures={404: "The token has no such thread, or it has no file.", 410: "It was purged."},
            ),
        ]


def _flow(tx: Tx, token: Token, name: str) -> Flow:
    try:
        return tokens.flow_for(tx, token, name)
    except Refusal as refusal:
        raise Failure(403 if isinstance(refusal, tokens.NotAllowed) else 422, str(refusal), "flow") from None


def _as_text(value: object) -> object:
    return json.dumps(value) if isinstance(value, bool) else value


def _field_in(refusal: Refusal, body: bodies.Body) -> str:
    """A refusal of one field names it first, or as its `{field}` or `{keys}`."""
    text = refusal.text
    named = text["parts"][0] if text.get("separator") == ": " else None
    named = named or text.get("values", {}).get("field") or text.get("values", {}).get("keys")
    if body.file and named in ("file", None):
        return "file"
    return f"input.{named}" if isinstance(named, str) else "input"
