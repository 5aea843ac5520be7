"""Any graph behind the same buttons: loading it, its input, its questions and its result."""

import pytest

from bot.problems import SetupError
from tests.office import FLOWS, TIERS

pytest_plugins = ["tests.shop"]


INPUTS = {
    "invoice": 'inputs = ["total", "due", "address"]',
    "leave": 'inputs = ["days", "who"]',
    "untyped": 'inputs = ["anything"]',
}


def flows(*names):
    return "".join(f'[flows.{name}]\ngraph = "{FLOWS}:{name}"\n{INPUTS.get(name, "")}\n' for name in names)


@pytest.mark.parametrize("name", ["refund", "compiled", "nested"])
async def test_two_lines_put_a_graph_behind_a_card_that_outlives_a_restart(closed_office, shop, name):
    office = await closed_office.open_with_flow(name)
    await office.anna.says(f"/{name} order_id=007 amount=99")
    card = office.bob.card()
    assert card.text.startswith(f"Refund this order? · {name}-1\n\nFrom: Anna Nowak\namount: 99\n")
    await office.open()
    assert shop.calls("charge") == []

    await office.bob.taps(card, "Approve", times=3)

    assert shop.calls("charge") == [99]
    assert len(shop.calls("look_up")) == 1
    assert office.anna.inbox[-1].text == f"{name}-1 ✅ done\n{name} order_id=007 amount=99\nSent back 99"


async def test_a_flow_has_a_command_a_help_line_and_its_own_approvers(closed_office, shop):
    options = f'group = "cfo"\ndescription = "Give money back"\n{TIERS}'
    office = await closed_office.open_with_flow("refund", options)
    assert office.telegram.commands(office.anna.id)["refund"] == "Give money back"
    assert "\n/refund order_id=… amount=…" in (await office.anna.says("/help")).text

    await office.anna.says('/refund {"amount": 5}')

    assert office.bob.cards() == []
    await office.bob.taps(office.cfo.card(), "Approve")
    assert shop.calls("charge") == []
    await office.cfo.approves("refund-1")
    assert shop.calls("charge") == [5]


@pytest.mark.parametrize(
    ("options", "ending", "notified"), [("", "rejected", 0), ("approve = true\nreject = false", "done", 1)]
)
async def test_reject_resumes_the_graph_only_with_a_value_from_the_settings(
    closed_office, shop, options, ending, notified
):
    office = await closed_office.open_with_flow("refund", options)
    await office.anna.says("/refund amount=99")
    await office.bob.taps(office.bob.card(), "Reject")
    assert office.anna.endings("refund-1") == [ending]
    assert (shop.calls("charge"), len(shop.calls("notify"))) == ([], notified)


async def test_each_kind_of_state_keeps_its_types_over_a_restart(closed_office, shop):
    office = await closed_office.open(flows("invoice", "leave", "functional", "untyped"))
    await office.anna.says('/invoice total=10.10 due=2027-03-01 address={"city": "Łódź"}')
    await office.anna.says("/leave days=3")
    await office.anna.says("/functional amount=4")
    await office.anna.says("/untyped anything=1")
    assert "total: 10.10\ndue: 2027-03-01\naddress:\n  city: Łódź" in office.bob.card("invoice-1").text
    await office.open()

    for thread in ("invoice-1", "leave-2", "functional-3", "untyped-4"):
        await office.bob.approves(thread)

    assert office.anna.got("invoice-1 ✅ done", "20.20 by 01.03 in Łódź")
    assert office.anna.got("leave-2 ✅ done", "granted: true")
    assert office.anna.got("functional-3 ✅ done", "Bought for 5")
    assert office.anna.inbox[-1].text == "untyped-4 ✅ done\nuntyped anything=1\nanswer: approved"
    assert shop.did == [("quote",), ("buy", 5)]


async def test_bad_input_names_the_field_and_starts_nothing(closed_office, shop):
    office = await closed_office.open(flows("invoice", "leave", "refund", "echo", "flagged"))
    for line, cause in {
        "/invoice total=-1 due=2027-03-01": "total: Input should be greater than 0",
        "/invoice total=1": "due is required",
        "/invoice total=1 due=2027-03-01 address={}": "address.city is required",
        "/leave who=Ewa": "days is required",
        "/refund amount=lots": "amount: Input should be a valid integer",
        "/refund amout=1": "no field amout",
        "/refund 99": "KEY=VALUE",
        '/refund {"amount": ': "valid JSON",
        '/echo payload={"question": "Fine?", "ask": "requester"}': "reserved",
    }.items():
        assert cause in (await office.anna.says(line)).text
    assert office.anna.got("Received") == []

    await office.anna.says("/flagged order_id=A1")  # a TypedDict doesn't say what it needs
    assert office.anna.got("flagged-1 ⛔ declined", "amount is required")


