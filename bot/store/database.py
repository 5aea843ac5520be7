"""The database, used from threads of its own so that it never blocks the event loop.

Writing transactions run one at a time, on SQLite and PostgreSQL alike. Whatever one has read
therefore still holds when it commits: votes, fraud checks and the audit chain rely on that.
"""

import asyncio
import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, contextmanager
from contextvars import copy_context
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from sqlalchemy import Connection, Engine, inspect, text
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError

from bot.problems import SetupError
from bot.settings import Settings
from bot.store.transaction import Transaction, Worker
from bot.store.vault import Vault, read_vault, unlock

if TYPE_CHECKING:
    from bot.store.checkpoints import Checkpointer

type Duty = Callable[[], Coroutine[Any, Any, None]]

log = logging.getLogger(__name__)
MIGRATIONS = Path(__file__).with_name("migrations")
# Revisions are numbered files, so an up-to-date database is known without importing Alembic.
REVISIONS = sorted(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


class Unavailable(Exception):
    """The database is locked, full or unreachable. The same call may work later."""


class Database(ABC):
    engine: Engine
    vault: Vault
    worker_id: int | None = None  # what this process's claims on threads carry, while it may run them
    leads_until = math.inf  # by time.monotonic(); later, another worker may have taken over the chat
    outages: tuple[type[Exception], ...] = (OperationalError, InterfaceError)

    def __init__(self, settings: Settings, clock: Callable[[], float], writers: int) -> None:
        self.settings = settings
        self.clock = clock
        self.wakeups = {worker: asyncio.Event() for worker in get_args(Worker.__value__)}
        self._writers = ThreadPoolExecutor(writers, "db-write")
        self._readers = ThreadPoolExecutor(4, "db-read")

    @abstractmethod
    def begin(self, connection: Connection, *, write: bool) -> None: ...

    @abstractmethod
    def checkpointer(self) -> Checkpointer: ...

    @abstractmethod
    def delete_checkpoints(self, tx: Transaction, thread_ids: Collection[str]) -> None: ...

    @abstractmethod
    def scrub(self) -> bool:
        """Removes what is left of deleted rows. False if it must be tried again."""

    @abstractmethod
    def serving(self, lead: Duty) -> AbstractAsyncContextManager[asyncio.Task[None]]:
        """Makes this process a worker, which runs `lead` whenever it is the one in charge."""

    def announce(self, tx: Transaction) -> None:  # noqa: B027
        """Passes a transaction's wake-ups to other processes."""

    def open(self) -> None:
        """Brings the schema up to date and unlocks the data."""
        try:
            with self.connection(write=True) as connection:
                _migrate(connection, self.settings)
                self.vault = unlock(connection, self.settings)
        except DBAPIError as error:
            setting = "DATABASE_URL" if self.settings.database_url else "DATA_DIR"
            raise SetupError(f"{setting}: can't open the database: {_cause(error)}") from None
        self.engine.dialect.vault = self.vault  # type: ignore[attr-defined]

    def close(self) -> None:
        self._writers.shutdown()
        self._readers.shutdown()
        self.engine.dispose()

    @contextmanager
    def connection(self, *, write: bool) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            self.begin(connection, write=write)
            yield connection
            connection.commit()

    def transact[T, Tx: Transaction](
        self, work: Callable[[Tx], T], make: Callable[[Connection, Vault, float], Tx], *, write: bool = True
    ) -> tuple[T, set[Worker]]:
        """Runs `work` in a transaction on the calling thread. An exception rolls it back."""
        with self.connection(write=write) as connection:
            tx = make(connection, self.vault, self.clock())
            result = work(tx)
            tx.finish()
            self.announce(tx)
        return result, tx.woken

    async def run[T, Tx: Transaction](
        self, work: Callable[[Tx], T], make: Callable[[Connection, Vault, float], Tx], *, write: bool = True
    ) -> T:
        result, woken = await self.call(lambda: self.transact(work, make, write=write), write=write)
        for worker in woken:
            self.wakeups[worker].set()
        return result

    async def call[T](self, function: Callable[[], T], *, write: bool = True) -> T:
        pool = self._writers if write else self._readers
        try:
            return await asyncio.get_running_loop().run_in_executor(pool, copy_context().run, function)
        except self.outages as error:
            raise Unavailable(_cause(error)) from None


def _cause(error: Exception) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]


def format_of(connection: Connection) -> str | None:
    """None where Signoff has stored nothing."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if revision and revision not in REVISIONS:
        raise SetupError(f"The data is from a newer version of Signoff (format {revision}). Upgrade Signoff")
    return revision


def _migrate(connection: Connection, settings: Settings) -> None:
    if format_of(connection) == REVISIONS[-1]:
        return
    from alembic.command import upgrade
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "vault": lambda: read_vault(connection, settings)})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    upgrade(config, "head")


async def retry_while_unavailable[T](call: Callable[[], Awaitable[T]]) -> T:
    """Waits out an outage of the database. `call` must be safe to repeat, even if it had committed."""
    delay_s = 0.1
    while True:
        try:
            return await call()
        except Unavailable as error:
            log.warning("database unavailable: %s", error)
            await asyncio.sleep(delay_s)
            delay_s = min(2 * delay_s, 2)
