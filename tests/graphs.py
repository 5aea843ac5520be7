"""Graphs as LangGraph's users write them, with no thought of Signoff. Their effects go to tests/shop.py."""

import asyncio
import operator
import sys
import time
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal, TypedDict

from langgraph.channels import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, RetryPolicy, Send, interrupt
from pydantic import BaseModel, Field

from flows import kit
from tests.shop import SHOP


class State(TypedDict, total=False):
    order_id: str
    amount: int
    payload: Any
    answer: Any
    large: bool
    log: Annotated[list[str], operator.add]
    result: Any


class Request(State):
    """Every key, so that a test can start a graph in any state."""


def blank(**options):
    return StateGraph(State, input_schema=Request, **options)


def chain(*nodes, state=None):
    builder = (StateGraph(state) if state else blank()).add_sequence(nodes)
    return builder.add_edge(START, next(iter(builder.nodes)))


def look_up(state):
    SHOP.call("look_up")
    return {"log": ["looked up"]}


def review(state):
    return {"answer": interrupt({"question": "Refund this order?", "amount": state["amount"]})}


def pay(state):
    if state.get("answer", True):
        SHOP.charge(state["amount"])
        return {"result": f"Sent back {state['amount']}"}
    return {"result": "Nothing was sent back"}


def notify(state):
    SHOP.call("notify")


refund = chain(look_up, review, pay, notify)
compiled = refund.compile(checkpointer=InMemorySaver())
quiet = chain(look_up, pay, notify)
before = quiet.compile(interrupt_before=["pay"])
after = quiet.compile(interrupt_after=["look_up"])
echo = chain(("ask", lambda state: {"result": repr(interrupt(state["payload"]))}))
not_a_graph = 7


# Other kinds of state


class Address(BaseModel):
    city: str


class Invoice(BaseModel):
    total: Decimal = Field(gt=0)
    due: date
    address: Address | None = None
    result: str = ""


async def book(state: Invoice):
    await asyncio.sleep(0)
    interrupt(state)
    return {"result": f"{state.total * 2} by {state.due:%d.%m} in {state.address.city}"}


@dataclass
class Leave:
    days: int
    who: str = "me"
    granted: bool = False


invoice = chain(book, state=Invoice)
leave = chain(("grant", lambda state: {"granted": bool(interrupt(f"{state.days} days off?"))}), state=Leave)


def extend(log, writes):
    return [*log, *(line for write in writes for line in write)]


class Journal(TypedDict):
    amount: int
    log: Annotated[list[str], DeltaChannel(extend)]


journal = chain(look_up, pay, state=Journal)
untyped = chain(("ask", lambda state: {**state, "answer": interrupt(state)}), state=dict)


@task
def quote(amount):
    SHOP.call("quote")
    return amount + 1


@entrypoint()
def functional(request: Request):
    price = quote(request["amount"]).result()
    interrupt(f"Buy for {price}?")
    SHOP.call("buy", price)
    return f"Bought for {price}"


# Questions


def ask_twice(state):
    first = interrupt("First?")
    SHOP.call("between")
    return {"result": [first, interrupt({"question": "Second?", "options": ["red", "blue"]})]}


def asker(name):
    return name, lambda state: {"log": [f"{name}: {interrupt(f'Fine by {name}?')}"]}


def fan_out(*nodes):
    builder = blank().add_node(pay)
    for name, node in nodes:
        builder.add_node(name, node).add_edge(START, name)
    return builder.add_edge([name for name, _node in nodes], "pay")


def revise(state) -> Command[Literal["revise", "pay"]]:
    answer = interrupt({"question": f"Offer {state['amount']}?", "options": ["lower", "send"]})
    if answer == "send":
        return Command(goto="pay")
    return Command(goto="revise", update={"amount": state["amount"] - 10})


def triage(state):
    return Command(goto="look_up")


class Verdict(BaseModel):
    approved: bool
    limit: int = Field(0, le=100)


def ask_cfo(state):
    steps = [{"group": "managers", "approvals": 2}, {"group": "cfo", "approvals": 1}]
    return {"answer": interrupt(kit.card({"title": f"Write off {state['amount']}?", "steps": steps}))}


def ask_requester(state):
    return {"order_id": interrupt({"question": "Which order?", "input": "text", "ask": "requester"})}


