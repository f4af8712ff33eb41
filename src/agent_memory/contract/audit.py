"""Reading the audit log."""

from typing import Annotated, Literal

from pydantic import Field, StrictStr

from agent_memory.access.labels import is_name
from agent_memory.contract.memory import Cursor
from agent_memory.contract.operation import Operation
from agent_memory.contract.validation import Id, Input, Label, Time, satisfying
from agent_memory.contract.view import Moment, View

LogVerdict = Literal["pass", "minimal", "inform", "guidance", "derive", "block", "pending", "approved", "denied"]

ReadOutcome = Literal["given", "consented", "steered", "withheld"]
Outcome = ReadOutcome | Literal["blocked", "checked", "asked", "other"]
"""How the console groups entries: an agent's read by what came of it, a draft's check, a consent, and all else."""


class LogQuery(Input):
    scope: Label | None = None
    user: Annotated[StrictStr, satisfying(is_name, "a user's name")] | None = None
    memory: Id | None = None
    verdict: LogVerdict | None = None
    since: Time | None = None
    until: Time | None = None
    limit: int = Field(100, ge=1, le=1000, description="100 unless given.")
    before: Cursor | None = Field(None, description="`<at>,<id>` of the last entry seen.")


class LogEntry(View):
    id: str
    at: Moment
    event: str
    user: str | None
    credential: str | None
    turn: str | None
    audience: list[str] | None
    memory_id: str | None
    revision: int | None
    scopes: list[str]
    variables: list[str]
    verdict: str | None
    reason: str


class Log(View):
    entries: list[LogEntry]


LOG = Operation("log", "GET /Warrant/log", "As a person, the audit log, newest first.", Log, LogQuery, caller="person")
