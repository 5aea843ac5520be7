"""Graphs that take files and give files."""

from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from tests.shop import SHOP


class Request(TypedDict):
    topic: str
    file: bytes


class State(Request, total=False):
    result: object


def look(state: State):
    SHOP.call("look", state["topic"], state["file"])


def review(state: State):
    interrupt({"question": "Stamp it?", "scan": state["file"]})


def stamp(state: State):
    stamped = state["file"] + b" stamped"
    results = {"named": {"filename": "../out.csv", "data": stamped}, "two": [stamped, b"\x89PNG\0"]}
    return {"result": results.get(state["topic"], stamped)}


stamping = StateGraph(State, input_schema=Request).add_sequence([look, review, stamp]).add_edge(START, "look")


class Conversion(TypedDict, total=False):
    file: bytes
    result: bytes
    filename: str


def convert(state: Conversion):
    return {"result": state["file"].upper(), "filename": "loud.csv"}


converting = StateGraph(Conversion).add_node(convert).add_edge(START, "convert")
