"""A bot has one webhook or none, and any program with its token can change that. This keeps watch."""

import asyncio
import logging
import time
from collections.abc import Callable
from urllib.parse import urlsplit

from telegram import Bot, WebhookInfo
from telegram.error import BadRequest, TelegramError

from bot.chat.alarms import Alarms
from bot.chat.client import back_off, reason, without_secrets
from bot.chat.intake import KINDS
from bot.engine.core import Engine
from bot.problems import SetupError
from bot.store.database import retry_while_unavailable
from flows.text import Text, _, join

log = logging.getLogger(__name__)

CHECK_S = 30
RECENT_ERROR_S = 300  # Telegram goes on showing the last error after it has been mended
# Facts: the address that was set from this database, and why Telegram refused to set it.
OWN, REFUSAL = "webhook", "webhook_refusal"


def host(url: str) -> str:
    """The rest of the address may be a secret."""
    return urlsplit(url).hostname or "?"


def foreign(url: str) -> str:
    return (
        f"this bot's updates go to another deployment's webhook, at {host(url)}. "
        "Give each deployment a bot of its own. If that one is gone, run: signoff remove-webhook"
    )


def delivery_error(bot: Bot, info: WebhookInfo) -> str | None:
    """Why Telegram can't hand over the updates that it holds."""
    failed_at = info.last_error_date.timestamp() if info.last_error_date else 0
    if info.pending_update_count and time.time() - failed_at < RECENT_ERROR_S:
        return without_secrets(info.last_error_message or "?", bot.token)
    return None


class Webhook:
    def __init__(self, engine: Engine, bot: Bot) -> None:
        self._engine, self._bot = engine, bot
        self._alarms = Alarms(engine)

    async def refuse_to_poll_beside_another(self) -> None:
        try:
            url = (await self._bot.get_webhook_info()).url
        except TelegramError:
            return  # polling meets it too
        if url and not await self._is_own(url):
            raise SetupError(f"WEBHOOK_URL: is not set, but {foreign(url)}")

    async def give_way_to_polling(self) -> None:
        """Only a webhook that was set from this database is removed, and only once."""
        if not (url := (await self._bot.get_webhook_info()).url):
            return
        if not await self._is_own(url):
            await self._taken(url)
            return
        await self._bot.delete_webhook()
        await self._remember(OWN, None)
        log.warning("removed this bot's webhook, since WEBHOOK_URL is no longer set")
        removed = _(
            "⚙️ I removed my webhook and now fetch updates myself, since WEBHOOK_URL is no longer set."
        )
        await self._alarms.ring("removed", removed)

    async def keep(self, url: str, secret: str, works: Callable[[], None]) -> None:
        """A webhook that gets nothing is either idle or broken, and only Telegram knows which."""
        await self._set(url, secret)
        while True:
            await asyncio.sleep(CHECK_S)
            try:
                info = await self._bot.get_webhook_info()
            except TelegramError as error:
                log.warning("can't check the webhook (%s)", reason(error))
                continue
            if not info.url:
                log.error("another program removed the webhook; setting it again")
                await self._set(url, secret)
                lost = _("⚠️ Another program with my token removed my webhook, and I have set it again.")
                await self._alarms.ring("missing", _astray(lost))
            elif info.url != url:  # taking it back would split the updates between two deployments
                await self._taken(info.url)
            elif cause := delivery_error(self._bot, info):
                log.error("Telegram can't deliver to the webhook: %s", cause)
                await self._alarms.ring("failing", _deaf(cause))
            else:
                works()

    async def _set(self, url: str, secret: str) -> None:
        failures = 0
        while True:
            try:
                # One connection at a time keeps a person's messages in order.
                await self._bot.set_webhook(
                    url, allowed_updates=KINDS, secret_token=secret, max_connections=1
                )
                break
            except TelegramError as error:
                failures += 1
                log.error("can't set the webhook (%s); check WEBHOOK_URL", reason(error))
                if isinstance(error, BadRequest):
                    await self._remember(REFUSAL, reason(error))
                    await self._alarms.ring("refused", _deaf(reason(error)))
                await back_off(error, failures, limit_s=60)
        await self._remember(OWN, url)
        await self._remember(REFUSAL, None)

    async def _taken(self, url: str) -> None:
        log.error("%s", foreign(url))
        taken = _(
            "⚠️ I get no messages or taps: another program with my token has them sent to {host}.",
            host=host(url),
        )
        await self._alarms.ring("taken", _astray(taken))

    async def note_rival_poller(self) -> None:
        await self._alarms.ring(
            "rival", _astray(_("⚠️ Another program with my token is fetching my updates."))
        )

    async def _is_own(self, url: str) -> bool:
        return await retry_while_unavailable(lambda: self._engine.read(lambda tx: bool(tx.fact(OWN) == url)))

    async def _remember(self, fact: str, value: str | None) -> None:
        await retry_while_unavailable(lambda: self._engine.write(lambda tx: tx.set_fact(fact, value)))


def _astray(news: Text) -> Text:
    advice = _(
        "Requests and taps may have gone astray. Stop that program, or if it isn't yours, "
        "get a new token from @BotFather."
    )
    return join([news, advice], " ")


def _deaf(cause: str) -> Text:
    return _(
        "⚠️ I get no messages or taps, since my webhook doesn't work. Telegram says: {cause}", cause=cause
    )
