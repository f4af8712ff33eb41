"""Lists conversations, and reads one in order."""

from agent_memory.contract.conversations import (
    CONVERSATIONS,
    TRANSCRIPT,
    ConversationList,
    ConversationsQuery,
    ConversationView,
    Transcript,
    TranscriptQuery,
)
from agent_memory.contract.recall import Query
from agent_memory.errors import InvalidInput, NotFound
from agent_memory.service.authz.redaction import redact
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.handlers import UseCase, handles
from agent_memory.service.recall.gate import audited, gate_for, rule
from agent_memory.service.recall.selection import selection_for
from agent_memory.store.tables.conversations import Conversation


def conversation_not_found() -> NotFound:
    return NotFound("conversation_not_found", "No such conversation.")


class Conversations(UseCase):
    @handles(CONVERSATIONS)
    def listed(self, viewer: Viewer, wanted: ConversationsQuery) -> ConversationList:
        query = Query.model_construct(kind="message", all_projects=wanted.all_projects)
        with self._core.database.read() as tx:
            selection = selection_for(self._core, viewer, tx, query)
            found = tx.conversations.summaries(selection, wanted.limit, wanted.offset)
            latest = tx.memories.numbered([each.last_number for each in found])
        views = [
            ConversationView.model_validate(each._asdict() | {"project": last.project}, by_name=True)
            for each, last in zip(found, latest, strict=True)
        ]
        return ConversationList(conversations=views)

    @handles(TRANSCRIPT)
    def transcript(self, viewer: Viewer, conversation_id: str, wanted: TranscriptQuery) -> Transcript:
        core, conversation = self._core, Conversation(conversation_id, wanted.owner or viewer.id)
        with core.database.read() as tx:
            gate = gate_for(core, viewer, tx)
            selection = selection_for(core, viewer, tx, Query.model_construct(kind="message", all_projects=True))
            if wanted.after and not ((last := tx.memories.get(wanted.after)) and viewer.may_read_whole(last)):
                raise InvalidInput("invalid_after", "after must be the `next` of the page before.")
            found = tx.conversations.messages(conversation, selection, wanted.limit + 1, wanted.after)
            views = redact(viewer, tx, found[: wanted.limit])
        if not (found or wanted.after):
            raise conversation_not_found()
        outcome = audited(core, viewer, rule(viewer, gate, views, (), core.clock()))
        following = views[-1].id if len(found) > wanted.limit else None
        return Transcript(id=conversation.id, owner_id=conversation.owner_id, messages=outcome.memories, next=following)
