"""The entries of an archive. Every later release must read them: add fields with defaults, and rename none."""

from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from agent_memory.access.principals import Kind
from agent_memory.domain.memory import Memory
from agent_memory.domain.proposals import Proposal

Check = Literal["classify", "customer-check", "embed", "expiry", "hubness"]
"""A background job that may still be pending for a memory."""
CHECKS = get_args(Check)


class Line(BaseModel):
    # Unknown fields are refused, since a later release may use one to withhold a memory.
    model_config = ConfigDict(extra="forbid", frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


class PolicyEntry(Line):
    type: Literal["policy"] = "policy"
    policy: dict[str, JsonValue]
    edition: int


class UserEntry(Line):
    type: Literal["user"] = "user"
    name: str
    role: str
    password_hash: str | None
    created_at: int
    removed_at: int | None
    accepts_proposals: bool = False


class TokenEntry(Line):
    type: Literal["token"] = "token"
    id: str
    hash: str
    user_name: str
    kind: Kind
    read: list[str] | None
    write: list[str] | None
    audience: list[str] | None
    created_at: int
    expires_at: int | None
    revoked_at: int | None
    name: str | None = None
    last_used_at: int | None = None
    for_subjects: bool = False


class GrantEntry(Line):
    type: Literal["grant"] = "grant"
    id: str
    read: list[str]
    write: list[str]


class SubjectEntry(Line):
    type: Literal["subject"] = "subject"
    user_name: str
    id: str


class Embedding(Line):
    model: str
    dimensions: int = Field(ge=1)
    data: bytes


class MemoryEntry(Line):
    type: Literal["memory"] = "memory"
    memory: Memory
    vectors: list[Embedding] = Field(default_factory=list)
    pending: list[Check] = Field(default_factory=list)
    distilled: bool = False


class RevisionEntry(Line):
    type: Literal["revision"] = "revision"
    memory: Memory


class PinEntry(Line):
    type: Literal["pin"] = "pin"
    user_name: str
    memory_id: str


class ProposalEntry(Line):
    type: Literal["proposal"] = "proposal"
    proposal: Proposal


class DecisionEntry(Line):
    type: Literal["decision"] = "decision"
    id: str
    at: int
    event: str
    reason: str
    verdict: str | None
    user_name: str | None
    credential: str | None
    turn: str | None
    audience: str | None
    memory_id: str | None
    revision: int | None
    owner_id: str | None
    scopes: str
    variables: str


Entry = Annotated[
    PolicyEntry
    | UserEntry
    | TokenEntry
    | GrantEntry
    | SubjectEntry
    | MemoryEntry
    | RevisionEntry
    | PinEntry
    | ProposalEntry
    | DecisionEntry,
    Field(discriminator="type"),
]
