"""One transaction, with short forms of the queries that match columns by equality."""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from functools import cache
from typing import Any, Literal, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection, CursorResult, Executable, Row, Table

from bot.store.records import Records
from bot.store.tables import facts
from bot.store.vault import Vault

type Worker = Literal["inbox", "runner", "outbox", "callers"]
# The claim under which the current task advances its thread.
current_claim: ContextVar[int | None] = ContextVar("current_claim", default=None)


# A claim is its worker's id, followed by this many bits that tell the worker's runs apart.
RUN_BITS = 32


class ClaimLost(Exception):
    """Another run has taken this thread over, so nothing more may be written for it."""


# Building a statement costs more than running it, so each shape is built once.
@cache
def _statement(verb: str, table: Table, columns: tuple[str, ...] = ()) -> Executable:
    if verb == "insert":
        return sql.insert(table)
    match = [table.c[name] == sql.bindparam(f"is_{name}") for name in columns]
    if verb == "select":
        return sql.select(table).where(*match)
    return (sql.update(table) if verb == "update" else sql.delete(table)).where(*match)


def _matching(match: Mapping[str, Any]) -> dict[str, Any]:
    return {f"is_{name}": value for name, value in match.items()}


class Transaction:
    def __init__(self, connection: Connection, vault: Vault, now: float) -> None:
        self.connection = connection
        self.vault = vault
        self.now = now
        self.woken: set[Worker] = set()
        self.audit_head: tuple[int, str] | None = None

    def wake(self, worker: Worker) -> None:
        """Tells a worker, once this commits, that it has something to do."""
        self.woken.add(worker)

    def execute(self, statement: Executable, /, **values: object) -> CursorResult[Any]:
        return self.connection.execute(statement, values)

    def rows(self, statement: Executable, /, **values: object) -> Sequence[Row[*tuple[Any, ...]]]:
        """For sums and single columns. Whole rows come from `select`."""
        return self.execute(statement, **values).all()

    def select[R: NamedTuple](self, table: Records[R], statement: Executable, /, **values: object) -> list[R]:
        """Runs a statement that selects all of the table's columns."""
        return [*map(table.record._make, self.rows(statement, **values))]

    def count(self, *conditions: sql.ColumnElement[bool]) -> int:
        return self.execute(sql.select(sql.func.count()).where(*conditions)).scalar() or 0

    def find[R: NamedTuple](self, table: Records[R], /, **match: object) -> list[R]:
        return self.select(table, _statement("select", table, tuple(match)), **_matching(match))

    def get[R: NamedTuple](self, table: Records[R], /, **match: object) -> R | None:
        return next(iter(self.find(table, **match)), None)

    def one[R: NamedTuple](self, table: Records[R], /, **match: object) -> R:
        """A row that must be there."""
        return self.find(table, **match)[0]

    def insert(self, table: Table, /, **values: object) -> CursorResult[Any]:
        return self.execute(_statement("insert", table), **values)

    def insert_all(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self.connection.execute(_statement("insert", table), rows)

    def update(self, table: Table, match: Mapping[str, Any], /, **values: object) -> int:
        """Returns how many rows matched, which makes it a compare-and-set."""
        return self.execute(_statement("update", table, tuple(match)), **_matching(match), **values).rowcount

    def update_all(self, table: Table, key: str, changes: Mapping[Any, Mapping[str, Any]]) -> None:
        if rows := [{f"is_{key}": name, **values} for name, values in changes.items()]:
            self.connection.execute(_statement("update", table, (key,)), rows)

    def put(self, table: Table, match: Mapping[str, Any], /, **values: object) -> None:
        if not self.update(table, match, **values):
            self.insert(table, **match, **values)

    def delete(self, table: Table, /, **match: object) -> int:
        return self.execute(_statement("delete", table, tuple(match)), **_matching(match)).rowcount

    def fact(self, name: str, default: Any = None) -> Any:
        row = self.get(facts, name=name)
        return default if row is None else row.value

    def set_fact(self, name: str, value: object) -> None:
        self.put(facts, {"name": name}, value=value)

    def finish(self) -> None:
        if self.audit_head:
            self.set_fact("audit_head", self.audit_head)
