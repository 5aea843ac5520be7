"""Runs a thread's graph from its checkpoint, with the decisions made so far, until it needs people."""

import json
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from langgraph.types import Command, StateSnapshot

from bot.engine import position
from bot.engine.core import Flow, Run
from bot.engine.custom import binding, results, uploads
from bot.engine.langgraph_patches import node_is_gone
from bot.engine.nodes.pool import Pool
from bot.engine.nodes.running import Given, run_here
from bot.engine.position import Breakpoint
from bot.engine.run import changing, outcomes
from bot.engine.run.outcomes import Outcome
from bot.engine.threads import FROM_THE_START
from bot.store.tables import Question, Thread
from flows.kit import Stuck
from flows.text import Refusal, Text, _, join, plain

INTERRUPT_ID = re.compile("[0-9a-f]{32}")  # as `interrupt()` makes them


class Invoker:
    def __init__(self, pool: Pool, run: Run, flow: Flow, thread: Thread, asked: Sequence[Question]) -> None:
        self._pool, self._run, self._flow, self._thread = pool, run, flow, thread
        current = [question for question in asked if question.branch == thread.branch]
        self._pauses = {question.key for question in current if question.key.startswith(position.PAUSE)}
        self._decided = {q.key: q for q in current if q.state != "void" and "value" in q.decided}
        self._used: set[str] = set()  # sent again, a decision would answer its node's next question
        self._has_run = False
        self._carded = {question.key for question in current if question.state != "void"}
        self._watch = self._new_watch()  # over the latest run

    def _new_watch(self) -> binding.Watch:
        return binding.Watch(binding.answers_in(self._decided.values()), self._flow.may_change)

    @property
    def _at_rest(self) -> bool:
        """After a crash or an error, a checkpoint can show an interrupt that was already answered."""
        return self._has_run or self._thread.at_rest

    async def until_people_are_needed(self) -> Outcome:
        flow, thread = self._flow, self._thread
        if thread.at_rest and (node := position.missing_node(flow.graph, thread.position)):
            raise node_is_gone(node)
        state = await position.latest(flow, thread)
        is_new_turn = thread.turn and not thread.at_rest and not await results.turn_start(flow, thread)
        if state.created_at is None or thread.position == FROM_THE_START or is_new_turn:
            state = await self._invoke(await self._input())
        while True:
            for key, problem in self._watch.unfit.items():
                return outcomes.AskAgain(self._decided[key], problem)
            stops = await self._stops(state)
            to_pass = {stop.key for stop in stops}
            if to_pass - self._decided.keys():
                return self._waiting(state, stops)
            if stop := next(filter(self._change_for, stops), None):
                try:
                    change = changing.checked(flow, stop, self._change_for(stop))
                except Refusal as refusal:
                    return outcomes.AskAgain(self._decided[stop.key], refusal.text)
                await changing.apply(flow, stop, change)
                state = await position.latest(flow, thread)
                continue
            pending = [interrupt.id for interrupt in state.interrupts]
            answer = next((key for key in pending if key in self._decided and key not in self._used), None)
            if self._at_rest and answer and not INTERRUPT_ID.fullmatch(answer):
                self._used.add(answer)
                state = await self._past_node_interrupt(answer)
            elif self._at_rest and answer:
                self._used.add(answer)
                state = await self._invoke(Command(resume={answer: self._decided[answer].decided["value"]}))
            elif not self._at_rest or to_pass - self._used:
                state = await self._invoke(None)
            elif not state.tasks:
                return outcomes.Finished(flow, await flow.output(thread, state))
            elif set(pending) - self._used:
                return self._waiting(state, stops)
            else:
                raise Stuck(_("Its graph stopped again at a question that was already answered."))
            self._used |= to_pass

    async def _past_node_interrupt(self, key: str) -> StateSnapshot:
        """It takes no answer, and LangGraph would hand one that names its id to any `interrupt()`."""
        state = await self._invoke(None)
        if any(interrupt.id == key for interrupt in state.interrupts):
            raise Stuck(
                _(
                    "It raised NodeInterrupt again, which no answer gets past. "
                    "Change its state with {command}.",
                    command=plain("/fork"),
                )
            )
        return state

    def _change_for(self, stop: Breakpoint) -> dict[str, Any]:
        answer = self._decided[stop.key].decided["value"]
        return answer if stop.level and isinstance(answer, dict) else {}

    async def _input(self) -> Given:
        if self._flow.is_custom and uploads.FILE in self._thread.given:
            return await self._run.engine.read(partial(uploads.input_with_file, self._thread))
        return self._thread.given

    def _waiting(self, state: StateSnapshot, stops: list[Breakpoint]) -> Outcome:
        """A changed question is asked once more. Beyond that, more cards would help nobody."""
        new = {interrupt.id for interrupt in state.interrupts} - self._carded
        changes = {key: change for key, change in self._watch.changes().items() if key in new}
        for key, change in changes.items():
            # After a failure or a crash, the node may have acted on its answer already.
            if len(change.unused) > 1 or not self._thread.at_rest:
                raise Stuck(
                    join([outcomes.has_changed(change.keys), self._how_to_allow(key, change.keys)], " ")
                )
        changed = {key: change.keys for key, change in changes.items()}
        return outcomes.Waiting(self._flow, state, stops, self._at_rest, changed, self._watch.places)

    def _how_to_allow(self, question: str, keys: list[str]) -> Text:
        payload, _answers = self._watch.asked[question]
        if payload.keys() <= {*self._flow.may_change, *keys}:  # an answer would then hold for anything
            return _("Work it out in an earlier node.")
        return _(
            "Work it out in an earlier node. Or, if no decision depends on it, add {line} under {table} "
            "in signoff.toml, restart and retry.",
            line=f"may_change = {json.dumps([*self._flow.may_change, *keys], ensure_ascii=False)}",
            table=f"[flows.{self._flow.name}]",
        )

    async def _invoke(self, given: Given) -> StateSnapshot:
        flow, run = self._flow, self._run
        if flow.is_custom:
            self._watch = await self._pool.invoke(run, flow, given, self._new_watch())
        else:
            await run_here(run, flow, given)
        self._has_run = True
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
