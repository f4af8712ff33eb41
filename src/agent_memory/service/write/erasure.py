"""Removes memories' words for good: from the rows, the history, the vectors and the data folder's files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

from agent_memory import hooks
from agent_memory.common.caching import forget_texts
from agent_memory.common.times import MINUTE
from agent_memory.contract.memory import MemoryView, OneMemory
from agent_memory.contract.validation import check_id
from agent_memory.contract.write import ERASE, Erasure
from agent_memory.domain.filters import Selection
from agent_memory.domain.memory import AccessKey, Memory, Status
from agent_memory.errors import Conflict, Unavailable
from agent_memory.service.audit import decision
from agent_memory.service.authz.redaction import change_reply, redact
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.handlers import UseCase, handles
from agent_memory.service.pacing import STEP, in_steps
from agent_memory.service.write import edits, preconditions
from agent_memory.service.write.changeset import Changeset
from agent_memory.service.write.preconditions import Revisions
from agent_memory.service.write.quoting import QuotationCutter
from agent_memory.store.database import Transaction
from agent_memory.store.tables.jobs import Job
from agent_memory.store.tables.memories import in_batches
from agent_memory.store.tables.slots import Slots

SCRUB_JOB = "scrub"


@dataclass(frozen=True, slots=True)
class Plan:
    """What an erasure would remove."""

    memories: list[MemoryView]
    revisions: dict[str, list[int]]
    """By id, the earlier revisions to erase of memories that stay: those that matched, or named that customer."""
    mentions: list[str]
    """Memories that stay, though they are flagged for one of the scopes."""
    wanted: Erasure


class Choose(Protocol):
    def __call__(self, tx: Transaction, ids: Sequence[str]) -> list[Memory]:
        """Those of these memories that are to be erased, as they stand."""


class Wiped(NamedTuple):
    memories: int
    restored: list[str]
    """The ids of the superseded memories that have come back."""


class Eraser(UseCase):
    @handles(ERASE)
    def erase(self, viewer: Viewer, memory_id: str, expected: Revisions = None) -> OneMemory:
        viewer = viewer.in_person()

        def named(tx: Transaction) -> Memory:
            memory = viewer.fetch(tx, check_id(memory_id))
            preconditions.require_if_named(memory, expected)
            return memory

        cutter = self._look_ahead(viewer, lambda tx: [named(tx)])
        with self._core.changing() as change:
            [tombstone] = self._wipe(viewer, change, [memory := named(change.tx)], cutter)
            reply = change_reply(viewer, change, memory, tombstone)
        self.finish()
        return reply

    def plan(self, viewer: Viewer, wanted: Erasure) -> Plan:
        """List what an erasure would remove. Erasing by scope or owner needs an administrator, who alone sees all."""
        viewer.require_person()
        wanted.require_a_filter()
        if not wanted.ids:
            viewer.require_administrator()
        with self._core.database.read() as tx:
            if wanted.ids:
                named = [viewer.fetch(tx, each) for each in dict.fromkeys(wanted.ids)]
                for memory in named:
                    viewer.require_editor(memory)
                return Plan(redact(viewer, tx, [each for each in named if _matches(wanted, each.key)]), {}, [], wanted)
            every = list(tx.access_keys.all())
            keys = [number for number, key in every if _matches(wanted, key)]
            flagged = [number for number, key in every if key.flagged and not _matches(wanted, key)]
            found, others = (
                tx.memories.last_updated(Selection(tuple(each), frozenset(Status)), None) for each in (keys, flagged)
            )
            erasing = {each.id for each in found}
            revisions: dict[str, list[int]] = {}
            for each in tx.revisions.with_keys(keys + flagged):
                if each.id not in erasing and (_matches(wanted, each.key) or _is_flagged_for(wanted, each)):
                    revisions.setdefault(each.id, []).append(each.revision)
            mentions = [each.id for each in others if not each.erased and _is_flagged_for(wanted, each)]
            return Plan(redact(viewer, tx, [each for each in found if not each.erased]), revisions, mentions, wanted)

    def carry_out(self, viewer: Viewer, plan: Plan) -> list[str]:
        """Erase what was planned and still matches. Returns the ids of the superseded memories that have come back."""
        viewer.require_person()

        def matching(tx: Transaction, ids: Sequence[str]) -> list[Memory]:
            return [memory for each in ids if _matches(plan.wanted, (memory := viewer.fetch(tx, each)).key)]

        # The superseded go first, or they would come back for a moment as their replacements go.
        in_order = sorted(plan.memories, key=lambda each: each.status != Status.SUPERSEDED)
        restored = self.wipe_in_steps(viewer, [each.id for each in in_order], matching).restored
        if plan.revisions:
            with self._core.changing() as change:
                earlier = (each for memory_id in plan.revisions for each in change.tx.revisions.all_of(memory_id))
                QuotationCutter().cut(change.tx, [each for each in earlier if each.revision in plan.revisions[each.id]])
                for memory_id, numbers in plan.revisions.items():
                    change.tx.revisions.clear(memory_id, numbers)
                change.tx.proposals.forget(plan.revisions)
                self.schedule_scrub(change)
        self.finish()
        left = self.plan(viewer, plan.wanted)
        if left.revisions or not all(each.erased for each in left.memories):
            raise erasure_incomplete()
        erased = {each.id for each in plan.memories}
        return [each for each in restored if each not in erased]

    def scrub(self, job: Job) -> None:
        forget_texts()
        try:
            self._core.snapshot.remove()
        finally:
            self._core.database.scrub()
        with self._core.database.write() as tx:
            tx.jobs.finish(job)

    def wipe_in_steps(self, viewer: Viewer, ids: Sequence[str], choose: Choose, *, flags_citers: bool = True) -> Wiped:
        """Erase those of some memories that `choose` picks, a few in each transaction. `finish` must follow."""
        count, restored = 0, list[str]()
        for batch in in_batches(ids):
            cutter = self._look_ahead(viewer, partial(choose, ids=batch))
            for some in in_steps(batch):
                with self._core.changing() as change:
                    change.flags_citers = flags_citers
                    if chosen := choose(change.tx, some):
                        count += len(self._wipe(viewer, change, chosen, cutter))
                    restored += (each.id for each in change.restored if viewer.may_read(each.key))
        return Wiped(count, restored)

    def _look_ahead(self, viewer: Viewer, choose: Callable[[Transaction], list[Memory]]) -> QuotationCutter:
        """Find the messages that quote some memories, and cut all but as many as one transaction can take."""
        cutter = QuotationCutter()
        with self._core.database.read() as tx:
            for memory in (memories := choose(tx)):
                viewer.require_editor(memory)
            quoting = cutter.look_ahead(tx, _with_revisions(tx, memories))
        for some in in_steps(range(STEP, quoting)):
            with self._core.database.write() as tx:
                cutter.cut(tx, most=len(some))
        return cutter

    def _wipe(self, viewer: Viewer, change: Changeset, memories: list[Memory], cutter: QuotationCutter) -> list[Memory]:
        tx = change.tx
        for memory in memories:
            viewer.require_editor(memory)
        cutter.cut(tx, _with_revisions(tx, memories))
        for memory in memories:
            tx.revisions.clear(memory.id)
            tx.vectors.clear(memory.id)
        ids = {each.id for each in memories}
        tx.turns.forget(ids)
        tx.escalations.forget(ids)
        tx.proposals.forget(ids)
        tx.decisions.forget_variables(list(ids))
        tx.decisions.add([decision(change.now, "erase", "erased", None, viewer, each) for each in memories])
        self.schedule_scrub(change)
        return change.save(*(edits.erased(each, change.now) for each in memories))

    def schedule_scrub(self, change: Changeset) -> None:
        """Schedule a job to clear the files, in case this process stops before it has done so itself."""
        change.tx.jobs.add(SCRUB_JOB, "", change.now + MINUTE)
        if hooks.sinks:
            # A sink may delete its copies from tables of its own, which have no slots.
            Slots(change.tx.connection).ask_for_rewrite()

    def finish(self) -> None:
        """Clear erased text out of the database's and the index's files, if that is still pending."""
        try:
            with self._core.database.read() as tx:
                job = tx.jobs.get(SCRUB_JOB)
            if job:
                self.scrub(job)
        except Unavailable as error:
            raise Unavailable(
                f"Nobody can read the text now, but the files may hold it. Erase again. {error}"
            ) from None


def erasure_incomplete() -> Conflict:
    return Conflict("erasure_incomplete", "More was written meanwhile, and is still there. Erase again.")


def _with_revisions(tx: Transaction, memories: list[Memory]) -> list[Memory]:
    return [each for memory in memories for each in (memory, *tx.revisions.all_of(memory.id))]


def _matches(wanted: Erasure, key: AccessKey) -> bool:
    return (not wanted.scopes or not set(wanted.scopes).isdisjoint(key.labels)) and wanted.owner in (None, key.owner)


def _is_flagged_for(wanted: Erasure, memory: Memory) -> bool:
    labels = memory.content_flag.labels if memory.content_flag else ()
    return not set(wanted.scopes).isdisjoint(labels) and wanted.owner in (None, memory.owner_id)
