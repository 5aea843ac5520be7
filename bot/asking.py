"""The built-in flow `ask`, which only programs start."""

from collections.abc import Mapping
from typing import Any

from bot.engine.core import Completion, Flow, Request, Tx
from bot.engine.values import TITLE_LIMIT, clip, no_such_field, visible
from bot.store import tables
from bot.store.tables import Thread
from flows import ask
from flows.text import Refusal, _, plain

NAME = "ask"
QUESTION_LIMIT = 1500  # so that all of it is on the card
SHADOWED = plain(
    "signoff.toml has a flow of its own named ask, whose end `signoff ask` would take for an approval. "
    "It works in the chat. Rename it, and programs can start both."
)


def add_to(flows: dict[str, Flow]) -> None:
    """A signoff.toml may have had its own `ask` before this one was built in."""
    if NAME in flows:
        flows[NAME].closed_to_programs = SHADOWED
    else:
        flows[NAME] = AskFlow(name=NAME, source=ask.graph)


class AskFlow(Flow):
    def request(self, tx: Tx, fields: Mapping[str, Any]) -> Request:
        for name in sorted(fields.keys() - {"question"}):
            raise no_such_field(name, ["question"])
        if not isinstance(question := fields.get("question"), str) or not (question := question.strip()):
            raise Refusal(_("{field} is required.", field="question"))
        if len(question) > QUESTION_LIMIT:
            raise Refusal(_("{field} has over {limit} characters.", field="question", limit=QUESTION_LIMIT))
        return Request(clip(visible(" ".join(question.split())), TITLE_LIMIT), {"question": question})

    def completion(self, tx: Tx, thread: Thread, values: Any) -> Completion:
        """By the decision that is on record, and not by the graph's state."""
        if not (approval := tx.get(tables.questions, thread_id=thread.id, state="approved")):
            return Completion("declined")
        signed = _("Approved by {names}.", names=approval.decided["names"])
        return Completion("done", signed, result=ask.APPROVED)

    def rewind(self, tx: Tx, thread: Thread, changes: dict[str, Any], *, commit: bool) -> dict[str, Any]:
        raise Refusal(
            _("A program acts on the answer to {thread}, so only it can ask again.", thread=thread.id)
        )
