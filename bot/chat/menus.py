"""The command menu, which shows each person only what their roles allow."""

import json
import logging
from datetime import UTC

from telegram import Bot, BotCommandScopeAllGroupChats, BotCommandScopeDefault
from telegram.error import TelegramError

from bot import languages
from bot.chat.client import reason
from bot.chat.turn import Commands
from bot.engine import outbox
from bot.engine.core import Tx
from bot.engine.people import roles
from flows.text import join

log = logging.getLogger(__name__)
MENU_LIMIT = 100


def sync(tx: Tx, commands: Commands, person_id: int) -> None:
    held = tx.people.rights(person_id)
    menu = [(name, command.about) for name, command in commands.items() if command.role in held]
    digest = tx.vault.hash(tx.settings.telegram_bot_token, tx.people.language(person_id), json.dumps(menu))
    if tx.people.row(person_id).menu != digest:
        roles.update(tx, person_id, menu=digest)
        outbox.send(tx, person_id, join([]), menu=menu[:MENU_LIMIT])


def sync_all(tx: Tx, commands: Commands) -> None:
    for person_id in tx.people.everyone():
        sync(tx, commands, person_id)


async def publish_shared(bot: Bot, commands: Commands) -> None:
    """For groups, and for people who have no menu of their own. Commands work without it."""
    in_groups = [name for name, command in commands.items() if command.in_groups][:MENU_LIMIT]
    for language in languages.LANGUAGES:
        reader = languages.reader(language, UTC)
        for scope, names in (
            (BotCommandScopeAllGroupChats(), in_groups),
            (BotCommandScopeDefault(), ["help"]),
        ):
            try:
                menu = [(name, reader.show(commands[name].about)) for name in names]
                await bot.set_my_commands(menu, scope, None if language == "en" else language)
            except TelegramError as error:
                log.warning("can't publish the command menu (%s)", reason(error))
