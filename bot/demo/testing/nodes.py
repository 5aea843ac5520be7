"""Runs a flow's nodes in the test's own process, where its mocks and its coverage reach them."""

import asyncio
import os
import socket
import struct
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from bot.config import Config
from bot.engine.custom import environment, imports
from bot.engine.nodes import wire
from bot.engine.nodes.child import Child, Link
from bot.engine.nodes.running import Stopped


class _Guest(Child):
    """Gives the bot no process id, so that nothing is measured or killed."""

    def run(self) -> None:
        self._ended = asyncio.Event()
        threading.Thread(target=self._work, name="nodes", daemon=True).start()
        with suppress(struct.error, OSError):  # the bot has hung up
            self._listen()

    def _work(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._ended.wait())

    def _drop_secrets(self) -> None:
        """The environment is the test's own."""

    def _end(self) -> None:
        for reply in [*self._link.calls.values()]:
            reply.set_exception(Stopped())
        self._loop.call_soon_threadsafe(self._ended.set)


class ThreadServer:
    """Stands in for the fork server."""

    def start(self) -> None:
        pass

    def fork(self) -> tuple[socket.socket, socket.socket]:
        ours, theirs = socket.socketpair()
        output, silent = socket.socketpair()
        silent.close()  # pytest itself captures what the nodes print and log
        threading.Thread(target=_serve, args=[theirs], name="link", daemon=True).start()
        return ours, output


def _serve(connection: socket.socket) -> None:
    with closing(Link(connection)) as link, suppress(struct.error):
        setup = link.receive()
        assert isinstance(setup, wire.Setup)
        _Guest(link, setup).run()


@contextmanager
def graphs_environment(config: Config) -> Iterator[None]:
    """It undoes only its own changes, since the test's `monkeypatch` may have undone others by then."""
    before, given = dict(os.environ), environment.for_graphs(config)
    environment.become(given)
    try:
        yield
    finally:
        for name in given.keys() - before.keys():
            os.environ.pop(name, None)
        os.environ.update({name: before[name] for name in before.keys() - given.keys()})


def by_module_names(config: Config) -> Config:
    """The bot runs a graph's file as a module of its own, which patches to `import shop` would miss."""
    flows = {}
    for name, flow in config.flows.items():
        where, _colon, variable = flow.graph.rpartition(":")
        module = where.endswith(".py") and _module_name((config.folder / where).resolve())
        flows[name] = flow.model_copy(update={"graph": f"{module}:{variable}"}) if module else flow
    return config.model_copy(update={"flows": flows})


def _module_name(path: Path) -> str | None:
    imports.add_folder(path.parent)
    for name, module in reversed([*sys.modules.items()]):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and file.endswith(path.name) and Path(file).resolve() == path:
            return name
    spec = find_spec(path.stem) if path.stem.isidentifier() else None
    return path.stem if spec and spec.origin and Path(spec.origin).resolve() == path else None
