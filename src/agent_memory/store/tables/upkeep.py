"""The queries that find repeated and unused notes."""

from collections.abc import Sequence

import numpy as np
from pydantic_core import to_json
from sqlalchemy import bindparam, func, select

from agent_memory.domain.memory import Memory
from agent_memory.store.schema import changes, decisions, memories, pins, policies, vectors
from agent_memory.store.tables.memories import decode
from agent_memory.store.tables.rows import Rows, among
from agent_memory.store.tables.vectors import Vectors

_CHANGED = select(*memories.c["owner_id", "record"]).where(
    memories.c.id.in_(select(changes.c.memory_id).where(changes.c.seq > bindparam("seq")))
)
_NUMBERED = select(*memories.c["id", "record"]).where(among(memories.c.number, "numbers"))
_VECTORS = select(*vectors.c["memory_id", "dimensions", "data"]).where(
    vectors.c.model == bindparam("model"), among(vectors.c.memory_id, "ids")
)


class UpkeepRows(Rows):
    def ids_that_may_say(self, title: str, content: str, numbers: Sequence[int]) -> list[str]:
        """Those of some memories that may have this title and content, or have it with parts. None is decoded."""
        its_title, its_content = to_json(title).decode(), to_json(content).decode()
        return [
            memory_id
            for memory_id, record in (self._run(_NUMBERED, numbers=list(numbers)) if numbers else ())
            if its_title in record and (its_content in record or '"parts":[{' in record)
        ]

    def changed_after(self, seq: int, owner: str) -> list[Memory]:
        """An owner's memories that have changed after a position in the change log."""
        # The owner is not in the query, where it would tempt the planner to read all that they own.
        return [decode(record) for its_owner, record in self._run(_CHANGED, seq=seq) if its_owner == owner]

    def ids_changed_since(self, since: int) -> set[str]:
        """The memories that were stored or changed since then. An import keeps old times, which the log does not."""
        changed = select(changes.c.memory_id).where(changes.c.at > since, changes.c.kind != "embedded")
        return set(self._db.scalars(changed))

    def mean_vectors(self, ids: Sequence[str], model: str) -> dict[str, Vectors]:
        """By id, the mean of each memory's vectors. One that has none is left out."""
        rows = self._run(_VECTORS, ids=list(ids), model=model)
        return {each: np.frombuffer(data, "<f4").reshape(-1, size).mean(axis=0) for each, size, data in rows}

    def ids_given(self, owner: str, but_for: Sequence[str]) -> set[str]:
        """An owner's memories that the audit log shows as given to anyone's agent, except for these reasons."""
        given = select(decisions.c.memory_id).filter_by(event="given", owner_id=owner).distinct()
        return set(self._db.scalars(given.where(decisions.c.reason.not_in(but_for))))

    def log_reaches(self, since: int) -> bool:
        return self._db.scalar(select(decisions.c.at).where(decisions.c.at <= since).limit(1)) is not None

    def policy_changed_since(self, since: int) -> bool:
        return self._db.scalar(select(policies.c.at).where(policies.c.at > since).limit(1)) is not None

    def log_was_capped_since(self, since: int, routine_per_user: int) -> bool:
        """Whether the cap on routine entries may have cost some user an entry that was made since then."""
        entry = decisions.c
        first_routine = func.min(entry.at).filter(entry.verdict == "pass")
        capped = select(entry.user_name).group_by(entry.user_name).having(func.count() >= routine_per_user)
        return self._db.execute(capped.having(first_routine > since)).first() is not None

    def pinned_ids(self) -> set[str]:
        return set(self._db.scalars(select(pins.c.memory_id)))

    def move_pins(self, old_id: str, new_id: str) -> None:
        """Move everyone's pins to another memory. Each keeps its place in its user's order."""
        have_both = list(self._db.scalars(select(pins.c.user_name).filter_by(memory_id=new_id)))
        self._db.execute(pins.delete().filter_by(memory_id=old_id).where(pins.c.user_name.in_(have_both)))
        self._db.execute(pins.update().filter_by(memory_id=old_id).values(memory_id=new_id))
