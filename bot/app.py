"""The one place that wires the parts together."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any

import langsmith
from telegram import Bot

from bot import asking, monitoring
from bot.api import server as api
from bot.chat import menus, receiving
from bot.chat.client import make_bot, sign_in
from bot.chat.delivery import Delivery
from bot.chat.dispatch import Dispatcher
from bot.chat.intake import Intake, Json
from bot.chat.routes import assemble
from bot.chat.turn import Commands, Routes
from bot.chat.webhook import Webhook
from bot.config import Config, read_config
from bot.documents import door as documents
from bot.engine import alerts, langgraph_patches
from bot.engine.core import Engine, Flow, Tx
from bot.engine.custom.loading import load_flows
from bot.engine.node_threads import NODE_THREAD_LIMIT, NodeExecutor
from bot.engine.people import roles
from bot.engine.position import attach_checkpointer
from bot.engine.processes import Processes
from bot.engine.run.claiming import Claimer, wake_threads_of_changed_graphs
from bot.engine.sweeps import Sweeps
from bot.payments import door as payments
from bot.problems import SetupError
from bot.settings import Settings
from bot.store.database import retry_while_unavailable
from bot.store.opening import open_database

log = logging.getLogger(__name__)
BUILT_IN = (payments.door, documents.door)
ENDPOINTS = (payments.ENDPOINTS, documents.ENDPOINTS)


class _WatchedIntake(Intake):
    """Every fetch ends here, even an empty one, which makes it the sign that updates still arrive."""

    def __init__(self, engine: Engine, bot: Bot, commands: Commands, pulse: monitoring.Pulse) -> None:
        super().__init__(engine, bot, commands)
        self.pulse = pulse

    async def store(self, updates: Sequence[Json]) -> None:
        await super().store(updates)
        self.pulse.beat()


def load(settings: Settings, config: Config) -> tuple[dict[str, Flow], Routes]:
    """Every flow, and all that the chat understands."""
    langgraph_patches.apply()
    langsmith.configure(enabled=False)  # a variable in the environment would send every state out in clear
    doors = [door(settings, config) for door in BUILT_IN]
    if taken := config.flows.keys() & {name for flow, _routes in doors for name in (flow.name, flow.prefix)}:
        raise SetupError(f"flows.{min(taken)}: that name belongs to a built-in flow. Choose another")
    flows = {flow.name: flow for flow in [*(door.flow for door in doors), *load_flows(config)]}
    asking.add_to(flows)
    return flows, assemble(flows, [door.routes for door in doors])


@asynccontextmanager
async def open_engine(
    settings: Settings, clock: Callable[[], float] = time.time, config: Config | None = None
) -> AsyncIterator[tuple[Engine, Routes]]:
    """The stored data and the flows, with nothing running."""
    config = config or read_config(settings.config_file)
    processes = Processes(lambda sender_id, refusal: alerts.over_limit(engine, sender_id, refusal))
    flows, routes = load(settings, config)
    masker = documents.Detectors(config, processes)
    engine: Engine = Engine(settings, config, open_database(settings, clock), flows, processes, masker)
    try:
        checkpointer = engine.database.checkpointer()
        for flow in flows.values():
            attach_checkpointer(flow, checkpointer)
        yield engine, routes
    finally:
        for flow in flows.values():
            await flow.close()
        engine.processes.close()
        engine.database.close()


@asynccontextmanager
async def running(
    settings: Settings, clock: Callable[[], float] = time.time, config: Config | None = None
) -> AsyncIterator[Engine]:
    """The whole bot, for as long as the block lasts. If a part of it fails, so does the block."""
    bot = make_bot(settings)
    asyncio.get_running_loop().set_default_executor(NodeExecutor(NODE_THREAD_LIMIT, "node"))
    async with AsyncExitStack() as stack:
        engine, routes = await stack.enter_async_context(open_engine(settings, clock, config))
        stack.push_async_callback(bot.request.shutdown)
        pulse = monitoring.Pulse(engine)
        if port := settings.metrics_port:
            watch = monitoring.monitoring_app(engine, pulse)
            await stack.enter_async_context(receiving.listening(watch, monitoring.HOST, port, "METRICS_PORT"))
        with pulse.expected():
            await sign_in(bot)
        intake = _WatchedIntake(engine, bot, routes.commands, pulse)
        secret = engine.database.vault.hash("webhook", settings.token)
        if settings.webhook_url:
            app = receiving.webhook_app(intake, secret)
            await stack.enter_async_context(
                receiving.listening(app, settings.webhook_host, settings.webhook_port, "WEBHOOK_PORT")
            )
        else:
            await Webhook(engine, bot).refuse_to_poll_beside_another()
        serving = await stack.enter_async_context(
            engine.database.serving(partial(_lead, engine, bot, routes, intake, secret))
        )
        await stack.enter_async_context(_supervised(_run_threads(engine, bot, routes), serving))
        if port := settings.api_port:
            calls = api.application(engine, ENDPOINTS)
            await stack.enter_async_context(receiving.listening(calls, settings.api_host, port, "API_PORT"))
        log.info("@%s is running", bot.username)
        yield engine


async def _run_threads(engine: Engine, bot: Bot, routes: Routes) -> None:
    """A /pause that was sent while the bot was down must come before the payments that fell due meanwhile."""
    await receiving.caught_up(bot)
    await Dispatcher(engine, bot, routes, Delivery(engine, bot)).apply_stored_brakes()
    await Claimer(engine).run()


@asynccontextmanager
async def _supervised(work: Coroutine[Any, Any, None], other: asyncio.Task[None]) -> AsyncIterator[None]:
    """Runs `work` beside the block, and breaks the block off if it or the `other` task fails."""
    block, task = asyncio.current_task(), asyncio.create_task(work)
    failures: list[BaseException] = []

    def watch(finished: asyncio.Task[None]) -> None:
        if block and not finished.cancelled() and (error := finished.exception()):
            failures.append(error)
            block.cancel()

    for watched in (task, other):
        watched.add_done_callback(watch)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
        if failures:
            raise failures[0]


async def _lead(engine: Engine, bot: Bot, routes: Routes, intake: _WatchedIntake, secret: str) -> None:
    """What only one worker does at a time: talking to Telegram, and the sweeps."""

    def take_office(tx: Tx) -> None:
        roles.note_configuration(tx)
        wake_threads_of_changed_graphs(tx)
        menus.sync_all(tx, routes.commands)

    log.info("this worker now handles the chat")
    await retry_while_unavailable(lambda: engine.write(take_office))
    delivery, webhook, url = Delivery(engine, bot), Webhook(engine, bot), engine.settings.webhook_url
    with intake.pulse.expected():
        async with asyncio.TaskGroup() as duties:
            duties.create_task(
                webhook.keep(url, secret, intake.pulse.beat) if url else receiving.poll(bot, intake, webhook)
            )
            duties.create_task(Dispatcher(engine, bot, routes, delivery).run())
            duties.create_task(delivery.run())
            duties.create_task(Sweeps(engine).run())
            duties.create_task(menus.publish_shared(bot, routes.commands))
