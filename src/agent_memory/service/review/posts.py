"""Records which of the console's forms have been sent, so that no process acts on one a second time."""

from agent_memory.common.times import DAY
from agent_memory.service.core import Core
from agent_memory.store.tables.posts import PostRows


class Posts:
    def __init__(self, core: Core) -> None:
        self._database, self._clock = core.database, core.clock

    def claim(self, digest: str) -> bool:
        """Whether the caller is the first to have this post in a day, which is longer than a session lasts."""
        now = self._clock()
        with self._database.write() as tx:
            return PostRows(tx.connection).add(digest, now, now - DAY)

    def release(self, digest: str) -> None:
        with self._database.write() as tx:
            PostRows(tx.connection).remove(digest)
