"""Transactions, and what every engine promises of them."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Protocol

from sqlalchemy import Connection, Text, column, inspect, select, table
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from agent_memory.errors import BadSetting, Unavailable
from agent_memory.store import schema
from agent_memory.store.tables.access_keys import AccessKeyRows
from agent_memory.store.tables.accounts import AccountRows
from agent_memory.store.tables.audit import AuditRows
from agent_memory.store.tables.changes import ChangeLog
from agent_memory.store.tables.conversations import ConversationRows
from agent_memory.store.tables.jobs import JobRows
from agent_memory.store.tables.memories import MemoryRows
from agent_memory.store.tables.pins import PinRows
from agent_memory.store.tables.policies import PolicyRows
from agent_memory.store.tables.proposals import ProposalRows, UndistilledRows
from agent_memory.store.tables.revisions import RevisionRows
from agent_memory.store.tables.rows import Rows
from agent_memory.store.tables.search_index import SearchIndexRows
from agent_memory.store.tables.sessions import SessionRows
from agent_memory.store.tables.subjects import SubjectRows
from agent_memory.store.tables.turns import EscalationRows, TurnRows
from agent_memory.store.tables.vectors import VectorRows
from agent_memory.store.tables.watches import WatchRows

_BASELINE = "0006"
_REVISION = select(column("version_num", Text)).select_from(table("alembic_version"))


class Engine(Protocol):
    holds_index: bool
    """Whether the database holds the search index. If not, each process keeps its own in memory."""

    def opening(self) -> AbstractContextManager[None]:
        """Prepare the database, and keep other starting processes out while it is migrated."""

    def begin(self, *, write: bool) -> AbstractContextManager[Connection]:
        """Start a transaction.

        A read sees one snapshot, taken at its first query. Writes run one at a time across all processes, commit
        whole or not at all, and are on disk when the block ends. So numbers given out in a write are in commit order.
        """

    def alone(self, name: str) -> AbstractContextManager[bool]:
        """Try to take a named lock across all processes, and yield whether that worked. It ends with its process."""

    def announce(self, connection: Connection) -> None:
        """Have the listeners of other processes woken when this write commits, if the engine can."""

    def listen(self, hear: Callable[[], object]) -> None:
        """Call `hear` when another process announces a write, until the engine is closed. Some may be missed."""

    def scrub(self) -> None:
        """Wipe deleted rows from the files, as far as the engine can. Raises `Unavailable` if that must wait."""

    def verify(self) -> None:
        """Raises `Unavailable` if the files are damaged."""

    def close(self) -> None: ...


class Transaction:
    """One transaction, with an attribute for the queries of each group of tables."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.access_keys = AccessKeyRows(connection)
        self.accounts = AccountRows(connection)
        self.changes = ChangeLog(connection)
        self.conversations = ConversationRows(connection)
        self.decisions = AuditRows(connection)
        self.escalations = EscalationRows(connection)
        self.jobs = JobRows(connection)
        self.search_index = SearchIndexRows(connection)
        self.memories = MemoryRows(connection)
        self.pins = PinRows(connection)
        self.policies = PolicyRows(connection)
        self.proposals = ProposalRows(connection)
        self.revisions = RevisionRows(connection)
        self.sessions = SessionRows(connection)
        self.subjects = SubjectRows(connection)
        self.turns = TurnRows(connection)
        self.undistilled = UndistilledRows(connection)
        self.vectors = VectorRows(connection)
        self.watches = WatchRows(connection)


class _SchemaRevision(Rows):
    def require_current(self) -> None:
        """Raises `Unavailable` if another release has migrated the store, since this one would ignore its new rules."""
        if self._scalar(_REVISION) != schema.REVISION:
            raise Unavailable("Another release of agent-memory has changed the store's format. Upgrade and restart.")


class Database:
    """Opens an engine, migrates it, and gives out transactions. It turns a driver's errors into `Unavailable`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.holds_index, self.listen = engine.holds_index, engine.listen
        with ExitStack() as unless_opened, _driver_errors():
            unless_opened.callback(engine.close)
            with engine.opening():
                with engine.begin(write=False) as connection:
                    current = _revision(connection) == schema.REVISION
                if not current:
                    with engine.begin(write=True) as connection:
                        _migrate(connection)
            unless_opened.pop_all()

    def read(self) -> AbstractContextManager[Transaction]:
        return self._transaction(write=False)

    def write(self) -> AbstractContextManager[Transaction]:
        return self._transaction(write=True)

    @contextmanager
    def alone(self, name: str) -> Iterator[bool]:
        with _driver_errors(), self._engine.alone(name) as is_mine:
            yield is_mine

    def announce(self, tx: Transaction) -> None:
        self._engine.announce(tx.connection)

    def scrub(self) -> None:
        with _driver_errors():
            self._engine.scrub()

    def verify(self) -> None:
        with _driver_errors():
            self._engine.verify()

    def close(self) -> None:
        self._engine.close()

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[Transaction]:
        with _driver_errors(), self._engine.begin(write=write) as connection:
            if write:
                _SchemaRevision(connection).require_current()
            yield (tx := Transaction(connection))
            self.keep_up(tx)
            # A read is checked last, because its first query fixes its snapshot, and callers choose that moment.
            if not write:
                _SchemaRevision(connection).require_current()

    def keep_up(self, tx: Transaction) -> None:
        """Update the search tables for the rows written so far. A long write calls this as it goes, to save memory."""
        if self.holds_index:
            tx.search_index.post(tx.memories.touched)
            tx.search_index.add_passages(tx.memories.touched | tx.vectors.touched)
        tx.memories.touched.clear()
        tx.vectors.touched.clear()


@contextmanager
def _driver_errors() -> Iterator[None]:
    try:
        yield
    except (DBAPIError, sqlite3.Error) as error:
        # A driver's message can quote a row; the name of its error cannot.
        original = getattr(error, "orig", error)
        cause = getattr(original, "sqlite_errorname", type(original).__name__)
        raise Unavailable(f"The database cannot be used ({cause}).") from None
    except PoolTimeout:
        raise Unavailable("The database is busy.") from None


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(_REVISION)


def _migrate(connection: Connection) -> None:
    from alembic.command import upgrade
    from alembic.config import Config
    from alembic.util import CommandError

    if (revision := _revision(connection)) and revision < _BASELINE:
        raise BadSetting(
            f"The store has format {revision}, from a build before the first release, and cannot be upgraded by this"
            " one. Open it once with the first release of agent-memory, or start a new store."
        )
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "agent_memory.store:migrations")
    try:
        upgrade(config, "head")
    except CommandError:
        raise BadSetting("The store was written by a newer agent-memory. Upgrade to open it.") from None
