"""Who decided, as a graph or a program is told it."""

from collections.abc import Iterable

from bot.engine.core import Tx
from bot.store.tables import Question, votes


def deciders(tx: Tx, asked: Iterable[Question]) -> list[int]:
    """Those whose word settled these questions, the latest last. A requester's own answer is no decision."""
    ids: list[int] = []
    for question in sorted(asked, key=lambda question: question.id):
        if question.state not in ("open", "void") and not question.prompt.get("requester_answers"):
            signed = tx.find(votes, question_id=question.id) if question.state == "approved" else []
            ids += filter(None, [*(vote.voter_id for vote in signed), question.decided.get("by")])
    return [*dict.fromkeys(reversed(ids))][::-1]
