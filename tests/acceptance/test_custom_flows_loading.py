"""A graph runs with its own modules and its own classes, or Signoff doesn't start."""

import sys
from pathlib import Path

import pytest

from bot.engine.custom import loading
from bot.problems import SetupError
from flows.kit import Stuck
from flows.text import _
from tests.terminal import signoff

ROOT = Path(__file__).parents[2]
GRAPH = """
from langgraph.graph import START, StateGraph
{top}
def check(state):
    {inside}
    return {{"result": f"limit {{LIMIT}}"}}
graph = StateGraph(dict).add_node(check).add_edge(START, "check")
"""
TYPED = """
from dataclasses import dataclass
from enum import Enum
from langgraph.func import entrypoint, task
from langgraph.types import interrupt
from pydantic import BaseModel

class Risk(Enum):
    HIGH = "high"

class Quote(BaseModel):
    risk: Risk

@dataclass
class Offer:
    quote: Quote

@task
def assess():
    return Risk.HIGH, Offer(Quote(risk=Risk.HIGH))

@entrypoint()
def graph(topic: str):
    risk, offer = assess().result()
    interrupt("Go on?")
    return f"mine: {risk is Risk.HIGH} {type(offer) is Offer} {offer.quote.risk is Risk.HIGH}"
"""


@pytest.fixture
def files(closed_office, monkeypatch):
    """Writes a user's files. What is imported from them is forgotten afterwards, as by a new process."""
    folder = closed_office.folder
    monkeypatch.setattr(sys, "path", sys.path[:])
    for package in ("bot", "flows"):
        monkeypatch.setattr(sys.modules[package], "__path__", sys.modules[package].__path__[:])

    def write(sources):
        for name, source in sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(source)

    yield write
    forget(folder)


def forget(folder):
    loading._run_file.cache_clear()
    for name, module in list(sys.modules.items()):
        if str(folder) in repr(getattr(module, "__spec__", None)) and name not in ("bot", "flows"):
            del sys.modules[name]


def graph(top="", inside=""):
    return GRAPH.format(top=top, inside=inside)


def flows(**addresses):
    return "".join(f'[flows.{name}]\ngraph = "{address}:graph"\n' for name, address in addresses.items())


@pytest.mark.parametrize(
    ("source", "limits"),
    [
        (graph("from limits import LIMIT"), "limits.py"),
        (graph(inside="from limits import LIMIT"), "limits.py"),
        (graph("import importlib", "LIMIT = importlib.import_module('limits').LIMIT"), "limits.py"),
        (graph("from rules.limits import LIMIT"), "rules/limits.py"),
    ],
    ids=["at the top", "in a node", "by name", "in a folder"],
)
async def test_two_modules_of_one_name_stop_the_start(closed_office, files, source, limits):
    for folder, limit in (("payroll", 10**6), ("refunds", 10)):
        files({f"{folder}/graph.py": source, f"{folder}/{limits}": f"LIMIT = {limit}"})
    clash = f"flows.refunds.*refunds/{limits} can't be imported.*payroll/{limits}. Rename"
    with pytest.raises(SetupError, match=clash):
        await closed_office.open(flows(payroll="payroll/graph.py", refunds="refunds/graph.py"))
    assert f"refunds/{limits}" in (await signoff(closed_office, "doctor")).output


@pytest.mark.parametrize(
    ("address", "sources", "clash"),
    [
        ("flows.order", {"flows/order.py": graph()}, "as flows.order"),
        ("mine.py", {"mine.py": graph("from flows import kit"), "flows/kit.py": ""}, "as flows.kit"),
        ("flows.mine", {"flows/mine.py": graph(), "flows/__init__.py": "LIMIT = 1"}, "would never run"),
        ("bot", {"bot.py": graph()}, "as bot"),
        ("mine.py", {"mine.py": "import helper", "helper.py": "import json", "json.py": ""}, "as json"),
    ],
)
async def test_a_file_that_an_installed_module_hides_is_refused_by_name(
    closed_office, files, address, sources, clash
):
    files(sources)
    with pytest.raises(SetupError, match=clash):
        await closed_office.open(flows(mine=address))


async def test_a_users_flows_folder_and_bot_py_load_beside_ours_even_on_pythonpath(closed_office, files):
    office = closed_office
    files(
        {
            "flows/__init__.py": "",
            "flows/limits.py": "LIMIT = 7",
            "flows/refund.py": graph("from flows import kit\nfrom .limits import LIMIT"),
            "bot.py": graph("LIMIT = 8"),
        }
    )
    toml = flows(refund="flows.refund", own="bot.py", order="flows.order")
    # As the installed command does it, for which the launcher is a module at the top.
    command = (sys.executable, "-c", f"import runpy; runpy.run_path('{ROOT}/bot/launcher.py')['main']()")
    await office.launch(toml, command=command, env={"PYTHONPATH": "."})
    assert "limit 7" in (await office.anna.says("/refund")).text
    assert "limit 8" in (await office.anna.says("/own")).text


