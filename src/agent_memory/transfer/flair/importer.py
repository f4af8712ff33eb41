"""Turns Flair's memories, from its API or from a saved file, into rows to import."""

import json
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import IO

import httpx2
from pydantic import Field, JsonValue, StrictStr

from agent_memory.access.labels import GLOBAL, own_label
from agent_memory.common.connection import checked_url
from agent_memory.common.times import iso
from agent_memory.contract.validation import Time
from agent_memory.errors import BadSetting, Unavailable
from agent_memory.service.consent.explanation import by_the_rules
from agent_memory.transfer.json_input import (
    MOST_BYTES,
    ForeignRow,
    Optional,
    Row,
    invalid,
    is_shareable,
    rows_of,
    validated,
)
from agent_memory.transfer.output import as_json, digest, id_from
from agent_memory.transfer.parts import MOST_EVIDENCE, link, restricted
from agent_memory.transfer.pipeline import Plan
from agent_memory.transfer.target import PATIENCE, variable
from agent_memory.transfer.withheld import as_stored
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Record

Found = Iterable[tuple[str, object]]


class FlairRow(ForeignRow):
    id: str = Field(min_length=1)
    agent_id: str
    content: StrictStr
    created_at: Time
    visibility: JsonValue = None
    durability: Optional[str] = None
    tags: Optional[list[str]] = None
    subject: Optional[str] = None
    source: Optional[str] = None
    supersedes: Optional[str] = None
    derived_from: Optional[list[str]] = None
    archived: Optional[bool] = None
    archived_at: Optional[Time] = None
    valid_to: Optional[Time] = None
    expires_at: Optional[Time] = None

    @property
    def fingerprint(self) -> str:
        """A digest of the imported fields, to detect edits. Flair changes other fields each time a row is read."""
        return digest(json.dumps(dict(self), sort_keys=True))


def memory_id(flair_id: str) -> str:
    return id_from(f"flair:{flair_id}")


def fetch_rows(url: str) -> Found:
    url = checked_url(url)
    if not (password := variable("FLAIR_ADMIN_PASS")):
        raise BadSetting("Set FLAIR_ADMIN_PASS, and FLAIR_ADMIN_USER unless it is admin.")
    signed_in = (variable("FLAIR_ADMIN_USER") or "admin", password)
    try:
        headers = {"Accept": "application/json"}
        with httpx2.stream(
            "GET", f"{url}/Memory/", auth=signed_in, headers=headers, timeout=PATIENCE, trust_env=False
        ) as reply:
            text = _body(reply)
    except httpx2.RequestError as error:
        raise Unavailable(f"Flair did not answer ({type(error).__name__}).") from None
    if not text.lstrip().startswith("["):
        raise Unavailable("Flair's answer is not a list of memories.")
    return rows_of(text, f"{url}/Memory/")


def _body(reply: httpx2.Response) -> str:
    if reply.status_code != 200:
        raise Unavailable(f"Flair answered HTTP {reply.status_code}. Check the URL and FLAIR_ADMIN_PASS.")
    chunks = []
    length = 0
    for chunk in reply.iter_text():
        chunks.append(chunk)
        if (length := length + len(chunk)) > MOST_BYTES:
            raise invalid("Flair's answer", f"over {MOST_BYTES >> 20} MiB")
    return "".join(chunks)


def saving(found: Found, snapshot: IO[bytes]) -> Found:
    for place, raw in found:
        snapshot.write(as_json(raw))
        yield place, raw


def fill(plan: Plan, found: Found, owners: Mapping[str, str]) -> dict[str, FlairRow]:
    """Add Flair's rows to the plan, without links, which depend on scopes. Returns all source rows by memory id."""
    sources: dict[str, FlairRow] = {}
    odd = plan.remarks["unexpectedVisibility"] = []
    for place, raw in found:
        source = validated(FlairRow, raw, place)
        origin = {"sourceId": source.id, "at": place}
        if sources.setdefault(memory_id(source.id), source) is not source:
            raise invalid(place, "an earlier row has the same id")
        if source.agent_id not in owners:
            plan.skip(origin | {"principal": source.agent_id}, "unmapped_principal")
        elif (source.durability or "").strip().lower() == "ephemeral":
            plan.skip(origin, "ephemeral")
        else:
            plan.add(origin, _row(source, owners[source.agent_id]))
            if memory_id(source.id) in plan.rows and source.visibility not in ("private", "shared"):
                scopes = plan.rows[memory_id(source.id)]["scopes"]
                odd.append(origin | {"visibility": _as_a_word(source.visibility), "scopes": scopes})
    return sources


