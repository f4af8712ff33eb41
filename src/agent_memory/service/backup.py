"""Exports a whole store as archive entries, and restores them into a new store."""

from collections.abc import Generator, Iterable
from itertools import islice

from agent_memory.domain.archive import Entry
from agent_memory.errors import Conflict
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.handlers import UseCase
from agent_memory.service.jobs.reembedding import SURVEY_JOB
from agent_memory.store.tables.archive import ArchiveRows

_BATCH = 200


class Archiver(UseCase):
    def entries(self, viewer: Viewer) -> Generator[Entry, None, None]:
        """Yield every entry of the store from one snapshot, whatever is written meanwhile."""
        viewer.require_administrator()
        self._core.audit.flush()
        with self._core.database.read() as tx:
            yield from ArchiveRows(tx).entries()

    def restore(self, entries: Iterable[Entry], checksum: str) -> bool:
        """Load an archive in one transaction, so that no memory exists without its policy, sources or jobs.

        Returns false, and changes nothing, if an earlier run has loaded it. An older archive is upgraded as it is
        loaded, so comparing it with the store would not tell that.
        """
        core, waiting = self._core, iter(entries)
        with core.changing() as change:
            rows = ArchiveRows(change.tx)
            if rows.is_as_restored(checksum):
                return False
            if not rows.is_unused():
                raise Conflict("store_in_use", "The store has memories, grants or users. Restore into a new one.")
            rows.clear_first_start()
            while batch := list(islice(waiting, _BATCH)):
                rows.add(batch, change.now)
            # The settings may have another policy or embedder, and this release newer rules.
            core.policies.warn_of_loosening(change.tx)
            core.policies.adopt(change)
            change.tx.jobs.add(SURVEY_JOB, "", change.now)
            rows.mark_restored(checksum, change.now)
        return True
