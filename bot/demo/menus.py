"""Command menus, and which of them a chat sees."""

import re
from typing import Any

from bot.demo.chats import Chat
from bot.demo.refusals import Malformed

COMMAND_NAME = re.compile(r"[a-z0-9_]{1,32}")
WIDE_SCOPES = {"default", "all_private_chats", "all_group_chats", "all_chat_administrators"}
CHAT_SCOPES = {"chat", "chat_administrators", "chat_member"}


class Menus:
    def __init__(self) -> None:
        self._menus: dict[tuple[str, int | None, str], dict[str, str]] = {}

    def set(self, scope: str, chat_id: int | None, language: str, commands: list[Any]) -> None:
        if scope not in (WIDE_SCOPES if chat_id is None else CHAT_SCOPES):
            raise Malformed("can't parse BotCommandScope")
        if not re.fullmatch(r"([a-z]{2})?", language):
            raise Malformed("invalid language code specified")
        if len(commands) > 100:
            raise Malformed("BOT_COMMANDS_TOO_MUCH")
        self._menus[scope, chat_id, language] = dict(map(_entry, commands))

    def of(self, chat: Chat) -> dict[str, str]:
        """The narrowest scope wins, and within it the person's language."""
        of_its_kind = "all_private_chats" if chat.private else "all_group_chats"
        for scope, chat_id in (("chat", chat.id), (of_its_kind, None), ("default", None)):
            for language in (chat.language[:2], ""):
                if menu := self._menus.get((scope, chat_id, language)):
                    return dict(menu)
        return {}


def _entry(command: Any) -> tuple[str, str]:
    match command:
        case {"command": str(name), "description": str(description)} if COMMAND_NAME.fullmatch(name):
            if not 1 <= len(description.strip()) <= 256:
                raise Malformed("BOT_COMMAND_DESCRIPTION_INVALID")
            return name, description
    raise Malformed("BOT_COMMAND_INVALID")
