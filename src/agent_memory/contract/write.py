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
    OneMemory,
    Project,
    Remark,
    ReviewView,
    Rival,
    Scopes,
    Tags,
    Title,
    WithheldPart,
    Withholding,
)
from agent_memory.contract.metadata import Metadata
from agent_memory.contract.operation import Caller, Operation, Retry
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
    project: Project | None = Field(
        None, description="The project that it is about: the current one unless given. Null for what holds in all."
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
    metadata: Metadata = Field(default_factory=dict, description="A few named values to filter by. It is flat.")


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


class NewMemory(Draft):
    """A new memory that is stored only if it is not there already."""

    new_id: Id | None = Field(None, description="The id that it gets if it is new. With one, a retry is always safe.")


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
    """The reply to a write over HTTP."""

    id: str
    revision: int
    candidates: list[Candidate]
    content_flag: ContentFlagView | None
    withheld: Omittable[tuple[Withholding, ...]] = ()
    withheld_parts: Omittable[tuple[WithheldPart, ...]] = ()
    hold: Omittable[HoldView | None] = None
    pending_supersedes: Omittable[tuple[str, ...]] = ()
    restored: Omittable[tuple[str, ...]] = ()
    rivals: Omittable[tuple[Rival, ...]] = ()
    guidance_approved: Omittable[bool | None] = None


class Saved(Receipt):
    """That reply, and whether the memory is new. After a `PUT`, only the status code tells that."""

    created: bool = False


class Written(Saved):
    """The reply to `remember` and `revise`, over MCP and in the same process."""

    created: bool
    scopes: list[str]
    project: str | None
    status: Status
    needs_review: ReviewView | None
    quarantine_note: Omittable[str | None] = None


class Released(View):
    released: list[str]


class Waiting(View):
    """Those of a person's own memories that wait for their decision because of what happened to another."""

    replaced: list[MemoryView]
    withheld: list[MemoryView]


def _change(name: str, summary: str, caller: Caller = "person") -> Operation[OneMemory]:
    """An operation that changes one memory, at `POST /Memory/{id}/<name>`."""
    route = f"POST /Memory/{{id}}/{name.replace('_', '-')}"
    return Operation(name, route, summary, OneMemory, None, Retry.AT_A_REVISION, caller, takes_revision=True)


PUT = Operation(
    "put",
    "PUT /Memory/{id}",
    "Create a memory, or with `If-Match` revise it.",
    Written,
    Draft,
    Retry.SAFE,
    takes_revision=True,
    headers=("If-None-Match", "Memory-Scope"),
)
REMEMBER = Operation(
    "remember",
    "POST /Memory",
    "Create a memory, unless you have a current one with the same fields.",
    Written,
    NewMemory,
    Retry.SAFE,
    headers=("Memory-Scope",),
)
RECEIPTS: dict[Operation[View], type[Receipt]] = {PUT: Receipt, REMEMBER: Saved}
"""The operations that answer over HTTP with a part of their reply, and with 201 if the memory is new."""
WITHDRAW = Operation(
    "withdraw",
    "DELETE /Memory/{id}",
    "Withdraw a memory. Its owner can still read it.",
    OneMemory,
    Withdrawal,
    Retry.SAFE,
    takes_revision=True,
)
SUPERSEDE = Operation(
    "supersede",
    "POST /Memory/{id}/supersedes",
    "Make this memory the replacement of others.",
    OneMemory,
    Links,
    Retry.AT_A_REVISION,
    takes_revision=True,
)
CANDIDATES = Operation(
    "candidates", "GET /Memory/{id}/candidates", "The older memories that this one may replace.", Candidates
)
INBOX = Operation(
    "inbox",
    "GET /Memory/inbox",
    "As a person, one's memories that another would replace, and those that a source has made sensitive.",
    Waiting,
    caller="person",
)
RELEASE_ALL = Operation(
    "release_all",
    "POST /Memory/release",
    "As a person, let agents have several withheld memories: all or none.",
    Released,
    Release,
    Retry.NEVER,
    "person",
)
CONFIRM = _change("confirm", "Say that a memory still holds, which clears `needsReview`.", "any")
CONFIRM_SCOPE = _change("confirm_scope", "As a reviewer, say that a flagged memory may stay where it is.", "any")
ERASE = _change(
    "erase",
    "As a person or for a subject, withdraw a memory and remove its text, history and vectors for good.",
    "owner",
)
RESTORE = _change("restore", "As a person, cut the links that supersede one's memory, or that propose to.")
ACCEPT_REPLACEMENT = _change(
    "accept_replacement",
    "As a person, let a newer memory hide one's own, though some of its readers cannot be given the newer.",
)
RELEASE = _change(
    "release", "As a person, let agents have a withheld memory until its text changes. As a reviewer, lift a hold."
)
APPROVE_GUIDANCE = _change("approve_guidance", "As a person, let guidance that an agent wrote count.")
