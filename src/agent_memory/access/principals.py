"""A principal is a user, with the rights that the credential they presented gives them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal

from agent_memory.access.grants import SUPER_USER, Grant, granted
from agent_memory.access.labels import UNLIMITED, Patterns


class Kind(StrEnum):
    AGENT = "agent"
    HARNESS = "harness"
    PERSON = "person"


@dataclass(frozen=True, slots=True)
class User:
    name: str
    role: str
    password_hash: str | None
    created_at: int


@dataclass(frozen=True, slots=True)
class HostUser:
    """Someone whom the host program has authenticated. The grants of the name and of the role apply."""

    name: str
    role: str = "member"
    kind: Literal["agent", "harness", "person"] = "agent"


@dataclass(frozen=True, slots=True)
class Token:
    """A token's stored details, without its secret. A limit of `None` leaves the user's rights as they are."""

    id: str
    user: str
    kind: Kind
    read: Sequence[str] | None
    write: Sequence[str] | None
    audience: Sequence[str] | None
    created_at: int
    expires_at: int | None
    name: str | None = None
    last_used_at: int | None = None
    for_subjects: bool = False
    """Whether it is an application's key, which acts for one of its end users at a time."""


@dataclass(frozen=True, slots=True)
class Principal:
    id: str
    kind: Kind
    source: str
    """How the caller proved who they are: `password`, `token`, `host` or `local`."""
    credential: str
    super_user: bool
    read: Patterns
    write: Patterns
    read_own: Patterns = UNLIMITED
    """Where the user's own memories are readable: everywhere, unless a token says otherwise."""
    write_own: Patterns = UNLIMITED
    """Where the user may change or withdraw their own memories. Grants do not limit this."""
    audience: Patterns | None = None
    """What those who will see the output may read. `None` is the user alone."""
    expires_at: int | None = None
    role: str = ""

    @classmethod
    def of(cls, user: User, grants: Sequence[Grant], kind: Kind, source: str) -> "Principal":
        super_user = user.role == SUPER_USER
        read = UNLIMITED if super_user else granted(user.name, (grant.read for grant in grants))
        write = UNLIMITED if super_user else granted(user.name, (grant.write for grant in grants))
        return cls(user.name, kind, source, f"{source}:{user.name}", super_user, read, write, role=user.role)

    def limited_to(self, token: Token) -> "Principal":
        read = UNLIMITED if token.read is None else Patterns.of(token.read)
        write = UNLIMITED if token.write is None else Patterns.of(token.write)
        narrowed = replace(
            self,
            credential=f"token:{token.id}",
            read=self.read & read,
            write=self.write & write,
            read_own=read,
            write_own=write,
            expires_at=token.expires_at,
        )
        return narrowed if token.audience is None else narrowed.speaking_to(Patterns.of(token.audience))

    def speaking_to(self, audience: Patterns) -> "Principal":
        """This principal with a narrower audience. An audience can never be widened."""
        return replace(self, audience=audience if self.audience is None else self.audience & audience)
