"""langgraph-checkpoint-postgres, with every value encrypted and every write fenced by the claim."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint, CheckpointTuple
from langgraph.checkpoint.postgres import PostgresSaver
from sqlalchemy import Engine

from bot.store.checkpoints import BOX, Checkpointer, SealingSerializer, Storage
from bot.store.transaction import ClaimLost, current_claim


class BoxingSaver(PostgresSaver):
    """The stock saver keeps bare strings and numbers as readable JSON, past the serializer."""

    def put(
        self, config: RunnableConfig, checkpoint: Checkpoint, *args: Any, **options: Any
    ) -> RunnableConfig:
        values = {
            name: {BOX: value} if isinstance(value, str | int | float) else value
            for name, value in checkpoint["channel_values"].items()
        }
        return super().put(config, {**checkpoint, "channel_values": values}, *args, **options)


class PostgresCheckpointer(Checkpointer):
    def __init__(self, database: Storage, pool: Engine) -> None:
        super().__init__(serde=SealingSerializer(database.vault))
        self.database, self._pool = database, pool

    @contextmanager
    def _saver(self, writing: RunnableConfig | None = None) -> Iterator[PostgresSaver]:
        pooled: Any = self._pool.raw_connection()
        try:
            if writing and (claim := current_claim.get()):
                # The row lock lasts until the commit, so the claim can't move in between.
                mine = "SELECT 1 FROM threads WHERE id = %s AND claim = %s FOR SHARE"
                thread_id = writing["configurable"]["thread_id"]
                if not pooled.driver_connection.execute(mine, (thread_id, claim)).rowcount:
                    raise ClaimLost(thread_id)
            yield BoxingSaver(pooled.driver_connection, serde=self.serde)
            pooled.commit()
        except psycopg.OperationalError:
            pooled.invalidate()
            raise
        finally:
            pooled.close()

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        with self._saver() as saver:
            return saver.get_tuple(config)

    def list(self, config: RunnableConfig | None, **options: Any) -> Iterator[CheckpointTuple]:
        with self._saver() as saver:
            return iter([*saver.list(config, **options)])

    def get_delta_channel_history(self, **options: Any) -> Any:
        with self._saver() as saver:
            return saver.get_delta_channel_history(**options)

    def put(self, config: RunnableConfig, *args: Any, **options: Any) -> RunnableConfig:
        with self._saver(writing=config) as saver:
            return saver.put(config, *args, **options)

    def put_writes(self, config: RunnableConfig, *args: Any, **options: Any) -> None:
        with self._saver(writing=config) as saver:
            saver.put_writes(config, *args, **options)
