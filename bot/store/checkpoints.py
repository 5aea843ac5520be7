"""LangGraph's checkpointers, encrypted and run on the database's threads."""

import copy
import secrets
import sqlite3
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, Self

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

from bot.store.vault import Vault

BOX = "__signoff_boxed__"


class Unstorable(TypeError):
    """A value that no checkpoint can hold."""


class Storage(Protocol):
    """What a checkpointer needs from its database."""

    vault: Vault

    async def call[T](self, function: Callable[[], T]) -> T: ...


def pack(serializer: SerializerProtocol, value: object) -> tuple[str, bytes]:
    try:
        return serializer.dumps_typed(value)
    except Exception as error:
        raise Unstorable(error) from error


class SealingSerializer:
    """Unlike LangGraph's EncryptedSerializer, this refuses a row that isn't encrypted."""

    def __init__(self, vault: Vault, plain: SerializerProtocol | None = None) -> None:
        self._vault = vault
        self._plain = plain or JsonPlusSerializer(allowed_msgpack_modules=None)

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        kind, data = pack(self._plain, obj)
        return kind, self._vault.seal(data)

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        value = self._plain.loads_typed((data[0], self._vault.open(data[1])))
        return value[BOX] if type(value) is dict and BOX in value else value


class Checkpointer(BaseCheckpointSaver[str]):
    """Gives a synchronous saver its asynchronous half."""

    database: Storage
    _allowed: frozenset[tuple[str, ...]] | None = frozenset()  # None where the serializer decides

    def with_serializer(self, plain: SerializerProtocol) -> Self:
        clone = copy.copy(self)
        clone._allowed, clone.serde = None, self.sealing(plain)
        return clone

    def with_allowlist(self, extra_allowlist: Collection[tuple[str, ...]]) -> Self:
        if self._allowed is None or self._allowed.issuperset(extra_allowlist):
            return self
        clone = copy.copy(self)
        clone._allowed = self._allowed.union(extra_allowlist)
        clone.serde = self.sealing(JsonPlusSerializer(allowed_msgpack_modules=clone._allowed))
        return clone

    def sealing(self, plain: SerializerProtocol) -> SerializerProtocol:
        return SealingSerializer(self.database.vault, plain)

    async def call[T](self, function: Callable[[], T]) -> T:
        return await self.database.call(function)

    def get_next_version(self, current: str | None, channel: None) -> str:
        """A third as long as LangGraph's, of which a checkpoint holds dozens. Branches differ by the tail."""
        return f"{int((current or '0').partition('.')[0]) + 1:08}.{secrets.token_urlsafe(6)}"

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await self.call(lambda: self.get_tuple(config))

    async def alist(self, config: RunnableConfig | None, **options: Any) -> AsyncIterator[CheckpointTuple]:
        for saved in await self.call(lambda: [*self.list(config, **options)]):
            yield saved

    async def aput(self, *args: Any, **options: Any) -> RunnableConfig:
        return await self.call(lambda: self.put(*args, **options))

    async def aput_writes(
        self, config: RunnableConfig, writes: Any, task_id: str, task_path: str = ""
    ) -> None:
        await self.call(lambda: self.put_writes(config, writes, task_id, task_path))

    async def aget_delta_channel_history(self, **options: Any) -> Any:
        return await self.call(lambda: self.get_delta_channel_history(**options))


class SqliteCheckpointer(Checkpointer, SqliteSaver):
    def __init__(self, database: Storage, connection: sqlite3.Connection) -> None:
        SqliteSaver.__init__(self, connection, serde=SealingSerializer(database.vault))
        self.database = database
        self.setup()

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        # The stock version commits even after an error, and keeps the write lock if that fails too.
        with self.lock, self.conn:
            yield self.conn.cursor()
