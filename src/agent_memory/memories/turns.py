"""Turns and escalations as they are stored."""

from dataclasses import dataclass
from typing import Literal

from agent_memory.warrant.consent import Consent

EscalationStatus = Literal["pending", "approved", "denied"]


@dataclass(frozen=True, slots=True)
class Allowance:
    """A consent, resolved to one revision of one memory."""

    memory_id: str
    revision: int
    variables: tuple[str, ...]
    until: int


@dataclass(frozen=True, slots=True, repr=False)
class Turn:
    id: str
    """The hash of its handle."""
    user: str
    session: str
    created_at: int
    expires_at: int
    message: str
    is_trusted: bool
    """Whether a person or a harness reported the message."""
    audience: tuple[str, ...] | None
    consents: tuple[Consent, ...] = ()
    allowances: tuple[Allowance, ...] = ()


@dataclass(frozen=True, slots=True, repr=False)
class Escalation:
    id: str
    user: str
    credential: str
    created_at: int
    need: str
    audience: tuple[str, ...] | None
    status: EscalationStatus = "pending"
    allowances: tuple[Allowance, ...] = ()
