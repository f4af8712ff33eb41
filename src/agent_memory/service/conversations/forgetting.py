"""Erases messages: a whole conversation on request, and old ones by the setting `conversations.keepDays`."""

from agent_memory.common.times import DAY
from agent_memory.contract.conversations import ERASE_CONVERSATION, ErasedConversation, Whose
from agent_memory.service.authz.viewer import HOST, Viewer
from agent_memory.service.conversations.reading import conversation_not_found
from agent_memory.service.core import Core
from agent_memory.service.handlers import handles
from agent_memory.service.write.erasure import Eraser
from agent_memory.store.tables.conversations import Conversation
from agent_memory.store.tables.jobs import Job
from agent_memory.store.tables.memories import in_batches

RETENTION_JOB = "retention"
_BATCH = 500


class Forgetting:
    def __init__(self, core: Core, eraser: Eraser) -> None:
        self._core, self._eraser = core, eraser

    @handles(ERASE_CONVERSATION)
    def erase(self, viewer: Viewer, conversation_id: str, whose: Whose) -> ErasedConversation:
        viewer = viewer.in_person()
        with self._core.database.read() as tx:
            ids = tx.conversations.ids(Conversation(conversation_id, whose.owner or viewer.id))
        found = erased = 0
        for batch in in_batches(ids):
            with self._core.changing() as change:
                messages = [each for each in change.tx.memories.many(batch).values() if viewer.may_read(each.key)]
                if standing := [each for each in messages if not each.erased]:
                    self._eraser.wipe(viewer, change, standing)
            found, erased = found + len(messages), erased + len(standing)
        if not found:
            raise conversation_not_found()
        self._eraser.finish()
        return ErasedConversation(id=conversation_id, erased=erased)

    def erase_old_messages(self, job: Job) -> None:
        """Erase whole days at a time, since each erasure costs the search index its snapshot."""
        core = self._core
        if days := core.settings.conversations.keep_days:
            while self._erase_a_batch((core.clock() // DAY - days) * DAY):
                pass
            self._eraser.finish()
        with core.database.write() as tx:
            tx.jobs.finish(job)

    def _erase_a_batch(self, stored_before: int) -> bool:
        with self._core.changing() as change:
            # A note does not go out of date because the messages that it cites have grown old.
            change.flags_citers = False
            if old := change.tx.conversations.unerased(stored_before, _BATCH):
                self._eraser.wipe(HOST, change, old)
        return len(old) == _BATCH
