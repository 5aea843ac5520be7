"""What the bot and a flow's process say to each other. Each message is a pickle, after its length."""

import pickle
import struct
from typing import Literal, NamedTuple

from langchain_core.runnables import RunnableConfig

from bot.config import Config
from bot.engine.custom.binding import Watch
from bot.engine.custom.memory import Find, Get, Kept, Put
from bot.engine.nodes.running import Given
from flows.kit import People
from flows.text import Part

LENGTH = struct.Struct("!Q")
BEAT_S = 0.2

# In a checkpoint's format, so that the bot can store a state without building the user's objects.
type Packed = tuple[str, bytes]
type CheckpointCall = Literal["get_tuple", "list", "put", "put_writes", "get_delta_channel_history"]

type Answer = Packed | list[Kept] | None


def frame(message: object) -> bytes:
    data = pickle.dumps(message)
    return LENGTH.pack(len(data)) + data


# From the bot


class Setup(NamedTuple):
    flow: str
    outline: set[str]  # of the graph that the bot loaded
    config: Config
    folder: str
    path: list[str]
    environment: dict[str, str]


class Invoke(NamedTuple):
    job: int
    config: RunnableConfig
    given: Given
    watch: Watch
    people: People


class Reply(NamedTuple):
    call: int
    result: Answer = None
    refused: bool = False  # the bot knows why


# From the flow's process


class Born(NamedTuple):
    pid: int


class Beat(NamedTuple):
    """Its event loop isn't blocked."""

    at: float  # by time.monotonic(), which processes share


class NodeBegins(NamedTuple):
    job: int
    call: int
    node: str


class NodeEnded(NamedTuple):
    job: int
    node: str


class Store(NamedTuple):
    job: int
    call: int
    method: CheckpointCall
    arguments: Packed


class Remember(NamedTuple):
    """A call of the graph's store."""

    job: int
    call: int
    request: Get | Find | Put


class Failure(NamedTuple):
    """An exception as data: its class may be the user's own, which no pickle is sure to carry."""

    kind: Literal["passing", "hopeless", "limit"]
    cause: Part
    missing_key: str = ""
    harmless: bool = False  # no node can have had an effect in this run
    nodes: str = ""


class Done(NamedTuple):
    job: int
    result: Watch | Failure


type Report = Born | Beat | NodeBegins | NodeEnded | Store | Remember | Done
