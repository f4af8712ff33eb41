"""A connection to PostgreSQL that makes few round trips while it holds the write lock.

The reads that a write expects are sent with its request for the lock, and run once it has the lock. A statement with no
result waits, and is sent with the next that has one, or with the commit. Statements still run in their order.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, Self

import psycopg
from sqlalchemy import Select, make_url

from agent_memory.store.tables.rows import Statement

_MOST_WAITING = 1000
_DIALECT = make_url("postgresql+psycopg://").get_dialect()()

_Result = Sequence[Sequence[Any]]


class _Waiting(NamedTuple):
    sql: str
    values: Mapping[str, object] | None = None
    is_expected: bool = False


class _Cursor(psycopg.Cursor[Any]):
    connection: "BatchingConnection"

    def execute(self, query: Any, *arguments: Any, **options: Any) -> Self:
        with self.connection.behind_the_waiting(is_a_read=str(query).startswith("SELECT")):
            return super().execute(query, *arguments, **options)

    def executemany(self, *arguments: Any, **options: Any) -> None:
        with self.connection.behind_the_waiting(is_a_read=False):
            super().executemany(*arguments, **options)


class BatchingConnection(psycopg.Connection[Any]):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.cursor_factory = _Cursor
        self._is_expecting = False
        self._waiting: list[_Waiting] = []
        self._results: dict[str, dict[str, _Result]] = {}
        """The results of the expected reads, by their SQL and their values."""

    def reset(self) -> None:
        """Forget a transaction that has ended."""
        self._waiting, self._results = [], {}

    def send_later(self, sql: str) -> None:
        self._waiting.append(_Waiting(sql))

    @contextmanager
    def expecting(self) -> Iterator[None]:
        """Have reads find nothing, and wait. Their real results then answer them, until one of their tables changes."""
        self._is_expecting = True
        try:
            yield
        finally:
            self._is_expecting = False

    def result_of(self, statement: Statement, values: Mapping[str, object]) -> _Result | None:
        """The rows of a statement that need not be sent now, or else `None`."""
        sql, constants = _compiled(statement, *values)
        values = {**constants, **values}
        if isinstance(statement, Select):
            if not self._is_expecting:
                return self._results.get(sql, {}).get(repr(values))
        elif statement.exported_columns or len(self._waiting) >= _MOST_WAITING:
            return None
        else:
            changed = statement.table.description
            self._results = {read: results for read, results in self._results.items() if changed not in read}
        self._waiting.append(_Waiting(sql, values, self._is_expecting))
        return ()

    @contextmanager
    def behind_the_waiting(self, *, is_a_read: bool) -> Iterator[None]:
        """Send the waiting statements and that of the block in one round trip. After a failure, the rest do not run."""
        assert not self._is_expecting
        waiting, self._waiting = self._waiting, []
        if waiting:
            with self._one_round_trip():
                cursors = [psycopg.Cursor(self).execute(each.sql.encode(), each.values) for each in waiting]
                yield
            for (sql, values, is_expected), cursor in zip(waiting, cursors, strict=True):
                if is_expected:
                    self._results.setdefault(sql, {})[repr(values)] = cursor.fetchall()
        else:
            yield
        if not is_a_read:
            self._results = {}

    @contextmanager
    def _one_round_trip(self) -> Iterator[None]:
        """A pipeline that raises its first error. psycopg's own also logs the next, which can quote a row."""
        first = None
        try:
            with self.pipeline():
                try:
                    yield
                except Exception as error:
                    first = error
        finally:
            if first:
                raise first


@cache
def _compiled(statement: Statement, *names: str) -> tuple[str, dict[str, Any]]:
    compiled = statement.compile(dialect=_DIALECT, column_keys=list(names))
    return str(compiled), dict(compiled.params)
