"""A user's own tests with `signoff_office`: the manual's example in a real pytest, and the whole API."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bot.demo.testing import Office
from bot.problems import SetupError
from tests.office import ACME, TIERS

pytestmark = pytest.mark.slow
DOCS = Path(__file__).parents[2] / "docs"
UNTOUCHED = """
import sys

def test_those_who_dont_use_it_import_nothing():
    assert "signoff_pytest" in sys.modules and not {"bot", "sqlalchemy", "telegram"} & sys.modules.keys()
"""
OWN_FOLDER = """
import flows.limits

def test_a_folder_named_flows_still_loads(signoff_office):
    assert signoff_office.start("/refund order_id=A1 amount=9").state == "waiting"
    import flows.kit, flows.limits
    assert flows.limits.MOST == 5
"""
SURVEY = """
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

def way(state):
    return {"way": interrupt({"question": "How?", "options": ["air", "sea"]})}

def note(state):
    note = interrupt({"question": "Any note?", "input": "text"})
    return {"result": f"{state['way']}, {note}, {1 / len(note.strip('-'))}"}

graph = StateGraph(dict).add_sequence([way, note]).add_edge(START, "way")
"""
ECHO = """
import os
from langgraph.graph import START, MessagesState, StateGraph

def echo(state):
    words = f"{os.getenv('MODEL_KEY')} {os.getenv('PAYMENT_SECRET')} {len(state['messages'])}"
    return {"messages": [("assistant", words)]}

graph = StateGraph(MessagesState).add_node(echo).add_edge(START, "echo")
"""


def first_block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def test_the_manuals_example_passes_in_a_users_own_pytest(tmp_path):
    files = {
        "signoff.toml": first_block("developing.md", "toml"),
        "shop.py": first_block("flows.md", "python"),
        "my_company.py": "bank = None",
        "flows/__init__.py": "",
        "flows/limits.py": "MOST = 5",
        "test_a.py": UNTOUCHED,
        "test_own_folder.py": OWN_FOLDER,
        "test_shop.py": first_block("developing.md", "python"),
        ".env": "TELEGRAM_API_URL=http://127.0.0.1:0\nDATA_DIR=real\nPAYMENT_URL=nonsense\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:asyncio", "-p", "no:anyio", "-W", "error"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}

    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert run.returncode == 0 and "5 passed" in run.stdout, run.stdout + run.stderr
    assert not (tmp_path / "real").exists() and not (tmp_path / "home").exists()


@pytest.fixture
def open_office(tmp_path, tmp_path_factory):
    def opened(toml):
        (tmp_path / "signoff.toml").write_text(toml)
        return Office(tmp_path / "signoff.toml", tmp_path_factory.mktemp("data"))

    return opened


def test_a_thread_is_signed_answered_refused_and_repaired(open_office, tmp_path, caplog):
    (tmp_path / "survey.py").write_text(SURVEY)
    with open_office(f'{TIERS}\n[flows.survey]\ngraph = "survey.py:graph"\ngroup = "cfo"') as office:
        for amount in (20000, 200000):  # three signatures in two steps, and one with Confirm
            payment = office.start(f"/pay {amount} Acme GmbH {ACME} invoice {amount}")
            payment.approve()
            assert payment.ending == "paid"
        assert [charge["amount"] for charge in office.charges] == ["20000.00", "200000.00"]

        survey = office.start("/survey")
        assert survey.card in office.phone(24).messages
        survey.choose("sea")
        survey.answer("ab")
        assert "sea, ab, 0.5" in survey.result and survey.cards == []

        broken = office.start("/survey")
        broken.choose("air")
        broken.answer("--")
        assert broken.state == "stuck" and "ZeroDivisionError" in broken.error
        assert 'survey.py", line 10, in note' in caplog.text
        with pytest.raises(AssertionError, match=r"survey-4: stuck.*ZeroDivisionError.* has no open card"):
            broken.approve()
        office.admin.send("/cancel survey-4")
        assert broken.ending == "cancelled"

        (refused := office.start("/survey", by=office.admin)).reject()
        assert refused.ending == "rejected"
        with pytest.raises(AssertionError, match=r"started nothing: .*may not set approved"):
            office.start("/survey approved=true")


def test_an_agent_gets_its_own_keys_and_a_second_turn(open_office, tmp_path, monkeypatch):
    (tmp_path / "echoing.py").write_text(ECHO)
    (tmp_path / ".env").write_text("MODEL_KEY=mine")
    monkeypatch.setenv("PAYMENT_SECRET", "the bot's")
    with open_office('[flows.echo]\ngraph = "echoing.py:graph"') as office:
        chat = office.start("/echo hello")
        chat.answer("again")
        assert "mine None 3" in chat.result
    assert "MODEL_KEY" not in os.environ and os.environ["PAYMENT_SECRET"] == "the bot's"


def test_a_graph_that_doesnt_load_fails_the_test_with_its_line(open_office, tmp_path):
    (tmp_path / "misspelt.py").write_text("\ngraph = missing")
    with (
        open_office('[flows.mine]\ngraph = "misspelt.py:graph"') as office,
        pytest.raises(SetupError, match=r"NameError.*misspelt.py, line 2"),
    ):
        office.start("/mine")
