"""PostgreSQL: any number of workers, kept apart by the server's own locks.

Each worker holds an advisory lock on one session, which it keeps busy. The server ends that session
when the worker dies or freezes, and the others then end its remaining sessions and free its threads.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

import psycopg
from sqlalchemy import Connection, column, create_engine, delete, event, func, select, table
from sqlalchemy.exc import DisconnectionError

from bot.settings import Settings
from bot.store.database import Database, Duty
from bot.store.transaction import RUN_BITS, Transaction

if TYPE_CHECKING:
    from bot.store.checkpoints import Checkpointer

log = logging.getLogger(__name__)

# Advisory locks are pairs of numbers. The first says what the lock is for.
WRITING, LEADING, ALIVE = 0x51670001, 0x51670002, 0x51670003
HEARTBEAT_S = 1
SILENCE_LIMIT_S = 5
CHECKPOINT_TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")

LIVE_WORKERS = f"""
    SELECT objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND classid = {ALIVE} AND granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
# A frozen worker may be holding the writing lock or a row.
END_DEAD_SESSIONS = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user
    AND substring(application_name FROM '^signoff-([0-9]+)$')::bigint NOT IN ({LIVE_WORKERS})"""
# As `tables.CUT_OFF`.
FREE_DEAD_CLAIMS = f"""
    UPDATE threads SET claim = NULL, due_at = 0, state = 'retrying' WHERE id IN (
        SELECT id FROM threads WHERE claim IS NOT NULL AND claim >> {RUN_BITS} NOT IN ({LIVE_WORKERS})
        FOR UPDATE SKIP LOCKED)"""


class Postgres(Database):
    outages = (*Database.outages, psycopg.OperationalError, psycopg.InterfaceError)

    def __init__(self, settings: Settings, clock: Callable[[], float]) -> None:
        super().__init__(settings, clock, writers=4)
        self.url = settings.database_url or ""
        self.engine = create_engine(
            "postgresql+psycopg://", creator=self.connect, pool_size=8, hide_parameters=True
        )
        event.listen(self.engine, "checkout", self._refuse_former_name)

    @property
    def _session_name(self) -> str:
        return f"signoff-{self.worker_id}" if self.worker_id else "signoff"

    def _refuse_former_name(self, connection: psycopg.Connection[object], *_pooling: object) -> None:
        """The pool then connects anew. Emptying it instead would miss the connections that are in use."""
        if connection.info.parameter_status("application_name") != self._session_name:
            raise DisconnectionError

    def _options(self) -> dict[str, Any]:
        return {"connect_timeout": SILENCE_LIMIT_S, "tcp_user_timeout": 3000 * SILENCE_LIMIT_S}

    def connect(self, **options: Any) -> psycopg.Connection[Any]:
        return psycopg.connect(self.url, application_name=self._session_name, **self._options(), **options)

    def begin(self, connection: Connection, *, write: bool) -> None:
        if write:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({WRITING}, 0)")
        else:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    def announce(self, tx: Transaction) -> None:
        if tx.woken:
            tx.execute(select(func.pg_notify("signoff", " ".join(tx.woken))))

    def checkpointer(self) -> Checkpointer:
        from bot.store.postgres_checkpoints import BoxingSaver, PostgresCheckpointer

        with self.connect(autocommit=True) as connection:
            # Setting up builds indexes concurrently, which would deadlock with a worker that waited
            # for the lock inside a statement.
            while not connection.execute("SELECT 1 WHERE pg_try_advisory_lock(%s, 1)", (WRITING,)).rowcount:
                time.sleep(0.05)
            BoxingSaver(connection).setup()
        return PostgresCheckpointer(self, self.engine)

    def delete_checkpoints(self, tx: Transaction, thread_ids: Collection[str]) -> None:
        for name in CHECKPOINT_TABLES:
            saved = table(name, column("thread_id"))
            tx.execute(delete(saved).where(saved.c.thread_id.in_(thread_ids)))

    def scrub(self) -> bool:
        return True  # autovacuum reclaims the rows; the server's files are not ours to overwrite

    @asynccontextmanager
    async def serving(self, lead: Duty) -> AsyncIterator[asyncio.Task[None]]:
        task = asyncio.create_task(self._serve(lead))
        try:
            yield task
        finally:
            task.cancel()
            await asyncio.wait([task])

    async def _serve(self, lead: Duty) -> None:
        while True:
            try:
                connecting = psycopg.AsyncConnection.connect(self.url, autocommit=True, **self._options())
                async with await connecting as session:
                    await self._join(session)
                    await self._stay_alive(session, lead)
            except psycopg.Error as error:
                log.warning("lost the database session: %s", type(error).__name__)
            finally:
                self.worker_id = None
            await asyncio.sleep(HEARTBEAT_S / 2)

    async def _join(self, session: psycopg.AsyncConnection[Any]) -> None:
        worker_id = 1 + secrets.randbelow(2**31 - 1)  # new each time, so that earlier claims stay void
        await session.execute(f"SET idle_session_timeout = '{SILENCE_LIMIT_S}s'")
        await session.execute("SELECT pg_advisory_lock(%s, %s)", (ALIVE, worker_id))
        await session.execute("LISTEN signoff")
        self.worker_id = worker_id
        log.info("joined as worker %d", worker_id)
        for wakeup in self.wakeups.values():
            wakeup.set()

    async def _stay_alive(self, session: psycopg.AsyncConnection[Any], lead: Duty) -> None:
        leading: asyncio.Task[None] | None = None
        try:
            while not (leading and leading.done()):
                asked_at = time.monotonic()
                await session.execute(END_DEAD_SESSIONS)
                self.leads_until = asked_at + SILENCE_LIMIT_S
                if (await session.execute(FREE_DEAD_CLAIMS)).rowcount:
                    await session.execute("NOTIFY signoff, 'runner'")
                if not leading:
                    won = await session.execute("SELECT 1 WHERE pg_try_advisory_lock(%s, 0)", (LEADING,))
                    leading = asyncio.create_task(lead()) if won.rowcount else None
                async for notice in session.notifies(timeout=HEARTBEAT_S):
                    for worker in self.wakeups.keys() & notice.payload.split():
                        self.wakeups[worker].set()
            leading.result()
        finally:
            self.leads_until = 0
            if leading:
                leading.cancel()
                await asyncio.wait([leading])
