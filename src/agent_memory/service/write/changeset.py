"""The changes of one transaction, and what they do to other memories: inherited classes, statuses and review flags."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from agent_memory.common.times import HOUR
from agent_memory.domain.memory import Memory, Review, ReviewCause, Status
from agent_memory.domain.supersession import Successors, ends_a_chain, successors
from agent_memory.errors import Conflict
from agent_memory.store.database import Transaction
from agent_memory.store.tables.changes import ChangeKind

EMBED_JOB, EXPIRY_JOB, RESCAN_JOB = "embed", "expiry", "rescan"

_STATUS_KINDS: dict[Status, ChangeKind] = {
    Status.ACTIVE: "restored",
    Status.SUPERSEDED: "superseded",
    Status.WITHDRAWN: "withdrawn",
}

_Edit = tuple[Memory | None, Memory]
"""A memory before a change (`None` if it is new), and after it."""


class SupersedeCycle(Conflict):
    def __init__(self, ids: Sequence[str]) -> None:
        super().__init__("supersede_cycle", "These links would make a memory supersede itself.")
        self.ids = ids


class Changeset:
    """The memory changes of one transaction. Each changed memory gains one revision and one change log entry."""

    def __init__(self, tx: Transaction, now: int) -> None:
        self.tx = tx
        self.now = now
        self._before: dict[str, Memory | None] = {}
        self._latest: dict[str, Memory] = {}
        self._settles = True
        self.flags_citers = True
        self._proposed: dict[str, str] = {}
        """For each memory that has just come to wait in its owner's inbox, the one that would replace it."""

    def save(self, *memories: Memory) -> list[Memory]:
        """Store memories with all their side effects, and return them as they then stand."""
        edits = [(self._current(memory.id), memory) for memory in memories]
        # Asked before any change, while the answer may be one that came with the lock.
        settled = {new.id for old, new in edits if old is None and self._is_settled(new)}
        for old, new in edits:
            self._write_over(self._latest.get(new.id, old), new)
        self._end_waits_for_imports(edits)
        self._refuse_cycles(
            new.id for old, new in edits if set(new.supersedes).difference(old.supersedes if old else ())
        )
        # Flag before settling statuses, so that a memory which this withdrawal restores is not flagged by it.
        for old, new in edits:
            if self.flags_citers and old and old.status is not new.status is Status.WITHDRAWN:
                self._flag_citers(new, "withdrawn")
        # Inherit before settling statuses too, since a memory's classes decide what it can supersede.
        heirs = self._inherit(edits)
        relinked = [
            (old, new)
            for old, new in [*edits, *heirs]
            if _link_state(old) != _link_state(self._latest.get(new.id, new))
        ]
        older = self._older(each for edit in relinked for memory in edit if memory for each in memory.supersedes)
        if self._settles:
            self.settle([*older, *(new.id for _, new in relinked if new.id not in settled)])
        return [self._latest.get(memory.id, memory) for memory in memories]

    def save_scanned(self, stored: Memory, memory: Memory) -> list[Memory]:
        """Save a memory whose parts may have changed though its text has not. Its vectors are then made anew."""
        if memory.all_prose != stored.all_prose and not memory.erased:
            self.tx.vectors.clear(memory.id)
            self.tx.jobs.add(EMBED_JOB, memory.id, self.now)
        return self.save(memory)

    @contextmanager
    def without_settling(self) -> Iterator[None]:
        """Have `save` leave statuses alone, for a pass over the whole store that calls `settle` at its end."""
        self._settles = False
        yield
        self._settles = True

    def settle(self, ids: Iterable[str]) -> None:
        """Recompute whether these memories are superseded, and set `needsReview` on what cites one that now is."""
        for superseded in list(filter(None, map(self._settle, dict.fromkeys(ids)))):
            self._flag_citers(superseded, "superseded")

    def successors(self, memory: Memory) -> Successors:
        return successors(memory, self.tx.memories.superseding, self.now)

    def history(self, memory_id: str) -> list[Memory]:
        """Every revision of a memory, oldest first, with those that this transaction has yet to log."""
        return [
            *self.tx.revisions.all_of(memory_id),
            *filter(None, [self._before.get(memory_id), self._current(memory_id)]),
        ]

    @property
    def restored(self) -> list[Memory]:
        """The superseded memories that have become active again."""
        were_hidden = (each for each, before in self._before.items() if before and before.status is Status.SUPERSEDED)
        return [self._latest[each] for each in were_hidden if self._latest[each].status is Status.ACTIVE]

    def log(self) -> list[Memory]:
        """Write the change log and the history, and return the memories that changed."""
        for memory_id, before in self._before.items():
            after = self._latest[memory_id]
            kind, cause = _kind(before, after)
            self.tx.changes.append(kind, after, self.now, cause)
            if before and not after.erased:
                self.tx.revisions.add(before)
        for memory_id, cause in self._proposed.items():
            if memory_id not in self._before:
                self.tx.changes.append("flagged", self._latest[memory_id], self.now, cause)
        return [self._latest[each] for each in dict.fromkeys([*self._before, *self._proposed])]

    def _current(self, memory_id: str) -> Memory | None:
        return self._latest.get(memory_id) or self.tx.memories.get(memory_id)

    def _is_settled(self, memory: Memory) -> bool:
        """Whether nothing supersedes a memory or proposes to, and the memory says so."""
        says_otherwise = memory.superseded_by or memory.awaits_replacement or memory.has_proposals
        return memory.status is Status.ACTIVE and not says_otherwise and not self.tx.memories.superseding(memory.id)

    def _write(self, memory: Memory) -> Memory:
        return self._write_over(self._current(memory.id), memory)

    def _write_over(self, stored: Memory | None, memory: Memory) -> Memory:
        if memory.newly_withheld and not memory.classification.lasting:
            memory = replace(memory, newly_withheld=False)
        if memory != stored:
            if stored is None or _without_inbox_fields(memory) != _without_inbox_fields(stored):
                self._before.setdefault(memory.id, stored)
            if before := self._before.get(memory.id):
                memory = replace(memory, revision=before.revision + 1, updated_at=self.now)
            self.tx.memories.save(memory, stored)
            if memory.awaits_the_model:
                self.tx.jobs.add(RESCAN_JOB, memory.id, self.now)
            self._latest[memory.id] = memory
        return memory

    def _end_waits_for_imports(self, edits: Sequence[_Edit]) -> None:
        """A link that no import made is not the replacement that an imported memory awaits: the usual rules apply."""
        for old, new in edits:
            if old or new.author.source != "import":
                for older in self.tx.memories.many(
                    set(new.supersedes).difference(old.supersedes if old else ())
                ).values():
                    if older.status is Status.ACTIVE:
                        self._write(replace(older, awaits_replacement=False))

    def _refuse_cycles(self, ids: Iterable[str]) -> None:
        replaced_by: dict[str, list[str]] = {}
        waiting = list(ids)
        while waiting:
            if (memory_id := waiting.pop()) not in replaced_by:
                replaced_by[memory_id] = [each.id for each in self.tx.memories.superseding(memory_id)]
                waiting += replaced_by[memory_id]
        try:
            TopologicalSorter(replaced_by).prepare()
        except CycleError as error:
            raise SupersedeCycle(error.args[1]) from None

    def _older(self, ids: Iterable[str]) -> Iterator[str]:
        """These memories, and the older ones whose chains run on through them."""
        waiting, seen = deque(ids), set[str]()
        while waiting:
            if (memory_id := waiting.popleft()) not in seen and (memory := self._current(memory_id)):
                seen.add(memory_id)
                yield memory_id
                waiting += () if ends_a_chain(memory, self.now) else memory.supersedes

    def _settle(self, memory_id: str) -> Memory | None:
        """Recompute one memory's status. Return the memory if it has just become superseded."""
        memory = self._current(memory_id)
        if memory is None or memory.status is Status.WITHDRAWN:
            return None
        replacements, proposals = self.successors(memory)
        is_proposed = bool(proposals) and not replacements
        # A memory that an import or an upgrade marked superseded is hidden even by a link that waits.
        is_hidden = memory.status is Status.SUPERSEDED
        hiding = replacements or (proposals if memory.awaits_replacement else [])
        awaits = memory.awaits_replacement and not replacements and bool(hiding or not is_hidden)
        settled = self._write(
            replace(
                memory,
                status=Status.SUPERSEDED if hiding else Status.ACTIVE,
                superseded_by=hiding[0].id if hiding else None,
                awaits_replacement=awaits,
                has_proposals=is_proposed or _loses_parts(memory, replacements),
            )
        )
        if is_proposed and not memory.has_proposals:
            self._proposed[memory_id] = proposals[0].id
        if expiries := [each.valid_until for each in replacements if each.valid_until and each.valid_until > self.now]:
            # A job can be put off for at most an hour, so this one reschedules itself until the expiry.
            self.tx.jobs.add(EXPIRY_JOB, memory_id, min(*expiries, self.now + HOUR))
        is_news = replacements and not (is_hidden or memory.awaits_replacement) and self._before[memory_id]
        return settled if is_news else None

    def _flag_citers(self, source: Memory, cause: ReviewCause) -> None:
        review = Review(self.now, cause, source.id, source.superseded_by)
        for citer in self.tx.memories.linking_to(source.id, "cites"):
            if citer.status is Status.ACTIVE and source.id not in citer.supersedes and citer.id != source.superseded_by:
                # Add a cause only if its source has other readers than the earlier ones. A reader is shown just one.
                earlier = self.tx.memories.many(each.source_id for each in citer.reviews)
                if _readership(source) not in map(_readership, earlier.values()):
                    self._write(replace(citer, reviews=(*citer.reviews, review)))

    def _inherit(self, edits: Sequence[_Edit]) -> list[_Edit]:
        """Give these memories their new sources' classes, and pass on each class that a memory gains, to any depth.

        Returns the other memories that changed.
        """
        gained: deque[tuple[Memory, frozenset[str | None]]] = deque()
        for old, new in edits:
            memory = self._latest.get(new.id, new)
            sources = self.tx.memories.many(set(new.derives_from) - set(old.derives_from if old else ()))
            classed = memory.classification
            for source_id in sorted(sources):
                classed = classed.inheriting(source_id, memory.inherits(sources[source_id]))
            self._write(replace(memory, classification=classed))
            # A withdrawal adds only its reason, which no heir can have copied.
            if not (old and old.status is not new.status is Status.WITHDRAWN):
                gained.append((new, classed.passed_on - (old.classification.passed_on if old else frozenset())))
        heirs: list[_Edit] = []
        while gained:
            source, classes = gained.popleft()
            for heir in self.tx.memories.deriving_from(source.id) if classes else ():
                classed = heir.classification.inheriting(source.id, heir.inherits(source, classes))
                if classed != heir.classification:
                    # A new memory does not go to the inbox, since the reply tells its writer.
                    was_given = self._before.get(heir.id, heir) and not heir.classification.lasting
                    is_news = heir.newly_withheld or bool(was_given and heir.status is not Status.WITHDRAWN)
                    heirs.append((heir, self._write(replace(heir, classification=classed, newly_withheld=is_news))))
                    gained.append((heir, classed.passed_on - heir.classification.passed_on))
        return heirs


