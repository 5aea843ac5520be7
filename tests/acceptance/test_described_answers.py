"""Answers that signoff.toml describes, for graphs that expect more than a yes."""

from pathlib import Path

import pytest

from bot.config import read_config
from bot.engine.custom.loading import load_flows
from bot.engine.run import changing
from bot.findings import Findings
from bot.problems import SetupError
from bot.store import tables
from tests.office import ACME

GRAPHS = Path(__file__).parents[1] / "described_graphs.py"


def flow(name, options="", **nodes):
    tables = "".join(f'[flows.{name}.nodes."{node}"]\n{lines}\n' for node, lines in nodes.items())
    return f'[flows.{name}]\ngraph = "{GRAPHS}:{name}"\n{options}\n{tables}'


async def answers(person, words):
    preview = await person.says(words, reply_to=person.card())
    assert words in preview.text
    await person.taps(preview, "Confirm", times=2)


async def test_each_node_gets_the_answer_that_is_described_for_it(closed_office):
    nodes = {
        "topic": 'answer = "text"\nask = "requester"',
        "desk/review": 'answer = "text"\ntemplate = { edits = [{ to = "New: $text" }], n = 1 }',
        "review": 'approve = "approve"\nreject = "no"',
    }
    office = await closed_office.open(flow("article", "approve = true\nreject = false", **nodes))
    card = await office.anna.says("/article")
    assert (card.buttons, office.bob.cards()) == (["✏️ Answer", "❌ Reject"], [])
    await answers(office.anna, "bees")
    await answers(office.bob, '"$text" a=1')
    assert office.bob.card().buttons == ["✅ Approve", "❌ Reject", "🛑 Stop"]
    assert "Approve sends" not in office.bob.card().text
    await office.bob.taps(office.bob.card(), "Reject")
    assert "Approve sends: true" in office.bob.card().text
    await office.bob.approves("article-1")
    assert office.anna.got(
        "done", """['bees', {'edits': [{'to': 'New: "$text" a=1'}], 'n': 1}, 'no', True]"""
    )


async def test_a_tool_is_described_by_its_name_or_by_its_node(closed_office):
    nodes = {"ask_user": 'answer = "text"\nask = "requester"', "tools": 'approve = { type = "accept" }'}
    office = await closed_office.open(flow("agent", **nodes) + flow("watched"))
    await office.anna.says("/agent ask_user and book")
    assert [len(person.cards()) for person in (office.anna, office.bob)] == [1, 1]
    await office.bob.approves("agent-1")
    await answers(office.anna, "Paris")
    assert office.anna.got("Paris + {'type': 'accept'}")

    await office.anna.says("/agent ask_user")
    assert office.anna.card("agent-2") and not office.bob.cards()

    await office.anna.says("/watched book")
    assert "tool calls:\n  - name: book\n    args:\n      hotel: Ritz" in office.bob.card().text


@pytest.mark.parametrize(
    ("name", "heard"),
    [
        ("stops", "'write', '3', 'send', 3"),
        ("nested", "'write', '3', 'send', 3"),
        ("jumps", "'3', 'send', 3"),
    ],
)
async def test_a_change_at_a_breakpoint_is_made_once_though_the_run_dies(
    closed_office, monkeypatch, name, heard
):
    template = 'answer = "text"\ntemplate = { heard = ["$text"], copies = "$text" }'
    office = await closed_office.open(flow(name, send=template))
    await office.anna.says(f"/{name}")
    await answers(office.bob, "three")
    assert "didn't fit. copies" in office.bob.card().text
    apply = changing.apply

    async def dying(*arguments):
        await apply(*arguments)
        raise ConnectionError

    monkeypatch.setattr(changing, "apply", dying)
    await answers(office.bob, "3")
    assert (await office.thread(f"{name}-1")).state == "retrying"
    await office.waits("5m")

    assert office.anna.got("done", f"[{heard}]")
    assert (await office.thread(f"{name}-1")).branch == 0


async def test_a_change_is_routed_afresh_and_passes_no_other_breakpoint(closed_office):
    lines = 'ask = "requester"\napprove = { verdict = "send" }\nreject = { verdict = "report" }'
    office = await closed_office.open(flow("routed", write=lines))
    await office.anna.taps(await office.anna.says("/routed"), "Reject")
    assert office.anna.got("routed-1 ✅ done", "['write']")

    await office.anna.taps(await office.anna.says("/routed"), "Approve")
    assert (office.anna.cards(), office.anna.endings("routed-2")) == ([], [])
    await office.bob.approves("routed-2")
    assert office.anna.got("routed-2 ✅ done", "['write', 'send']")


def loaded(tmp_path, toml):
    (tmp_path / "signoff.toml").write_text(toml)
    return load_flows(read_config(tmp_path / "signoff.toml"))[0]


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        (flow("article", reveiw=""), "nodes.reveiw: .* only desk, desk/topic, desk/review, review, publish"),
        (flow("agent", bok=""), "tools/ask_user, tools/book"),
        (flow("article", review='template = { a = "text" }'), r'must hold "\$text"'),
        (flow("article", review='reject = "no: $text"'), "only a template"),
        (flow("article", review='ask = "me"'), "review.ask"),
        (flow("stops", send='approve = "yes"'), "send.approve: at a breakpoint .* heard, verdict"),
        (flow("stops", send='answer = "text"'), "send.template: at a breakpoint"),
        (flow("nested", send="reject = { verdcit = 1 }"), "send.reject: at a breakpoint"),
        ("[payment]\nself_approve = true", "self_approve"),
    ],
    ids=range(9),
)
def test_a_description_that_cannot_work_stops_the_start(tmp_path, toml, cause):
    with pytest.raises(SetupError, match=cause):
        loaded(tmp_path, toml)


def test_the_doctor_says_what_approve_will_send(tmp_path, capsys):
    loaded(tmp_path, flow("article", review='answer = "text"')).check_settings(Findings(), None)
    said = capsys.readouterr().out
    assert 'at review: answer = "text"' in said and 'Approve sends "approved", and Reject ends' in said


async def test_a_lone_person_is_told_the_line_that_lets_them_approve_their_own(closed_office):
    office = await closed_office.open(flow("stops"), approver_ids="31")
    ola = office.ola
    await ola.says("/stops")
    assert ola.got("can't be decided", "add self_approve = true under [flows.stops]") and not ola.cards()

    await office.open(flow("stops", "self_approve = true"))
    await ola.gets("Run send?")
    await ola.approves("stops-1")
    await ola.taps(await ola.says("/replay stops-1 0"), "Confirm")
    await ola.approves("stops-1")
    await ola.approves("stops-1")
    assert ola.endings("stops-1").count("done") == 2
    assert "their own request, as self_approve allows" in str(
        await office.query(lambda tx: tx.find(tables.audit, thread_id="stops-1", event="approved"))
    )

    await ola.says(f"/pay 5000 Acme GmbH {ACME}")
    assert "someone else must decide" in (await ola.says("/approve 2")).text
    assert "self_approve" not in ola.got("pay-2 can't be decided")[0].text
