"""The console's list of conversations, and a page of one conversation."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent_memory.contract.conversations import Whose
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.validation import Id, check_conversation_id
from agent_memory.service.authz.redaction import redact
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.conversations.reading import conversation_not_found
from agent_memory.service.handlers import UseCase
from agent_memory.service.review.browser import actions
from agent_memory.service.review.listing import Browse, narrowed
from agent_memory.store.database import Transaction
from agent_memory.store.tables.browsing import BrowsingRows, Extent
from agent_memory.store.tables.conversations import Conversation

_MESSAGES, _LEAD_IN = 50, 3
_ALL_MESSAGES = Browse(kind="message")


class Place(Whose):
    """Where a page of a conversation starts. A message that the viewer may not read counts as none."""

    after: Id | None = None
    around: Id | None = None


@dataclass(frozen=True, slots=True)
class Summary:
    """A conversation, as far as the viewer may read it."""

    first: MemoryView
    last: MemoryView
    message_count: int


@dataclass(frozen=True, slots=True)
class Passage:
    summary: Summary
    messages: list[MemoryView]
    has_earlier: bool
    earlier_after: str | None
    """The `after` of the page before, unless that is the first."""
    has_later: bool
    may_erase: bool


class Transcripts(UseCase):
    def listed(self, viewer: Viewer, wanted: Browse) -> tuple[list[Summary], bool]:
        """The conversations that were last spoken in, and whether there are older ones."""
        viewer.require_person()
        with self._core.database.read() as tx:
            selection = narrowed(self._core, viewer, tx, wanted.model_copy(update={"kind": "message"}))
            found = BrowsingRows(tx.connection).latest_conversations(selection, wanted.limit + 1, wanted.before)
            return _summaries(viewer, tx, found[: wanted.limit]), len(found) > wanted.limit

    def passage(self, viewer: Viewer, conversation_id: str, place: Place) -> Passage:
        viewer.require_person()
        conversation = Conversation(check_conversation_id(conversation_id), place.owner or viewer.id)
        with self._core.database.read() as tx:
            selection = narrowed(self._core, viewer, tx, _ALL_MESSAGES)
            if not (extent := BrowsingRows(tx.connection).conversation(conversation, selection)):
                raise conversation_not_found()

            def earlier(memory_id: str, distance: int) -> str | None:
                [found] = tx.conversations.surrounded(tx.memories.numbers([memory_id]), selection, [-distance])
                return next((each.id for each in tx.memories.numbered([*filter(None, found.neighbours)])), None)

            named = viewer.find(tx, place.around or place.after or "")
            after = named.id if named and (named.conversation, named.owner_id) == conversation else None
            if after and place.around:
                after = earlier(after, _LEAD_IN + 1)
            found = tx.conversations.messages(conversation, selection, _MESSAGES + 1, after)
            return Passage(
                _summaries(viewer, tx, [extent])[0],
                redact(viewer, tx, found[:_MESSAGES]),
                has_earlier=after is not None,
                earlier_after=after and earlier(after, _MESSAGES),
                has_later=len(found) > _MESSAGES,
                may_erase="erase" in actions(viewer, tx.memories.numbered([extent.last])[0]),
            )


def _summaries(viewer: Viewer, tx: Transaction, extents: Sequence[Extent]) -> list[Summary]:
    firsts = redact(viewer, tx, tx.memories.numbered([each.first for each in extents]))
    lasts = redact(viewer, tx, tx.memories.numbered([each.last for each in extents]))
    return [Summary(first, last, each.messages) for first, last, each in zip(firsts, lasts, extents, strict=True)]
