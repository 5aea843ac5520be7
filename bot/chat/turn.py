"""One update being handled, and the shapes of the functions that handle them."""

import re
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Unpack

from telegram import Bot, Document, Message, Update

from bot.chat import downloads
from bot.engine import outbox, threads
from bot.engine.core import Engine, Flow, Tx
from bot.store import tables
from bot.store.shapes import Extras, Keyboard, Origin, Right, Role
from bot.store.tables import Incoming, Sent, Thread
from flows.text import Refusal, Text, _, join, plain

_COMMAND = re.compile(r"\s*/([A-Za-z0-9_]+)(?:@(\w+))?(?:\s+|$)(.*)", re.DOTALL)
_THREAD_ID = re.compile(r"\b[a-z][a-z0-9_]*-[0-9]+\b")

# A handler's effects and the mark that its update was handled commit together. The text that it
# returns is the reply, or the answer to the tap. A handler with slow work to do first is a
# coroutine, which does that work and then returns its effects.
type Effect = Callable[[Tx], Text | None]
type Handler = Callable[[Tx, "Turn"], Text | None] | Callable[["Turn"], Awaitable[Effect]]


@dataclass(frozen=True)
class Command:
    handler: Handler
    role: Right | None  # None lets strangers in
    about: Text
    usage: Text | None = None  # what follows the name
    starts_thread: bool = False
    in_groups: bool = False
    is_brake: bool = False  # it overtakes whatever else waits
    takes_files: bool = False
    takes_albums: bool = False  # all its files in one turn
    file_button: Text | None = None  # offers it for a file that came with no command
    recognises: Callable[[bytes], bool] | None = None  # if given, it is offered only for files that begin so
    confirms_forwarded: bool = False  # it shows what it has read, and waits for Confirm itself


type Commands = dict[str, Command]


@dataclass(frozen=True)
class Routes:
    """What the chat understands."""

    commands: Commands
    # A client can send any button data, so a button carries no authority: the tapper's role is checked.
    buttons: dict[str, tuple[Handler, Right]]
    # By the kind of a draft, what takes the words that were typed in answer to it.
    dialogues: dict[str, Callable[[Tx, Turn, Any], Text | None]] = field(default_factory=dict)
    # Each gives the effect of a message without a command, if it reads like one of its requests.
    listeners: Sequence[Callable[[Turn], Effect | None]] = ()
    tips: Sequence[Text] = ()  # for the list of all commands
    daily: Mapping[Role, Sequence[Text]] = field(default_factory=dict)  # the lines that /help leads with


class Door(NamedTuple):
    """All that a built-in flow hands to the bot."""

    flow: Flow
    routes: Routes


def split_command(text: str) -> tuple[str, str, str]:
    """The name, the bot that it is addressed to, and the rest. Plain text is all rest."""
    match = _COMMAND.fullmatch(text)
    return (match[1].lower(), (match[2] or "").lower(), match[3].strip()) if match else ("", "", text.strip())


def text_of(message: Message) -> str:
    return message.text or message.caption or ""


def attachment_of(message: Message) -> dict[str, str] | None:
    """Its file, in the form in which the outbox can send it on."""
    if message.document:
        return {"document": message.document.file_id}
    return {"photo": message.photo[-1].file_id} if message.photo else None


