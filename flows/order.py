"""An example of a custom flow: charge → ship → notify, with an approval for large orders.

    [flows.order]
    graph = "flows.order:graph"

Try `/order item=Desk amount=900`, and add `outage_s=10` to see a failed shipment retried.
The shop behind it is pretend: its three calls are where a real one would reach its own systems.
"""

import time
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.types import RetryPolicy, interrupt
from pydantic import BaseModel, Field

from flows.kit import idempotency_key

LARGE_ORDER = 500


class Order(BaseModel):
    item: str
    amount: float = Field(gt=0, allow_inf_nan=False)
    outage_s: float = Field(0, ge=0)  # how long the pretend courier is down after the charge


class State(Order):
    charge_id: str = ""
    charged_at: float = 0
    tracking: str = ""
    result: str = ""


def is_large(state: Order) -> bool:
    return state.amount > LARGE_ORDER


def approve(state: State) -> dict[str, Any]:
    # On Approve this node runs again from its first line, so nothing comes before the interrupt.
    # On Reject the thread ends here.
    interrupt({"question": "Charge this large order?", "item": state.item, "amount": state.amount})
    return {}


def charge(state: State) -> dict[str, Any]:
    # A crash can repeat this node. A card processor that is given the same key charges once.
    # A fork keeps the key too, so changing the amount of a finished order charges nothing more.
    return {"charge_id": f"ch_{idempotency_key()[:10]}", "charged_at": time.time()}


def ship(state: State) -> dict[str, Any]:
    # The charge is already in a checkpoint, so however often this fails, only this is tried again.
    if time.time() < state.charged_at + state.outage_s:
        raise ConnectionError("the courier is not answering")
    return {"tracking": idempotency_key()[:8].upper()}


def notify(state: State) -> dict[str, Any]:
    return {"result": f"{state.item} is on its way. Tracking {state.tracking}, charge {state.charge_id}."}


graph = StateGraph(State, input_schema=Order)
graph.add_node(approve)
graph.add_node(charge)
graph.add_node(ship, retry_policy=RetryPolicy(initial_interval=0.2, jitter=False, retry_on=ConnectionError))
graph.add_node(notify)
graph.add_conditional_edges(START, is_large, {True: "approve", False: "charge"})
graph.add_edge("approve", "charge")
graph.add_edge("charge", "ship")
graph.add_edge("ship", "notify")
graph.add_edge("notify", END)
