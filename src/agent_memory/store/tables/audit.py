"""The audit log. No column holds memory text."""

import os
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Integer, and_, bindparam, case, exists, func, literal_column, or_, select

from agent_memory.access.labels import SUBJECT_PREFIX, is_subject
from agent_memory.common.times import SKEW
from agent_memory.contract.audit import LogEntry, LogQuery, Outcome
from agent_memory.store.schema import DISCLOSED, WITH_VARIABLES, decisions, memories
from agent_memory.store.tables.rows import Rows, among
from agent_memory.store.tables.slots import Slots

Event = Literal[
    "given",
    "withheld",
    "consent",
    "escalation",
    "check",
    "release",
    "review",
    "erase",
    "export",
    "judge",
    "grant",
    "policy",
]


class Decision(NamedTuple):
    """One entry of the audit log. `audience`, `scopes` and `variables` are lists separated by spaces."""

    at: int
    event: Event
    reason: str
    verdict: str | None = None
    user_name: str | None = None
    credential: str | None = None
    turn: str | None = None
    audience: str | None = None
    memory_id: str | None = None
    revision: int | None = None
    owner_id: str | None = None
    scopes: str = ""
    variables: str = ""


class Given(NamedTuple):
    """What was given to whom, and the memory's present `updated_at` and `access_key`."""

    memory_id: str
    revision: int
    variables: str
    credential: str
    turn: str | None
    updated_at: int
    access_key: int


# The entries that a caller can add without limit. Only these are capped, so a flood cannot push out a consent.
_ROUTINE = or_(
    decisions.c.event == "withheld",
    and_(decisions.c.event == "given", decisions.c.verdict.in_(["pass", "guidance"])),
    and_(decisions.c.event == "check", decisions.c.verdict.is_(None)),
)

IS_A_READ = decisions.c.event.in_(["given", "withheld"])
OUTCOME = case(
    (and_(decisions.c.event == "check", decisions.c.verdict == "block"), "blocked"),
    (decisions.c.event == "check", "checked"),
    (decisions.c.event.in_(["escalation", "consent"]), "asked"),
    (~IS_A_READ, "other"),
    (decisions.c.event == "withheld", "withheld"),
    (decisions.c.verdict.in_(["guidance", "inform"]), "steered"),
    (and_(decisions.c.verdict == "minimal", decisions.c.reason != "its owner's"), "consented"),
    else_="given",
).label("outcome")
"""An entry's `Outcome`. The console's filter, legend, rows and totals all go by it."""

_ALL = 2**31 - 1
_RECENT = select(decisions).where(decisions.c.user_name == bindparam("user"), decisions.c.at > bindparam("since"))
_latest = _RECENT.order_by(decisions.c.at.desc()).limit(bindparam("most")).subquery()
_given = select(_latest).where(_latest.c.verdict == "pass").union_all(_RECENT.where(DISCLOSED)).subquery().c
_GIVEN = (
    select(*_given[*Given._fields[:5]], *memories.c[*Given._fields[5:]])
    .distinct()
    .join(memories, memories.c.id == _given.memory_id)
    .where(_given.event == "given", among(memories.c.access_key, "keys"))
)
# Past this many updated memories, as after an import, checking them costs more than the query that it might save.
_MOST_UPDATES = 10_000
_most = bindparam("most", type_=Integer)
_updated = select(*memories.c["number", "access_key"]).where(memories.c.updated_at > bindparam("since"))
_lately = _updated.limit(_most).subquery()
_is_not_new = exists().where(memories.c.number == _lately.c.number, memories.c.updated_at > memories.c.created_at)
_became_sensitive = among(_lately.c.access_key, "keys") & _is_not_new
_MAY_BE_UPDATED = select(or_(func.count() == _most, func.count().filter(_became_sensitive) > 0)).select_from(_lately)
_STORED = select(memories.c.id).where(among(memories.c.id, "ids"))


