"""One question, and a yes or a no. It is the flow behind `signoff ask`.

Under a name of its own it can go to one group:

    [flows.deploy]
    graph = "flows.ask:graph"
    group = "ops"
"""

from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

APPROVED = "approved"


class Question(TypedDict):
    question: str


class State(Question, total=False):
    result: str


async def ask(state: State) -> dict[str, str]:
    interrupt({"question": state["question"]})  # on Reject the thread ends here
    return {"result": APPROVED}


graph = StateGraph(State, input_schema=Question)
graph.add_node(ask)
graph.add_edge(START, "ask")
