"""`signoff dev` as a developer meets it: a real process and browser, and files that are saved meanwhile."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.slow
SHOP = """
import logging, os
from typing import TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from limits import RATE

class Request(TypedDict):
    amount: int

class State(Request):
    result: str

def pay(state):
    logging.getLogger(__name__).info("asking Jan Kowalski, %s", 1 / state["amount"])
    interrupt("Refund?")
    print("paying <b>now</b>")
    return {"result": f"{state['amount'] // RATE} {os.getenv('COIN')} back"}

graph = StateGraph(State, input_schema=Request).add_node(pay).add_edge(START, "pay")
"""
TOML = '[groups]\nfinance = [555001]\n[flows.refund]\ngraph = "shop.py:graph"\ngroup = "finance"\n'
# None of these may be used, and each would stop the start or leave a trace if it were.
REAL = """
TELEGRAM_BOT_TOKEN=1:real
TELEGRAM_API_URL=http://127.0.0.1:0
DATA_DIR=real
DATABASE_URL=nonsense
PAYMENT_URL=nonsense
API_PORT=nonsense
"""


def test_a_developer_mends_a_graph_under_a_waiting_thread(tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    folder, temporary = tmp_path / "project", tmp_path / "tmp"
    folder.mkdir()
    temporary.mkdir()
    for name, text in {"shop.py": SHOP, "limits.py": "RATE = 1", "signoff.toml": TOML, ".env": REAL}.items():
        (folder / name).write_text(text)
    expect.set_options(timeout=60_000)
    command, environment = [sys.executable, "-m", "bot", "dev"], os.environ | {"TMPDIR": str(temporary)}

    with (
        subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process,
        sync_playwright() as playwright,
    ):
        try:
            page = playwright.chromium.launch(executable_path=chromium).new_page()
            page.goto(re.search(r"http://\S+", process.stdout.readline())[0])
            anna, approver, ola = (page.locator(".seat").nth(position) for position in range(3))
            log, problem = page.locator("#log"), page.locator("#problem")

            anna.get_by_role("button", name="/refund").click()
            expect(approver).to_contain_text("Refund?")
            expect(log).to_contain_text("INFO flow refund-1/pay: asking Jan Kowalski")

            anna.get_by_role("textbox").fill("/refund amount=0")
            anna.get_by_role("textbox").press("Enter")
            expect(log).to_contain_text(re.compile(r'shop.py", line 15.*ZeroDivisionError'))
            expect(ola).to_contain_text("refund-2 is stuck")

            (folder / "limits.py").write_text("RATE = x")
            expect(problem).to_contain_text(re.compile(r"NameError.*limits.py, line 1"))
            (folder / "limits.py").write_text("RATE = 4")
            (folder / ".env").write_text(f"{REAL}COIN=EUR")
            (folder / "signoff.toml").write_text(TOML.replace("555001", "555002"))
            expect(problem).to_be_hidden()
            expect(approver.get_by_role("combobox")).to_have_value("555002")  # it follows the card
            approver.get_by_role("button", name="Approve").click()
            expect(log).to_contain_text("paying <b>now</b>")
            expect(anna).to_contain_text(re.compile("amount=100.*25 EUR back", re.DOTALL))

            process.send_signal(signal.SIGINT)
            terminal = process.stdout.read()
            assert process.wait() == 0
        finally:
            process.kill()

    assert "ZeroDivisionError" in terminal and "limits.py, line 1" in terminal and "asking Jan" in terminal
    assert not (folder / "real").exists() and list(temporary.iterdir()) == []