class AuditRows(Rows):
    def add_late(self, entries: Sequence[Decision]) -> None:
        """Add entries that have waited, but for those about a subject's memory that has since been erased."""
        of_subjects = {each.memory_id for each in entries if is_subject(each.owner_id or "")}
        gone = of_subjects - {its_id for (its_id,) in self._run(_STORED, ids=list(of_subjects))} if of_subjects else ()
        self.add([each for each in entries if each.memory_id not in gone])

    def add(self, entries: Sequence[Decision]) -> None:
        if entries:
            # An entry's number would tell a reader how many others there are, so it is known by a random id.
            slotted = Slots(self._db).for_value
            rows = [(os.urandom(8).hex(), *each[:-1], slotted(each.variables)) for each in entries]
            self._insert_plain(decisions, ("id", *Decision._fields), rows)

    def newest(self, query: LogQuery, concerning: str | None) -> list[LogEntry]:
        """The newest entries that match. `concerning` limits them to one user's credentials and memories."""
        return [entry for entry, _ in self.newest_with_outcomes(query, concerning, None)]

    def newest_with_outcomes(
        self, query: LogQuery, concerning: str | None, outcome: Outcome | None
    ) -> list[tuple[LogEntry, Outcome]]:
        entry, wanted = decisions.c, _matching(query, concerning, outcome)
        if query.before:
            at, entry_id = query.before
            number = self._db.scalar(select(entry.number).filter_by(at=at, id=entry_id)) or 0
            wanted += [entry.at <= at, or_(entry.at < at, entry.number < number)]
        rows = self._db.execute(
            select(decisions, OUTCOME).where(*wanted).order_by(entry.at.desc(), entry.number.desc()).limit(query.limit)
        )
        found = [(entry_of(dict(row)), row["outcome"]) for row in rows.mappings()]
        return [(_with_no_subject_named(each), outcome) for each, outcome in found] if concerning else found

    def tally_reads(
        self, query: LogQuery, concerning: str | None, outcome: Outcome | None, step: int
    ) -> list[tuple[int, Outcome, int]]:
        """Counts the matching reads, as (start of an interval of `step` milliseconds, outcome, count)."""
        interval = (decisions.c.at // literal_column(f"{step:d}", Integer)).label("interval")
        reads = select(interval, OUTCOME).where(IS_A_READ, *_matching(query, concerning, outcome)).subquery()
        rows = self._db.execute(select(reads.c.interval, reads.c.outcome, func.count()).group_by(*reads.c))
        return [(number * step, its_outcome, count) for number, its_outcome, count in rows]

    def checks_since(self, user: str, credential: str, since: int, now: int) -> int:
        recent = select(func.count()).select_from(decisions).where(decisions.c.at > since, decisions.c.at < now + SKEW)
        return self._db.execute(
            recent.filter_by(user_name=user, credential=credential, event="check", verdict=None)
        ).scalar_one()

    def given(self, user: str, since: int, keys: Sequence[int], most_ordinary: int | None) -> list[Given]:
        """What a user's agents were given of the memories that now have one of these access keys.

        With `most_ordinary`, the keys must be sensitive ones. A memory that was not yet sensitive when it was given is
        then looked for only in that many of the user's latest entries.
        """
        # A memory that became sensitive has been updated. If none was, the ordinary entries can be skipped.
        # A subject's own entries are fewer than everyone's updates.
        may_skip = most_ordinary and not is_subject(user)
        if may_skip and not self._scalar(_MAY_BE_UPDATED, since=since, keys=list(keys), most=_MOST_UPDATES):
            most_ordinary = 0
        most = _ALL if most_ordinary is None else most_ordinary
        return [Given._make(row) for row in self._run(_GIVEN, user=user, since=since, keys=list(keys), most=most)]

    def forget_variables(self, ids: Sequence[str]) -> None:
        """Clears the variable names logged for these memories, which are the only memory text in the log."""
        named = decisions.update().where(WITH_VARIABLES, decisions.c.memory_id.in_(ids))
        self._db.execute(named.values(variables=""))

    def prune(self, before: int, routine_per_user: int) -> None:
        entry = decisions.c
        self._db.execute(decisions.delete().where(entry.at < before))
        busy = select(entry.user_name).group_by(entry.user_name).having(func.count() > routine_per_user)
        for user in self._db.scalars(busy).all():
            routine = select(entry.number).where(entry.user_name == user, _ROUTINE).order_by(entry.at.desc())
            self._db.execute(decisions.delete().where(entry.number.in_(routine.offset(routine_per_user))))


def _matching(query: LogQuery, concerning: str | None, outcome: Outcome | None) -> list[ColumnElement[bool]]:
    entry = decisions.c
    equal = (
        (entry.user_name, query.user),
        (entry.memory_id, query.memory),
        (entry.verdict, query.verdict),
        (OUTCOME, outcome),
    )
    wanted: list[ColumnElement[bool]] = [column == value for column, value in equal if value]
    if concerning:
        wanted.append(or_(entry.user_name == concerning, entry.owner_id == concerning))
    if query.scope:
        # LIKE ignores case in SQLite.
        padded = " " + entry.scopes + " "
        wanted.append(func.replace(padded, f" {query.scope} ", "") != padded)
    if query.since is not None:
        wanted.append(entry.at >= query.since)
    if query.until is not None:
        wanted.append(entry.at < query.until)
    return wanted


def entry_of(row: dict[str, Any]) -> LogEntry:
    lists = {name: None if row[name] is None else row[name].split() for name in ("audience", "scopes", "variables")}
    return LogEntry.model_validate({**row, **lists, "user": row["user_name"]})


def _with_no_subject_named(entry: LogEntry) -> LogEntry:
    """A shared note's owner may know that it was read, but not by which subject: a hash confirms a guess at an id."""
    anyone = {"user": SUBJECT_PREFIX, "turn": None, "audience": None}
    return entry.model_copy(update=anyone) if is_subject(entry.user or "") else entry
