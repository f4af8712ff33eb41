"""A memory as a caller gets it, and the types of its fields as a caller sends them."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from operator import not_
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, PlainValidator, StrictStr

from agent_memory.access.labels import MAX_SCOPES, is_name
from agent_memory.common.times import format_time, parse_time
from agent_memory.contract.validation import Label, SortedSet, is_id, satisfying, text
from agent_memory.contract.view import Moment, Omittable, View
from agent_memory.domain.memory import EvidenceKind, FlagSource, MemoryKind, ReviewCause, Role, Status
from agent_memory.domain.metadata import Value
from agent_memory.domain.projects import PROJECT_FORM, is_project
from agent_memory.warrant.classification import CLASS_NAME, Classification, Reason
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.parts import Marked, cut

Title = Annotated[StrictStr, text(lambda limits: limits.title_chars)]
Content = Annotated[StrictStr, text(lambda limits: limits.content_chars)]
Tags = Annotated[list[Annotated[StrictStr, text(64)]], Field(max_length=20), SortedSet]
Scopes = Annotated[list[Label], Field(min_length=1, max_length=MAX_SCOPES), SortedSet]
Remark = Annotated[StrictStr, text(500, blank=True)]
Name = Annotated[StrictStr, satisfying(is_name, "at most 122 characters, with no white space, ':' or '*'")]
Project = Annotated[StrictStr, satisfying(is_project, PROJECT_FORM)]
ClassName = Annotated[StrictStr, satisfying(re.compile(CLASS_NAME).fullmatch, "names of a-z, 0-9, '-' and '_'")]


def cursor_at(moment: datetime, its_id: str) -> str:
    return f"{format_time(moment)},{its_id}"


def _cursor(value: Any) -> tuple[int, str]:
    moment, _, memory_id = str(value).rpartition(",")
    try:
        if is_id(memory_id):
            return parse_time(moment), memory_id
    except ValueError:
        pass
    raise ValueError("expected the time and the id of the last one seen, with a comma between")


Cursor = Annotated[tuple[int, str], PlainValidator(_cursor, json_schema_input_type=str)]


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


class WithheldPart(View):
    """Lines of a memory's content that agents are not given, counted from 1."""

    first_line: int
    last_line: int
    causes: tuple[Withholding, ...]

    @property
    def indexes(self) -> range:
        """Its lines, counted from 0."""
        return range(self.first_line - 1, self.last_line)


def classed_by(causes: Iterable[Withholding]) -> Classification:
    """The classification that these causes amount to, which tells what kind of thing is withheld."""
    return Classification(detected=tuple(Reason(each.class_name, each.rule) for each in causes))


def lines_named(parts: Sequence[WithheldPart]) -> str:
    """The lines of some parts, in words: `line 3`, or `lines 3, 7-8`."""
    spans = ("-".join(map(str, sorted({each.first_line, each.last_line}))) for each in parts)
    return f"{'line' if sum(len(each.indexes) for each in parts) == 1 else 'lines'} {', '.join(spans)}"


class Rival(View):
    """A current memory that already supersedes one which the caller has just superseded."""

    id: str
    owner_id: str
    replaces: str


class MemoryView(View):
    """A memory as one caller may see it."""

    id: str
    kind: MemoryKind = "note"
    title: str | None
    content: str
    conversation: Omittable[str | None] = None
    role: Omittable[Role | None] = None
    speaker: Omittable[str | None] = None
    """The `name` that a message was sent with, or else its role."""
    at: Omittable[Moment | None] = None
    tags: list[str]
    metadata: dict[str, Value] = Field(default_factory=dict, exclude_if=not_)
    scopes: list[str]
    project: str | None = None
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
    withheld_parts: Omittable[tuple[WithheldPart, ...]] = ()
    """For a person, the lines of `content` that agents get the memory without."""
    parts_given: tuple[str, ...] = Field((), exclude=True, repr=False)
    """For the audit log, the names of the parts in a gated caller's `content`."""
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
    relevance: Omittable[float | None] = None
    excerpt: Omittable[str | None] = None
    section: Omittable[str | None] = None
    annotations: Omittable[dict[str, JsonValue] | None] = None

    @property
    def is_a_credential(self) -> bool:
        """Whether the whole memory is withheld as a credential."""
        return classed_by(self.withheld).is_a_credential

    @property
    def content_without_parts(self) -> str:
        return cut(self.content, [Marked(each.indexes, ()) for each in self.withheld_parts])[0]


class OneMemory(View):
    memory: MemoryView
