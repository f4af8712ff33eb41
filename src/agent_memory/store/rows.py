"""What the groups of queries share."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, Insert, Select, Table
from sqlalchemy.dialects import sqlite

Statement = Select[*tuple[Any, ...]] | Insert


class Rows:
    def __init__(self, connection: Connection) -> None:
        self._db = connection
        self.touched: set[str] = set()
        """The ids of the memories whose rows were written, for the groups that a search lane repeats."""

    def _run(self, statement: Statement | str, **values: object) -> Iterable[Sequence[Any]]:
        """For SQL text and the constant statements of every search and write. Nothing is converted.

        On SQLite, SQLAlchemy's work would take ten times as long as the query, so they go straight to the driver.
        """
        if self._db.dialect.name != "sqlite":
            return (
                self._db.exec_driver_sql(statement)
                if isinstance(statement, str)
                else self._db.execute(statement, values)
            )
        sql, constants = (statement, {}) if isinstance(statement, str) else _for_sqlite(statement, *values)
        rows: Iterable[Sequence[Any]] = self._db.connection.execute(sql, constants | values)
        return rows

    def _scalar(self, statement: Statement, **values: object) -> Any:
        return next((row[0] for row in list(self._run(statement, **values))), None)

    def _upsert(self, table: Table, key: dict[str, Any], values: dict[str, Any]) -> None:
        # Writes run one at a time, so this needs no engine's own syntax.
        if not self._db.execute(table.update().filter_by(**key), values).rowcount:
            self._db.execute(table.insert(), key | values)

    def _insert_plain(self, table: Table, columns: Sequence[str], rows: Sequence[tuple[str | int | None, ...]]) -> None:
        """For values that need no conversion. SQLAlchemy's work on each row would cost more than the insert."""
        marks = ", ".join(["?" if self._db.dialect.paramstyle == "qmark" else "%s"] * len(columns))
        self._db.exec_driver_sql(f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES ({marks})", rows)


@cache
def _for_sqlite(statement: Statement, *names: str) -> tuple[str, dict[str, Any]]:
    compiled = statement.compile(dialect=sqlite.dialect(paramstyle="named"), column_keys=list(names))
    return str(compiled), dict(compiled.params)
