"""What a program sends to have a text or a file pseudonymized."""

import asyncio

from bot.api.calls import Desk, Endpoints, Failure, Submission, only_text
from bot.documents import flow
from bot.engine.core import Request


async def read(desk: Desk, sent: Submission) -> Request:
    text = only_text(sent.fields, ["text"]).get("text", "")
    if bool(text.strip()) == bool(sent.file):
        raise Failure(422, "Send either this or a file.", "input.text")
    return await asyncio.to_thread(flow.request_for, *(sent.file or ("", text.encode())))


ENDPOINTS = Endpoints({flow.NAME: read})
