"""What the groups of queries share."""

from typing import Any

from sqlalchemy import Connection, Table


class Rows:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    def _upsert(self, table: Table, key: dict[str, Any], values: dict[str, Any]) -> None:
        # Writes run one at a time, so this needs no engine's own syntax.
        if not self._db.execute(table.update().filter_by(**key), values).rowcount:
            self._db.execute(table.insert(), key | values)
