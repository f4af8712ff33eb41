"""Turns what mem0's `get_all` returns into rows to import."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import Field, JsonValue, StrictStr

from agent_memory.access.labels import own_label
from agent_memory.access.principals import Subject
from agent_memory.access.subjects import check_subject_id
from agent_memory.common.times import DAY, iso, parse_time
from agent_memory.contract.validation import Time
from agent_memory.service.consent.explanation import by_the_rules
from agent_memory.transfer.json_input import ForeignRow, Optional, Row, errors_at, invalid, is_shareable, validated
from agent_memory.transfer.mem0.metadata import Entries, as_evidence, as_text, flat, within
from agent_memory.transfer.mem0.pages import Pages
from agent_memory.transfer.output import id_from
from agent_memory.transfer.parts import EVIDENCE_CHARS, MOST_EVIDENCE, in_parts, restricted
from agent_memory.transfer.pipeline import Plan
from agent_memory.warrant.adapters.metadata import described, field_name
from agent_memory.warrant.policy import Policy

_CONTEXT = {"agent_id", "run_id", "actor_id", "role", "attributed_to"}
_LAST_DAY = parse_time("9999-12-31")


class _Memory(ForeignRow):
    id: str = Field(min_length=1)
    memory: StrictStr
    metadata: dict[str, JsonValue] | None = None
    categories: list[str] | None = None
    created_at: Optional[Time] = None
    expiration_date: Optional[Time] = None
    user_id: Optional[str] = None
    agent_id: Optional[str] = None
    run_id: Optional[str] = None
    actor_id: Optional[str] = None
    role: Optional[str] = None
    attributed_to: Optional[str] = None

    @property
    def holder(self) -> str:
        return self.user_id or self.agent_id or ""

    @property
    def entries(self) -> Entries:
        """Its metadata, after the fields that say who wrote it."""
        return self.model_dump(include=_CONTEXT, exclude_none=True) | (self.metadata or {})

    @property
    def is_private(self) -> bool:
        entries = (self.metadata or {}).items()
        return not all(is_shareable(value) for key, value in entries if field_name(key) == "visibility")


def fill(
    plan: Plan,
    paths: Sequence[Path],
    owners: dict[str, str] | None,
    importer: Callable[[], str],
    scopes: Sequence[str],
    policy: Policy,
    *,
    subjects: bool,
) -> None:
    """Add mem0's memories to the plan. Several users' need `owners`, or become `subjects` of the importer."""
    found = _read(plan, paths)
    if owners is None:
        if not subjects and len({each.user_id for _, each in found if each.user_id}) > 1:
            cause = "these are several users' memories. Give --subjects or --principal-map"
            raise invalid(", ".join(map(str, paths)), cause)
        owners = dict.fromkeys((each.holder for _, each in found), importer())
    for place, memory in found:
        origin = {"sourceId": memory.id, "at": place}
        if not (owner := owners.get(memory.holder)):
            plan.skip(origin | {"principal": memory.holder}, "unmapped_principal")
        elif not subjects:
            placed = list(scopes) if scopes and not memory.is_private else [own_label(owner)]
            _add(plan, origin, memory, {"id": id_of(memory.id), "ownerId": owner, "scopes": placed}, policy)
        elif memory.user_id:
            with errors_at(place):
                subject = Subject(owner, check_subject_id(memory.user_id))
            whose = {"id": id_of(f"{subject.owner}:{memory.id}"), "ownerId": owner, "subject": subject.id}
            _add(plan, origin, memory, whose, policy)
        else:
            plan.skip(origin, "no_user_id")


def id_of(name: str) -> str:
    return id_from(f"mem0:{name}")


def _read(plan: Plan, paths: Sequence[Path]) -> list[tuple[str, _Memory]]:
    pages = Pages(paths)
    found: dict[str, tuple[str, _Memory]] = {}
    for place, raw in pages.rows():
        memory = validated(_Memory, raw, place)
        # Pages overlap if a memory was added while they were fetched.
        first_place, first = found.setdefault(memory.id, (place, memory))
        if first != memory:
            raise invalid(place, f"it has the id of {first_place}, and differs from it")
    if missing := pages.missing():
        plan.remarks["missing"] = missing
    return list(found.values())


def _add(plan: Plan, origin: Row, memory: _Memory, whose: Row, policy: Policy) -> None:
    entries, limit = memory.entries, plan.limits.content_chars
    is_long = len(memory.memory) > limit
    # The first part of a long text needs a piece of evidence for its link to the next.
    metadata, quoted = flat(entries), within(entries, MOST_EVIDENCE - is_long)
    with errors_at(origin["at"]):
        row = _row(memory, whose, quoted, policy)
    for part in in_parts(row, limit, policy) if is_long else [row]:
        plan.add(origin, part | {"metadata": metadata or None})
    if others := {key for key, value in entries.items() if value is not None} - metadata.keys():
        counts = {"keysOnlyInEvidence": len(others & quoted.keys()), "keysLeftOut": len(others - quoted.keys())}
        plan.remarks.setdefault("oversizedMetadata", []).append(origin | counts)


def _row(memory: _Memory, whose: Row, quoted: Entries, policy: Policy) -> Row:
    marks = described(memory.id, "", list(memory.entries.items()))
    facts = as_text(memory.entries)
    row: Row = {
        **whose,
        "content": memory.memory,
        "status": "active",
        "tags": [tag for tag in (*marks.tags, *(memory.categories or ())) if tag.strip()],
        "source": marks.path,
        # mem0's metadata can make a memory sensitive, but never public.
        "sensitivity": "sensitive" if marks.sensitivity == "sensitive" else "internal",
        "classes": list(marks.classes),
        "evidence": as_evidence(quoted),
        "createdAt": iso(memory.created_at),
        # mem0 still returns a memory on its expiration date, so it is valid until the next day.
        "validUntil": None if memory.expiration_date is None else iso(min(memory.expiration_date + DAY, _LAST_DAY)),
    }
    if marks.labels or marks.derived_from:
        # A memory has no place for the metadata's labels or a second source, so it takes the classes that they give.
        row = restricted(row, by_the_rules([marks], policy)[0].classification.passed_on, policy)
    if len(facts) <= EVIDENCE_CHARS:
        return row
    # Cutting long metadata into pieces may split a secret, so the uncut text is classified too.
    return restricted(row, frozenset(each.class_name for each in policy.detect([facts])), policy)
