"""Whose approval a replay or fork needs, judged by the questions that its branch might get round."""

from collections.abc import Sequence
from dataclasses import dataclass

from langgraph.graph import START
from langgraph.types import StateSnapshot

from bot.engine import position
from bot.engine.core import Flow
from bot.engine.travel import history, shape
from bot.store.tables import Question, Thread
from flows.kit import Step

GUARD = "travel:"  # how the key of a question about a replay or fork begins


def _needs(steps: list[Step]) -> list[tuple[str | None, int]]:
    return [(step["group"], step["approvals"]) for step in steps]


@dataclass
class Move:
    flow: Flow
    thread: Thread
    states: list[StateSnapshot]
    start: StateSnapshot
    branch: StateSnapshot  # as rehearsed
    changed: set[str]
    as_node: str | None
    named: bool  # whether the admin chose that node

    def guards(self, asked: Sequence[Question]) -> list[list[Step]]:
        approvals = [question for question in asked if not question.prompt.get("requester_answers")]
        guards: list[list[Step]] = []
        for question in approvals:
            if _needs(question.prompt["steps"]) not in map(_needs, guards) and self._evades(question):
                guards.append(question.prompt["steps"])
        # Where nobody was asked, any node may hold a question that the new values would have raised.
        if not guards and (self.flow.guard_time_travel or (not approvals and self._changes_midway())):
            guards.append([{"group": self.flow.group, "approvals": 1}])
        return guards

    def _evades(self, question: Question) -> bool:
        here = position.checkpoint_id(self.start)
        return (
            question.checkpoint_id in self._behind(self.start)
            or self._skips()
            # A change comes after the node that this one was about, so it isn't asked again.
            or (question.key == position.AFTER + here and position.source(self.branch) == "update")
            or (self._changes_midway() and not self._comes_again(question))
        )

    def _behind(self, state: StateSnapshot) -> set[str]:
        return set(map(position.checkpoint_id, history.ancestors(self.states, state)))

    def _skips(self) -> bool:
        # The input's step is no work, and where it leads is for the graph's own edges to say.
        return bool(set(position.planned(self.start)) - {*self.branch.next} - {None if self.named else START})

    def _only_corrects_the_request(self) -> bool:
        """What nodes work out, such as `approved`, may be what decides whether anyone is asked."""
        return not self.named and self.changed <= self.thread.given.keys()

    def _changes_midway(self) -> bool:
        """Unlike a new request, it keeps what nodes made of the old values, such as `is_large`."""
        as_new = self.as_node == START and self._only_corrects_the_request()
        return bool(self.changed or self.named) and not as_new

    def _comes_again(self, question: Question) -> bool:
        """Whether it was asked on the way from here, by a node that is sure to run on this branch too."""
        at = next(state for state in self.states if position.checkpoint_id(state) == question.checkpoint_id)
        askers = set(position.planned(at))  # none, if an upgrade has removed them
        return (
            self._only_corrects_the_request()
            and not question.key.startswith(GUARD)
            and position.checkpoint_id(self.start) in {question.checkpoint_id, *self._behind(at)}
            and set() < askers <= shape.certain(self.flow.graph, self.branch.next)
        )
