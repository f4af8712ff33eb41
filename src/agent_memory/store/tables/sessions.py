"""Logins to the console."""

from typing import NamedTuple

from sqlalchemy import select

from agent_memory.store.schema import sessions
from agent_memory.store.tables.rows import Rows


class Session(NamedTuple):
    hash: str
    user_name: str
    credential: str
    password_mark: str
    """A value that changes whenever the user's password is set, which ends the session."""
    expires_at: int


class SessionRows(Rows):
    def get(self, session_hash: str) -> Session | None:
        row = self._db.execute(select(*sessions.c[*Session._fields]).filter_by(hash=session_hash)).first()
        return Session(*row) if row else None

    def add(self, session: Session, now: int, kept_per_user: int) -> None:
        """Stores a session, and deletes all expired ones and the user's oldest beyond `kept_per_user`."""
        self._db.execute(sessions.delete().where(sessions.c.expires_at <= now))
        own = select(sessions.c.hash).filter_by(user_name=session.user_name).order_by(sessions.c.expires_at.desc())
        self._db.execute(sessions.delete().where(sessions.c.hash.in_(own.offset(kept_per_user - 1))))
        self._db.execute(sessions.insert(), session._asdict())

    def remove(self, session_hash: str) -> None:
        self._db.execute(sessions.delete().filter_by(hash=session_hash))
