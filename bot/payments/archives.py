"""A month's invoices in ZIP files, each small enough for Telegram."""

import re
from collections.abc import Iterable
from functools import partial
from io import BytesIO
from pathlib import PurePosixPath
from zipfile import ZipFile

from sqlalchemy import func, select

from bot.engine import outbox
from bot.engine.core import Engine, Tx
from bot.payments import moves
from bot.payments.tables import pages
from bot.store.tables import files
from flows.payment.names import without_accents

PART_BYTES = 48_000_000  # Telegram takes 50 MB
ENTRY_BYTES = 400  # at most, for a file's two headers
STEM_LIMIT = 60

type Part = dict[str, str]  # by a file's id, how its name begins


def safe_name(lead: str, name: str) -> str:
    """Strangers named these files, so no path, hidden character or sign that Windows refuses is kept."""
    path = PurePosixPath(without_accents(name).replace("\\", "/"))
    stem, suffix = (re.sub(r"[^A-Za-z0-9-]+", "_", part).strip("_") for part in (path.stem, path.suffix))
    return f"{lead}_{stem[:STEM_LIMIT]}".rstrip("_") + (f".{suffix[:8]}" if suffix else "")


def _parts(thread_ids: list[str], tx: Tx) -> list[Part]:
    kept = select(pages.c.thread_id, pages.c.place, files.c.id, func.length(files.c.data))
    kept = kept.where(pages.c.file_id == files.c.id).order_by(pages.c.thread_id, pages.c.place)
    parts: list[Part] = []
    room = 0
    for chunk in moves.chunks(thread_ids):
        for thread_id, place, file_id, size in tx.rows(kept.where(pages.c.thread_id.in_(chunk))):
            if (room := room - size - ENTRY_BYTES) < 0:
                parts, room = [*parts, {}], PART_BYTES - size - ENTRY_BYTES
            parts[-1][file_id] = f"{thread_id}_{place + 1}"
    return parts


def _zipped(part: Part, tx: Tx) -> bytes:
    """Not compressed, since PDFs and photos already are."""
    with ZipFile(data := BytesIO(), "w") as archive:
        for file_id, lead in part.items():
            if file := tx.get(files, id=file_id):  # it may just have been forgotten
                archive.writestr(safe_name(lead, file.name), file.data)
    return data.getvalue()


async def attach(engine: Engine, month: str, thread_ids: Iterable[str]) -> list[dict[str, str]]:
    """One at a time, so that a large month needs no more memory than a small one."""
    parts, attachments = await engine.read(partial(_parts, [*dict.fromkeys(thread_ids)])), []
    for number, part in enumerate(parts, 1):
        name = f"invoices-{month}{f'-{number}-of-{len(parts)}' if parts[1:] else ''}.zip"
        data = await engine.read(partial(_zipped, part))
        attachments.append(await engine.write(partial(outbox.attach, name=name, data=data)))
    return attachments
