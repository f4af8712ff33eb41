"""A principal is a user, with the rights that the credential they presented gives them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal, NamedTuple

from agent_memory.access.grants import SUPER_USER, Grant, granted
from agent_memory.access.labels import NOWHERE, SUBJECT_PREFIX, UNLIMITED, Patterns, own_label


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


class Subject(NamedTuple):
    """An end user of the application that runs as `user`. Ids are compared exactly."""

    user: str
    id: str

    @property
    def owner(self) -> str:
        """The name that stands for it wherever a user's name does. It is a hash, as an id may be an e-mail address."""
        return SUBJECT_PREFIX + hashlib.sha256(f"{self.user}:{self.id}".encode()).hexdigest()[:32]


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
    awaits_subject: bool = False
    """Whether it is an application's key that has named no subject yet. `read` is then what all subjects share."""
    subject: Subject | None = None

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
        if token.for_subjects:
            return narrowed.as_application(Patterns.of(token.audience or ()))
        return narrowed if token.audience is None else narrowed.speaking_to(Patterns.of(token.audience))

    def as_application(self, shared: Patterns = NOWHERE) -> "Principal":
        """This user as an application, which has none of the user's own rights."""
        return replace(
            self,
            kind=Kind.HARNESS,
            super_user=False,
            read=self.read & shared,
            write=NOWHERE,
            read_own=NOWHERE,
            write_own=NOWHERE,
            awaits_subject=True,
        )

    def acting_for(self, subject_id: str) -> "Principal":
        """An application's subject. It is a user of its own, so all that is kept per user is kept per subject."""
        subject = Subject(self.id, subject_id)
        own = Patterns.of([own_label(owner := subject.owner)])
        read = Patterns(self.read.entries | own.entries)
        return replace(
            self, id=owner, subject=subject, awaits_subject=False, read=read, write=own, read_own=own, write_own=own
        )

    def speaking_to(self, audience: Patterns) -> "Principal":
        """This principal with a narrower audience. An audience can never be widened."""
        return replace(self, audience=audience if self.audience is None else self.audience & audience)
