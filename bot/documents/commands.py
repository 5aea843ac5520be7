"""/pseudonymize and /restore."""

from typing import NamedTuple

from telegram.error import BadRequest

from bot.chat import downloads, drafts, pastes
from bot.chat.turn import Effect, Turn, split_command, text_of
from bot.documents import flow
from bot.engine import threads
from bot.engine.core import Tx
from bot.store import tables
from bot.store.shapes import Origin
from flows.text import Refusal, Text, _, join, plain

AWAITED = "document"  # the kind of the draft that waits for a text
THREADS_NAMED = 5


class _Subject(NamedTuple):
    name: str  # empty for a text
    data: bytes
    message_ids: list[int]
    warning: Text | None = None


async def _subject(turn: Turn, words: str) -> _Subject | None:
    """The file or text that a command is about."""
    message, replied = turn.with_file, turn.message.reply_to_message
    if message and (message is turn.message or not words):
        name = (message.document.file_name or "document.txt") if message.document else "photo.jpg"
        data = await downloads.download(turn.bot, message.document or message.photo[-1])
        return _Subject(name, data, sorted({message.message_id, turn.message.message_id}))
    if words:
        text, ids = await pastes.whole(turn, words)
        return _Subject("", text.encode(), ids)
    if not replied or not (text := text_of(replied)):
        return None
    if paste := await turn.engine.read(lambda tx: pastes.recall(tx, turn.sender_id, replied.message_id)):
        return _Subject("", paste.data["text"].encode(), [*paste.data["ids"], turn.message.message_id])
    half = _("⚠️ I took only that one message. If the text had more parts, send it again as a file.")
    command, _addressee, rest = split_command(text)
    return _Subject(
        "",
        (rest if command == turn.name and rest else text).encode(),
        [replied.message_id, turn.message.message_id],
        half if pastes.may_continue(text) else None,
    )


async def pseudonymize(turn: Turn) -> Effect:
    subject = await _subject(turn, turn.args)
    return lambda tx: _start(tx, turn, subject) if subject else _ask_for_it(tx, turn)


def _ask_for_it(tx: Tx, turn: Turn) -> None:
    token = drafts.save(tx, turn.sender_id, AWAITED, {}, listening=True)
    turn.reply(tx, _("Send me the text, a file or a photo."), buttons=[[drafts.drop_button(token)]])


def typed(tx: Tx, turn: Turn, _draft: object) -> None:
    ids = [int(row.payload["message"]["message_id"]) for row in turn.rows]
    _start(tx, turn, _Subject("", turn.args.encode(), ids))


def _start(tx: Tx, turn: Turn, subject: _Subject) -> None:
    origin: Origin = {**turn.origin, "message_ids": subject.message_ids}
    request = flow.request_for(subject.name, subject.data)._replace(receipt=subject.warning)
    thread = threads.start(tx, tx.flows[flow.NAME], turn.sender_id, origin, request)
    tx.delete(
        tables.drafts, person_id=turn.sender_id, kind=AWAITED
    )  # or their next words would be a document
    if paste := pastes.recall(tx, turn.sender_id, subject.message_ids[0]):
        tx.update(tables.drafts, {"token": paste.token}, thread_id=thread.id)  # to be purged with it


def _restoring(tx: Tx, turn: Turn) -> tuple[str, str]:
    """The thread whose mapping is meant, and the text. Every document has its own [PERSON_1]."""
    first, rest = [*turn.args.split(None, 1), "", ""][:2]
    named, replied = threads.NAME.fullmatch(first), turn.replied(tx)
    if named and (named[1] or not replied):  # in a reply, a number is the start of the text
        return first, rest
    if replied:
        return replied.thread_id, "" if named and not rest else turn.args
    own = tx.find(tables.threads, requester_id=turn.sender_id, flow=flow.NAME, ending="done")
    if len(own) == 1:
        return own[0].id, turn.args
    if not own:
        raise Refusal(_("You have no approved document to restore from."))
    latest = sorted(own, key=lambda thread: -thread.number)[:THREADS_NAMED]
    choices = (join([f"/restore {thread.id}", thread.title], " · ") for thread in latest if not thread.purged)
    raise Refusal(
        join([_("Which document are these tokens from? Send it again with one of these:"), *choices])
    )


async def restore(turn: Turn) -> Effect:
    from flows.pseudonymize.document import restore_and_check

    thread_name, words = await turn.engine.read(lambda tx: _restoring(tx, turn))
    thread, mapping = await turn.engine.read(lambda tx: flow.mapping_for(tx, thread_name, turn.sender_id))
    if not (subject := await _subject(turn, words)):
        raise Refusal(join([turn.misuse().text, _("It also works as a file's caption, or as a reply.")]))
    name, data, _ids, warning = subject
    run = turn.engine.processes.run
    restored, left = await run(restore_and_check, data, name, mapping, sender_id=turn.sender_id)
    if restored == data:
        nothing = _("That has no tokens from {thread}, so there is nothing to restore.", thread=thread.id)
        raise Refusal(join([nothing, left]))

    def send(tx: Tx) -> None:
        flow.mapping_for(tx, thread_name, turn.sender_id)  # it may have been purged since
        text, attachment = flow.as_message_or_file(tx, thread, name, restored)
        stays = join([plain("⚠️"), left], " ") if left else None
        heading = _("Restored from {thread}", thread=thread.id)
        turn.reply(
            tx,
            join([heading, text, stays, warning, flow.restorable_until(tx, thread)]),
            attachment=attachment,
        )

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
