"""A thread's timeline: the audit trail and the checkpoints, merged by time."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from itertools import groupby
from typing import Any

from langgraph.graph import START
from langgraph.types import StateSnapshot
from sqlalchemy import bindparam, select

from bot.engine import position, threads
from bot.engine.core import Engine, Flow, Tx
from bot.engine.langgraph_patches import awaited
from bot.engine.values import as_fields, clip, visible
from bot.store import audit, tables
from bot.store.tables import Thread
from flows.text import Part, Reader, Refusal, Text, _, bold, day, join, moment, plain

REMARK_LIMIT = 200
# Their remarks only quote the state, which a step's button shows.
QUOTING = ("requested", "asked")
_TOLD = (
    select(tables.audit)
    .where(tables.audit.c.thread_id == bindparam("thread_id"), tables.audit.c.event != audit.BOOKKEEPING)
    .order_by(tables.audit.c.id)
)


@dataclass(frozen=True)
class Event:
    at: float
    event: str
    actor_id: int | None
    actor: Text | None
    detail: Text
    remark: Part | None


@dataclass(frozen=True)
class Checkpoint:
    at: float
    id: str
    parent_id: str | None
    step: int
    branch: int  # 1 is the first run
    source: str
    ran: list[str]
    next: list[str]
    errors: list[str]  # the nodes that failed here
    state: Any
    changed: list[str]


@dataclass(frozen=True)
class Day:
    at: float


type Entry = Day | Event | Checkpoint


@dataclass(frozen=True)
class History:
    thread: Thread
    events: list[Event]
    checkpoints: list[Checkpoint]
    gap: Text | None  # why the checkpoints are missing
    zone: tzinfo

    def timeline(self) -> list[Entry]:
        """Each source keeps its own order, even where the clock was set back."""
        # Step -1 only holds the input, which step 0 shows.
        steps = [one for one in self.checkpoints if (one.step, one.next) != (-1, [START]) or one.errors]
        sources: list[Sequence[Event | Checkpoint]] = [self.events, steps]
        return by_day(heapq.merge(*sources, key=lambda entry: entry.at), self.zone)

    def failures(self, checkpoint: Checkpoint) -> list[Event]:
        """The failed attempts at the step that starts here."""
        until = min((other.at for other in self.checkpoints if other.at > checkpoint.at), default=math.inf)
        return [
            event for event in self.events if event.event == "failed" and checkpoint.at <= event.at < until
        ]

    def heading(self) -> Text:
        return join([bold(join([self.thread.id, threads.standing(self.thread)], " · ")), self.gap])


def by_day(happened: Iterable[Event | Checkpoint], zone: tzinfo) -> list[Entry]:
    entries: list[Entry] = []
    for _date, (first, *rest) in groupby(happened, lambda one: datetime.fromtimestamp(one.at, zone).date()):
        entries += [Day(first.at), first, *rest]
    return entries


async def checkpoints(engine: Engine, flow: Flow, thread: Thread) -> list[StateSnapshot]:
    """Oldest first. The asynchronous call would queue behind the database's writes."""
    config = position.config_for(thread, checkpoint_ns="")
    return await engine.database.call(lambda: [*flow.viewer.get_state_history(config)][::-1], write=False)


def _parent_id(state: StateSnapshot) -> str | None:
    return state.parent_config["configurable"]["checkpoint_id"] if state.parent_config else None


def ancestors(states: list[StateSnapshot], state: StateSnapshot) -> list[StateSnapshot]:
    """Nearest first."""
    by_id = {position.checkpoint_id(other): other for other in states}
    found = []
    while parent := by_id.get(_parent_id(state) or ""):
        found.append(state := parent)
    return found


def ran_into(states: list[StateSnapshot], state: StateSnapshot) -> list[str]:
    """The nodes whose work made this checkpoint. None made the start of a branch."""
    return next((ran for ran, made in steps(states) if made is state), [])


def steps(states: list[StateSnapshot]) -> Iterator[tuple[list[str], StateSnapshot]]:
    """On every branch: the nodes that ran together, and the checkpoint that they made."""
    by_id = {position.checkpoint_id(state): state for state in states}
    for state in states:
        if (parent := by_id.get(_parent_id(state) or "")) and position.source(state) == "loop":
            yield position.planned(parent), state


def at_step(states: list[StateSnapshot], thread: Thread, step: int) -> StateSnapshot:
    """Branches reuse step numbers. The current branch's checkpoint is meant, else the newest."""
    current = [states[-1], *ancestors(states, states[-1])] if states else []
    for state in [*current, *reversed(states)]:
        if position.step_of(state) == step:
            return state
    last = max(map(position.step_of, states), default=-1)
    raise Refusal(
        _("{thread} has no step {step}. Its steps go up to {last}.", thread=thread.id, step=step, last=last)
    )