clarify = chain(ask_requester, review, pay)
twice = chain(ask_twice)
parallel = fan_out(asker("legal"), asker("finance"))
haggle = blank().add_node(revise).add_node(pay).add_edge(START, "revise")
nested = chain(("desk", chain(look_up, review).compile()), pay)
remembering = chain(("desk", chain(look_up, review).compile(checkpointer=True)), pay)
forgetful = chain(("desk", chain(look_up, notify).compile(checkpointer=False)), review, pay)
forgetful_called = chain(("desk", lambda state: forgetful.nodes["desk"].runnable.invoke(state)), review, pay)
nested_before = chain(("desk", before))
called = chain(("desk", lambda state: before.invoke(state)))
form = chain(("ask", lambda state: {"result": repr(interrupt("Raise it?", response_schema=Verdict))}))
write_off = chain(ask_cfo, pay)

each = blank().add_node("item", lambda state: review(state) and SHOP.charge(state["amount"], state))
each.add_conditional_edges(START, lambda state: [Send("item", {"amount": n}) for n in state["payload"]])


# Graphs that ask only about large amounts


def classify(state):
    return {"large": state["amount"] > 500}


def review_if_large(state):
    return review(state) if state["large"] else {}


def routed_by(is_large):
    builder = chain(classify, look_up).add_node(review).add_node(pay).add_edge("review", "pay")
    return builder.add_conditional_edges("look_up", is_large, {True: "review", False: "pay"})


flagged = routed_by(lambda state: state["large"])
routed = routed_by(lambda state: state["amount"] > 500)
jumping = chain(classify, triage).add_node(look_up).add_node(pay).add_edge("look_up", "pay")
gated = chain(classify, review_if_large, pay)
DESKS = {"gated": chain(review_if_large).compile()}
delegated = chain(classify, ("desk", lambda state: DESKS["gated"].invoke(state)), pay)


# Failures


async def slow_label(state):
    SHOP.call("label")
    await asyncio.to_thread(SHOP.gate.wait)
    return {"log": ["labelled"]}


async def ship(state):
    if "ship" in SHOP.down:
        asyncio.get_running_loop().call_later(0.05, SHOP.gate.set)  # its sibling outlives the failure
    SHOP.call("ship")


def route(state):
    SHOP.call("route")
    return "pay"


def wait(state):
    SHOP.call("wait")
    SHOP.gate.wait()


async def wait_on_the_loop(state):
    wait(state)


def leak(state):
    raise ValueError(f"no customer {state['payload']}")


siblings = fan_out(("label", slow_label), ("ship", ship), ("look_up", look_up))
misrouted = chain(look_up).add_node(pay).add_conditional_edges("look_up", route, ["pay"])
two_starts = fan_out(("look_up", look_up), ("classify", classify))
slow = chain(wait)
slow_async = chain(wait_on_the_loop)
leaky = chain(leak)
exiting = chain(("leave", lambda state: sys.exit(1)))
unstorable = chain(("open", lambda state: SHOP.call("open") or {"payload": object()}))
endless = chain(look_up).add_conditional_edges("look_up", lambda state: "look_up", ["look_up", END])
endless = endless.compile().with_config(recursion_limit=30)
keyless = blank().add_node(pay).add_conditional_edges(START, lambda _: Send("pay", {"amount": 1}))
persistent = blank().add_edge(START, "pay")
persistent.add_node(pay, retry_policy=RetryPolicy(initial_interval=0, jitter=False))


# Later versions of the graphs above

renamed = chain(look_up, ("check", review), pay, notify)
extended = chain(look_up, review, classify, pay, notify)
nested_renamed = chain(("desk", chain(look_up, ("check", review)).compile()), pay)
parallel_renamed = fan_out(asker("legal"), asker("money"))
each_renamed = blank().add_node("line", review).add_edge(START, "line")
DESKS |= {"old": chain(look_up, review).compile(), "new": chain(look_up, ("check", review)).compile()}
looked_up = chain(("desk", lambda state: DESKS["old"].invoke(state)), pay)
looked_up_renamed = chain(("desk", lambda state: DESKS["new"].invoke(state)), pay)


# Values that a node looks up, and other habits


def quote_and_ask(state):
    amount = SHOP.price
    interrupt({"question": "Pay this?", "amount": amount})
    SHOP.call("asked")
    return {"amount": amount}


def ask_with_time(state):
    interrupt({"amount": SHOP.price, "asked_at": time.monotonic_ns()})
    return {"amount": SHOP.price}


quoted = chain(quote_and_ask, pay)
quoted_twice = chain(("ask", lambda state: [quote_and_ask(state), interrupt("Sure?")][0]), pay)
stamped = chain(ask_with_time, pay)


@entrypoint()
def essay(topic: str):
    return f"About {topic}"


@dataclass
class Models:
    writer: str
    judge: str = "large"


def name_models(state, runtime):
    return {"result": f"{runtime.context.writer} and {runtime.context.judge}"}


modelled = blank(context_schema=Models).add_node(name_models).add_edge(START, "name_models")


def last_words(state):
    return {"result": state["order_id"][-15:]}


tail = chain(last_words)
