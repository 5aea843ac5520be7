"""Time travel: running a thread again from a checkpoint, with or without a change, as a new branch."""

import re
import secrets
from collections.abc import Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START
from langgraph.types import StateSnapshot

from bot.engine import outbox, position, threads
from bot.engine.approvals import prompts, questions
from bot.engine.core import Engine, Flow, Run, Tx
from bot.engine.custom import surroundings
from bot.engine.custom.flow import title_of
from bot.engine.custom.inputs import fields_of, text_fields
from bot.engine.langgraph_patches import keep_ids_above
from bot.engine.travel import branching, history, shape
from bot.engine.travel.guards import GUARD, Move
from bot.engine.values import added, as_fields, change, clip, describe, one_line, read_fields
from bot.store import tables
from bot.store.shapes import Plan, Travel
from bot.store.tables import Question, Thread
from flows.kit import SEED, Card
from flows.text import Refusal, Text, _, join

CHANGE_LIMIT = 60
CHANGES_SHOWN = 6
NODES_LIMIT = 500
THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{2}0")  # 1.500 is how much of Europe writes 1500


def _ready(tx: Tx, thread: Thread) -> Flow:
    if thread.purged:
        raise Refusal(_("The checkpoints of {thread} were purged.", thread=thread.id))
    if thread.state == "running":
        raise Refusal(_("{thread} is running. Try again when it waits or has ended.", thread=thread.id))
    if thread.travel:
        raise Refusal(_("A replay or fork of {thread} is already waiting for approval.", thread=thread.id))
    if not (flow := tx.flows.get(thread.flow)):
        raise Refusal(_("Its flow {flow} is no longer in signoff.toml.", flow=thread.flow))
    return flow


def _version(tx: Tx, thread: Thread) -> list[int]:
    return [thread.branch, len(tx.find(tables.audit, thread_id=thread.id))]


def _read_changes(flow: Flow, words: str) -> tuple[dict[str, Any], str | None]:
    """The new values, and the node that `as=` names."""
    if words and not hasattr(flow.graph, "builder"):
        raise Refusal(_("Only a StateGraph can be forked. This flow can be replayed."))
    changes = read_fields(words, {"as", *text_fields(fields_of(flow, "state_schema"))})
    for key, typed in read_fields(words, changes).items():
        if isinstance(changes[key], float) and THOUSANDS.fullmatch(typed):
            either = {"small": str(changes[key]), "large": typed.replace(".", "")}
            raise Refusal(_("{number} is ambiguous. Type {small} or {large}.", number=typed, **either))
    if (node := changes.pop("as", None)) is not None and node not in [*flow.graph.nodes]:
        nodes = join(shape.nodes(flow.graph), ", ")
        raise Refusal(_("There is no node {node}. Nodes: {nodes}.", node=clip(str(node), 40), nodes=nodes))
    return changes, node


