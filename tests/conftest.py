import os
import secrets
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    return os.process_cpu_count() + 1  # a test spends a part of its time waiting for the bot


@pytest.fixture(scope="session")
def outside_data():
    """The folder of third-party samples, which the repository doesn't carry."""
    if not (folder := os.environ.get("SIGNOFF_TEST_DATA")):
        pytest.skip("SIGNOFF_TEST_DATA is not set")
    return Path(folder)


@contextmanager
def new_database():
    """None for SQLite. With SIGNOFF_TEST_POSTGRES set to a server, a new database on it."""
    if not (server := os.environ.get("SIGNOFF_TEST_POSTGRES")):
        yield None
        return
    import psycopg

    name = f"signoff_test_{secrets.token_hex(6)}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    try:
        yield urlsplit(server)._replace(path=f"/{name}").geturl()
    finally:
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def database_url():
    with new_database() as url:
        yield url


@pytest.fixture
async def closed_office(tmp_path, database_url):
    """An office whose bot the test starts itself."""
    from tests.office import Office
    from tests.servers import Provider, Telegram

    async with Telegram() as telegram, Provider() as provider:
        office = Office(telegram, provider, tmp_path, database_url)
        try:
            yield office
        finally:
            provider.release()
            await office.close()
        assert telegram.refused == []


@pytest.fixture
async def office(closed_office):
    return await closed_office.open()
