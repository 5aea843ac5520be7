"""A custom flow's work has bounds, a cancel stops it, and neither touches anyone else's thread."""

from pathlib import Path

import psutil
import pytest

from bot.store import tables
from tests.office import ACME, PESEL

pytestmark = pytest.mark.slow
pytest_plugins = ["tests.shop"]
GRAPHS = Path(__file__).parents[1] / "unruly_graphs.py"
REQUEST = f"/pay 1500 Acme GmbH {ACME}"


def flow(graph="unruly", options="", name="job"):
    return f'[flows.{name}]\ngraph = "{GRAPHS}:{graph}"\n{options}\n'


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def begins(office, shop, deed, name="job"):
    before = len(shop.calls(deed))
    office.anna.phone.send(f"/{name} does={deed}")
    await office.until(lambda: len(shop.calls(deed)) > before)


@pytest.mark.parametrize(
    ("graph", "deed", "options", "words"),
    [
        ("unruly", "wait", 'timeout = "500ms"', ["work failed", "time limit of 0.5 s", "timeout"]),
        ("unruly_async", "spin", 'timeout = "500ms"', ["work failed", "time limit of 0.5 s"]),
        ("unruly", "eat", "max_memory_mb = 300", ["work failed", "300 MB", "max_memory_mb"]),
        ("unruly", "swell", "max_state_mb = 1", ["size limit of 1 MB", "max_state_mb"]),
        ("unruly", "crash", "retries = 1", ["work failed", "died"]),
    ],
)
async def test_past_a_limit_the_thread_is_stuck_and_the_alert_names_it(
    closed_office, shop, graph, deed, options, words
):
    office = await closed_office.open(flow(graph, options))
    await office.anna.says(f"/job does={deed}")

    assert office.ola.got("job-1 is stuck", *words)
    (pid,) = shop.calls(deed)
    assert shop.calls("after") == []
    if deed != "swell":  # so that a retry can't run beside it
        await office.until(lambda: all(map(is_gone, [pid, *shop.calls("program")])))


@pytest.mark.parametrize("graph", ["loop", "nested_loop", "task_loop"])
async def test_a_loop_ends_at_the_limit_of_steps(closed_office, shop, graph):
    office = await closed_office.open(flow(graph, "max_steps = 5"))
    await office.anna.says("/job does=1000")
    assert office.ola.got("job-1 is stuck", "limit of 5 steps", "max_steps")
    assert len(shop.calls("step")) == 5


async def test_parallel_nodes_are_one_step_and_a_question_starts_the_count_again(closed_office, shop):
    office = await closed_office.open(flow("wide", "max_steps = 2"))
    await office.anna.says("/job does=1")
    await office.bob.approves("job-1")
    assert office.anna.endings("job-1") == ["done"]


async def test_a_state_under_its_limit_cannot_fill_the_disk_step_by_step(closed_office, shop):
    office = await closed_office.open(flow("loop", "max_state_mb = 1"))
    await office.anna.says("/job does=20000")
    assert office.ola.got("job-1 is stuck", "16 MB between two questions")


async def test_a_node_that_blocks_its_loop_holds_up_no_payment_and_no_other_flow(closed_office, shop):
    office = await closed_office.open(flow("unruly_async") + flow("unruly_async", name="other"))
    await begins(office, shop, "spin")

    office.anna.phone.send("/other does=remember")
    office.anna.phone.send(REQUEST)
    await office.until(lambda: office.bob.cards())
    office.bob.phone.tap(office.bob.card(), "Approve")
    await office.anna.gets("pay-3", "paid")
    await office.anna.gets("other-2", "done")
    psutil.Process(shop.calls("spin")[0]).kill()


@pytest.mark.parametrize("deed", ["crash", "eat"])
async def test_an_innocent_thread_in_a_killed_process_loses_no_attempt(closed_office, shop, deed):
    office = await closed_office.open(flow(options="retries = 1\nmax_memory_mb = 300"))
    await begins(office, shop, "wait")
    office.anna.phone.send(f"/job does={deed}")
    await office.ola.gets("job-2 is stuck")

    shop.gate.set()
    await office.anna.gets("job-1", "done")
    assert not office.anna.got("job-1 is delayed")


async def test_a_thread_is_not_blamed_for_the_memory_that_earlier_ones_left(closed_office, shop):
    office = await closed_office.open(flow(options="max_memory_mb = 300"))
    await office.anna.says("/job does=leak")
    office.anna.phone.send("/job does=leak_and_wait")
    await office.until(lambda: len(shop.calls("leak_and_wait")) == 2)
    shop.gate.set()
    await office.anna.gets("job-2", "done")


async def test_a_reducer_that_blocks_in_the_bot_holds_up_no_payment(closed_office, shop):
    office = await closed_office.open(flow("slow_reducer"))
    office.anna.phone.send("/job does=it")
    await office.until(lambda: shop.calls("reduce"))
    office.anna.phone.send(REQUEST)
    await office.bob.gets("pay-2")
    assert not office.bob.cards("job-1")
    shop.gate.set()


async def test_a_flows_threads_share_its_module_and_its_event_loop(closed_office):
    office = await closed_office.open(flow("unruly_async"))
    await office.anna.says("/job does=remember")
    assert "2 on 1" in (await office.anna.says("/job does=remember")).text


