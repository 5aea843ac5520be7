"""Invoices' files. They are business records, so they outlast their thread's purge."""

from collections.abc import Sequence

from sqlalchemy import select

from bot.engine.core import Tx
from bot.payments.tables import pages
from bot.store.tables import Thread, files
from bot.store.transaction import Transaction
from flows.text import Refusal, _


def keep(tx: Tx, thread: Thread, file_ids: Sequence[str]) -> None:
    """Takes files that were saved for as long as a draft lasts."""
    for place, file_id in enumerate(file_ids):
        if not tx.update(files, {"id": file_id}, expires_at=tx.now + tx.settings.invoice_retention):
            raise Refusal(_("I no longer have that invoice. Send it again."))
        tx.insert(pages, file_id=file_id, thread_id=thread.id, place=place)


def of_thread(tx: Transaction, thread_id: str) -> list[str]:
    """The ids of those that are still kept."""
    kept = select(files.c.id).where(pages.c.thread_id == thread_id, pages.c.file_id == files.c.id)
    return [*tx.execute(kept.order_by(pages.c.place)).scalars()]


def forget(tx: Tx, thread: Thread) -> bool:
    file_ids = of_thread(tx, thread.id)
    tx.execute(files.delete().where(files.c.id.in_(file_ids)))
    tx.delete(pages, thread_id=thread.id)
    return bool(file_ids)
