"""Reading memories. A search is retrieve, rank, redact and gate (`Reader.outcome_of`), then audit (`answer`)."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from agent_memory.contract.memory import MemoryView, OneMemory
from agent_memory.contract.recall import (
    BOOTSTRAP,
    GET,
    HISTORY,
    SEARCH,
    Bootstrap,
    BootstrapQuery,
    Filters,
    History,
    HistoryQuery,
    Memories,
    Query,
)
from agent_memory.contract.validation import check_id, parse
from agent_memory.domain.filters import Selection
from agent_memory.domain.memory import Memory, MemoryKind, Status
from agent_memory.errors import Forbidden, InvalidInput
from agent_memory.search.context import in_context
from agent_memory.search.reranking import DEPTH, Matches, Reranker, reranked, with_neighbours
from agent_memory.search.retrievers import Fused, Retrievers
from agent_memory.service.audit import decision
from agent_memory.service.authz.redaction import AsHit, redact
from agent_memory.service.authz.viewer import HOST, Viewer, memory_not_found
from agent_memory.service.core import Core
from agent_memory.service.events.watches import Watches
from agent_memory.service.handlers import handles
from agent_memory.service.recall import extensions
from agent_memory.service.recall.bootstrap import LISTED, line_of, packed, size, to_list
from agent_memory.service.recall.gate import Outcome, Steering, audited, find_steering, gate_for, rule
from agent_memory.service.recall.ranking import Hit, best_hits, notes_first
from agent_memory.service.recall.selection import consented, matches, project_of, selection_for, selections_by_kind
from agent_memory.store.database import Transaction
from agent_memory.store.tables.vectors import Vectors
from agent_memory.warrant.gate import Gate

_TO_REVIEW, _RECENT, _RELEVANT = 20, 50, 20
_SCANNED = 50


class _Retrieved(NamedTuple):
    selection: Selection
    found: dict[MemoryKind, tuple[Selection, Fused]]
    """For each kind of memory, the fused hits of both retrievers. It is empty if the query has no words."""
    gate: Gate | None
    steering: list[Steering]


class Reader:
    def __init__(self, core: Core, watches: Watches) -> None:
        self._core = core
        self._watches = watches
        self._reranker = Reranker(core.settings.reference_model) if core.settings.rerank else None

    @handles(GET)
    def get(self, viewer: Viewer, memory_id: str) -> OneMemory:
        core = self._core
        with core.database.read() as tx:
            gate, memory = gate_for(core, viewer, tx), tx.memories.get(check_id(memory_id))
            views = redact(viewer, tx, [memory] if memory else [])
        if memory and not views and viewer.withholds(memory.key):
            core.audit.note([decision(core.clock(), "withheld", viewer.why_withheld(memory), "block", viewer, memory)])
        for view in audited(self._core, viewer, rule(viewer, gate, views, (), core.clock())).memories:
            return OneMemory(memory=view)
        raise memory_not_found()

    @handles(SEARCH)
    def search(self, viewer: Viewer, query: Query) -> Memories:
        return self.answer(viewer, permitted(viewer, query), self._core.embed_query(query.q))

    def answer(self, viewer: Viewer, query: Query, vector: Vectors | None) -> Memories:
        """Answer a search whose query is already checked and embedded."""
        given = audited(self._core, viewer, self.outcome_of(viewer, query, vector))
        if query.watch:
            self._watches.follow(viewer, given.memories)
        return Memories(
            memories=extensions.annotated(viewer, given.memories),
            guidance=given.guidance,
            inform=given.inform,
            include_withdrawn=query.include_withdrawn or None,
        )

    def outcome_of(self, viewer: Viewer, query: Query, vector: Vectors | None) -> Outcome:
        """Run a search without writing the audit log, so that a preview can use it too."""
        rerank_scores = self._rerank_scores(viewer, query, vector)
        with self._core.database.read() as tx:
            retrieved = self._retrieve(viewer, tx, query, vector)
            views = (
                self._hits(viewer, tx, query, vector, retrieved, rerank_scores)
                if query.q
                else redact(viewer, tx, _list(viewer, tx, query, retrieved.selection))
            )
        return rule(viewer, retrieved.gate, views[: query.limit], retrieved.steering, self._core.clock())

    @handles(BOOTSTRAP)
    def bootstrap(self, viewer: Viewer, wanted: BootstrapQuery, *, is_a_preview: bool = False) -> Bootstrap:
        core = self._core
        query = Query.model_construct(
            q=wanted.q, limit=_RELEVANT, kind="note", **{name: getattr(wanted, name) for name in Filters.model_fields}
        )
        vector, registered = core.embed_query(query.q), extensions.sections(viewer, query.q)
        rerank_scores = self._rerank_scores(viewer, query, vector)
        with core.database.read() as tx:
            retrieved = self._retrieve(viewer, tx, query, vector)
            # A session's start volunteers no personal matter, unless it is pinned or `q` asks for it.
            reticent = viewer.reticent()
            selection = selection_for(core, reticent, tx, query)
            flagged = (
                view for each in tx.memories.to_review(selection, viewer.id) for view in redact(reticent, tx, [each])
            )
            sections: dict[str, list[MemoryView]] = {
                "pinned": redact(viewer, tx, tx.pins.memories(viewer.id, retrieved.selection)),
                "needsReview": list(islice((view for view in flagged if view.needs_review), _TO_REVIEW)),
                **{
                    name: redact(reticent, tx, _current(viewer, tx, ids, query, core.clock()))
                    for name, ids in registered.items()
                },
                "relevant": self._hits(viewer, tx, query, vector, retrieved, rerank_scores),
            }
            if wanted.map:
                sections[LISTED] = redact(reticent, tx, to_list(core, tx, viewer, selection, project_of(viewer, query)))
            else:
                sections["recent"] = redact(reticent, tx, tx.memories.last_updated(selection, _RECENT, owner=viewer.id))
        outcome = rule(viewer, retrieved.gate, packed(sections, wanted.budget), retrieved.steering, core.clock())
        given, guidance, inform, _ = outcome if is_a_preview else audited(core, viewer, outcome)
        whole = [each for each in given if each.section != LISTED]
        if wanted.watch:
            self._watches.follow(viewer, whole)
        return Bootstrap(
            memories=whole,
            listed=tuple(line_of(each) for each in given if each.section == LISTED),
            guidance=guidance,
            inform=inform,
            budget=wanted.budget,
            used=sum(map(size, given)),
        )

    @handles(HISTORY)
    def history(self, viewer: Viewer, memory_id: str, wanted: HistoryQuery) -> History:
        """Earlier revisions, newest first. Each is shown only to a reader of both it and the current one."""
        with self._core.database.read() as tx:
            current = viewer.fetch(tx, check_id(memory_id))
            found: list[Memory] = []
            before = wanted.before or current.revision
            while len(found) < wanted.limit and (page := tx.revisions.older(current.id, before, wanted.limit)):
                before = page[-1].revision
                for each in page:
                    is_flagged = each.key.flagged or each.revision <= current.flagged_through
                    found += [each] if viewer.may_read(replace(each.key, flagged=is_flagged)) else []
            return History(revisions=redact(viewer, tx, found[: wanted.limit]))

    def scan(self, after: str | None, statuses: frozenset[Status]) -> Iterator[MemoryView]:
        """For the host, every memory of every user and subject, oldest first. Each page has its own transaction."""
        place = parse(Query, {"after": after}).after
        while True:
            with self._core.database.read() as tx:
                page = tx.memories.all_by_creation(statuses, _SCANNED, place)
                views = redact(HOST, tx, page)
            yield from views
            if len(page) < _SCANNED:
                return
            place = page[-1].created_order

    def _retrieve(self, viewer: Viewer, tx: Transaction, query: Query, vector: Vectors | None) -> _Retrieved:
        """Search the memories that the viewer may read. It must be the first read of `tx`, as the index requires."""
        core = self._core
        with core.retrievers(tx, viewer) if query.q else nullcontext() as retrievers:
            gate = gate_for(core, viewer, tx)
            steering = find_steering(core, viewer, tx, gate, retrievers, query, vector)
            selection = selection_for(core, viewer, tx, query, retrievers.highest_key if retrievers else None)
            found = self._search(viewer, tx, retrievers, query, vector, selection) if retrievers else {}
        return _Retrieved(selection, found, gate, steering)

    def _search(
        self,
        viewer: Viewer,
        tx: Transaction,
        retrievers: Retrievers,
        query: Query,
        vector: Vectors | None,
        selection: Selection,
    ) -> dict[MemoryKind, tuple[Selection, Fused]]:
        by_kind = selections_by_kind(self._core, viewer, tx, selection)
        return {kind: (some, retrievers.search(query.q, vector, some)) for kind, some in by_kind.items()}

    def _hits(
        self,
        viewer: Viewer,
        tx: Transaction,
        query: Query,
        vector: Vectors | None,
        retrieved: _Retrieved,
        rerank_scores: Matches,
    ) -> list[MemoryView]:
        def best_of(kind: MemoryKind) -> list[Hit]:
            selection, (ranking, nearest) = retrieved.found.get(kind, (retrieved.selection, Fused()))
            if not ranking:
                return []
            if rerank_scores:
                ranking = reranked(ranking, rerank_scores)
            if kind == "message":
                ranking = in_context(tx, query.q, ranking, selection)
            elif rerank_scores:
                ranking = with_neighbours(tx, ranking, selection)
            return best_hits(self._core, viewer, tx, query, vector, ranking, nearest, selection)

        asked_for = _consented_pieces(viewer, tx, query)
        hits = notes_first(best_of("note"), best_of("message"))[: query.limit]
        hits = [hit for hit in hits if hit.memory not in asked_for]
        as_hits = {each.id: AsHit(score=1, relevance=1, excerpt=None) for each in asked_for} | {
            memory.id: AsHit(round(score, 6), match.relevance, match.excerpt) for _, memory, score, match in hits
        }
        return redact(viewer, tx, [*asked_for, *(hit.memory for hit in hits)], as_hits)

    def _rerank_scores(self, viewer: Viewer, query: Query, vector: Vectors | None) -> Matches:
        """With the setting `rerank`, score the best hits of a first search. No model may run inside a transaction."""
        if not (self._reranker and query.q):
            return {}
        with self._core.database.read() as tx:
            with self._core.retrievers(tx, viewer) as retrievers:
                selection = selection_for(self._core, viewer, tx, query, retrievers.highest_key)
                found = self._search(viewer, tx, retrievers, query, vector, selection).values()
            best = ([number for number, _ in fused.ranking[:DEPTH]] for _, fused in found)
            hits = [dict(zip(numbers, tx.memories.numbered(numbers), strict=True)) for numbers in best]
        return {number: score for some in hits for number, score in self._reranker.matches(query.q, some).items()}


def _list(viewer: Viewer, tx: Transaction, query: Query, selection: Selection) -> list[Memory]:
    """The answer to a query without words."""
    if query.order:
        return tx.memories.first_created(selection, query.limit, query.after)
    asked_for = _consented_pieces(viewer, tx, query)
    return asked_for + [each for each in tx.memories.last_updated(selection, query.limit) if each not in asked_for]


def _consented_pieces(viewer: Viewer, tx: Transaction, query: Query) -> list[Memory]:
    """The memories of which the user has freed single values or parts. They lead the hits.

    They are neither ranked nor matched with a condition, or a search could probe the rest of such a memory.
    """
    freed = () if query.conditions else consented(viewer, tx, query)
    return [each for each in freed if viewer.consent_for(each).variables or viewer.may_read(each.key)]


def permitted(viewer: Viewer, query: Query) -> Query:
    if query.order and query.q:
        raise InvalidInput("invalid_order", "order=created cannot be used with q.")
    if query.relevant and not query.q:
        raise InvalidInput("invalid_relevant", "relevant=true needs q.")
    if query.after and not query.order:
        raise InvalidInput("invalid_after", "after needs order=created.")
    if query.include_withdrawn and not viewer.is_administrator:
        raise Forbidden("include_withdrawn_forbidden", "Only a super user, as a person, may list withdrawn memories.")
    if query.withheld and not viewer.turn:
        viewer.require_person()
    return query


def _current(viewer: Viewer, tx: Transaction, ids: list[str], query: Query, now: int) -> list[Memory]:
    found = tx.memories.many(ids)
    return [
        found[each]
        for each in ids
        if each in found and found[each].is_current(now) and matches(viewer, query, found[each])
    ]
