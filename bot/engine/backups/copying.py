"""Copies everything from one kind of database to the other, inside the caller's two transactions."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ormsgpack
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from sqlalchemy import (
    Connection,
    LargeBinary,
    MetaData,
    Table,
    TableClause,
    column,
    func,
    inspect,
    select,
    table,
)

from bot.engine.langgraph_patches import VERBATIM
from bot.problems import SetupError
from bot.store.checkpoints import SealingSerializer
from bot.store.postgres import CHECKPOINT_TABLES
from bot.store.postgres_checkpoints import BoxingSaver
from bot.store.tables import files, keyring
from bot.store.vault import Vault

BATCH = 500
_WRITE_COLUMNS = ("thread_id", "checkpoint_ns", "checkpoint_id", "task_id", "task_path", "idx", "channel")


class _SqliteSaver(SqliteSaver):
    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[Any]:
        yield self.conn.cursor()  # and never commits


def _is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def _saver(connection: Connection, vault: Vault) -> BaseCheckpointSaver[str]:
    serde = SealingSerializer(vault, VERBATIM)
    session: Any = connection.connection.driver_connection
    return _SqliteSaver(session, serde=serde) if _is_sqlite(connection) else BoxingSaver(session, serde=serde)


def _our_tables(connection: Connection, sqlite: Connection) -> list[Table]:
    """Those of the SQLite side, so that a flow's own come too. Sealed columns stay sealed."""
    others = {"checkpoints", "writes", "alembic_version", "retired"}
    found = MetaData()
    found.reflect(connection, only=[name for name in inspect(sqlite).get_table_names() if name not in others])
    return found.sorted_tables


def _pending_writes(connection: Connection) -> TableClause:
    name, value = ("writes", "value") if _is_sqlite(connection) else ("checkpoint_writes", "blob")
    return table(name, *map(column, _WRITE_COLUMNS), column("type"), column(value, LargeBinary))


def _batches(connection: Connection, rows: TableClause) -> Iterator[Sequence[Any]]:
    size = 1 if rows.name == files.name else BATCH  # one file can be 20 MB
    return connection.execute(select(rows).execution_options(yield_per=size)).partitions()


def _digest(items: Iterable[object]) -> int:
    """The same for the same items in any order."""
    return sum(int.from_bytes(hashlib.sha256(ormsgpack.packb(item)).digest()) for item in items)


def _rows_digest(connection: Connection, rows: TableClause) -> int:
    return _digest(tuple(row) for batch in _batches(connection, rows) for row in batch)


def _checkpoints_digest(saved: Iterable[Any]) -> int:
    return _digest(
        (
            one.config["configurable"]["checkpoint_ns"],
            one.checkpoint["id"],
            one.parent_config and one.parent_config["configurable"]["checkpoint_id"],
            [one.metadata.get(name) for name in ("source", "step")],
            sorted((name, VERBATIM.dumps_typed(v)) for name, v in one.checkpoint["channel_values"].items()),
        )
        for one in saved
    )


def _copy_checkpoints(source: Connection, target: Connection, vault: Vault) -> None:
    """Through the savers, since each lays a checkpoint out in its own way."""
    reader, writer = _saver(source, vault), _saver(target, vault)
    owners = select(table("checkpoints", column("thread_id"))).distinct()
    for thread_id in source.execute(owners).scalars().all():
        thread: RunnableConfig = {"configurable": {"thread_id": thread_id}}
        saved = list(reader.list(thread))
        for one in saved:
            namespace = one.config["configurable"]["checkpoint_ns"]
            first: RunnableConfig = {"configurable": {"thread_id": thread_id, "checkpoint_ns": namespace}}
            versions = one.checkpoint["channel_versions"]
            writer.put(one.parent_config or first, one.checkpoint, one.metadata, versions)
        if _checkpoints_digest(saved) != _checkpoints_digest(writer.list(thread)):
            raise SetupError(f"The copied checkpoints of {thread_id} differ, so nothing was changed")


def is_empty(postgres: Connection, sqlite: Connection) -> bool:
    """Merely opening a database gives it a keyring."""
    used = [*_our_tables(postgres, sqlite), *map(table, CHECKPOINT_TABLES)]
    return not any(postgres.scalar(select(1).select_from(t).limit(1)) for t in used if t.name != keyring.name)


def copy_all(source: Connection, target: Connection, vault: Vault) -> None:
    """Replaces what `target` holds, and reads the copy back to compare it. `vault` is the source's."""
    sqlite = target if _is_sqlite(target) else source
    olds, news = ([*_our_tables(side, sqlite), _pending_writes(side)] for side in (source, target))
    for rows in news if target is sqlite else [*news, *map(table, CHECKPOINT_TABLES)]:
        target.execute(rows.delete())
    for old, new in zip(olds, news, strict=True):
        for batch in _batches(source, old):
            target.execute(new.insert(), [dict(zip(new.c.keys(), row, strict=True)) for row in batch])
        if _rows_digest(source, old) != _rows_digest(target, new):
            raise SetupError(f"The copied table {old.name} differs, so nothing was changed")
    _copy_checkpoints(source, target, vault)
    if target is not sqlite:
        _advance_sequences(target, sqlite)


def _advance_sequences(postgres: Connection, sqlite: Connection) -> None:
    for rows in _our_tables(postgres, sqlite):
        if (serial := rows.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(rows.name, serial.name)
            highest = select(func.max(serial)).scalar_subquery()
            # Never backwards, since a rollback doesn't undo this.
            postgres.execute(select(func.setval(sequence, func.greatest(highest, func.nextval(sequence)))))
