"""A memory as it is stored. The fields' names and defaults are the stored format: add fields, and change none."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import lru_cache
from typing import Annotated, Any, Literal

from agent_memory.access.labels import own_label
from agent_memory.domain.fields import Text, text_fields
from agent_memory.domain.metadata import Datum
from agent_memory.warrant.classification import PERSONAL, UNCHECKED, Classification
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.parts import Part, cut, joined
from agent_memory.warrant.record import Classed, Record

EvidenceKind = Literal["memory", "doc", "pr", "commit", "url", "text"]
ReviewCause = Literal["superseded", "withdrawn"]
FlagSource = Literal["pattern", "model"]
MemoryKind = Literal["note", "message"]
Role = Literal["user", "assistant"]
PART_SIGN = "#"
SYNCED = "synced"
"""The tag of a note that mirrors a file."""
Prose = tuple[str | None, str]


class Status(StrEnum):
    ACTIVE = "active"
    SUPERSEDED = "superseded"
    WITHDRAWN = "withdrawn"


@dataclass(frozen=True, slots=True)
class Evidence:
    kind: EvidenceKind
    ref: str
    note: str | None = None
    derived: bool = True

    @property
    def memory_id(self) -> str | None:
        return self.ref if self.kind == "memory" else None


@dataclass(frozen=True, slots=True)
class Stamp:
    """Who did something, with which sort of credential, and when."""

    by: str
    source: str
    at: int


@dataclass(frozen=True, slots=True)
class Review:
    """Why a memory has `needsReview`: a memory that it cites was superseded or withdrawn."""

    since: int
    cause: ReviewCause
    source_id: str
    replacement_id: str | None = None


@dataclass(frozen=True, slots=True)
class ContentFlag:
    """Marks a global memory that may contain a customer's details."""

    since: int
    source: FlagSource
    labels: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Hold:
    """Keeps a shared memory from other people's agents until a person has looked at it."""

    since: int
    reasons: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class AccessKey:
    """The fields that decide who reads a memory, and where. Many memories share a key, so a search decides per key."""

    owner: str
    labels: tuple[str, ...]
    sensitivity: Sensitivity
    classes: tuple[str, ...]
    flagged: bool
    withdrawn: bool
    guided: bool = False
    held: bool = False
    project: str | None = None
    has_parts: bool = False
    flows_to_its_owner: bool = False
    kind: MemoryKind = "note"

    def applies_in(self, project: str | None) -> bool:
        """Whether the memory belongs in a request from this project. A request from no project looks across all."""
        return project is None or self.project in (None, project)

    @property
    def shared_with(self) -> frozenset[str]:
        return frozenset(self.labels) - {own_label(self.owner)}


_shared_key = lru_cache(maxsize=1024)(AccessKey)


