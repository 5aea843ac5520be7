"""Runs a thread's graph from its checkpoint, with the decisions made so far, until it needs people."""

from collections.abc import Sequence
from typing import Any

from langgraph.errors import is_invalid_resume
from langgraph.types import Command, StateSnapshot
from pydantic import ValidationError

from bot.engine import position
from bot.engine.core import Flow, Run
from bot.engine.custom import binding
from bot.engine.custom.inputs import graph_input, problem
from bot.engine.langgraph_patches import node_is_gone, watcher
from bot.engine.position import Breakpoint
from bot.engine.run import outcomes
from bot.engine.run.outcomes import Outcome
from bot.store.tables import Question, Thread
from flows.kit import Stuck
from flows.text import _


class Invoker:
    def __init__(self, run: Run, flow: Flow, thread: Thread, asked: Sequence[Question]) -> None:
        self._run, self._flow, self._thread = run, flow, thread
        current = [question for question in asked if question.branch == thread.branch]
        self._pauses = {question.key for question in current if question.key.startswith(position.PAUSE)}
        self._decided = {q.key: q for q in current if q.state != "void" and "value" in q.decided}
        self._used: set[str] = set()  # sent again, a decision would answer its node's next question
        self._has_run = False
        self._changed: list[str] = []  # in the question that was last answered

    @property
    def _at_rest(self) -> bool:
        """After a crash or an error, a checkpoint can show an interrupt that was already answered."""
        return self._has_run or self._thread.at_rest

    async def until_people_are_needed(self) -> Outcome:
        flow, thread = self._flow, self._thread
        if thread.at_rest and (node := position.missing_node(flow.graph, thread.position)):
            raise node_is_gone(node)
        state = await position.latest(flow, thread)
        if state.created_at is None:
            state = await self._invoke(graph_input(flow, thread.given))
        while True:
            stops = await self._stops(state)
            to_pass = {stop.key for stop in stops}
            if to_pass - self._decided.keys():
                return outcomes.Waiting(flow, state, stops, self._at_rest)
            pending = [interrupt.id for interrupt in state.interrupts]
            answer = next((key for key in pending if key in self._decided and key not in self._used), None)
            if self._at_rest and answer:
                # One at a time, so that an answer which doesn't fit its schema is known.
                self._used.add(answer)
                question = self._decided[answer]
                try:
                    state = await self._invoke(Command(resume={answer: question.decided["value"]}), answer)
                except ValidationError as error:
                    if not is_invalid_resume(error):
                        raise
                    return outcomes.unfit(question, problem(error))
                if self._changed:
                    return outcomes.outdated(question, self._changed)
            elif not self._at_rest or to_pass - self._used:
                state = await self._invoke(None)
            elif not state.tasks:
                return outcomes.Finished(flow, state.values)
            elif set(pending) - self._used:
                return outcomes.Waiting(flow, state, stops, at_rest=True)
            else:
                raise Stuck(_("Its graph stopped again at a question that was already answered."))
            self._used |= to_pass

    async def _invoke(self, given: Any, answer: str | None = None) -> StateSnapshot:
        flow, config = self._flow, position.config_for(self._thread)
        context, serde = flow.context(self._run), flow.checkpointer.serde
        watch = binding.Watch(
            self._decided, answer, lambda value: serde.loads_typed(serde.dumps_typed(value))
        )
        watcher.set(watch if flow.is_custom else None)
        # The default stream mode writes the interrupts into a state that is a bare dict.
        await flow.run_graph_code(
            flow.graph.ainvoke(given, config, context=context, durability="sync", stream_mode="custom")
        )
        self._has_run, self._changed = True, watch.changed
        return await position.latest(flow, self._thread)

    async def _stops(self, state: StateSnapshot) -> list[Breakpoint]:
        stops = await position.breakpoints(self._flow, state)
        reasons = {*(stop.key for stop in stops), *(interrupt.id for interrupt in state.interrupts)}
        unexplained = self._has_run and reasons <= self._used
        if state.tasks and (unexplained or self._pauses):
            pause = await position.pause(self._flow, self._thread, state)
            if unexplained or pause.key in self._pauses:
                stops.append(pause)
        return stops
