"""Fetching, listing, searching and bootstrap."""

from collections.abc import Iterator
from contextlib import nullcontext
from itertools import islice

from agent_memory.errors import Forbidden, InvalidInput
from agent_memory.memories.inputs import BootstrapQuery, Query
from agent_memory.memories.record import Memory, Status
from agent_memory.memories.validation import check_id, parse
from agent_memory.memories.views import Bootstrap, Candidate, Candidates, Memories, MemoryView, OneMemory, Section
from agent_memory.search.fusion import Ranking
from agent_memory.service.core import Core
from agent_memory.service.decisions import decision
from agent_memory.service.delivery import Delivery
from agent_memory.service.keyring import KeyFilter
from agent_memory.service.showing import show, show_candidates
from agent_memory.service.viewer import Viewer, memory_not_found
from agent_memory.store.database import Transaction
from agent_memory.store.memories import Selection
from agent_memory.store.vectors import Vectors

_MAX_CANDIDATES = 5
_TO_REVIEW, _RECENT, _RELEVANT = 20, 50, 20


class Reader:
    def __init__(self, core: Core) -> None:
        self._core = core

    def get(self, viewer: Viewer, memory_id: str) -> OneMemory:
        delivery = Delivery(self._core, viewer)
        with self._core.database.read() as tx:
            delivery.begin(tx)
            memory = tx.memories.get(check_id(memory_id))
            views = show(viewer, tx, [memory] if memory else [])
        if memory and not views and viewer.withholds(memory.key):
            why = viewer.why_withheld(memory)
            self._core.log.note([decision(self._core.clock(), "withheld", why, "block", viewer, memory)])
        for view in delivery.finish(views).memories:
            return OneMemory(memory=view)
        raise memory_not_found()

    def search(self, viewer: Viewer, fields: object) -> Memories:
        query = _permitted(viewer, parse(Query, fields))
        return self.answer(viewer, query, self._core.embed_query(query.q))

    def answer(self, viewer: Viewer, query: Query, vector: Vectors | None) -> Memories:
        """All of a search but the checking and embedding of its query."""
        delivery = Delivery(self._core, viewer)
        with self._core.database.read() as tx:
            found = self._ranked(viewer, tx, query, vector, delivery)
            if query.order:
                selection = self._selection(viewer, tx, query)
                found = show(viewer, tx, tx.memories.first_created(selection, query.limit, query.after))
            elif not query.q:
                found += show(viewer, tx, tx.memories.last_updated(self._selection(viewer, tx, query), query.limit))
        given = delivery.finish(found[: query.limit])
        return Memories(**given._asdict(), include_withdrawn=query.include_withdrawn or None)

    def bootstrap(self, viewer: Viewer, fields: object) -> Bootstrap:
        """What an agent should know as it starts, packed into a budget."""
        wanted = parse(BootstrapQuery, fields)
        query = Query(q=wanted.q, limit=_RELEVANT)
        vector = self._core.embed_query(query.q)
        delivery = Delivery(self._core, viewer)
        with self._core.database.read() as tx:
            relevant = self._ranked(viewer, tx, query, vector, delivery)
            selection = self._selection(viewer, tx, query)
            flagged = (
                view for memory in tx.memories.to_review(selection, viewer.id) for view in show(viewer, tx, [memory])
            )
            sections: dict[Section, list[MemoryView]] = {
                "pinned": show(viewer, tx, tx.pins.memories(viewer.id, selection)),
                "needsReview": list(islice((view for view in flagged if view.needs_review), _TO_REVIEW)),
                "recent": show(viewer, tx, tx.memories.last_updated(selection, _RECENT, owner=viewer.id)),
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
        return Bootstrap(**given._asdict(), budget=wanted.budget, used=sum(map(_size, given.memories)))

    def candidates(self, viewer: Viewer, memory_id: str) -> Candidates:
        """The older memories that one's own may replace."""
        with self._core.database.read() as tx:
            memory = viewer.fetch(tx, check_id(memory_id))
            viewer.require_owner(memory)
            vectors = tx.vectors.of(memory.id, self._core.embedder.name)
        return Candidates(candidates=self.similar_to(viewer, memory, vectors, only_older=True))

    def similar_to(
        self, viewer: Viewer, memory: Memory, vectors: Vectors | None, *, only_older: bool = False
    ) -> list[Candidate]:
        """The closest current memories that share a label with this one."""
        if vectors is None:
            return []
        with self._core.database.read() as tx:
            with self._core.index.current(tx) as lanes:
                selection = self._selection(viewer, tx, Query(scope=list(memory.scopes)), lanes.highest_key)
                ranking = lanes.similar(vectors[0], selection, self._core.settings.supersession.similarity)
            others = (
                (other, similarity)
                for other, similarity in _loaded(tx, ranking, page=_MAX_CANDIDATES + 1)
                if (other.created_order < memory.created_order if only_older else other.id != memory.id)
            )
            similar = list(islice((each for each in others if viewer.sees(each[0].key)), _MAX_CANDIDATES))
        self._core.log.note_given(viewer, [other for other, _ in similar], "title of a candidate")
        return show_candidates(viewer, similar)

    def _ranked(
        self, viewer: Viewer, tx: Transaction, query: Query, vector: Vectors | None, delivery: Delivery
    ) -> list[MemoryView]:
        """The first read of `tx`. Single values that the user asked for lead the hits."""
        ranking: Ranking = []
        with self._core.index.current(tx) if query.q else nullcontext() as lanes:
            delivery.begin(tx)
            delivery.gather(lanes, query.q, vector)
            if lanes:
                selection = self._selection(viewer, tx, query, lanes.highest_key)
                ranking = lanes.search(query.q, vector, selection)[: query.limit]
        hits = list(_loaded(tx, ranking, page=query.limit))
        # They are not ranked, or a search could probe the rest of their memory word by word.
        values = [(memory, 1.0) for memory in _consented(viewer, tx, query) if viewer.allowed(memory) and not query.tag]
        scores = {memory.id: round(score, 6) for memory, score in values + hits} if query.q else None
        return show(viewer, tx, [memory for memory, _ in values + hits], scores)

    def _selection(self, viewer: Viewer, tx: Transaction, query: Query, highest_key: int | None = None) -> Selection:
        included = {
            Status.ACTIVE: True,
            Status.SUPERSEDED: query.include_superseded,
            Status.WITHDRAWN: query.include_withdrawn,
        }
        return Selection(
            keys=self._core.keyring.admitted(tx, _wanted(viewer, query), highest_key),
            statuses=frozenset(status for status in included if included[status]),
            unexpired_at=None if query.include_expired else self._core.clock(),
            tags=tuple(query.tag),
            also=tx.memories.numbers([each.id for each in _consented(viewer, tx, query) if viewer.has(each)])
            if viewer.allowances
            else (),
        )


def _wanted(viewer: Viewer, query: Query) -> KeyFilter:
    return KeyFilter(viewer, frozenset(query.scope), only_flagged=query.flagged, only_sensitive=query.withheld)


def _consented(viewer: Viewer, tx: Transaction, query: Query) -> list[Memory]:
    if not viewer.allowances:
        return []
    named = tx.memories.many(memory_id for memory_id, _ in viewer.allowances)
    wanted = _wanted(viewer, query)
    return [
        named[each]
        for each in sorted(named)
        if viewer.allowed(named[each]) is not None and wanted.asks_for(named[each].key)
    ]


def _permitted(viewer: Viewer, query: Query) -> Query:
    if query.order and query.q:
        raise InvalidInput("invalid_order", "order=created cannot be used with q.")
    if query.after and not query.order:
        raise InvalidInput("invalid_after", "after needs order=created.")
    if query.include_withdrawn and not viewer.is_administrator:
        raise Forbidden("include_withdrawn_forbidden", "Only a super user, as a person, may list withdrawn memories.")
    if query.withheld:
        viewer.require_person()
    return query


def _size(view: MemoryView) -> int:
    return len(view.title or "") + len(view.content)


def _loaded(tx: Transaction, ranking: Ranking, page: int) -> Iterator[tuple[Memory, float]]:
    for start in range(0, len(ranking), page):
        numbers, scores = zip(*ranking[start : start + page], strict=True)
        yield from zip(tx.memories.numbered(numbers), scores, strict=True)
