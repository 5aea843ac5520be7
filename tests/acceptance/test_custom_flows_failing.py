"""Nodes that fail, block or can never succeed."""

import pytest

from flows import order
from tests.office import PESEL

pytest_plugins = ["tests.shop"]


TIMED_ORDER = """
import time
from types import SimpleNamespace
from flows import order
from tests.shop import SHOP

order.time = SimpleNamespace(time=lambda: time.time() + (0 if "courier" in SHOP.down else 60))
graph = order.graph
"""


async def test_a_failed_shipment_is_retried_and_never_charges_again(closed_office, shop, monkeypatch):
    monkeypatch.setattr(order, "time", order.time)  # so that it is put back
    (closed_office.folder / "timed_order.py").write_text(TIMED_ORDER)
    office = await closed_office.open('[flows.order]\ngraph = "timed_order.py:graph"')
    shop.down = {"courier"}
    await office.anna.says("/order item=Desk amount=900 outage_s=30")
    await office.bob.approves("order-1")
    assert office.anna.got("order-1 is delayed")
    await office.open()
    shop.down = set()

    await office.waits("1m")  # a second charge would start the outage again

    assert office.anna.got("order-1 ✅ done", "Desk is on its way")
    await office.anna.says("/order item=Pen amount=500")
    assert office.anna.endings("order-2") == ["done"]


async def test_a_key_is_the_same_over_retries_restarts_and_replays_of_one_thread(closed_office, shop):
    office = await closed_office.open_with_flow("persistent")
    shop.down = {"charge"}
    await office.anna.says("/persistent amount=5")
    await office.open()
    shop.down = set()
    await office.waits("1m")
    await office.ola.taps(await office.ola.says("/replay 1 0"), "Confirm")
    await office.bob.approves("persistent-1")
    assert len(shop.keys) == 3 + 1 + 1
    assert len(set(shop.keys)) == 1

    await office.anna.says("/persistent amount=5")
    assert len(set(shop.keys)) == 2


async def test_the_siblings_of_a_failed_node_finish_and_do_not_run_again(closed_office, shop):
    office = await closed_office.open_with_flow("siblings")
    shop.down = {"ship"}
    await office.anna.says("/siblings amount=5")
    assert "ship failed, attempt 1" in (await office.ola.says("/status 1")).text
    await office.open()
    shop.down = set()

    await office.waits("1m")

    assert sorted(call[0] for call in shop.did) == ["charge", "label", "look_up", "ship"]


async def test_a_failed_routing_function_is_retried_and_does_not_end_the_graph(closed_office, shop):
    office = await closed_office.open_with_flow("misrouted")
    shop.down = {"route"}
    await office.anna.says("/misrouted amount=5")
    shop.down = set()
    await office.waits("1m")
    assert shop.calls("charge") == [5]


async def test_a_decision_is_kept_while_the_next_node_is_stuck(closed_office, shop):
    office = await closed_office.open_with_flow("refund", retry_limit=2)
    await office.anna.says("/refund amount=5")
    shop.down = {"notify"}
    await office.bob.approves("refund-1")
    await office.waits("1m")
    alarm = office.ola.got("refund-1 is stuck", "notify failed, attempt 2: ConnectionError")[0]
    shop.down = set()

    await office.ola.taps(alarm, "Retry")

    assert (shop.calls("charge"), office.bob.cards()) == ([5], [])
    assert office.anna.endings("refund-1") == ["done"]


async def test_a_thread_cancelled_after_a_failure_says_that_it_stopped_part_way(closed_office, shop):
    office = await closed_office.open_with_flow("quiet")
    shop.down = {"notify"}
    await office.anna.says("/quiet amount=5")
    await office.anna.says("/cancel 1")
    assert office.anna.got("cancelled", "part-way")


@pytest.mark.parametrize(
    ("name", "state", "cause"),
    [
        ("leaky", "retrying", "ValueError: no customer [PESEL]"),
        ("exiting", "retrying", "SystemExit"),
        ("unstorable", "stuck", "serializable"),
        ("endless", "stuck", "Recursion limit"),
        ("keyless", "stuck", "idempotency_key(item_id)"),
    ],
)
async def test_an_admin_is_shown_the_cause_and_a_hopeless_node_is_not_retried(
    closed_office, shop, name, state, cause
):
    office = await closed_office.open_with_flow(name)
    await office.anna.says(f"/{name} payload={PESEL}")
    status = (await office.ola.says("/status 1")).text
    assert status.startswith(f"{name}-1 · {state}")
    assert cause in status


@pytest.mark.parametrize("name", ["slow", "slow_async"])
async def test_a_node_that_blocks_holds_up_nobody_and_cannot_be_forked(closed_office, shop, name):
    office = await closed_office.open_with_flow(name)
    office.anna.phone.send(f"/{name}")
    await office.until(lambda: shop.did)

    office.ola.phone.send("/replay 1 0")
    await office.ola.gets(f"{name}-1 is running. Try again")
    office.ola.phone.send("/forget 1")
    await office.ola.gets("still live")

    shop.gate.set()
    await office.anna.gets("done")


async def test_a_node_interrupt_that_no_answer_gets_past_goes_to_the_admins(closed_office):
    office = await closed_office.open(
        '[flows.old]\ngraph = "tests.chat_graphs:balking"\ninputs = ["outline"]'
    )
    await office.anna.says("/old outline=vague")
    await office.bob.approves("old-1")
    assert office.ola.got("old-1 is stuck", "NodeInterrupt", "/fork") and not office.bob.cards()
    await office.ola.taps(await office.ola.says("/fork 1 0 outline=sharp"), "Confirm")
    await office.bob.approves("old-1")
    assert office.anna.got("old-1 ✅ done", "essay: clear")
