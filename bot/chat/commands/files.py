"""A file that came with no command. Buttons offer each command that could take it."""

from contextlib import suppress

from telegram import Document

from bot.chat import albums, drafts
from bot.chat.commands import conversation
from bot.chat.turn import Command, Effect, Turn
from bot.engine.core import Tx
from bot.engine.decisions import TOO_OLD
from bot.store import tables
from bot.store.shapes import Button
from flows.text import Refusal, Text, _, bold, join, plain

HEAD_BYTES = 4096  # by which a command recognises a file of its own


async def offer(turn: Turn) -> Effect:
    rights = await turn.engine.read(lambda tx: tx.people.rights(turn.sender_id))
    commands = {
        name: one for name, one in turn.routes.commands.items() if one.takes_files and one.role in rights
    }
    head = b""
    if (document := turn.message.document) and any(one.recognises for one in commands.values()):
        head = await _head(turn, document)
    fitting = [name for name, one in commands.items() if one.recognises and one.recognises(head)]
    fitting += [name for name, one in commands.items() if not one.recognises]

    def ask(tx: Tx) -> Text | None:
        if turn.replied(tx):
            tx.people.require(turn.sender_id, "requester")
            return conversation.plain_message(tx, turn)
        if not (names := fitting or [*commands]):
            return _("I didn't understand that. {help} shows what I can do.", help=plain("/help"))
        messages = albums.remember(tx, turn)
        token = drafts.save(tx, turn.sender_id, "file", messages)
        buttons: list[list[Button]] = [
            [{"label": _label(name, commands[name]), "action": f"file:{token}:{name}"}] for name in names
        ]
        late = _("This file came after the rest of its album. Drop whatever you began without it.")
        question = (
            _("What shall I do with these files?") if messages[1:] else _("What shall I do with this file?")
        )
        text = join([late if len(messages) > len(turn.rows) else None, question])
        turn.reply(
            tx, text, buttons=[*buttons, [drafts.drop_button(token)]], reply_to=turn.message.message_id
        )
        return None

    return ask


def choose(tx: Tx, turn: Turn) -> None:
    """As if they had replied to the file with that command, which checks their role itself."""
    token, _colon, name = turn.args.partition(":")
    messages = drafts.take(tx, turn.sender_id, token, "file")
    if not (command := turn.routes.commands.get(name)) or not command.takes_files:
        raise Refusal(TOO_OLD)
    for message in messages[:1] if command.takes_albums else messages:
        reply = {key: message[key] for key in ("message_id", "date", "chat", "from")}
        update = {"update_id": 0, "message": reply | {"text": f"/{name}", "reply_to_message": message}}
        key = f"{token} {message['message_id']}"
        tx.insert(
            tables.inbox, key=key, sender_id=turn.sender_id, state="new", payload=update, received_at=tx.now
        )
    tx.wake("inbox")
    turn.redraw(tx, bold(_label(name, command)))


def _label(name: str, command: Command) -> Text:
    return command.file_button or plain(f"/{name}")


async def _head(turn: Turn, document: Document) -> bytes:
    if not (document.mime_type or "").startswith(("image/", "application/pdf")):
        with suppress(Refusal):  # the command that is chosen will say why
            return (await turn.download(document))[:HEAD_BYTES]
    return b""