async def plan(engine: Engine, name: str, step: int, words: str) -> Plan:
    """Works out, without changing anything, what a replay or fork would do and who must allow it."""

    def look(tx: Tx) -> tuple[Thread, Flow, Sequence[Question], list[int]]:
        thread = threads.find(tx, name)
        return (
            thread,
            _ready(tx, thread),
            tx.find(tables.questions, thread_id=thread.id),
            _version(tx, thread),
        )

    thread, flow, asked, seen = await engine.read(look)
    typed, named = _read_changes(flow, words)
    changes = await engine.read(lambda tx: flow.rewind(tx, thread, typed, commit=False))
    states = await history.checkpoints(engine, flow, thread)
    start = history.at_step(states, thread, step)
    before, as_node, jumping = as_fields(start.values), named, shape.jumpers(flow.graph, states)
    if flow.restarts:
        before, as_node, named = thread.given | as_fields(states[-1].values), START, None
    elif (typed or named) and position.planned(start) == [START]:  # its input is not in the state yet
        given = await branching.waiting_input(flow, flow.viewer, start.config)
        before, as_node = before | as_fields(given), named or START
    elif typed and not named:
        as_node = branching.author(flow.graph, history.ran_into(states, start), jumping)
    if typed and "__root__" in flow.graph.channels and isinstance(start.values, dict):
        changes = start.values | changes  # a state that is a bare dict is replaced whole
    await surroundings.introduce(engine, thread._replace(branch=thread.branch + 1))
    branch = await branching.rehearse(flow, start, changes, as_node)
    nodes = shape.reachable(flow.graph, branch.next, jumping)
    if flow.is_custom:
        await branching.refuse_if_remembered(engine, flow, thread, nodes)
    after = as_fields(branch.values)
    differences = {
        k: [before.get(k), after.get(k)] for k in changes if words and before.get(k) != after.get(k)
    }
    move = Move(flow, thread, states, start, branch, set(differences), as_node, bool(named))
    what = _("Fork from step {step}", step=step) if words else _("Replay from step {step}", step=step)
    return {
        "thread_id": thread.id,
        "seen": seen,
        "checkpoint_id": position.checkpoint_id(start),
        "changes": changes,
        "as_node": as_node,
        "what": join([what, _("as if from {node}", node=named) if named else None], ", "),
        "request": prompts.request(thread, branch.values),
        "differences": differences,
        "private": [] if flow.on_record else [k for k, (old, _new) in differences.items() if _telling(old)],
        "nodes": nodes,
        "repeats": flow.is_custom and bool(differences) and not _begun(states).isdisjoint(nodes),
        "guards": [] if flow.restarts else move.guards(asked),
    }


def _begun(states: list[StateSnapshot]) -> set[str]:
    """The nodes that may have had an effect. One that only waits for its answer has had none."""
    finished = {node for ran, _state in history.steps(states) for node in ran}
    return finished | {
        task.name for state in states for task in state.tasks if task.error or task.result is not None
    }


def caveat(plan: Plan) -> Text | None:
    if not plan.get("repeats"):
        return None
    return _(
        "Steps that have run before keep their idempotency keys. What they already did under one, such as "
        "a charge, stays as it was and isn't made again with the new values."
    )


def _telling(value: Any) -> bool:
    """Flags and small numbers say nothing about a person, and needn't wait for the detectors."""
    return bool(value) and not (isinstance(value, int | float) and abs(value) < 10**6)


def may_run(plan: Plan) -> Text:
    return _("May run again: {nodes}", nodes=clip(", ".join(plan["nodes"]), NODES_LIMIT))


def _sides(old: Any, new: Any) -> list[str]:
    return [f"+ {one_line(more)}"] if (more := added(old, new)) else [one_line(old), one_line(new)]


def _fits(old: Any, new: Any) -> bool:
    return all(clip(side, CHANGE_LIMIT) == side for side in _sides(old, new))


def listed(differences: dict[str, Any]) -> Text | None:
    """Such as "amount: 1500 → 1200"."""
    changes = [
        join([key, join([clip(side, CHANGE_LIMIT) for side in _sides(*pair)], " → ")], ": ")
        for key, pair in differences.items()
    ]
    more = _("and {count} more", count=len(changes) - CHANGES_SHOWN) if changes[CHANGES_SHOWN:] else None
    return join([*changes[:CHANGES_SHOWN], more], "; ") if changes else None


