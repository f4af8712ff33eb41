"""Grants, the caller's identity, and the server's health."""

from typing import Annotated, Literal

from pydantic import Field, StrictStr

from agent_memory.access.grants import is_grant_id
from agent_memory.access.principals import Kind
from agent_memory.contract.operation import Operation, Retry
from agent_memory.contract.validation import Input, satisfying
from agent_memory.contract.view import Omittable, View

_GrantPatterns = Annotated[list[Annotated[StrictStr, Field(max_length=1000)]], Field(max_length=10_000, fail_fast=True)]


class GrantInput(Input):
    id: Annotated[StrictStr, satisfying(is_grant_id, "an id of user:<name> or role:<role>")]
    read: _GrantPatterns | None = None
    write: _GrantPatterns | None = None


class GrantUpsert(Input):
    operation: Literal["upsert"]
    database: Literal["memory"]
    table: Literal["ScopeGrant"]
    records: list[GrantInput] = Field(min_length=1, max_length=1000)


class Upserted(View):
    message: str
    upserted_hashes: list[str] = Field(serialization_alias="upserted_hashes")
    ignored_patterns: Omittable[int | None] = None


class Identity(View):
    id: str
    kind: Kind
    read: list[str]
    write: list[str]
    subject: Omittable[str | None] = None


class Health(View):
    status: Literal["ok"] = "ok"
    embedder: Literal["ok", "down"]


UPSERT_GRANTS = Operation(
    "upsert_grants", "POST /", "As a super user, set grants.", Upserted, GrantUpsert, Retry.NEVER, "administrator"
)
WHOAMI = Operation("whoami", "GET /whoami", "The caller's user, kind and grants.", Identity)
HEALTH = Operation(
    "health", "GET /health", "Whether the process is alive. Needs no credential.", Health, caller="anonymous"
)
READY = Operation(
    "ready", "GET /ready", "Whether this node can answer a search. Needs no credential.", Health, caller="anonymous"
)
