"""Data moves between SQLite and PostgreSQL with its waiting threads."""

from unittest.mock import patch

import pytest

from bot.store.vault import new_key
from tests.office import PESEL
from tests.terminal import refuses, signoff, sql, succeeds

GRAPHS = """
import operator
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, TypedDict

from langgraph.channels.delta import DeltaChannel
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


@dataclass
class Crate:
    weight: Decimal


def extend(log, writes):
    return [*log, *(line for write in writes for line in write)]


class State(TypedDict, total=False):
    owner: str
    crate: Crate
    answers: Annotated[list, operator.add]
    log: Annotated[list, DeltaChannel(extend, snapshot_frequency=1)]
    result: str


class Inner(TypedDict, total=False):
    answers: Annotated[list, operator.add]


def ask_twice(state):
    return {"answers": [interrupt("First?"), interrupt("Second?")]}


def weigh(state):
    with open(__file__ + ".runs", "a") as runs:
        runs.write("weighed ")
    return {"answers": ["weighed"]}


def report(state):
    return {"result": f"{state['crate'].weight!r} {sorted(state['answers'])} {state['log']}"}


graph = StateGraph(State)
graph.add_node("pack", lambda state: {"crate": Crate(Decimal("1.50")), "log": ["packed"]})
graph.add_node("inner", StateGraph(Inner).add_node(ask_twice).add_edge(START, "ask_twice").compile())
graph.add_node(weigh).add_node(report)
graph.add_edge(START, "pack").add_edge("pack", "inner").add_edge("pack", "weigh")
graph.add_edge(["inner", "weigh"], "report")
"""


@pytest.fixture
def postgres(database_url):
    return database_url or pytest.skip("SIGNOFF_TEST_POSTGRES is not set")


async def halfway_through_a_subgraph(office, **settings):
    (office.folder / "crates.py").write_text(GRAPHS)
    await office.open('[flows.ship]\ngraph = "crates.py:graph"\ninputs = ["owner"]', **settings)
    await office.anna.says(f"/ship owner=PESEL {PESEL}")
    await office.bob.approves("ship-1")
    assert "Second?" in office.bob.card("ship-1").text


async def goes_on_from_where_it_was(office):
    await office.bob.approves("ship-1")
    assert office.anna.got("ship-1", "Decimal('1.50') ['approved', 'approved', 'weighed'] ['packed']")
    assert (office.folder / "crates.py.runs").read_text() == "weighed "


async def test_waiting_threads_move_to_postgres_and_the_old_copy_cant_run(closed_office, postgres):
    office = closed_office
    await halfway_through_a_subgraph(office, database_url=None)
    await office.has_paid()
    await office.anna.says("/pay 2000 Acme GmbH for desks")
    assert "running" in await refuses(office, "move-to-postgres", postgres)
    await office.close()

    assert "Threads: 3" in await succeeds(office, "move-to-postgres", postgres)

    status, output = await office.command("run")
    assert status == 1 and "moved to PostgreSQL" in output
    assert "moved to PostgreSQL" in await refuses(office, "move-to-postgres", postgres)
    await office.open(database_url=postgres)
    assert PESEL not in str(sql(office, "SELECT checkpoint, metadata FROM checkpoints"))
    assert PESEL not in str(sql(office, "SELECT blob FROM checkpoint_blobs"))
    await goes_on_from_where_it_was(office)
    await office.bob.approves("pay-3")
    await office.anna.says("/pay 3000 Acme GmbH for chairs")
    await office.bob.approves("pay-4")
    assert office.provider.charges == [("pay-2", "7.00"), ("pay-3", "2000.00"), ("pay-4", "3000.00")]
    await succeeds(office, "audit", "verify")


async def test_a_move_that_cant_be_made_leaves_both_sides_as_they_were(closed_office, postgres):
    office = await closed_office.open(database_url=None)
    await office.has_paid()
    await office.close()
    assert "postgresql://" in await refuses(office, "move-to-postgres")
    with patch("bot.engine.backups.copying._checkpoints_digest", side_effect=[1, 2]):
        assert "differ" in await refuses(office, "move-to-postgres", postgres)
    await office.open(database_url=postgres)
    assert await office.thread("pay-1") is None
    await office.anna.says("/help")  # now it holds data of its own
    await office.close()
    assert "already holds data" in await refuses(office, "move-to-postgres")
    assert "paid" in await succeeds(office, "history", "1", DATABASE_URL=None)
    assert (await signoff(office, "move-to-postgres", ENCRYPTION_KEY=new_key())).status == 1


async def test_a_backup_of_either_database_recovers_into_sqlite_with_its_subgraphs(closed_office):
    office = closed_office
    await halfway_through_a_subgraph(office)
    await succeeds(office, "backup", "backup.db")
    await office.close()
    office.configure(database_url=None, data_dir=office.folder / "elsewhere")
    await succeeds(office, "recover", "backup.db")
    await office.open()
    await office.ola.says("/retry ship-1")
    await goes_on_from_where_it_was(office)
