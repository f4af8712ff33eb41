"""The one way in which new text reaches the store: prepare, analyse, commit."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from agent_memory.domain.memory import Memory, Status
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.consent.secret_cache import Seen
from agent_memory.service.consent.taint import new_words, restated, seen_by_writer
from agent_memory.service.core import Core, Embeddings, embedded, vectors_of
from agent_memory.service.policy import CLASSIFY_JOB
from agent_memory.service.write import edits, preconditions
from agent_memory.service.write.admission import Admission, Hubs
from agent_memory.service.write.candidates import CandidateFinder, Judged
from agent_memory.service.write.changeset import EMBED_JOB, Changeset
from agent_memory.service.write.customer_check import CUSTOMER_JOB, CustomerCheck
from agent_memory.store.database import Reads, Transaction
from agent_memory.warrant.classification import AWAITING_JUDGE
from agent_memory.warrant.gate import Gate

_MEMORIES_PER_THREAD = 25


class Edit(NamedTuple):
    """One memory of a write: as it is stored, if it is, and as it is to be."""

    stored: Memory | None
    memory: Memory
    is_import: bool = False

    @property
    def is_withdrawal(self) -> bool:
        return self.stored is not None and self.memory.status is Status.WITHDRAWN

    @property
    def has_new_prose(self) -> bool:
        return self.stored is None or self.stored.all_prose != self.memory.all_prose


Prepare = Callable[[Transaction, int], list[Edit]]
"""A function that checks a write against the store and returns its edits. It changes nothing, and runs twice."""


class Analysis(NamedTuple):
    """What the models found in the text of a write."""

    embeddings: Embeddings
    hubs: Hubs
    restated: dict[str, list[Memory]]
    """By id, the sensitive memories that the new words give away."""
    judged: dict[str, list[Judged]]
    """By id, the judge's verdicts on the memories that the new text may replace."""
    checked_guidance: set[object]
    """The pairs of guidance and memory text for which the guidance is known not to give the text away."""


class OpenWrite(NamedTuple):
    """A write that is saved, in a transaction that commits when the block ends."""

    change: Changeset
    edits: list[Edit]
    """The edits, with each memory as it was saved, side effects included."""
    analysis: Analysis


