"""Turns a viewer and a query into the rows that a listing or a search runs over."""

from collections.abc import Iterator
from dataclasses import replace

from agent_memory.contract.recall import Filters, Query
from agent_memory.domain.filters import Selection, unexpired
from agent_memory.domain.memory import Memory, MemoryKind, Status
from agent_memory.search.fusion import Ranking
from agent_memory.service.authz.key_cache import KeyFilter
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.store.database import Transaction


def selection_for(
    core: Core, viewer: Viewer, tx: Transaction, query: Query, highest_key: int | None = None
) -> Selection:
    included = {
        Status.ACTIVE: True,
        Status.SUPERSEDED: query.include_superseded,
        Status.WITHDRAWN: query.include_withdrawn,
    }
    whole = [each.id for each in consented(viewer, tx, query) if viewer.consent_for(each).covers_whole_memory]
    return Selection(
        keys=core.key_cache.admitted(tx, _wanted(viewer, query), highest_key),
        statuses=frozenset(status for status in included if included[status]),
        conditions=query.conditions + (() if query.include_expired else (unexpired(core.clock()),)),
        also=tx.memories.numbers(whole) if whole else (),
        is_a_sliver=viewer.is_subject,
    )


def selections_by_kind(
    core: Core, viewer: Viewer, tx: Transaction, selection: Selection
) -> dict[MemoryKind, Selection]:
    """A selection's notes, and its messages if it may have any. They are ranked apart, so chatter moves no note."""
    of_messages = core.key_cache.of_messages(tx, viewer, selection.keys)
    named = zip(selection.also, tx.memories.numbered(selection.also), strict=True)
    also = tuple(number for number, memory in named if memory.kind == "message")
    if not (of_messages or also):
        return {"note": selection}
    of_notes = tuple(each for each in selection.keys if each not in of_messages)
    return {
        "note": replace(selection, keys=of_notes, also=tuple(each for each in selection.also if each not in also)),
        "message": replace(selection, keys=tuple(sorted(of_messages)), also=also),
    }


def consented(viewer: Viewer, tx: Transaction, query: Query) -> list[Memory]:
    """The withheld memories that the turn's consents free, whole or in part, within the query's key filters."""
    if not viewer.allowances:
        return []
    named = tx.memories.many(memory_id for memory_id, _ in viewer.allowances)
    wanted = _wanted(viewer, query)
    return [
        named[each]
        for each in sorted(named)
        if viewer.consent_for(named[each]).covers_anything and wanted.asks_for(named[each].whole().key)
    ]


def project_of(viewer: Viewer, filters: Filters) -> str | None:
    """The project to which a read is narrowed, if any."""
    return None if filters.all_projects else viewer.project


def matches(viewer: Viewer, filters: Filters, memory: Memory) -> bool:
    """Whether one memory passes the filters. Whether the viewer may read it is another question."""
    is_in_scope = not filters.scope or not set(filters.scope).isdisjoint(memory.scopes)
    is_in_project = memory.key.applies_in(project_of(viewer, filters))
    return is_in_scope and is_in_project and all(each.holds_for(memory) for each in filters.conditions)


def loaded(tx: Transaction, ranking: Ranking, page: int) -> Iterator[tuple[Memory, float]]:
    for start in range(0, len(ranking), page):
        numbers, scores = zip(*ranking[start : start + page], strict=True)
        yield from zip(tx.memories.numbered(numbers), scores, strict=True)


def _wanted(viewer: Viewer, query: Query) -> KeyFilter:
    return KeyFilter(
        viewer, frozenset(query.scope), query.flagged, query.withheld, project_of(viewer, query), query.only_kind
    )
