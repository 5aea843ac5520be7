"""python-telegram-bot's Bot, over aiohttp: httpx's pool slows down badly when a burst fills it."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any

import aiohttp
from telegram import Bot
from telegram.error import InvalidToken, NetworkError, RetryAfter, TelegramError, TimedOut
from telegram.request import BaseRequest, RequestData

from bot.problems import SetupError
from bot.settings import Settings

log = logging.getLogger(__name__)

SILENCE_S = 20


class _Request(BaseRequest):
    def __init__(self, use_proxy: bool) -> None:
        self._use_proxy = use_proxy
        self._session: aiohttp.ClientSession | None = None

    @property
    def read_timeout(self) -> float:
        return SILENCE_S

    async def initialize(self) -> None:
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), trust_env=self._use_proxy
        )

    async def shutdown(self) -> None:
        if self._session:
            await self._session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: Any = None,
        *_: Any,
        **__: Any,
    ) -> tuple[int, bytes]:
        assert self._session
        form = aiohttp.FormData(request_data.json_parameters if request_data else {}, quote_fields=False)
        for field, (name, content, kind) in (request_data.multipart_data if request_data else {}).items():
            form.add_field(field, content, filename=name, content_type=kind)
        silence_s = read_timeout if isinstance(read_timeout, int | float) else SILENCE_S
        timeout = aiohttp.ClientTimeout(total=300, sock_connect=SILENCE_S, sock_read=silence_s)
        try:
            async with self._session.request(
                method, url, data=form if method == "POST" else None, timeout=timeout
            ) as response:
                return response.status, await response.read()
        except TimeoutError:
            raise TimedOut from None
        except aiohttp.ClientError as error:
            raise NetworkError(type(error).__name__) from None  # its text holds the address, and so the token


def make_bot(settings: Settings) -> Bot:
    root = settings.telegram_api_url.rstrip("/")
    request = _Request(use_proxy=root.startswith("https://"))
    return Bot(
        settings.token, f"{root}/bot", f"{root}/file/bot", request=request, get_updates_request=request
    )


def wait_asked(error: RetryAfter) -> float:
    wait = error._retry_after  # the public attribute warns about its coming change of type
    return wait.total_seconds() if isinstance(wait, timedelta) else wait


async def back_off(error: TelegramError, failures: int, limit_s: float = 5) -> None:
    await asyncio.sleep(
        wait_asked(error) if isinstance(error, RetryAfter) else min(0.1 * 2 ** min(failures, 10), limit_s)
    )


async def sign_in(bot: Bot, attempts: int | None = None) -> None:
    """Waits for Telegram, by default for as long as it takes. A wrong token is final."""
    failures = 0
    while True:
        try:
            return await bot.initialize()
        except InvalidToken:
            raise SetupError(
                "TELEGRAM_BOT_TOKEN: Telegram doesn't know this token. Check it with @BotFather"
            ) from None
        except TelegramError as error:
            if (failures := failures + 1) == attempts:
                raise SetupError(f"TELEGRAM_API_URL: can't reach Telegram ({type(error).__name__})") from None
            log.warning("can't reach Telegram (%s); trying again", type(error).__name__)
            await back_off(error, failures)


@asynccontextmanager
async def signed_in(settings: Settings) -> AsyncIterator[Bot]:
    bot = make_bot(settings)
    try:
        await sign_in(bot, attempts=2)
        yield bot
    finally:
        await bot.request.shutdown()


async def bot_name(settings: Settings) -> str:
    async with signed_in(settings) as bot:
        return bot.username
