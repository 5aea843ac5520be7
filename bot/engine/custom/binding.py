"""Binds an answer to what its card showed.

A node runs again on resume, and may then pass `interrupt()` another amount than the one that was approved.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bot.engine.values import as_data
from bot.store.tables import Question
from flows.kit import Stuck
from flows.text import _, join


def fingerprints(payload: Any) -> dict[str, str]:
    """One for each key, so that a change can be named."""
    data = as_data(payload)
    return {
        key: hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
        for key, value in (data if isinstance(data, dict) else {"question": data}).items()
    }


@dataclass
class Watch:
    """Over one run of a graph."""

    answered: Mapping[str, Question]  # the questions, by interrupt id
    delivering: str | None  # the one whose answer no node has had yet
    as_stored: Callable[[Any], Any]  # a card is made from the checkpoint's copy of its payload
    changed: list[str] = field(default_factory=list)
    calls: Counter[object] = field(default_factory=Counter)  # of interrupt(), by attempt at a node

    def may_answer(self, interrupt_id: str, payload: object) -> bool:
        if not (question := self.answered.get(interrupt_id)) or question.state == "rejected":
            return True
        shown, now = question.prompt["shown"], fingerprints(self.as_stored(payload))
        changed = [
            k for k in shown | now if shown.get(k) != now.get(k) and k not in question.prompt["varies"]
        ]
        if changed and interrupt_id != self.delivering:  # the answer is in a checkpoint for good
            raise Stuck(_("What was answered has changed since: {keys}.", keys=join(changed, ", ")))
        self.changed = changed or self.changed
        return not changed
