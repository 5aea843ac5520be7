"""What a run of a user's graph is told besides its input: who asked, who decided, and its `context`."""

import annotationlib
import copy
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from pydantic import PydanticUserError, TypeAdapter

from bot.config import CustomFlow as Entry
from bot.engine import requesters
from bot.engine.core import Engine, Tx
from bot.engine.deciders import deciders
from bot.store import tables
from bot.store.tables import Thread
from flows import kit
from flows.kit import People, Person
from flows.text import Reader

USER = "user_id"


async def introduce(engine: Engine, thread: Thread) -> None:
    """To the present task, which hands it on to the flow's process, and to the routers that the bot runs."""
    kit.people.set(await engine.read(partial(_people, thread)))


def _people(thread: Thread, tx: Tx) -> People:
    def person(person_id: int) -> Person:
        return Person(person_id, Reader().show(tx.people.name(person_id)))

    asked = tx.find(tables.questions, thread_id=thread.id, branch=thread.branch)
    requester = person(thread.requester_id)
    if thread.requester_id == requesters.NOBODY:
        requester = Person(requesters.NOBODY, Reader().show(requesters.name(tx, thread)))
    return People(requester, [*map(person, deciders(tx, asked))])


def user_of(thread: Thread) -> str:
    """As text, which a store's namespaces must be. Programs without an owner mustn't share one memory."""
    return (
        f"token-{thread.token_id}" if thread.requester_id == requesters.NOBODY else str(thread.requester_id)
    )


def configured(entry: Entry, config: RunnableConfig) -> RunnableConfig:
    """Graphs from before `context_schema` read their settings from the config."""
    return {**config, "configurable": entry.context | config["configurable"]}


def context(schema: type | None, entry: Entry, user_id: str) -> object:
    """Raises a ValidationError if signoff.toml doesn't fit the graph's `context_schema`."""
    given: dict[str, Any] = copy.deepcopy(entry.context)
    if not schema:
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
