"""Finds the stored note that a new one only repeats, so that the same words are stored once."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from agent_memory.access.labels import GLOBAL, own_label
from agent_memory.common.terms import terms
from agent_memory.contract.write import Draft
from agent_memory.domain.filters import Selection, unexpired
from agent_memory.domain.memory import Memory
from agent_memory.search.fusion import RETRIEVER_DEPTH
from agent_memory.search.retrievers import Retrievers
from agent_memory.service.authz.key_cache import KeyFilter
from agent_memory.service.authz.redaction import Redactor
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.write import edits
from agent_memory.store.database import Transaction
from agent_memory.store.tables.upkeep import UpkeepRows


@dataclass(frozen=True, slots=True)
class Lookalikes:
    """The writer's notes that a draft may repeat, as of one position in the change log."""

    ids: tuple[str, ...]
    seq: int

    def stored(self, viewer: Viewer, tx: Transaction) -> list[Memory]:
        """These notes as they are now, and all that the writer has stored since."""
        return [*tx.memories.many(self.ids).values(), *UpkeepRows(tx.connection).changed_after(self.seq, viewer.id)]

    def original_of(self, tx: Transaction, viewer: Viewer, new: Memory, now: int) -> Memory | None:
        """The first note that `new` repeats. Later writes count too, so under the write lock no race is lost."""
        stored = self.stored(viewer, tx)
        originals = (each for each in stored if each.is_current(now) and _is_repeated(tx, viewer, each, new))
        return min(originals, key=lambda each: each.created_order, default=None)


def lookalikes(core: Core, viewer: Viewer, draft: Draft, project_of: Callable[[Transaction], str | None]) -> Lookalikes:
    """Ask the text index for the draft's own words. It needs no model, and no hash of a text is kept."""
    words = sorted(set(terms(" ".join([draft.title, draft.content, *draft.tags]))))
    labels = frozenset(draft.scopes or (GLOBAL, own_label(viewer.id), *viewer.default_scopes))
    with core.database.read() as tx:
        with core.retrievers(tx, viewer) as retrievers:
            project = project_of(tx)
            readable = core.key_cache.admitted(
                tx, KeyFilter(viewer, labels, project=project, kind="note"), retrievers.highest_key
            )
            keys = core.key_cache.keys(tx, readable)
            own = (each for each in readable if (keys[each].owner, keys[each].project) == (viewer.id, project))
            selection = Selection(tuple(own), conditions=(unexpired(core.clock()),), is_a_sliver=viewer.is_subject)
            numbers = _with_words(retrievers, words, selection) if words else []
        if not words:
            numbers = list(
                tx.memories.numbers([each.id for each in tx.memories.last_updated(selection, RETRIEVER_DEPTH)])
            )
        ids = UpkeepRows(tx.connection).ids_that_may_say(draft.title, draft.content, numbers)
        return Lookalikes(tuple(ids), tx.changes.head())


def _with_words(retrievers: Retrievers, words: list[str], selection: Selection) -> list[int]:
    """The notes that may have all these words. The longest is usually rare, and then finds them all by itself."""
    ranking = retrievers.by_text([max(words, key=len)], selection)
    if len(ranking) >= RETRIEVER_DEPTH:
        ranking = retrievers.by_text(words, selection)
    return [number for number, _ in ranking]


def _is_repeated(tx: Transaction, viewer: Viewer, stored: Memory, new: Memory) -> bool:
    """Whether storing `new` would add nothing to what the writer can read of a stored note.

    What is withheld has no say, even if the same credential wrote it, or the answer would confirm a guess.
    """
    if stored.title != new.title or not viewer.may_read(stored.key):
        return False
    shown = viewer.readable_part(replace(stored.showing_all_but(viewer.withheld_parts(stored)), parts=()))
    if not edits.repeats(new, Redactor(viewer, tx, [stored]).as_known(shown)):
        return False
    # A write also marks a released note again, and a person's approves its guidance and accepts its links.
    marks = {each for each in new.classification.reasons if each.rule == "author"}
    older = list(tx.memories.many(new.supersedes).values())
    return (
        marks <= set(stored.classification.reasons)
        and stored.guidance_approved >= new.guidance_approved
        and all(each in older for each in edits.accepted_by_linking(viewer, stored.id, older))
    )
