"""The one way a thread moves: read its checkpoint and its decisions, and do what is next.

A new request, a tap, a retry and a restart all come through here, so it is safe to call at any time.
"""

import asyncio
import logging
import random
from collections.abc import Sequence
from dataclasses import replace

from langgraph.types import StateSnapshot

from bot.engine import position, threads
from bot.engine.core import Flow, Run
from bot.engine.custom import surroundings
from bot.engine.custom.inputs import fields_of
from bot.engine.node_threads import calls_returned, node_calls
from bot.engine.nodes.pool import Pool
from bot.engine.nodes.process import Died, Displaced, GraphFailed
from bot.engine.nodes.running import GraphOverLimit, Stopped, is_hopeless
from bot.engine.run import outcomes
from bot.engine.run.invoking import Invoker
from bot.engine.run.outcomes import Outcome
from bot.engine.travel import plans
from bot.engine.values import clip, visible
from bot.store.database import Unavailable
from bot.store.tables import Question, Thread
from bot.store.transaction import ClaimLost, current_claim
from flows.kit import Hold, Stuck
from flows.text import Part, Reader, Refusal, _

log = logging.getLogger(__name__)
ERROR_LIMIT = 500
# A built-in flow's nodes are safe to repeat, so a low RETRY_LIMIT and a few restarts mustn't stop a payment.
BUILT_IN_CUT_OFFS = 10
STAGGER_S = 1


async def advance(pool: Pool, run: Run, asked: Sequence[Question]) -> None:
    """Takes a claimed thread as far as it can go, and lets go of it."""
    current_claim.set(run.claim)
    node_calls.set(set())
    try:
        try:
            await _release(run, await _attempt(pool, run, asked))
        except ClaimLost:
            raise
        except Exception as error:  # such as a payload that makes no card, which no retry would mend
            log.warning("%s: could not be settled", run.thread.id, exc_info=error)
            await _release(run, outcomes.Failed(await _cause(run, error), "", final=True))
    except ClaimLost:
        log.info("%s: taken over by another run", run.thread.id)


async def _release(run: Run, outcome: Outcome) -> None:
    await run.write(lambda tx, thread: outcomes.release(tx, thread, outcome))


async def _attempt(pool: Pool, run: Run, asked: Sequence[Question]) -> Outcome:
    try:
        if run.thread.was_cut_off:
            await _count_after_cut_off(run)
        try:
            return await _run_graph(pool, run, asked)
        except Displaced:
            return await _run_graph(pool, replace(run, thread=await run.current(), alone=True), asked)
    except Stopped:
        await calls_returned()
        return threads.wake  # in case it is too late to stop
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        await calls_returned()  # so that the next attempt can't run beside a node of this one
        if isinstance(error, ClaimLost):
            raise
        if isinstance(error, Unavailable):
            await asyncio.sleep(0.5)  # our own storage failed, which is no attempt of the node's
            return threads.wake
        return await _failure(run, error)


async def _count_after_cut_off(run: Run) -> None:
    """Its last attempt vanished with the bot, perhaps because it killed the bot."""
    thread, flow = run.thread, run.engine.flows.get(run.thread.flow)
    limit = outcomes.attempt_limit(run.engine.settings, run.engine.config, thread)
    limit = limit if flow and flow.is_custom else max(limit, BUILT_IN_CUT_OFFS)
    if thread.attempts >= limit:
        raise GraphOverLimit(
            _("The bot stopped while it ran, and its limit of attempts is {limit}.", limit=limit)
        )
    if thread.attempts > 1:  # if all began at once, the innocent would be cut off as often as the guilty
        await asyncio.sleep(random.uniform(0, STAGGER_S))
    await run.write(lambda tx, current: outcomes.count_attempt(tx, thread))


async def _run_graph(pool: Pool, run: Run, asked: Sequence[Question]) -> Outcome:
    thread = run.thread
    if not (flow := run.engine.flows.get(thread.flow)):
        raise Stuck(_("Its flow {flow} is no longer in signoff.toml.", flow=thread.flow))
    if thread.travel:
        # A flow that restarts has already changed its own records, so it is too late to drop its replay.
        if (thread.stop and not flow.restarts) or not plans.allowed(thread.travel, asked):
            return outcomes.still_waiting
        thread = await plans.carry_out(run, flow, thread.travel)
    if flow.is_custom:
        await surroundings.introduce(run.engine, thread)
    if thread.stop:
        raise Stopped
    return await Invoker(pool, replace(run, thread=thread), flow, thread, asked).until_people_are_needed()


async def _failure(run: Run, error: BaseException) -> Outcome:
    thread, flow, state = run.thread, run.engine.flows.get(run.thread.flow), None
    if isinstance(error, GraphOverLimit | Died):
        # Its state isn't read: that runs the reducers, which may be what hung or crashed.
        log.warning("%s: %s", thread.id, Reader().show(error.text))
        return outcomes.Failed(error.text, error.nodes, final=isinstance(error, GraphOverLimit))
    try:
        state = await position.latest(flow, thread) if flow else None
    except Exception:
        log.exception("%s: its checkpoint can't be read", thread.id)
    if isinstance(error, Hold):  # only a built-in flow's, since nothing would wake a custom one
        return outcomes.Held(error.text, position.next_nodes(flow.graph, state) if flow and state else "")
    nodes = ", ".join(position.failed(state)) if state else ""
    trace = not isinstance(error, Refusal | GraphFailed) and error  # a flow's process logs its own
    log.warning("%s: failed at %s", thread.id, nodes or "its start", exc_info=trace)
    if not isinstance(error, GraphFailed):
        return outcomes.Failed(await _cause(run, error), nodes, final=is_hopeless(error))
    field = _left_out(error.failure.missing_key, flow, state, thread) if flow and state else ""
    if field and error.failure.harmless and not (thread.attempts or thread.delay_told or run.alone):
        return outcomes.Incomplete(field)
    return outcomes.Failed(await _cause(run, error), nodes, error.failure.kind == "hopeless", field)


def _left_out(key: str, flow: Flow, state: StateSnapshot, thread: Thread) -> str:
    """The key that a first node missed. A TypedDict state doesn't say which keys its input must have."""
    is_new = position.step_of(state) <= 0 and not (thread.position or thread.branch or thread.travel)
    return key if is_new and key in fields_of(flow) and key not in thread.given else ""


async def _cause(run: Run, error: BaseException) -> Part:
    if isinstance(error, Refusal):
        return error.text
    try:
        cause = error.failure.cause if isinstance(error, GraphFailed) else f"{type(error).__name__}: {error}"
        words = Reader().show(cause)
        masked = await run.engine.masker.error(visible(words[: 4 * ERROR_LIMIT]).removesuffix(": "))
        shown = clip(masked, ERROR_LIMIT)
        return cause if shown == words else shown  # our own words can then still be translated
    except Exception:  # the failure must be recorded, with or without its words
        return type(error).__name__
