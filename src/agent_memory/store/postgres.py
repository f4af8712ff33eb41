"""The PostgreSQL engine.

Every lock and setting ends with its transaction, so a pooler may hand each transaction another connection.
"""

import logging
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, cast

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, create_engine, event, text
from sqlalchemy.exc import DBAPIError

from agent_memory.errors import BadSetting, Unavailable
from agent_memory.store.batching import BatchingConnection

log = logging.getLogger(__name__)

_SETTING = "AGENT_MEMORY_DATABASE_URL"
_CONNECTIONS = 16
_WAIT_SECONDS = 30
_LOCKS = 0x616D656D
_CHANNEL = "agent_memory"
# With these options, a lost database is noticed within half a minute. The URL can override them.
_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
    "application_name": "agent-memory",
    "client_encoding": "utf8",
}
# Safe texts for the driver's errors. Its own quote the host, and a stray `@` can put part of the password there.
_CAUSES = {
    "read-only": "it is read-only",
    "authentication failed": "the user name or the password is wrong",
    "no password": "the server wants a password",
    "pg_hba.conf": "the server's pg_hba.conf does not admit this user from here",
    "does not exist": "there is no such database or user",
    "too many": "it has no connection to spare; see max_connections",
    "connection slots": "it has no connection to spare; see max_connections",
    "database system is": "the server is starting, stopping or recovering",
    "invalid ": "the port or a parameter of the URL is not valid",
    "bad value": "the port or a parameter of the URL is not valid",
    "refused": "nothing listens at that host and port",
    "resolve host": "there is no such host; percent-encode any @ or / in the password",
    "timeout": "the server does not answer",
    "SSL": "TLS could not be agreed on",
}
_REFUSALS: dict[type, str] = {
    psycopg.errors.ReadOnlySqlTransaction: "The database is read-only. Name the primary, not a standby.",
    psycopg.errors.InsufficientPrivilege: "The database user must own the tables, and have CREATE on their schema.",
}

_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off"
# Writes run one at a time, as on SQLite. A frozen node loses the lock, and every commit is synchronous.
_WRITE = f"""BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = '{_WAIT_SECONDS}s'; SET LOCAL idle_in_transaction_session_timeout = '20s';
SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
SELECT pg_advisory_xact_lock({_LOCKS}, 0)"""
_HOLD = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '20min'"

_Expected = Callable[[Connection], object] | None


