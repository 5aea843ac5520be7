"""Graphs that hang, spin, crash or grow. `does` says how, so that one flow's threads can differ."""

import asyncio
import operator
import os
import re
import signal
import subprocess
import sys
from typing import Annotated, TypedDict

from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import Send, interrupt

from flows import kit
from tests.shop import SHOP

PESEL = "44051401359"
SEEN = []


class Request(TypedDict):
    does: str


class State(Request, total=False):
    amount: int
    log: Annotated[list[str], operator.add]
    result: object


def chain(*nodes):
    builder = StateGraph(State, input_schema=Request).add_sequence(nodes)
    return builder.add_edge(START, next(iter(builder.nodes)))


def fail(error):
    raise error


def eat():
    food = []
    for _ in range(100):  # an end, in case the limit fails
        food.append(b"x" * 2**23)
    SHOP.gate.wait()


def start_a_program():
    SHOP.call("program", subprocess.Popen([sys.executable, "-c", "import signal; signal.pause()"]).pid)
    re.match(r"(a+)+$", "a" * 99 + "!")


DEEDS = {
    "wait": SHOP.gate.wait,
    "spin": start_a_program,  # holds the interpreter's lock
    "eat": eat,
    "leak": lambda: SEEN.append(b"x" * 140 * 2**20),
    "leak_and_wait": lambda: SEEN.append(b"x" * 140 * 2**20) or SHOP.gate.wait(),
    "crash": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "swell": lambda: {"result": "x" * 2**21},
    "remember": lambda: (
        SEEN.append(id(asyncio.get_running_loop())) or {"result": f"{len(SEEN)} on {len({*SEEN})}"}
    ),
    "mistype": lambda: 1 + "1",
    "hold": lambda: fail(kit.Hold("the warehouse is shut")),
    "give_up": lambda: fail(kit.Stuck(f"no customer {PESEL}")),
}


def work(state):
    SHOP.call(state["does"], os.getpid())
    return DEEDS[state["does"]]()


async def work_on_the_loop(state):
    return await asyncio.to_thread(work, state) if state["does"] == "wait" else work(state)


def after(state):
    SHOP.call("after")


unruly = chain(work, after)
unruly_async = chain(("work", work_on_the_loop), after)
unsaved = unruly.compile(checkpointer=False)
nested = chain(("desk", lambda state: unsaved.invoke(state)))


@entrypoint()
def tasks(request: Request):
    task(work)(request).result()
    task(after)(request).result()


def grow(state):
    SHOP.call("step")
    return {"log": ["x" * int(state["does"])]}


loop = chain(grow).add_edge("grow", "grow")
inner_loop = loop.compile(checkpointer=False).with_config(recursion_limit=9999)
nested_loop = chain(("desk", lambda state: inner_loop.invoke(state)))


@entrypoint()
def task_loop(request: Request):
    while True:
        task(grow)(request).result()


def ask(state):
    interrupt("Go on?")


wide = StateGraph(State, input_schema=Request).add_sequence([grow, ask, after])
wide.add_conditional_edges(START, lambda state: [Send("grow", state)] * 10)


def add_slowly(old, new):
    if "bot.app" in sys.modules:  # the bot itself runs reducers, when it reads a state
        SHOP.call("reduce")
        SHOP.gate.wait()
    return old + new


class SlowState(Request):
    lines: Annotated[list[str], add_slowly]


slow_reducer = StateGraph(SlowState, input_schema=Request).add_node("write", lambda state: {"lines": ["x"]})
slow_reducer.add_node(ask).add_edge(START, "write").add_edge(START, "ask")


def ask_charge_and_miss(state):
    interrupt("Go on?")
    SHOP.charge(5)
    return {"result": state["amount"]}


def charge_and_miss(state):
    SHOP.charge(5)
    return {"result": state["amount"]}


asks_and_misses = StateGraph(State).add_node(ask_charge_and_miss).add_edge(START, "ask_charge_and_miss")
misses = StateGraph(State).add_node(charge_and_miss).add_edge(START, "charge_and_miss")

both_fail = StateGraph(State, input_schema=Request).add_node(work).add_edge(START, "work")
both_fail.add_node("call", lambda state: fail(ConnectionError())).add_edge(START, "call")