def add_links(plan: Plan, sources: Mapping[str, FlairRow], policy: Policy) -> None:
    """Add the supersession and evidence links that can be kept, and order replacements before what they replace."""
    rows, dropped = plan.rows, []
    replaced_by: dict[str, list[str]] = {each: [] for each in rows}
    cut: list[tuple[str, str]] = []

    def drop(new: str, old: str, reason: str, field: str = "supersedes") -> None:
        dropped.append(plan.origins[new] | {"link": field, "reason": reason})
        if old in sources and old != new:
            cut.append((new, old))

    for new, row in rows.items():
        if named := sources[new].supersedes:
            old = memory_id(named)
            if reason := _link_fault(new, old, rows, sources) or ("narrowing" if _narrows(row, rows[old]) else None):
                drop(new, old, reason)
            else:
                replaced_by[old].append(new)
        for cited in dict.fromkeys(map(memory_id, sources[new].derived_from or ())):
            is_full = len(row["evidence"]) == MOST_EVIDENCE
            if reason := _link_fault(new, cited, rows, sources) or ("too_many" if is_full else None):
                drop(new, cited, reason, "derivedFrom")
            else:
                row["evidence"].append(link(cited, derived=True))
    for new in _cut_cycles(replaced_by, sources):
        drop(new, memory_id(sources[new].supersedes or ""), "cycle")
    for old, replacements in replaced_by.items():
        for new in replacements:
            rows[new]["supersedes"] = [old]
            if "withdrawn" not in (rows[new]["status"], rows[old]["status"]):
                rows[old]["status"] = "superseded"
    # A memory inherits classes through its links, so a row that loses a link declares those classes itself.
    classes = _classes([old for _, old in cut], sources, policy)
    for new, old in cut:
        rows[new] = restricted(rows[new], classes[old], policy)
    plan.rows = {each: rows[each] for each in TopologicalSorter(replaced_by).static_order()}
    plan.remarks["droppedLinks"] = dropped


def _row(source: FlairRow, owner: str) -> Row:
    ends = [each for each in (source.valid_to, source.expires_at) if each is not None]
    return {
        "id": memory_id(source.id),
        "ownerId": owner,
        "title": source.subject,
        "content": source.content,
        "tags": [tag for tag in source.tags or () if tag.strip()],
        "source": (source.source or "").strip() or None,
        "evidence": [],
        "scopes": [GLOBAL if is_shareable(source.visibility) else own_label(owner)],
        "status": "withdrawn" if source.archived else "active",
        "withdrawnAt": iso(source.archived_at) if source.archived else None,
        "createdAt": iso(source.created_at),
        "validUntil": iso(min(ends, default=None)),
    }


def _classes(ids: list[str], sources: Mapping[str, FlairRow], policy: Policy) -> dict[str, frozenset[str | None]]:
    """The classes that each of `ids` has or inherits through its links in Flair, even links to skipped rows."""
    records: dict[str, Record] = {}
    waiting = list(ids)
    while waiting:
        if (each := waiting.pop()) not in records:
            source = sources[each]
            named = map(memory_id, filter(None, [source.supersedes, *(source.derived_from or ())]))
            cited = [other for other in named if other in sources and other != each]
            row: Row = {"id": each, "title": source.subject, "content": source.content, "scopes": []}
            # A memory does not pass on the classes of its withheld parts.
            records[each] = Record(
                each,
                as_stored(row, policy).content,
                title=source.subject,
                source=source.source,
                tags=source.tags or (),
                derived_from=cited,
            )
            waiting += cited
    found = by_the_rules(list(records.values()), policy) if records else []
    return {record.id: classed.passed_on for record, classed in found}


def _as_a_word(value: JsonValue) -> JsonValue:
    return value if value is None or (isinstance(value, str) and len(value.split()) <= 1 and len(value) < 32) else "…"


def _link_fault(new: str, old: str, rows: Mapping[str, Row], sources: Mapping[str, FlairRow]) -> str | None:
    return "self" if old == new else None if old in rows else "skipped" if old in sources else "missing"


def _narrows(new: Row, old: Row) -> bool:
    return GLOBAL not in new["scopes"] and not set(old["scopes"]) <= set(new["scopes"])


def _cut_cycles(replaced_by: dict[str, list[str]], sources: Mapping[str, FlairRow]) -> Iterator[str]:
    """Break each supersession cycle at its oldest row, which cannot have replaced a later one. Yields those rows."""
    while True:
        try:
            TopologicalSorter(replaced_by).prepare()
            return
        except CycleError as error:
            oldest = min(error.args[1], key=lambda each: (sources[each].created_at, each))
        replaced_by[memory_id(sources[oldest].supersedes or "")].remove(oldest)
        yield oldest
