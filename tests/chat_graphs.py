"""Graphs as they are written for LangGraph Server: conversations, stores and factories."""

import asyncio
import os
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypedDict

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langchain_core.runnables import RunnableConfig
from langgraph.config import get_store
from langgraph.errors import NodeInterrupt
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt
from langgraph_sdk.runtime import ServerRuntime

from flows import kit
from tests.shop import SHOP


def graph_of(*nodes, state=MessagesState, **options):
    return StateGraph(state, **options).add_sequence(nodes).add_edge(START, nodes[0].__name__)


def says(words):
    return {"messages": [AIMessage(words)]}


class Desk(MessagesState):
    result: str
    report: str
    chart: bytes
    file: bytes


def think(state: Desk):
    """Does as its last message says."""
    order, _space, rest = state["messages"][-1].text.partition(" ")
    heard = [message.text for message in state["messages"] if message.type == "human"]
    SHOP.call("think", heard[-1])
    match order:
        case "charge":
            interrupt({"question": "Charge?", "amount": rest})
            SHOP.charge(rest)
            return says(f"Charged {rest} for {kit.requester()}, thanks to {kit.deciders()}")
        case "slowly":
            SHOP.gate.wait()
        case "say":
            return says(rest)
        case "ramble":
            return says(
                "\n\n".join(f"**Point {n}** is at site{n}.example.com, I hear." for n in range(int(rest)))
            )
        case "result" | "report":
            return {order: f"The {order} is ready"}
        case "research":
            return says("I'll look into it")
        case "delegate":
            return {"messages": [HumanMessage("From the researcher", name="researcher")]}
        case "summarize":
            return {
                "messages": [*(RemoveMessage(id=one.id) for one in state["messages"]), AIMessage("In short")]
            }
        case "draw":
            return {**says("Here it is"), "chart": b"\x89PNG\0" + state["file"]}
        case "nothing":
            return None
    return says("Heard: " + " / ".join(heard))


def write_up(state: Desk):
    return (
        {"report": "Findings, at some length"} if state["messages"][-1].text == "I'll look into it" else None
    )


desk = graph_of(think, write_up, state=Desk)


def remember(state: MessagesState, config: RunnableConfig, store: BaseStore):
    mine = ("diaries", config["configurable"]["user_id"])
    match state["messages"][-1].text.split(maxsplit=2):
        case ["note", key, words]:
            store.put((*mine, "notes"), key, {"words": words, "letters": len(words)})
        case ["drop", key]:
            store.delete((*mine, "notes"), key)
        case ["poll"]:
            while not store.get(mine, "sign"):
                pass
        case ["hoard", size]:
            store.put(mine, "hoard", {"words": "x" * int(size)})
    return says("Known: " + (", ".join(item.value["words"][:20] for item in store.search(mine)) or "nothing"))


diary = graph_of(remember)
forgetful = diary.compile(store=InMemoryStore())


async def browse(state: MessagesState):
    store, found = get_store(), {}
    for shelf, key, words in [
        ("tea", "a", "green leaves"),
        ("tea", "b", "black"),
        ("team", "c", "the green team"),
    ]:
        await store.aput(("shelves", shelf), key, {"words": words, "letters": len(words)})
    before = await store.aget(("shelves", "tea"), "b")
    await store.aput(("shelves", "tea"), "b", before.value)
    after = await store.aget(("shelves", "tea"), "b")
    for name, prefix, options in [
        ("all", (), {}),
        ("prefix", ("shelves", "tea"), {}),
        ("page", (), {"limit": 1, "offset": 1}),
        ("equal", (), {"filter": {"words": "black"}}),
        ("longer", (), {"filter": {"letters": {"$gt": 5}}}),
        ("query", (), {"query": "Green leaves?", "limit": 2}),
    ]:
        found[name] = "".join(item.key for item in await store.asearch(prefix, **options))
    found["namespaces"] = await store.alist_namespaces(suffix=("team",))
    found["missing"] = await store.aget(("shelves",), "b")
    found["times"] = before.created_at == after.created_at < after.updated_at
    SHOP.call("found", found)


shelves = graph_of(browse)


@dataclass
class Context:
    user_id: str
    tone: str = "plain"


def made_for(config):
    settings = config["configurable"]

    def greet(state: MessagesState, runtime: Runtime[Context]):
        interrupt("Greet?")
        return says(f"Made for {settings.get('user_id')} in {settings.get('tone')}, {runtime.context}")

    return graph_of(greet, context_schema=Context)


def plain_factory(checkpointer=None):
    asyncio.run(asyncio.sleep(0))
    return made_for({"configurable": {}}).compile(checkpointer=checkpointer)


async def async_factory(config: RunnableConfig):
    return made_for(config)


@asynccontextmanager
async def managed_factory(config):
    SHOP.call("session", "open", os.getpid())
    yield made_for(config)
    SHOP.call("session", "closed", os.getpid())


def runtime_factory(runtime: ServerRuntime[Context]):
    user = runtime.ensure_user()
    runtime.store.put(("seen",), user["identity"], {"name": user.display_name})
    seen = runtime.store.get(("seen",), user.identity).value["name"]
    return made_for({"configurable": {"user_id": seen, "tone": runtime.execution_runtime.context.tone}})


class Line(TypedDict):
    count: int
    note: str | None


class Essay(TypedDict):
    lines: list[Line]
    outline: str
    essay: str


def outline(state: Essay):
    return {"outline": "first this, then that"}


def write(state: Essay):
    return {"essay": f"**For {kit.requester().name}:** {state['lines']}"}


essay = StateGraph(Essay).add_node(outline).add_node(write).add_edge(START, "outline")
essay.add_conditional_edges("outline", lambda state: "write" if kit.requester().id else END, ["write", END])


def shifting_factory(config):
    return made_for(config) if config["configurable"]["user_id"] == "0" else diary


def needy_factory(model):
    return diary


def empty_factory():
    return None


class Team(MessagesState):
    speaker: str


def receptionist(state: Team):
    return Command(graph=Command.PARENT, goto="cashier", update={"speaker": "cashier"})


def cashier(state: Team):
    interrupt("Pay out?")
    SHOP.charge(1)
    return says("Here you are")


team = StateGraph(Team).add_conditional_edges(START, lambda state: state.get("speaker", "front"))
team.add_node("front", graph_of(receptionist, state=Team).compile(), destinations=("cashier",))
team.add_node("cashier", graph_of(cashier, state=Team).compile(checkpointer=True))


class Bare(TypedDict):
    messages: list[dict]


def nod(state: Bare):
    return {"messages": [*state["messages"], {"role": "assistant", "content": "Noted"}]}


nodding = graph_of(nod, state=Bare).compile(interrupt_before=["nod"])


def balk(state: Essay):
    if state["outline"] == "vague":
        raise NodeInterrupt("Too vague")
    return {"essay": "clear"}


balking = graph_of(balk, state=Essay)
