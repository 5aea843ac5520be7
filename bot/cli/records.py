"""signoff history and signoff audit."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict
from datetime import datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
lazy import asyncio

import typer

from bot.problems import SetupError
from flows.text import Reader, Refusal
lazy from bot.store import disk
lazy from flows.sheets import write_csv

if TYPE_CHECKING:
    from bot.engine.core import Engine
    from bot.engine.travel.history import History
    from bot.settings import Settings
    from bot.store.transaction import Transaction

COLUMNS = ("number", "time", "thread", "actor_id", "event", "detail", "hash")


def _time(timestamp: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(timestamp, zone).isoformat(timespec="milliseconds")


def history(
    thread: Annotated[str, typer.Argument(metavar="THREAD", help="Such as pay-12, or 12.")],
    as_json: Annotated[
        bool, typer.Option("--json", help="Everything, with each checkpoint's state.")
    ] = False,
) -> None:
    """Show a thread's decisions, checkpoints and errors."""
    from bot.app import open_engine
    from bot.engine.travel import history as timelines
    from bot.engine.values import visible
    from bot.settings import Settings
    from bot.store import opening

    settings = Settings.load()
    opening.require(settings)
    reader = Reader(zone=settings.timezone)

    async def show() -> str:
        async with open_engine(settings) as (engine, _routes):
            try:
                found = await timelines.load(engine, thread)
            except Refusal:  # its advice is for the chat
                raise SetupError(f"There is no thread {thread}") from None
            if as_json:
                return json.dumps(await _as_data(engine, found, reader), indent=2)
        lines = [found.heading(), *map(timelines.line, found.timeline())]
        return visible("\n".join(map(reader.show, lines)))  # a comment could hold a terminal's commands

    with opening.explained(opening.place(settings)):
        print(asyncio.run(show()))


async def _as_data(engine: Engine, found: History, reader: Reader) -> dict[str, Any]:
    thread = found.thread
    states = [checkpoint.state for checkpoint in found.checkpoints]
    note, *states = await engine.masker.data([thread.note and reader.show(thread.note), *states])
    events = [
        {
            "at": _time(event.at, reader.zone),
            "event": event.event,
            "actor_id": event.actor_id,
            "actor": event.actor and reader.show(event.actor),
            "detail": reader.show(event.detail),
            "remark": event.remark and reader.show(event.remark),
        }
        for event in found.events
    ]
    return {
        "thread": thread.id,
        "flow": thread.flow,
        "requester_id": thread.requester_id,
        "state": thread.state,
        "ending": thread.ending,
        "created_at": _time(thread.created_at, reader.zone),
        "ended_at": thread.ended_at and _time(thread.ended_at, reader.zone),
        "attempts": thread.attempts,
        "note": note,
        "events": events,
        "errors": [event for event in events if event["event"] == "failed"],
        "checkpoints": [
            asdict(checkpoint) | {"at": _time(checkpoint.at, reader.zone), "state": state}
            for checkpoint, state in zip(found.checkpoints, states, strict=True)
        ],
        "checkpoints_missing": found.gap and reader.show(found.gap),
    }


def _read_trail[T](settings: Settings, work: Callable[[Transaction], T]) -> T:
    from bot.store import audit, opening
    from bot.store.transaction import Transaction

    opening.require(settings)
    with opening.opened(settings) as database:
        try:
            return database.transact(work, Transaction, write=False)[0]
        except audit.Broken as error:
            raise SetupError(f"The audit trail is broken: {error}") from None


def verify(
    head: Annotated[
        str | None, typer.Option("--head", metavar="HEAD", help="From a daily digest: shows a cut-off end.")
    ] = None,
) -> None:
    """Look for changed or removed rows. Exits 1 if there are any."""
    from bot.settings import Settings
    from bot.store import audit

    if head is not None and not re.fullmatch(r"([0-9]+:)?[0-9a-f]{32}", head := head.strip().lower()):
        raise SetupError("--head: copy it whole from a daily digest: a number, a colon and 32 characters")
    number, mac = _read_trail(Settings.load(), lambda tx: audit.verify(tx, head))
    print(f"The audit trail is intact. Rows: {number}." + (f" Head: {number}:{mac}" if number else ""))


def export(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="By default standard output.")
    ] = None,
) -> None:
    """Write the audit trail as CSV."""
    from bot.settings import Settings
    from bot.store import audit

    settings = Settings.load()
    reader = Reader(zone=settings.timezone)
    to_file = output if output != Path("-") else None
    if to_file and not _may_hold_export(to_file):
        raise SetupError(f"Can't write {to_file}. Name a new file or a .csv file, in a folder that exists")

    def lines(tx: Transaction) -> Iterator[list[str | int]]:
        for row in audit.rows(tx):  # without the remarks, which the purge must be able to remove
            who_and_what = [row["thread_id"] or "", row["actor_id"] or "", row["event"]]
            time, head = _time(row["at"], reader.zone), f"{row['id']}:{row['mac']}"
            yield [row["id"], time, *who_and_what, reader.show(row["detail"]), head]

    sheet = _read_trail(settings, lambda tx: write_csv(COLUMNS, lines(tx)))
    if to_file:
        with disk.new_file(to_file, replace=True) as draft:
            draft.write_bytes(sheet)
    else:
        sys.stdout.buffer.write(sheet)
        sys.stdout.buffer.flush()


def _may_hold_export(path: Path) -> bool:
    """A slip of the hand must not replace the database, a backup or the key."""
    return path.parent.is_dir() and (not path.exists() or (path.is_file() and path.suffix.lower() == ".csv"))
