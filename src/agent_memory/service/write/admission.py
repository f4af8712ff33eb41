"""Admission: puts a hold on a shared memory that looks built to mislead agents. It never refuses the write."""

from collections.abc import Sequence
from dataclasses import replace

from agent_memory.domain.memory import Hold, Memory, Prose, Status
from agent_memory.errors import Unavailable
from agent_memory.screening import hygiene
from agent_memory.search.hubness import Hubness
from agent_memory.service.core import Core, Embeddings
from agent_memory.service.jobs.rechecking import recheck
from agent_memory.service.write.changeset import Changeset
from agent_memory.service.write.edits import without_auto_links
from agent_memory.store.tables.jobs import Job

HUBNESS_JOB = "hubness"
_HUB = "hubness"

Hubs = dict[tuple[str, Prose], bool]


class Admission:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._wanted = core.settings.admission
        self._hubness = Hubness(core.settings.reference_model)
        self._model_is_down = False

    def score_ahead(self, writes: Sequence[tuple[Memory | None, Memory]], embeddings: Embeddings) -> Hubs:
        """Score hubness before the transaction, as it runs a model. After a failure, only the background job tries."""
        embedder = self._core.embedder
        hubs: Hubs = {}
        is_same_model = embedder.name == self._hubness.model_name
        if self._wanted.hubness and not (embedder.is_down if is_same_model else self._model_is_down):
            try:
                for stored, memory in writes:
                    if _needs_screening(stored, memory):
                        vectors = embeddings.get(memory.prose) if is_same_model else None
                        hubs[_searched(memory)] = self._hubness.is_hub(*_searched(memory), vectors)
            except Unavailable:
                self._model_is_down = True
        return hubs

    def admitted(self, change: Changeset, stored: Memory | None, memory: Memory, hubs: Hubs) -> Memory:
        """The memory with a hold if its text needs one. A new memory keeps the hold that it was imported with."""
        if not _needs_screening(stored, memory):
            return memory if memory.shared_with else replace(memory, hold=None)
        reasons = self._faults(memory)
        imported = memory.hold.reasons if memory.hold and not stored else ()
        if self._wanted.hubness and _HUB not in imported:
            is_hub = hubs.get(_searched(memory))
            if is_hub is None and not (is_hub := self._hubness.is_hub_by_words(*_searched(memory))):
                change.tx.jobs.add(HUBNESS_JOB, memory.id, change.now)
                # Keep an earlier hubness hold until the job has run, or an edit while the model is down would lift it.
                is_hub = bool(memory.hold and _HUB in memory.hold.reasons)
            reasons += [_HUB] * is_hub
        return _held(memory, [*reasons, *imported], change.now)

    def would_hold(self, memory: Memory) -> bool:
        """Whether the screens would hold this text if it were written now. It runs a model."""
        return bool(self._faults(memory)) or (self._wanted.hubness and self._hubness.is_hub(*_searched(memory)))

    def _faults(self, memory: Memory) -> list[str]:
        return hygiene.faults([memory.id, *memory.wording]) if self._wanted.hygiene else []

    def score_late(self, job: Job) -> None:
        def ask(memory: Memory) -> bool:
            is_hub = self._wanted.hubness and self._hubness.is_hub(*_searched(memory))
            self._model_is_down = False
            return is_hub

        def apply(memory: Memory, is_hub: bool, now: int) -> Memory:
            if not _needs_screening(None, memory):
                return memory
            others = [each for each in (memory.hold.reasons if memory.hold else ()) if each != _HUB]
            return _held(without_auto_links(memory) if is_hub else memory, others + [_HUB] * is_hub, now)

        recheck(self._core, job, _searched, ask, apply)


def _searched(memory: Memory) -> tuple[str, Prose]:
    """All the text that counts towards a memory's relevance."""
    return memory.heading, memory.prose


def _needs_screening(stored: Memory | None, memory: Memory) -> bool:
    """Whether a shared memory has new text or new readers. A reviewer's earlier approval covers neither."""
    is_news = stored is None or stored.wording != memory.wording or not memory.shared_with <= stored.shared_with
    return is_news and bool(memory.shared_with) and memory.status is not Status.WITHDRAWN


def _held(memory: Memory, reasons: Sequence[str], now: int) -> Memory:
    since = memory.hold.since if memory.hold else now
    return replace(memory, hold=Hold(since, tuple(sorted(set(reasons)))) if reasons else None)
