"""The changes of one transaction, and what they do to other memories: statuses, review flags and inherited classes."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from agent_memory.errors import Conflict
from agent_memory.memories.record import Memory, Review, ReviewCause, Status
from agent_memory.store.changes import ChangeKind
from agent_memory.store.database import Transaction

_STATUS_KINDS: dict[Status, ChangeKind] = {
    Status.ACTIVE: "restored",
    Status.SUPERSEDED: "superseded",
    Status.WITHDRAWN: "withdrawn",
}


class SupersedeCycle(Conflict):
    def __init__(self, ids: Sequence[str]) -> None:
        super().__init__("supersede_cycle", "These links would make a memory supersede itself.")
        self.ids = ids


class Changeset:
    """However often a memory changes here, it gains one revision and one entry in the change log."""

    def __init__(self, tx: Transaction, now: int) -> None:
        self.tx = tx
        self.now = now
        self._before: dict[str, Memory | None] = {}
        self._latest: dict[str, Memory] = {}

    def save(self, *memories: Memory) -> list[Memory]:
        """Store memories with all their side effects, and return them as they then stand."""
        pairs = [(self._current(memory.id), memory) for memory in memories]
        for _, memory in pairs:
            self._write(memory)
        self._refuse_cycles(new.id for old, new in pairs if _live_links(new) - _live_links(old))
        # Before the statuses, so that a memory which this withdrawal restores is not flagged by it.
        for old, new in pairs:
            if old and old.status is not new.status is Status.WITHDRAWN:
                self._flag_citers(new, "withdrawn")
        relinked = [target for old, new in pairs for target in sorted(_live_links(old) ^ _live_links(new))]
        settled = [self._settle(each) for each in [*relinked, *(new.id for old, new in pairs if old is None)]]
        for memory in filter(None, settled):
            self._flag_citers(memory, "superseded")
        self._inherit(pairs)
        return [self._latest.get(memory.id, memory) for memory in memories]

    def log(self) -> list[Memory]:
        """Write the change log and the history, and return the memories that changed."""
        for memory_id, before in self._before.items():
            after = self._latest[memory_id]
            kind, cause = _kind(before, after)
            self.tx.changes.append(kind, after, self.now, cause)
            if before and not after.erased:
                self.tx.revisions.add(before)
        return list(self._latest.values())

    def _current(self, memory_id: str) -> Memory | None:
        return self._latest.get(memory_id) or self.tx.memories.get(memory_id)

    def _write(self, memory: Memory) -> Memory:
        stored = self._current(memory.id)
        if memory != stored:
            if before := self._before.setdefault(memory.id, stored):
                memory = replace(memory, revision=before.revision + 1, updated_at=self.now)
            self.tx.memories.save(memory, stored)
            self._latest[memory.id] = memory
        return memory

    def _refuse_cycles(self, ids: Iterable[str]) -> None:
        replaced_by: dict[str, list[str]] = {}
        waiting = list(ids)
        while waiting:
            if (memory_id := waiting.pop()) not in replaced_by:
                replaced_by[memory_id] = [each.id for each in self.tx.memories.replacements(memory_id)]
                waiting += replaced_by[memory_id]
        try:
            TopologicalSorter(replaced_by).prepare()
        except CycleError as error:
            raise SupersedeCycle(error.args[1]) from None

    def _settle(self, memory_id: str) -> Memory | None:
        """Make a memory superseded exactly while a live one lists it. Returns it if that is news to its citers."""
        memory = self._current(memory_id)
        if memory is None or memory.status is Status.WITHDRAWN:
            return None
        replacements = self.tx.memories.replacements(memory_id)
        if not replacements:
            self._write(replace(memory, status=Status.ACTIVE, superseded_by=None))
            return None
        superseded = self._write(
            replace(memory, status=Status.SUPERSEDED, superseded_by=replacements[0].id, awaits_replacement=False)
        )
        was_active = memory.status is Status.ACTIVE and not memory.awaits_replacement
        return superseded if was_active and self._before[memory_id] else None

    def _flag_citers(self, source: Memory, cause: ReviewCause) -> None:
        review = Review(self.now, cause, source.id, source.superseded_by)
        for citer in self.tx.memories.linking_to(source.id, "cites"):
            if citer.status is Status.ACTIVE and source.id not in citer.supersedes:
                # The first cause stays on show. A later one matters only to readers who may not know of the first.
                earlier = self.tx.memories.many(each.source_id for each in citer.reviews)
                if _readership(source) not in map(_readership, earlier.values()):
                    self._write(replace(citer, reviews=(*citer.reviews, review)))

    def _inherit(self, pairs: Sequence[tuple[Memory | None, Memory]]) -> None:
        """Give these memories their new sources' classes, and pass on each class that a memory gains, to any depth."""
        gained: deque[tuple[str, frozenset[str | None]]] = deque()
        for old, new in pairs:
            memory = self._latest.get(new.id, new)
            sources = self.tx.memories.many(set(new.derives_from) - set(old.derives_from if old else ()))
            classed = memory.classification
            for source_id in sorted(sources):
                classed = classed.inheriting(source_id, sources[source_id].classification.passed_on)
            self._write(replace(memory, classification=classed))
            gained.append((new.id, classed.passed_on - (old.classification.passed_on if old else frozenset())))
        while gained:
            source_id, classes = gained.popleft()
            for heir in self.tx.memories.deriving_from(source_id) if classes else ():
                classed = heir.classification.inheriting(source_id, classes)
                if classed != heir.classification:
                    self._write(replace(heir, classification=classed))
                    gained.append((heir.id, classed.passed_on - heir.classification.passed_on))


def _readership(memory: Memory) -> object:
    return memory.scopes, memory.classification.sensitivity, memory.content_flag is None, memory.hold is None


def _live_links(memory: Memory | None) -> set[str]:
    return set(memory.supersedes) if memory and memory.status is not Status.WITHDRAWN else set()


def _kind(before: Memory | None, after: Memory) -> tuple[ChangeKind, str | None]:
    """With the memory whose change caused a flag."""
    if before is None:
        return "created", None
    if before.status is not after.status:
        return _STATUS_KINDS[after.status], None
    if before.last_editor == after.last_editor and before.wording == after.wording:
        if len(after.reviews) > len(before.reviews):
            return "flagged", after.reviews[-1].source_id
        if (after.content_flag and not before.content_flag) or (after.hold and after.hold != before.hold):
            return "flagged", None
    return "revised", None
