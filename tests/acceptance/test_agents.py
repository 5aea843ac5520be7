"""LangChain's HumanInTheLoopMiddleware and the Agent Inbox schema, as they are."""

import json

import langchain.agents  # noqa: F401 - early, so that the fork server loads it once for all these tests
import pytest

from tests.office import PESEL

pytest_plugins = ["tests.shop"]


async def asks(office, name, words="refund 007"):
    await office.open(f'[flows.agent]\ngraph = "tests.agent_graphs:{name}"')
    await office.anna.says(f"/agent {words}")
    return office.bob.card()


async def answers(office, words):
    await office.bob.taps(await office.bob.says(words), "Confirm")


@pytest.mark.parametrize("name", ["batched", "per_call"])
@pytest.mark.parametrize(
    ("label", "words", "refunds", "result"),
    [
        ("Approve", None, [("007", 50)], "sent 50 for 007"),
        ("Edit", "order=008 amount=20", [("008", 20)], "sent 20 for 008"),
        ("Give a reason", "too late for that", [], "too late for that"),
        ("Respond", "I sent it by hand", [], "I sent it by hand"),
    ],
)
async def test_each_decision_reaches_the_agent(closed_office, shop, name, label, words, refunds, result):
    office, card = closed_office, await asks(closed_office, name)
    assert card.text.startswith("Run refund? · agent-1")
    assert "order: 007\n  amount: 50" in card.text

    await office.bob.taps(card, label)
    if words:
        await answers(office, words)

    assert shop.calls("refund") == refunds
    assert office.anna.got("agent-1", result)
    assert (await office.thread("agent-1")).ending == "done"


async def test_only_the_allowed_decisions_are_offered(closed_office, shop):
    office, card = closed_office, await asks(closed_office, "strict")
    assert card.buttons == ["✅ Approve", "❌ Reject", "💬 Give a reason and refuse", "🛑 Stop"]
    await office.open()
    await office.bob.says("/reject 1 over the limit")
    assert shop.did == []
    assert office.anna.got("Bob said no", "over the limit")


async def test_one_of_several_calls_can_be_refused(closed_office, shop):
    office, card = closed_office, await asks(closed_office, "batched", "refund A1 B2")
    await office.bob.taps(card, "Edit 1.")
    assert "no field amout" in (await office.bob.says("amout=1")).text
    assert "amount takes a number" in (await office.bob.says("amount=five")).text
    assert "approves the other calls" in (await office.bob.says("amount=5")).text
    assert "approves the other calls" in await office.bob.taps(card, "Refuse only 2.")
    await answers(office, "not ours")
    assert shop.calls("refund") == [("A1", 50)]


@pytest.mark.parametrize("name", ["batched", "per_call"])
async def test_an_agent_run_again_acts_only_with_a_new_approval(closed_office, shop, name):
    office, card = closed_office, await asks(closed_office, name, f"refund {PESEL}")
    await office.bob.taps(card, "Approve")
    for step in (0, 1, 2):
        await office.ola.taps(await office.ola.says(f"/replay 1 {step}"), "Confirm")
        assert (len(shop.did), len(office.bob.cards())) == (1, 1)
        await office.bob.taps(office.bob.card(), "Reject")
    assert len(shop.did) == 1


ACTION = {"action": "send_email", "args": {"to": "ewa@example.com", "body": "Hello"}}
EDITED = {**ACTION, "args": {**ACTION["args"], "body": "Good morning"}}
ALLOW = dict.fromkeys(["allow_accept", "allow_edit", "allow_respond", "allow_ignore"], True)


async def test_the_agent_inbox_schema_gets_its_four_answers(closed_office):
    office = await closed_office.open_with_flow("echo")
    request = {"action_request": ACTION, "config": ALLOW, "description": "A reply to Ewa"}
    for payload, label, words, answer in [
        ([request], "Approve", None, {"type": "accept", "args": ACTION}),
        (request, "Edit", "body=Good morning", {"type": "edit", "args": EDITED}),
        ([request], "Respond", "Be brief", {"type": "response", "args": "Be brief"}),
        ([request], "Reject", None, {"type": "ignore", "args": None}),
    ]:
        await office.anna.says(f"/echo payload={json.dumps(payload)}")
        assert "A reply to Ewa" in office.bob.card().text
        await office.bob.taps(office.bob.card(), label)
        if words:
            await answers(office, words)
        assert office.anna.inbox[-1].text.endswith(repr([answer]))

    await office.anna.says(f"/echo payload={json.dumps({**request, 'config': {'allow_respond': True}})}")
    assert office.bob.card().buttons == ["❌ Reject", "💬 Respond to send_email"]
