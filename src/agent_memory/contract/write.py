"""The operations that create and change memories, with their requests and replies."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool, StrictInt, StrictStr

from agent_memory.contract.memory import (
    ClassName,
    Content,
    ContentFlagView,
    HoldView,
    MemoryView,
    Name,
    Remark,
    ReviewView,
    Rival,
    Scopes,
    Tags,
    Title,
    Withholding,
)
from agent_memory.contract.validation import Distinct, Id, Input, Label, SortedSet, Time, text
from agent_memory.contract.view import Omittable, View
from agent_memory.domain.memory import Evidence, EvidenceKind, Status
from agent_memory.errors import InvalidInput
from agent_memory.warrant.decision import Sensitivity

MAX_SUPERSEDES = 100
MAX_RELEASED = 1000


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


class Erasure(Input):
    """Every filter that is given must match."""

    ids: list[Id] = Field(default_factory=list)
    scopes: list[Label] = Field(default_factory=list)
    owner: Name | None = None

    def require_a_filter(self) -> None:
        if not (self.ids or self.scopes or self.owner):
            raise InvalidInput("filter_required", "Name the memories, a scope or an owner to erase.")


Relation = Literal["supersedes", "refines", "unrelated"]


class Candidate(View):
    """An earlier memory that a write may repeat or replace."""

    id: str
    title: str | None
    similarity: float
    verdict: Omittable[Relation | None] = None
    applied: Omittable[Literal[True] | None] = None


class Candidates(View):
    candidates: list[Candidate]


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


class Released(View):
    released: list[str]


class Waiting(View):
    """Those of a person's own memories that wait for their decision because of what happened to another."""

    replaced: list[MemoryView]
    withheld: list[MemoryView]
