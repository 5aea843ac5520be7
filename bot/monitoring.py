"""The loopback port for /health and Prometheus /metrics. Neither holds anything that a person typed."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from sqlalchemy import Select, func, select, text

from bot.engine.core import Engine, Tx
from bot.engine.threads import STATES
from bot.store.database import Unavailable
from bot.store.tables import inbox, outbox, questions, threads

HOST = "127.0.0.1"
DATABASE_TIMEOUT_S = 5
DEAF_LIMIT_S = 120  # Telegram drops a tap after 150 s

_BY_STATE = select(threads.c.state, func.count()).group_by(threads.c.state)
_FAILED_ATTEMPTS = select(func.sum(threads.c.attempts)).where(threads.c.state.in_(("retrying", "stuck")))
_PARKED = select(func.count()).where(outbox.c.parked)
_UNSENT = select(func.count()).where(~outbox.c.parked)
# Each of these reads only an index of the rows that are still open.
_OLDEST_QUESTION = select(func.min(questions.c.asked_at)).where(questions.c.expires_at.is_not(None))
_OLDEST_UNSENT = select(outbox.c.created_at).where(~outbox.c.parked).order_by(outbox.c.id).limit(1)
_OLDEST_UNHANDLED = select(inbox.c.received_at).where(text("state = 'new'")).order_by(inbox.c.id).limit(1)


class Pulse:
    """Whether updates can reach this worker, while it is the one that needs them."""

    def __init__(self, engine: Engine) -> None:
        self._clock = engine.database.clock
        self._heard_at: float | None = None

    @property
    def silence_s(self) -> float:
        return 0 if self._heard_at is None else max(0, self._clock() - self._heard_at)

    @contextmanager
    def expected(self) -> Iterator[None]:
        self._heard_at = self._clock()
        try:
            yield
        finally:
            self._heard_at = None

    def beat(self) -> None:
        if self._heard_at is not None:
            self._heard_at = self._clock()


def _measure(tx: Tx, pulse: Pulse) -> bytes:
    def number(query: Select[Any]) -> float:
        return float(tx.execute(query).scalar() or 0)

    def age_s(query: Select[Any]) -> float:
        return max(0, tx.now - (number(query) or tx.now))

    registry = CollectorRegistry()
    by_state = Gauge("signoff_threads", "Threads by state", ["state"], registry=registry)
    for state, count in [*((state, 0) for state in STATES), *tx.rows(_BY_STATE)]:
        by_state.labels(state).set(count)
    for name, meaning, value in (
        ("oldest_wait_seconds", "Age of the oldest unanswered question", age_s(_OLDEST_QUESTION)),
        ("retries", "Failed attempts of the threads that are retrying or stuck", number(_FAILED_ATTEMPTS)),
        ("outbox_lag_seconds", "Age of the oldest unsent message", age_s(_OLDEST_UNSENT)),
        ("outbox_messages", "Unsent messages", number(_UNSENT)),
        ("outbox_parked_messages", "Messages for people who can't be reached", number(_PARKED)),
        ("inbox_lag_seconds", "Age of the oldest unhandled update", age_s(_OLDEST_UNHANDLED)),
        *(gauge for flow in tx.flows.values() for gauge in flow.gauges(tx)),
        ("telegram_silence_seconds", "How long this worker has had no word from Telegram", pulse.silence_s),
    ):
        Gauge(f"signoff_{name}", meaning, registry=registry).set(value)
    return generate_latest(registry)


def monitoring_app(engine: Engine, pulse: Pulse) -> web.Application:
    async def read(work: Any) -> Any:
        try:
            return await asyncio.wait_for(engine.read(work), DATABASE_TIMEOUT_S)
        except Unavailable, TimeoutError:
            raise web.HTTPServiceUnavailable(text="the database can't be reached\n") from None

    async def health(_request: web.Request) -> web.Response:
        await read(lambda tx: tx.fact("last_thread"))
        if pulse.silence_s > DEAF_LIMIT_S:
            raise web.HTTPServiceUnavailable(text=f"no updates from Telegram for {pulse.silence_s:.0f} s\n")
        if lanes := engine.processes.jammed():
            raise web.HTTPServiceUnavailable(text=f"file work is jammed: {', '.join(lanes)}\n")
        return web.Response(text="ok\n")

    async def metrics(_request: web.Request) -> web.Response:
        page = await read(lambda tx: _measure(tx, pulse))
        return web.Response(body=page, headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application()
    app.add_routes([web.get("/health", health), web.get("/metrics", metrics)])
    return app