def events_of(tx: Tx, thread: Thread) -> list[Event]:
    """Their remarks have yet to be masked."""
    return [
        Event(
            row.at,
            row.event,
            row.actor_id,
            tx.people.name_and_id(row.actor_id) if row.actor_id else None,
            row.detail,
            row.remark,
        )
        for row in tx.select(tables.audit, _TOLD, thread_id=thread.id)
    ]


async def masked(engine: Engine, events: list[Event], *, but: str = "") -> list[Event]:
    """`but` is a kind of event whose remarks stay as they are."""
    if not (said := [event for event in events if event.remark and event.event != but]):
        return events
    hidden = await engine.masker.data([Reader().show(event.remark or "") for event in said])
    remarks = dict(zip(map(id, said), hidden, strict=True))
    return [replace(event, remark=remarks.get(id(event), event.remark)) for event in events]


async def load(engine: Engine, name: str, *, brief: bool = False) -> History:
    """A `brief` one leaves out what quotes the state, and so rarely needs the detectors."""
    thread, events = await engine.read(lambda tx: (found := threads.find(tx, name), events_of(tx, found)))
    if brief:
        events = [replace(event, remark=None) if event.event in QUOTING else event for event in events]
    # An error's words were masked as they were recorded.
    events = await masked(engine, events, but="failed" if brief else "")
    outline, gap = [], None
    if thread.purged:
        gap = _("Its checkpoints were purged.")
    elif flow := engine.flows.get(thread.flow):
        gone = await engine.database.call(lambda: _gone_nodes(flow, thread), write=False)
        outline = _outline(await checkpoints(engine, flow, thread), gone)
    else:
        gap = _("Its flow {flow} is no longer in signoff.toml.", flow=thread.flow)
    return History(thread, events, outline, gap, engine.settings.timezone)


def _gone_nodes(flow: Flow, thread: Thread) -> dict[str, list[str]]:
    """By checkpoint, the next nodes that an upgrade has since removed, and that a snapshot leaves out."""
    return {
        saved.checkpoint["id"]: [
            name for name in awaited(saved.checkpoint, ()) if name not in flow.graph.nodes and ":" not in name
        ]
        for saved in flow.checkpointer.list(position.config_for(thread, checkpoint_ns=""))
    }


def _outline(states: list[StateSnapshot], gone: dict[str, list[str]]) -> list[Checkpoint]:
    outline: dict[str, Checkpoint] = {}
    branch = 1
    for state in states:
        source = position.source(state)
        parent = outline.get(_parent_id(state) or "")
        branch += source in ("update", "fork")
        values = {key: value for key, value in as_fields(state.values).items() if not key.startswith("_")}
        # A replay's checkpoint is a copy, which LangGraph puts beside its original.
        before = values if source == "fork" else parent.state if parent else {}
        outline[position.checkpoint_id(state)] = Checkpoint(
            at=datetime.fromisoformat(state.created_at or "").timestamp(),
            id=position.checkpoint_id(state),
            parent_id=_parent_id(state),
            step=position.step_of(state),
            branch=branch,
            source=source,
            ran=parent.next if parent and source == "loop" else [],
            next=[*(task.name for task in state.tasks), *gone.get(position.checkpoint_id(state), ())],
            errors=position.failed(state),
            state=values,
            changed=[key for key, value in values.items() if before.get(key, ...) != value],
        )
    return list(outline.values())


def _names(nodes: list[str]) -> Part:
    distinct = list(dict.fromkeys(nodes))
    return _("start") if distinct == [START] else clip(", ".join(distinct), REMARK_LIMIT)


def route(checkpoint: Checkpoint) -> Text:
    """Such as "check → approve": what ran, and what comes next."""
    came = _names(checkpoint.ran or [START])
    if checkpoint.source in ("update", "fork"):
        came = _("🔀 branch {number}", number=checkpoint.branch)
    elif checkpoint.source == "answer":
        came = _("✏️ changed by the answer")
    return join([came, _names(checkpoint.next) if checkpoint.next else _("end")], " → ")


def line(entry: Entry) -> Text:
    if isinstance(entry, Day):
        return bold(day(entry.at))
    if isinstance(entry, Event):
        remark = clip(Reader().show(entry.remark), REMARK_LIMIT) if entry.remark else None
        what = join([entry.actor, entry.detail, remark and visible(remark)], ": ")
    else:
        step = _("step {step}", step=entry.step)
        what = join([plain("│ " * min(entry.branch - 1, 4) + "▸"), join([step, route(entry)], ": ")], " ")
    return join([moment(entry.at, "HH:mm:ss"), what], " ")