class PostgreSQL:
    def __init__(self, url: str) -> None:
        url = url.strip().replace("postgresql+psycopg://", "postgresql://", 1)
        try:
            if not url.startswith(("postgresql://", "postgres://")):
                raise ValueError
            self._options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
        except (ValueError, psycopg.Error):
            raise BadSetting(f"{_SETTING} must look like postgresql://user:password@host:5432/database.") from None
        # Writers queue on this lock, so that they hold no connection while they wait.
        self._writer = threading.RLock()
        self._closed = threading.Event()
        self._is_open, self._failure = False, ""
        self._engine = create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            pool_size=_CONNECTIONS,
            max_overflow=0,
            pool_timeout=_WAIT_SECONDS,
            pool_use_lifo=True,
            hide_parameters=True,
            use_native_hstore=False,
        )
        event.listen(self._engine, "checkin", lambda used, _: used and used.reset())
        # Close a connection that comes back to the pool after the engine was closed.
        event.listen(self._engine, "checkin", lambda used, _: used and self._closed.is_set() and used.close())

    @contextmanager
    def opening(self) -> Iterator[None]:
        """Checks the encoding. No lock is needed, since a migration's write keeps other nodes out."""
        try:
            with self.begin(write=False) as connection:
                encoding = connection.scalar(text("SHOW server_encoding"))
        except DBAPIError as error:
            raise Unavailable(f"The database of {_SETTING} cannot be used: {_cause(error.orig)}.") from None
        if encoding != "UTF8":
            raise BadSetting("The database must be created with ENCODING 'UTF8'.")
        yield
        self._is_open = True

    def begin(self, *, write: bool) -> AbstractContextManager[Connection]:
        return self.write(None) if write else self._transaction(_READ)

    @contextmanager
    def write(self, expected: _Expected) -> Iterator[Connection]:
        if not self._writer.acquire(timeout=_WAIT_SECONDS):
            raise Unavailable("The database is busy.")
        try:
            with self._transaction(_WRITE, expected) as connection:
                yield connection
                # After a failed statement, which a sink may have caught, COMMIT would roll back without an error.
                if _driver(connection).info.transaction_status == psycopg.pq.TransactionStatus.INERROR:
                    raise Unavailable("A statement failed, so nothing was stored.")
        finally:
            self._writer.release()

    def renew(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"ROLLBACK; {_READ}")

    @contextmanager
    def alone(self, name: str) -> Iterator[bool]:
        with self._transaction(_HOLD) as connection:
            yield connection.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({_lock(name)})").scalar_one()

    def aside(self, name: str) -> AbstractContextManager[Connection]:
        wait = f"SET LOCAL lock_timeout = '{_WAIT_SECONDS}s'; SELECT pg_advisory_xact_lock({_lock(name)})"
        return self._transaction(f"{_HOLD}; {wait}")

    def announce(self, connection: Connection) -> None:
        _driver(connection).send_later(f"NOTIFY {_CHANNEL}")

    def listen(self, hear: Callable[[], object]) -> None:
        def run() -> None:
            while not self._closed.is_set():
                with suppress(psycopg.Error), self._connect() as connection:
                    connection.execute(f"LISTEN {_CHANNEL}")
                    while not self._closed.is_set():
                        for _ in connection.notifies(timeout=1, stop_after=1):
                            hear()
                self._closed.wait(1)

        threading.Thread(target=run, name="agent-memory-listener", daemon=True).start()

    def scrub(self) -> None:
        """Frees deleted rows' space for reuse. Only a rewrite would wipe it, and that would block all reads."""
        with self._engine.connect() as connection:
            of_memories = "memories, revisions, tags, data, vectors, snapshot"
            connection.exec_driver_sql(f"VACUUM {of_memories}, turns, escalations, proposals, subjects")

    def verify(self) -> None:
        """Does nothing, since the server checks each page as it reads it."""

    def close(self) -> None:
        self._closed.set()
        self._engine.dispose()

    @contextmanager
    def _transaction(self, how: str, expected: _Expected = None) -> Iterator[Connection]:
        """Begins a transaction. A dead pooled connection empties the pool, so one retry is enough."""
        try:
            for is_last in (False, True):
                with self._engine.begin() as connection:
                    try:
                        _start(connection, how, expected)
                    except DBAPIError as error:
                        if is_last or not error.connection_invalidated:
                            raise
                        connection.rollback()
                    else:
                        yield connection
                        # Unlike the driver's own commit, this takes the waiting statements along.
                        connection.exec_driver_sql("COMMIT")
                        return
        except DBAPIError as error:
            if refusal := _REFUSALS.get(type(error.orig)):
                raise Unavailable(refusal) from None
            raise

    def _connect(self) -> BatchingConnection:
        try:
            # No prepared statements: a generic plan cannot know how many rows the caller may read.
            connection = BatchingConnection.connect(**self._options, autocommit=True, prepare_threshold=None)
        except psycopg.Error as error:
            self._report(_cause(error))
            raise
        self._report("")
        return connection

    def _report(self, failure: str) -> None:
        """Logs when the database goes down or comes back. Callers are not told the cause."""
        before, self._failure = self._failure, failure
        if self._is_open and failure != before:
            log.warning(f"The database cannot be used: {failure}." if failure else "The database is back.")


def _start(connection: Connection, how: str, expected: _Expected) -> None:
    """Sends the statements that begin a transaction, and any reads that it expects, in one round trip."""
    if expected:
        for statement in how.split(";"):
            _driver(connection).send_later(statement)
        with _driver(connection).expecting():
            expected(connection)
    # An empty query takes the waiting statements along.
    connection.exec_driver_sql("SELECT" if expected else how)


def _driver(connection: Connection) -> BatchingConnection:
    return cast(BatchingConnection, connection.connection.driver_connection)


def _lock(name: str) -> str:
    """The two numbers of a named lock. The second is odd, so it is never that of the write lock."""
    return f"{_LOCKS}, {zlib.crc32(name.encode()) >> 1 | 1}"


def _cause(error: BaseException | None) -> str:
    return next((cause for words, cause in _CAUSES.items() if words in str(error)), "it cannot be reached")
