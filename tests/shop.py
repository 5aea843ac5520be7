"""The outside world of the graphs in tests/graphs.py. A test module names this one in `pytest_plugins`.

Graphs run in processes of their own, so all that the shop knows is in files.

PYTEST_DONT_REWRITE, since a graph may have imported it first.
"""

import os
import pickle
import sys
import time
from collections.abc import MutableSet
from pathlib import Path

from flows.kit import idempotency_key

FOLDER = "SIGNOFF_TEST_SHOP"


def _file(name):
    return Path(os.environ[FOLDER], name)


def _append(name, value):
    with _file(name).open("ab", buffering=0) as file:
        file.write(pickle.dumps(value))


def _read(name):
    values = []
    with _file(name).open("a+b") as file:
        file.seek(0)
        while file.peek():
            values.append(pickle.load(file))
    return values


class Outages(MutableSet):
    def _now(self):
        return (_read("down") or [set()])[-1]

    def __contains__(self, what):
        return what in self._now()

    def __iter__(self):
        return iter(self._now())

    def __len__(self):
        return len(self._now())

    def add(self, what):
        _append("down", self._now() | {what})

    def discard(self, what):
        _append("down", self._now() - {what})


class Gate:
    def set(self):
        _file("gate").touch()

    def wait(self, timeout_s=60):
        deadline = time.monotonic() + timeout_s
        while not _file("gate").exists() and time.monotonic() < deadline:
            time.sleep(0.005)


class Shop:
    gate = Gate()

    def reset(self):
        for file in _file("").iterdir():
            file.unlink()

    @property
    def did(self):
        """Every call that went through, as (what, *details)."""
        return _read("did")

    @property
    def keys(self):
        """Of every charge, whatever came of it."""
        return _read("keys")

    @property
    def down(self):
        return Outages()

    @down.setter
    def down(self, names):
        _append("down", set(names))

    @property
    def price(self):
        return (_read("price") or [5])[-1]

    @price.setter
    def price(self, price):
        _append("price", price)

    def call(self, what, *details):
        if what in self.down:
            raise ConnectionError(f"{what} is down")
        _append("did", (what, *details))

    def note_key(self, *parts):
        _append("keys", idempotency_key(*parts))

    def charge(self, amount, *parts):
        self.note_key(*parts)
        self.call("charge", amount)

    def calls(self, what):
        return [call[1] if len(call) == 2 else call[1:] for call in self.did if call[0] == what]


SHOP = Shop()

if pytest := sys.modules.get("pytest"):  # a flow's process starts faster without it

    @pytest.fixture(autouse=True)  # a graph may call the shop where its test doesn't look
    def shop(tmp_path_factory):
        os.environ[FOLDER] = str(tmp_path_factory.mktemp("shop"))
        return SHOP
