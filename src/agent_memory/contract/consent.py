"""Turns, consents, escalations and the draft check, with their requests and replies."""

from typing import Annotated, Literal

from pydantic import Field, StrictFloat, StrictStr

from agent_memory.access.labels import MAX_SCOPES, is_pattern
from agent_memory.contract.memory import ClassName, MemoryView, WithheldPart, Withholding
from agent_memory.contract.operation import Operation, Retry
from agent_memory.contract.validation import Id, Input, Label, satisfying, text
from agent_memory.contract.view import Moment, Omittable, View
from agent_memory.domain.turns import EscalationStatus
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.draft_check.checker import Cause
from agent_memory.warrant.draft_check.draft import MAX_DRAFT_CHARS
from agent_memory.warrant.record import Record

_MAX_RECORDS = 200
_Short = Annotated[StrictStr, text(500)]
_Names = Annotated[list[_Short], Field(max_length=100)]
_Long = Annotated[StrictStr, Field(max_length=100_000)]
_BoundedInAll = satisfying(lambda sent: sum(len(each.content) for each in sent) <= 200_000, "200,000 characters in all")
_BoundedBeside = satisfying(
    lambda sent: sum(len(text or "") for each in sent for text in (each.title, each.source, *each.tags)) <= 200_000,
    "200,000 characters of titles, sources and tags in all",
)
_Pattern = Annotated[StrictStr, satisfying(is_pattern, "labels or namespace:*"), Field(examples=["global"])]


class InTurn(Input):
    turn: _Short | None = Field(None, description="The handle of the current turn, if you were given one.")


class NewTurn(Input):
    message: Annotated[StrictStr, text(100_000, blank=True)] | None = Field(None, description="What the user wrote.")
    audience: Annotated[list[_Pattern], Field(max_length=256)] | None = Field(
        None, description="What those who will see the output may read. `[]` is the public."
    )
    session: _Short | None = Field(None, description="Names the conversation. Its earlier turn ends.")


class NewConsent(Input):
    turn: _Short
    classes: list[ClassName] = Field(default_factory=list, max_length=100)
    ids: _Names = Field(default_factory=list)
    variables: _Names = Field(default_factory=list, description="Only these values of the memories in `ids`.")
    need: _Short | None = Field(None, description="Words that the user said yes to. They cover one memory or value.")


class NewEscalation(InTurn):
    need: Annotated[StrictStr, text(1000)] = Field(description="What you need and why, for a person to read.")


class Approval(Input):
    ids: list[Id] = Field(min_length=1, max_length=20)
    variables: _Names = Field(default_factory=list, description="Only these values of those memories.")


class RecordInput(Input):
    """A record of another store."""

    id: StrictStr = Field("", max_length=500)
    content: _Long
    title: Annotated[StrictStr, Field(max_length=2000)] | None = None
    source: Annotated[StrictStr, Field(max_length=2000)] | None = None
    tags: _Names = Field(default_factory=list)
    labels: list[Label] = Field(default_factory=list, max_length=MAX_SCOPES)
    sensitivity: Sensitivity = Sensitivity.INTERNAL
    classes: list[ClassName] = Field(default_factory=list, max_length=20)
    guidance: _Short | None = None
    confidence: Annotated[StrictFloat, Field(ge=0, le=1)] | None = None
    derived_from: _Names = Field(default_factory=list)

    def record(self) -> Record:
        return Record(**dict(self), original=self)


_Records = Annotated[list[RecordInput], Field(max_length=_MAX_RECORDS)]


class GateRequest(InTurn):
    records: _Records


class CheckRequest(InTurn):
    draft: StrictStr = Field(max_length=MAX_DRAFT_CHARS, description="What you are about to say or send.")
    withheld: Annotated[_Records, _BoundedInAll, _BoundedBeside] = Field(
        default_factory=list, description="Other text that the draft must not give away."
    )


class FileInput(Input):
    source: Annotated[StrictStr, text(2000)]
    content: _Long = Field("", description="Markdown. Without it, the file is classed by its path alone.")


class ScanRequest(Input):
    files: Annotated[list[FileInput], Field(max_length=_MAX_RECORDS), _BoundedInAll]


class TurnView(View):
    turn: str
    expires_at: Moment


class EscalationView(View):
    id: str
    status: EscalationStatus


class EscalationResult(EscalationView):
    memories: list[MemoryView]


class EscalationNotice(View):
    """What a hook or a webhook is told. It is the same whether or not anything matches."""

    id: str
    user: str
    need: str
    created_at: Moment


class OpenEscalation(EscalationNotice):
    status: Literal["pending"] = "pending"
    matches: list[MemoryView]


class Escalations(View):
    escalations: list[OpenEscalation]


class Span(View):
    start: int
    end: int
    reason: Cause
    id: Omittable[str | None] = None


class Checked(View):
    verdict: Literal["allow", "block"]
    spans: Omittable[tuple[Span, ...]] = ()


class RecordView(View):
    id: str
    content: str
    title: Omittable[str | None] = None
    source: Omittable[str | None] = None
    tags: Omittable[tuple[str, ...]] = ()
    labels: Omittable[tuple[str, ...]] = ()


class Gated(View):
    records: list[RecordView]
    guidance: list[str]
    inform: Omittable[tuple[RecordView, ...]] = ()


class ScannedFile(View):
    source: str
    whole: bool
    lines: list[int]
    """The numbers of the sensitive lines. It is empty if the whole file is sensitive."""


class Scanned(View):
    files: list[ScannedFile]


class Explanation(View):
    subject: str
    sensitivity: Sensitivity
    causes: tuple[Withholding, ...]
    lines: list[int]
    """The first lines that match a rule by themselves."""
    agent_gets: str
    withheld_parts: Omittable[tuple[WithheldPart, ...]] = ()
    """The parts of a memory, or those that a stored copy of a file would have."""


OPEN_TURN = Operation(
    "open_turn", "POST /Warrant/turns", "Begin a turn, and end the session's last one.", TurnView, NewTurn, Retry.NEVER
)
CONSENT = Operation(
    "consent",
    "POST /Warrant/consents",
    "The user's explicit yes, from a person or relayed by a harness.",
    TurnView,
    NewConsent,
    Retry.NEVER,
    "trusted",
)
ESCALATE = Operation(
    "escalate",
    "POST /Warrant/escalations",
    "Ask a person for something that may be withheld.",
    EscalationView,
    NewEscalation,
    Retry.NEVER,
)
ESCALATIONS = Operation(
    "escalations",
    "GET /Warrant/escalations",
    "As a person, the escalations that wait, with the memories that match.",
    Escalations,
    caller="person",
)
ESCALATION = Operation(
    "escalation", "GET /Warrant/escalations/{id}", "What was approved, for the credential that asked.", EscalationResult
)
APPROVE = Operation(
    "approve",
    "POST /Warrant/escalations/{id}/approve",
    "As a person, give memories to the agent that asked.",
    EscalationView,
    Approval,
    Retry.SAFE,
    "person",
)
DENY = Operation(
    "deny",
    "POST /Warrant/escalations/{id}/deny",
    "As a person, turn an escalation down.",
    EscalationView,
    None,
    Retry.SAFE,
    "person",
)
CHECK = Operation(
    "check", "POST /Warrant/check", "Whether a draft gives away something that is withheld.", Checked, CheckRequest
)
GATE = Operation("gate", "POST /Warrant/gate", "The decision for records of another store.", Gated, GateRequest)
SCAN = Operation(
    "scan", "POST /Warrant/scan", "Which parts of the caller's files may never surface.", Scanned, ScanRequest
)