def _loses_parts(memory: Memory, replacements: Sequence[Memory]) -> bool:
    """Whether a memory's parts go out of use behind its owner's back. An agent that replaces it never saw them."""
    if not (memory.parts and replacements) or any(each.id in memory.accepted_replacements for each in replacements):
        return False
    return any(all(part.words not in each.whole_content for each in replacements) for part in memory.parts)


def _without_inbox_fields(memory: Memory) -> Memory:
    """A memory without its inbox fields. Changing those makes no revision, which would reveal a hidden proposal."""
    return replace(
        memory, accepted_replacements=(), has_proposals=False, awaits_replacement=False, newly_withheld=False
    )


def _link_state(memory: Memory | None) -> object:
    """The fields that decide whether a memory supersedes others, or is superseded by them."""
    return memory and (
        (memory.key, memory.classification.reasons, memory.valid_until),
        (memory.supersedes, memory.accepted_replacements, memory.awaits_replacement),
    )


def _readership(memory: Memory) -> object:
    return memory.scopes, memory.classification.sensitivity, memory.content_flag is None, memory.hold is None


def _kind(before: Memory | None, after: Memory) -> tuple[ChangeKind, str | None]:
    """The kind of event for a change, and the id of the cited memory if that caused a `flagged` event."""
    if before is None:
        return "created", None
    if before.status is not after.status:
        return _STATUS_KINDS[after.status], None
    if before.last_editor == after.last_editor and before.wording == after.wording:
        if len(after.reviews) > len(before.reviews):
            return "flagged", after.reviews[-1].source_id
        is_kept_back = (after.content_flag and not before.content_flag) or (after.hold and after.hold != before.hold)
        if is_kept_back or (after.newly_withheld and not before.newly_withheld):
            return "flagged", None
    return "revised", None
