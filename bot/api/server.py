"""The API's web application: who is calling, how often, and what a refusal looks like."""

import asyncio
import logging
from collections.abc import AsyncIterator, Hashable, Sequence
from functools import partial
from math import ceil

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.api import openapi
from bot.api.calls import Desk, Endpoints, Failure, Route
from bot.api.threads import TOKEN, Threads
from bot.api.waiting import Waiters
from bot.engine import programs, tokens
from bot.engine.core import Engine
from bot.rates import Allowance
from bot.store.database import Unavailable
from flows.text import Refusal

log = logging.getLogger(__name__)
LOOKS_PER_START = 5  # as taps are to messages
FAILURES_A_MINUTE = 20  # from one address
STATUS_OF = {tokens.BadToken: 401, tokens.NotAllowed: 403, programs.Absent: 404, programs.Purged: 410}


def application(engine: Engine, built_in: Sequence[Endpoints]) -> web.Application:
    desk = Desk(engine)
    waiters, guard = Waiters(desk), Guard(desk)
    readers = {flow: reader for part in built_in for flow, reader in part.readers.items()}

    async def describe(desk: Desk, request: web.Request) -> web.Response:
        return web.json_response(description)

    async def wake_waiters(app: web.Application) -> AsyncIterator[None]:
        task = asyncio.create_task(waiters.run())
        yield
        task.cancel()
        await asyncio.wait([task])

    async def release_waiters(app: web.Application) -> None:
        waiters.release()

    routes = [
        *Threads(readers, waiters).routes(),
        *(route for part in built_in for route in part.routes),
        Route(
            name="getOpenApi",
            method="GET",
            path="/v1/openapi.json",
            handler=describe,
            summary="This description.",
            answer=openapi.JSON,
            needs_token=False,
        ),
    ]
    description = openapi.describe(routes)
    app = web.Application(middlewares=[_as_json])
    for route in routes:
        app.router.add_route(route.method, route.path, guard.around(route))
    app.cleanup_ctx.append(wake_waiters)
    app.on_shutdown.append(release_waiters)
    return app


class Guard:
    def __init__(self, desk: Desk) -> None:
        self._desk, limit = desk, desk.engine.settings.flood_limit
        self._posts, self._gets = Allowance(limit, 60), Allowance(LOOKS_PER_START * limit, 60)
        self._failures = Allowance(FAILURES_A_MINUTE, 60)

    def around(self, route: Route) -> Handler:
        async def guarded(request: web.Request) -> web.Response:
            try:
                return await self._call(route, request)
            except Failure as failure:
                # A good token always passes, since behind a proxy everyone has the same address.
                if failure.status == 401:
                    _spend(self._failures, request.remote, "Too many calls with a wrong token or signature.")
                raise

        return guarded

    async def _call(self, route: Route, request: web.Request) -> web.Response:
        try:
            if route.needs_token:
                scheme, _space, secret = request.headers.get("Authorization", "").partition(" ")
                if scheme.lower() != "bearer" or not secret.isascii():
                    raise Failure(401, "Send the token as: Bearer TOKEN", "Authorization")
                request[TOKEN] = await self._desk.read(partial(tokens.authenticate, secret=secret.strip()))
                allowance = self._gets if request.method == "GET" else self._posts
                _spend(allowance, request[TOKEN].id, "This token has made too many calls.")
            return await route.handler(self._desk, request)
        except Refusal as refusal:
            status = STATUS_OF.get(type(refusal), 409)
            raise Failure(status, str(refusal), "Authorization" if status == 401 else None) from None


def _spend(allowance: Allowance, key: Hashable, words: str) -> None:
    if not allowance.take(key):
        raise Failure(429, words, retry_s=max(1, ceil(allowance.wait_s(key))))


@web.middleware
async def _as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        response = await handler(request)
    except Failure as failure:
        response = _refused(failure)
    except web.HTTPException as error:
        response = _refused(Failure(error.status, f"{error.reason}. /v1/openapi.json lists the endpoints."))
    except Unavailable:
        response = _refused(Failure(503, "The database can't be reached. Repeat the call.", retry_s=1))
    except Exception:
        log.exception("a call to the API failed")
        response = _refused(Failure(500, "Something went wrong. The bot's log says what."))
    response.headers["Cache-Control"] = "no-store"
    return response


def _refused(failure: Failure) -> web.Response:
    headers = {"Retry-After": str(failure.retry_s)} if failure.retry_s else {}
    headers |= {"WWW-Authenticate": "Bearer"} if failure.status == 401 else {}
    return web.json_response(failure.problem.model_dump(), status=failure.status, headers=headers)
