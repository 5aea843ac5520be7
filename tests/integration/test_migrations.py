"""Opening a database: its schema, its version and its key."""

from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

import bot.app  # noqa: F401  (the built-in flows declare their own tables)
from bot.problems import SetupError
from bot.settings import Settings
from bot.store import tables
from bot.store.opening import open_database
from bot.store.records import metadata
from bot.store.transaction import Transaction
from bot.store.vault import key_file, new_key


@pytest.fixture
def settings(tmp_path, database_url, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return Settings.only(data_dir=tmp_path / "data", database_url=database_url)


def run(settings, work):
    with closing(open_database(settings)) as database:
        return database.transact(work, Transaction)[0]


def test_the_migrations_make_the_tables_columns_and_keys(settings):
    def differences(tx):
        context = MigrationContext.configure(tx.connection)  # a default in the database only fills old rows
        return compare_metadata(context, metadata)

    assert run(settings, differences) == []


def test_the_migrations_make_the_same_indexes_down_to_their_conditions(settings):
    """Alembic's comparison overlooks an index's WHERE and SQLite's AUTOINCREMENT."""

    def definitions(connection):
        if settings.database_url:
            query = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' AND indexname !~ '^alembic'"
        else:
            query = (
                "SELECT iif(type = 'index', sql, name) FROM sqlite_master "
                "WHERE type = 'index' AND sql NOT NULL OR sql LIKE '%AUTOINCREMENT%'"
            )
        return set(connection.scalars(text(query)))

    def both(tx):
        migrated = definitions(tx.connection)
        metadata.drop_all(tx.connection)
        metadata.create_all(tx.connection)
        return migrated, definitions(tx.connection)

    migrated, declared = run(settings, both)
    assert migrated == declared and any("WHERE" in index for index in declared)


def test_a_database_from_a_newer_version_is_refused(settings):
    run(settings, lambda tx: tx.execute(text("UPDATE alembic_version SET version_num = '9999'")))
    with pytest.raises(SetupError, match="newer version of Signoff"):
        open_database(settings)


def test_a_missing_wrong_or_damaged_key_is_refused_and_never_replaced(settings):
    run(settings, lambda tx: tx.set_fact("secret", 42))
    key = key_file().read_text()

    key_file().unlink()
    with pytest.raises(SetupError, match="the stored data needs its key"):
        open_database(settings)
    assert not key_file().exists()
    for content, cause in [(new_key(), "is not the key"), ("", "must be 32 bytes")]:
        key_file().write_text(content)
        with pytest.raises(SetupError, match=f"ENCRYPTION_KEY: .* {cause}"):
            open_database(settings)
        assert key_file().read_text() == content

    key_file().write_text(key)
    assert run(settings, lambda tx: tx.fact("secret")) == 42


def test_data_that_lost_its_keyring_gets_no_new_one(settings):
    run(settings, lambda tx: (tx.set_fact("secret", 42), tx.delete(tables.keyring)))
    with pytest.raises(SetupError, match="lost its keyring"):
        open_database(settings)
