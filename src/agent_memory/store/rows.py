"""What the groups of queries share."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Table


class Rows:
    def __init__(self, connection: Connection) -> None:
        self._db = connection
        self.touched: set[str] = set()
        """The ids of the memories whose rows were written, for the groups that a search lane repeats."""

    def _upsert(self, table: Table, key: dict[str, Any], values: dict[str, Any]) -> None:
        # Writes run one at a time, so this needs no engine's own syntax.
        if not self._db.execute(table.update().filter_by(**key), values).rowcount:
            self._db.execute(table.insert(), key | values)

    def _insert_plain(self, table: Table, columns: Sequence[str], rows: Sequence[tuple[str | int | None, ...]]) -> None:
        """For values that need no conversion. SQLAlchemy's work on each row would cost more than the insert."""
        marks = ", ".join(["?" if self._db.dialect.paramstyle == "qmark" else "%s"] * len(columns))
        self._db.exec_driver_sql(f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES ({marks})", rows)