@dataclass
class Turn:
    engine: Engine
    bot: Bot
    routes: Routes
    rows: list[Incoming]  # of the inbox: this update, and any that the handler takes with it
    update: Update
    following: deque[Incoming] = field(default_factory=deque)  # the sender's later messages
    name: str = ""  # of the command or the button's action
    args: str = ""
    # The thread that our reply is about, so that a reply to that is understood. Only one that the sender
    # may see, since having had a message about a thread entitles an approver to it.
    about: str | None = None

    @property
    def sender_id(self) -> int:
        return self.rows[0].sender_id

    @property
    def message(self) -> Message:
        assert self.update.effective_message
        return self.update.effective_message

    @property
    def in_group(self) -> bool:
        return not self.update.callback_query and self.message.chat_id != self.sender_id

    @property
    def forwarded(self) -> bool:
        """Whether the words may be someone else's."""
        return bool(self.message.forward_origin or self.message.via_bot) and not self.rows[0].payload.get(
            "confirmed"
        )

    @property
    def origin(self) -> Origin:
        topic = self.message.message_thread_id if self.message.is_topic_message else None
        return {"chat_id": self.message.chat_id, "topic": topic, "message_ids": [self.message.message_id]}

    @property
    def with_file(self) -> Message | None:
        """This message if it has a file, or else the one that it replies to."""
        return next(
            (m for m in (self.message, self.message.reply_to_message) if m and (m.document or m.photo)), None
        )

    def reply(self, tx: Tx, text: Text, **extras: Unpack[Extras]) -> None:
        """Always in private."""
        outbox.send(tx, self.sender_id, text, thread_id=self.about, **extras)
        if self.in_group:
            self.reply_in_group(
                tx, _("I've answered in our private chat: {bot}", bot=plain(f"@{self.bot.username}"))
            )

    def reply_in_group(self, tx: Tx, text: Text) -> None:
        where = self.origin
        language = tx.people.language(self.sender_id)
        outbox.send(
            tx,
            where["chat_id"],
            text,
            topic=where["topic"],
            reply_to=self.message.message_id,
            language=language,
        )

    def redraw(self, tx: Tx, text: Text, buttons: Keyboard = ()) -> None:
        """Replaces the message whose button was tapped."""
        if (tap := self.update.callback_query) and tap.message and tap.message.chat.id == self.sender_id:
            outbox.send(tx, self.sender_id, text, buttons=buttons, replaces=tap.message.message_id)
        else:
            self.reply(tx, text, buttons=buttons)

    def misuse(self) -> Refusal:
        return Refusal(
            _(
                "Send it like this: {usage}",
                usage=join([plain(f"/{self.name}"), self.routes.commands[self.name].usage], " "),
            )
        )

    def words(self, count: int) -> list[str]:
        """The first `count` arguments and then the rest, or a Refusal that shows the usage."""
        words = self.args.split(None, count)
        if len(words) < count:
            raise self.misuse()
        return [*words, ""][: count + 1]

    def replied(self, tx: Tx) -> Sent | None:
        """Our message about a thread, if this one is a reply to such."""
        message = self.message.reply_to_message
        return tx.get(tables.sent, chat_id=self.sender_id, message_id=message.message_id) if message else None

    def replied_buttons(self, name: str) -> list[str]:
        """The arguments of the buttons of this name, on the message that this one replies to."""
        markup = self.message.reply_to_message and self.message.reply_to_message.reply_markup
        data = (
            str(button.callback_data) for row in (markup.inline_keyboard if markup else ()) for button in row
        )
        return [action.removeprefix(f"{name}:") for action in data if action.startswith(f"{name}:")]

    def subject(self, tx: Tx) -> tuple[Thread, str]:
        """The thread that a command names or replies to, and the words after that."""
        replied = self.replied(tx)
        if replied and not (self.args and threads.NAME.fullmatch(self.args.split()[0])):
            return tx.one(tables.threads, id=replied.thread_id), self.args
        name, rest = self.words(1)
        thread = threads.find(tx, name)
        quoted = text_of(self.message.reply_to_message) if self.message.reply_to_message else ""
        meant = [replied.thread_id] if replied else [*dict.fromkeys(_THREAD_ID.findall(quoted))]
        is_sure = not meant or meant == [thread.id] or (thread.id in meant and not rest)
        if not is_sure and "-" not in name:  # such as "/reject 3 days late"
            both = {"thread": ", ".join(meant[:8]), "other": thread.id}
            raise Refusal(
                _("You replied to {thread}, but named {other}. Send it again with the full id.", **both)
            )
        if rest and all(map(threads.NAME.fullmatch, rest.split())):
            raise Refusal(_("Name one thread at a time."))
        return thread, rest

    async def download(self, document: Document) -> bytes:
        return await downloads.download(self.bot, document)


def number(word: str) -> int | None:
    return int(word) if re.fullmatch(r"-?[0-9]{1,15}", word) else None
