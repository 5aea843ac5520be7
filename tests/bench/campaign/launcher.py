"""Runs `signoff run` in a forked process, with a movable clock and points to die at.

The fork server imports this module, and with it all that is slow to load.
"""

import asyncio
import gc
import importlib
import logging
import multiprocessing
import os
import resource
import socket
import sys
import threading
import time
from datetime import datetime

real_time_ns = time.time_ns
clock_shift_s = None


def shifted_time_ns():
    return real_time_ns() + int(1e9 * clock_shift_s.value if clock_shift_s else 0)


class ShiftedDatetime(datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.fromtimestamp(time.time(), tz)


def load():
    # First, since the bot takes `time.time` as a default argument.
    time.time_ns, time.time = shifted_time_ns, lambda: shifted_time_ns() / 1e9
    for name in ("bot.app", "bot.cli", "sqlalchemy.dialects.sqlite", f"{__package__}.points"):
        importlib.import_module(name)
    importlib.import_module("bot.engine.nodes.child")
    if os.environ.get("SIGNOFF_TEST_POSTGRES"):
        for name in ("bot.store.postgres_checkpoints", "sqlalchemy.dialects.postgresql"):
            importlib.import_module(name)
    for name in ("schedulers.base", "triggers.interval", "executors.base"):
        importlib.import_module(f"apscheduler.{name}").datetime = ShiftedDatetime
    importlib.import_module("bot.engine.sweeps").datetime = ShiftedDatetime

    from flows.payment.accounts import bank_name
    from flows.pseudonymize import document, spans

    bank_name("GB29NWBK60161331926819")
    document.find(b"Jan Kowalski, PESEL 44051401359, case 1", "", spans.Rules())
    gc.freeze()
    if threading.active_count() > 1:
        raise RuntimeError("a process with threads can't be forked safely")


def _die_with_the_campaign():
    multiprocessing.parent_process().join()
    os._exit(1)


def _fork_the_flows_server():
    """The bot would start a new interpreter for it, whose imports take longer than most lives last."""
    from bot.engine.nodes import child, forks

    ours, theirs = socket.socketpair()
    if not os.fork():
        ours.close()
        forks.serve(theirs, child.live)
    theirs.close()
    forks.SERVER.start = lambda: ours


def launch(plan):
    import bot.cli
    from bot.engine.processes import Processes
    from tests.bench.campaign import points, safeguards

    global clock_shift_s
    clock_shift_s = plan.clock_shift_s
    os.chdir(plan.folder)
    os.environ.clear()
    os.environ.update(plan.environment)
    with open("signoff.log", "ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    _fork_the_flows_server()
    threading.Thread(target=_die_with_the_campaign, daemon=True).start()
    resource.setrlimit(resource.RLIMIT_FSIZE, (plan.file_limit, resource.RLIM_INFINITY))
    logging.Formatter.converter = lambda *_: time.localtime(real_time_ns() / 1e9)

    def note_start(record):
        if "is running" in record.msg:
            plan.reports.send(("up", None))
        return True

    logging.getLogger("bot.app").addFilter(note_start)
    if not plan.uses_pool:
        # The pool's processes take longer to load their dictionaries than most lives last.
        Processes.run = lambda _self, function, *args, **_lane: asyncio.to_thread(function, *args)
    if plan.without:
        safeguards.REMOVALS[plan.without]()
    points.install(plan)
    sys.argv = ["signoff", "run"]
    bot.cli.main()


load()
