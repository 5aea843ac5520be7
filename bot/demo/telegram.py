"""An embedded Bot API server, as strict as Telegram, with people under the caller's control.

Everything here runs on one event loop.
"""

import secrets
import time
from collections.abc import Callable

from aiohttp import web

from bot.demo.chats import BOT, Chat, Message
from bot.demo.loopback import LoopbackServer, hang_up
from bot.demo.methods import DOWNLOAD_LIMIT, BotApi
from bot.demo.parameters import read_parameters
from bot.demo.refusals import Json, Refusal
from bot.demo.users import User

RECHECK_S = 0.02


class Telegram(LoopbackServer):
    def __init__(self) -> None:
        super().__init__()
        self.api = BotApi()
        self.token = f"{BOT['id']}:{secrets.token_urlsafe(26)}"
        self.username: str = BOT["username"]
        self.route("*", "/bot{token}/{method}", self._serve_call)
        self.route("GET", "/file/bot{token}/files/{file_id}", self._serve_file)

    async def __aexit__(self, *_: object) -> None:
        await self.api.updates.set_webhook("")
        await super().__aexit__()

    def user(self, id: int, name: str, language: str = "en") -> User:
        """A person who has opened the bot. Any other id is "chat not found"."""
        chat = self.api.chats.setdefault(id, Chat(id, name))
        chat.title, chat.language = name, language
        return User(self.api, chat)

    def messages(self, chat_id: int) -> list[Message]:
        """Both sides' messages, oldest first, deleted ones included."""
        chat = self.api.chats.get(chat_id)
        return list(chat.messages) if chat else []

    def commands(self, chat_id: int) -> dict[str, str]:
        """The menu that this chat sees: each command, without its slash, and its description."""
        return self.api.menus.of(self.api.chats[chat_id])

    async def until[T](self, predicate: Callable[[], T | None], timeout_s: float = 10) -> T:
        """The predicate's first truthy value. It may also watch things outside this server."""
        deadline = time.monotonic() + timeout_s
        while not (value := predicate()):
            if time.monotonic() > deadline:
                latest = [message for chat in self.api.chats.values() for message in chat.messages[-3:]]
                lines = "\n".join(map(repr, latest[-15:]))
                raise TimeoutError(f"Still not true after {timeout_s} s. The chats end with:\n{lines}")
            await self.api.wait_for_change(RECHECK_S)
        return value

    async def _serve_call(self, request: web.Request) -> web.Response:
        try:
            params = await read_parameters(request)
            self._check_token(request)
            return await self._call(request.match_info["method"], params)
        except Refusal as refusal:
            return web.json_response(refusal.reply, status=refusal.status)
        except ConnectionError:  # the caller died halfway through its request
            return hang_up(request)
        finally:
            self.api.notify()

    def _check_token(self, request: web.Request) -> None:
        if request.match_info["token"] != self.token:
            raise Refusal(401, "Unauthorized")

    async def _call(self, method: str, params: Json) -> web.Response:
        return web.json_response({"ok": True, "result": await self.api.call(method, params)})

    async def _serve_file(self, request: web.Request) -> web.Response:
        if request.match_info["token"] != self.token:
            raise web.HTTPUnauthorized
        attachment = self.api.files.get(request.match_info["file_id"])
        if not attachment or len(attachment.file.content) > DOWNLOAD_LIMIT:
            raise web.HTTPNotFound
        return web.Response(body=attachment.file.content)
