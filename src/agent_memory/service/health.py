"""How the store, the embedder and the background jobs are doing."""

from agent_memory.contract.identity import HEALTH, READY, Health
from agent_memory.errors import Unavailable
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.handlers import UseCase, handles


class HealthChecks(UseCase):
    @property
    def embedder_is_down(self) -> bool:
        """Whether the embedder failed when it was last used."""
        return self._core.embedder.is_down

    @handles(HEALTH)
    def alive(self, _viewer: Viewer) -> Health:
        return Health(embedder="down" if self.embedder_is_down else "ok")

    @handles(READY)
    def ready(self, viewer: Viewer) -> Health:
        with self._core.database.read() as tx:
            tx.changes.head()
        if not self._core.index.is_warm:
            raise Unavailable("The search index is being built.")
        return self.alive(viewer)

    def verify_store(self) -> None:
        self._core.database.verify()

    def embedder_failure(self) -> str | None:
        """Try the embedder now, and return its error message if it fails."""
        try:
            self._core.embedder.embed(["ready"])
        except Unavailable as error:
            return error.message
        return None

    def backlog(self) -> dict[str, tuple[int, int]]:
        with self._core.database.read() as tx:
            return tx.jobs.backlog()
