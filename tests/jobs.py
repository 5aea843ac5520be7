"""Jobs for worker processes that misbehave when a file tells them to. It imports little, to start quickly."""

import os
import signal
import time
from pathlib import Path


def misbehave(data, *_rest):
    """`data` is an order and a file in which to note the process's id."""
    order, path = data.decode().split()
    with Path(path).open("a") as note:
        print(os.getpid(), file=note)
    if order == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if order == "eat":
        _eaten = b"x" * 300 * 10**6
    time.sleep(600)
