"""Who may see which threads. Every front end asks here."""

import re

from sqlalchemy import select

from bot.engine import threads
from bot.engine.core import Tx
from bot.engine.directory import RIGHTS
from bot.store import tables
from bot.store.tables import Thread
from flows.text import Refusal, _, plain

_NEWEST_FIRST = select(tables.threads).order_by(tables.threads.c.number.desc())


def visible(tx: Tx, name: str, person_id: int) -> Thread:
    """To anyone else, a thread is as if it didn't exist."""
    thread = threads.find(
        tx, re.sub(r"(?<=[0-9])-[0-9]+$", "", name)
    )  # a part of it, as in pay-12-3, leads to it too
    if not sees(tx, thread, person_id):
        raise threads.unknown(name)
    return thread


def sees(tx: Tx, thread: Thread, person_id: int) -> bool:
    return (
        person_id == thread.requester_id or audits(tx, thread, person_id) or _approves(tx, thread, person_id)
    )


def audits(tx: Tx, thread: Thread, person_id: int) -> bool:
    """An admin may look into any thread, and an accountant into those that are business records."""
    rights, flow = tx.people.rights(person_id), tx.flows.get(thread.flow)
    return "admin" in rights or ("accountant" in rights and bool(flow and flow.on_record))


def audited(tx: Tx, name: str, person_id: int) -> Thread:
    if not audits(tx, thread := visible(tx, name, person_id), person_id):
        raise Refusal(RIGHTS["admin"][1])
    return thread


def _approves(tx: Tx, thread: Thread, person_id: int) -> bool:
    if person_id not in tx.people.approvers:
        return False
    asked = tx.find(tables.questions, thread_id=thread.id)
    steps = (step for question in asked for step in question.prompt["steps"])
    return (
        any(person_id in tx.people.members(step["group"], step.get("members")) for step in steps)
        or bool(tx.get(tables.sent, thread_id=thread.id, chat_id=person_id))
        or bool(tx.get(tables.audit, thread_id=thread.id, actor_id=person_id))
    )


def own(tx: Tx, person_id: int, limit: int) -> list[Thread]:
    return tx.select(tables.threads, _NEWEST_FIRST.filter_by(requester_id=person_id).limit(limit))


def everyones(tx: Tx, admin_id: int, state: str, limit: int, skip: int = 0) -> list[Thread]:
    """`state` is a state, an ending, or empty for all."""
    tx.people.require(admin_id, "admin")
    listed = _NEWEST_FIRST.limit(limit).offset(skip)
    if state in threads.STATES:
        listed = listed.filter_by(state=state)
    elif state in threads.ENDINGS:
        listed = listed.filter_by(state="ended", ending=state)
    elif state:
        states = plain(", ".join([*threads.STATES, *threads.ENDINGS]))
        raise Refusal(_("There is no state {state}. Try one of: {states}.", state=state[:40], states=states))
    return tx.select(tables.threads, listed)
