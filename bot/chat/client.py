"""python-telegram-bot's Bot, over aiohttp: httpx's pool slows down badly when a burst fills it."""

import asyncio
import logging
import os
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from http.client import responses

import aiohttp
from telegram import Bot
from telegram.error import (
    BadRequest,
    EndPointNotFound,
    InvalidToken,
    NetworkError,
    RetryAfter,
    TelegramError,
    TimedOut,
)
from telegram.request import BaseRequest, RequestData

from bot.problems import SetupError
from bot.settings import Settings

log = logging.getLogger(__name__)

SILENCE_S = 20
REASON_LIMIT = 200
TOO_LARGE = (413, 414, 431)


class _Request(BaseRequest):
    def __init__(self, token: str, use_proxy: bool) -> None:
        self._token = token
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
        read_timeout: object = None,
        *_: object,
        **__: object,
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
                status, body = response.status, await response.read()
        except TimeoutError:
            raise TimedOut from None
        except UnicodeEncodeError:
            raise BadRequest("the text is not valid Unicode") from None
        except (aiohttp.ClientError, ValueError) as error:
            raise NetworkError(_connection_fault(error)) from None
        if status < 300:
            return status, body
        said = f"HTTP {status} {responses.get(status, '')}".strip()
        # The library takes any status that it doesn't know for an outage, which would be retried for ever.
        if status in TOO_LARGE or (method == "GET" and 400 <= status < 500 and status not in (408, 429)):
            raise BadRequest(said)
        if not body.startswith(b"{"):  # a proxy's page, whose 403 doesn't mean that someone blocked the bot
            raise (BadRequest if status == 400 else NetworkError)(f"{said}, and no answer of the Bot API")
        return status, without_secrets(body.decode(errors="replace"), self._token).encode()


def _connection_fault(error: Exception) -> str:
    """Never the error's own text, which can hold the token or a proxy's password."""
    match error:
        case aiohttp.ClientHttpProxyError():
            return f"the proxy in HTTPS_PROXY answered {error.status} {responses.get(error.status, '')}"
        case aiohttp.ClientConnectorCertificateError(
            certificate_error=ssl.SSLCertVerificationError() as cause
        ):
            fix = "SSL_CERT_FILE can name an authority of your own"
            return f"the certificate of {error.host} is not trusted: {cause.verify_message}; {fix}"
        case aiohttp.ClientConnectorError(os_error=ssl.SSLError() as cause):
            return f"no TLS with {error.host}:{error.port}: {cause.reason}"
        case aiohttp.ClientConnectorError():
            proxy = "the proxy " if isinstance(error, aiohttp.ClientProxyConnectionError) else ""
            words = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            return f"no connection to {proxy}{error.host}:{error.port}: {words}"
        case ValueError():
            return "HTTPS_PROXY or TELEGRAM_API_URL is not a usable address"
    return type(error).__name__


def without_secrets(words: str, token: str) -> str:
    return words.replace(token.partition(":")[2], "…")


def reason(error: Exception) -> str:
    """Telegram's own words, fit for a log: without what they quote of a message."""
    if isinstance(error, EndPointNotFound) and isinstance(error.__cause__, TelegramError):
        error = error.__cause__  # the library's guess at what a 401 means
    if not isinstance(error, TelegramError):
        return type(error).__name__
    return re.sub('".*"', '"…"', " ".join(error.message.split()))[:REASON_LIMIT]


def make_bot(settings: Settings) -> Bot:
    root = settings.telegram_api_url.rstrip("/")
    request = _Request(settings.token, use_proxy=root.startswith("https://"))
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
                raise SetupError(f"TELEGRAM_API_URL: can't reach Telegram ({reason(error)})") from None
            log.warning("can't reach Telegram (%s); trying again", reason(error))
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


async def remove_webhook(settings: Settings) -> None:
    async with signed_in(settings) as bot:
        try:
            await bot.delete_webhook()
        except TelegramError as error:
            raise SetupError(f"can't remove the webhook ({reason(error)})") from None