async def test_a_node_that_crashes_its_process_is_retried_as_often_as_its_flow_says(closed_office, shop):
    office = await closed_office.open(flow(options="retries = 2"))
    await office.anna.says("/job does=crash")
    await office.waits("1m")
    assert office.ola.got("job-1 is stuck", "attempt 2")
    assert len(shop.calls("crash")) == 2


async def test_kills_count_as_attempts_but_stop_no_payment_and_leave_no_process(closed_office, shop):
    office = closed_office
    await office.launch(flow("unruly_async"), retry_limit=1)
    await office.anna.says(REQUEST)
    office.provider.fail("hang")
    office.bob.phone.tap(office.bob.card(), "Approve")
    await office.until(lambda: office.provider.charges)
    await begins(office, shop, "spin")
    await office.until(lambda: shop.calls("program"))

    await office.kill()
    await office.until(lambda: all(map(is_gone, shop.calls("spin") + shop.calls("program"))))
    await office.open()

    await office.ola.gets("job-2 is stuck", "The bot stopped while it ran")
    await office.anna.gets("pay-1", "paid")
    assert len(shop.calls("spin")) == 1


async def test_an_orderly_stop_costs_no_attempt(closed_office, shop, monkeypatch):
    monkeypatch.setattr("bot.engine.run.claiming.STOP_GRACE_S", 0)
    office = await closed_office.open(flow(options="retries = 1"))
    await begins(office, shop, "wait")
    await office.close()
    shop.gate.set()
    await office.open()
    await office.anna.gets("job-1", "done")


# Cancelling


async def cancels(office):
    office.anna.phone.send("/cancel 1")
    await office.anna.gets("job-1", "middle of a step")


@pytest.mark.parametrize("graph", ["unruly", "nested", "tasks"])
async def test_a_cancel_takes_effect_before_the_next_node(closed_office, shop, graph):
    office = await closed_office.open(flow(graph))
    await begins(office, shop, "wait")
    await cancels(office)
    office.anna.phone.send("/status 1")
    await office.anna.gets("job-1 · stopping")
    shop.gate.set()
    await office.anna.gets("job-1", "cancelled", "part-way")
    assert shop.calls("after") == []


async def test_a_cancelled_thread_does_not_run_again_at_a_start(closed_office, shop, monkeypatch):
    monkeypatch.setattr("bot.engine.run.claiming.STOP_GRACE_S", 0)
    office = await closed_office.open(flow())
    await begins(office, shop, "wait")
    await cancels(office)
    await office.open()
    await office.anna.gets("job-1", "cancelled")
    assert len(shop.did) == 1


async def test_a_thread_that_is_cancelled_while_it_waits_for_a_place_never_begins(
    closed_office, shop, monkeypatch
):
    monkeypatch.setattr("bot.engine.run.claiming.RUNS_PER_FLOW", 1)
    office = await closed_office.open(flow())
    await begins(office, shop, "wait")
    office.anna.phone.send("/job does=mistype")
    await office.anna.gets("Received job-2")
    office.anna.phone.send("/cancel 2")
    await office.until(lambda: len(office.anna.got("job-2")) > 1)
    shop.gate.set()
    await office.anna.gets("job-2", "cancelled")
    assert shop.calls("mistype") == []


# Kinds of failure


@pytest.mark.parametrize("graph", ["unruly", "both_fail"])
async def test_a_programming_error_is_stuck_at_once(closed_office, shop, graph):
    office = await closed_office.open(flow(graph))
    await office.anna.says("/job does=mistype")
    await office.waits("1m")
    assert office.ola.got("job-1 is stuck", "TypeError")
    assert len(shop.calls("mistype")) == 1


@pytest.mark.parametrize("graph", ["asks_and_misses", "misses"])
async def test_a_missing_key_after_a_charge_is_for_the_admins(closed_office, shop, graph):
    office = await closed_office.open(flow(graph, 'inputs = ["does", "amount"]'))
    await office.anna.says("/job does=it")
    if office.bob.cards():
        await office.bob.approves("job-1")
    assert office.ola.got("job-1 is stuck", "KeyError: 'amount'")
    assert (office.anna.endings("job-1"), shop.calls("charge")) == ([], [5])


async def test_a_hold_is_retried_and_then_goes_to_the_admins(closed_office, shop):
    office = await closed_office.open(flow(options="retries = 2"))
    await office.anna.says("/job does=hold")
    await office.waits("1m")
    assert office.ola.got("job-1 is stuck", "the warehouse is shut")
    await office.ola.says("/retry 1")
    assert len(shop.calls("hold")) == 3


async def test_a_thread_that_an_earlier_version_left_on_hold_is_woken(closed_office, shop):
    office = await closed_office.open(flow())
    await office.anna.says("/job does=hold")
    await office.query(
        lambda tx: tx.update(tables.threads, {"id": "job-1"}, state="waiting", due_at=None), True
    )
    await office.open()
    await office.until(lambda: len(shop.calls("hold")) == 2)


async def test_the_words_of_a_stuck_are_masked(closed_office):
    office = await closed_office.open(flow())
    await office.anna.says("/job does=give_up")
    await office.ola.reads_steps(1)
    assert office.ola.got("job-1 is stuck", "no customer [PESEL]")
    assert not office.ola.got(PESEL)
