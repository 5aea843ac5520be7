"""A Bot API call's parameters, made the same whether they came as a query, a form or JSON."""

import json
from typing import Any

from aiohttp import web

from bot.demo.chats import File
from bot.demo.refusals import Json, Malformed

# Every other parameter is text or a file.
TYPES: dict[str, type] = {
    **dict.fromkeys(["message_id", "message_thread_id", "offset", "limit", "timeout"], int),
    **dict.fromkeys(["cache_time", "max_connections"], int),
    **dict.fromkeys(["show_alert", "protect_content", "disable_notification", "drop_pending_updates"], bool),
    **dict.fromkeys(["reply_markup", "reply_parameters", "link_preview_options", "scope", "media"], dict),
    **dict.fromkeys(["allowed_updates", "commands", "entities", "caption_entities"], list),
}


async def read_parameters(request: web.Request) -> Json:
    given: Json = dict(request.query)
    try:
        given.update(await (request.json() if request.content_type == "application/json" else request.post()))
    except ValueError, TypeError:
        raise Malformed("can't parse the request's body") from None
    for name, value in given.items():
        if isinstance(value, web.FileField):
            with value.file:
                given[name] = File(value.filename, value.file.read())
    return {name: _typed(name, value, given) for name, value in given.items() if value is not None}


def _typed(name: str, value: Any, given: Json) -> Any:
    if name in ("document", "photo"):
        attached = isinstance(value, str) and value.startswith("attach://")
        value = given.get(value.removeprefix("attach://"), value) if attached else value
    if name not in TYPES:
        if name == "chat_id" and str(value).removeprefix("-").isdecimal():
            return int(value)
        return value if isinstance(value, File) else str(value)
    try:
        if isinstance(value, str):
            value = json.loads(value.lower() if TYPES[name] is bool else value)
    except ValueError:
        raise Malformed(f'can\'t parse "{name}"') from None
    if not isinstance(value, TYPES[name]):
        raise Malformed(f'can\'t parse "{name}"')
    return value
