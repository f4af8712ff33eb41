"""The history of the warrant's policy. The last row is the one in force."""

from sqlalchemy import func, select

from agent_memory.store.schema import policies
from agent_memory.store.tables.rows import Rows

_VERSION = select(func.max(policies.c.number))


class PolicyRows(Rows):
    def version(self) -> int:
        return int(self._scalar(_VERSION) or 0)

    def get(self, version: int) -> tuple[str, int]:
        """The policy as JSON, and the edition of the built-in rules that the memories were classed with."""
        row = self._db.execute(select(*policies.c["record", "edition"]).filter_by(number=version)).first()
        return (row.record, row.edition) if row else ("{}", 0)

    def add(self, record: str, edition: int, now: int) -> None:
        self._db.execute(policies.insert().values(record=record, edition=edition, at=now))
