"""The SQLite engine."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event

from agent_memory.errors import BadSetting, Unavailable

# The first release with RETURNING.
_LEAST_VERSION = (3, 35)
_SMALLEST_PAGE_BYTES = 512
_BUSY_SECONDS = 30.0
_PAUSE_SECONDS = 0.02
# Only so many writers may queue behind a stuck write. Each holds one of the server's 40 threads, which reads need too.
_STUCK_SECONDS = 2.0
_MOST_WAITING = 32


class SQLite:
    def __init__(self, path: Path) -> None:
        self._path = path
        # Threads queue here rather than in SQLite's busy handler, which polls.
        self._writer = threading.RLock()
        self._waiting: set[int] = set()
        # Idle read connections. Reusing them saves about 5% of a search over SQLAlchemy's pool.
        self._idle: list[Connection] = []
        self._most_idle = 2
        self._last_write = time.monotonic()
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
        _require_features()
        # Switching to WAL does not wait for a busy database, so processes that start together take turns.
        with FileLock(self._path.with_suffix(".lock"), mode=0o600):
            _refuse_if_lost(self._path)
            if not self._path.exists():
                _create(self._path)
            with self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            yield

    @contextmanager
    def begin(self, *, write: bool) -> Iterator[Connection]:
        if write:
            with self._write_connection() as connection, connection.begin():
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        else:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._engine.connect()
            try:
                # A plain BEGIN takes no lock and cannot fail, so it can skip SQLAlchemy's bookkeeping.
                connection.connection.execute("BEGIN")
                yield connection
                # The first rollback ends SQLAlchemy's transaction, if any, and the second ends the BEGIN above.
                connection.rollback()
                connection.connection.rollback()
            except BaseException:
                connection.close()
                raise
            if len(self._idle) < self._most_idle:
                self._idle.append(connection)
            else:
                connection.close()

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
        """Does nothing, since other processes poll for changes."""

    def listen(self, hear: Callable[[], object]) -> None:
        """Does nothing, since SQLite has no notifications."""

    def scrub(self) -> None:
        """Empties the write-ahead log, which has the old contents of the slots that were cleared."""
        with self._write_connection() as connection:
            if asked := connection.exec_driver_sql("SELECT max(number) FROM rewrites").scalar():
                connection.exec_driver_sql("VACUUM")
                connection.exec_driver_sql("DELETE FROM rewrites WHERE number <= ?", (asked,))
        started, goal = time.monotonic(), None
        while (waited := time.monotonic() - started) < _BUSY_SECONDS:
            # Writers wait while TRUNCATE waits for readers. So it is tried only once the older readers have gone,
            # which lets PASSIVE copy the log as far as `goal`, and at first it gives the newer ones little time.
            is_busy, frames, copied = self._checkpoint("PASSIVE", 0)
            goal = goal if is_busy else min(frames, frames if goal is None else goal)
            if goal is not None and copied >= goal:
                if not self._checkpoint("TRUNCATE", max(_PAUSE_SECONDS, waited / 10))[0]:
                    return
                goal = None
            time.sleep(_PAUSE_SECONDS)
        raise Unavailable("A reader keeps the database's write-ahead log from being emptied.")

    def verify(self) -> None:
        with self._engine.connect() as connection:
            if connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                raise Unavailable("The database is damaged.")

    def close(self) -> None:
        self._most_idle = 0
        with suppress(IndexError):
            while True:
                self._idle.pop().close()
        self._engine.dispose()

    def _checkpoint(self, mode: str, patience: float) -> tuple[int, int, int]:
        with self._write_connection() as connection:
            _wait_at_most(connection, patience)
            try:
                is_busy, frames, copied = connection.exec_driver_sql(f"PRAGMA wal_checkpoint({mode})").one()
            finally:
                _wait_at_most(connection, _BUSY_SECONDS)
        return is_busy, frames, copied

    @contextmanager
    def _write_connection(self) -> Iterator[Connection]:
        """A connection to write with. The waits for other threads and for other processes share one deadline."""
        deadline = time.monotonic() + _BUSY_SECONDS
        self._queue_until(deadline)
        try:
            self._last_write = time.monotonic()
            with self._engine.connect() as connection:
                # Keep at least a second, since a later read on this connection may have to wait briefly.
                _wait_at_most(connection, max(deadline - self._last_write, 1))
                yield connection
        finally:
            self._writer.release()

    def _queue_until(self, deadline: float) -> None:
        self._waiting.add(me := threading.get_ident())
        try:
            while not self._writer.acquire(timeout=0.1):
                now = time.monotonic()
                if now > deadline:
                    raise Unavailable("The database is busy.")
                if len(self._waiting) > _MOST_WAITING and now > self._last_write + _STUCK_SECONDS:
                    raise Unavailable("The database is busy, and too many writes wait for it.")
        finally:
            self._waiting.remove(me)


def _wait_at_most(connection: Connection, seconds: float) -> None:
    connection.connection.execute(f"PRAGMA busy_timeout = {1000 * seconds:.0f}")


def _require_features() -> None:
    with closing(sqlite3.connect(":memory:")) as probe:
        try:
            probe.execute("SELECT * FROM json_each('[]')")
            has_json = True
        except sqlite3.OperationalError:
            has_json = False
    if sqlite3.sqlite_version_info < _LEAST_VERSION or not has_json:
        raise BadSetting(
            f"SQLite {'.'.join(map(str, _LEAST_VERSION))} or later is needed, with its JSON functions. This Python has"
            f" {sqlite3.sqlite_version}{'' if has_json else ' without them'}. Use a newer Python build, or PostgreSQL."
        )


def _refuse_if_lost(path: Path) -> None:
    """Refuse a database file that was emptied or removed, which SQLite would take for a new store.

    This runs before any connection, since SQLite deletes the write-ahead log of an empty file.
    """
    companions = [*path.parent.glob(f"{path.name}-*"), *path.parent.glob("*.snapshot")]
    if path.exists():
        if path.stat().st_size >= _SMALLEST_PAGE_BYTES:
            return
        fault, remains = "is empty or cut short", [path, *companions]
    elif path.is_symlink():
        fault, remains = "is a link to a file that is missing", [path, *companions]
    elif companions:
        fault, remains = "is missing, though this folder has held a store", companions
    else:
        return
    names = ", ".join(sorted(each.name for each in remains))
    raise BadSetting(
        f"{path} {fault}. Put the file back, or move {names} out of the folder and then copy a backup to"
        f" {path.name}. With those moved and no backup, the next start makes an empty store."
    )


def _create(path: Path) -> None:
    """Creates the database under another name and renames it, so that a killed start leaves no empty file."""
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    with closing(sqlite3.connect(draft)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    draft.replace(path)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
