"""The stores of custom flows, as rows. Namespaces, keys and values are sealed, and found by keyed hashes."""

import json
from typing import NamedTuple

from sqlalchemy import delete, func, select

from bot.engine.core import Tx
from bot.store.tables import Thread, memories, memory_writers

LEVEL_LETTERS = 20  # of a path, for each level of the namespace
LEAST_BYTES = 1024  # what a small item counts as, which bounds their number

type Namespace = tuple[str, ...]


class Kept(NamedTuple):
    namespace: Namespace
    key: str
    value: tuple[str, bytes]  # in a checkpoint's format
    created_at: float
    updated_at: float


class Get(NamedTuple):
    namespace: Namespace
    key: str


class Find(NamedTuple):
    """The items under a prefix, the newest first."""

    prefix: Namespace
    limit: int | None


class Put(NamedTuple):
    namespace: Namespace
    key: str
    value: tuple[str, bytes] | None  # None deletes


class Full(Exception):
    pass


def _path(tx: Tx, flow: str, namespace: Namespace) -> str:
    """It begins with the path of each of its prefixes."""
    prefixes = (namespace[:size] for size in range(len(namespace) + 1))
    return "".join(tx.vault.hash("namespace", flow, json.dumps(one))[:LEVEL_LETTERS] for one in prefixes)


def _id(tx: Tx, flow: str, item: Get | Put) -> str:
    return tx.vault.hash("item", flow, json.dumps([item.namespace, item.key]))


def read(flow: str, wanted: Get | Find, tx: Tx) -> list[Kept]:
    if isinstance(wanted, Get):
        rows = tx.find(memories, id=_id(tx, flow, wanted))
    else:
        path = _path(tx, flow, wanted.prefix)
        under = select(memories).where(memories.c.path >= path, memories.c.path < f"{path}g")  # past any hex
        rows = tx.select(memories, under.order_by(memories.c.updated_at.desc()).limit(wanted.limit))
    return [
        Kept(tuple(row.place[:-1]), row.place[-1], (row.kind, row.value), row.created_at, row.updated_at)
        for row in rows
    ]


def write(item: Put, limit_bytes: int, tx: Tx, thread: Thread) -> None:
    """Safe to repeat. An item may always be deleted or made smaller."""
    item_id = _id(tx, thread.flow, item)
    if item.value is None:
        tx.delete(memories, id=item_id)
        tx.delete(memory_writers, memory_id=item_id)
        return
    (kind, value), place = item.value, [*item.namespace, item.key]
    size, old = max(len(value) + len(json.dumps(place)), LEAST_BYTES), tx.get(memories, id=item_id)
    if (growth := size - (old.size if old else 0)) > 0:
        used = tx.execute(select(func.sum(memories.c.size)).where(memories.c.flow == thread.flow)).scalar()
        if (used or 0) + growth > limit_bytes:
            raise Full
    tx.put(
        memories,
        {"id": item_id},
        flow=thread.flow,
        path=_path(tx, thread.flow, item.namespace),
        place=place,
        kind=kind,
        value=value,
        size=size,
        created_at=old.created_at if old else tx.now,
        updated_at=tx.now,
    )
    if not tx.get(memory_writers, thread_id=thread.id, memory_id=item_id):
        tx.insert(memory_writers, thread_id=thread.id, memory_id=item_id)


def forget(tx: Tx, thread: Thread) -> bool:
    """Even what another thread has written over since: a profile is mostly rewritten from its old text."""
    written = select(memory_writers.c.memory_id).where(memory_writers.c.thread_id == thread.id)
    removed = tx.execute(delete(memories).where(memories.c.id.in_(written))).rowcount
    tx.execute(delete(memory_writers).where(memory_writers.c.memory_id.in_(written.correlate(None))))
    return bool(removed)
