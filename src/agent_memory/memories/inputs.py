"""What callers may send. REST, MCP, the CLI and the Python API are all checked against these models."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, StrictBool, StrictInt, StrictStr

from agent_memory.access.grants import is_grant_id
from agent_memory.access.labels import MAX_SCOPES, is_flag_label, is_name
from agent_memory.errors import InvalidInput
from agent_memory.memories.record import Evidence, EvidenceKind, FlagSource, Memory, ReviewCause, Status
from agent_memory.memories.validation import (
    Distinct,
    Id,
    Input,
    Label,
    SortedSet,
    Time,
    is_id,
    satisfying,
    text,
)
from agent_memory.times import format_time, parse_time
from agent_memory.warrant.classification import CLASS_NAME
from agent_memory.warrant.decision import Sensitivity

MAX_SUPERSEDES = 100
MAX_IMPORT_ROWS = 100
MAX_RELEASED = 1000

Title = Annotated[StrictStr, text(lambda limits: limits.title_chars)]
Content = Annotated[StrictStr, text(lambda limits: limits.content_chars)]
Tags = Annotated[list[Annotated[StrictStr, text(64)]], Field(max_length=20), SortedSet]
Scopes = Annotated[list[Label], Field(min_length=1, max_length=MAX_SCOPES), SortedSet]
Remark = Annotated[StrictStr, text(500, blank=True)]
QueryText = Annotated[StrictStr, text(1000, blank=True)]
Name = Annotated[StrictStr, satisfying(is_name, "at most 122 characters, with no white space, ':' or '*'")]
ClassName = Annotated[StrictStr, satisfying(re.compile(CLASS_NAME).fullmatch, "names of a-z, 0-9, '-' and '_'")]


class EvidenceInput(Input):
    kind: EvidenceKind
    ref: Annotated[StrictStr, text(500)]
    note: Remark | None = None
    derived: StrictBool = Field(True, description="False for a mere link, which passes on no sensitivity.")

    def stored(self) -> Evidence:
        return Evidence(self.kind, self.ref, self.note or None, self.derived)


class Details(Input):
    """The optional fields that a write and an import row have in common."""

    tags: Tags = Field(default_factory=list)
    evidence: list[EvidenceInput] = Field(
        default_factory=list, max_length=20, description="What it rests on. Kind `memory` cites a memory by id."
    )
    valid_until: Time | None = Field(None, description="After this, it is left out of search.")
    sensitivity: Sensitivity = Field(Sensitivity.INTERNAL, description="Agents are not given `sensitive` memories.")
    classes: Annotated[list[ClassName], Field(max_length=20), SortedSet] = Field(
        default_factory=list, description="Never-surface classes. Any class makes the memory sensitive."
    )
    source: Annotated[StrictStr, text(2000)] | None = Field(None, description="The path or URI that it came from.")
    guidance: Remark | None = Field(
        None, description="Given to agents in its place when it is withheld, once a person has approved it."
    )


class Draft(Details):
    """A new memory, which needs a title and content, or the fields that a revision changes."""

    title: Title = Field(default_factory=str)
    content: Content = Field(default_factory=str)
    scopes: Scopes = Field(default_factory=list, description="Who may read it: `global`, `team:web`, `customer:acme`.")
    visibility: Literal["private", "shared"] = Field(
        "private", description="Short for the scope `user:<you>`, which is the default, or `global`. `scopes` wins."
    )
    supersedes: Annotated[list[Id], Field(max_length=10), Distinct] = Field(
        default_factory=list, description="Ids of the memories that this one replaces."
    )

    def has(self, field: str) -> bool:
        return field in self.model_fields_set


class Withdrawal(Input):
    reason: Remark = ""


class Links(Input):
    ids: Annotated[list[Id], Field(min_length=1, max_length=MAX_SUPERSEDES), Distinct]
    revisions: dict[Id, StrictInt] = Field(default_factory=dict, max_length=MAX_SUPERSEDES)


class Release(Input):
    ids: Annotated[list[Id], Field(min_length=1, max_length=MAX_RELEASED), Distinct]
    revisions: dict[Id, StrictInt] = Field(
        default_factory=dict, max_length=MAX_RELEASED, description="By id, the revision that you read."
    )


class Watch(Input):
    ids: Annotated[list[Id], Field(min_length=1, max_length=100), Distinct]
    ttl_seconds: StrictInt = Field(3600, ge=1, le=86_400, description="An hour unless given.")


class FeedQuery(Input):
    after: StrictStr | None = Field(None, description="An event's id, or a cursor. Without one, the feed starts now.")


class HistoryQuery(Input):
    limit: int = Field(50, ge=1, le=200, description="50 unless given.")
    before: int | None = Field(None, ge=1, lt=1 << 31, description="Only revisions below this one.")


class Erasure(Input):
    """Every filter that is given must match."""

    ids: list[Id] = Field(default_factory=list)
    scopes: list[Label] = Field(default_factory=list)
    owner: Name | None = None

    def require_a_filter(self) -> None:
        if not (self.ids or self.scopes or self.owner):
            raise InvalidInput("filter_required", "Name the memories, a scope or an owner to erase.")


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


class Filters(Input):
    """What narrows both a search and a bootstrap."""

    plurals = {"tags": "tag", "scopes": "scope"}  # noqa: RUF012

    tag: Tags = Field(default_factory=list, description="Every one must match.")
    scope: list[Label] = Field(default_factory=list, max_length=64, description="Any one may match.")

    def admit(self, memory: Memory) -> bool:
        return set(self.tag) <= set(memory.tags) and not (self.scope and set(self.scope).isdisjoint(memory.scopes))


class Query(Filters):
    q: QueryText = Field("", description="Plain words. Without them, the last updated come first.")
    limit: int = Field(10, ge=1, le=50, description="10 unless given.")
    include_superseded: bool = False
    include_expired: bool = False
    flagged: bool = Field(False, description="Only memories that wait for review.")
    watch: bool = Field(False, description="Watch the hits for an hour.")
    withheld: bool = Field(False, description="Only sensitive memories. For a person, or in a turn.")
    include_withdrawn: bool = Field(False, description="For a super user, as a person.")
    order: Literal["created"] | None = Field(None, description="Oldest first. Not with `q`.")
    after: Cursor | None = Field(None, description="`<createdAt>,<id>`, with `order=created`.")


class BootstrapQuery(Filters):
    q: QueryText = ""
    budget: int = Field(8000, ge=1, le=100_000, description="Characters of title and content; 8,000 unless given.")
    watch: bool = Field(False, description="Watch the entries for an hour.")


_FlagLabel = Annotated[StrictStr, satisfying(is_flag_label, "names of 1 to 128 characters")]


class ContentFlagInput(Input):
    kind: Literal["possible-customer-detail"] = "possible-customer-detail"
    since: Time
    source: FlagSource = "pattern"
    labels: Annotated[list[_FlagLabel], Field(max_length=256), SortedSet] | None = None


class HoldInput(Input):
    since: Time
    reasons: Annotated[list[ClassName], Field(min_length=1, max_length=20), SortedSet]


class ReviewInput(Input):
    since: Time
    cause: ReviewCause
    source_id: Id
    replacement_id: Id | None = None


class ImportRow(Details):
    id: Id
    owner_id: Name
    title: Annotated[StrictStr, text(lambda limits: limits.title_chars, blank=True)] | None = None
    content: Content
    scopes: Scopes
    status: Status
    supersedes: Annotated[list[Id], Field(max_length=MAX_SUPERSEDES), Distinct] = Field(default_factory=list)
    superseded_by: Id | None = Field(None, description="Not stored: it follows from the other rows' `supersedes`.")
    created_at: Time | None = None
    withdrawn_at: Time | None = None
    withdrawn_reason: Remark | None = None
    content_flag: ContentFlagInput | None = None
    hold: HoldInput | None = None
    needs_review: ReviewInput | None = None
    guidance_approved: StrictBool = Field(
        True, description="False keeps the guidance from counting until a person approves it."
    )


class Import(Input):
    # Each row is parsed by itself, so that an error can name its index.
    rows: list[Annotated[Any, PlainValidator(lambda row: row, json_schema_input_type=ImportRow)]] = Field(
        min_length=1, max_length=MAX_IMPORT_ROWS
    )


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
