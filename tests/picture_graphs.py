"""Graphs of each shape that a picture must show."""

import operator
from typing import Annotated, Literal, TypedDict

from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send, interrupt


class State(TypedDict, total=False):
    rounds: Annotated[int, operator.add]
    way: str


def rest(state):
    return None


def count(state):
    return {"rounds": 1}


def ask(state):
    interrupt("Go on?")


def fail(state):
    raise TypeError("broken")


def jump(state):
    return Command(goto="zażółć_gęślą_jaźń")  # and declares nothing


def pick(state) -> Command[Literal["ship", "refund"]]:
    return Command(goto=state.get("way", "ship"))


inner = StateGraph(State).add_sequence([("pack", rest), ("sign", ask)]).add_edge(START, "pack").compile()

tour = StateGraph(State)
tour.add_node("draft", count).add_node("check", rest).add_node("worker", rest).add_node("审核", rest)
tour.add_node(jump).add_node("zażółć_gęślą_jaźń", rest).add_node(pick)
tour.add_node("ship", inner).add_node("refund", ask)
tour.add_edge(START, "draft").add_edge("draft", "check")
tour.add_conditional_edges(
    "check",
    lambda state: "draft" if state["rounds"] < 2 else [*[Send("worker", {})] * 3, "审核"],
    ["draft", "worker", "审核", END],
)
tour.add_edge(["worker", "审核"], "jump").add_edge("zażółć_gęślą_jaźń", "pick").add_edge("ship", END)

side_by_side = StateGraph(State).add_node("fine", rest).add_node(fail).add_node("after", rest)
side_by_side.add_edge(START, "fine").add_edge("fine", "fail").add_edge("fail", "after")
side_by_side.add_node("poll", count).add_edge(START, "poll")
side_by_side.add_conditional_edges("poll", lambda state: END, ["poll", END])

hundred = StateGraph(State).add_sequence([(f"step_{n}", ask if n == 60 else rest) for n in range(100)])
hundred.add_edge(START, "step_0")


@task
def double(number):
    return 2 * number


@entrypoint()
def function(number: int):
    return interrupt(f"Is it {double(1).result()}?")
