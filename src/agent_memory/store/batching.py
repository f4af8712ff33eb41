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

_MOST_WAITING = 200
_DIALECT = make_url("postgresql+psycopg://").get_dialect()()

_Result = Sequence[Sequence[Any]]


class _Waiting(NamedTuple):
    sql: str
    values: Mapping[str, object] | None = None
    read: object = None
    """For an expected read, the key under which its result is kept."""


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
        self._results: dict[object, _Result] = {}

    def reset(self) -> None:
        """Forget a transaction that has ended."""
        self._waiting, self._results = [], {}

    def send_later(self, sql: str) -> None:
        self._waiting.append(_Waiting(sql))

    @contextmanager
    def expecting(self) -> Iterator[None]:
        """Have reads find nothing, and wait. Their real results then answer them, until anything is changed."""
        self._is_expecting = True
        try:
            yield
        finally:
            self._is_expecting = False

    def result_of(self, statement: Statement, values: Mapping[str, object]) -> _Result | None:
        """The rows of a statement that need not be sent now, or else `None`."""
        if isinstance(statement, Select):
            read = statement, repr(values)
            if not self._is_expecting:
                return self._results.get(read)
        elif statement.exported_columns or len(self._waiting) >= _MOST_WAITING:
            return None
        else:
            read, self._results = None, {}
        sql, constants = _compiled(statement, *values)
        self._waiting.append(_Waiting(sql, {**constants, **values}, read))
        return ()

    @contextmanager
    def behind_the_waiting(self, *, is_a_read: bool) -> Iterator[None]:
        """Send the waiting statements and that of the block in one round trip. After a failure, the rest do not run."""
        assert not self._is_expecting
        waiting, self._waiting = self._waiting, []
        if waiting:
            with self._one_round_trip():
                sent = [(read, psycopg.Cursor(self).execute(sql.encode(), values)) for sql, values, read in waiting]
                yield
            self._results |= {read: cursor.fetchall() for read, cursor in sent if read}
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
