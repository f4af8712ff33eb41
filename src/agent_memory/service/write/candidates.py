"""The memories that a write may repeat or replace, and what a judge says of them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from agent_memory.contract.recall import Query
from agent_memory.contract.validation import check_id
from agent_memory.contract.write import CANDIDATES, Candidate, Candidates, Relation
from agent_memory.domain.memory import Memory
from agent_memory.errors import Unavailable
from agent_memory.models.asking import Asker
from agent_memory.models.chat import chat_with
from agent_memory.service.authz.redaction import visible_candidates
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.handlers import handles
from agent_memory.service.recall.selection import loaded, selection_for
from agent_memory.service.write.comparison import compare
from agent_memory.store.database import Transaction
from agent_memory.store.tables.vectors import Vectors

log = logging.getLogger(__name__)

_MOST = 5

Similar = list[tuple[Memory, float]]


@dataclass(frozen=True, slots=True)
class Judged:
    """A candidate, with the judge's verdict on whether the new memory replaces it."""

    memory: Memory
    similarity: float
    verdict: Relation


class CandidateFinder:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._wanted = wanted = core.settings.supersession
        is_judged = wanted.judge and wanted.mode != "off"
        self._judge = Asker(chat_with(core.settings.models.generative[wanted.judge or ""])) if is_judged else None

    @handles(CANDIDATES)
    def older_than(self, viewer: Viewer, memory_id: str) -> Candidates:
        with self._core.database.read() as tx:
            memory = viewer.fetch(tx, check_id(memory_id))
            viewer.require_owner(memory)
            # A caller that may not read the text gets no candidates, since they would reveal what it says.
            has_text = bool(viewer.readable_part(memory).content)
            vectors = tx.vectors.of(memory.id, self._core.embedder.name) if has_text else None
        return Candidates(candidates=self._shown(viewer, self._similar(viewer, memory, vectors, only_older=True)))

    def judge_ahead(self, viewer: Viewer, memory: Memory, vectors: Vectors | None) -> list[Judged]:
        """Ask the judge about candidates, before the transaction. Credentials are not sent; a failure gives `[]`."""
        if self._judge is None or memory.classification.is_a_credential or memory.kind == "message":
            return []
        found = [each for each in self._similar(viewer, memory, vectors) if not each[0].classification.is_a_credential]
        if not found:
            return []
        try:
            verdicts = compare(self._judge, _note(memory), [_note(other) for other, _ in found])
        except Unavailable as cause:
            log.warning("The supersession judge failed (%s). The candidates have no verdicts.", cause)
            return []
        return [Judged(*each, verdict) for each, verdict in zip(found, verdicts, strict=False)]

    def linked(self, tx: Transaction, memory: Memory, judged: Sequence[Judged]) -> Memory:
        """Add the judge's links to a new memory, in `auto` mode. A flagged, held or sensitive memory gets none."""
        if self._wanted.mode != "auto" or memory.content_flag or memory.hold or memory.classification.lasting:
            return memory
        chosen = tuple(
            each.memory.id
            for each in judged
            if each.verdict == "supersedes"
            and tx.memories.get(each.memory.id) == each.memory
            and memory.carries(each.memory.scopes)
            and memory.project in (None, each.memory.project)
            and not each.memory.classification.passed_on
        )
        return replace(memory, supersedes=memory.supersedes + chosen, auto_supersedes=chosen)

    def after_write(
        self, viewer: Viewer, memory: Memory, vectors: Vectors | None, judged: Sequence[Judged]
    ) -> list[Candidate]:
        if self._wanted.mode == "off":
            return []
        applied = [(each.memory, each.similarity) for each in judged if each.memory.id in memory.auto_supersedes]
        similar = sorted([*applied, *self._similar(viewer, memory, vectors)][:_MOST], key=lambda each: -each[1])
        verdicts = {each.memory.id: each.verdict for each in judged if each.memory in (other for other, _ in similar)}
        return [
            each.model_copy(
                update={"verdict": verdicts.get(each.id), "applied": each.id in memory.auto_supersedes or None}
            )
            for each in self._shown(viewer, similar)
        ]

    def _similar(self, viewer: Viewer, memory: Memory, vectors: Vectors | None, *, only_older: bool = False) -> Similar:
        """The closest current memories that share a label with this one, and apply in its project."""
        if vectors is None:
            return []
        core = self._core
        with core.database.read() as tx:
            with core.retrievers(tx, viewer) as retrievers:
                reader, query = viewer.in_project(memory.project or viewer.project), Query(scope=list(memory.scopes))
                selection = selection_for(core, reader, tx, query, retrievers.highest_key)
                ranking = retrievers.similar(vectors[0], selection, self._wanted.similarity)
            others = (
                (other, similarity)
                for other, similarity in loaded(tx, ranking, page=_MOST + 1)
                if other.id not in (memory.id, *memory.supersedes) and viewer.may_read(other.key)
                if not only_older or other.created_order < memory.created_order
            )
            return list(islice(others, _MOST))

    def _shown(self, viewer: Viewer, similar: Similar) -> list[Candidate]:
        self._core.audit.note_given(viewer, [other for other, _ in similar], "title of a candidate")
        return visible_candidates(viewer, similar)


def _note(memory: Memory) -> dict[str, str | None]:
    return {"title": memory.title, "content": memory.content}