class WritePipeline:
    def __init__(
        self, core: Core, customer_check: CustomerCheck, admission: Admission, candidates: CandidateFinder
    ) -> None:
        self._core, self._candidates = core, candidates
        self._customer_check, self._admission = customer_check, admission

    @contextmanager
    def write(self, viewer: Viewer, prepare: Prepare, *expected: Reads) -> Iterator[OpenWrite]:
        """Carry out a write. The block runs inside its transaction, to add to it and to build the reply.

        No model may run under the write lock. So the write is prepared in a read transaction, the models analyse that
        text, and it is prepared again under the lock, where the store may have changed. `expected` is as for
        `Database.write`.
        """
        core = self._core
        with core.database.read() as tx:
            planned, gate = prepare(tx, core.clock()), core.policies.gate(tx)
            has_new_words = any(new_words(each.stored, each.memory) for each in planned if not each.is_import)
            said_at = min((each.memory.author.at for each in planned if each.memory.kind == "message"), default=None)
            seen = seen_by_writer(core, tx, viewer, said_at) if has_new_words else []
        analysis = self._analyse(viewer, gate, seen, planned)
        with core.changing(partial(_expected_reads, viewer, planned), *expected) as change:
            yield OpenWrite(change, self._save(viewer, change, prepare(change.tx, change.now), analysis), analysis)

    def _analyse(self, viewer: Viewer, gate: Gate, seen: Sequence[Seen], planned: list[Edit]) -> Analysis:
        # Imports are skipped: they check their own guidance, and are not checked for restating or replacing.
        written = [each for each in planned if not each.is_import]
        for stored, memory, _ in written:
            if memory.guidance and _guidance_key(memory) != _guidance_key(stored):
                # An agent's guidance is not compared with the parts, or a refusal would confirm a guess at one.
                gate.require_discreet(memory.guidance, (memory if viewer.gated else memory.whole()).classed().record)
        embeddings, hubs = self._embed(planned)
        return Analysis(
            embeddings,
            hubs,
            {new.id: restated(gate, seen, new_words(old, new), new.id) for old, new, _ in written},
            {new.id: self._candidates.judge_ahead(viewer, new, embeddings.get(new.prose)) for _, new, _ in written},
            {_guidance_key(memory) for each in planned for memory in (each.stored, each.memory)},
        )

    def _embed(self, planned: list[Edit]) -> tuple[Embeddings, Hubs]:
        """Embed the new text and score its hubness. A large import is shared between threads."""
        embeddings: Embeddings = {}
        hubs: Hubs = {}

        def work(start: int) -> None:
            some = planned[start : start + _MEMORIES_PER_THREAD]
            embeddings.update(
                made := embedded([each.memory for each in some if each.has_new_prose], self._core.embedder.try_embed)
            )
            hubs.update(self._admission.score_ahead([(each.stored, each.memory) for each in some], made))

        if len(planned) <= _MEMORIES_PER_THREAD:
            work(0)
        else:
            with ThreadPoolExecutor() as pool:
                list(pool.map(work, range(0, len(planned), _MEMORIES_PER_THREAD)))
        return embeddings, hubs

    def _save(self, viewer: Viewer, change: Changeset, planned: list[Edit], analysis: Analysis) -> list[Edit]:
        tx, changed = change.tx, [each for each in planned if each.memory != each.stored]
        if any(
            each.memory.guidance and _guidance_key(each.memory) not in analysis.checked_guidance for each in changed
        ):
            raise preconditions.stale()
        for edit in changed:
            new_links = set(edit.memory.links).difference(edit.stored.links if edit.stored else ())
            preconditions.require_subjects_apart(edit.memory, tx.memories.many(new_links).values())
        if changed:
            viewer.enrol(tx)
        created = (each.memory for each in changed if not (each.stored or each.is_import))
        accepted = [
            older
            for new in created
            for older in edits.accepted_by_linking(viewer, new.id, tx.memories.many(new.supersedes).values())
        ]
        saved = {
            each.id: each
            for each in change.save(*(self._screened(change, each, analysis) for each in changed), *accepted)
        }
        for edit in changed:
            memory = saved[edit.memory.id]
            if AWAITING_JUDGE in memory.classification.judged and not edit.is_withdrawal:
                tx.jobs.add(CLASSIFY_JOB, memory.id, change.now)
            if edit.has_new_prose:
                if edit.stored:
                    tx.vectors.clear(memory.id)
                if (vectors := vectors_of(memory, analysis.embeddings)) is not None:
                    tx.vectors.add(memory.id, self._core.embedder.name, vectors)
                else:
                    tx.jobs.add(EMBED_JOB, memory.id, change.now)
        return [each._replace(memory=saved.get(each.memory.id, each.memory)) for each in planned]

    def _screened(self, change: Changeset, edit: Edit, analysis: Analysis) -> Memory:
        """An edited memory with its inherited classes, and any content flag, hold and links from the judge."""
        stored, memory = edit.stored, edits.inheriting(edit.memory, analysis.restated.get(edit.memory.id, ()))
        if edit.is_withdrawal:
            return memory
        memory = self._customer_check.checked(change, stored, memory, imported=edit.is_import)
        memory = self._admission.admitted(change, stored, memory, analysis.hubs)
        judged = analysis.judged.get(memory.id)
        return self._candidates.linked(change.tx, memory, judged) if judged and not stored else memory


def _expected_reads(viewer: Viewer, planned: list[Edit], tx: Transaction) -> None:
    """What most writes read under the lock."""
    tx.policies.version()
    if viewer.is_subject:
        tx.subjects.since_seq(viewer.id)
    for stored, memory, _ in planned:
        tx.memories.get(memory.id)
        tx.memories.many(memory.links)
        if stored:
            tx.jobs.get(CUSTOMER_JOB, memory.id)
        else:
            tx.memories.superseding(memory.id)
    for key in {document.key for each in planned for document in each.memory.documents}:
        tx.access_keys.find(key)


def _guidance_key(memory: Memory | None) -> object:
    return memory and (memory.guidance, memory.title, memory.whole_content)