@dataclass(frozen=True, slots=True, repr=False)
class Memory:
    id: str
    owner_id: str
    title: Annotated[str | None, Text(scanned=True, indexed=True, embedded=True, shown_to_agents="always")]
    content: Annotated[str, Text(scanned=True, indexed=True, embedded=True, shown_to_agents="always", blank="")]
    scopes: tuple[str, ...]
    author: Stamp
    updated_at: int
    tags: Annotated[
        tuple[str, ...], Text(scanned=True, indexed=True, embedded=False, shown_to_agents="always", blank=())
    ] = ()
    evidence: Annotated[
        tuple[Evidence, ...], Text(scanned=True, indexed=False, embedded=False, shown_to_agents="always", blank=())
    ] = ()
    source: Annotated[str | None, Text(scanned=True, indexed=False, embedded=False, shown_to_agents="always")] = None
    valid_until: int | None = None
    supersedes: tuple[str, ...] = ()
    status: Status = Status.ACTIVE
    revision: int = 1
    superseded_by: str | None = None
    awaits_replacement: bool = False
    """Whether an import or an upgrade marked it superseded, while no link yet hides it by the usual rules."""
    reviews: tuple[Review, ...] = ()
    """The causes of `needsReview`, oldest first. A reader is shown the first whose source they may know of."""
    content_flag: ContentFlag | None = None
    classification: Classification = field(default_factory=Classification)
    last_editor: Stamp | None = None
    written_with: str | None = None
    """The credential behind the last edit, which may retry or withdraw it even if it may not read it."""
    confirmed: Stamp | None = None
    withdrawn_at: int | None = None
    withdrawn_reason: Annotated[
        str | None, Text(scanned=True, indexed=False, embedded=False, shown_to_agents="never", editable=False)
    ] = None
    guidance: Annotated[
        str | None, Text(scanned=True, indexed=True, embedded=False, shown_to_agents="once approved")
    ] = None
    guidance_approved: bool = False
    text_revision: int = 1
    """The revision that last changed the text."""
    auto_supersedes: tuple[str, ...] = ()
    """Those of `supersedes` that the judge chose."""
    scope_confirmed: Stamp | None = None
    flagged_through: int = 0
    """Revisions up to this one count as flagged: the customer check's model flagged their text, or never read it."""
    hold: Hold | None = None
    erased: bool = False
    accepted_replacements: tuple[str, ...] = ()
    """The ids of the newer memories that its owner, as a person, has accepted as its replacements."""
    has_proposals: bool = False
    """Whether a newer memory would replace this one, and the link waits for its owner's decision."""
    newly_withheld: bool = False
    """Whether it became sensitive by inheritance, and its owner has not yet confirmed or released it."""
    has_unnamed_sources: bool = False
    """Whether it inherited classes under edition 1 of the rules, which recorded only the first source of each."""
    project: str | None = None
    """The project in which it applies. With none, it applies in all."""
    parts: Annotated[
        tuple[Part, ...],
        Text(scanned=False, indexed=False, embedded=False, shown_to_agents="never", blank=(), editable=False),
    ] = ()
    """What is withheld of the content. `content` lacks it, so code that knows nothing of parts gives none away."""
    conversation: str | None = None
    """The conversation that it is a message of. Then `title` is the speaker's name, and `author.at` when they spoke."""
    role: Role | None = None
    metadata: Annotated[
        tuple[Datum, ...], Text(scanned=True, indexed=False, embedded=False, shown_to_agents="always", blank=())
    ] = ()

    @property
    def kind(self) -> MemoryKind:
        return "note" if self.conversation is None else "message"

    @property
    def key(self) -> AccessKey:
        sensitivity = self.classification.sensitivity
        is_sensitive = sensitivity is Sensitivity.SENSITIVE
        return _shared_key(
            self.owner_id,
            self.scopes,
            sensitivity,
            self.classification.classes if is_sensitive else (),
            flagged=self.content_flag is not None,
            withdrawn=self.status is Status.WITHDRAWN,
            guided=self.guidance_approved,
            held=self.hold is not None,
            project=self.project,
            has_parts=bool(self.parts),
            flows_to_its_owner=is_sensitive and self.classification.flows_to_its_owner,
            kind=self.kind,
        )

    @property
    def approved_guidance(self) -> str | None:
        return self.guidance if self.guidance_approved else None

    @property
    def awaits_approval(self) -> bool:
        return bool(self.guidance) and not self.guidance_approved

    @property
    def created_order(self) -> tuple[int, str]:
        return self.author.at, self.id

    @property
    def cites(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item.memory_id for item in self.evidence if item.memory_id)) if self.evidence else ()

    @property
    def links(self) -> tuple[str, ...]:
        """The ids of the memories that it cites or supersedes."""
        return self.cites + self.supersedes

    @property
    def derives_from(self) -> tuple[str, ...]:
        cited = (item.memory_id for item in self.evidence if item.memory_id and item.derived)
        return tuple(dict.fromkeys([*cited, *self.supersedes]))

    def pieces(self, names: Iterable[str]) -> tuple[str, ...]:
        """Each piece of text in these text fields."""
        found: list[str | None] = []
        for value in (getattr(self, name) for name in names):
            for item in value if isinstance(value, tuple) else [value]:
                if isinstance(item, Evidence):
                    found += item.ref, item.note
                elif isinstance(item, Datum):
                    found += item.pieces
                else:
                    found.append(item.words if isinstance(item, Part) else item)
        return tuple(filter(None, found))

    @property
    def prose(self) -> Prose:
        """The text that the vectors are made from: the title, and the other embedded fields."""
        return self.title, "\n\n".join(self.pieces(_EMBEDDED_BODY))

    @property
    def all_prose(self) -> tuple[Prose, ...]:
        return tuple(document.prose for document in self.documents)

    @property
    def heading(self) -> str:
        """The words that apply to every passage of the memory."""
        return " ".join([self.title or "", *self.tags])

    @property
    def text(self) -> tuple[object, ...]:
        """The values of the author's text fields. A release or a confirmation lasts until they change."""
        return tuple(self.whole_content if name == "content" else getattr(self, name) for name in EDITABLE)

    @property
    def wording(self) -> tuple[str, ...]:
        """Each piece of text in the memory."""
        return self.pieces(TEXT_FIELDS)

    @property
    def remarks(self) -> tuple[str, ...]:
        """The scanned text that a warrant `Record` has no field for, such as evidence and guidance."""
        return self.pieces(_REMARKS)

    @property
    def hidden_from_agents(self) -> tuple[str, ...]:
        """The names of the text fields that agents do not get, even when they get the memory."""
        return _NEVER_SHOWN if self.guidance_approved else _NOT_ALWAYS_SHOWN

    @property
    def shared_with(self) -> frozenset[str]:
        return self.key.shared_with

    def inherits(self, source: "Memory", classes: frozenset[str | None] | None = None) -> frozenset[str | None]:
        """What it takes on of a source's classes. Another owner's personal matter must not flow to its agents."""
        classes = source.classification.passed_on if classes is None else classes
        return classes | {None} if PERSONAL in classes and source.owner_id != self.owner_id else classes

    def carries(self, labels: Iterable[str]) -> bool:
        """Whether the memory has all these scopes. A replacement must, so that the older one's readers keep access."""
        return set(labels) <= set(self.scopes)

    def without_text(self, names: Iterable[str] | None = None) -> "Memory":
        """The memory with these text fields blank, or with all of them blank."""
        blanks: dict[str, Any] = {name: TEXT_FIELDS[name].blank for name in (TEXT_FIELDS if names is None else names)}
        return replace(self, **blanks)

    def is_expired(self, now: int) -> bool:
        return self.valid_until is not None and self.valid_until <= now

    def is_current(self, now: int) -> bool:
        return self.status is Status.ACTIVE and not self.is_expired(now)

    def accepting(self, newer_ids: Iterable[str]) -> "Memory":
        return replace(self, accepted_replacements=tuple(dict.fromkeys([*self.accepted_replacements, *newer_ids])))

    @property
    def whole_content(self) -> str:
        """The content as its authors wrote it, with every part in its place."""
        return joined(self.content, self.parts)[0] if self.parts else self.content

    def whole(self) -> "Memory":
        """The memory with its parts put back, and so as sensitive as they are."""
        if not self.parts:
            return self
        classification = self.of_parts(self.parts).classification
        return replace(self, content=self.whole_content, parts=(), classification=classification)

    def of_parts(self, parts: Sequence[Part]) -> "Memory":
        """Some of its parts as a memory of their own, whose key decides who reads them. It is never stored."""
        classed = self.classification
        detected = tuple(dict.fromkeys([*classed.detected, *(reason for part in parts for reason in part.reasons)]))
        return replace(
            self,
            content="\n\n".join(part.words for part in parts),
            parts=(),
            classification=replace(classed, detected=detected),
            evidence=(),
            guidance=None,
            guidance_approved=False,
        )

    def showing_all_but(self, names: Container[str]) -> "Memory":
        """The memory with its parts put back into its content, except the named ones. Its classes are unchanged."""
        if all(name in names for name in self.named_parts):
            return self
        whole, marks = joined(self.content, self.parts)
        content, parts = cut(whole, [mark for name, mark in zip(self.named_parts, marks, strict=True) if name in names])
        return replace(self, content=content, parts=parts)

    @property
    def named_parts(self) -> dict[str, Part]:
        """The parts, by the names that consents and the audit log use. A name holds for one revision."""
        return {f"{PART_SIGN}{number}": part for number, part in enumerate(self.parts, start=1)}

    @property
    def documents(self) -> tuple["Memory", ...]:
        """What is indexed, each under its own key: the memory without its parts, its personal parts, and the others."""
        if not self.parts:
            return (self,)
        groups = ([each for each in self.parts if each.is_personal is personal] for personal in (True, False))
        return self, *(self.of_parts(group) for group in groups if group)

    @property
    def awaits_the_model(self) -> bool:
        return UNCHECKED in self.classification.detected or any(UNCHECKED in each.reasons for each in self.parts)

    def classed(self) -> Classed:
        return Classed(
            Record(self.id, self.content, self.title, self.source, self.tags, self.scopes), self.classification
        )


TEXT_FIELDS = text_fields(Memory)
EDITABLE = tuple(name for name, text in TEXT_FIELDS.items() if text.editable)
INDEXED = tuple(name for name, text in TEXT_FIELDS.items() if text.indexed)
UNTAGGED = tuple(name for name in TEXT_FIELDS if name != "tags")
_EMBEDDED_BODY = tuple(name for name, text in TEXT_FIELDS.items() if text.embedded and name != "title")
_REMARKS = tuple(
    name for name, text in TEXT_FIELDS.items() if text.scanned and name not in ("title", "content", "tags", "source")
)
_NEVER_SHOWN = tuple(name for name, text in TEXT_FIELDS.items() if text.shown_to_agents == "never")
_NOT_ALWAYS_SHOWN = tuple(name for name, text in TEXT_FIELDS.items() if text.shown_to_agents != "always")
