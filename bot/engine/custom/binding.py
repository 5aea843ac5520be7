"""Binds an answer to what its card showed.

LangGraph hands a node's answers to its `interrupt()` calls in the order in which they arrive. But the node
runs again on resume, and may then ask about another amount, or ask in another order.
"""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from bot.engine.blobs import blobs_in
from bot.engine.values import as_data
from bot.store.tables import Question
from flows.text import Text


def fingerprints(payload: object) -> dict[str, str]:
    """One for each key, so that a change can be named."""
    data = as_data(payload)
    return {
        key: _fingerprint(value)
        for key, value in (data if isinstance(data, dict) else {"question": data}).items()
    }


def _fingerprint(value: object) -> str:
    files = "".join(sorted(blob.digest for blob in blobs_in(value)))  # a label has only the start of it
    return hashlib.sha256((json.dumps(value, sort_keys=True) + files).encode()).hexdigest()[:32]


class Answer(NamedTuple):
    value: object
    shown: Mapping[str, str]  # the fingerprints of its card's payload


def answers_in(decided: Iterable[Question]) -> dict[str, Answer]:
    return {q.key: Answer(q.decided["value"], q.prompt["shown"]) for q in decided if "shown" in q.prompt}


class Change(NamedTuple):
    """Why a node that has answers is asking again."""

    keys: list[str]  # of the payload
    unused: list[str]  # the ids of its answers whose question didn't come up, oldest first


@dataclass
class Watch:
    """Hands out answers over one run of a graph. It is plain data, all of it by interrupt id."""

    answers: Mapping[str, Answer]
    may_change: Collection[str]
    taken: dict[str, str] = field(default_factory=dict)  # and by which task
    # For each new question: its payload's fingerprints, and the ids of its task's answers.
    asked: dict[str, tuple[dict[str, str], Sequence[str]]] = field(default_factory=dict)
    places: dict[str, list[str]] = field(default_factory=dict)  # the nodes and tools around each question
    unfit: dict[str, Text] = field(default_factory=dict)  # why its `response_schema` refused it

    def start_again(self, task: str) -> None:
        """A task that is retried gets its answers again."""
        self.taken = {key: taker for key, taker in self.taken.items() if taker != task}

    def take(self, task: str, ids: Sequence[str], payload: object) -> str | None:
        """The oldest of these answers that was given to this payload, and that no other call has had."""
        now = fingerprints(payload)
        for key in ids:
            if key not in self.taken and not self._differing(key, now):
                self.taken[key] = task
                return key
        return None

    def changes(self) -> dict[str, Change]:
        """Known only once the run is over, since a question's siblings may come after it."""
        changes = {}
        for key, (now, ids) in self.asked.items():
            # One that a later answer has replaced is no news.
            if unused := [*takewhile(lambda earlier: earlier not in self.taken, reversed(ids))][::-1]:
                changes[key] = Change(self._differing(unused[0], now), unused)
        return changes

    def _differing(self, key: str, now: Mapping[str, str]) -> list[str]:
        shown = self.answers[key].shown
        return [k for k in {**shown, **now} if shown.get(k) != now.get(k) and k not in self.may_change]