@pytest.mark.parametrize(
    ("name", "address", "reason"),
    [
        ("refund", "nowhere.py:graph", "FileNotFoundError"),
        ("refund", "no_such_module:graph", "No module named"),
        ("refund", f"{FLOWS}:nothing", "no attribute 'nothing'"),
        ("refund", f"{FLOWS}:not_a_graph", "not a StateGraph"),
        ("refund", "broken.py:graph", "must have an entrypoint"),
        ("history", f"{FLOWS}:refund", "one of Signoff's own commands"),
    ],
)
async def test_a_graph_that_cannot_be_loaded_stops_the_start(closed_office, name, address, reason):
    source = "from langgraph.graph import StateGraph\ngraph = StateGraph(dict).add_node('a', print)"
    (closed_office.folder / "broken.py").write_text(source)
    with pytest.raises(SetupError, match=rf"flows\.{name}.*{reason}"):
        await closed_office.open(f'[flows.{name}]\ngraph = "{address}"')


async def test_any_payload_makes_a_readable_card(closed_office):
    office = await closed_office.open_with_flow("echo")
    for payload, shown in {
        "Ship it?": "Ship it? · echo-1",
        '{"items": [{"sku": "<b>", "n": 2.0}], "rush": true}': "items:\n  - sku: <b>\n    n: 2\nrush: true",
        '[1, "two"]': "- 1\n- two",
        "null": "Go on? · echo-4",
        '{"to": "abc\\u202efed"}': "to: abc\\u202efed",
    }.items():
        await office.anna.says(f"/echo payload={payload}")
        assert shown in office.bob.card().text


async def test_a_very_long_payload_or_result_comes_whole_in_a_file(closed_office):
    office = await closed_office.open_with_flow("echo", f'approve = "{"y" * 5000}"')
    await office.anna.says(f"/echo payload={'😀' * 1900} the catch")
    file, card = office.bob.inbox[-2:]
    assert "only the start" in card.text
    assert file.file.content.decode().endswith("the catch")

    await office.bob.taps(card, "Approve")

    assert len(office.anna.got("done")[0].text) < 1000
    assert b"y" * 5000 in office.anna.inbox[-1].file.content


async def test_a_payload_can_offer_options_or_ask_for_words(closed_office):
    office = await closed_office.open_with_flow("echo")
    await office.anna.says('/echo payload={"question": "How?", "options": {"By air": 1, "By sea": 2}}')
    assert office.bob.card().buttons == ["By air", "By sea", "❌ Reject"]
    await office.bob.taps(office.bob.card(), "By sea")
    assert office.anna.inbox[-1].text.endswith("\n2")

    await office.anna.says('/echo payload={"question": "Which account?", "input": "text"}')
    await office.bob.taps(office.bob.card(), "Answer")
    await office.open()
    await office.bob.taps(await office.bob.says("4010 travel"), "Confirm")
    assert office.anna.got("echo-2 ✅ done", "'4010 travel'")


async def test_a_question_for_the_requester_is_theirs_alone(closed_office):
    office = await closed_office.open_with_flow("clarify")
    card = await office.anna.says("/clarify amount=5")
    assert office.bob.cards() == []
    assert "for its requester" in await office.bob.taps(card, "Answer")

    await office.anna.taps(await office.anna.says("A1", reply_to=card), "Confirm")

    assert office.anna.cards() == []
    assert office.bob.card().text.startswith("Refund this order?")


async def test_an_answer_that_does_not_fit_the_schema_is_asked_for_again(closed_office):
    office = await closed_office.open_with_flow("form")
    await office.anna.says("/form")
    await office.bob.taps(office.bob.card(), "Answer")
    await office.bob.says("approved=true limit=500")
    await office.bob.taps(office.bob.inbox[-1], "Confirm")
    assert "didn't fit. limit: " in office.bob.card().text
    await office.bob.approves("form-1")
    assert office.anna.got("done", "approved=True, limit=0")


