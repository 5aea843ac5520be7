"""How a turn at a thread comes out. Each outcome is written in the transaction that frees the thread."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langgraph.types import StateSnapshot

from bot.config import Config
from bot.durations import HOUR_S
from bot.engine import outbox, position, threads, turns
from bot.engine.approvals import prompts, questions
from bot.engine.core import Completion, Flow, Tx
from bot.engine.custom import binding, descriptions
from bot.engine.custom.inputs import takes_file
from bot.engine.custom.uploads import FILE
from bot.settings import Settings
from bot.store import tables
from bot.store.shapes import Stop
from bot.store.tables import Question, Thread
from flows.kit import Card
from flows.text import Part, Text, _, bold, join, plain

type Outcome = Callable[[Tx, Thread], None]


def _set(tx: Tx, thread: Thread, **values: Any) -> None:
    tx.update(tables.threads, {"id": thread.id}, **values)


def attempt_limit(settings: Settings, config: Config, thread: Thread) -> int:
    entry = config.flows.get(thread.flow)
    return (entry and entry.retries) or settings.retry_limit


def count_attempt(tx: Tx, thread: Thread) -> None:
    """As it begins, so that one which kills the bot counts too. `release` takes it back."""
    _set(tx, thread, attempts=thread.attempts + 1)


def release(tx: Tx, thread: Thread, outcome: Outcome) -> None:
    thread = thread._replace(attempts=max(thread.attempts - 1, 0))  # `Failed` counts it for good
    _set(tx, thread, claim=None, attempts=thread.attempts)
    if isinstance(outcome, Finished):
        outcome(tx, thread)
    elif not (thread.stop and _stopped(tx, thread, thread.stop)):
        outcome(tx, thread)
        if thread.due_at is not None:  # something came in during this turn
            threads.wake(tx, thread)


def _stopped(tx: Tx, thread: Thread, stop: Stop) -> bool:
    """Carries out an ending that came while a step was running, if it still can."""
    _set(tx, thread, stop=None)
    return not threads.stop(tx, tx.one(tables.threads, id=thread.id), **stop)


@dataclass
class Finished:
    flow: Flow
    values: Any

    def __call__(self, tx: Tx, thread: Thread) -> None:
        questions.void_all(tx, thread, _("No longer needed"))
        if completion := self.flow.completion(tx, thread, self.values):
            threads.end(tx, thread, completion)
            if thread.next_turns:
                turns.begin_next(tx, thread.id)
        else:
            threads.restart(tx, thread)


def still_waiting(tx: Tx, thread: Thread) -> None:
    _set(tx, thread, state="waiting")


@dataclass
class Waiting:
    flow: Flow
    state: StateSnapshot
    breakpoints: list[position.Breakpoint]
    at_rest: bool
    changed: Mapping[str, Sequence[str]]  # by interrupt id, the keys in which it differs from an answered one
    places: Mapping[str, list[str]]  # by interrupt id, of those that were raised in this turn

    def __call__(self, tx: Tx, thread: Thread) -> None:
        if thread.position == threads.FROM_THE_START and thread.due_at is not None:
            return  # it was restarted during this turn, so its questions are out of date
        flow, values = self.flow, self.state.values
        nodes = position.next_nodes(flow.graph, self.state)
        _set(tx, thread, state="waiting", position=nodes, at_rest=self.at_rest, attempts=0, note=None)
        earlier = tx.find(tables.questions, thread_id=thread.id, branch=thread.branch)
        last = {question.key: question for question in sorted(earlier, key=lambda question: question.id)}
        known = {key for key, question in last.items() if question.state != "void"}

        def ask(key: str, prompt: Card) -> None:
            before = last[key].decided if key in last else {}
            if "again" in before:
                prompt["warnings"] = [before["again"], *prompt.get("warnings", [])]
            if key in self.changed:
                warning = has_changed(self.changed[key])
                prompt["warnings"] = [warning, *prompt.get("warnings", [])]
                questions.note(tx, thread, "asked_again", _("The answer was not used"), words=warning)
            questions.ask(tx, thread, key, prompt, position.checkpoint_id(self.state))

        for stop in self.breakpoints:
            if stop.key not in known:
                ask(stop.key, prompts.at_breakpoint(tx, flow, thread, stop.title, stop.values, stop.node))
        for key, pending in {pending.id: pending for pending in self.state.interrupts}.items():
            if key not in known:
                shown = binding.fingerprints(pending.value) if flow.is_custom else {}
                place = self.places.get(key) or (last[key].prompt.get("place", []) if key in last else [])
                node = descriptions.for_interrupt(flow, place) if flow.nodes else None
                prompt = prompts.prompt_for(tx, flow, thread, pending, values, node)
                ask(key, {**prompt, "shown": shown, "place": place})


def has_changed(keys: Sequence[str]) -> Text:
    return _("What was answered has changed since: {keys}.", keys=join(keys, ", "))


@dataclass
class AskAgain:
    """An answer that doesn't fit its question's `response_schema`."""

    question: Question
    problem: Text

    def __call__(self, tx: Tx, thread: Thread) -> None:
        warning = _("The last answer didn't fit. {problem}", problem=self.problem)
        decision = {"outcome": warning, "again": warning}
        tx.update(tables.questions, {"id": self.question.id}, state="void", decision=decision)
        questions.note(tx, thread, "asked_again", _("The answer didn't fit"), words=self.problem)
        threads.wake(tx, thread)


@dataclass
class Incomplete:
    """The request lacks a field that its first node reads, and nothing can have taken effect yet."""

    field: str

    def __call__(self, tx: Tx, thread: Thread) -> None:
        details = _(
            "{field} is required. Send it again with {form}.", field=self.field, form=f"{self.field}=…"
        )
        if self.field == FILE and takes_file(tx.flows[thread.flow]):
            details = _(
                "A file is required. Send one with {command} as its caption.",
                command=plain(f"/{thread.flow}"),
            )
        questions.void_all(tx, thread, _("No longer needed"))
        threads.end(tx, thread, Completion("declined", details))


@dataclass
class Held:
    why: Text
    next_nodes: str

    def __call__(self, tx: Tx, thread: Thread) -> None:
        _set(tx, thread, state="waiting", note=self.why, position=self.next_nodes)
        if thread.note != self.why:
            questions.note(tx, thread, "held", _("Held: {why}", why=self.why))
            held = _("⏸ {thread} is on hold. {why}", thread=thread.id, why=self.why)
            outbox.tell(tx, [thread.requester_id], held, thread_id=thread.id)


@dataclass
class Failed:
    cause: Part
    node: str
    final: bool
    left_out: str = ""  # a field that the request lacks, and that its first node read

    def __call__(self, tx: Tx, thread: Thread) -> None:
        attempts = thread.attempts + 1
        what = _("{node} failed, attempt {attempt}", node=self.node, attempt=attempts)
        what = what if self.node else _("Could not go on")
        lack = _("The request didn't give {field}.", field=self.left_out) if self.left_out else None
        note = join([join([what, self.cause], ": "), lack])
        questions.note(tx, thread, "failed", what, words=self.cause)
        _set(tx, thread, attempts=attempts, note=note, delay_told=True)
        if not thread.delay_told:
            delayed = _(
                "⏳ {thread} is delayed. It isn't lost, so don't send it again: I'll tell you how it ends.",
                thread=thread.id,
            )
            ask_anew = _(
                "⏳ {thread} can't go on without {field}. Send {cancel}, and ask again with it.",
                thread=thread.id,
                field=self.left_out,
                cancel=f"/cancel {thread.id}",
            )
            outbox.tell(tx, [thread.requester_id], ask_anew if lack else delayed, thread_id=thread.id)
        if not self.final and attempts < attempt_limit(tx.settings, tx.config, thread):
            delay_s = tx.settings.retry_delay * 2 ** min(attempts - 1, 32) * random.uniform(1, 1.25)
            _set(tx, thread, state="retrying", due_at=tx.now + min(delay_s, HOUR_S))
            return
        _set(tx, thread, state="stuck")
        questions.note(tx, thread, "stuck", _("Stuck until an admin acts"))
        flow = tx.flows.get(thread.flow)
        advice, repairs = flow.repairs(tx, thread) if flow else (None, ())
        alarm = join([bold(_("🛑 {thread} is stuck", thread=thread.id)), thread.title, note, advice])
        buttons = [[threads.retry_button(thread)], *repairs]
        outbox.tell(tx, tx.people.admins, alarm, thread_id=thread.id, buttons=buttons)
