"""The fork server. It has LangGraph imported and no threads, so a flow's process starts in milliseconds.

It also kills those processes when the bot dies: one whose node spins couldn't notice that by itself.
"""

import gc
import os
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

# The bot's own import path, so that a user's `bot.py` in the working folder isn't taken for ours.
PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; import {}; bot.engine.nodes.child.main()"
IF_USED = ("langchain.agents",)  # slow to import, and safe to fork

type Work = Callable[[socket.socket, socket.socket], None]


class ForkServer:
    """The bot's end."""

    def __init__(self) -> None:
        self._requests: socket.socket | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> socket.socket:
        if not self._requests or not self._process or self._process.poll() is not None:
            self._requests, theirs = socket.socketpair()
            with theirs:  # in a session of its own, Ctrl-C reaches only the bot, which lets steps finish
                modules = ["bot.engine.nodes.child", *(name for name in IF_USED if name in sys.modules)]
                command = [sys.executable, "-c", PROGRAM.format(", ".join(modules)), *sys.path]
                self._process = subprocess.Popen(command, stdin=theirs.fileno(), start_new_session=True)
        return self._requests

    def fork(self) -> tuple[socket.socket, socket.socket]:
        """Returns a connection to the new process, and one for its output."""
        ours, theirs = socket.socketpair()
        output, their_output = socket.socketpair()
        with theirs, their_output:
            socket.send_fds(self.start(), [b"+"], [theirs.fileno(), their_output.fileno()])
        return ours, output


SERVER = ForkServer()


def kill(pid: int) -> None:
    """With whatever programs its nodes have started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def serve(requests: socket.socket, work: Work) -> NoReturn:
    children: set[int] = set()

    def reap(*_signal: object) -> None:
        for pid in [*children]:
            with suppress(ChildProcessError):
                if os.waitpid(pid, os.WNOHANG)[0]:
                    children.discard(pid)
                    kill(pid)

    signal.signal(signal.SIGCHLD, reap)
    gc.freeze()  # or a collection in a child would copy every page
    try:
        while descriptors := socket.recv_fds(requests, 1, 2)[1]:
            with (
                socket.socket(fileno=descriptors[0]) as connection,
                socket.socket(fileno=descriptors[1]) as output,
            ):
                if not (pid := os.fork()):
                    requests.close()
                    _be_child(connection, output, work)
            children.add(pid)
            reap()
    finally:
        for pid in [*children]:
            kill(pid)
    os._exit(0)


def _be_child(connection: socket.socket, output: socket.socket, work: Work) -> None:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.setsid()
        connection.set_inheritable(False)
        work(connection, output)
    except BaseException as error:
        traceback.print_tb(error.__traceback__)  # without its text, which may quote anything
    finally:
        os._exit(1)
