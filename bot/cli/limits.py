"""Holds a local command to the time and memory that work on a file may take."""

import _thread
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from flows.bounds import Limits, OverLimit, out_of_memory

CHECK_S = 0.1
GRACE_S = 2


@contextmanager
def within_limits(limits: Limits) -> Iterator[None]:
    """Breaks the block off where the bot would kill a file's process."""
    import psutil

    started, done = time.monotonic(), threading.Event()
    passed: list[OverLimit] = []

    def watch() -> None:
        try:
            while not done.wait(CHECK_S):
                limits.check(time.monotonic() - started, psutil.Process().memory_info().rss)
        except OverLimit as refusal:
            passed.append(refusal)
            _thread.interrupt_main(signal.SIGABRT)
            if not done.wait(GRACE_S):  # it is deep in a C library, which hears no interrupt
                print(f"signoff: {refusal}", file=sys.stderr, flush=True)
                os._exit(1)

    # No parser swallows a KeyboardInterrupt. SIGINT itself is ignored in a shell's background job.
    former = signal.signal(signal.SIGABRT, signal.default_int_handler)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        try:
            yield
        finally:
            done.set()
            watcher.join()
    except MemoryError:
        raise out_of_memory() from None
    except KeyboardInterrupt:
        if not passed:
            raise
    finally:
        signal.signal(signal.SIGABRT, former)
    if passed:
        raise passed[0]
