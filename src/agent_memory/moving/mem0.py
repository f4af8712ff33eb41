"""Rows from what mem0's `get_all` returns."""

import json
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import Field, JsonValue, StrictStr

from agent_memory.access.labels import own_label
from agent_memory.moving.parts import EVIDENCE_CHARS, restricted
from agent_memory.moving.pipeline import Plan
from agent_memory.moving.reading import Foreign, Optional, OptionalTime, Row, invalid, placed, rows_in, shaped
from agent_memory.moving.withholding import own_class
from agent_memory.moving.writing import id_from
from agent_memory.times import DAY, iso, parse_time
from agent_memory.warrant.adapters.metadata import described
from agent_memory.warrant.policy import Policy

_CONTEXT = {"agent_id", "run_id", "actor_id", "role", "attributed_to"}
_LAST_DAY = parse_time("9999-12-31")


class _Memory(Foreign):
    id: str = Field(min_length=1)
    memory: StrictStr
    metadata: dict[str, JsonValue] | None = None
    categories: list[str] | None = None
    created_at: OptionalTime = None
    expiration_date: OptionalTime = None
    user_id: Optional[str] = None
    agent_id: Optional[str] = None
    run_id: Optional[str] = None
    actor_id: Optional[str] = None
    role: Optional[str] = None
    attributed_to: Optional[str] = None

    @property
    def holder(self) -> str:
        return self.user_id or self.agent_id or ""


def fill(
    plan: Plan,
    path: Path,
    owners: dict[str, str] | None,
    importer: Callable[[], str],
    scopes: Sequence[str],
    policy: Policy,
) -> None:
    """With no map, all is the importer's, which would be wrong for several people's memories."""
    found = [(place, shaped(_Memory, raw, place)) for place, raw in rows_in(path, "results")]
    if owners is None:
        if len({each.user_id for _, each in found if each.user_id}) > 1:
            raise invalid(path, "it holds several users' memories. Say whose they are with --principal-map")
        owners = dict.fromkeys((each.holder for _, each in found), importer())
    for place, memory in found:
        origin = {"sourceId": memory.id, "at": place}
        if owner := owners.get(memory.holder):
            with placed(place):
                row = _row(memory, owner, list(scopes) or [own_label(owner)], policy)
            plan.add(origin, row)
        else:
            plan.skip(origin | {"principal": memory.holder}, "unmapped_principal")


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
        # Another store's word can restrict a memory, and not make it public.
        "sensitivity": "sensitive" if marks.sensitivity == "sensitive" else "internal",
        "classes": list(marks.classes),
        "evidence": [{"kind": "text", "ref": piece} for piece in textwrap.wrap(facts, EVIDENCE_CHARS)],
        "createdAt": iso(memory.created_at),
        # mem0 still gives a memory on its expiration date.
        "validUntil": None if memory.expiration_date is None else iso(min(memory.expiration_date + DAY, _LAST_DAY)),
    }
    if len(facts) <= EVIDENCE_CHARS:
        return row
    # A cut may run through a secret.
    return restricted(row, own_class(row | {"content": facts, "evidence": []}, policy).passed_on, policy)
