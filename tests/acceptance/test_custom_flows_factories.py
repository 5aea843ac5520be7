"""Graphs that a function makes, and what they find in their environment."""

import json
import os

import pytest

from bot.config import Config
from bot.engine.custom.loading import load_flows
from bot.problems import SetupError

pytest_plugins = ["tests.shop"]

FACTORIES = "".join(
    f'[flows.{kind}]\ngraph = "tests.chat_graphs:{kind}_factory"\ncontext = {{ tone = "whisper" }}\n'
    for kind in ("plain", "async", "managed", "runtime", "shifting")
)


async def test_a_factory_makes_each_runs_graph(closed_office, shop):
    office = await closed_office.open(FACTORIES)
    for kind, made in [
        ("plain", "None in None"),
        ("async", "11 in whisper"),
        ("managed", "11 in whisper"),
        ("runtime", "Anna Nowak in whisper"),
    ]:
        await office.anna.says(f"/{kind} hello")
        await office.bob.taps(office.bob.card(), "Approve")
        assert office.anna.inbox[-1].text.endswith(f"{made}, Context(user_id='11', tone='whisper')")
    assert [what for what, pid in shop.calls("session") if pid != os.getpid()] == ["open", "closed"] * 2
    assert b"whisper" not in office.stored_bytes()

    await office.anna.says("/shifting hello")
    assert office.ola.got("shifting-5 is stuck", "other nodes or keys")


@pytest.mark.parametrize(
    ("name", "cause"), [("needy_factory", "needs the argument model"), ("empty_factory", "gives a NoneType")]
)
def test_a_function_that_makes_no_graph_is_refused_at_the_start(name, cause):
    with pytest.raises(SetupError, match=cause):
        load_flows(Config(flows={"mine": {"graph": f"tests.chat_graphs:{name}"}}))


NOSY = """
import json, os
from dotenv import load_dotenv
from langsmith.utils import tracing_is_enabled
from tests.chat_graphs import graph_of
from tests.shop import SHOP

SHOP.call("import", os.environ["MODEL_KEY"], "PAYMENT_SECRET" in os.environ, "ENCRYPTION_KEY" in os.environ)
load_dotenv(".env")
os.environ["LANGSMITH_TRACING"] = "true"

def look(state):
    SHOP.call("node", json.dumps(dict(os.environ)), tracing_is_enabled())

graph = graph_of(look)
"""


async def test_a_graph_gets_its_own_keys_and_none_of_signoffs(closed_office, shop, monkeypatch):
    office = closed_office
    (office.folder / "nosy.py").write_text(NOSY)
    (office.folder / ".env").write_text(
        "\ufeffMODEL_KEY='sk 1'\r\nexport REGION=file\r\nPAYMENT_SECRET=whsec_abcd\r\n"
        "LANGCHAIN_TRACING_V2=true\r\n"
    )
    monkeypatch.chdir(office.folder)
    monkeypatch.setenv("REGION", "shell")
    monkeypatch.setenv("ENCRYPTION_KEY", office.settings["encryption_key"])
    before = dict(os.environ)
    await office.open('[flows.nosy]\ngraph = "nosy.py:graph"')
    await office.anna.says("/nosy hello")

    assert shop.calls("import") == [("sk 1", False, False)] * 2
    ((seen, is_tracing),) = shop.calls("node")
    assert json.loads(seen) == {k: v for k, v in before.items() if k != "ENCRYPTION_KEY"} | {
        "MODEL_KEY": "sk 1"
    }
    assert not is_tracing and dict(os.environ) == before
