"""The console's list of memories: its search and filters, and the counts of its projects, scopes and tags."""

from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TypeVar

from pydantic import Field

from agent_memory.contract.memory import Cursor, MemoryView, Project
from agent_memory.contract.recall import Query
from agent_memory.domain.filters import Selection
from agent_memory.domain.memory import AccessKey, Status
from agent_memory.service.authz.redaction import redact
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.recall.reader import Reader, permitted
from agent_memory.service.recall.selection import selection_for
from agent_memory.store.database import Transaction
from agent_memory.store.tables.browsing import BrowsingRows
from agent_memory.warrant.decision import Sensitivity

PAGE_SIZES = 20, 100, 500
MOST_COUNTED = 1000
_ABOVE_ALL = (1 << 63) - 1
_Name = TypeVar("_Name", str, str | None)


class Browse(Query):
    limit: int = Field(PAGE_SIZES[0], ge=1, le=PAGE_SIZES[-1])
    project: Project | None = None
    """Only the memories of this project, without those that apply in all."""
    no_project: bool = False
    mine: bool = False
    withdrawn: bool = False
    pinned: bool = False
    before: Cursor | None = None
    """`<updatedAt>,<id>` of the last one seen."""

    @property
    def is_beyond_the_api(self) -> bool:
        """Whether it has a filter that a search over the API lacks."""
        return bool(self.project) or self.no_project or self.mine or self.withdrawn or self.pinned

    @property
    def larger_limit(self) -> int | None:
        return next((size for size in PAGE_SIZES if size > self.limit), None)

    def asks_for(self, key: AccessKey, viewer: Viewer) -> bool:
        return (
            self.project in (None, key.project)
            and not (self.no_project and key.project)
            and (key.owner == viewer.id or not self.mine)
            and (key.withdrawn or not self.withdrawn)
        )


@dataclass(frozen=True, slots=True)
class Page:
    memories: list[MemoryView]
    pinned: frozenset[str]
    has_more: bool


@dataclass(frozen=True, slots=True)
class Counts:
    """How many memories pass the filters, and how many of them have each project, scope and tag, the most first."""

    total: int
    is_capped: bool
    """Whether more than `MOST_COUNTED` pass, so that only the last updated were counted."""
    projects: list[tuple[str | None, int]]
    scopes: list[tuple[str, int]]
    tags: list[tuple[str, int]]


class Listings:
    def __init__(self, core: Core, reader: Reader) -> None:
        self._core, self._reader = core, reader

    def page(self, viewer: Viewer, wanted: Browse) -> Page:
        """The best hits for `q`, or without it the last updated. `pinned` keeps only the user's pins."""
        viewer.require_person()
        core, one_more = self._core, wanted.limit + 1
        query, vector = permitted(viewer, wanted), core.embed_query(wanted.q)
        if query.q and not wanted.is_beyond_the_api:
            listed = self._reader.answer(viewer, query.model_copy(update={"limit": one_more}), vector).memories
            with core.database.read() as tx:
                pins = tx.pins.memories(viewer.id)
        else:
            with core.database.read() as tx, core.index.current(tx) if query.q else nullcontext() as retrievers:
                selection = narrowed(core, viewer, tx, wanted)
                found = pins = tx.pins.memories(viewer.id, selection)
                if retrievers:
                    if wanted.pinned:
                        selection = replace(selection, keys=(), also=tx.memories.numbers([each.id for each in pins]))
                    ranking = retrievers.search(query.q, vector, selection).ranking
                    found = tx.memories.numbered([number for number, _ in ranking[:one_more]])
                elif not wanted.pinned:
                    found = tx.memories.page(selection, one_more, wanted.before and _place(viewer, tx, *wanted.before))
                listed = redact(viewer, tx, found[:one_more])
        return Page(listed[: wanted.limit], frozenset(each.id for each in pins), len(listed) > wanted.limit)

    def counts(self, viewer: Viewer, wanted: Browse) -> Counts:
        """Count what passes the filters. A search's words are no filter: they rank memories, and rule none out."""
        viewer.require_person()
        unsearched = wanted.model_copy(update={"q": ""})
        permitted(viewer, unsearched)
        with self._core.database.read() as tx:
            selection, rows = narrowed(self._core, viewer, tx, unsearched), BrowsingRows(tx.connection)
            if wanted.pinned:
                found = [(each.id, each.key) for each in tx.pins.memories(viewer.id, selection)]
            else:
                keys = self._core.key_cache.keys(tx, selection.keys)
                found = [(each, keys[key]) for each, key in rows.last_updated(selection, MOST_COUNTED + 1).items()]
            counted = dict(found[:MOST_COUNTED])
            tagged = rows.tags_of(list(counted))
        # A tag may repeat a secret of its memory, so one is listed only if a memory without any has it.
        plain = {tag for memory_id, tag in tagged if not _has_a_secret(counted[memory_id])}
        scopes = (label for key in counted.values() for label in key.labels if label in (wanted.scope or key.labels))
        return Counts(
            total=len(counted),
            is_capped=len(found) > MOST_COUNTED,
            projects=_most_first(Counter(key.project for key in counted.values())),
            scopes=_most_first(Counter(scopes)),
            tags=_most_first(Counter(tag for _, tag in tagged if tag in plain)),
        )

    def with_tags_as_stored(self, viewer: Viewer, wanted: Browse) -> Browse:
        """The filters, with each tag that finds nothing in a spelling that does: `#deploy` or `Deploy` as `deploy`."""
        viewer.require_person()
        if not wanted.tag:
            return wanted
        with self._core.database.read() as tx:
            selection = narrowed(self._core, viewer, tx, wanted.model_copy(update={"tag": []}))
            stored = {_as_stored(BrowsingRows(tx.connection), selection, each) for each in wanted.tag}
        return wanted.model_copy(update={"tag": sorted(stored)})


def narrowed(core: Core, viewer: Viewer, tx: Transaction, wanted: Browse) -> Selection:
    """What the viewer may read of the memories that pass the filters."""
    selection = selection_for(core, viewer, tx, wanted)
    if not wanted.is_beyond_the_api:
        return selection
    keys = core.key_cache.keys(tx, selection.keys)
    return replace(
        selection,
        keys=tuple(each for each in selection.keys if wanted.asks_for(keys[each], viewer)),
        statuses=frozenset({Status.WITHDRAWN}) if wanted.withdrawn else selection.statuses,
        conditions=wanted.conditions if wanted.withdrawn else selection.conditions,
    )


def _has_a_secret(key: AccessKey) -> bool:
    return key.sensitivity is Sensitivity.SENSITIVE or key.has_parts


def _most_first(counts: Counter[_Name]) -> list[tuple[_Name, int]]:
    return sorted(counts.items(), key=lambda each: (-each[1], each[0] or ""))


def _as_stored(rows: BrowsingRows, selection: Selection, typed: str) -> str:
    def folded(tag: str) -> str:
        return tag.strip().lstrip("#").casefold()

    if rows.has_tag(selection, typed):
        return typed
    alike = sorted((each for each in rows.all_tags() if folded(each) == folded(typed)), reverse=True)
    return next((each for each in alike if rows.has_tag(selection, each)), typed)


def _place(viewer: Viewer, tx: Transaction, updated_at: int, memory_id: str) -> tuple[int, int]:
    """Where a cursor points. A hidden id is treated as an absent one, which may repeat rows but loses none."""
    return updated_at, tx.memories.numbers([memory_id])[0] if viewer.find(tx, memory_id) else _ABOVE_ALL
