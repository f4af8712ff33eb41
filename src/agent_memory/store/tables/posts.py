"""The console's forms that have been sent."""

from sqlalchemy import select

from agent_memory.store.schema import posts
from agent_memory.store.tables.rows import Rows


class PostRows(Rows):
    def add(self, digest: str, now: int, kept_since: int) -> bool:
        """Stores a post unless it is known, and says whether it did. Deletes those from before `kept_since`."""
        self._db.execute(posts.delete().where(posts.c.at < kept_since))
        if self._db.execute(select(posts.c.at).filter_by(digest=digest)).first():
            return False
        self._db.execute(posts.insert(), {"digest": digest, "at": now})
        return True

    def remove(self, digest: str) -> None:
        self._db.execute(posts.delete().filter_by(digest=digest))
