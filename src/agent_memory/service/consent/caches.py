"""All that a process keeps of withheld memories for checks and consents, and the upkeep that drops their old text."""

from collections import deque
from collections.abc import Callable
from functools import partial

from agent_memory.common.caching import forget_texts
from agent_memory.common.times import HOUR, MINUTE, Clock
from agent_memory.domain.memory import Memory, Status
from agent_memory.service.consent.coverage import nameable
from agent_memory.service.consent.mirror import Mirror
from agent_memory.service.consent.secret_cache import EVERY_STATUS, InUse, Seen
from agent_memory.store.database import Database
from agent_memory.store.tables.memories import in_batches
from agent_memory.warrant.draft_check.index import SecretIndex
from agent_memory.warrant.draft_check.secrets import Secret
from agent_memory.warrant.gate import Gate
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.recognizer.index import NameIndex


class SecretCaches:
    def __init__(self, database: Database, clock: Clock, current_gate: Callable[[], Gate]) -> None:
        self._database, self._clock, self._current_gate = database, clock, current_gate
        self.prepared = InUse()
        self.secrets = Mirror(database, SecretIndex[str], _secret_of, EVERY_STATUS)
        self.names = Mirror(database, NameIndex, lambda memory, _: nameable(memory), frozenset({Status.ACTIVE}))
        self._seq: int | None = None
        self._hour: int | None = None
        self._second_sweeps: deque[tuple[int, Callable[[], None]]] = deque()

    def keep_up(self) -> None:
        """Drop what was made from memories that any process has since changed or erased. It is for one thread."""
        now = self._clock()
        with self._database.read() as tx:
            head = tx.changes.head()
            entries = [] if self._seq in (None, head) else tx.changes.between(self._seq or 0, head)
            # By id, the first revision that these changes made.
            first = {
                each.memory_id: each.revision for each in entries[::-1] if each.kind not in ("created", "embedded")
            }
            changed = [each for some in in_batches(list(first)) for each in tx.memories.many(some).values()]
        if first:
            is_edit = len(changed) < len(first) or any(each.text_revision >= first[each.id] for each in changed)
            sweep = partial(self._sweep, list(first), is_edit=is_edit, is_erasure=any(each.erased for each in changed))
            sweep()
            # A request that began before the change may yet put the old text back.
            self._second_sweeps.append((now + MINUTE, sweep))
        while self._second_sweeps and self._second_sweeps[0][0] <= now:
            _, again = self._second_sweeps.popleft()
            again()
        # The log does not tell of an erased subject, nor of the records that callers send.
        if self._hour not in (None, now // HOUR):
            forget_texts()
        self._seq, self._hour = head, now // HOUR
        self.prepared.expire(now)
        self.secrets.drop_changed()
        self.names.drop_changed()

    def _sweep(self, ids: list[str], *, is_edit: bool, is_erasure: bool) -> None:
        self.prepared.forget(ids)
        # The checker keeps texts, for all users. A change of class or status leaves no old text behind.
        if is_edit:
            self._current_gate().checker.forget()
        if is_erasure:
            forget_texts()


def _secret_of(memory: Memory, policy: Policy) -> Secret:
    # Prepared in the strictest way, the secret is found however a check would prepare it.
    withheld = memory.whole() if memory.classification.reasons else memory.of_parts(memory.parts)
    return Seen.of(memory, withheld.classed().record, policy, seen=True, with_remarks=True).secret
