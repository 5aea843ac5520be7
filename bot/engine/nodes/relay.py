"""Checkpoints for a flow's process, which doesn't open the database: the bot stores them."""

import asyncio
import copy
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, Self

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from bot.engine.langgraph_patches import VERBATIM
from bot.engine.nodes.wire import CheckpointCall, Packed
from bot.store.checkpoints import Checkpointer, pack
from flows.kit import SEED

PLACE = ("thread_id", "checkpoint_ns", "checkpoint_id")


def _place(config: RunnableConfig) -> RunnableConfig:
    """A running graph's config also holds functions and callbacks."""
    return {"configurable": {key: value for key, value in config["configurable"].items() if key in PLACE}}


def _saved(fields: Sequence[Any]) -> CheckpointTuple:
    saved = CheckpointTuple(*fields)
    return saved._replace(
        pending_writes=[(task, key, value) for task, key, value in saved.pending_writes or ()]
    )


class RelayCheckpointer(Checkpointer):
    _ask: Callable[[CheckpointCall, Packed], Packed]

    def __init__(self) -> None:
        super().__init__(serde=VERBATIM)
        self._thread = ThreadPoolExecutor(1, "checkpoints")

    def through(self, ask: Callable[[CheckpointCall, Packed], Packed]) -> Self:
        clone = copy.copy(self)
        clone._ask = ask
        return clone

    def sealing(self, plain: SerializerProtocol) -> SerializerProtocol:
        return plain  # the bot does it

    async def call[T](self, function: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, copy_context().run, function)

    def _relay(self, method: CheckpointCall, *args: object, **options: object) -> Any:
        return self.serde.loads_typed(self._ask(method, pack(self.serde, [args, options])))

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        fields = self._relay("get_tuple", _place(config))
        return _saved(fields) if fields else None

    def list(self, config: RunnableConfig | None, **options: Any) -> Iterator[CheckpointTuple]:
        if before := options.get("before"):
            options["before"] = _place(before)
        return map(_saved, self._relay("list", config and _place(config), **options))

    def get_delta_channel_history(self, *, config: RunnableConfig, channels: Sequence[str]) -> Any:
        return self._relay("get_delta_channel_history", config=_place(config), channels=[*channels])

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        # Metadata is stored in clear, and the rest of the config may hold the flow's `context`.
        seed = {SEED: config["configurable"].get(SEED)}
        metadata = get_checkpoint_metadata({**config, "configurable": seed}, metadata)
        saved: RunnableConfig = self._relay("put", _place(config), checkpoint, metadata, new_versions)
        return saved

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        self._relay("put_writes", _place(config), [*writes], task_id, task_path)


async def answer(checkpointer: Checkpointer, method: CheckpointCall, arguments: Packed) -> Packed:
    """The bot's end. `checkpointer` must leave objects as their bytes, as VERBATIM does."""
    args, options = VERBATIM.loads_typed(arguments)
    call = getattr(checkpointer, f"a{method}")(*args, **options)
    if method == "list":
        return VERBATIM.dumps_typed([[*saved] async for saved in call])
    result = await call
    return VERBATIM.dumps_typed([*result] if isinstance(result, CheckpointTuple) else result)
