"""Turns and escalations."""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from pydantic import TypeAdapter
from sqlalchemy import Connection, Table, bindparam, func, select

from agent_memory.common.times import SKEW
from agent_memory.domain.turns import AGENT_SESSION, Escalation, Turn
from agent_memory.store.schema import escalations, turns
from agent_memory.store.tables.rows import Rows
from agent_memory.store.tables.slots import Slots

_Said = TypeVar("_Said", Turn, Escalation)
_EditFor = Callable[[str], Callable[[str], str]]
"""A function that gives the edit for a user's name."""

_TURN = TypeAdapter(Turn)
_ESCALATION = TypeAdapter(Escalation)
_OPEN_TURN = select(turns.c.record).where(
    turns.c.id == bindparam("id"), turns.c.created_at < bindparam("latest"), turns.c.ends_at > bindparam("now")
)


def _forget(db: Connection, table: Table, parse: Callable[[str], Turn | Escalation], ids: Container[str]) -> None:
    allowing = select(table.c.record).where(table.c.record.contains('"memory_id":'))
    for each in [parse(record) for record in db.scalars(allowing)]:
        if any(allowance.memory_id in ids for allowance in each.allowances):
            db.execute(table.delete().filter_by(id=each.id))


def _records(db: Connection, table: Table, user: str | None) -> Iterable[str]:
    query = select(table.c.record)
    return db.scalars(query.filter_by(user_name=user).order_by(table.c.created_at) if user else query)


def _changed(
    records: Iterable[str], parse: Callable[[str], _Said], edit: Callable[[_Said], _Said], clean: set[str]
) -> Iterator[_Said]:
    for record in set(records) - clean:
        if (edited := edit(said := parse(record))) == said:
            clean.add(record)
        else:
            yield edited


class TurnRows(Rows):
    def open(self, turn_id: str, now: int) -> Turn | None:
        record = self._db.scalar(_OPEN_TURN, {"id": turn_id, "now": now, "latest": now + SKEW})
        return _TURN.validate_json(record) if record else None

    def begin(self, turn: Turn, kept_per_user: int) -> None:
        """Store a turn, and end the one before it in its session. Agents' turns have a quota of their own."""
        mine = turns.c.user_name == turn.user
        self._db.execute(
            turns.update().where(mine, turns.c.session == turn.session, turns.c.ends_at > 0).values(ends_at=0)
        )
        keys = {"id": turn.id, "user_name": turn.user, "session": turn.session, "created_at": turn.created_at}
        self._db.execute(turns.insert(), {**keys, "ends_at": turn.expires_at, "record": self._record(turn)})
        of_an_agent = turns.c.session.startswith(AGENT_SESSION)
        alike = select(turns.c.number).where(mine, ~of_an_agent if turn.is_trusted else of_an_agent)
        surplus = alike.order_by(turns.c.number.desc()).offset(kept_per_user)
        self._db.execute(turns.delete().where(turns.c.number.in_(surplus)))

    def update(self, turn: Turn) -> None:
        if number := self._db.scalar(select(turns.c.number).filter_by(id=turn.id)):
            self._db.execute(turns.update().filter_by(number=number).values(record=self._record(turn)))

    def of_session(self, user: str, session: str, limit: int) -> list[Turn]:
        """The latest turns of a session, oldest first."""
        query = select(turns.c.record).filter_by(user_name=user, session=session).order_by(turns.c.number.desc())
        return [_TURN.validate_json(record) for record in self._db.scalars(query.limit(limit))][::-1]

    def forget(self, memory_ids: Container[str]) -> None:
        """Drop the turns that released one of these memories, since they hold its words."""
        _forget(self._db, turns, _TURN.validate_json, memory_ids)

    def of(self, user: str | None) -> Iterator[Turn]:
        """The turns of one user, or of all."""
        return map(_TURN.validate_json, _records(self._db, turns, user))

    def reworded(self, edit_for: _EditFor, user: str | None, clean: set[str]) -> Iterator[Turn]:
        """The turns of one user, or of all, that an edit changes. `clean` gathers the records that it need not try."""
        records = _records(self._db, turns, user)
        return _changed(records, _TURN.validate_json, lambda each: each.reworded(edit_for(each.user)), clean)

    def prune(self, before: int) -> None:
        self._db.execute(turns.delete().where(turns.c.created_at < before))

    def _record(self, turn: Turn) -> str | int:
        return Slots(self._db).for_record(_TURN.dump_json(turn).decode())


class EscalationRows(Rows):
    def get(self, escalation_id: str) -> Escalation | None:
        record = self._db.scalar(select(escalations.c.record).filter_by(id=escalation_id))
        return _ESCALATION.validate_json(record) if record else None

    def save(self, escalation: Escalation) -> None:
        values = {"user_name": escalation.user, "status": escalation.status, "created_at": escalation.created_at}
        record = Slots(self._db).for_record(_ESCALATION.dump_json(escalation).decode())
        self._upsert(escalations, {"id": escalation.id}, {**values, "record": record})

    def pending(self, user: str | None, limit: int) -> list[Escalation]:
        """The pending escalations of one user, or of all, newest first."""
        query = select(escalations.c.record).filter_by(status="pending", **({"user_name": user} if user else {}))
        records = self._db.scalars(query.order_by(escalations.c.created_at.desc()).limit(limit))
        return [_ESCALATION.validate_json(record) for record in records]

    def count_since(self, user: str, since: int, now: int) -> int:
        recent = select(func.count()).where(escalations.c.created_at > since, escalations.c.created_at < now + SKEW)
        return self._db.execute(recent.where(escalations.c.user_name == user)).scalar_one()

    def forget(self, memory_ids: Container[str]) -> None:
        _forget(self._db, escalations, _ESCALATION.validate_json, memory_ids)

    def of(self, user: str | None) -> list[Escalation]:
        """The escalations of one user, or of all."""
        return [*map(_ESCALATION.validate_json, _records(self._db, escalations, user))]

    def reworded(self, edit_for: _EditFor, user: str | None, clean: set[str]) -> Iterator[Escalation]:
        def edit(escalation: Escalation) -> Escalation:
            return replace(escalation, need=edit_for(escalation.user)(escalation.need))

        return _changed(_records(self._db, escalations, user), _ESCALATION.validate_json, edit, clean)

    def prune(self, before: int) -> None:
        self._db.execute(escalations.delete().where(escalations.c.created_at < before))
