"""A thread's past as an auditor wants it: who asked for what, who decided, and what became of it."""

from dataclasses import replace
from typing import NamedTuple

from bot.engine import access, threads
from bot.engine.core import Engine, Tx
from bot.engine.travel import history
from bot.engine.travel.history import Entry, Event
from bot.store.tables import Thread
from flows.text import Text, _, bold, join

# Events of the machinery. They name nodes, policies and errors, and are shown with the steps.
WORKINGS = ("asked", "asked_again", "failed", "stuck", "retried", "undecidable", "unsent", "purged")


class Facts(NamedTuple):
    thread: Thread
    heading: Text
    entries: list[Entry]


async def load(engine: Engine, name: str, person_id: int) -> Facts:
    def read(tx: Tx) -> tuple[Thread, Text, list[Event]]:
        thread = access.audited(tx, name, person_id)
        events = history.events_of(tx, thread)
        return thread, _heading(tx, thread, events), events

    thread, heading, events = await engine.read(read)
    told = [_in_plain_words(event) for event in events if event.event not in WORKINGS]
    return Facts(
        thread, heading, history.by_day(await history.masked(engine, told), engine.settings.timezone)
    )


def _heading(tx: Tx, thread: Thread, events: list[Event]) -> Text:
    flow, about = tx.flows.get(thread.flow), None
    if flow and flow.on_record:
        about = join([thread.title, flow.facts(tx, thread)])
    elif thread.ending == "done" and not any(event.event == "asked" for event in events):
        about = _("It needed no approval.")
    return join([bold(join([thread.id, threads.standing(thread)], " · ")), about])


def _in_plain_words(event: Event) -> Event:
    """A fork of a user's graph may name a node. One on record has no remark, and no such choice."""
    return (
        replace(event, detail=_("Changed it, and ran it again"))
        if event.event == "travel" and event.remark
        else event
    )
