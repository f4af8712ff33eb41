"""All that is particular to SQLite."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event

from agent_memory.errors import Unavailable

_BUSY_SECONDS = 30


class SQLite:
    holds_lanes = False

    def __init__(self, path: Path) -> None:
        self._path = path
        # Threads queue here rather than in SQLite's busy handler, which polls.
        self._writer = threading.RLock()
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)

    @contextmanager
    def opening(self) -> Iterator[None]:
        # Switching to WAL does not wait for a busy database, so processes that start together take turns.
        with FileLock(self._path.with_suffix(".lock"), mode=0o600):
            if not self._path.exists():
                self._path.touch(mode=0o600)
            with self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            yield

    @contextmanager
    def begin(self, *, write: bool) -> Iterator[Connection]:
        if write:
            with self._writer, self._engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        else:
            with self._engine.connect() as connection:
                # This takes no lock and cannot fail, so it can skip SQLAlchemy's bookkeeping.
                connection.connection.execute("BEGIN")
                yield connection

    @contextmanager
    def alone(self, name: str) -> Iterator[bool]:
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self._path.with_suffix(f".{name}.lock"), mode=0o600, blocking=False))
                is_mine = True
            except Timeout:
                is_mine = False
            yield is_mine

    def announce(self, connection: Connection) -> None:
        """Other processes poll."""

    def listen(self, hear: Callable[[], object]) -> None:
        """Nothing is announced."""

    def scrub(self) -> None:
        # `secure_delete` misses the copies that a row leaves behind as it moves between pages.
        with self._writer, self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        if is_busy:
            raise Unavailable("A reader keeps the database's write-ahead log from being emptied.")

    def verify(self) -> None:
        with self._engine.connect() as connection:
            if connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                raise Unavailable("The database is damaged.")

    def close(self) -> None:
        self._engine.dispose()


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
