"""What a run of a user's graph is told besides its input: who asked, who decided, and its `context`."""

import annotationlib
import copy
from typing import Any

from langchain_core.runnables import RunnableConfig
from pydantic import PydanticUserError, TypeAdapter

from bot.config import CustomFlow as Entry
from bot.engine.core import Graph, Tx
from bot.store import tables
from bot.store.tables import Thread
from flows.kit import People, Person
from flows.text import Reader

USER = "user_id"


def people(thread: Thread, tx: Tx) -> People:
    def person(person_id: int) -> Person:
        return Person(person_id, Reader().show(tx.people.name(person_id)))

    ids: list[int] = []
    for question in sorted(
        tx.find(tables.questions, thread_id=thread.id, branch=thread.branch), key=lambda q: q.id
    ):
        if question.state not in ("open", "void") and not question.prompt.get("requester_answers"):
            votes = tx.find(tables.votes, question_id=question.id) if question.state == "approved" else []
            ids += filter(None, [*(vote.voter_id for vote in votes), question.decided.get("by")])
    latest_last = [*dict.fromkeys(reversed(ids))][::-1]
    return People(person(thread.requester_id), [*map(person, latest_last)])


def user_of(thread: Thread) -> str:
    """As text, which a store's namespaces must be."""
    return str(thread.requester_id)


def configured(entry: Entry, config: RunnableConfig) -> RunnableConfig:
    """Graphs from before `context_schema` read their settings from the config."""
    return {**config, "configurable": entry.context | config["configurable"]}


def context(graph: Graph, entry: Entry, user_id: str) -> object:
    """Raises a ValidationError if signoff.toml doesn't fit the graph's `context_schema`."""
    given: dict[str, Any] = copy.deepcopy(entry.context)
    if not (schema := graph.context_schema):
        return given or None
    if any(
        USER in annotationlib.get_annotations(kind, format=annotationlib.Format.STRING)
        for kind in getattr(schema, "__mro__", ())
    ):
        given.setdefault(USER, user_id)
    try:
        return TypeAdapter(schema).validate_python(given)
    except PydanticUserError:
        return given