async def test_a_checkout_of_signoff_beside_the_settings_is_no_clash(closed_office, files):
    files({name: (ROOT / name).read_text() for name in ("flows/order.py", "flows/kit.py")})
    office = await closed_office.open(flows(order="flows.order"))
    assert "on its way" in (await office.anna.says("/order item=Pen amount=2")).text


async def test_a_flow_object_is_no_way_round_signoff_toml(closed_office, files):
    source = (
        "from bot.engine.core import Flow\nfrom flows import order\ngraph = Flow(name='', source=order.graph)"
    )
    files({"mine.py": source})
    with pytest.raises(SetupError, match="is a Flow, not a StateGraph"):
        await closed_office.open(flows(mine="mine.py"))


async def test_a_tasks_result_keeps_its_own_classes_whatever_the_order_of_the_flows(closed_office, files):
    files({"a/graph.py": TYPED, "b/graph.py": TYPED})
    office = await closed_office.open(flows(a="a/graph.py", b="b/graph.py"))
    for name in "ab":
        await office.anna.says(f"/{name} this")
    await office.close()
    forget(office.folder)

    await office.open(flows(b="b/graph.py", a="a/graph.py"))

    for thread in ("a-1", "b-2"):
        await office.bob.approves(thread)
        assert office.anna.got(thread, "mine: True True True")


STEPS = """
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

def ask(state):
    interrupt("Go on?")

def legal(state):
    interrupt("Is it lawful?")

def pay(state):
    return {{"result": "settled"}}

graph = StateGraph(dict).add_sequence([{}]).add_edge(START, "ask")
"""


@pytest.mark.parametrize("waits", [True, False], ids=["a waiting thread", "a new one"])
async def test_a_graph_edited_under_a_running_bot_ends_no_thread_early(closed_office, files, waits):
    files({"steps.py": STEPS.format("ask, pay")})
    office = await closed_office.open(flows(steps="steps.py"))
    if waits:
        await office.anna.says("/steps")
        await office.open()

    files({"steps.py": STEPS.format("ask, legal, pay")})
    await (office.bob.approves("steps-1") if waits else office.anna.says("/steps"))
    assert (office.anna.endings("steps-1"), office.bob.cards()) == ([], [])
    assert "Restart the bot" in (await office.ola.reads_steps(1)).text

    forget(office.folder)
    await office.open()
    await office.waits("1m")
    if not waits:
        await office.bob.approves("steps-1")
    assert "Is it lawful?" in office.bob.card().text
    await office.bob.approves("steps-1")
    assert office.anna.endings("steps-1") == ["done"] and office.anna.got("steps-1", "settled")


async def test_may_change_is_not_offered_for_all_that_a_card_shows(closed_office, files):
    top = "import uuid\nfrom langgraph.types import interrupt\nLIMIT = 1"
    files({"ask.py": graph(top, "interrupt(f'Pay 5 as {uuid.uuid4()}?')")})
    office = await closed_office.open(flows(ask="ask.py"))
    await office.anna.says("/ask")
    for _card in range(2):
        await office.bob.approves("ask-1")
    assert office.ola.got("ask-1 is stuck", "in an earlier node") and not office.ola.got("may_change")


async def test_a_key_missed_after_a_call_is_not_called_a_delay(closed_office, files):
    source = graph(
        "from typing import TypedDict\nS = TypedDict('S', {'amount': int})", "int(1); state['amount']"
    )
    files({"late.py": source.replace("StateGraph(dict)", "StateGraph(S)")})
    office = await closed_office.open(flows(late="late.py") + 'inputs = ["amount"]')
    await office.anna.says("/late")
    assert office.anna.got("can't go on without amount", "/cancel late-1") and not office.anna.got("delayed")


async def test_a_memory_limit_that_no_process_can_keep_stops_the_start(closed_office, files):
    files({"plain.py": graph("LIMIT = 1")})
    with pytest.raises(SetupError, match=r"max_memory_mb.*150"):
        await closed_office.open(flows(plain="plain.py") + "max_memory_mb = 10")


def test_a_refusal_that_a_tool_node_quotes_is_readable():
    assert repr(Stuck(_("No key for {node}.", node="pay"))) == "Stuck('No key for pay.')"
