"""Backups. Whichever database is in use, a backup is one SQLite file, encrypted as the data is."""

import os
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection

from bot.problems import SetupError
from bot.settings import Settings
from bot.store import disk, opening, retirement
from bot.store.database import format_of
from bot.store.sqlite import FILE_NAME
from bot.store.vault import read_vault

SIDE_FILES = ("-wal", "-shm", "-journal")


def write(settings: Settings, file: Path) -> None:
    """One moment of the data, taken without holding the bot up."""
    with disk.new_file(file) as draft, opening.explained(f"Can't back up to {file}"):
        path = opening.sqlite_path(settings)
        if settings.database_url:
            path = _download(settings, draft.parent)
        with opening.plain_file(path) as source:
            retirement.refuse_if_retired(source)
            source.exec_driver_sql("VACUUM INTO ?", (str(draft.absolute()),))
        with opening.plain_file(draft) as copy:
            _check(copy, settings, "The database")
            retirement.retire(copy, "backup")


def _download(settings: Settings, folder: Path) -> Path:
    with opening.opened(settings) as server, opening.opened(opening.as_sqlite(settings, folder)) as local:
        from bot.engine.backups.copying import copy_all

        for database in (server, local):
            database.checkpointer()  # makes its tables
        with server.connection(write=False) as source, local.connection(write=True) as target:
            copy_all(source, target, server.vault)
    return folder / FILE_NAME


def _check(copy: Connection, settings: Settings, name: str) -> None:
    if not format_of(copy):
        raise SetupError(f"{name} is not a Signoff backup")
    if copy.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
        raise SetupError(f"{name} is damaged. Use an earlier backup")
    read_vault(copy, settings)


def check(settings: Settings, file: Path) -> None:
    """Refuses a backup that is damaged, too new, or not of this key."""
    if not file.is_file():
        raise SetupError(f"There is no file {file}")
    with opening.explained(f"{file} is not a usable backup"), opening.plain_file(file) as backup:
        _check(backup, settings, str(file))


def stage(settings: Settings, file: Path, folder: Path) -> Settings:
    """Makes a working copy of a backup, and returns the settings that open it."""
    (path := folder / FILE_NAME).touch(0o600)
    with opening.plain_file(file) as backup:
        backup.exec_driver_sql("VACUUM INTO ?", (str(path.absolute()),))
    with opening.plain_file(path) as copy:
        retirement.revive(copy)
    return opening.as_sqlite(settings, folder)


def install(settings: Settings, staged: Settings) -> Path | None:
    """Puts the working copy in the data's place in one step. Returns where the former data is kept."""
    aside = settings.data_dir / f"before-recovery-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.db"
    (_upload if settings.database_url else _swap)(settings, staged, aside)
    return aside if aside.exists() else None


def _swap(settings: Settings, staged: Settings, aside: Path) -> None:
    path, new = opening.sqlite_path(settings), opening.sqlite_path(staged)
    with closing(sqlite3.connect(new)) as connection:
        connection.execute("PRAGMA journal_mode=DELETE")  # so that the one file holds it all
    disk.sync(new)
    with suppress(FileNotFoundError):
        os.link(path, aside)  # not a rename, after which a kill would leave no database at all
    for ending in SIDE_FILES:  # only a damaged database still has any, and they would ruin the new one
        with suppress(FileNotFoundError):
            os.rename(f"{path}{ending}", f"{aside}{ending}")
    new.replace(path)
    disk.sync(path.parent)


def _upload(settings: Settings, staged: Settings, aside: Path) -> None:
    with opening.opened(settings) as server, opening.opened(staged) as local:
        from bot.engine.backups.copying import copy_all, is_empty

        for database in (server, local):
            database.checkpointer()
        with server.connection(write=False) as former, local.connection(write=False) as backup:
            empty = is_empty(former, backup)
        if not empty:
            write(settings, aside)
        with local.connection(write=False) as source, server.connection(write=True) as target:
            copy_all(source, target, local.vault)
