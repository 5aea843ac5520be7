"""Each of a ToolNode's calls runs once, and on its own answer. SIGNOFF_TEST_ROUNDS repeats the races."""

import os
import random
import re

import pytest

from tests.office import FLOWS

pytest_plugins = ["tests.shop"]
ROUNDS = int(os.environ.get("SIGNOFF_TEST_ROUNDS", "1"))


async def open_with(office, graph, options=""):
    return await office.open(f'[flows.wire]\ngraph = "tests.tool_graphs:{graph}"\n{options}')


def amount_on(card):
    return int(re.search(r"\namount: (\d+)", card.text)[1])


def card_for(office, amount):
    return next(card for card in office.bob.cards() if amount_on(card) == amount)


@pytest.mark.parametrize(
    "graph", ["plain", "awaited", "called", "nested", "commanding", "delegating", "one_at_a_time"]
)
async def test_each_call_runs_once_and_only_on_its_own_approval(closed_office, shop, graph):
    office, dice = await open_with(closed_office, graph, 'reject = "no"'), random.Random(graph)
    for amounts in [[5, 50000], [50000, 5, 7], [5, 50000, 5, 7, 60000]] * ROUNDS:
        shop.reset()
        await office.anna.says(f"/wire amounts={amounts}")
        cards, approved = office.bob.cards(), []
        assert sorted(map(amount_on, cards)) == sorted(amounts)

        for card in dice.sample(cards, len(cards)):
            small = amount_on(card) < 100
            approved += [amount_on(card)] * small
            await office.bob.taps(card, "Approve" if small else "Reject")
            assert shop.calls("wire") == approved

        said = (f"{n}: {'wired' if amount < 100 else 'kept'} {amount}" for n, amount in enumerate(amounts))
        assert office.anna.inbox[-1].text.endswith(", ".join(said))


async def test_an_approved_call_is_not_repeated_after_a_restart_and_reject_ends_the_rest(closed_office, shop):
    office = await open_with(closed_office, "plain")
    await office.anna.says("/wire amounts=[5, 5, 5, 50000]")
    for wired in ([5], [5, 5]):
        await office.bob.taps(card_for(office, 5), "Approve")
        await office.open()
        assert shop.calls("wire") == wired

    await office.bob.taps(card_for(office, 50000), "Reject")

    assert (shop.calls("wire"), office.bob.cards()) == ([5, 5], [])
    assert office.anna.endings("wire-1") == ["rejected"]


async def test_approvals_that_arrive_together_each_count_once(closed_office, shop):
    office = await open_with(closed_office, "awaited")
    await office.anna.says("/wire amounts=[1, 2, 3, 4]")
    for card in office.bob.cards():
        office.bob.phone.tap(card, "Approve")
    await office.anna.gets("done")
    assert sorted(shop.calls("wire")) == [1, 2, 3, 4]


@pytest.mark.parametrize("graph", ["plain", "persistent"])
async def test_a_failed_call_is_retried_without_its_siblings_or_a_new_card(closed_office, shop, graph):
    office = await open_with(closed_office, graph)
    await office.anna.says("/wire amounts=[5, 7]")
    shop.down = {"bank for 7"}
    for amount in (7, 5):
        await office.bob.taps(card_for(office, amount), "Approve")
    assert (shop.calls("wire"), office.bob.cards()) == ([5], [])
    shop.down = set()

    await office.waits("1h")

    assert (shop.calls("wire"), office.anna.endings("wire-1")) == ([5, 7], ["done"])


async def test_a_call_that_asks_nobody_is_not_repeated_for_those_that_do(closed_office, shop):
    office = await open_with(closed_office, "mixed")
    await office.anna.says("/wire amounts=[500, 5, 700]")
    for amount in (700, 500):
        await office.bob.taps(card_for(office, amount), "Approve")
    assert shop.calls("wire") == [5, 700, 500]


async def test_a_call_has_the_same_key_alone_as_among_others(closed_office, shop):
    office = await open_with(closed_office, "plain")
    await office.anna.says("/wire amounts=[5]")
    await office.bob.approves("wire-1")
    await office.ola.taps(await office.ola.says("/fork 1 0 amounts=[5, 7]"), "Confirm")
    await office.bob.approves("wire-1")
    await office.bob.taps(card_for(office, 5), "Approve")
    first, again = shop.keys
    assert first == again


async def test_a_tools_subgraph_can_still_address_its_parent(closed_office):
    office = await open_with(closed_office, "handing_over")
    assert "handed over" in (await office.anna.says("/wire amounts=[5, 7]")).text


async def test_a_nodes_own_threads_get_no_answer_that_was_meant_for_another(closed_office, shop):
    office = await open_with(closed_office, "by_hand", 'reject = "no"')
    for _round in range(2 * ROUNDS):
        await office.anna.says("/wire amounts=[50000, 5, 60000]")
        while cards := office.bob.cards():
            await office.bob.taps(cards[0], "Approve" if amount_on(cards[0]) == 5 else "Reject")
        assert office.anna.inbox[-1].text.endswith("kept 50000, wired 5, kept 60000")
    assert set(shop.calls("wire")) == {5}


async def test_stop_ends_a_thread_that_reject_would_resume(closed_office, shop):
    office = await open_with(closed_office, "plain", 'reject = "no"')
    await office.anna.says("/wire amounts=[5, 7]")
    await office.bob.taps(office.bob.card(), "Stop")
    assert (office.anna.endings("wire-1"), office.bob.cards(), shop.did) == (["rejected"], [], [])

    await office.open(f'[flows.refund]\ngraph = "{FLOWS}:refund"')
    await office.anna.says("/refund amount=5")
    assert office.bob.card().buttons == ["✅ Approve", "❌ Reject"]
