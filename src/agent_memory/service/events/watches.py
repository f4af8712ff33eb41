"""A watch puts a memory's changes on its user's event feed for a while."""

from collections.abc import Sequence

from agent_memory.common.times import HOUR, SECOND
from agent_memory.contract.events import WATCH, Watch, Watched
from agent_memory.contract.memory import MemoryView
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.handlers import UseCase, handles
from agent_memory.store.database import Transaction

_PER_USER = 10_000


class Watches(UseCase):
    @handles(WATCH)
    def watch(self, viewer: Viewer, wanted: Watch) -> Watched:
        with self._core.database.write() as tx:
            ids = [viewer.fetch(tx, each).id for each in wanted.ids]
            return self._add(viewer, tx, ids, wanted.ttl_seconds * SECOND)

    def follow(self, viewer: Viewer, given: Sequence[MemoryView]) -> None:
        """Watch what a read has just returned."""
        if given:
            with self._core.database.write() as tx:
                self._add(viewer, tx, [each.id for each in given], HOUR)

    def _add(self, viewer: Viewer, tx: Transaction, ids: list[str], lasting: int) -> Watched:
        until = self._core.clock() + lasting
        tx.watches.add(viewer.id, ids, tx.changes.head(), until, _PER_USER)
        viewer.enrol(tx)
        return Watched.model_validate({"watched": ids, "expires_at": until})
