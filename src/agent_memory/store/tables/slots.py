"""Writes the values of slotted columns, which `store/slotted.py` explains. Each method returns what the column gets."""

from typing import Any, TypeVar

from sqlalchemy import Table

from agent_memory.store.slotted import SLOT_OF_TAG, Slotted, SlottedTag, bucket_of
from agent_memory.store.tables.rows import Rows

_Value = TypeVar("_Value", bound=str | bytes | float | None)

# A record's new slot is rounded up to this many bytes, so that it will also fit records of about the same size.
_STEP = 64
_FLOAT_BYTES = 8
_SMALLEST_FREE = "SELECT size, slot FROM free_slots WHERE size BETWEEN ? AND ? ORDER BY size LIMIT 1"


class Slots(Rows):
    """A row must refer to each slot that is filled, in the same transaction. Nothing else would ever clear it."""

    def for_record(self, record: str) -> str | int:
        """Stores a JSON document. Spaces are added to fill its slot."""
        if not self._are_used:
            return record
        size = len(record.encode())
        rounded = size + -size % _STEP
        room, slot = self._first(_SMALLEST_FREE, size, rounded + size // 4) or (rounded, None)
        return self._fill(slot, room, record + " " * (room - size))

    def for_value(self, value: _Value) -> _Value | int:
        if value is None or value == "" or not self._are_used:
            return value
        size = _FLOAT_BYTES if isinstance(value, float) else len(value.encode() if isinstance(value, str) else value)
        _, slot = self._first(_SMALLEST_FREE, size, size) or (size, None)
        return self._fill(slot, size, value)

    def for_row(self, table: Table, row: dict[str, Any]) -> dict[str, Any]:
        slotted = (each for each in table.c if isinstance(each.type, Slotted) and self._are_used)
        return row | {
            each.name: (self._for_tag if isinstance(each.type, SlottedTag) else self.for_value)(row[each.name])
            for each in slotted
        }

    def ask_for_rewrite(self) -> None:
        """Have the next scrub rewrite the whole database, to clear deleted values that were in no slot."""
        if self._are_used:
            self._db.connection.execute("INSERT INTO rewrites DEFAULT VALUES")

    @property
    def _are_used(self) -> bool:
        return self._db.dialect.name == "sqlite"

    def _for_tag(self, tag: str) -> object:
        if found := self._first(SLOT_OF_TAG.format("?", "?"), bucket_of(tag), tag):
            return found[0]
        slot = self.for_value(tag)
        self._db.connection.execute("INSERT INTO tag_slots (bucket, slot) VALUES (?, ?)", (bucket_of(tag), slot))
        return slot

    def _first(self, sql: str, *values: object) -> Any:
        return self._db.connection.execute(sql, values).fetchone()

    def _fill(self, slot: int | None, size: int, body: object) -> int:
        execute = self._db.connection.execute
        if slot is None:
            return int(execute("INSERT INTO slots (size, body) VALUES (?, ?)", (size, body)).lastrowid)
        execute("DELETE FROM free_slots WHERE size = ? AND slot = ?", (size, slot))
        execute("UPDATE slots SET body = ? WHERE number = ?", (body, slot))
        return slot
