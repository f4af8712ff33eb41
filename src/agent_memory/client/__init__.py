"""A typed client for a running server."""

from agent_memory.client.clients import AsyncClient, AsyncSubject, Client, Subject
from agent_memory.client.replies import OutcomeUnknown
from agent_memory.errors import (
    AgentMemoryError,
    BadSetting,
    Conflict,
    Forbidden,
    Gone,
    InvalidInput,
    NotAuthenticated,
    NotFound,
    PreconditionFailed,
    PreconditionRequired,
    TooLarge,
    TooManyRequests,
    Unavailable,
)

__all__ = [
    "AgentMemoryError",
    "AsyncClient",
    "AsyncSubject",
    "BadSetting",
    "Client",
    "Conflict",
    "Forbidden",
    "Gone",
    "InvalidInput",
    "NotAuthenticated",
    "NotFound",
    "OutcomeUnknown",
    "PreconditionFailed",
    "PreconditionRequired",
    "Subject",
    "TooLarge",
    "TooManyRequests",
    "Unavailable",
]
