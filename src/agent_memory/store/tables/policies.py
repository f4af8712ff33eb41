"""The history of the warrant's policy. The last row is the one in force."""

from sqlalchemy import select

from agent_memory.store.schema import policies
from agent_memory.store.tables.rows import Rows

Version = tuple[int, ...]
"""A policy's number and time, since a failover can undo a policy and give its number to another. Empty if none."""

_LAST = select(policies).order_by(policies.c.number.desc()).limit(1)
_VERSION = _LAST.with_only_columns(policies.c.number, policies.c.at)


class PolicyRows(Rows):
    def version(self) -> Version:
        return tuple(value for row in self._run(_VERSION) for value in row)

    def in_force(self) -> tuple[str, int]:
        """The policy as JSON, and the edition of the built-in rules that the memories were classed with."""
        row = self._db.execute(_LAST).first()
        return (row.record, row.edition) if row else ("{}", 0)

    def add(self, record: str, edition: int, now: int) -> None:
        self._db.execute(policies.insert().values(record=record, edition=edition, at=now))
