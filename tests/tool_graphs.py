"""A stock ToolNode whose calls ask for approval, each at a moment of its own."""

import asyncio
import random
import time
from concurrent.futures import wait
from typing import Annotated

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, RetryPolicy, interrupt
from typing_extensions import TypedDict

from tests.shop import SHOP

JITTER_S = 0.01


class Request(TypedDict):
    amounts: list[int]


class State(Request, MessagesState):
    result: str


def ask_and_wire(amount):
    if interrupt({"amount": amount}) != "approved":
        return f"kept {amount}"
    SHOP.call(f"bank for {amount}")
    SHOP.note_key(amount)
    SHOP.call("wire", amount)
    return f"wired {amount}"


@tool
def wire(amount: int):
    """Sends money."""
    time.sleep(random.uniform(0, JITTER_S))
    return ask_and_wire(amount)


@tool
async def wire_async(amount: int):
    """Sends money."""
    await asyncio.sleep(random.uniform(0, JITTER_S))
    return ask_and_wire(amount)


@tool
def wire_with_command(amount: int, call_id: Annotated[str, InjectedToolCallId]):
    """Sends money, and updates the state itself."""
    return Command(update={"messages": [ToolMessage(ask_and_wire(amount), tool_call_id=call_id)]})


class Errand(TypedDict):
    amount: int
    report: str


clerk = StateGraph(Errand).add_node("wire", lambda state: {"report": ask_and_wire(state["amount"])})
clerk = clerk.add_edge(START, "wire").compile()


@tool
def delegate(amount: int):
    """Has another agent send money."""
    time.sleep(random.uniform(0, JITTER_S))
    return clerk.invoke({"amount": amount})["report"]


@tool
def wire_large_only(amount: int):
    """Sends money, and a little of it unasked."""
    return ask_and_wire(amount) if amount > 100 else SHOP.call("wire", amount) or f"wired {amount}"


handover = StateGraph(Errand).add_edge(START, "leave")
handover.add_node("leave", lambda state: Command(graph=Command.PARENT, update={"result": "handed over"}))


@tool
def hand_over(amount: int):
    """Leaves it to an agent that addresses the graph above it."""
    return handover.compile().invoke({"amount": amount})


def agent(tool, run=lambda node: node, **options):
    def plan(state):
        amounts = enumerate(state["amounts"])
        calls = [{"name": tool.name, "args": {"amount": amount}, "id": str(n)} for n, amount in amounts]
        return {"messages": [AIMessage("", tool_calls=calls)]}

    def sum_up(state):
        said = (f"{message.tool_call_id}: {message.content}" for message in state["messages"][1:])
        return {"result": state.get("result") or ", ".join(said)}

    builder = StateGraph(State, input_schema=Request).add_node(plan).add_node(sum_up)
    builder.add_node("tools", run(ToolNode([tool])), **options)
    return builder.add_edge(START, "plan").add_edge("plan", "tools").add_edge("tools", "sum_up")


def inside_a_node(graph):
    inner = graph.compile()
    builder = StateGraph(State, input_schema=Request).add_node("desk", lambda state: inner.invoke(state))
    return builder.add_edge(START, "desk")


plain = agent(wire)
awaited = agent(wire_async)
called = agent(wire, lambda node: lambda state: node.invoke(state))
nested = inside_a_node(plain)
commanding = agent(wire_with_command)
delegating = agent(delegate)
one_at_a_time = plain.compile().with_config(max_concurrency=1)
mixed = agent(wire_large_only)
handing_over = agent(hand_over)
persistent = agent(wire, retry_policy=RetryPolicy(initial_interval=0, jitter=False))


def own_threads(state):
    with ContextThreadPoolExecutor() as pool:
        calls = [pool.submit(wire.func, amount) for amount in state["amounts"]]
        wait(calls)
    return {"result": ", ".join(call.result() for call in calls)}


by_hand = StateGraph(State, input_schema=Request).add_node(own_threads).add_edge(START, "own_threads")
