"""The PostgreSQL engine. Its search queries are in `tables/search_index.py`.

Every lock and setting ends with its transaction, so a pooler may hand each transaction another connection.
"""

import logging
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, create_engine, event, text
from sqlalchemy.exc import DBAPIError, NotSupportedError, ProgrammingError

from agent_memory.errors import BadSetting, Unavailable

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
_VECTOR = "SELECT string_to_array(extversion, '.')::int[] >= '{0,7}' FROM pg_extension WHERE extname = 'vector'"


class PostgreSQL:
    holds_index = True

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
        # Close a connection that comes back to the pool after the engine was closed.
        event.listen(self._engine, "checkin", lambda used, _: used and self._closed.is_set() and used.close())

    @contextmanager
    def opening(self) -> Iterator[None]:
        """Checks the encoding and pgvector. No lock is needed, since a migration's write keeps other nodes out."""
        try:
            with self.begin(write=False) as connection:
                encoding, is_recent = (connection.scalar(text(each)) for each in ("SHOW server_encoding", _VECTOR))
        except DBAPIError as error:
            raise Unavailable(f"The database of {_SETTING} cannot be used: {_cause(error.orig)}.") from None
        if encoding != "UTF8":
            raise BadSetting("The database must be created with ENCODING 'UTF8'.")
        if is_recent is None:
            with (
                self.begin(write=True) as connection,
                suppress(NotSupportedError, ProgrammingError),
                connection.begin_nested(),
            ):
                connection.execute(text("CREATE EXTENSION IF NOT EXISTS vector"))
                is_recent = connection.scalar(text(_VECTOR))
        if not is_recent:
            raise BadSetting(
                "The database needs pgvector 0.7 or later. Install it, and as a superuser run CREATE EXTENSION vector."
            )
        with self.begin(write=False) as connection:
            if connection.scalar(text("SELECT to_regtype('halfvec') IS NULL")):
                raise BadSetting("pgvector is in a schema that is not on the database user's search_path. Add it.")
        yield
        self._is_open = True

    @contextmanager
    def begin(self, *, write: bool) -> Iterator[Connection]:
        if write and not self._writer.acquire(timeout=_WAIT_SECONDS):
            raise Unavailable("The database is busy.")
        try:
            with self._transaction(_WRITE if write else _READ) as connection:
                yield connection
                # After a failed statement, which a sink may have caught, COMMIT would roll back without an error.
                if (
                    cast(Any, connection.connection.driver_connection).info.transaction_status
                    == psycopg.pq.TransactionStatus.INERROR
                ):
                    raise Unavailable("A statement failed, so nothing was stored.")
        except DBAPIError as error:
            if refusal := _REFUSALS.get(type(error.orig)):
                raise Unavailable(refusal) from None
            raise
        finally:
            if write:
                self._writer.release()

    @contextmanager
    def alone(self, name: str) -> Iterator[bool]:
        with self._transaction(_HOLD) as connection:
            number = zlib.crc32(name.encode()) >> 1 | 1
            yield connection.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({_LOCKS}, {number})").scalar_one()

    def announce(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"NOTIFY {_CHANNEL}")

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
            of_memories = "memories, revisions, tags, data, vectors, postings, passages"
            connection.exec_driver_sql(f"VACUUM {of_memories}, turns, escalations, proposals, subjects")

    def verify(self) -> None:
        """Does nothing, since the server checks each page as it reads it."""

    def close(self) -> None:
        self._closed.set()
        self._engine.dispose()

    @contextmanager
    def _transaction(self, how: str) -> Iterator[Connection]:
        """Begins a transaction. A dead pooled connection empties the pool, so one retry is enough."""
        for is_last in (False, True):
            with self._engine.begin() as connection:
                try:
                    connection.exec_driver_sql(how)
                except DBAPIError as error:
                    if is_last or not error.connection_invalidated:
                        raise
                    connection.rollback()
                else:
                    yield connection
                    return

    def _connect(self) -> psycopg.Connection[Any]:
        try:
            # No prepared statements: a generic plan cannot know how many rows the caller may read.
            connection = psycopg.connect(**self._options, autocommit=True, prepare_threshold=None)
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


def _cause(error: BaseException | None) -> str:
    return next((cause for words, cause in _CAUSES.items() if words in str(error)), "it cannot be reached")
