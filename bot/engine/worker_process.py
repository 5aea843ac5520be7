"""One process that calls functions for the bot, one at a time, and can be killed alone."""

import asyncio
import logging
import math
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from flows.bounds import Limits, out_of_memory

CHECK_S = 0.1
ORPHAN_GRACE_S = 10


class WorkerProcess:
    def __init__(self) -> None:
        spawn = multiprocessing.get_context("spawn")
        self._pipe, theirs = spawn.Pipe()
        self._process = spawn.Process(target=_serve, args=(theirs,), daemon=True)
        with theirs:
            self._process.start()
        # Its own, since hanging nodes can fill the default executor.
        self._thread = ThreadPoolExecutor(1, "worker-pipe")

    @property
    def alive(self) -> bool:
        return self._process.is_alive()

    async def call[T](self, job: Callable[[], T], limits: Limits) -> T | Exception:
        """What the job returned or raised. If this itself raises, the process must be killed."""
        started = time.monotonic()
        answer = asyncio.get_running_loop().run_in_executor(self._thread, self._exchange, job, limits.time_s)
        try:
            # Watched from outside: a parser can hold its interpreter's lock, or swallow a MemoryError.
            while not (await asyncio.wait([answer], timeout=CHECK_S))[0]:
                with suppress(psutil.NoSuchProcess):
                    memory = psutil.Process(self._process.pid).memory_info().rss
                    limits.check(time.monotonic() - started, memory)
        finally:
            answer.cancel()
        return answer.result()

    def _exchange[T](self, job: Callable[[], T], time_s: float) -> T | Exception:
        try:
            self._pipe.send((job, time_s))
            outcome: T | Exception = self._pipe.recv()
        except EOFError, OSError:
            self._process.join()
            if self._process.exitcode == -signal.SIGKILL:  # as the system does when memory runs out
                raise out_of_memory() from None
            raise ChildProcessError(f"a worker process ended with status {self._process.exitcode}") from None
        if isinstance(outcome, MemoryError):
            raise out_of_memory()
        return outcome

    def kill(self) -> None:
        self._process.kill()  # it only computes, so nothing is lost
        self._thread.shutdown(wait=False)


def _serve(pipe: Connection) -> None:
    threading.Thread(target=_follow_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(10)
    with suppress(OSError):  # when Linux runs out of memory, it should kill this process and not the bot
        Path("/proc/self/oom_score_adj").write_text("1000")
    # File parsers quote the text that they stumble over.
    logging.disable()
    warnings.simplefilter("ignore")
    with suppress(EOFError, BrokenPipeError):
        while True:
            pipe.send(_outcome(*pipe.recv()))


def _outcome(job: Callable[[], object], time_s: float) -> object:
    signal.alarm(math.ceil(time_s) + ORPHAN_GRACE_S)  # ends a job whose bot is no longer there to do so
    try:
        return job()
    except Exception as error:
        return error.with_traceback(None)  # whose frames hold the job's memory
    finally:
        signal.alarm(0)


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
