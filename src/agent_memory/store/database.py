"""Transactions, and what every engine promises of them."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Protocol, runtime_checkable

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
from agent_memory.store.tables.sessions import SessionRows
from agent_memory.store.tables.subjects import SubjectRows
from agent_memory.store.tables.turns import EscalationRows, TurnRows
from agent_memory.store.tables.vectors import VectorRows
from agent_memory.store.tables.watches import WatchRows

_BASELINE = "0006"
_REVISION = select(column("version_num", Text)).select_from(table("alembic_version"))


class Engine(Protocol):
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


@runtime_checkable
class RemoteEngine(Engine, Protocol):
    """An engine that many machines share, over a few connections each, where a round trip is dear."""

    def write(self, expected: Callable[[Connection], object]) -> AbstractContextManager[Connection]:
        """Start a write, and fetch with its lock what `expected` reads. To `expected` itself, all reads are empty."""

    def renew(self, connection: Connection) -> None:
        """Have a read take a new snapshot at its next query."""

    def aside(self, name: str) -> AbstractContextManager[Connection]:
        """Start a write to a cache. It waits for a named lock, and holds up no other write."""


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

    def flush(self) -> None:
        """Send the statements that wait in a batch, so that a host's code can use the connection in any way."""
        if self.connection.dialect.name != "sqlite":
            self.connection.exec_driver_sql("SELECT")


Reads = Callable[[Transaction], object]


class _SchemaRevision(Rows):
    def get(self) -> str | None:
        revision: str | None = self._scalar(_REVISION)
        return revision

    def require_current(self) -> None:
        """Raises `Unavailable` if another release has migrated the store, since this one would ignore its new rules."""
        if self.get() != schema.REVISION:
            raise Unavailable("Another release of agent-memory has changed the store's format. Upgrade and restart.")


class Database:
    """Opens an engine, migrates it, and gives out transactions. It turns a driver's errors into `Unavailable`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._remote = engine if isinstance(engine, RemoteEngine) else None
        self.is_remote, self.listen = self._remote is not None, engine.listen
        with ExitStack() as unless_opened, _driver_errors():
            unless_opened.callback(engine.close)
            with engine.opening():
                with engine.begin(write=False) as connection:
                    current = _revision(connection) == schema.REVISION
                if not current:
                    with engine.begin(write=True) as connection:
                        _migrate(connection)
            unless_opened.pop_all()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with _driver_errors(), self._engine.begin(write=False) as connection:
            yield Transaction(connection)
            # A read is checked last, because its first query fixes its snapshot, and callers choose that moment.
            _SchemaRevision(connection).require_current()

    @contextmanager
    def write(self, *expected: Reads) -> Iterator[Transaction]:
        """Start a write. Each of `expected` names reads that the write will make, by making them on an empty store.

        A remote engine fetches those as it takes the lock. A wrong guess costs time, and changes no result.
        """

        def expect(connection: Connection) -> None:
            _SchemaRevision(connection).get()
            for reads in expected:
                reads(Transaction(connection))

        begin = self._remote.write(expect) if self._remote else self._engine.begin(write=True)
        with _driver_errors(), begin as connection:
            _SchemaRevision(connection).require_current()
            yield Transaction(connection)

    def read_before(self, tx: Transaction, reads: Reads) -> None:
        """Make some reads, and leave `tx` as one that has not read yet."""
        if self._remote:
            # With every connection taken by a caller that waits for a second one, none would go on.
            reads(tx)
            self._remote.renew(tx.connection)
        else:
            with self.read() as earlier:
                reads(earlier)

    @contextmanager
    def aside(self, name: str) -> Iterator[Connection]:
        assert self._remote
        with _driver_errors(), self._remote.aside(name) as connection:
            yield connection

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
