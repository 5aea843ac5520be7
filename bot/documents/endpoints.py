"""What a program sends to have a text or a file pseudonymized."""

from collections.abc import Callable

from bot.api.calls import Endpoints, Failure, Submission, only_text
from bot.documents import flow
from bot.engine.core import Engine, Request, Tx


async def read(engine: Engine, sent: Submission) -> Callable[[Tx], Request]:
    text = only_text(sent.fields, ["text"]).get("text", "")
    if bool(text.strip()) == bool(sent.file):
        raise Failure(422, "Send either this or a file.", "input.text")
    request = flow.request_for(*sent.file) if sent.file else flow.request_for("", text.encode())
    return lambda tx: request


ENDPOINTS = Endpoints({flow.NAME: read})
