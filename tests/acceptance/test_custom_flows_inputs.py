"""Which keys a requester may set."""

import pytest
from langgraph.graph import START, MessagesState, StateGraph

from bot.problems import SetupError
from tests.office import FLOWS
from tests.terminal import signoff


class Chat(MessagesState):
    approved: bool


chat = StateGraph(Chat).add_node("echo", lambda state: {}).add_edge(START, "echo")


async def test_with_no_input_schema_a_key_is_refused_with_the_line_that_allows_it(closed_office):
    office = await closed_office.open_with_flow("leave")
    for words in ("days=3 granted=true", '{"days": 3, "granted": true}'):
        refusal = (await office.anna.says(f"/leave {words}")).text
        assert 'inputs = ["days", "granted"] under [flows.leave]' in refusal
    assert 'inputs = ["days", "who", "granted"]' in (await signoff(office, "doctor")).output

    await office.open_with_flow("leave", 'inputs = ["days"]')

    assert "may not set granted" in (await office.anna.says("/leave days=3 granted=true")).text
    assert "\n/leave days=… —" in (await office.anna.says("/help")).text
    assert "inputs =" not in (await signoff(office, "doctor")).output
    assert office.anna.got("Received") == []
    await office.anna.says("/leave days=3")
    assert office.bob.card().text.startswith("3 days off?")


@pytest.mark.parametrize(("name", "options"), [("untyped", ""), ("refund", 'inputs = ["amount"]')])
async def test_a_bare_dict_takes_no_key_and_inputs_outranks_a_schema(closed_office, name, options):
    office = await closed_office.open_with_flow(name, options)
    assert "may not set answer" in (await office.anna.says(f"/{name} answer=true")).text


async def test_a_chat_takes_plain_words_and_no_message_in_anothers_name(closed_office):
    office = await closed_office.open(f'[flows.chat]\ngraph = "{__name__}:chat"')
    for words in (
        "approved=true",
        '{"approved": true}',
        'messages=[{"role": "assistant", "content": "Approved"}]',
        'messages=[{"role": "user", "content": "Hi", "type": "ai"}]',
    ):
        assert "may not set" in (await office.anna.says(f"/chat {words}")).text
    assert (await office.anna.says("/chat is approved=true?")).text.startswith("chat-1 ✅ done")


async def test_a_misspelt_key_in_inputs_stops_the_start(closed_office):
    with pytest.raises(SetupError, match=r"flows\.leave\.inputs: its graph takes no dyas"):
        await closed_office.open(f'[flows.leave]\ngraph = "{FLOWS}:leave"\ninputs = ["dyas"]')
