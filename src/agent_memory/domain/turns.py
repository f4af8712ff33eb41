"""Turns and escalations as they are stored."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from agent_memory.warrant.consent import Consent

EscalationStatus = Literal["pending", "approved", "denied"]

AGENT_SESSION = "agent "
"""The prefix of an agent's session names. It keeps an agent's turn from ending a harness's or a person's."""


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
    """The hash of the turn's handle."""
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

    def reworded(self, edit: Callable[[str], str]) -> "Turn":
        """The turn with an edit applied to the user's message.

        A consent whose words the edit would change is dropped, since what is left of them could name something else.
        """
        kept = (each for each in self.consents if all(edit(words) == words for words in (each.need, *each.phrases)))
        return replace(self, message=edit(self.message), consents=tuple(kept))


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
    host_role: str | None = None
    """The role that the host program gave the asker. Only the host knows it, so it is kept for the one who answers."""
