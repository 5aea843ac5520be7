"""LangGraph's private code is used from one module, whose changes hold whatever was imported first."""

import ast
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
IMPORTED_FIRST = """
from dataclasses import dataclass
from typing import TypedDict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph
from langchain_core.tools import tool
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt

@dataclass
class Crate:
    kg: int

class State(TypedDict):
    crate: Crate

builder = StateGraph(State).add_node("ask", lambda state: interrupt("Go on?") and {}).set_entry_point("ask")
graph, config = builder.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}

@tool
def wire(amount: int):
    "Sends money."
    return interrupt(amount)

tools = StateGraph(list).add_node("tools", ToolNode([wire])).set_entry_point("tools").compile(InMemorySaver())

from bot.engine import langgraph_patches
from bot.engine.custom.binding import Answer, Watch, fingerprints

langgraph_patches.apply()
assert ("__main__", "Crate") in langgraph_patches.allowed_types(graph)
(asked,) = graph.invoke({}, config)["__interrupt__"]
langgraph_patches.watcher.set(Watch({asked.id: Answer(True, fingerprints("Something else?"))}, []))
assert "__interrupt__" in graph.invoke(Command(resume={asked.id: True}), config)

calls = [{"type": "tool_call", "name": "wire", "args": {"amount": n}, "id": str(n)} for n in (5, 7)]
tools.invoke(calls, config)
assert {asked.value for asked in tools.get_state(config).interrupts} == {5, 7}
"""


def test_a_graph_that_was_imported_first_is_patched_too():
    subprocess.run([sys.executable, "-c", IMPORTED_FIRST], check=True)


def test_no_other_module_imports_or_reaches_into_private_code():
    def private(name):
        return name.startswith("_") and not name.endswith("__")

    found = set()
    for file in [*ROOT.glob("bot/**/*.py"), *ROOT.glob("flows/**/*.py")]:
        source = file.read_text()
        for node in ast.walk(ast.parse(source)) if "langgraph" in source else ():
            if isinstance(node, ast.ImportFrom) and node.module.startswith("langgraph"):
                names = [*node.module.split("."), *(alias.name for alias in node.names)]
            elif isinstance(node, ast.Attribute) and ast.unparse(node.value) not in ("self", "clone"):
                names = {node.attr} - {"_replace", "_asdict", "_make", "_fields"}
            else:
                continue
            found |= {file.name for name in names if private(name)}
    assert found == {"langgraph_patches.py"}
