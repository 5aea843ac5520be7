"""check → approve → pay.

The ledger owns what is paid. The state only mirrors it, so that no change to a checkpoint can move money.
"""

import asyncio
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Protocol, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import RetryPolicy, interrupt

from flows import kit
from flows.payment import card, checks
from flows.payment.ledger import UNSURE, Books, Entry, Ledger
from flows.payment.payment import Payment
from flows.payment.policy import Policy
from flows.payment.rails.base import ProviderError, Rail
from flows.text import Reader, _, join


class Progress(TypedDict, total=False):
    rows: int  # of a batch, whose state has no payment's fields
    _invoice: dict[str, str]
    _card: kit.Card | None
    needs_approval: bool
    decision: Any
    outcome: str


class State(Payment, Progress):
    pass


class WhiteList(Protocol):
    async def __call__(self, *, leaving: bool) -> None:
        """Gets today's answers for the ledger, outside any transaction."""


@dataclass(frozen=True)
class Context:
    books: Books
    policy: Policy
    rail: Rail
    consult_white_list: WhiteList


async def check(state: State, runtime: Runtime[Context]) -> Progress:
    books, policy, rail = runtime.context.books, runtime.context.policy, runtime.context.rail
    await runtime.context.consult_white_list(leaving=False)
    if not (findings := await books(lambda ledger: checks.check(ledger, policy))):
        return {"needs_approval": False, "_card": None}
    attachments = [*findings.pages, *([state["_invoice"]] if "_invoice" in state else [])]
    if state.get("rows"):
        rows = await asyncio.to_thread(
            card.row_list,
            findings.entries,
            Reader(),
            (_("Notes"), lambda entry: join(card.notes(entry, findings, rail), "; ")),
            (_("Warnings"), lambda entry: join(findings.row_warnings[entry.reference].values(), "; ")),
        )
        attachments.append(await books(lambda ledger: ledger.attach("rows.csv", rows)))
    review = await asyncio.to_thread(
        card.review, findings, policy.id, attachments, rail
    )  # loads the list of banks
    return {"needs_approval": True, "_card": review}


async def needs_approval(state: State) -> bool:
    return state["needs_approval"]


async def approve(state: State) -> Progress:
    assert state["_card"]
    return {"decision": interrupt(kit.card(state["_card"])), "_card": None}


async def pay(state: State, runtime: Runtime[Context]) -> Progress:
    books, rail = runtime.context.books, runtime.context.rail
    if due := await books(partial(_due, rail)):
        if rail.provider:  # otherwise it is ordered later, by an admin
            await runtime.context.consult_white_list(leaving=True)
        await rail.send(books, due)
    return {"outcome": await books(_outcome)}


def _due(rail: Rail, ledger: Ledger) -> list[Entry]:
    """How the thread got here counts for nothing: only the ledger says what is cleared."""
    entries = ledger.entries()
    if any(entry.held for entry in entries):
        raise kit.Stuck(_("It may have been sent some other way, so an admin must check first."))
    horizon = cache(lambda currency: rail.horizon(ledger.today, currency).isoformat())
    if early := [e for e in entries if e.state == "cleared" and e.pay_on and e.pay_on > horizon(e.currency)]:
        ledger.move(ledger.vet(early), "scheduled")
        entries = ledger.entries()
    return [entry for entry in entries if entry.state in ("cleared", "unknown")]


def _outcome(ledger: Ledger) -> str:
    states = {entry.state for entry in ledger.entries()}
    if states & {"cleared", *UNSURE}:
        raise kit.Stuck(_("The provider may or may not have sent the money."))
    return ", ".join(sorted(states))


builder = StateGraph(State, context_schema=Context)
builder.add_node(check)
builder.add_node(approve)
builder.add_node(
    pay, retry_policy=RetryPolicy(initial_interval=0.2, max_attempts=3, jitter=False, retry_on=ProviderError)
)
builder.add_edge(START, "check")
builder.add_conditional_edges("check", needs_approval, {True: "approve", False: "pay"})
builder.add_edge("approve", "pay")
builder.add_edge("pay", END)
