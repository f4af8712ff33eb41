"""What callers get back: Python objects with snake_case names, which serialize to the camelCase wire form."""

from datetime import datetime
from operator import not_
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, PlainSerializer
from pydantic.alias_generators import to_camel

from agent_memory.access.principals import Kind
from agent_memory.memories.record import EvidenceKind, FlagSource, ReviewCause, Status
from agent_memory.times import format_time
from agent_memory.warrant.decision import Sensitivity

_T = TypeVar("_T")

Moment = Annotated[datetime, PlainSerializer(format_time, str, when_used="json")]
Omittable = Annotated[_T, Field(exclude_if=lambda value: value is None or value == ())]
"""Left out of the JSON when it is empty."""

Relation = Literal["supersedes", "refines", "unrelated"]
EventKind = Literal["created", "revised", "superseded", "withdrawn", "restored", "flagged"]


class View(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        val_temporal_unit="milliseconds",
    )


class EvidenceView(View):
    kind: EvidenceKind
    ref: str
    note: Omittable[str | None] = None
    derived: bool = Field(True, exclude_if=bool)


class Author(View):
    principal_id: str
    source: str
    authored_at: Moment


class Editor(View):
    principal_id: str
    source: str
    revised_at: Moment


class Confirmation(View):
    by: str
    at: Moment


class ReviewView(View):
    since: Moment
    cause: ReviewCause
    source_id: str
    replacement_id: Omittable[str | None] = None


class ContentFlagView(View):
    kind: Literal["possible-customer-detail"] = "possible-customer-detail"
    since: Moment
    source: FlagSource
    labels: Omittable[tuple[str, ...]] = ()


class HoldView(View):
    since: Moment
    reasons: tuple[str, ...]


class Withholding(View):
    """Why agents are not given a memory."""

    class_name: str | None = Field(validation_alias="class", serialization_alias="class")
    rule: str
    source_id: Omittable[str | None] = None


class Rival(View):
    """A current memory that already supersedes one which the caller has just superseded."""

    id: str
    owner_id: str
    replaces: str


class MemoryView(View):
    """A memory as one caller may see it."""

    id: str
    title: str | None
    content: str
    tags: list[str]
    scopes: list[str]
    owner_id: str
    status: Status
    revision: int
    evidence: list[EvidenceView]
    evidence_memory_ids: list[str]
    supersedes: list[str]
    auto_supersedes: list[str]
    superseded_by: str | None
    needs_review: ReviewView | None
    confirmed: Confirmation | None
    content_flag: ContentFlagView | None
    scope_confirmed: Confirmation | None
    author: Author
    last_editor: Editor | None
    valid_until: Moment | None
    withdrawn_at: Moment | None
    withdrawn_reason: str | None
    created_at: Moment
    updated_at: Moment
    sensitivity: Sensitivity
    classes: list[str]
    source: str | None
    guidance: str | None
    guidance_approved: Omittable[bool | None] = None
    withheld: Omittable[tuple[Withholding, ...]] = ()
    hold: Omittable[HoldView | None] = None
    erased: bool = Field(False, exclude_if=not_)
    pending_supersedes: Omittable[tuple[str, ...]] = ()
    """Those of `supersedes` that stay active until their owners accept the link."""
    proposed_replacements: Annotated[tuple[str, ...] | None, Field(exclude_if=lambda ids: ids is None)] = None
    """For its owner, the memories that wait to replace it. It is empty if the owner may read none of them."""
    restored: Omittable[tuple[str, ...]] = ()
    """In the reply to a change, the superseded memories that it brought back."""
    rivals: Omittable[tuple[Rival, ...]] = ()
    score: Omittable[float | None] = None
    section: Omittable[str | None] = None
    annotations: Omittable[dict[str, JsonValue] | None] = None


class Candidate(View):
    """An earlier memory that a write may repeat or replace."""

    id: str
    title: str | None
    similarity: float
    verdict: Omittable[Relation | None] = None
    applied: Omittable[Literal[True] | None] = None


class Receipt(View):
    """The reply to a `PUT`."""

    id: str
    revision: int
    candidates: list[Candidate]
    content_flag: ContentFlagView | None
    withheld: Omittable[tuple[Withholding, ...]] = ()
    hold: Omittable[HoldView | None] = None
    pending_supersedes: Omittable[tuple[str, ...]] = ()
    restored: Omittable[tuple[str, ...]] = ()
    rivals: Omittable[tuple[Rival, ...]] = ()
    guidance_approved: Omittable[bool | None] = None


class Written(Receipt):
    """The reply to `remember` and `revise`."""

    created: bool
    scopes: list[str]
    status: Status
    needs_review: ReviewView | None
    quarantine_note: Omittable[str | None] = None


class OneMemory(View):
    memory: MemoryView


class Released(View):
    released: list[str]


class Waiting(View):
    """Those of a person's own memories that wait for their decision because of what happened to another."""

    replaced: list[MemoryView]
    withheld: list[MemoryView]


class History(View):
    revisions: list[MemoryView]


class Watched(View):
    watched: list[str]
    expires_at: Moment


class Event(View):
    id: str
    kind: EventKind
    revision: int
    event_id: Omittable[str | None] = None


class Events(View):
    events: list[Event]
    cursor: str


class Informed(View):
    """Text that a harness may let its model know, and must not let it say."""

    id: str
    revision: int
    title: str | None
    content: str


class _Found(View):
    memories: list[MemoryView]
    guidance: Omittable[tuple[str, ...]] = ()
    inform: Omittable[tuple[Informed, ...]] = ()


class Memories(_Found):
    include_withdrawn: Omittable[Literal[True] | None] = None


class Recalled(list[MemoryView]):
    """The hits, with what stands in for those that are withheld."""

    def __init__(self, found: Memories) -> None:
        super().__init__(found.memories)
        self.guidance: tuple[str, ...] = found.guidance
        self.inform: tuple[Informed, ...] = found.inform


class Candidates(View):
    candidates: list[Candidate]


class Bootstrap(_Found):
    budget: int
    used: int


class Pin(View):
    pinned: bool
    memory_id: str
    memory: Omittable[MemoryView | None] = None


class ImportResult(View):
    id: str
    result: Literal["created", "unchanged", "conflict"]
    withheld: Omittable[tuple[Withholding, ...]] = ()


class Imported(View):
    results: list[ImportResult]


class Upserted(View):
    message: str
    upserted_hashes: list[str] = Field(serialization_alias="upserted_hashes")
    ignored_patterns: Omittable[int | None] = None


class Identity(View):
    id: str
    kind: Kind
    read: list[str]
    write: list[str]


class Health(View):
    status: Literal["ok"] = "ok"
    embedder: Literal["ok", "down"]
