"""The store that a graph gets if it has none."""

import re

import pytest

from bot.store import tables
from bot.store.vault import new_key
from tests.terminal import lose_the_disk, signoff, succeeds

pytest_plugins = ["tests.shop"]

DIARIES = """
[flows.diary]
graph = "tests.chat_graphs:diary"
max_store_mb = 1

[flows.other]
graph = "tests.chat_graphs:diary"
"""


async def known(person, command):
    return re.search("Known: (.*)", (await person.says(command)).text)[1]


async def test_a_store_is_sealed_bounded_kept_and_forgotten(closed_office):
    office = await closed_office.open(DIARIES)
    anna = office.anna
    await anna.says("/diary note allergies walnuts")
    await anna.says("/diary note town Gniezno")
    await anna.says("/diary note pet a cat")
    assert await known(anna, "/diary drop pet") == "Gniezno, walnuts"
    assert await known(office.adam, "/diary look") == await known(anna, "/other look") == "nothing"
    assert not re.search(b"walnuts|allergies|diaries", office.stored_bytes())

    await anna.says(f"/diary hoard {2**20 - 1500}")
    assert office.ola.got("diary-7 is stuck", "max_store_mb")

    await office.waits("31d")
    await succeeds(office, "backup", "backup.db")
    await lose_the_disk(office)
    await succeeds(office, "recover", "backup.db")
    await succeeds(office, "rotate-key", NEW_ENCRYPTION_KEY=(key := new_key()))
    await office.open(encryption_key=key)
    assert await known(anna, "/diary look") == "Gniezno, walnuts"

    assert "store is gone too" in (await office.ola.says("/forget diary-1")).text
    assert await known(anna, "/diary look") == "Gniezno"


async def test_a_graph_keeps_a_store_of_its_own_and_polling_ours_has_a_time_limit(closed_office):
    own = '[flows.own]\ngraph = "tests.chat_graphs:forgetful"'
    office = await closed_office.open(f'{DIARIES}timeout = "300ms"\n{own}')
    assert await known(office.anna, "/own note town Gniezno") == "Gniezno"
    assert not await office.query(lambda tx: tx.find(tables.memories))
    assert "/own has an InMemoryStore" in (await signoff(office, "doctor"))[1]
    await office.anna.says("/other poll")
    assert office.ola.got("other-2 is stuck", "timeout")


async def test_a_search_takes_prefixes_filters_pages_and_a_query(closed_office, shop):
    office = await closed_office.open('[flows.shelves]\ngraph = "tests.chat_graphs:shelves"')
    await office.anna.says("/shelves look")
    assert shop.calls("found") == [
        {
            "all": "bca",
            "prefix": "ba",
            "page": "c",
            "equal": "b",
            "longer": "ca",
            "query": "ac",
            "namespaces": [("shelves", "team")],
            "missing": None,
            "times": True,
        }
    ]


async def test_a_store_and_a_conversation_move_to_postgres(closed_office, database_url):
    if not database_url:
        pytest.skip("SIGNOFF_TEST_POSTGRES is not set")
    office = await closed_office.open(DIARIES, database_url=None)
    await office.anna.says("/diary note town Gniezno")
    await office.close()
    await succeeds(office, "move-to-postgres", database_url)
    await office.open(database_url=database_url)
    assert await known(office.anna, "note pet a cat") == "a cat, Gniezno"
