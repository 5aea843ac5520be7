"""Opening the stored data, which may be absent, in use, or damaged."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from cryptography.exceptions import InvalidTag
from sqlalchemy import Connection, NullPool, create_engine, text
from sqlalchemy.exc import DBAPIError

from bot.problems import SetupError
from bot.settings import Settings
from bot.store.database import REVISIONS, Database, Unavailable, format_of
from bot.store.sqlite import FILE_NAME, Sqlite, sole_use

CONNECT_TIMEOUT_S = 5
SESSION_LINGER_S = 1  # the server lists a session for a moment after its client has gone
NEEDS_EXTRA = "DATABASE_URL: PostgreSQL needs Signoff's postgres extra installed"
RUNNING = "Signoff is running on this database. Stop every worker first"


def sqlite_path(settings: Settings) -> Path:
    return settings.data_dir / FILE_NAME


def place(settings: Settings) -> str:
    """Never the address, which may hold a password."""
    return "PostgreSQL at DATABASE_URL" if settings.database_url else str(sqlite_path(settings).absolute())


def as_sqlite(settings: Settings, folder: Path) -> Settings:
    return settings.model_copy(update={"database_url": None, "data_dir": folder})


@contextmanager
def explained(subject: str) -> Iterator[None]:
    """Turns a failure of the storage into one line about `subject`."""
    try:
        yield
    except (DBAPIError, sqlite3.Error, Unavailable) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise SetupError(f"{subject}: {cause}") from None
    except InvalidTag:
        raise SetupError(f"{subject}: it holds a value that was changed or damaged") from None


@contextmanager
def plain_file(path: Path) -> Iterator[Connection]:
    """A SQLite file as it is: nothing is created, upgraded or decrypted."""
    address = f"{path.absolute().as_uri()}?mode=rw"
    creator = partial(sqlite3.connect, address, uri=True, isolation_level=None)
    with create_engine("sqlite://", creator=creator, poolclass=NullPool).begin() as connection:
        yield connection


@contextmanager
def _plain_server(url: str) -> Iterator[Connection]:
    try:
        import psycopg
    except ImportError:
        raise SetupError(NEEDS_EXTRA) from None
    try:
        session = psycopg.connect(url, autocommit=True, connect_timeout=CONNECT_TIMEOUT_S)
    except psycopg.ProgrammingError:  # its text quotes the address
        raise SetupError("DATABASE_URL: must look like postgresql://user:password@host/name") from None
    except psycopg.Error as error:
        raise SetupError(f"DATABASE_URL: can't open the database: {error}".partition("\n")[0]) from None
    engine = create_engine("postgresql+psycopg://", creator=lambda: session, poolclass=NullPool)
    with engine.connect() as connection:
        yield connection


@contextmanager
def plain(settings: Settings) -> Iterator[Connection]:
    url = settings.database_url
    connecting = _plain_server(url) if url else plain_file(sqlite_path(settings))
    with explained(place(settings)), connecting as connection:
        yield connection


def stored_format(settings: Settings) -> str | None:
    if not settings.database_url and not sqlite_path(settings).exists():
        return None
    with plain(settings) as connection:
        return format_of(connection)


def require(settings: Settings, *, current: bool = True) -> None:
    """For commands that must neither create a database nor upgrade one under a bot that is running."""
    if not (revision := stored_format(settings)):
        raise SetupError(
            f"There is no Signoff data in {place(settings)}. "
            "Run this in the bot's folder, with the bot's DATA_DIR or DATABASE_URL"
        )
    if current and revision != REVISIONS[-1]:
        raise SetupError("The data is from an older version of Signoff. Restart `signoff run` to upgrade it")


def open_database(settings: Settings, clock: Callable[[], float] = time.time) -> Database:
    database: Database
    if settings.database_url:
        try:
            from bot.store.postgres import Postgres
        except ImportError:
            raise SetupError(NEEDS_EXTRA) from None
        database = Postgres(settings, clock)
    else:
        database = Sqlite(settings, clock)
    try:
        database.open()
    except BaseException:
        database.close()
        raise
    return database


@contextmanager
def opened(settings: Settings) -> Iterator[Database]:
    with explained(place(settings)), closing(open_database(settings)) as database:
        yield database


@contextmanager
def exclusive_use(settings: Settings) -> Iterator[None]:
    """Refuses while any other process has the data open, even a bot that still waits for Telegram."""
    if settings.database_url:
        _refuse_other_sessions(settings)
        yield
        return
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with sole_use(settings.data_dir):
        _merge_write_ahead_log(sqlite_path(settings))
        yield


def _refuse_other_sessions(settings: Settings) -> None:
    others = text(
        "SELECT count(*) FROM pg_stat_activity "
        "WHERE datname = current_database() AND application_name ~ '^signoff(-[0-9]+)?$'"
    )
    deadline = time.monotonic() + SESSION_LINGER_S
    with plain(settings) as connection:
        while connection.scalar(others):
            if time.monotonic() > deadline:
                raise SetupError(f"DATABASE_URL: {RUNNING}")
            time.sleep(0.05)


def _merge_write_ahead_log(path: Path) -> None:
    """Makes the database one file. SQLite allows that only if nobody else has it open."""
    try:
        with plain_file(path) as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=DELETE")
    except DBAPIError as error:
        # A missing or damaged file is no reason to refuse: that is what a recovery is for.
        if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise SetupError(f"DATA_DIR: {RUNNING}") from None
