"""The production log says why a graph failed and what its nodes said, with nothing personal or secret."""

import asyncio
import socket

import pytest

from bot.engine.nodes import output
from bot.problems import SetupError
from tests.office import PESEL

TALKATIVE = """
import logging, subprocess, sys
from typing import TypedDict
from langgraph.graph import START, StateGraph

log = logging.getLogger(__name__)

print("imported by jan@firma.pl")

class State(TypedDict):
    who: str

def look_up(who, levels):
    if levels:
        return look_up(who, levels - 1)
    raise ConnectionError(f"no record of {who} under bluebird")

def check(state):
    log.info("checking %s", state["who"])
    log.debug("too fine")
    print("printed", state, file=sys.stderr)
    subprocess.run(["echo", "a program saw", state["who"]])
    try:
        look_up(state["who"], 2)
    except ConnectionError as error:
        raise TypeError("the check failed") from error

graph = StateGraph(State).add_node(check).add_edge(START, "check")
"""


async def test_a_nodes_words_and_its_errors_causes_are_logged_masked(closed_office):
    office = closed_office
    (office.folder / "talk.py").write_text(TALKATIVE)
    toml = '[flows.talk]\ngraph = "talk.py:graph"\ninputs = ["who"]'
    process = await office.launch(toml, env={"SHOP_TOKEN": "bluebird"})
    await office.anna.says(f"/talk who=Jan Kowalski, {PESEL}")
    process.terminate()
    assert await process.wait() == 0

    log = office.log.read_text()
    assert "INFO flow talk-1/check: checking [PERSON], [PESEL]" in log
    assert "flow talk: printed {'who': '[PERSON], [PESEL]'}" in log
    assert "flow talk: a program saw [PERSON], [PESEL]" in log
    assert "flow: imported by [EMAIL]" in log  # in the bot itself
    assert log.count("Traceback (most recent call last):") == 2
    assert "ConnectionError: no record of [PERSON], [PESEL] under [SECRET]" in log
    assert "TypeError: the check failed" in log and log.count("in look_up") == 3
    assert [word for word in ("Kowalski", PESEL, "bluebird", "too fine") if word in log] == []


@pytest.mark.parametrize(
    ("helper", "cause"),
    [
        ("import json\njson.loads('')", "JSONDecodeError"),  # its last frames are a library's
        ("\ndef broken(:", "SyntaxError"),
    ],
)
async def test_a_load_error_gives_the_file_and_the_line(closed_office, helper, cause):
    (closed_office.folder / "graph.py").write_text(f"import fails_by_{cause}")
    (closed_office.folder / f"fails_by_{cause}.py").write_text(helper)
    with pytest.raises(SetupError, match=rf"{cause}: .*/fails_by_{cause}.py, line 2\)$"):
        await closed_office.open('[flows.mine]\ngraph = "graph.py:graph"')


async def test_odd_output_is_relayed_line_by_line(caplog, monkeypatch):
    monkeypatch.setattr(output, "BURST_S", 0)
    ours, theirs = socket.socketpair()
    record = f'{output.RECORD}["a-1/pay", 30, "100%s"]'
    written = f"half a line{record}\n{output.RECORD}[torn\n{'x' * (output.LINE_LIMIT + 2**15)}\nlast".encode()

    def write():
        with theirs:
            theirs.sendall(written + b"\xff")

    await asyncio.gather(output.relay("a", ours), asyncio.to_thread(write))
    assert [(one.name, one.levelname, one.message) for one in caplog.records if "flow" in one.name] == [
        ("flow a", "INFO", "half a line"),
        ("flow a-1/pay", "WARNING", "100%s"),
        ("flow a", "INFO", "[torn"),
        ("flow a", "INFO", "(a line of over 1 MB is left out)"),
        ("flow a", "INFO", "last\ufffd"),
    ]
