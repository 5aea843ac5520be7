"""Decides which of Telegram's updates are ours to handle, and stores them before Telegram is told so."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from telegram import Bot
from telegram.error import TelegramError

from bot import languages
from bot.chat import menus
from bot.chat.client import reason
from bot.chat.turn import Commands, split_command
from bot.durations import DAY_S
from bot.engine import outbox
from bot.engine.core import Engine, Tx
from bot.engine.directory import unknown_person
from bot.engine.people import reach, roles
from bot.engine.values import clip, visible
from bot.rates import Allowance
from bot.store.tables import inbox
from flows.text import Text, _

type Json = dict[str, Any]
log = logging.getLogger(__name__)

KINDS = ("message", "edited_message", "callback_query", "my_chat_member")
TAPS_PER_MESSAGE = 5  # one approver answers many requesters
NAME_LIMIT = 40
EDITABLE_S = 2 * DAY_S  # Telegram's limit
# A message with none of these is Telegram's own notice of a pin, a timer, a wallpaper or the like.
CONTENT = (
    *("text", "rich_message", "document", "photo", "live_photo", "animation", "audio", "voice", "video"),
    *("video_note", "sticker", "story", "paid_media", "contact", "location", "poll", "checklist", "dice"),
)


@dataclass(frozen=True)
class Arrival:
    """The few fields of an update that admission needs."""

    update: Json
    key: str
    content_key: str | None  # of a new message: the key that an edit would have if it changed nothing
    sender: Json
    chat_id: int
    text: str
    tap_id: str | None
    anonymous: bool


class Intake:
    def __init__(self, engine: Engine, bot: Bot, commands: Commands) -> None:
        self._engine = engine
        self._bot = bot
        self._commands = commands
        self._messages = Allowance(engine.settings.flood_limit, 60)
        self._taps = Allowance(engine.settings.flood_limit * TAPS_PER_MESSAGE, 60)
        self._flood_warnings = Allowance(1, 60)
        self._to_a_stranger = Allowance(3, 600)
        self._to_all_strangers = Allowance(20, 60)
        self._replies: set[asyncio.Task[None]] = set()

    async def store(self, updates: Sequence[Json]) -> None:
        """Once this returns, the updates are safe to confirm."""
        if not (arrivals := [arrival for update in updates if (arrival := self._read(update))]):
            return
        allowed: dict[str, bool] = {}
        for arrival in arrivals:
            allowance = self._taps if arrival.tap_id else self._messages
            allowed[arrival.key] = allowance.take(arrival.sender["id"])
        for arrival, refusal in await self._engine.write(lambda tx: self._admit(tx, arrivals, allowed)):
            task = asyncio.create_task(self._turn_away(arrival, refusal))
            self._replies.add(task)
            task.add_done_callback(self._replies.discard)

    def _read(self, update: Json) -> Arrival | None:
        """None for what isn't meant for us."""
        try:
            kind = next(kind for kind in KINDS if kind in update)
            body = update[kind]
            sender, text = body["from"], body.get("text") or body.get("caption") or ""
            chat_id = int(sender["id"] if kind == "callback_query" else body["chat"]["id"])
            if kind.endswith("message") and not _is_a_persons_doing(kind, body):
                return None
            key, content_key = self._keys(kind, update, chat_id, text)
        except StopIteration, KeyError, TypeError, ValueError:
            return None
        name, addressee, _arguments = split_command(text)
        if addressee not in ("", self._bot.username.lower()) or (chat_id < 0 and name not in self._commands):
            return None
        return Arrival(update, key, content_key, sender, chat_id, text, body.get("id"), "sender_chat" in body)

    def _keys(self, kind: str, update: Json, chat_id: int, text: str) -> tuple[str, str | None]:
        body = update[kind]
        # Never update_id, which restarts at random. Message ids start again with a new bot.
        identity = body.get("id") or (chat_id, body.get("message_id") or update["update_id"], None)
        key = f"{self._bot.id} {kind} {identity}"
        if not kind.endswith("message"):
            return key, None
        # A reaction arrives as an edit, and only the unchanged content tells it from one.
        file = body.get("document") or (body.get("photo") or [{}])[-1]
        content = self._engine.database.vault.hash(self._bot.id, identity, text, file.get("file_unique_id"))
        return (key, content) if kind == "message" else (content, None)

    def _admit(self, tx: Tx, arrivals: list[Arrival], allowed: dict[str, bool]) -> list[tuple[Arrival, Text]]:
        refused, invited = [], set()
        for arrival in arrivals:
            sender_id = arrival.sender["id"]
            name, _addressee, token = split_command(arrival.text)
            command = self._commands.get(name)
            if name == "start" and token and roles.find_invite(tx, token):
                invited.add(sender_id)
            known = not arrival.anonymous and (sender_id in invited or tx.people.roles(sender_id))
            if "my_chat_member" in arrival.update:
                if known:
                    reach.set_reachable(
                        tx,
                        sender_id,
                        arrival.update["my_chat_member"]["new_chat_member"]["status"] == "member",
                    )
            elif not known:
                if self._to_a_stranger.take(sender_id) and self._to_all_strangers.take():
                    refused.append((arrival, _stranger_line(arrival)))
            elif tx.get(inbox, key=arrival.key):
                continue
            elif allowed[arrival.key] or (command and command.is_brake and sender_id in tx.people.admins):
                self._note_sender(tx, arrival)
                self._keep(tx, arrival, starts_thread=bool(command and command.starts_thread))
            elif self._flood_warnings.take(sender_id):
                too_many = _(
                    "That is too much at once: the limit is {limit} messages a minute. "
                    "I ignored this one, and will ignore others above the limit. "
                    "Wait a minute, then send again those that got no answer.",
                    limit=tx.settings.flood_limit,
                )
                refused.append((arrival, too_many))
        return refused

    def _keep(self, tx: Tx, arrival: Arrival, *, starts_thread: bool) -> None:
        row = {"key": arrival.key, "sender_id": arrival.sender["id"], "received_at": tx.now}
        if arrival.content_key and not tx.get(inbox, key=arrival.content_key):
            tx.insert(inbox, **row | {"key": arrival.content_key}, state="handled")
        sent_at = arrival.update.get("message", {}).get("date", 0)
        # The database that was lost may have acted on it, without Telegram hearing so.
        if starts_thread and 0 < int(tx.fact("recovered_at", 0)) - sent_at <= DAY_S:
            tx.insert(inbox, **row, state="failed")
            again = _(
                "I was restored from a backup after you sent that, and may have acted on it before. "
                "Check with an admin, then send it again."
            )
            outbox.send(tx, arrival.sender["id"], again)
        else:
            tx.insert(inbox, **row, state="new", payload=arrival.update)
            tx.wake("inbox")

    def _note_sender(self, tx: Tx, arrival: Arrival) -> None:
        sender = arrival.sender
        name = clip(
            visible(" ".join(f"{sender.get('first_name', '')} {sender.get('last_name', '')}".split())),
            NAME_LIMIT,
        )
        row = tx.people.row(sender["id"])
        language = sender.get("language_code") or row.client_language
        if (row.name, row.client_language) != (name, language) or not row.menu:
            roles.update(tx, sender["id"], name=name, client_language=language)
            menus.sync(tx, self._commands, sender["id"])
        if row.unreachable and arrival.chat_id > 0:
            reach.set_reachable(tx, sender["id"], True)

    async def _turn_away(self, arrival: Arrival, text: Text) -> None:
        """Straight to Telegram, so that a stranger or a flood stores nothing."""
        language = languages.supported(arrival.sender.get("language_code"))
        line = languages.reader(language, self._engine.settings.timezone).show(text)
        try:
            if arrival.tap_id:
                await self._bot.answer_callback_query(arrival.tap_id, clip(line, 200), show_alert=True)
            else:
                body = arrival.update.get("message") or {}
                topic = body.get("message_thread_id") if body.get("is_topic_message") else None
                await self._bot.send_message(arrival.chat_id, line, message_thread_id=topic)
        except TelegramError as error:
            log.warning("can't turn %d away (%s)", arrival.sender["id"], reason(error))


def _is_a_persons_doing(kind: str, message: Json) -> bool:
    if kind == "edited_message" and not 0 <= message.get("edit_date", 0) - message["date"] <= EDITABLE_S:
        return False  # a reaction, to a message that we may have forgotten
    return any(field in message for field in CONTENT)


def _stranger_line(arrival: Arrival) -> Text:
    if arrival.anonymous:
        return _("I can't tell who you are. Send that as yourself, not as the group or a channel.")
    return unknown_person(arrival.sender["id"])
