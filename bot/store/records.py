"""Tables made from typed records, so that a column is declared once and a row has a type.

A field is nullable if its type allows None. `Annotated` gives it any of the words in `OPTIONS` and `KINDS`.
"""

import json
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, TypeAliasType, get_args, get_origin

import sqlalchemy as sql
from sqlalchemy import Column, Index, LargeBinary, MetaData, Table, TypeDecorator


class SealedBytes(TypeDecorator[Any]):
    """Encrypted on the way in by the vault that `Database` hangs on its dialect."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Any) -> Any:
        return None if value is None else dialect.vault.seal(value)

    def process_result_value(self, value: Any, dialect: Any) -> Any:
        return None if value is None else dialect.vault.open(value)


class SealedJson(SealedBytes):
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Any) -> Any:
        return None if value is None else dialect.vault.seal(json.dumps(value).encode())

    def process_result_value(self, value: Any, dialect: Any) -> Any:
        return None if value is None else json.loads(dialect.vault.open(value))


OPTIONS: dict[str, dict[str, Any]] = {
    "key": {"primary_key": True, "autoincrement": False},
    "serial": {"primary_key": True},
    "unique": {"unique": True},
    "indexed": {"index": True},
    "nullable": {"nullable": True},  # in the database, though we never write None
}
KINDS: dict[object, Any] = {
    "sealed": SealedJson,
    "sealed bytes": SealedBytes,
    "small": sql.Integer,
    "serial": sql.BigInteger().with_variant(sql.Integer, "sqlite"),
    int: sql.BigInteger,
    float: sql.Double,
    bool: sql.Boolean,
    bytes: LargeBinary,
    str: sql.Text,
    Literal: sql.Text,
    list: sql.JSON,
}
metadata = MetaData()


class Records[R: NamedTuple](Table):
    record: type[R]
    inherit_cache = True


def _column(name: str, hint: Any, default: object) -> Column[Any]:
    hint, *words = get_args(hint) if get_origin(hint) is Annotated else [hint]
    optional = NoneType in get_args(hint)
    plain = get_args(hint)[0] if optional else hint
    plain = plain.__value__ if isinstance(plain, TypeAliasType) else plain
    kind = next(KINDS[key] for key in (*words, get_origin(plain) or plain) if key in KINDS)
    options: dict[str, Any] = {"nullable": optional, "default": default}
    for word in words:
        options |= OPTIONS.get(word, {}) if word in KINDS else OPTIONS[word]
    return Column(name, kind, **options)


def table_of[R: NamedTuple](record: type[R], name: str, *indexes: Index, **options: Any) -> Records[R]:
    columns = (
        _column(field, hint, record._field_defaults.get(field))
        for field, hint in record.__annotations__.items()
    )
    table: Records[R] = Records(name, metadata, *columns, *indexes, **options)
    table.record = record
    return table


def sparse(name: str, *columns: str, where: str | None = None) -> Index:
    """An index of the few rows that are of interest, so that old rows cost nothing."""
    condition = sql.text(where or f"{columns[0]} IS NOT NULL")
    return Index(name, *columns, sqlite_where=condition, postgresql_where=condition)
