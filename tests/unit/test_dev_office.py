"""The parts of `signoff dev` that fit it to a folder: its people, suggestions, advice and watched files."""

import json
import tomllib
from datetime import date
from typing import Literal, TypedDict

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel, Field

from bot.config import Config
from bot.demo.dev import watching
from bot.demo.dev.examples import example
from bot.demo.dev.first_steps import required_config_file
from bot.demo.folder import staff_for
from bot.engine.custom.flow import CustomFlow
from bot.engine.custom.inputs import check_input, read_input
from bot.problems import SetupError


def test_everyone_in_a_group_gets_a_phone_and_keeps_it():
    payroll = {"requesters": "hr", "steps": [{"group": "board", "approvals": 20}]}
    groups = {"hr": [11], "board": list(range(21, 41))}
    first = staff_for(Config(groups=groups, payment={"categories": {"payroll": payroll}}), [])
    roles = {person.id: person.role for person in first}
    assert {roles[member] for member in groups["board"]} == {"approver"} and roles[11] == "requester"
    assert len({person.name for person in first}) == len(first) == 24  # with Anna, Ola and Sam

    later = staff_for(Config(groups={"cfo": [7, 21]}), first)
    assert [person[:3] for person in later[:24]] == [person[:3] for person in first]
    assert [person.id for person in later if person.title == "cfo"] == [21, 7]


class Line(BaseModel):
    sku: str


class Flat(BaseModel):
    code: str = Field(examples=["Big desk"])
    share: float = Field(gt=0, le=1)
    way: Literal["air", "sea"]
    day: date
    urgent: bool


class Nested(TypedDict):
    lines: list[Line]
    note: str | None


@pytest.mark.parametrize("schema", [Flat, Nested, MessagesState])
def test_a_flow_accepts_its_suggestion(schema):
    graph = StateGraph(schema).add_node("work", lambda state: None).add_edge(START, "work").compile()
    keys = None if schema is MessagesState else list(schema.__annotations__)
    flow = CustomFlow(name="mine", source=graph, inputs=keys)
    flow.graph = graph

    values = read_input(flow, example(flow).text.removeprefix("/mine "))

    check_input(flow, values)
    assert list(values) == (keys or ["messages"])


@pytest.mark.parametrize(
    ("listed", "flows"),
    [
        (
            json.dumps({"graphs": {"Deep Researcher": "./src/a.py:graph", "2-b": {"path": "b.c:make"}}}),
            {"deep_researcher": {"graph": "src/a.py:graph"}, "b": {"graph": "b.c:make"}},
        ),
        ("[not json", {"agent": {"graph": "agent.py:graph"}}),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_folder_with_no_signoff_toml_is_told_what_to_write(tmp_path, monkeypatch, listed, flows, encoding):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "langgraph.json").write_text(listed, encoding)
    with pytest.raises(SetupError, match=r"no signoff\.toml") as raised:
        required_config_file()
    assert ("can't be read" in str(raised.value)) == ("agent" in flows)
    written = tomllib.loads(str(raised.value).partition("\n")[2])
    assert written == {"flows": flows} and Config.model_validate(written)


def test_only_a_users_own_modules_and_named_files_are_watched(tmp_path):
    names = ["a.py", "rules/b.py", ".env", "notes.txt", "env/pyvenv.cfg", "env/lib/c.py", ".git/d.py"]
    before = watching.stamps([tmp_path], [tmp_path / ".env"])
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    after = watching.stamps([tmp_path], [tmp_path / ".env"])
    assert watching.changed(before, after) == sorted(tmp_path / name for name in names[:3])
