"""The file that comes with a request. The thread's input holds its label, and the graph gets its bytes."""

from collections.abc import Mapping

from bot.engine.blobs import Blob
from bot.engine.core import Tx
from bot.store import files, tables
from bot.store.tables import Thread

FILE = "file"  # its key in the input


def upload_in(fields: Mapping[str, object]) -> Blob | None:
    """A front end gives bytes, or a Blob where it knows the file's name."""
    given = fields.get(FILE)
    return Blob(given) if isinstance(given, bytes) else given if isinstance(given, Blob) else None


def keep(upload: Blob | None, tx: Tx, thread: Thread) -> None:
    if upload:
        files.keep(tx, thread.id, tx.vault.hash(FILE, upload), upload.name, upload.data)


def input_with_file(thread: Thread, tx: Tx) -> dict[str, object]:
    slot = files.slot_id(thread.id, tx.vault.hash(FILE, thread.given.get(FILE)))
    file = tx.get(tables.files, id=slot)
    return {**thread.given, FILE: file.data} if file else thread.given
