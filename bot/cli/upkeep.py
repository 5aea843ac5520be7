"""signoff backup, recover, rotate-key and move-to-postgres."""

import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
lazy import asyncio

import typer

from bot.problems import SetupError
from flows.text import _

if TYPE_CHECKING:
    from bot.engine.backups.recovery import Recovered, Replaced
    from bot.engine.core import Flow
    from bot.settings import Settings


def key_place(settings: Settings) -> str:
    from bot.store.vault import key_file

    return "ENCRYPTION_KEY" if settings.encryption_key else str(key_file())


def backup(file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file.")]) -> None:
    """Copy the data to one file, also while the bot runs."""
    from bot.engine.backups import snapshots
    from bot.settings import Settings
    from bot.store import opening

    settings = Settings.load()
    opening.require(settings, current=bool(settings.database_url))
    if os.path.lexists(file):
        raise SetupError(f"{file} already exists. Choose another name for the backup")
    if not file.parent.is_dir():
        raise SetupError(f"Can't write {file}. Name a file in a folder that exists")
    snapshots.write(settings, file)
    print(f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB).")
    print(f"Only the key in {key_place(settings)} opens it. Store the two apart.")


def recover(file: Annotated[Path, typer.Argument(metavar="FILE", help="A backup.")]) -> None:
    """Bring a backup back, with payments paused.

    Stop the bot first. Whatever was unfinished in the backup is held until an admin has checked it.
    """
    from bot.engine.backups import snapshots
    from bot.settings import Settings
    from bot.store import disk, opening

    settings = Settings.load()
    snapshots.check(settings, file)
    with opening.exclusive_use(settings), opening.explained("Nothing was recovered"):
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with disk.scratch_folder(settings.data_dir) as folder:
            staged = snapshots.stage(settings, file, folder)
            recovered = asyncio.run(_make_safe(staged, settings))
            aside = snapshots.install(settings, staged)
    as_of = datetime.fromtimestamp(recovered.as_of, settings.timezone)
    print(f"Recovered {file}, whose last event is from {as_of:%Y-%m-%d %H:%M %Z}. Payments are paused.")
    print(f"Payments held for an admin to check: {recovered.held}. Other threads held: {recovered.stopped}.")
    print(f"Thread numbers go on from {recovered.next_thread}.")
    if recovered.tokens:
        print(
            f"These tokens are revoked. Make anew those that you still need: {', '.join(recovered.tokens)}."
        )
    if aside:
        print(f"The data that was here is kept in {aside}. No purge reaches it, so delete it when you can.")
    print("Next: signoff run. It tells the admins what to check before they /resume.")


def _replaced(settings: Settings, flows: Mapping[str, Flow]) -> Replaced:
    from bot.engine.backups.recovery import Replaced
    from bot.store import opening
    from bot.store.transaction import Transaction
    from bot.store.vault import read_vault

    with suppress(SetupError), opening.plain(settings) as connection:  # it may be gone or damaged
        vault = connection.dialect.vault = read_vault(connection, settings)  # type: ignore[attr-defined]
        return Replaced.read(Transaction(connection, vault, 0), flows)
    return Replaced.read(None, flows)


async def _make_safe(staged: Settings, settings: Settings) -> Recovered:
    from bot.app import open_engine
    from bot.engine.backups.recovery import make_safe

    async with open_engine(staged) as (engine, _routes):
        replaced = _replaced(settings, engine.flows)
        return await engine.write(lambda tx: make_safe(tx, replaced))


def rotate_key() -> None:
    """Replace the encryption key.

    Stop the bot first. If you set ENCRYPTION_KEY, give the new key as NEW_ENCRYPTION_KEY.
    """
    from bot.settings import Settings, key_bytes
    from bot.store import audit, opening, vault
    from bot.store.transaction import Transaction

    settings = Settings.load()
    opening.require(settings)
    key = _next_key(settings)
    with opening.exclusive_use(settings), opening.opened(settings) as database:
        former = None if settings.encryption_key else vault.replace_key_file(key)

        def rotate(tx: Transaction) -> None:
            tx.vault.rotated().store(tx.connection, key_bytes(key))
            audit.record(tx, "key_rotated", _("The encryption key was replaced"))

        database.transact(rotate, Transaction)
        database.scrub()
    if former:
        print(f"The new key is in {vault.key_file()}. Back it up now, then make a new backup.")
        print(f"Earlier backups need the former key, which is kept in {former}.")
    else:
        print("Now set ENCRYPTION_KEY to the new key wherever Signoff runs, then make a new backup.")
        print("Earlier backups still need the former key.")


def _next_key(settings: Settings) -> str:
    """A key that Signoff doesn't store must be in the operator's hands before the data depends on it."""
    from bot.settings import key_bytes
    from bot.store.vault import new_key, operator_key

    if not (key := os.environ.get("NEW_ENCRYPTION_KEY", "").strip()):
        if not settings.encryption_key:
            return new_key()
        raise SetupError(
            "NEW_ENCRYPTION_KEY: is required, since ENCRYPTION_KEY is set. Nothing was changed. "
            f"Store a new key safely, and run this again with it. Here is a fresh one: {new_key()}"
        )
    try:
        if key_bytes(key) == operator_key(settings, may_create=False):
            raise ValueError("is the key that is already set")
    except ValueError as error:
        raise SetupError(f"NEW_ENCRYPTION_KEY: {error}") from None
    return key


def move_to_postgres(
    url: Annotated[
        str | None, typer.Argument(metavar="URL", help="An empty database. By default DATABASE_URL.")
    ] = None,
) -> None:
    """Move from SQLite to PostgreSQL.

    Stop the bot first. Waiting threads move too, and the SQLite file can't be run afterwards.
    """
    from sqlalchemy import func, select

    from bot.settings import POSTGRES_SCHEMES, Settings
    from bot.store import audit, opening, retirement, tables
    from bot.store.transaction import Transaction

    settings = Settings.load()
    url = url or settings.database_url or ""
    if not url.startswith(POSTGRES_SCHEMES):
        raise SetupError("Name an empty database: signoff move-to-postgres postgresql://user@host/name")
    old = opening.as_sqlite(settings, settings.data_dir)
    new = settings.model_copy(update={"database_url": url})
    opening.require(old)
    with (
        opening.exclusive_use(old),
        opening.opened(old) as local,
        opening.exclusive_use(new),
        opening.opened(new) as server,
    ):
        from bot.engine.backups.copying import copy_all, is_empty

        for database in (local, server):
            database.checkpointer()  # makes its tables
        # SQLite commits first. A kill between the two commits leaves no copy that runs, and never two.
        with server.connection(write=True) as target, local.connection(write=True) as source:
            if not is_empty(target, source):
                raise SetupError("That PostgreSQL database already holds data. Name an empty one")
            tx = Transaction(source, local.vault, local.clock())
            audit.record(tx, "moved", _("Moved from SQLite to PostgreSQL"))
            tx.finish()
            copy_all(source, target, local.vault)
            retirement.retire(source, "moved")
            count = target.scalar(select(func.count()).select_from(tables.threads))
    print(f"Moved and compared everything. Threads: {count}.")
    print(f"Give every worker DATABASE_URL, and the key in {key_place(settings)}.")
    print(f"{opening.sqlite_path(old)} no longer runs. No purge reaches it, so delete it when you can.")