@pytest.mark.parametrize("restart", [False, True])
async def test_one_tap_answers_one_of_two_questions_in_a_node(closed_office, shop, restart):
    office = await closed_office.open_with_flow("twice")
    await office.anna.says("/twice")
    first = office.bob.card()
    await office.bob.taps(first, "Approve", times=2)
    if restart:
        await office.open()
    assert "already settled" in await office.cleo.taps(first, "Approve")
    assert office.anna.endings("twice-1") == []

    await office.bob.taps(office.bob.card(), "blue")

    assert office.anna.got("done", "- approved\n- blue")


async def test_a_failure_between_two_questions_neither_asks_again_nor_answers_both(closed_office, shop):
    office = await closed_office.open_with_flow("twice")
    await office.anna.says("/twice")
    shop.down = {"between"}
    await office.bob.approves("twice-1")
    await office.open()
    shop.down = set()
    await office.waits("1m")
    assert [card.text.split()[0] for card in office.bob.cards()] == ["Second?"]

    shop.down = {"between"}
    await office.bob.taps(office.bob.card(), "red")
    shop.down = set()
    await office.waits("2m")

    assert office.anna.got("done", "- approved\n- red")


async def test_parallel_questions_have_a_card_each(closed_office, shop):
    office = await closed_office.open_with_flow("parallel")
    await office.anna.says("/parallel amount=5")
    one, other = office.bob.cards()
    assert "Use the buttons" in (await office.bob.says("/approve 1")).text
    await office.bob.taps(one, "Approve", times=2)
    await office.open()
    assert (shop.calls("charge"), len(office.cleo.cards())) == ([], 1)

    await office.cleo.taps(other, "Approve")
    assert shop.calls("charge") == [5]

    await office.anna.says("/parallel amount=6")
    await office.bob.taps(office.bob.card(), "Reject")
    assert (office.anna.endings("parallel-2"), office.cleo.cards()) == (["rejected"], [])


async def test_tasks_sent_side_by_side_are_approved_one_by_one(closed_office, shop):
    office = await closed_office.open_with_flow("each")
    await office.anna.says("/each payload=[1, 2, 3]")
    for amount in (2, 3, 1):
        await office.bob.taps(office.bob.got(f"amount: {amount}")[0], "Approve")
        assert shop.calls("charge")[-1] == amount
    assert len(shop.keys) == len(set(shop.keys)) == 3


async def test_a_loop_asks_afresh_each_round(closed_office, shop):
    office = await closed_office.open_with_flow("haggle")
    await office.anna.says("/haggle amount=100")
    first = office.bob.card()
    await office.bob.taps(first, "lower", times=2)
    await office.open()
    await office.bob.taps(first, "send")
    await office.bob.taps(office.bob.card(), "lower")
    assert office.bob.card().text.startswith("Offer 80?")
    await office.bob.taps(office.bob.card(), "send")
    assert shop.calls("charge") == [80]


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("before", "Run pay?"),
        ("after", "Go on after look_up?"),
        ("nested_before", "Run desk/pay?"),
        ("called", "Run desk/pay?"),
    ],
)
async def test_a_breakpoint_is_a_question_that_no_restart_runs_past(closed_office, shop, name, title):
    office = await closed_office.open_with_flow(name)
    for amount in (5, 6):
        await office.anna.says(f"/{name} amount={amount}")
    await office.open()
    await office.waits("1h")
    assert office.bob.got(title, "amount: 5")
    assert shop.calls("charge") == []

    await office.bob.approves(f"{name}-1")
    await office.bob.taps(office.bob.card(f"{name}-2"), "Reject")

    assert shop.calls("charge") == [5]
    assert office.anna.endings(f"{name}-1") + office.anna.endings(f"{name}-2") == ["done", "rejected"]


async def test_a_graph_can_lay_out_a_card_with_several_signatures(closed_office, shop):
    office = await closed_office.open_with_flow("write_off", TIERS)
    await office.anna.says("/write_off amount=5")
    for person in (office.bob, office.dan, office.cfo):
        assert shop.calls("charge") == []
        await person.approves("write_off-1")
    assert shop.calls("charge") == [5]


@pytest.mark.parametrize("name", ["forgetful", "forgetful_called"])
async def test_a_subgraph_without_a_checkpointer_runs(closed_office, shop, name):
    office = await closed_office.open_with_flow(name)
    await office.anna.says(f"/{name} amount=5")
    await office.bob.approves(f"{name}-1")
    assert shop.calls("charge") == [5]
