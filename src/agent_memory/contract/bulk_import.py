"""The import of memories with their owners, times and links."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, StrictBool, StrictStr

from agent_memory.access.labels import is_flag_label
from agent_memory.access.principals import Subject
from agent_memory.contract.memory import ClassName, Content, Name, Remark, Scopes, Withholding
from agent_memory.contract.operation import Operation, Retry
from agent_memory.contract.subjects import SubjectId
from agent_memory.contract.validation import ConversationId, Distinct, Id, Input, SortedSet, Time, satisfying, text
from agent_memory.contract.view import Omittable, View
from agent_memory.contract.write import MAX_SUPERSEDES, Details
from agent_memory.domain.memory import FlagSource, ReviewCause, Role, Status
from agent_memory.errors import InvalidInput

MAX_IMPORT_ROWS = 100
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
    subject: SubjectId | None = Field(
        None, description="Gives the row to this subject of the application that runs as `ownerId`."
    )
    scopes: Scopes = Field(default_factory=list, description="Required, unless the row is a subject's.")
    status: Status
    supersedes: Annotated[list[Id], Field(max_length=MAX_SUPERSEDES), Distinct] = Field(default_factory=list)
    superseded_by: Id | None = Field(None, description="Not stored: it follows from the other rows' `supersedes`.")
    created_at: Time | None = None
    withdrawn_at: Time | None = None
    withdrawn_reason: Remark | None = None
    content_flag: ContentFlagInput | None = None
    hold: HoldInput | None = None
    needs_review: ReviewInput | None = None
    conversation: ConversationId | None = Field(
        None, description="Makes the row a message, whose speaker is its title."
    )
    role: Role = "user"
    guidance_approved: StrictBool = Field(
        True, description="False keeps the guidance from counting until a person approves it."
    )

    @property
    def of_subject(self) -> Subject | None:
        return None if self.subject is None else Subject(self.owner_id, self.subject)

    def checked(self) -> "ImportRow":
        if self.subject is None and not self.scopes:
            raise InvalidInput("scopes_required", "scopes is required.")
        if self.subject is not None and (self.scopes or self.hold or self.content_flag):
            raise InvalidInput("invalid_scopes", "A subject's row is private, and takes no scopes, hold or flag.")
        return self


class Import(Input):
    # Each row is parsed by itself, so that an error can name its index.
    rows: list[Annotated[Any, PlainValidator(lambda row: row, json_schema_input_type=ImportRow)]] = Field(
        min_length=1, max_length=MAX_IMPORT_ROWS
    )


class ImportResult(View):
    id: str
    result: Literal["created", "unchanged", "conflict"]
    withheld: Omittable[tuple[Withholding, ...]] = ()


class Imported(View):
    results: list[ImportResult]


IMPORT_ROWS = Operation(
    "import_rows",
    "POST /Memory/import",
    "As a super user, store up to 100 memories with their owners, times and links: all or none.",
    Imported,
    Import,
    Retry.NEVER,
    "administrator",
    max_body_mib=32,
)
