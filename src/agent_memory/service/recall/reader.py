"""Fetching, listing, searching and bootstrap."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice

from agent_memory.contract.memory import MemoryView, OneMemory, cursor_at
from agent_memory.contract.recall import (
    BOOTSTRAP,
    GET,
    HISTORY,
    SEARCH,
    Bootstrap,
    BootstrapQuery,
    History,
    HistoryQuery,
    Memories,
    Query,
)
from agent_memory.contract.validation import check_id, parse
from agent_memory.domain.memory import Memory
from agent_memory.errors import Forbidden, InvalidInput
from agent_memory.search.fusion import Ranking
from agent_memory.search.reranking import DEPTH, Matches, Reranker, reranked
from agent_memory.service.audit import decision
from agent_memory.service.authz.redaction import redact
from agent_memory.service.authz.viewer import Viewer, memory_not_found
from agent_memory.service.core import Core
from agent_memory.service.events.watches import Watches
from agent_memory.service.handlers import handles
from agent_memory.service.recall import extensions
from agent_memory.service.recall.gate import Delivery
from agent_memory.service.recall.selection import consented, loaded, selection_for
from agent_memory.store.database import Transaction
from agent_memory.store.tables.vectors import Vectors

_TO_REVIEW, _RECENT, _RELEVANT = 20, 50, 20


class Reader:
    def __init__(self, core: Core, watches: Watches) -> None:
        self._core = core
        self._watches = watches
        self._reranker = Reranker(core.settings.reference_model) if core.settings.rerank else None

    @handles(GET)
    def get(self, viewer: Viewer, memory_id: str) -> OneMemory:
        delivery = Delivery(self._core, viewer)
        with self._core.database.read() as tx:
            delivery.begin(tx)
            memory = tx.memories.get(check_id(memory_id))
            views = redact(viewer, tx, [memory] if memory else [])
        if memory and not views and viewer.withholds(memory.key):
            why = viewer.why_withheld(memory)
            self._core.audit.note([decision(self._core.clock(), "withheld", why, "block", viewer, memory)])
        for view in delivery.finish(views).memories:
            return OneMemory(memory=view)
        raise memory_not_found()

    @handles(SEARCH)
    def search(self, viewer: Viewer, query: Query) -> Memories:
        query = permitted(viewer, query)
        return self.answer(viewer, query, self._core.embed_query(query.q))

    def answer(self, viewer: Viewer, query: Query, vector: Vectors | None) -> Memories:
        """All of a search but the checking and embedding of its query."""
        delivery, matches = Delivery(self._core, viewer), self._matches(viewer, query, vector)
        with self._core.database.read() as tx:
            found = self._ranked(viewer, tx, query, vector, matches, delivery)
            if query.order:
                selection = selection_for(self._core, viewer, tx, query)
                found = redact(viewer, tx, tx.memories.first_created(selection, query.limit, query.after))
            elif not query.q:
                found += redact(
                    viewer, tx, tx.memories.last_updated(selection_for(self._core, viewer, tx, query), query.limit)
                )
        given = delivery.finish(found[: query.limit])
        if query.watch:
            self._watches.follow(viewer, given.memories)
        given = given._replace(memories=extensions.annotated(viewer, given.memories))
        return Memories(**given._asdict(), include_withdrawn=query.include_withdrawn or None)

    @handles(BOOTSTRAP)
    def bootstrap(self, viewer: Viewer, wanted: BootstrapQuery) -> Bootstrap:
        """What an agent should know as it starts, packed into a budget."""
        query = Query(q=wanted.q, tag=wanted.tag, scope=wanted.scope, limit=_RELEVANT)
        vector = self._core.embed_query(query.q)
        added = extensions.sections(viewer, query.q)
        delivery, matches = Delivery(self._core, viewer), self._matches(viewer, query, vector)
        with self._core.database.read() as tx:
            relevant = self._ranked(viewer, tx, query, vector, matches, delivery)
            selection = selection_for(self._core, viewer, tx, query)
            flagged = (
                view for memory in tx.memories.to_review(selection, viewer.id) for view in redact(viewer, tx, [memory])
            )
            sections: dict[str, list[MemoryView]] = {
                "pinned": redact(viewer, tx, tx.pins.memories(viewer.id, selection)),
                "needsReview": list(islice((view for view in flagged if view.needs_review), _TO_REVIEW)),
                **{
                    name: redact(viewer, tx, _current(tx, ids, query, self._core.clock()))
                    for name, ids in added.items()
                },
                "recent": redact(viewer, tx, tx.memories.last_updated(selection, _RECENT, owner=viewer.id)),
                "relevant": relevant,
            }
        packed: dict[str, MemoryView] = {}
        used = 0
        for section, views in sections.items():
            for view in views:
                size = _size(view)
                if view.id not in packed and used + size <= wanted.budget:
                    packed[view.id] = view.model_copy(update={"section": section, "score": None})
                    used += size
        given = delivery.finish(list(packed.values()))
        if wanted.watch:
            self._watches.follow(viewer, given.memories)
        return Bootstrap(**given._asdict(), budget=wanted.budget, used=sum(map(_size, given.memories)))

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

    def scan(self, viewer: Viewer, fields: dict[str, object]) -> Iterator[MemoryView]:
        """All that a query finds, oldest first. Each page is a read of its own."""
        fields = {**fields, "order": "created", "limit": 50}
        while page := self.search(viewer, parse(Query, fields)).memories:
            yield from page
            fields["after"] = cursor_at(page[-1].created_at, page[-1].id)

    def _matches(self, viewer: Viewer, query: Query, vector: Vectors | None) -> Matches:
        """A rehearsal finds the texts for the reranker, since no model may run inside a transaction."""
        if not (self._reranker and query.q):
            return {}
        with self._core.database.read() as tx:
            with self._core.index.current(tx) as retrievers:
                selection = selection_for(self._core, viewer, tx, query, retrievers.highest_key)
                numbers = [number for number, _ in retrievers.search(query.q, vector, selection)[:DEPTH]]
            hits = dict(zip(numbers, tx.memories.numbered(numbers), strict=True))
        return self._reranker.matches(query.q, hits)

    def _ranked(
        self,
        viewer: Viewer,
        tx: Transaction,
        query: Query,
        vector: Vectors | None,
        matches: Matches,
        delivery: Delivery,
    ) -> list[MemoryView]:
        """The first read of `tx`. Single values that the user asked for lead the hits."""
        ranking: Ranking = []
        with self._core.index.current(tx) if query.q else nullcontext() as retrievers:
            delivery.begin(tx)
            delivery.gather(retrievers, query, vector)
            if retrievers:
                selection = selection_for(self._core, viewer, tx, query, retrievers.highest_key)
                ranking = retrievers.search(query.q, vector, selection)
        if ranking and matches:
            ranking = reranked(tx, ranking, matches, selection)
        hits = list(loaded(tx, ranking[: query.limit], page=query.limit))
        # They are not ranked, or a search could probe the rest of their memory word by word.
        values = [(memory, 1.0) for memory in consented(viewer, tx, query) if viewer.allowed(memory) and not query.tag]
        scores = {memory.id: round(score, 6) for memory, score in values + hits} if query.q else None
        return redact(viewer, tx, [memory for memory, _ in values + hits], scores)


def permitted(viewer: Viewer, query: Query) -> Query:
    if query.order and query.q:
        raise InvalidInput("invalid_order", "order=created cannot be used with q.")
    if query.after and not query.order:
        raise InvalidInput("invalid_after", "after needs order=created.")
    if query.include_withdrawn and not viewer.is_administrator:
        raise Forbidden("include_withdrawn_forbidden", "Only a super user, as a person, may list withdrawn memories.")
    if query.withheld and not viewer.turn:
        viewer.require_person()
    return query


def _current(tx: Transaction, ids: list[str], query: Query, now: int) -> list[Memory]:
    found = tx.memories.many(ids)
    return [found[each] for each in ids if each in found and found[each].is_current(now) and query.admit(found[each])]


def _size(view: MemoryView) -> int:
    return len(view.title or "") + len(view.content)
