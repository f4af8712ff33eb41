"""Transactions, and what every engine promises of them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from sqlalchemy import Connection, column, inspect, select, table
from sqlalchemy.exc import DBAPIError

from agent_memory.errors import BadSetting, Unavailable
from agent_memory.store import schema
from agent_memory.store.accounts import AccountRows
from agent_memory.store.changes import ChangeLog
from agent_memory.store.decisions import DecisionRows
from agent_memory.store.jobs import JobRows
from agent_memory.store.memories import MemoryRows
from agent_memory.store.pins import PinRows
from agent_memory.store.policies import PolicyRows
from agent_memory.store.revisions import RevisionRows
from agent_memory.store.sessions import SessionRows
from agent_memory.store.turns import EscalationRows, TurnRows
from agent_memory.store.vectors import VectorRows
from agent_memory.store.watches import WatchRows


class Engine(Protocol):
    def opening(self) -> AbstractContextManager[None]:
        """Prepare the database, and keep other starting processes out while it is migrated."""

    def begin(self, *, write: bool) -> AbstractContextManager[Connection]:
        """Start a transaction.

        A read sees one snapshot, taken at its first query. Writes run one at a time across all processes, commit
        whole or not at all, and are on disk when the block ends. So numbers given out in a write are in commit order.
        """

    def scrub(self) -> None:
        """Leave nothing of a deleted or overwritten row in the files. Raises `Unavailable` if that must wait."""

    def verify(self) -> None:
        """Raises `Unavailable` if the files are damaged."""

    def close(self) -> None: ...


class Transaction:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.accounts = AccountRows(connection)
        self.changes = ChangeLog(connection)
        self.decisions = DecisionRows(connection)
        self.escalations = EscalationRows(connection)
        self.jobs = JobRows(connection)
        self.memories = MemoryRows(connection)
        self.pins = PinRows(connection)
        self.policies = PolicyRows(connection)
        self.revisions = RevisionRows(connection)
        self.sessions = SessionRows(connection)
        self.turns = TurnRows(connection)
        self.vectors = VectorRows(connection)
        self.watches = WatchRows(connection)


class Database:
    """An engine with the current schema. A driver's error leaves here as `Unavailable`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        with _driver_errors(), engine.opening():
            with engine.begin(write=False) as connection:
                current = _revision(connection) == schema.REVISION
            if not current:
                with engine.begin(write=True) as connection:
                    _migrate(connection)

    def read(self) -> AbstractContextManager[Transaction]:
        return self._transaction(write=False)

    def write(self) -> AbstractContextManager[Transaction]:
        return self._transaction(write=True)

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
            yield Transaction(connection)


@contextmanager
def _driver_errors() -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        # A driver's message can quote a row; the name of its error cannot.
        cause = getattr(error.orig, "sqlite_errorname", type(error.orig).__name__)
        raise Unavailable(f"The database cannot be used ({cause}).") from None


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(select(column("version_num")).select_from(table("alembic_version")))


def _migrate(connection: Connection) -> None:
    from alembic.command import upgrade
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "agent_memory.store:migrations")
    try:
        upgrade(config, "head")
    except CommandError:
        raise BadSetting("The store was written by a newer agent-memory. Upgrade to open it.") from None
