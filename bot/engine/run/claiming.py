"""Claims due threads and advances each in a task of its own."""

import asyncio
import logging
import secrets
from collections import Counter
from contextlib import suppress
from functools import partial

from sqlalchemy import bindparam, select, update

from bot.engine import threads as thread_life
from bot.engine.core import Engine, Run, Tx
from bot.engine.nodes.pool import Pool
from bot.engine.position import missing_node
from bot.engine.run import outcomes
from bot.engine.run.advance import advance
from bot.store.database import Unavailable
from bot.store.tables import CUT_OFF, Question, Thread, questions, threads
from bot.store.transaction import RUN_BITS

log = logging.getLogger(__name__)

RUNS_PER_FLOW = 100  # so that one slow flow can't take every place
CLAIM_BATCH = 10  # small, so that several workers share a burst
STOP_GRACE_S = 4

_DUE = (
    select(threads)
    .where(threads.c.due_at <= bindparam("now"), threads.c.claim.is_(None))
    .order_by(threads.c.due_at, threads.c.number)
    .limit(CLAIM_BATCH)
    .with_for_update(skip_locked=True)
)


class Claimer:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._pool = Pool(engine)
        self._runs: dict[asyncio.Task[None], Run] = {}
        self._wakeup = engine.database.wakeups["runner"]
        self._may_have_strays = False  # claims in the database that no task here is working on

    async def run(self) -> None:
        self._wakeup.set()
        try:
            while await self._wakeup.wait():
                self._wakeup.clear()
                if worker_id := self._engine.database.worker_id:
                    await self._start_due(worker_id)
        finally:
            await self._stop()
            await self._pool.close()

    async def _start_due(self, worker_id: int) -> None:
        runs = list(self._runs.values())
        strays, self._may_have_strays = self._may_have_strays, False
        try:
            claimed = await self._engine.write(partial(_claim, worker_id, runs, strays))
        except Unavailable:
            self._may_have_strays = True  # the claim may have committed all the same
            await asyncio.sleep(0.5)
            self._wakeup.set()
            return
        for thread, claim, asked in claimed:
            run = Run(self._engine, thread, claim)
            task = asyncio.create_task(advance(self._pool, run, asked))
            self._runs[task] = run
            task.add_done_callback(self._finished)
        if len(claimed) == CLAIM_BATCH:
            self._wakeup.set()

    def _finished(self, task: asyncio.Task[None]) -> None:
        crowded = len(self._runs) >= RUNS_PER_FLOW
        run = self._runs.pop(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("%s: could not be advanced", run.thread.id, exc_info=error)
            self._may_have_strays = True  # the next sweep tries again
        elif crowded or _worker(run) != self._engine.database.worker_id:
            self._wakeup.set()

    async def _stop(self) -> None:
        """Lets short steps finish. The rest go on from their checkpoints at the next start."""
        if self._runs:
            _finished, unfinished = await asyncio.wait(self._runs, timeout=STOP_GRACE_S)
            claims = [self._runs[task].claim for task in unfinished]
            for task in unfinished:
                task.cancel()
            if unfinished:
                await asyncio.wait(unfinished, timeout=1)
                with suppress(Unavailable, TimeoutError):
                    await asyncio.wait_for(self._engine.write(partial(_uncount, claims)), 1)


def _worker(run: Run) -> int:
    return run.claim >> RUN_BITS


def _uncount(claims: list[int], tx: Tx) -> None:
    """An orderly stop is no fault of the threads that it cuts off."""
    cut_off = update(threads).where(threads.c.claim.in_(claims), threads.c.attempts > 0)
    tx.execute(cut_off.values(attempts=threads.c.attempts - 1))


def _claim(worker_id: int, runs: list[Run], strays: bool, tx: Tx) -> list[tuple[Thread, int, list[Question]]]:
    if strays:
        mine = threads.c.claim.between(worker_id << RUN_BITS, ((worker_id + 1) << RUN_BITS) - 1)
        stray = threads.c.claim.not_in([run.claim for run in runs])
        tx.execute(update(threads).where(mine, stray).values(CUT_OFF))
    due = _DUE
    if full := [
        flow for flow, count in Counter(run.thread.flow for run in runs).items() if count >= RUNS_PER_FLOW
    ]:
        due = due.where(threads.c.flow.not_in(full))
    if lost := [run.thread.id for run in runs if _worker(run) != worker_id]:
        due = due.where(threads.c.id.not_in(lost))  # their nodes are still running here
    claimed = []
    for thread in tx.select(threads, due, now=tx.now):
        claim = worker_id << RUN_BITS | secrets.randbits(RUN_BITS)
        tx.update(threads, {"id": thread.id}, claim=claim, due_at=None, state="running", at_rest=False)
        if not thread.was_cut_off:  # `advance` first decides whether that may begin again
            outcomes.count_attempt(tx, thread)
        claimed.append((thread, claim, tx.find(questions, thread_id=thread.id)))
    return claimed


def wake_threads_of_changed_graphs(tx: Tx) -> None:
    """A waiting thread whose node or flow is gone would never be looked at. Woken, it gets stuck."""
    # Under 0.1.0, a custom flow's `Hold` left its thread waiting with a note, and no way on.
    held = select(threads).where(threads.c.state == "waiting", threads.c.note.is_not(None))
    for thread in tx.select(threads, held.where(threads.c.flow.in_(tx.config.flows))):
        thread_life.wake(tx, thread)
    places = select(threads.c.flow, threads.c.position).where(threads.c.state == "waiting").distinct()
    for name, nodes in tx.rows(places):
        if not (flow := tx.flows.get(name)) or missing_node(flow.graph, nodes):
            for thread in tx.find(threads, state="waiting", flow=name, position=nodes):
                thread_life.wake(tx, thread)
