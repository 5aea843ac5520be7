"""The audit trail: a chain of keyed hashes, in which a changed or removed row shows."""

import json
import logging
from collections.abc import Iterator
from typing import Any

from cryptography.exceptions import InvalidTag
from sqlalchemy import select, type_coerce
from sqlalchemy.types import NullType

from bot.store.tables import audit
from bot.store.transaction import Transaction
from flows.text import Part, Text

log = logging.getLogger(__name__)
BOOKKEEPING = "booked"  # an event that is for auditors, and would only clutter a thread's history
CHAINED = ("id", "at", "thread_id", "actor_id", "event", "detail")


class Broken(Exception):
    """The trail is not what was written."""


def _mac(tx: Transaction, previous: str, *fields: object) -> str:
    return tx.vault.hash("audit", previous, json.dumps(fields))


def head(tx: Transaction) -> tuple[int, str]:
    """The number and hash of the last row written."""
    number, mac = tx.audit_head or tx.fact("audit_head", (0, ""))
    return number, mac


def record(
    tx: Transaction,
    event: str,
    detail: Text,
    *,
    thread_id: str | None = None,
    actor_id: int | None = None,
    remark: Part | None = None,
) -> None:
    """`detail` is kept for good. Words that may be personal go in `remark`, which the purge removes."""
    log.info("%s: %s%s", thread_id or "-", event, f" by {actor_id}" if actor_id else "")
    last, previous = head(tx)
    row = {
        "id": last + 1,
        "at": float(tx.now),
        "thread_id": thread_id,
        "actor_id": actor_id,
        "event": event,
        "detail": detail,
    }
    mac = _mac(tx, previous, *(row[name] for name in CHAINED))
    tx.insert(audit, **row, remark=remark, mac=mac)
    tx.audit_head = (last + 1, mac)


def rows(tx: Transaction) -> Iterator[dict[str, Any]]:
    """Oldest first. Decrypted here and not by the column's type, so that a damaged row can be named."""
    stored = select(*(type_coerce(column, NullType()).label(column.name) for column in audit.c))
    with tx.execute(stored.order_by(audit.c.id).execution_options(yield_per=1000)) as result:
        for row in map(dict, result.mappings()):
            try:
                for name in ("detail", "remark"):
                    row[name] = None if row[name] is None else json.loads(tx.vault.open(row[name]))
            except InvalidTag, TypeError, ValueError:
                raise Broken(f"row {row['id']} was changed") from None
            yield row


def verify(tx: Transaction, known_head: str | None = None) -> tuple[int, str]:
    """Returns the head, or raises Broken. `known_head`, from a daily digest, must be in the chain."""
    last, previous = 0, ""
    for row in rows(tx):
        if row["id"] > last + 1:
            raise Broken(f"row {last + 1} was removed")
        fields = [row[name] for name in CHAINED]
        if any(isinstance(field, bytes) for field in fields) or row["mac"] != _mac(tx, previous, *fields):
            raise Broken(f"row {row['id']} was changed, added or moved")
        last, previous = row["id"], row["mac"]
        if known_head in (previous, f"{last}:{previous}"):
            known_head = None
    try:
        written = head(tx)
    except InvalidTag, TypeError, ValueError:
        raise Broken("the record of its last row was changed") from None
    if written[0] > last:
        raise Broken(f"it ends at row {last}, but {written[0]} rows were written")
    if written != (last, previous):
        raise Broken("the record of its last row was removed or set back")
    if known_head:
        raise Broken(f"it doesn't hold {known_head}, so rows were cut off, or an older backup was recovered")
    return last, previous
