"""What makes a step cheap. No decision of the bot's is changed: only threads, sockets and waits go."""

import asyncio
import json
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from bot.chat import dispatch
from bot.demo.chats import File
from bot.demo.parameters import _typed
from bot.demo.refusals import Malformed, Refusal
from flows.payment.graph import builder
from tests import servers

UNREAD = {"reply_markup", "entities", "caption_entities", "from"}  # by the bot, but parsed at some cost


class Telegram(servers.Telegram):
    """Is called directly, and notes each message that the bot sends or edits."""

    def __init__(self):
        super().__init__()
        self.changes = []  # (message, whether it is new)
        self.handled = []  # the ids of updates, in the order in which the bot acted on them

    async def serve(self, url, request_data=None, **_options):
        name, data = url.rpartition("/")[2], request_data
        if "/file/bot" in url:
            return 200, self.api.files[name].file.content
        given = dict(data.json_parameters) if data else {}
        given |= {field: File(*part[:2]) for field, part in (data.multipart_data if data else {}).items()}
        params = {key: _typed(key, value, given) for key, value in given.items()}
        await asyncio.sleep(0)
        try:
            result = await self.api.call(name, params)
        except Refusal as refusal:
            if isinstance(refusal, Malformed):
                self.refused.append(servers.RefusedCall(name, params, str(refusal)))
            return refusal.status, json.dumps(refusal.reply).encode()
        if isinstance(result, dict) and "message_id" in result:
            message = self.api.chats[result["chat"]["id"]].find(result["message_id"])
            self.changes.append((message, name.startswith("send")))
            result = {key: result[key] for key in result.keys() - UNREAD}
        self.api.notify()
        return 200, json.dumps({"ok": True, "result": result}).encode()


@contextmanager
def taken(telegram, dice):
    """Transactions and file work run on the event loop, and `dice` decides who gets ahead of whom."""

    async def here(_owner, work, *_limits, **_options):
        await asyncio.sleep(0)
        result = work()
        for _turn in range(dice.choice((0, 0, 0, 1, 3))):
            await asyncio.sleep(0)
        return result

    async def unthreaded(work, *args):
        return await here(None, lambda: work(*args))

    def commit(turn, effect, tx, real=dispatch._commit):
        answer = real(turn, effect, tx)
        telegram.handled.append(turn.update.update_id)
        return answer

    paying = builder.nodes["pay"]
    with ExitStack() as stack:
        stack.enter_context(
            patch.object(paying, "retry_policy", paying.retry_policy._replace(initial_interval=0))
        )
        stack.enter_context(patch("bot.store.database.Database.call", here))
        stack.enter_context(patch("bot.engine.processes.Processes._call", here))
        stack.enter_context(patch("bot.chat.client._Request.do_request", telegram.serve))
        stack.enter_context(patch.object(dispatch, "_commit", commit))
        stack.enter_context(patch("asyncio.to_thread", unthreaded))
        yield
