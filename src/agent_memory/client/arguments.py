"""The optional arguments that several calls share."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypedDict, cast
from uuid import UUID

from pydantic.alias_generators import to_camel

from agent_memory.access.subjects import check_subject_id
from agent_memory.contract.memory import EvidenceView
from agent_memory.domain.metadata import Value
from agent_memory.errors import InvalidInput

SubjectId = str | int | UUID


class _Details(TypedDict, total=False):
    tags: Sequence[str]
    scopes: Sequence[str]
    visibility: Literal["private", "shared"]
    evidence: Sequence[Mapping[str, Any] | EvidenceView]
    project: str | None
    valid_until: date | str | None
    sensitivity: Literal["public", "internal", "sensitive"]
    classes: Sequence[str]
    source: str | None
    guidance: str | None
    metadata: Mapping[str, Value]


class NewFields(_Details, total=False):
    supersedes: Sequence[str]


class Changes(_Details, total=False):
    title: str
    content: str


class Placement(TypedDict, total=False):
    scopes: Sequence[str]
    project: str | None
    metadata: Mapping[str, Value]


class Narrowing(TypedDict, total=False):
    tag: Sequence[str]
    tags: Sequence[str]
    scope: Sequence[str]
    scopes: Sequence[str]
    all_projects: bool
    since: date | str
    until: date | str
    meta: Mapping[str, Value | Sequence[Value] | Mapping[str, Value]]


class ContextFilters(Narrowing, total=False):
    except_conversation: str


class Filters(ContextFilters, total=False):
    include_superseded: bool
    include_expired: bool
    include_withdrawn: bool
    flagged: bool
    withheld: bool
    watch: bool
    kind: Literal["note", "message"]


class Search(Filters, total=False):
    limit: int
    relevant: bool
    order: Literal["created"]
    after: str


class LogFilters(TypedDict, total=False):
    scope: str
    user: str
    memory: str
    verdict: str
    since: date | str
    until: date | str


class LogPage(LogFilters, total=False):
    limit: int
    before: str


def known(form: type, filters: Mapping[str, object]) -> dict[str, object]:
    """Refuse a misspelt filter before it is sent, naming the right ones as Python spells them."""
    if not filters.keys() <= form.__annotations__.keys():
        raise InvalidInput("unsupported_fields", f"Only these filters may be given: {', '.join(form.__annotations__)}.")
    return {to_camel(name): value for name, value in filters.items()}


def subject_text(subject_id: SubjectId) -> str:
    """A subject's id as text. Other types are refused, or all users whose id is `None` would share one memory."""
    is_numeric = isinstance(subject_id, int | UUID) and not isinstance(subject_id, bool)
    return check_subject_id(str(subject_id) if is_numeric else cast(str, subject_id))


def camel(value: Any) -> Any:
    """A value with the keys of every mapping in it as REST spells them. Those of metadata are the caller's own."""
    if isinstance(value, Mapping):
        return {to_camel(name): each if name == "metadata" else camel(each) for name, each in value.items()}
    if isinstance(value, EvidenceView):
        return value.model_dump()
    return [camel(each) for each in value] if isinstance(value, list | tuple) else value
