"""Calls to one chat: paced, and repeated for as long as repeating them can help."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from telegram import Bot
from telegram.error import BadRequest, ChatMigrated, Forbidden, RetryAfter, TelegramError

from bot.chat.client import back_off, reason, wait_asked
from bot.chat.pacing import Pacer
from bot.engine.core import Engine
from bot.rates import Allowance

log = logging.getLogger(__name__)

CALL_LIMIT = 100
# An outage is waited out. A call that keeps failing while others get through is given up after both of these.
LONE_FAILURE_LIMIT = 5
LONE_FAILURE_LIMIT_S = 600
CLOSED_CHAT = (
    *("chat not found", "user not found", "peer_id_invalid"),
    *("not enough rights", "have no rights", "chat_restricted", "chat_write_forbidden"),
)


class Unreachable(Exception):
    """The person never opened the bot or has blocked it, or the bot can't write to the group."""


class Post:
    """What all letters share."""

    def __init__(self, engine: Engine, bot: Bot) -> None:
        self.engine, self.bot = engine, bot
        self.pacer = Pacer(engine.settings.telegram_pacing)
        self.calls = asyncio.Semaphore(CALL_LIMIT)
        self.outage_warnings = Allowance(1, 10)
        # Both by time.monotonic().
        self.succeeded_at = -math.inf
        self.outdated_at = -math.inf  # letters that were checked before this are checked again


@dataclass
class Envelope:
    post: Post
    chat_id: int
    urgency: int
    check: Callable[[], Awaitable[None]]  # runs after every wait, and raises to call the sending off
    may_have_left: bool = False

    async def call[T](self, method: Callable[..., Awaitable[T]], /, **parameters: object) -> T:
        """Tries until Telegram has taken the call or refused it for good."""
        post, clock = self.post, self.post.engine.database.clock
        failures, failed_at, lone_failures = 0, math.inf, []
        while True:
            others_got_through = post.succeeded_at > failed_at
            try:
                return await self._try(method, parameters)
            except RetryAfter as error:
                self.may_have_left = False
                post.pacer.hold(self.chat_id, wait_asked(error))
            except ChatMigrated as error:
                if error.new_chat_id == self.chat_id:
                    raise
                self.chat_id = error.new_chat_id
            except (Forbidden, BadRequest) as error:  # BadRequest is a kind of NetworkError
                if isinstance(error, Forbidden) or any(
                    cause in error.message.lower() for cause in CLOSED_CHAT
                ):
                    raise Unreachable(reason(error)) from None
                if not parameters.pop("message_thread_id", None):  # its topic may be closed or gone
                    raise
            except TelegramError as error:
                self.may_have_left, failures, failed_at = False, failures + 1, time.monotonic()
                if others_got_through:
                    lone_failures.append(clock())
                    too_long = clock() - lone_failures[0] >= LONE_FAILURE_LIMIT_S
                    if too_long and len(lone_failures) >= LONE_FAILURE_LIMIT:
                        raise
                if post.outage_warnings.take():
                    log.warning("can't send to %d (%s); trying again", self.chat_id, reason(error))
                await back_off(error, failures, limit_s=15)

    async def _try[T](self, method: Callable[..., Awaitable[T]], parameters: dict[str, object]) -> T:
        async with self.post.pacer.turn(self.chat_id, self.urgency):
            await self.check()  # here too, so that what is called off doesn't use up the chat's rate
        async with self.post.calls:
            await self.check()
            # A worker that was frozen would repeat a message, or undo its successor's edit.
            while time.monotonic() > self.post.engine.database.leads_until:
                await asyncio.sleep(0.1)
                await self.check()
            self.may_have_left = True
            result = await method(chat_id=self.chat_id, **parameters)
        self.post.succeeded_at = time.monotonic()
        return result
