"""What a program may do with its token: start a thread once, see it, and cancel it. It decides nothing."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import bindparam, select

from bot.engine import requesters, threads, tokens
from bot.engine.core import Flow, Request, Tx
from bot.store import files, tables
from bot.store.shapes import Ending, Origin, ThreadState
from bot.store.tables import Thread, Token, calls
from flows.text import Refusal, Text, plain

_ENDED = (
    select(tables.threads.c.id)
    .where(tables.threads.c.id.in_(bindparam("ids", expanding=True)))
    .where(tables.threads.c.state.concat("") == "ended")  # by no index, which would read all that have ended
)


class Absent(Refusal):
    """There is no such thing, or it is another's."""


class Purged(Refusal):
    pass


class KeyReused(Refusal):
    pass


class Attempt(NamedTuple):
    """One try at a call that its program may repeat."""

    key: str
    body: str  # a digest


class Report(NamedTuple):
    id: str
    state: ThreadState
    ending: Ending | None
    result: object
    decided_by: list[int]


def _report(tx: Tx, thread: Thread) -> Report:
    if thread.state != "ended":  # one that is being replayed still has its former ending
        return Report(thread.id, thread.state, None, None, [])
    call = tx.one(calls, thread_id=thread.id)
    return Report(thread.id, thread.state, thread.ending, call.result, call.decided_by or [])


def earlier(tx: Tx, token: Token, attempt: Attempt) -> Report | None:
    """The thread that an earlier try has started."""
    tokens.recheck(tx, token)
    if not (call := tx.get(calls, key_hash=tx.vault.hash("call", token.id, attempt.key))):
        return None
    if call.body_hash != tx.vault.hash("body", attempt.body):
        raise KeyReused(plain(f"It was used for another request, {call.thread_id}. Send a new key."))
    return _report(tx, tx.one(tables.threads, id=call.thread_id))


def start(tx: Tx, token: Token, flow: Flow, attempt: Attempt, request: Request) -> Report:
    if repeated := earlier(tx, token, attempt):
        return repeated
    tokens.flow_for(tx, token, flow.name)
    requester_id = token.owner_id or requesters.NOBODY
    origin: Origin = {"chat_id": requester_id, "topic": None, "message_ids": []}
    thread = threads.start(tx, flow, requester_id, origin, request, token.id)
    tx.insert(
        calls,
        thread_id=thread.id,
        key_hash=tx.vault.hash("call", token.id, attempt.key),
        body_hash=tx.vault.hash("body", attempt.body),
    )
    tx.update(tables.tokens, {"id": token.id}, used_at=tx.now)
    return _report(tx, thread)


def _own(tx: Tx, token: Token, thread_id: str) -> Thread:
    tokens.recheck(tx, token)
    if not (thread_id.isprintable() and (thread := tx.get(tables.threads, id=thread_id, token_id=token.id))):
        raise Absent(plain(f"This token has started no thread {thread_id[:40]!r}."))
    return thread


def look(tx: Tx, token: Token, thread_id: str) -> Report:
    return _report(tx, _own(tx, token, thread_id))


def cancel(tx: Tx, token: Token, thread_id: str) -> tuple[Report, Text | None]:
    """Also returns why it is too late, if it is. Even then the request is marked as withdrawn."""
    thread, said = _own(tx, token, thread_id), None
    if (thread.state, thread.ending) != ("ended", "cancelled"):
        said = threads.cancel(tx, thread, thread.requester_id, requesters.name(tx, thread))
        thread = tx.one(tables.threads, id=thread_id)
    return _report(tx, thread), None if thread.stop or thread.ending == "cancelled" else said


def file_of(tx: Tx, token: Token, thread_id: str) -> tuple[str, bytes]:
    thread = _own(tx, token, thread_id)
    if thread.purged:
        raise Purged(plain(f"The texts and files of {thread.id} were purged."))
    if thread.state != "ended":
        raise Absent(plain(f"{thread.id} has no file, since it has not ended."))
    try:
        return files.load(tx, tx.one(calls, thread_id=thread.id).file_id or "")
    except FileNotFoundError:
        raise Absent(plain(f"{thread.id} ended without a file.")) from None


def ended(tx: Tx, thread_ids: Collection[str]) -> set[str]:
    return set(tx.execute(_ENDED, ids=[*thread_ids]).scalars())


def shut_out(tx: Tx, token_ids: Collection[int]) -> set[int]:
    """Those of these tokens that no longer work."""
    return set(token_ids) - {token.id for token in tokens.unrevoked(tx) if tokens.works(tx, token)}
