"""Keeps stored memories prepared for the draft check, so that a check or a write does not read them all again."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar, cast

from agent_memory.common.times import HOUR
from agent_memory.domain.memory import Memory, Status
from agent_memory.service.authz.viewer import Viewer
from agent_memory.warrant.classification import CREDENTIALS, IDENTIFIERS, PRIVATE, Reason, plain
from agent_memory.warrant.draft_check.secrets import Secret
from agent_memory.warrant.markings import spans
from agent_memory.warrant.parts import Part
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Record

_Value = TypeVar("_Value")

_PRIVATE_SPAN = Reason(PRIVATE, spans.RULE)
EVERY_STATUS = frozenset(Status)


class Seen(NamedTuple):
    """A memory, the part of it that an agent was given, and that part prepared for the check."""

    memory: Memory
    record: Record
    secret: Secret
    is_only_parts: bool = False
    """Whether the agent may have the rest of the memory, and so its title."""

    @classmethod
    def of(
        cls, memory: Memory, record: Record, policy: Policy, *, seen: bool, with_remarks: bool, only_parts: bool = False
    ) -> "Seen":
        remarks = memory.remarks if with_remarks and not only_parts else ()
        text = plain(record.content)
        values = [each for part in memory.parts if _has_values(part) for each in part.found if each in text]
        if only_parts:
            # The words around a private span are withheld along with it, but are no secret.
            for part in (each for each in memory.parts if each.reasons == (_PRIVATE_SPAN,)):
                text = text.replace(plain(part.words), "\n".join(map(spans.inside, part.found)))
        checked = replace(record, content=text)
        secret = Secret.of(checked, policy, seen=seen, beside=remarks, title_is_withheld=not only_parts, values=values)
        return cls(memory, record, secret, only_parts)


def _has_values(part: Part) -> bool:
    return any(reason.class_name in (CREDENTIALS, IDENTIFIERS) for reason in part.reasons)


class InUse:
    """What is made from memories, until an hour or two after its last use. It has no size that a busy day exceeds."""

    def __init__(self) -> None:
        self._newer: dict[str, dict[Hashable, Any]] = {}
        self._older: dict[str, dict[Hashable, Any]] = {}
        self._hour = 0

    def get(
        self, viewer: Viewer, key: tuple[str, *tuple[Hashable, ...]], make: Callable[[], _Value], now: int
    ) -> _Value:
        """`key` starts with the memory's id. Nothing is kept for a subject, as there is no limit to their number."""
        if viewer.is_subject:
            return make()
        self.expire(now)
        newer, older = self._newer.setdefault(key[0], {}), self._older.get(key[0], {})
        if key not in newer:
            newer[key] = older[key] if key in older else make()
        return cast("_Value", newer[key])

    def expire(self, now: int) -> None:
        # A request may have read the clock just before another began the new hour.
        if (hour := now // HOUR) not in (self._hour, self._hour - 1):
            self._older, self._newer, self._hour = self._newer if hour == self._hour + 1 else {}, {}, hour

    def forget(self, memory_ids: Iterable[str]) -> None:
        for each in memory_ids:
            self._newer.pop(each, None)
            self._older.pop(each, None)
