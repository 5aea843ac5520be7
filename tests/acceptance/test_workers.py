"""Several workers on PostgreSQL, and webhook mode."""

import asyncio
import signal

import aiohttp
import pytest
from sqlalchemy import text

from bot.app import open_engine
from bot.engine import threads
from bot.engine.run.claiming import CLAIM_BATCH, RUNS_PER_FLOW
from bot.store import tables
from bot.store.database import Unavailable
from bot.store.opening import open_database
from bot.store.transaction import RUN_BITS, ClaimLost, current_claim
from tests.office import ACME, FLOWS, free_port

pytestmark = pytest.mark.slow
pytest_plugins = ["tests.shop"]
REQUEST = f"/pay 1500 Acme GmbH {ACME}"


@pytest.fixture
def cluster(closed_office, database_url):
    if not database_url:
        pytest.skip("several workers need PostgreSQL")
    return closed_office


async def test_two_workers_share_a_burst_and_one_talks_to_telegram(cluster):
    await cluster.launch()
    await cluster.launch()
    count = RUNS_PER_FLOW + CLAIM_BATCH  # more than one worker takes on
    for amount in range(2001, 2001 + count):
        cluster.anna.phone.send(f"/pay {amount} Acme GmbH {ACME}")
    await cluster.settled()
    cluster.provider.fail("hang", times=count)
    for card in cluster.bob.cards():
        cluster.bob.phone.tap(card, "Approve")
    await cluster.until(lambda: len(cluster.provider.charges) == count)
    claims = await cluster.query(lambda tx: {thread.claim >> RUN_BITS for thread in tx.find(tables.threads)})
    cluster.provider.release()
    await cluster.settled()

    assert len(claims) == 2
    assert len(cluster.provider.calls) == len(cluster.anna.got("paid")) == count
    assert 409 not in {call.status for call in cluster.telegram.calls}


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
async def test_a_dead_or_frozen_workers_duties_are_taken_over(cluster, blow):
    first = await cluster.launch()
    await cluster.anna.says(REQUEST)
    cluster.provider.fail("hang")
    cluster.bob.phone.tap(cluster.bob.card(), "Approve")
    await cluster.until(lambda: cluster.provider.charges)
    await cluster.launch()

    first.send_signal(blow)
    await cluster.anna.gets("pay-1", "paid")
    await cluster.anna.says(f"/pay 2500 Acme GmbH {ACME}")
    history = (await cluster.ola.reads_steps(1)).text

    if blow == signal.SIGSTOP:
        cluster.provider.release()
        first.send_signal(signal.SIGCONT)
        await cluster.until(lambda: "pay-1: taken over" in cluster.log.read_text())
    await cluster.bob.approves("pay-2")
    assert (await cluster.ola.reads_steps(1)).text == history
    assert cluster.provider.charges == [("pay-1", "1500.00"), ("pay-2", "2500.00")]
    assert cluster.anna.endings("pay-1") == ["paid"]


async def test_a_cancel_reaches_a_graph_that_another_worker_runs(cluster, shop):
    toml = f'[flows.job]\ngraph = "{FLOWS.with_name("unruly_graphs.py")}:unruly"'
    await cluster.launch(toml)
    cluster.anna.phone.send("/job does=wait")
    await cluster.until(lambda: shop.did)

    async with open_engine(cluster.configure()) as (other, _routes):
        await other.write(lambda tx: threads.cancel(tx, threads.find(tx, "job-1"), cluster.anna.id))
    shop.gate.set()

    await cluster.anna.gets("job-1", "cancelled")
    assert shop.calls("after") == []


async def test_a_worker_that_lost_its_claim_can_write_no_checkpoint(cluster):
    await cluster.open()
    await cluster.anna.says(REQUEST)
    current_claim.set(12345)
    with pytest.raises(ClaimLost):
        await cluster.engine.flows["pay"].graph.aupdate_state(
            {"configurable": {"thread_id": "pay-1"}}, {"title": "x"}
        )


