"""The two ways that updates arrive. With both, Telegram hears that we have one only after it is stored."""

import asyncio
import hmac
import logging
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import web
from telegram import Bot
from telegram.error import Conflict, TelegramError

from bot.chat.client import SILENCE_S, back_off, reason
from bot.chat.intake import KINDS, Intake
from bot.chat.webhook import Webhook
from bot.problems import SetupError
from bot.rates import Allowance
from bot.store.database import Unavailable, retry_while_unavailable

log = logging.getLogger(__name__)
POLL_S = 25
CATCH_UP_S = 10

# We want updates as plain JSON, which is stored as it came and which no new field can make unreadable.
warnings.filterwarnings("ignore", "Please use 'Bot.getUpdates'")


async def poll(bot: Bot, intake: Intake, webhook: Webhook) -> None:
    offset, failures = None, 0
    conflicts = Allowance(2, 60)  # one worker taking over from another causes a few
    while True:
        try:
            asked = {"offset": offset, "timeout": POLL_S, "allowed_updates": KINDS}
            updates = await bot.do_api_request("getUpdates", asked, read_timeout=POLL_S + SILENCE_S)
        except TelegramError as error:
            failures += 1
            await _explain(error, webhook, conflicts)
            await back_off(error, failures)
            continue
        await retry_while_unavailable(lambda: intake.store(updates))  # noqa: B023
        # Asking from an offset confirms what is below it. It isn't kept, since ids can restart lower.
        offset, failures = updates[-1]["update_id"] + 1 if updates else None, 0


async def caught_up(bot: Bot) -> None:
    """Waits, though not for long, until the updates that Telegram has kept for us are stored."""
    with suppress(TimeoutError):
        async with asyncio.timeout(CATCH_UP_S):
            while True:
                with suppress(TelegramError):
                    if not (await bot.get_webhook_info()).pending_update_count:
                        return
                await asyncio.sleep(0.1)


async def _explain(error: TelegramError, webhook: Webhook, conflicts: Allowance) -> None:
    if not isinstance(error, Conflict):
        log.warning("can't fetch updates (%s); trying again", reason(error))
    elif "webhook" in error.message.lower():
        with suppress(TelegramError):  # the next poll comes back here
            await webhook.give_way_to_polling()
    else:
        log.error("another program is fetching this bot's updates; stop it, or requests will go astray")
        if not conflicts.take():
            await webhook.note_rival_poller()


@asynccontextmanager
async def listening(app: web.Application, host: str, port: int, setting: str) -> AsyncIterator[None]:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
        except OSError as error:
            raise SetupError(f"{setting}: can't listen on {host}:{port}: {error.strerror}") from None
        yield
    finally:
        await runner.cleanup()


def webhook_app(intake: Intake, secret: str) -> web.Application:
    async def receive(request: web.Request) -> web.Response:
        given = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
        if not hmac.compare_digest(given.encode(errors="replace"), secret.encode()):
            return web.Response(status=403)
        try:
            await intake.store([await request.json()])
        except ValueError:
            return web.Response(status=400)
        except Unavailable:
            return web.Response(status=503)  # Telegram sends it again
        return web.Response()

    app = web.Application()
    app.router.add_post("/{path:.*}", receive)
    return app
