"""SQLite: one file in DATA_DIR, and one process that runs threads."""

import asyncio
import fcntl
import os
import sqlite3
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, QueuePool, column, create_engine, delete, table, update

from bot.problems import SetupError
from bot.settings import Settings
from bot.store.database import Database, Duty, retry_while_unavailable
from bot.store.tables import CUT_OFF, threads
from bot.store.transaction import Transaction

if TYPE_CHECKING:
    from bot.store.checkpoints import Checkpointer

FILE_NAME = "signoff.db"


def connect(path: Path, **options: Any) -> sqlite3.Connection:
    connection: sqlite3.Connection = sqlite3.connect(path, check_same_thread=False, **options)
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON")
    return connection


@contextmanager
def sole_use(data_dir: Path) -> Iterator[None]:
    """Keeps other processes from running on this folder. The lock dies with the process."""
    with open(os.open(data_dir / "signoff.lock", os.O_WRONLY | os.O_CREAT, 0o600), "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(f"DATA_DIR: another signoff is already running on {data_dir}") from None
        yield


class Sqlite(Database):
    outages = (*Database.outages, sqlite3.OperationalError)

    def __init__(self, settings: Settings, clock: Callable[[], float]) -> None:
        # The checkpointer shares the one writing thread, so the two never wait on each other's lock.
        super().__init__(settings, clock, writers=1)
        self.path = settings.data_dir / FILE_NAME
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            settings.data_dir.chmod(0o700)
            # Never open an existing file here: closing it would drop this process's SQLite locks.
            if not self.path.exists():
                self.path.touch(0o600)  # SQLite gives its side files the same mode
        except OSError as error:
            raise SetupError(f"DATA_DIR: can't use {settings.data_dir}: {error.strerror}") from None
        self.engine = create_engine(
            "sqlite://",
            creator=lambda: connect(self.path, isolation_level=None, cached_statements=512),
            poolclass=QueuePool,
            pool_use_lifo=True,
            hide_parameters=True,
        )

    def begin(self, connection: Connection, *, write: bool) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")

    @cached_property
    def _checkpoint_connection(self) -> sqlite3.Connection:
        return connect(self.path)

    def checkpointer(self) -> Checkpointer:
        from bot.store.checkpoints import SqliteCheckpointer

        return SqliteCheckpointer(self, self._checkpoint_connection)

    def delete_checkpoints(self, tx: Transaction, thread_ids: Collection[str]) -> None:
        for name in ("checkpoints", "writes"):
            saved = table(name, column("thread_id"))
            tx.execute(delete(saved).where(saved.c.thread_id.in_(thread_ids)))

    def scrub(self) -> bool:
        with closing(connect(self.path, timeout=0.05)) as connection:
            busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not busy

    @asynccontextmanager
    async def serving(self, lead: Duty) -> AsyncIterator[asyncio.Task[None]]:
        with sole_use(self.settings.data_dir):
            # Whatever is claimed belonged to a process that is gone.
            orphans = update(threads).where(threads.c.claim.is_not(None)).values(CUT_OFF)
            await retry_while_unavailable(lambda: self.run(lambda tx: tx.execute(orphans), Transaction))
            self.worker_id = 1
            task = asyncio.create_task(lead())
            try:
                yield task
            finally:
                task.cancel()
                await asyncio.wait([task])

    def close(self) -> None:
        super().close()
        if connection := self.__dict__.get("_checkpoint_connection"):
            connection.close()
