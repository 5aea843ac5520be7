"""/pseudonymize and /restore."""

from telegram.error import BadRequest

from bot.chat import pastes
from bot.chat.turn import Effect, Turn, text_of
from bot.documents import flow
from bot.engine import threads
from bot.engine.core import Tx
from bot.store.shapes import Origin
from flows.text import Refusal, _, join


async def _subject(turn: Turn, words: str) -> tuple[str, bytes, list[int]]:
    """The file or text that a command is about: its name, its content and its messages."""
    message, replied = turn.with_file, turn.message.reply_to_message
    if message and (message is turn.message or not words):
        if not message.document:
            raise Refusal(_("I can't read text in a picture. Send the text, or a document."))
        ids = sorted({message.message_id, turn.message.message_id})
        return message.document.file_name or "document.txt", await turn.download(message.document), ids
    if words:
        text, ids = await pastes.whole(turn, words)
        return "", text.encode(), ids
    if replied and text_of(replied):
        return "", text_of(replied).encode(), [replied.message_id, turn.message.message_id]
    raise Refusal(join([turn.misuse().text, _("It also works as a file's caption, or as a reply.")]))


async def pseudonymize(turn: Turn) -> Effect:
    name, data, message_ids = await _subject(turn, turn.args)

    def start(tx: Tx) -> None:
        origin: Origin = {**turn.origin, "message_ids": message_ids}
        threads.start(tx, tx.flows[flow.NAME], turn.sender_id, origin, flow.request_for(name, data))

    return start


async def restore(turn: Turn) -> Effect:
    from flows.pseudonymize.document import restore

    thread_name, words = turn.words(1)
    name, data, _ids = await _subject(turn, words)
    thread, mapping = await turn.engine.read(lambda tx: flow.mapping_for(tx, thread_name, turn.sender_id))
    restored = await turn.engine.processes.run(restore, data, name, mapping, sender_id=turn.sender_id)
    if restored == data:
        raise Refusal(
            _("That has no tokens from {thread}, so there is nothing to restore.", thread=thread.id)
        )

    def send(tx: Tx) -> None:
        flow.mapping_for(tx, thread_name, turn.sender_id)  # it may have been purged since
        text, attachment = flow.as_message_or_file(tx, thread, name, restored)
        turn.reply(tx, join([_("Restored from {thread}", thread=thread.id), text]), attachment=attachment)

    return send


async def erase(turn: Turn) -> Effect:
    thread = await turn.engine.read(lambda tx: threads.find(tx, turn.args))
    if thread.requester_id != turn.sender_id or thread.flow != flow.NAME:
        raise threads.unknown(turn.args)
    for message_id in thread.origin["message_ids"]:
        try:
            await turn.bot.delete_message(turn.sender_id, message_id)
        except BadRequest as error:
            if "not found" not in error.message:
                raise Refusal(
                    _("Telegram lets me delete a message for 48 hours only. Please delete it yourself.")
                ) from None
    return lambda tx: _("Your original is deleted from this chat.")
