"""Users, tokens and grants. Removed users and revoked tokens keep their rows and are never returned."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Text, bindparam, cast, func, select

from agent_memory.access.grants import Grant
from agent_memory.access.principals import Kind, Token, User
from agent_memory.store.schema import failures, feed, grants, tokens, users
from agent_memory.store.tables.rows import Rows

_USERS = select(*users.c["name", "role", "password_hash", "created_at"]).where(users.c.removed_at.is_(None))
_USER = _USERS.where(users.c.name == bindparam("name"))
_TOKENS = select(
    *tokens.c["id", "user_name", "kind"],
    *(cast(each, Text) for each in tokens.c["read", "write", "audience"]),
    *tokens.c["created_at", "expires_at", "name", "last_used_at", "for_subjects"],
).where(tokens.c.revoked_at.is_(None))
_TOKEN = _TOKENS.where(tokens.c.hash == bindparam("hash"))
_GRANT = select(cast(grants.c.read, Text), cast(grants.c.write, Text)).where(grants.c.id == bindparam("id"))


def _token(row: Sequence[Any]) -> Token:
    token_id, user, kind, *limits, created_at, expires_at, name, last_used_at, for_subjects = row
    read, write, audience = (None if each is None else json.loads(each) for each in limits)
    return Token(
        token_id,
        user,
        Kind(kind),
        read,
        write,
        audience,
        created_at,
        expires_at,
        name,
        last_used_at,
        bool(for_subjects),
    )


class AccountRows(Rows):
    def user(self, name: str) -> User | None:
        return next((User(*row) for row in list(self._run(_USER, name=name))), None)

    def users(self, role: str | None = None) -> list[User]:
        """The users, or those with one role, oldest first."""
        query = _USERS if role is None else _USERS.where(users.c.role == role)
        return [User(*row) for row in self._db.execute(query.order_by(users.c.number))]

    def name_was_used(self, name: str) -> bool:
        return self._db.scalar(select(users.c.name).filter_by(name=name)) is not None

    def save_user(self, user: User) -> None:
        values = {"role": user.role, "password_hash": user.password_hash, "created_at": user.created_at}
        self._upsert(users, {"name": user.name}, values)
        self._bump_epoch()

    def remove_user(self, name: str, now: int) -> None:
        self._db.execute(users.update().filter_by(name=name).values(removed_at=now, password_hash=None))
        self._db.execute(tokens.update().filter_by(user_name=name, revoked_at=None).values(revoked_at=now))
        self._bump_epoch()

    def token(self, token_hash: str) -> Token | None:
        return next(map(_token, list(self._run(_TOKEN, hash=token_hash))), None)

    def tokens(self, user: str | None = None) -> list[Token]:
        query = _TOKENS if user is None else _TOKENS.where(tokens.c.user_name == user)
        return [_token(row) for row in self._db.execute(query.order_by(tokens.c.created_at))]

    def ever_had_a_token(self, name: str) -> bool:
        return self._db.scalar(select(tokens.c.id).filter_by(user_name=name).limit(1)) is not None

    def add_token(self, token: Token, token_hash: str) -> None:
        values = {name: getattr(token, name) for name in Token.__slots__ if name != "user"}
        self._db.execute(tokens.insert().values(hash=token_hash, user_name=token.user, **values))

    def record_uses(self, times: Mapping[str, int]) -> None:
        """Move the last use of each token forward. That changes nobody's access, so the epoch stays."""
        is_later = func.coalesce(tokens.c.last_used_at, 0) < bindparam("at")
        update = (
            tokens.update().where(tokens.c.id == bindparam("token_id"), is_later).values(last_used_at=bindparam("at"))
        )
        self._db.execute(update, [{"token_id": token_id, "at": at} for token_id, at in times.items()])

    def revoke_token(self, token_id: str, now: int) -> bool:
        revoke = tokens.update().filter_by(id=token_id, revoked_at=None).values(revoked_at=now)
        self._bump_epoch()
        return bool(self._db.execute(revoke).rowcount)

    def grants(self, ids: Sequence[str]) -> list[Grant]:
        return [Grant(each, *map(json.loads, row)) for each in ids for row in self._run(_GRANT, id=each)]

    def all_grants(self) -> list[Grant]:
        return [Grant(*row) for row in self._db.execute(select(grants).order_by(grants.c.id))]

    def save_grant(self, grant: Grant) -> None:
        self._upsert(grants, {"id": grant.id}, {"read": grant.read, "write": grant.write})
        self._bump_epoch()

    def failures(self, counters: Sequence[str], since: int) -> dict[str, tuple[int, int]]:
        """For each counter of wrong passwords, its count and the time of the last one."""
        rows = self._db.execute(select(failures).where(failures.c.counter.in_(counters), failures.c.at > since))
        return {counter: (count, at) for counter, count, at in rows}

    def count_failure(self, counters: Sequence[str], since: int, now: int) -> None:
        self._db.execute(failures.delete().where(failures.c.at <= since))
        known = self.failures(counters, since)
        for counter in counters:
            self._upsert(failures, {"counter": counter}, {"count": known.get(counter, (0, 0))[0] + 1, "at": now})

    def clear_failures(self, counter: str) -> None:
        self._db.execute(failures.delete().filter_by(counter=counter))

    def _bump_epoch(self) -> None:
        """Raises the access epoch, which makes open streams in every process check their credentials again."""
        self._db.execute(feed.update().values(access_epoch=feed.c.access_epoch + 1))
