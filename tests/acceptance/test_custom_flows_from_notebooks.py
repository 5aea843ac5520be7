"""Graphs that were written for a notebook: they look things up as they ask, print, and log."""

import pytest

from bot.problems import SetupError
from tests.office import FLOWS, PESEL

pytestmark = pytest.mark.slow
pytest_plugins = ["tests.shop"]


async def test_an_approval_is_not_used_for_another_amount_than_its_card_showed(closed_office, shop):
    office = await closed_office.open_with_flow("quoted")
    await office.anna.says("/quoted")
    shop.price = 5000
    await office.bob.approves("quoted-1")

    assert shop.did == []
    card = office.bob.card().text
    assert "has changed since: amount" in card and "amount: 5000" in card
    await office.bob.approves("quoted-1")
    assert (shop.calls("charge"), office.anna.endings("quoted-1")) == ([5000], ["done"])


@pytest.mark.parametrize("label", ["Approve", "Reject"])
async def test_a_second_answer_covers_no_later_change_either(closed_office, shop, label):
    office = await closed_office.open_with_flow("quoted", 'reject = "no"')
    await office.anna.says("/quoted")
    for shop.price in (6, 7):
        await office.bob.taps(office.bob.card(), label)
    assert (shop.did, office.bob.cards()) == ([], [])
    assert office.ola.got("quoted-1 is stuck", "has changed since: amount")


async def test_a_question_that_always_changes_is_stuck_until_may_change_names_the_key(closed_office, shop):
    office = await closed_office.open_with_flow("stamped")
    await office.anna.says("/stamped")
    for _card in range(2):
        await office.bob.approves("stamped-1")
    line = 'may_change = ["asked_at"]'
    assert office.ola.got("stamped-1 is stuck", line, "[flows.stamped]")
    await office.ola.says("/retry 1")
    assert (shop.did, office.bob.cards()) == ([], [])

    await office.open_with_flow("stamped", line)
    await office.ola.says("/retry 1")
    assert shop.calls("charge") == [5]

    await office.anna.says("/stamped")
    shop.price = 5000
    await office.bob.approves("stamped-2")
    assert "has changed since: amount." in office.bob.card().text
    await office.bob.approves("stamped-2")
    assert shop.calls("charge") == [5, 5000]


async def test_a_nodes_next_question_says_nothing_of_a_change_that_was_approved(closed_office, shop):
    office = await closed_office.open_with_flow("quoted_twice")
    await office.anna.says("/quoted_twice")
    shop.price = 6
    for _card in range(2):
        await office.bob.approves("quoted_twice-1")
    assert office.bob.card().text.startswith("Sure? · quoted_twice-1\n\nFrom")

    shop.price = 5000
    await office.bob.approves("quoted_twice-1")

    assert shop.calls("charge") == []
    assert office.ola.got("is stuck", "has changed since: amount")


async def test_a_change_that_shows_only_on_a_retry_pays_nothing(closed_office, shop):
    office = await closed_office.open_with_flow("quoted")
    await office.anna.says("/quoted")
    shop.down.add("asked")
    await office.bob.approves("quoted-1")
    shop.down.clear()
    shop.price = 5000
    await office.waits("1m")
    assert shop.did == []
    assert office.ola.got("quoted-1 is stuck", "has changed since: amount")


async def test_an_entrypoint_takes_its_one_value_as_plain_words(closed_office):
    office = await closed_office.open_with_flow("essay")
    assert "About black cats" in (await office.anna.says("/essay black cats")).text
    assert "topic is required" in (await office.anna.says("/essay")).text


async def test_a_graph_gets_its_context_from_the_file_and_its_own_defaults(closed_office):
    with pytest.raises(SetupError, match=r"flows\.modelled\.context\.writer: is required"):
        await closed_office.open_with_flow("modelled")
    office = await closed_office.open_with_flow("modelled", 'context = { writer = "small" }')
    assert "small and large" in (await office.anna.says("/modelled")).text


async def test_a_long_paste_is_one_input_and_true_is_no_amount(closed_office):
    office = await closed_office.open_with_flow("tail")
    office.anna.phone.send("/tail order_id=" + "word " * 800)
    assert "but NOT to Acme" in (await office.anna.says("but NOT to Acme")).text
    assert "amount: Input should be a valid integer" in (await office.anna.says("/tail amount=true")).text


async def test_history_keeps_the_names_of_nodes_that_are_gone(closed_office, shop):
    office = await closed_office.open_with_flow("refund")
    await office.anna.says("/refund amount=5")
    await office.bob.approves("refund-1")
    before = (await office.ola.reads_steps(1)).text
    await office.open(f'[flows.refund]\ngraph = "{FLOWS}:renamed"')
    assert "review → pay" in before
    assert (await office.ola.reads_steps(1)).text == before


async def test_a_rejected_replay_doesnt_pass_for_nothing_having_happened(closed_office, shop):
    office = await closed_office.open_with_flow("refund")
    await office.anna.says("/refund amount=5")
    await office.bob.approves("refund-1")
    await office.ola.taps(await office.ola.says("/replay 1 0"), "Confirm")
    await office.bob.approves("refund-1")  # the replay itself
    await office.bob.taps(office.bob.card(), "Reject")
    assert office.anna.got("rejected", "may have taken effect")


async def test_debugging_left_in_a_graph_reveals_nothing(closed_office):
    office = closed_office
    (office.folder / "noisy.py").write_text(
        "import logging\n"
        "from langgraph.graph import START, StateGraph\n"
        "logging.basicConfig(level=logging.DEBUG, force=True)\n"
        "def fail(state):\n"
        "    raise ValueError(state)\n"
        "graph = StateGraph(dict).add_node(fail).add_edge(START, 'fail').compile(debug=True)\n"
    )
    await office.launch(
        '[flows.noisy]\ngraph = "noisy.py:graph"\ninputs = ["id"]', env={"PYTHONUNBUFFERED": "1"}
    )
    await office.anna.says(f"/noisy id={PESEL}")
    _status, checkup = await office.command("doctor")

    output = office.log.read_text() + checkup
    assert "failed at fail" in output
    assert PESEL not in output and office.telegram.token not in output
