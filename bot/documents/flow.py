"""The pseudonymization flow, plugged into the engine."""

import asyncio
import hashlib
import json
import os
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Any

from bot.engine import outbox, threads
from bot.engine.approvals.cards import headline
from bot.engine.core import Completion, Corrected, Flow, Request, Run, Tx
from bot.engine.processes import Lane
from bot.engine.values import clip
from bot.findings import Findings
from bot.settings import Settings
from bot.store import files, tables
from bot.store.shapes import Button, Keyboard
from bot.store.tables import Thread
from flows.pseudonymize import document, graph, replies
from flows.pseudonymize.inventory import Inventory, correction
from flows.text import Refusal, Text, _, block, join, moment, plain, plural

NAME = "pseudonymize"
MESSAGE_LIMIT = 3500
LANE = Lane("documents", 2, document.LIMITS)
QUEUE_LIMIT = 20  # for one person, since each waiting document holds its bytes and a place among the runs
STOP_CHECK_S = 1


def request_for(name: str, data: bytes) -> Request:
    """A message's text has no name."""
    if not data.strip():
        raise Refusal(_("This file is empty."))
    if name:
        title = _("A file of {size} KB", size=len(data) // 1000) if len(data) >= 1000 else _("A small file")
    else:
        title = plural("A text of {count} character", "A text of {count} characters", len(data.decode()))

    def store(tx: Tx, thread: Thread) -> None:
        in_work = tx.find(tables.threads, state="running", flow=NAME, requester_id=thread.requester_id)
        if len(in_work) > QUEUE_LIMIT:
            raise Refusal(
                _("I'm still working on {count} of your documents. Send this one later.", count=QUEUE_LIMIT)
            )
        files.keep(tx, thread.id, "source", name, data)
        files.keep(tx, thread.id, "corrections", "", b'{"hide": [], "show": []}')

    return Request(title, {"size": len(data)}, hashlib.sha256(data).hexdigest(), store)


def _load(tx: Tx, thread: Thread, slot: str) -> tuple[str, bytes]:
    return files.load(tx, files.slot_id(thread.id, slot))


def inventory_of(tx: Tx, thread: Thread) -> Inventory:
    def recall(slot: str) -> Any:
        kept = tx.get(tables.files, id=files.slot_id(thread.id, slot))
        return json.loads(kept.data) if kept else {}

    mapping, text = recall("mapping"), _load(tx, thread, "text")[1].decode()
    return Inventory(
        graph.stored_inventory(recall("inventory"), mapping), mapping, recall("corrections"), text
    )


def restorable_until(tx: Tx, thread: Thread) -> Text:
    last = moment((thread.ended_at or tx.now) + tx.settings.retention, "d MMM y, HH:mm")
    return _("Restoring works until {time}, when I delete the originals.", time=last)


def mapping_for(tx: Tx, name: str, person_id: int) -> tuple[Thread, dict[str, str]]:
    thread = threads.find(tx, name)
    if thread.requester_id != person_id or thread.flow != NAME:
        raise Refusal(_("Only the requester of a pseudonymized text can restore it."))
    if thread.purged:
        raise Refusal(_("The mapping of {thread} was purged, so its originals are gone.", thread=thread.id))
    if thread.ending != "done":
        raise Refusal(_("{thread} has no approved result to restore from.", thread=thread.id))
    return thread, json.loads(_load(tx, thread, "mapping")[1])


def as_message_or_file(
    tx: Tx, thread: Thread, name: str, data: bytes
) -> tuple[Text | None, dict[str, str] | None]:
    if not name and clip(text := data.decode(), MESSAGE_LIMIT) == text:
        return block(text), None
    return None, outbox.attach(tx, PurePath(name).name or f"{thread.id}.txt", data, thread.id) | {
        "as": "document"
    }


class Withdrawn(Exception):
    """Ends the step of a thread that was cancelled, so that the engine can end the thread."""


class _Desk:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.rules = run.engine.config.pseudonymize.rules()
        self.export_dir = run.engine.settings.export_dir
        self.thread_id: str = run.thread.id

    async def load(self, slot: str) -> tuple[str, bytes]:
        return await self._run.engine.read(lambda tx: _load(tx, self._run.thread, slot))

    async def keep(self, slot: str, name: str, data: bytes) -> dict[str, str]:
        return {
            "stored": await self._run.write(lambda tx, thread: files.keep(tx, thread.id, slot, name, data))
        }

    async def compute[T, *Args](self, function: Callable[[*Args], T], *args: *Args) -> T:
        engine, sender_id = self._run.engine, self._run.thread.requester_id
        job = asyncio.create_task(engine.processes.run(function, *args, lane=LANE, sender_id=sender_id))
        try:
            while not (await asyncio.wait([job], timeout=STOP_CHECK_S))[0]:
                if await engine.read(lambda tx: tx.one(tables.threads, id=self.thread_id).stop):
                    raise Withdrawn
        finally:
            job.cancel()
        return job.result()

    async def report(self, progress: Text) -> None:
        text = headline(progress, self.thread_id)
        await self._run.write(
            lambda tx, thread: outbox.tell(tx, [thread.requester_id], text, thread_id=thread.id)
        )


class DocumentFlow(Flow):
    def __init__(self) -> None:
        super().__init__(name=NAME, source=graph.builder, prefix="doc", confidential=True, restarts=True)

    def request(self, tx: Tx, fields: Mapping[str, Any]) -> Request:
        return request_for(
            str(fields.get("name", "")), fields.get("file") or str(fields.get("text", "")).encode()
        )

    def check_settings(self, findings: Findings, settings: Settings) -> None:
        if (folder := settings.export_dir) and folder.is_dir() and os.access(folder, os.W_OK | os.X_OK):
            findings.ok("export", f"documents also go to {folder}")
        elif folder:
            findings.fail("export", f"EXPORT_DIR: make {folder} a folder that this user can write to")

    def context(self, run: Run) -> graph.Context:
        return graph.Context(_Desk(run))

    def parting_buttons(self, thread: Thread) -> Keyboard:
        erase: Button = {"label": _("🗑 Delete my original"), "action": f"erase:{thread.id}"}
        return [[erase]] if thread.origin["message_ids"] else []  # a program's is in no chat

    def completion(self, tx: Tx, thread: Thread, values: Any) -> Completion:
        if values["_refusal"]:
            return Completion("declined", values["_refusal"])
        name, output = _load(tx, thread, "output")
        text, attachment = as_message_or_file(tx, thread, name, output)
        how = _("To put the originals back into any text: {command}", command=f"/restore {thread.id} …")
        notes = (join([plain("⚠️"), note], " ") for note in values["_notes"])
        until = restorable_until(tx, thread._replace(ended_at=None))
        done = Completion("done", join([text, *notes, how, until]), attachment)
        if values.get("pages"):
            words = _load(tx, thread, "text")[1]
            companion = outbox.attach(tx, f"{PurePath(name).stem}.txt", words, thread.id)
            return done._replace(companion=companion, result=words.decode())
        return done if name else done._replace(result=output.decode())

    def rewind(self, tx: Tx, thread: Thread, changes: dict[str, Any], *, commit: bool) -> dict[str, Any]:
        if changes:
            raise Refusal(_("A document has no fields to change. Replay it, and correct it on its card."))
        return {"approved": False}

    def correction(self, tx: Tx, thread: Thread, words: str) -> Corrected | None:
        if not (reply := replies.read(words, inventory := inventory_of(tx, thread))):
            return None
        report = replies.report(reply, inventory)
        if not (reply.hide or reply.show):
            raise Refusal(join([_("Nothing changed in {thread}.", thread=thread.id), report]))
        return Corrected(correction(reply.hide, reply.show), report)
