"""Erases messages: a whole conversation on request, and old ones by the setting `conversations.keepDays`."""

from collections.abc import Sequence

from agent_memory.common.times import DAY
from agent_memory.contract.conversations import ERASE_CONVERSATION, ErasedConversation, Whose
from agent_memory.domain.memory import Memory
from agent_memory.service.authz.viewer import HOST, Viewer
from agent_memory.service.conversations.reading import conversation_not_found
from agent_memory.service.core import Core
from agent_memory.service.handlers import handles
from agent_memory.service.write.erasure import Eraser, erasure_incomplete
from agent_memory.store.database import Transaction
from agent_memory.store.tables.conversations import Conversation
from agent_memory.store.tables.jobs import Job
from agent_memory.store.tables.memories import in_batches

RETENTION_JOB = "retention"
_BATCH = 500
_MOST_PASSES = 3


class Forgetting:
    def __init__(self, core: Core, eraser: Eraser) -> None:
        self._core, self._eraser = core, eraser

    @handles(ERASE_CONVERSATION)
    def erase(self, viewer: Viewer, conversation_id: str, whose: Whose) -> ErasedConversation:
        viewer = viewer.in_person()

        def standing(tx: Transaction, ids: Sequence[str]) -> list[Memory]:
            return [each for each in tx.memories.many(ids).values() if viewer.may_read(each.key) and not each.erased]

        conversation = Conversation(conversation_id, whose.owner or viewer.id)
        with self._core.database.read() as tx:
            ids = tx.conversations.ids(conversation)
            messages = (each for some in in_batches(ids) for each in tx.memories.many(some).values())
            if not any(viewer.may_read(each.key) for each in messages):
                raise conversation_not_found()

        def left() -> list[str]:
            with self._core.database.read() as tx:
                return [m.id for some in in_batches(tx.conversations.ids(conversation)) for m in standing(tx, some)]

        erased = 0
        # A message that arrives between two steps may repeat what has just been erased.
        for _ in range(_MOST_PASSES):
            erased += self._eraser.wipe_in_steps(viewer, ids, standing).memories
            self._eraser.finish()
            if not (ids := left()):
                return ErasedConversation(id=conversation_id, erased=erased)
        raise erasure_incomplete()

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
        def still_old(tx: Transaction, ids: Sequence[str]) -> list[Memory]:
            return [each for each in tx.memories.many(ids).values() if each.updated_at < stored_before]

        with self._core.database.read() as tx:
            old = [each.id for each in tx.conversations.unerased(stored_before, _BATCH)]
        # A note does not go out of date because the messages that it cites have grown old.
        self._eraser.wipe_in_steps(HOST, old, still_old, flags_citers=False)
        return len(old) == _BATCH
