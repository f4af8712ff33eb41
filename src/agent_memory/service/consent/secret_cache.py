"""Keeps stored memories prepared for the draft check, so that a check or a write does not read them all again."""

import threading
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

from agent_memory.common.times import HOUR
from agent_memory.domain.filters import Selection
from agent_memory.domain.memory import Memory, Status
from agent_memory.service.authz.viewer import Viewer
from agent_memory.store.database import Database, Transaction
from agent_memory.warrant.classification import CREDENTIALS, IDENTIFIERS, PRIVATE, Reason, plain
from agent_memory.warrant.draft_check.draft import Draft
from agent_memory.warrant.draft_check.index import SecretIndex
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


class InUse(Generic[_Value]):
    """A cache that drops a value after an hour or two without use. It has no size that a busy day could exceed."""

    def __init__(self) -> None:
        self._newer: dict[Hashable, _Value] = {}
        self._older: dict[Hashable, _Value] = {}
        self._hour = 0

    def get(self, viewer: Viewer, key: Hashable, make: Callable[[], _Value], now: int) -> _Value:
        """Nothing is kept for a subject, as there is no limit to their number."""
        if viewer.is_subject:
            return make()
        if (hour := now // HOUR) != self._hour:
            self._older, self._newer, self._hour = self._newer if hour == self._hour + 1 else {}, {}, hour
        newer, older = self._newer, self._older
        if key not in newer:
            newer[key] = older[key] if key in older else make()
        return newer[key]


class StoredSecrets:
    """An index of the memories with the access keys that checks have asked for. It catches up from the change log."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._clear(None)

    def suspects(self, draft: Draft, keys: Collection[int], policy: Policy) -> set[str]:
        """The ids of the memories with these keys that a draft could reveal. Call it outside any transaction."""
        wanted = frozenset(keys)
        if not wanted:
            return set()
        # The transaction begins under the lock, so that it sees no older a store than the index has.
        with self._lock:
            with self._database.read() as tx:
                self._catch_up(tx, wanted, policy)
            return self._index.suspects(draft, lambda memory_id: self._key_of[memory_id] in wanted)

    def _clear(self, policy: Policy | None) -> None:
        self._policy, self._index, self._seq = policy, SecretIndex(), 0
        self._keys: set[int] = set()
        self._key_of: dict[str, int] = {}

    def _catch_up(self, tx: Transaction, wanted: frozenset[int], policy: Policy) -> None:
        head = tx.changes.head()
        if policy is not self._policy or head < self._seq or not tx.changes.has_all_after(self._seq):
            self._clear(policy)
        # `_seq` and `_keys` move only after the work that they stand for, so a failure half-way is made good next time.
        changed = {each.memory_id: each.key_now for each in tx.changes.between(self._seq, head)} if self._keys else {}
        for memory_id in changed:
            self._index.discard(memory_id)
            self._key_of.pop(memory_id, None)
        for memory in tx.memories.many(each for each, key in changed.items() if key in self._keys).values():
            self._add([memory], changed[memory.id], policy)
        self._seq = head
        for key in wanted - self._keys:
            self._add(tx.memories.last_updated(Selection((key,), EVERY_STATUS), None), key, policy)
            self._keys.add(key)

    def _add(self, memories: Iterable[Memory], key: int, policy: Policy) -> None:
        for memory in memories:
            self._key_of[memory.id] = key
            # Prepared in the strictest way, the secret is found however a check would prepare it.
            withheld = memory.whole() if memory.classification.reasons else memory.of_parts(memory.parts)
            self._index.add(Seen.of(memory, withheld.classed().record, policy, seen=True, with_remarks=True).secret)
