"""Turns what mem0's `get_all` returns into rows to import."""

import json
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import Field, JsonValue, StrictStr

from agent_memory.access.labels import own_label
from agent_memory.common.times import DAY, iso, parse_time
from agent_memory.contract.validation import Time
from agent_memory.service.consent.explanation import by_the_rules
from agent_memory.transfer.json_input import ForeignRow, Optional, Row, errors_at, invalid, is_shareable, validated
from agent_memory.transfer.mem0.pages import Pages
from agent_memory.transfer.output import id_from
from agent_memory.transfer.parts import EVIDENCE_CHARS, in_parts, restricted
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
) -> None:
    """Add mem0's memories to the plan. Without `owners`, the importer owns all, so several users' are refused."""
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
    if owners is None:
        if len({each.user_id for _, each in found.values() if each.user_id}) > 1:
            raise invalid(", ".join(map(str, paths)), "these are several users' memories. Give --principal-map")
        owners = dict.fromkeys((each.holder for _, each in found.values()), importer())
    for place, memory in found.values():
        origin = {"sourceId": memory.id, "at": place}
        if not (owner := owners.get(memory.holder)):
            plan.skip(origin | {"principal": memory.holder}, "unmapped_principal")
            continue
        with errors_at(place):
            row = _row(memory, owner, list(scopes) if scopes and not memory.is_private else [own_label(owner)], policy)
        limit = plan.limits.content_chars
        is_long = len(memory.memory) > limit
        for part in in_parts(row, limit, policy) if is_long else [row]:
            plan.add(origin, part)


def _row(memory: _Memory, owner: str, scopes: list[str], policy: Policy) -> Row:
    context = memory.model_dump(include=_CONTEXT) | (memory.metadata or {})
    context = {name: value for name, value in context.items() if value is not None}
    marks = described(memory.id, "", list(context.items()))
    facts = json.dumps(context, ensure_ascii=False, sort_keys=True) if context else ""
    row: Row = {
        "id": id_from(f"mem0:{memory.id}"),
        "ownerId": owner,
        "content": memory.memory,
        "scopes": scopes,
        "status": "active",
        "tags": [tag for tag in (*marks.tags, *(memory.categories or ())) if tag.strip()],
        "source": marks.path,
        # mem0's metadata can make a memory sensitive, but never public.
        "sensitivity": "sensitive" if marks.sensitivity == "sensitive" else "internal",
        "classes": list(marks.classes),
        "evidence": [{"kind": "text", "ref": piece} for piece in textwrap.wrap(facts, EVIDENCE_CHARS)],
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
