"""How the store, the embedder and the background jobs are doing."""

from agent_memory.errors import Unavailable
from agent_memory.service.core import Core


class Health:
    def __init__(self, core: Core) -> None:
        self._core = core

    @property
    def embedder_is_down(self) -> bool:
        """As of its last use."""
        return self._core.embedder.is_down

    def require_ready(self) -> None:
        with self._core.database.read() as tx:
            tx.changes.head()
        if not self._core.index.is_warm:
            raise Unavailable("The search index is being built.")

    def verify_store(self) -> None:
        self._core.database.verify()

    def embedder_failure(self) -> str | None:
        """Tries it now."""
        try:
            self._core.embedder.embed(["ready"])
        except Unavailable as error:
            return error.message
        return None

    def backlog(self) -> dict[str, tuple[int, int]]:
        with self._core.database.read() as tx:
            return tx.jobs.backlog()
