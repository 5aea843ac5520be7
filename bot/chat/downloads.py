"""Fetches the files that people send, from Telegram or from a self-hosted Bot API server."""

import asyncio
import logging
import warnings
from pathlib import Path
from urllib.parse import quote

from telegram import Bot, Document, PhotoSize
from telegram.error import BadRequest, TelegramError

from bot.chat.client import reason
from flows.text import Refusal, _

log = logging.getLogger(__name__)

DOWNLOAD_LIMIT = 20 * 1024 * 1024  # Telegram's
TOO_BIG = _("That file is too big. Telegram lets bots fetch up to 20 MB.")

# The library's own method would read any file on this machine that the server names.
warnings.filterwarnings("ignore", "Please use 'Bot.getFile'")


async def download(bot: Bot, document: Document | PhotoSize) -> bytes:
    if (document.file_size or 0) > DOWNLOAD_LIMIT:
        raise Refusal(TOO_BIG)
    try:
        path = (await bot.do_api_request("getFile", {"file_id": document.file_id})).get("file_path", "")
        data = await asyncio.to_thread(_read_local, Path(path), bot.token) if path.startswith("/") else None
        if data is None:
            data = await _fetch(bot, path)
    except TelegramError as error:
        log.warning("can't fetch a file: %s", reason(error))
        if not isinstance(error, BadRequest):
            raise  # an outage, after which the update is tried again
        again = _("I couldn't fetch that file. Send it again.")
        raise Refusal(TOO_BIG if "too big" in error.message else again) from None
    if len(data) > DOWNLOAD_LIMIT:
        raise Refusal(TOO_BIG)
    return data


def _read_local(path: Path, token: str) -> bytes | None:
    """A server in local mode keeps a bot's files in a folder named after its token. No other is read."""
    try:
        path = path.resolve()
        if token not in path.parent.parts or not path.is_file():
            return None
        with path.open("rb") as file:
            return file.read(DOWNLOAD_LIMIT + 1)
    except OSError as error:
        log.warning("can't read a file of the Bot API server: %s", error.strerror)  # its path holds the token
        return None


async def _fetch(bot: Bot, path: str) -> bytes:
    try:
        return await bot.request.retrieve(f"{bot.base_file_url}/{quote(path, safe='/:')}")
    except BadRequest as error:
        log.error(
            "TELEGRAM_API_URL doesn't serve a file (%s). A self-hosted server must run with --local, "
            "and this user must be able to read its folder under the same path",
            reason(error),
        )
        raise Refusal(
            _("My Telegram server doesn't hand that file over. Tell an admin: my log says what to do.")
        ) from None
