"""A user's graphs, which stay the same while Signoff is upgraded under them.

Every release runs a copy of this file, so it imports nothing from Signoff or from the tests.
"""

import time
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from langgraph.types import interrupt
from pydantic import BaseModel


def record(effect):
    """In a file, since the two releases share no memory."""
    with Path(__file__).with_name("effects.txt").open("a") as effects:
        print(effect, file=effects)


class Request(TypedDict):
    item: str


class State(Request, total=False):
    result: str


def chain(state, *nodes):
    builder = StateGraph(state, input_schema=Request).add_sequence(nodes)
    return builder.add_edge(START, next(iter(builder.nodes)))


class Address(BaseModel):
    city: str


@dataclass
class Crate:
    weight_kg: Decimal


class Speed(Enum):
    EXPRESS = "express"


class Shipment(State, total=False):
    address: Address
    crate: Crate
    speed: Speed


def pack(state: Shipment):
    record("packed")
    return {"address": Address(city="Łódź"), "crate": Crate(Decimal("1.50")), "speed": Speed.EXPRESS}


def dispatch(state: Shipment):
    interrupt("Ship it?")
    return {"result": f"{state['address']!r} {state['crate']!r} {state['speed']}"}


ship = chain(Shipment, pack, dispatch)


def ask_twice(state: State):
    colour = interrupt({"question": "Which colour?", "options": ["red", "blue"]})
    finish = interrupt({"question": "Which finish?", "options": ["matt", "gloss"]})
    return {"result": f"{state['item']} in {finish} {colour}"}


paint = chain(State, ask_twice)


@tool
async def book_flight():
    """Books a flight."""
    seat = interrupt({"question": "Which seat?", "options": ["aisle", "window"]})
    return f"flight: {seat}"


@tool
async def book_hotel():
    """Books a hotel."""
    room = interrupt({"question": "Which room?", "options": ["single", "double"]})
    return f"hotel: {room}"


class Trip(State):
    messages: Annotated[list[AnyMessage], add_messages]


def plan(state: Trip):
    calls = [{"name": name, "args": {}, "id": name} for name in ("book_flight", "book_hotel")]
    return {"messages": [AIMessage("", tool_calls=calls)]}


def sum_up(state: Trip):
    return {"result": ", ".join(message.content for message in state["messages"][1:])}


trip = chain(Trip, plan, ("tools", ToolNode([book_flight, book_hotel])), sum_up)


@tool
def wire(amount: int):
    """Sends money."""
    time.sleep(0.05 if amount > 5 else 0)  # so that the first card is always for 5
    interrupt({"question": "Wire this?", "amount": amount})
    record(f"wired {amount}")
    return f"wired {amount}"


def plan_wires(state: Trip):
    calls = [{"name": "wire", "args": {"amount": a}, "id": str(n)} for n, a in enumerate([5, 50000, 5])]
    return {"messages": [AIMessage("", tool_calls=calls)]}


wires = chain(Trip, plan_wires, ("tools", ToolNode([wire])), sum_up)