async def test_losing_every_connection_strands_no_thread(cluster):
    await cluster.launch()
    await cluster.anna.says(REQUEST)
    cluster.provider.fail("hang")
    cluster.bob.phone.tap(cluster.bob.card(), "Approve")
    await cluster.until(lambda: cluster.provider.charges)
    others = "datname = current_database() AND pid <> pg_backend_pid() AND application_name <> 'signoff'"
    await cluster.query(
        lambda tx: tx.execute(text(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}"))
    )
    cluster.provider.release()
    cluster.anna.phone.send(f"/pay 2500 Acme GmbH {ACME}")

    await cluster.anna.gets("pay-1", "paid")
    await cluster.bob.gets("pay-2")
    assert cluster.provider.charges == [("pay-1", "1500.00")]


async def test_a_webhook_takes_only_telegrams_updates_and_stores_them_first(closed_office):
    port = free_port()
    url = f"http://127.0.0.1:{port}/telegram"
    office = await closed_office.open(webhook_url=url, webhook_port=port)
    await office.anna.says(REQUEST)
    await office.bob.approves("pay-1")
    assert office.anna.endings("pay-1") == ["paid"]
    assert "getUpdates" not in {call.method for call in office.telegram.calls}

    secret = next(
        call.params["secret_token"] for call in office.telegram.calls if call.method == "setWebhook"
    )
    person = {"id": 11, "is_bot": False, "first_name": "Anna"}
    message = {
        "message_id": 999,
        "date": 1,
        "chat": {"id": 11, "type": "private"},
        "from": person,
        "text": "hello",
    }
    async with aiohttp.ClientSession() as session:
        for token, status, stored in (("", 403, 0), ("guess", 403, 0), (secret, 200, 1)):
            headers = {"X-Telegram-Bot-Api-Secret-Token": token}
            async with session.post(
                url, json={"update_id": 1, "message": message}, headers=headers
            ) as response:
                assert response.status == status
            rows = await office.query(lambda tx: tx.find(tables.inbox))
            assert sum("(11, 999," in row.key for row in rows) == stored

    await office.open(webhook_url=None)
    assert "pay-1" in (await office.anna.says("/status")).text


async def test_a_write_that_is_repeated_after_a_lost_reply_leaves_the_next_run_alone(office, monkeypatch):
    """The commit that asks the question goes through, but its run hears of it only during the payment."""
    run, connection_breaks, has_repeated = office.engine.database.run, asyncio.Event(), asyncio.Event()
    victims = []

    async def lose_a_reply(work, make, *, write=True):
        if asyncio.current_task() in victims:
            try:
                return await run(work, make, write=write)
            finally:
                has_repeated.set()
        result = await run(work, make, write=write)
        by_a_run = current_claim.get() and write and not victims
        if by_a_run and await run(lambda tx: tx.find(tables.questions), make, write=False):
            victims.append(asyncio.current_task())
            await connection_breaks.wait()
            raise Unavailable("the connection broke")
        return result

    monkeypatch.setattr(office.engine.database, "run", lose_a_reply)
    await office.anna.says(REQUEST)
    office.provider.fail("hang")
    office.bob.phone.tap(office.bob.card(), "Approve")
    await office.until(lambda: office.provider.charges)

    connection_breaks.set()
    await office.until(has_repeated.is_set)
    office.provider.release()

    await office.anna.gets("pay-1", "paid")
    assert office.provider.charges == [("pay-1", "1500.00")]


async def test_a_connection_in_use_as_a_worker_joins_is_renamed_and_closed_like_any_other(cluster):
    settings = cluster.configure()
    database = open_database(settings)
    held = database.engine.connect()
    session = held.connection.driver_connection
    async with database.serving(asyncio.Event().wait):
        while not database.worker_id:
            await asyncio.sleep(0.01)
        held.close()
        with database.engine.connect() as connection:
            assert connection.scalar(text("SHOW application_name")) == f"signoff-{database.worker_id}"
    database.close()
    assert session.closed
