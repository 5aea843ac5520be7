"""Graphs that expect more than a yes, and say nothing about it themselves."""

import operator
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt


class Draft(TypedDict, total=False):
    heard: Annotated[list, operator.add]
    verdict: str
    copies: int
    result: str


def asking(name):
    return name, lambda state: {"heard": [interrupt(f"{name}?")]}


def noting(name):
    return name, lambda state: {"heard": [name]}


def report(state):
    return {"result": repr([*state["heard"], *filter(None, [state.get("copies")])])}


def chain(*nodes, **options):
    return StateGraph(Draft).add_sequence(nodes).add_edge(START, nodes[0][0]).compile(**options)


desk = chain(asking("topic"), asking("review"))
article = chain(("desk", desk), asking("review"), asking("publish"), report)

stops = chain(noting("write"), noting("send"), report, interrupt_before=["send"])
nested = chain(("desk", chain(noting("write"), noting("send"), interrupt_before=["send"])), report)

jumps = StateGraph(Draft).add_sequence([noting("send"), report]).add_edge(START, "write")
jumps = jumps.add_node("write", lambda state: Command(goto="send")).compile(interrupt_before=["send"])

routed = StateGraph(Draft).add_sequence([noting("send"), report]).add_node(*noting("write"))
routed.add_edge(START, "write").add_conditional_edges("write", lambda state: state.get("verdict", END))
routed = routed.compile(interrupt_after=["write"], interrupt_before=["send"])


@tool
def ask_user() -> str:
    """Asks."""
    return interrupt("Which city?")


@tool
async def book(hotel: str) -> str:
    """Books."""
    return repr(interrupt({"hotel": hotel}))


def plan(state):
    calls = [
        {"name": "ask_user", "args": {}, "id": "1"},
        {"name": "book", "args": {"hotel": "Ritz"}, "id": "2"},
    ]
    wanted = [call for call in calls if call["name"] in state["messages"][0].content]
    return {"messages": [AIMessage("thinking " * 400), AIMessage("", tool_calls=wanted)]}


def sum_up(state):
    return {"messages": [AIMessage(" + ".join(message.content for message in state["messages"][3:]))]}


agent = StateGraph(MessagesState).add_sequence([plan, ("tools", ToolNode([ask_user, book])), sum_up])
agent.add_edge(START, "plan")
watched = agent.compile(interrupt_before=["tools"])
