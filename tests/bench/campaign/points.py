"""The commit points: just before and just after each thing that the bot makes lasting or tells the world.

They are found as the bot runs, so a new transaction or node becomes a point without being listed here.
"""

import os
import random
import signal
import threading
from contextlib import suppress
from functools import partial, wraps

from sqlalchemy import Engine, event

from bot.chat.client import _Request
from bot.store.checkpoints import Checkpointer
from bot.store.database import Database
from flows.payment.rails.http import HttpRail

# The variables in which a wrapper holds the function that does the work.
WRAPPED = ("work", "outcome", "effect", "handler")
EAGERNESS = 0.1  # the chance of dying at a point without kills, once armed


def install(plan):
    chance, known = random.Random(plan.seed), set(plan.kills_at)

    def reach(point):
        kills = plan.kills_at[point]
        if (
            (plan.fatal and point.startswith(plan.fatal))
            or (plan.hunts and not kills)
            or (plan.armed.value and chance.random() < EAGERNESS / (1 + kills) ** 2)
        ):
            plan.reports.send(("died", point))
            with suppress(OSError):  # the disk may be full
                os.write(2, f"killed {point}\n".encode())
            os.kill(os.getpid(), signal.SIGKILL)
        if point not in known:
            known.add(point)
            plan.reports.send(("passed", point))

    _around_transactions(reach)
    _around(reach, Checkpointer, "aput", _checkpoint)
    _around(reach, Checkpointer, "aput_writes", _node_result)
    _around(reach, HttpRail, "_post", lambda *_: "provider call")
    _around(reach, _Request, "do_request", _telegram_call)


def _around(reach, owner, method, name_of):
    original = getattr(owner, method)

    @wraps(original)  # LangGraph reads the signature
    async def wrapped(self, *args, **options):
        name = name_of(*args, **options)
        reach(f"before {name}")
        result = await original(self, *args, **options)
        reach(f"after {name}")
        return result

    setattr(owner, method, wrapped)


def _flow(config):
    return config["configurable"]["thread_id"].partition("-")[0]


def _checkpoint(config, checkpoint, metadata, *_):
    channels = checkpoint.get("updated_channels") or ()
    nodes = [name.removeprefix("branch:to:") for name in channels if name.startswith("branch:to:")]
    place = "input" if metadata["source"] == "input" else "+".join(sorted(nodes)) or "end"
    return f"checkpoint {_flow(config)}: {place}"


def _node_result(config, writes, _task_id, task_path=""):
    special = {channel for channel, _value in writes} & {"__interrupt__", "__error__", "__resume__"}
    node = task_path.rpartition(" ")[2].strip("_")
    return " ".join(filter(None, [f"writes {_flow(config)}:", node, *sorted(s.strip("_") for s in special)]))


def _telegram_call(url, *_, **__):
    return "Telegram " + ("download" if "/file/" in url else url.rpartition("/")[2])


def _around_transactions(reach):
    transact, current = Database.transact, threading.local()

    @event.listens_for(Engine, "after_cursor_execute")
    def note_change(_connection, cursor, statement, *_):
        if statement.startswith(("INSERT", "UPDATE", "DELETE")) and cursor.rowcount:
            current.changed = True

    def wrapped(self, work, *args, **options):
        def up_to_commit(tx):
            result = work(tx)
            if current.changed:
                reach(f"before commit {_name(work)}")
            return result

        current.changed = False
        result = transact(self, up_to_commit, *args, **options)
        if current.changed:
            reach(f"after commit {_name(work)}")
        return result

    Database.transact = wrapped


def _name(work):
    """Of the innermost function, such as `rails.HttpRail._begin`."""
    if isinstance(work, partial):
        return _name(next(filter(callable, work.args), work.func))
    if not (code := getattr(work, "__code__", None)):
        work = type(work)
    else:
        for variable, cell in zip(code.co_freevars, work.__closure__ or (), strict=True):
            if variable in WRAPPED and callable(cell.cell_contents):
                return _name(cell.cell_contents)
    name = work.__qualname__.replace(".<locals>", "").replace(".<lambda>", f":{code and code.co_firstlineno}")
    return f"{work.__module__.rpartition('.')[2]}.{name}"
