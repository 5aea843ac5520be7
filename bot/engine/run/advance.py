"""The one way a thread moves: read its checkpoint and its decisions, and do what is next.

A new request, a tap, a retry and a restart all come through here, so it is safe to call at any time.
"""

import asyncio
import logging
from collections.abc import Sequence

from langgraph.errors import GraphRecursionError
from langgraph.graph import START
from langgraph.types import StateSnapshot

from bot.engine import position, threads
from bot.engine.core import Run
from bot.engine.custom.inputs import fields_of
from bot.engine.node_threads import calls_returned, node_calls
from bot.engine.run import outcomes
from bot.engine.run.invoking import Invoker
from bot.engine.run.outcomes import Outcome
from bot.engine.travel import plans
from bot.engine.values import clip, visible
from bot.store.checkpoints import Unstorable
from bot.store.database import Unavailable
from bot.store.tables import Question, Thread
from bot.store.transaction import ClaimLost, current_claim
from flows.kit import Hold, Stuck
from flows.text import Part, Refusal, _

log = logging.getLogger(__name__)
ERROR_LIMIT = 500
# A retry would only repeat the nodes' effects, and fail in the same way.
HOPELESS = (Stuck, Unstorable, GraphRecursionError)


async def advance(run: Run, asked: Sequence[Question]) -> None:
    """Takes a claimed thread as far as it can go, and lets go of it."""
    current_claim.set(run.claim)
    node_calls.set(set())
    try:
        try:
            await _release(run, await _attempt(run, asked))
        except ClaimLost:
            raise
        except Exception as error:  # such as a payload that makes no card, which no retry would mend
            log.warning("%s: could not be settled", run.thread.id, exc_info=error)
            await _release(run, outcomes.Failed(await _cause(run, error), "", final=True))
    except ClaimLost:
        log.info("%s: taken over by another worker", run.thread.id)


async def _release(run: Run, outcome: Outcome) -> None:
    await run.write(lambda tx, thread: outcomes.release(tx, thread, outcome))


async def _attempt(run: Run, asked: Sequence[Question]) -> Outcome:
    try:
        return await _run_graph(run, asked)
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


async def _run_graph(run: Run, asked: Sequence[Question]) -> Outcome:
    thread = run.thread
    if not (flow := run.engine.flows.get(thread.flow)):
        raise Stuck(_("Its flow {flow} is no longer in signoff.toml.", flow=thread.flow))
    if thread.travel:
        # A flow that restarts has already changed its own records, so it is too late to drop its replay.
        if (thread.stop and not flow.restarts) or not plans.allowed(thread.travel, asked):
            return outcomes.still_waiting
        thread = await plans.carry_out(run, flow, thread.travel)
    return await Invoker(run, flow, thread, asked).until_people_are_needed()


async def _failure(run: Run, error: BaseException) -> Outcome:
    flow, state = run.engine.flows.get(run.thread.flow), None
    try:
        state = await position.latest(flow, run.thread) if flow else None
    except Exception:
        log.exception("%s: its checkpoint can't be read", run.thread.id)
    if isinstance(error, Hold):
        return outcomes.Held(error.text, position.next_nodes(flow.graph, state) if flow and state else "")
    if flow and state and (field := _left_out(error, state, run.thread)) in fields_of(flow):
        return outcomes.Incomplete(field)
    nodes = ", ".join(position.failed(state)) if state else ""
    log.warning(
        "%s: failed at %s",
        run.thread.id,
        nodes or "its start",
        exc_info=not isinstance(error, Refusal) and error,
    )
    return outcomes.Failed(await _cause(run, error), nodes, final=isinstance(error, HOPELESS))


def _left_out(error: BaseException, state: StateSnapshot, thread: Thread) -> str:
    """The key that a first node missed. A TypedDict state doesn't say which keys its input must have."""
    first = position.step_of(state) == 0 or START in state.next
    key = str(error.args[0]) if isinstance(error, KeyError) and error.args else ""
    return key if first and key not in thread.given else ""


async def _cause(run: Run, error: BaseException) -> Part:
    if isinstance(error, Refusal):
        return error.text
    try:
        message = visible(f"{type(error).__name__}: {error}"[: 4 * ERROR_LIMIT]).removesuffix(": ")
        return clip(await run.engine.masker.error(message), ERROR_LIMIT)
    except Exception:  # the failure must be recorded, with or without its words
        return type(error).__name__
