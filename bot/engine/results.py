"""What a program finds out about the end of its thread. It is stored as the thread ends."""

from bot.engine.core import Completion, Tx
from bot.engine.deciders import deciders
from bot.store import tables
from bot.store.shapes import Ending
from bot.store.tables import Thread, calls
from flows.text import Reader, _

UNDECIDED = ("cancelled", "expired")


def record(tx: Tx, thread: Thread, completion: Completion) -> None:
    tx.wake("callers")
    if thread.purged:  # the bank has settled it since, and no second purge would come
        if completion.ending in UNDECIDED:
            tx.update(calls, {"thread_id": thread.id}, decided_by=[])
        return
    words = completion.details and Reader(zone=tx.settings.timezone).show(completion.details)
    tx.update(
        calls,
        {"thread_id": thread.id},
        result=words if completion.result is None else completion.result,
        file_id=(completion.attachment or {}).get("stored"),
        decided_by=_deciders(tx, thread, completion.ending),
    )


def add_reason(tx: Tx, thread: Thread, words: str) -> None:
    """A rejection counts at once, and its reason may follow."""
    if thread.ending == "rejected" and (call := tx.get(calls, thread_id=thread.id)):
        reason = Reader().show(_("Reason: {words}", words=words))
        tx.update(calls, {"thread_id": thread.id}, result=f"{call.result}\n{reason}")


def _deciders(tx: Tx, thread: Thread, ending: Ending) -> list[int]:
    """Those on whose word it ended as it did."""
    asked = sorted(tx.find(tables.questions, thread_id=thread.id), key=lambda question: question.id)
    current = [question for question in asked if question.branch == thread.branch]
    approvals = [question for question in asked if question.state == "approved"]
    if ending in UNDECIDED:
        return []
    if ending == "rejected":
        return deciders(tx, [question for question in asked if question.state == "rejected"][-1:])
    # In a flow that restarts, each approval replaces the last. A replay may only have asked to run.
    if ((flow := tx.flows.get(thread.flow)) and flow.restarts) or (thread.branch_note and not current):
        return deciders(tx, approvals[-1:])
    return deciders(tx, current)