def confirm(tx: Tx, plan: Plan, admin_id: int) -> Text:
    thread = tx.one(tables.threads, id=plan["thread_id"])
    flow = _ready(tx, thread)
    if plan["seen"] != _version(tx, thread):
        raise Refusal(_("{thread} has moved on since. Send the command again.", thread=thread.id))
    flow.rewind(tx, thread, plan["changes"], commit=True)
    admin, changes = tx.people.name(admin_id), listed(plan["differences"])
    questions.void_all(tx, thread, _("↩️ Withdrawn: {name} replayed or forked the thread", name=admin))
    questions.note(tx, thread, "travel", plan["what"], by=admin_id, words=changes)
    keys = [f"{GUARD}{secrets.token_hex(8)}" for _steps in plan["guards"]]
    by_whom = _("By {name}: {change}", name=admin, change=join([plan["what"], changes], "; "))
    paused = {
        "state": "waiting",
        "due_at": None,
        "note": None,
        "branch_note": join([by_whom, caveat(plan)]),
    }
    former = {column: getattr(thread, column) for column in paused}  # put back if it isn't allowed
    tx.update(
        tables.threads,
        {"id": thread.id},
        forkers=sorted({*thread.forkers, admin_id}),
        travel={**plan, "by": admin_id, "keys": keys, "former": former},
        **paused,
    )
    thread = tx.one(tables.threads, id=thread.id)
    if not keys:
        threads.wake(tx, thread)
        return _("{thread} is running again.", thread=thread.id)
    for key, steps in zip(keys, plan["guards"], strict=True):
        prompt = _guard_card(tx, flow, thread, plan)
        # It stands at the branch's start, so a later branch that builds on this one needs it too.
        questions.ask(tx, thread, key, {**prompt, "steps": steps}, plan["checkpoint_id"])
    return _("{thread} runs again once its approvers agree.", thread=thread.id)


def _guard_card(tx: Tx, flow: Flow, thread: Thread, plan: Plan) -> Card:
    """The thread's warning lists the changes. Any that it had to cut short are shown whole."""
    differences = plan["differences"]
    long = [
        key for n, (key, pair) in enumerate(differences.items()) if n >= CHANGES_SHOWN or not _fits(*pair)
    ]
    kept = {key: value for key, value in plan["request"].items() if key not in differences}
    facts = [*(change(key, *differences[key]) for key in long), *([describe(kept)] if kept else [])]
    card = prompts.go_ahead(tx, flow, thread, _("Run this again?"), "\n".join(facts) or None)
    return {**card, "details": join([card.get("details"), may_run(plan)])}


def allowed(travel: Travel, asked: Sequence[Question]) -> bool:
    return {question.key for question in asked if question.state == "approved"} >= {*travel["keys"]}


async def _seed_at(flow: Flow, thread: Thread, config: RunnableConfig) -> str:
    saved = await flow.checkpointer.aget_tuple(config)
    while saved and SEED not in saved.metadata and saved.parent_config:
        saved = await flow.checkpointer.aget_tuple(saved.parent_config)
    return str(saved.metadata.get(SEED, thread.seed)) if saved else thread.seed


async def carry_out(run: Run, flow: Flow, travel: Travel) -> Thread:
    """Makes the branch. Repeated after a crash, it leaves a spare checkpoint from which nothing ran."""
    if latest := await flow.checkpointer.aget_tuple(position.config_for(run.thread)):
        keep_ids_above(latest.checkpoint["id"])
    config = position.config_for(run.thread, checkpoint_ns="", checkpoint_id=travel["checkpoint_id"])
    if run.thread.turn:  # the branch has the idempotency keys of the turn that it goes back to
        config["configurable"][SEED] = await _seed_at(flow, run.thread, config)
    await surroundings.introduce(run.engine, run.thread._replace(branch=run.thread.branch + 1))
    await branching.branch_off(flow, flow.viewer, config, travel["changes"], travel["as_node"])

    def begin(tx: Tx, thread: Thread) -> Thread:
        if thread.travel:
            fresh: dict[str, object] = {
                "ending": None,
                "ended_at": None,
                "attempts": 0,
                "position": "",
                "delay_told": False,
                "seed": config["configurable"][SEED],
            }
            if flow.is_custom and "messages" not in thread.given:
                fresh["title"] = title_of(flow, travel["request"])  # or its ending would name the old amount
            tx.update(tables.threads, {"id": thread.id}, travel=None, branch=thread.branch + 1, **fresh)
            again = _("↩️ An admin is running {thread} again.", thread=thread.id)
            outbox.tell(tx, [thread.requester_id], join([again, caveat(travel)]), thread_id=thread.id)
        return tx.one(tables.threads, id=thread.id)

    return await run.write(begin)
