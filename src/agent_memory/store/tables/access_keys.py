"""The access keys, each stored once under a number."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import bindparam, exists, select

from agent_memory.access.labels import is_subject
from agent_memory.domain.memory import AccessKey
from agent_memory.store.schema import STANDING, access_keys, memories
from agent_memory.store.tables.rows import Rows, among

_KEY = TypeAdapter(AccessKey)
_ROW = access_keys.c
_NUMBER = select(_ROW.number).where(_ROW.digest == bindparam("digest"))
_ADD = access_keys.insert().returning(_ROW.number)
_ALL = select(_ROW.number, _ROW.record).order_by(_ROW.number)
_SHARED_AFTER = _ALL.where(_ROW.subject.is_(None), _ROW.number > bindparam("number"))
_OF_SUBJECT = _ALL.where(_ROW.subject == bindparam("subject"))
_NUMBERED = _ALL.where(among(_ROW.number, "numbers"))
_IN_USE = _NUMBERED.with_only_columns(_ROW.number).where(exists().where(memories.c.access_key == _ROW.number, STANDING))

_Numbered = tuple[int, AccessKey]


class AccessKeyRows(Rows):
    def number(self, key: AccessKey) -> int:
        """A key's number. A new key is stored."""
        subject = key.owner if is_subject(key.owner) else None
        return self.find(key) or int(
            self._scalar(_ADD, digest=_digest(key), record=_KEY.dump_json(key).decode(), subject=subject)
        )

    def find(self, key: AccessKey) -> int | None:
        number: int | None = self._scalar(_NUMBER, digest=_digest(key))
        return number

    def all(self) -> Iterator[_Numbered]:
        return _decoded(self._run(_ALL))

    def shared_after(self, number: int) -> list[_Numbered]:
        """The keys with higher numbers, except those of subjects."""
        return [*_decoded(self._run(_SHARED_AFTER, number=number))]

    def of_subject(self, subject: str) -> list[_Numbered]:
        return [*_decoded(self._run(_OF_SUBJECT, subject=subject))]

    def in_use(self, numbers: Sequence[int]) -> list[int]:
        """Those of some keys that a memory has which is not withdrawn. A key keeps its row after its last memory."""
        return [number for (number,) in self._run(_IN_USE, numbers=list(numbers))]

    def numbered(self, numbers: list[int]) -> dict[int, AccessKey]:
        return dict(_decoded(self._run(_NUMBERED, numbers=numbers)))


def _digest(key: AccessKey) -> str:
    return hashlib.sha256(_KEY.dump_json(key)).hexdigest()


def _decoded(rows: Iterable[Sequence[Any]]) -> Iterator[_Numbered]:
    return ((number, _KEY.validate_json(record)) for number, record in rows)
