"""A thread that a new version of its graph can't carry on becomes stuck. It never ends silently."""

import pytest

from tests.office import FLOWS

pytest_plugins = ["tests.shop"]


def version(graph):
    return f'[flows.refund]\ngraph = "{FLOWS}:{graph}"'


async def is_stuck(office, reason):
    await office.ola.gets("refund-1 is stuck", reason)
    await office.settled()
    assert (await office.thread("refund-1")).state == "stuck"
    assert office.anna.endings("refund-1") == []


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("refund", version("renamed"), "the node review, which its graph no longer has"),
        ("refund", version("quiet"), "the node review"),
        ("nested", version("nested_renamed"), "the node desk/review"),
        ("parallel", version("parallel_renamed"), "the node finance"),
        ("each", version("each_renamed"), "the node item"),
        ("refund", "", "Its flow refund is no longer in signoff.toml"),
    ],
    ids=["renamed", "removed", "in a subgraph", "parallel", "sent", "flow dropped"],
)
async def test_a_waiting_thread_is_stuck_at_the_start_and_goes_on_after_a_rollback(
    closed_office, shop, old, new, reason
):
    office = await closed_office.open(version(old))
    await office.anna.says("/refund amount=5 payload=[5]")

    await office.open(new)

    await is_stuck(office, reason)
    assert reason in (await office.ola.reads_steps(1)).text
    for card in office.bob.cards():
        await office.bob.taps(card, "Approve")
    await is_stuck(office, reason)
    assert shop.calls("charge") == []

    await office.open(version(old))
    await office.ola.says("/retry 1")
    assert (shop.calls("charge"), office.anna.endings("refund-1")) == ([5], ["done"])


async def test_a_node_renamed_in_a_graph_that_is_looked_up_is_noticed_at_the_tap(closed_office, shop):
    office = await closed_office.open(version("looked_up"))
    await office.anna.says("/refund amount=5")
    await office.open(version("looked_up_renamed"))
    await office.bob.approves("refund-1")
    await is_stuck(office, "the node review")
    assert shop.calls("charge") == []


async def test_a_failed_node_that_was_removed_is_not_skipped(closed_office, shop):
    office = await closed_office.open(version("quiet"))
    shop.down = {"notify"}
    await office.anna.says("/refund amount=5")
    await office.open(version("gated"))
    await office.waits("1m")
    await is_stuck(office, "the node notify")


async def test_a_new_node_further_on_is_simply_run(closed_office, shop):
    office = await closed_office.open(version("refund"))
    await office.anna.says("/refund amount=5")
    await office.open(version("extended"))
    await office.bob.approves("refund-1")
    assert "classify → pay" in (await office.ola.reads_steps(1)).text


async def test_a_replay_moves_a_stuck_thread_to_the_renamed_node(closed_office, shop):
    office = await closed_office.open(version("refund"))
    await office.anna.says("/refund amount=5")
    await office.open(version("renamed"))
    await is_stuck(office, "the node review")

    await office.ola.taps(await office.ola.says("/replay 1 0"), "Confirm")

    await office.bob.approves("refund-1")  # the replay itself
    assert len(office.bob.cards()) == 1
    await office.bob.approves("refund-1")
    assert shop.calls("charge") == [5]


async def test_a_thread_whose_flow_is_gone_can_be_cancelled_and_forgotten(closed_office, shop):
    office = await closed_office.open(version("refund"))
    await office.anna.says("/refund amount=5")
    await office.open("")
    await is_stuck(office, "no longer in signoff.toml")
    assert "no longer in signoff.toml" in (await office.ola.says("/replay 1 0")).text
    await office.ola.says("/cancel 1")
    assert (office.anna.endings("refund-1"), office.bob.cards()) == (["cancelled"], [])
    assert "are purged" in (await office.ola.says("/forget 1")).text
