"""The base class and the helpers of the query classes."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, cast

from sqlalchemy import ARRAY, ColumnElement, Connection, Select, Table, Text, UpdateBase, any_, bindparam, func, select
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

Statement = Select[*tuple[Any, ...]] | UpdateBase


class _Among(FunctionElement[Any]):
    inherit_cache = True


def among(column: ColumnElement[Any], name: str) -> ColumnElement[bool]:
    """The condition `column IN list`, for `Rows._run`. The list is one parameter, so the SQL never changes.

    Older SQLite cuts a listed text at a NUL, which no id holds.
    """
    return _Among(column, bindparam(name, type_=ARRAY(column.type)))


@compiles(_Among)
def _among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = element.clauses
    listed = select(func.json_each(values).table_valued("value").c.value)
    return compiler.process(
        column.in_(listed) if compiler.dialect.name == "sqlite" else column == any_(values), **options
    )


class bytewise(FunctionElement[str]):
    """Text that compares and sorts as Python's does, whatever the database's locale."""

    inherit_cache = True
    type = Text()


@compiles(bytewise)
def _bytewise(element: bytewise, compiler: SQLCompiler, **options: Any) -> str:
    [column] = element.clauses
    return compiler.process(column, **options) + ("" if compiler.dialect.name == "sqlite" else ' COLLATE "C"')


class Rows:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    def _run(self, statement: Statement, **values: object) -> Iterable[Sequence[Any]]:
        """Runs a constant statement on a hot path. Lists are the only values that it converts.

        On SQLite it goes straight to the driver, since SQLAlchemy's overhead is ten times the query's own cost. On
        PostgreSQL it may be sent with others: see `store/batching.py`.
        """
        if self._db.dialect.name != "sqlite":
            known = cast(Any, self._db.connection.driver_connection).result_of(statement, values)
            return self._db.execute(statement, values) if known is None else known
        sql, constants = _for_sqlite(statement, *values)
        lists = {name: json.dumps(value) for name, value in values.items() if isinstance(value, list)}
        rows: Iterable[Sequence[Any]] = self._db.connection.execute(sql, constants | values | lists)
        return rows

    def _scalar(self, statement: Statement, **values: object) -> Any:
        return next((row[0] for row in list(self._run(statement, **values))), None)

    def _upsert(self, table: Table, key: dict[str, Any], values: dict[str, Any]) -> None:
        # Writes run one at a time, so this needs no engine's own syntax.
        if not self._db.execute(table.update().filter_by(**key), values).rowcount:
            self._db.execute(table.insert(), key | values)

    def _insert_plain(self, table: Table, columns: Sequence[str], rows: Sequence[tuple[str | int | None, ...]]) -> None:
        """Inserts rows whose values need no conversion. SQLAlchemy's work per row would cost more than the insert."""
        marks = ", ".join(["?" if self._db.dialect.paramstyle == "qmark" else "%s"] * len(columns))
        self._db.exec_driver_sql(f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES ({marks})", rows)


@cache
def _for_sqlite(statement: Statement, *names: str) -> tuple[str, dict[str, Any]]:
    compiled = statement.compile(dialect=sqlite.dialect(paramstyle="named"), column_keys=list(names))
    return str(compiled), dict(compiled.params)
