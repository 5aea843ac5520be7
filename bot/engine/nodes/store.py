"""The store that a graph gets in its flow's process. The bot keeps the items."""

import asyncio
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.store.base import BaseStore, GetOp, Op, PutOp, Result, SearchItem, SearchOp
from langgraph.store.memory import InMemoryStore

from bot.engine.custom.memory import Find, Get, Kept, Put
from bot.store.checkpoints import pack

type Ask = Callable[[Get | Find | Put], list[Kept]]


def _words(value: object) -> set[str]:
    if isinstance(value, dict | list):
        return set().union(*map(_words, value.values() if isinstance(value, dict) else value))
    return set(re.findall(r"\w+", str(value).casefold()))


class RelayStore(BaseStore):
    """Filters and namespace patterns are left to an InMemoryStore, so they mean what LangGraph says."""

    def __init__(self, ask: Ask, serde: SerializerProtocol) -> None:
        self._ask, self._serde = ask, serde

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._do(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    def _do(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            return next(map(self._item, self._ask(Get(tuple(op.namespace), op.key))), None)
        if isinstance(op, PutOp):
            value = None if op.value is None else pack(self._serde, dict(op.value))
            self._ask(Put(tuple(op.namespace), op.key, value))
            return None
        if isinstance(op, SearchOp):
            return self._search(op)
        scratch = InMemoryStore()
        scratch.batch(PutOp(kept.namespace, "", {}) for kept in self._ask(Find((), None)))
        return scratch.batch([op])[0]

    def _search(self, op: SearchOp) -> list[SearchItem]:
        end = op.offset + op.limit
        wanted = Find(tuple(op.namespace_prefix), None if op.filter or op.query else max(end, 0))
        items = [*map(self._item, self._ask(wanted))]
        if op.filter:
            scratch = InMemoryStore()
            scratch.batch(PutOp(("all",), str(index), item.value) for index, item in enumerate(items))
            items = [items[int(one.key)] for one in scratch.search((), filter=op.filter, limit=len(items))]
        if words := _words(op.query or ""):  # with no embeddings, shared words stand in for meaning
            for item in items:
                item.score = len(words & _words(item.value)) / len(words)
            items.sort(key=lambda item: item.score or 0, reverse=True)
        return items[op.offset : end]

    def _item(self, kept: Kept) -> SearchItem:
        created, updated = (datetime.fromtimestamp(at, UTC) for at in (kept.created_at, kept.updated_at))
        return SearchItem(kept.namespace, kept.key, self._serde.loads_typed(kept.value), created, updated)
