"""What a program finds out about the end of its thread. It is stored as the thread ends."""

from bot.engine.core import Completion, Tx
from bot.store.shapes import Ending
from bot.store.tables import Thread, audit, calls, questions, votes
from flows.text import Reader


def record(tx: Tx, thread: Thread, completion: Completion) -> None:
    tx.wake("callers")
    if completion.ending in ("cancelled", "expired"):
        tx.update(calls, {"thread_id": thread.id}, decided_by=[])
    if thread.purged:  # the bank has settled it since, and no second purge would come
        return
    words = completion.details and Reader(zone=tx.settings.timezone).show(completion.details)
    tx.update(
        calls,
        {"thread_id": thread.id},
        result=words if completion.result is None else completion.result,
        file_id=(completion.attachment or {}).get("stored"),
        decided_by=_deciders(tx, thread, completion.ending),
    )


def _deciders(tx: Tx, thread: Thread, ending: Ending) -> list[int]:
    """Those on whose word it ended as it did."""
    if ending in ("cancelled", "expired"):
        return []
    trail = sorted(tx.find(audit, thread_id=thread.id), key=lambda row: row.id)

    def who(*events: str) -> list[int]:
        return [row.actor_id for row in trail if row.actor_id and row.event in events]

    def signers(question_id: int) -> list[int]:
        return [vote.voter_id for vote in tx.find(votes, question_id=question_id)]

    if ending == "rejected":
        return who("rejected")[-1:]
    asked = sorted(tx.find(questions, thread_id=thread.id), key=lambda question: question.id)
    approvals = [question.id for question in asked if question.state == "approved"]
    if (flow := tx.flows.get(thread.flow)) and flow.restarts:  # each approval replaces the one before
        return sorted(signers(approvals[-1])) if approvals else []
    went_on = any(question.state == "rejected" and "value" in question.decided for question in asked)
    others = who("answered", "rejected") if went_on else who("answered")
    return sorted({*others, *(signer for approval in approvals for signer in signers(approval))})
