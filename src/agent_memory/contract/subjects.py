"""The operations on an application's subjects, with their requests and replies."""

from typing import Annotated

from pydantic import Field, StrictStr

from agent_memory.access.subjects import ID_FORM, check_subject_id, is_subject_id
from agent_memory.contract.memory import MemoryView, Name
from agent_memory.contract.operation import Operation, Retry
from agent_memory.contract.validation import Input, satisfying, storable
from agent_memory.contract.view import Moment, Omittable, View

ENCODED = "UTF-8''"
"""How `Memory-Subject` begins if the id in it is percent-encoded."""

SubjectId = Annotated[StrictStr, satisfying(is_subject_id, ID_FORM)]


class OfUser(Input):
    user: Name | None = Field(None, description="For an administrator: the user that the application runs as.")


class SubjectsQuery(OfUser):
    prefix: SubjectId | None = Field(None, description="Only ids that begin with this.")
    limit: int = Field(100, ge=1, le=1000, description="100 unless given.")
    after: Annotated[StrictStr, satisfying(storable, "the `next` of the page before")] | None = Field(
        None, description="The `next` of the page before."
    )


class SubjectView(View):
    id: str
    user: str
    memory_count: int
    last_written_at: Moment | None


class SubjectList(View):
    subjects: list[SubjectView]
    next: Omittable[str | None] = None


class Said(View):
    at: Moment
    text: str


class SubjectExport(View):
    """All that is stored of a subject, with withheld and withdrawn text."""

    id: str
    memories: list[MemoryView]
    revisions: list[MemoryView]
    pins: list[str]
    turns: list[Said]
    escalations: list[Said]


class ErasedSubject(View):
    id: str
    erased: int


SUBJECTS = Operation(
    "subjects",
    "GET /Subjects",
    "List an application's subjects, by id.",
    SubjectList,
    SubjectsQuery,
    caller="application",
)
EXPORT_SUBJECT = Operation(
    "export_subject",
    "GET /Subjects/{id}/export",
    "All that is stored of a subject. It holds secrets, and is not for a model.",
    SubjectExport,
    OfUser,
    caller="application",
    check_id=check_subject_id,
)
ERASE_SUBJECT = Operation(
    "erase_subject",
    "DELETE /Subjects/{id}",
    "Erase all that is stored of a subject, for good.",
    ErasedSubject,
    OfUser,
    Retry.SAFE,
    "application",
    check_id=check_subject_id,
)
