"""The snapshot of the search index, as a table that only PostgreSQL has. Each of its arrays is cut into pieces."""

from sqlalchemy import BigInteger, LargeBinary, Text, column, func, select, table

from agent_memory.store.tables.rows import Rows

_PIECE_BYTES = 4 << 20

_snapshot = table(
    "snapshot",
    column("name", Text),
    column("start", BigInteger),
    column("saved_at", BigInteger),
    column("data", LargeBinary),
)
_ROW = _snapshot.c


class SnapshotRows(Rows):
    def saved_at(self) -> int | None:
        """When the last snapshot was saved, even if it has been blanked since."""
        at: int | None = self._db.scalar(select(func.max(_ROW.saved_at)))
        return at

    def names(self) -> list[str]:
        return list(self._db.scalars(select(_ROW.name).where(_ROW.data.is_not(None), _ROW.start == 0)))

    def get(self, name: str) -> bytes:
        return b"".join(self._db.scalars(select(_ROW.data).where(_ROW.name == name).order_by(_ROW.start)))

    def add(self, name: str, data: memoryview, now: int) -> None:
        for start in range(0, len(data), _PIECE_BYTES):
            piece = bytes(data[start : start + _PIECE_BYTES])
            self._db.execute(_snapshot.insert(), {"name": name, "start": start, "saved_at": now, "data": piece})

    def blank(self) -> None:
        self._db.execute(_snapshot.update().where(_ROW.data.is_not(None)).values(data=None))

    def clear(self) -> None:
        self._db.execute(_snapshot.delete())
