"""The queries that say how agents use the store. None reads more rows as the store grows."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, exists, func, select

from agent_memory.access.labels import SUBJECT_PREFIX
from agent_memory.contract.audit import LogEntry, Outcome, ReadOutcome
from agent_memory.domain.filters import Selection
from agent_memory.store.schema import STANDING, decisions, memories, tokens
from agent_memory.store.tables.audit import IS_A_READ, OUTCOME, entry_of
from agent_memory.store.tables.memories import has_key, selected
from agent_memory.store.tables.rows import Rows, among

NOT_A_USE = ("own change", "title of a candidate", "pin", "unpin", "distilling")
"""The reasons in the audit log for which a memory was given though no agent was looking for it."""

_IS_A_USE = (decisions.c.event == "given") & decisions.c.reason.not_in(NOT_A_USE)
_IS_A_USERS = ~decisions.c.user_name.startswith(SUBJECT_PREFIX)
_CANDIDATES = 200
"""How many memories are looked up for a list, since looking up all that the log names is slow in a large store."""
_TOKENS = select(*tokens.c["id", "user_name", "kind", "name", "for_subjects"]).where(among(tokens.c.id, "ids"))


class TokenName(NamedTuple):
    user: str
    kind: str
    name: str | None
    for_subjects: bool


class UsageRows(Rows):
    def start_of_latest(self, user: str | None, most: int) -> int:
        """The time from which the log has at most `most` entries of a user, or of everyone. 0 if it has no more."""
        latest = select(decisions.c.at).where(*_since(0, user)).order_by(decisions.c.at.desc())
        before = self._db.scalar(latest.offset(most).limit(1))
        return 0 if before is None else int(before) + 1

    def totals(self, user: str | None, since: int) -> dict[Outcome, int]:
        reads = select(OUTCOME).where(IS_A_READ, *_since(since, user)).subquery().c
        return dict(self._db.execute(select(reads.outcome, func.count()).group_by(reads.outcome)).all())

    def most_used(self, user: str | None, since: int, keys: Sequence[int], most: int) -> list[tuple[str, int]]:
        """The memories with these keys that were most often given to agents, but not to end users, and how often."""
        times, last = func.count().label("times"), func.max(decisions.c.number).label("last")
        uses = select(decisions.c.memory_id, times, last).where(_IS_A_USE, _IS_A_USERS, *_since(since, user))
        top = uses.group_by(decisions.c.memory_id).order_by(times.desc(), last.desc()).limit(_CANDIDATES).subquery().c
        query = select(top.memory_id, top.times).where(_has_key(top.memory_id, keys))
        rows = self._db.execute(query.order_by(top.times.desc(), top.last.desc()).limit(most))
        return [(memory_id, count) for memory_id, count in rows]

    def latest(
        self, user: str | None, since: int, outcomes: Sequence[ReadOutcome], keys: Sequence[int], most: int
    ) -> list[tuple[LogEntry, Outcome]]:
        """The last entry with one of these outcomes for each memory with one of these keys, newest first."""
        last = func.max(decisions.c.number).label("last")
        reads = select(decisions.c.memory_id, last).where(OUTCOME.in_(outcomes), *_since(since, user))
        top = reads.group_by(decisions.c.memory_id).order_by(last.desc()).limit(_CANDIDATES).subquery().c
        numbers = select(top.last).where(_has_key(top.memory_id, keys)).order_by(top.last.desc()).limit(most)
        query = select(decisions, OUTCOME).where(decisions.c.number.in_(numbers)).order_by(decisions.c.number.desc())
        return [(entry_of(dict(row)), row["outcome"]) for row in self._db.execute(query).mappings()]

    def has_reads(self, user: str | None, since: int) -> bool:
        return bool(self._db.scalar(select(exists().where(IS_A_READ, *_since(since, user)))))

    def unused(self, selection: Selection, user: str | None, since: int, most: int) -> Sequence[int]:
        """The numbers of the selected memories that were not given since then, the longest unchanged first."""
        given = select(decisions.c.memory_id).where(_IS_A_USE, decisions.c.memory_id.is_not(None), *_since(since, user))
        unused = _numbers(selection).where(memories.c.id.not_in(given))
        return self._db.scalars(unused.order_by(memories.c.updated_at, memories.c.number).limit(most)).all()

    def count(self, selection: Selection, most: int) -> int:
        return self._db.execute(
            select(func.count()).select_from(_numbers(selection).limit(most).subquery())
        ).scalar_one()

    def token_names(self, ids: Iterable[str]) -> dict[str, TokenName]:
        """By id, what names these tokens, revoked ones too."""
        return {row[0]: TokenName._make(row[1:]) for row in self._run(_TOKENS, ids=list(ids))}


def _since(since: int, user: str | None) -> list[ColumnElement[bool]]:
    return [decisions.c.at >= since, *([] if user is None else [decisions.c.user_name == user])]


def _has_key(memory_id: ColumnElement[str], keys: Sequence[int]) -> ColumnElement[bool]:
    return exists().where(memories.c.id == memory_id, has_key(memories, keys))


def _numbers(selection: Selection) -> Select[int]:
    return selected(selection).with_only_columns(memories.c.number).where(STANDING)
