"""Finds which imported memories will be withheld from agents, and by which class and rule."""

from collections.abc import Container, Iterable, Iterator, Sequence

from agent_memory.contract.memory import MemoryView
from agent_memory.service.consent.explanation import by_the_rules
from agent_memory.transfer.json_input import Row
from agent_memory.transfer.target import Target
from agent_memory.warrant.classification import Classification
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Record

Causes = dict[str, list[Row]]
"""For each memory id, the reasons why that memory is withheld."""


def predicted_causes(rows: Sequence[Row], policy: Policy) -> Causes:
    """Predict which rows would be withheld, by this machine's policy and without storing them."""
    found = by_the_rules([_record(row, _sources(row)) for row in rows], policy)
    return {
        record.id: _causes((reason.class_name, reason.rule) for reason in classed.reasons)
        for record, classed in found
        if classed.reasons
    }


def classify_row(row: Row, policy: Policy) -> Classification:
    """Classify a row by its own text and marks, without what it would inherit through its links."""
    return by_the_rules([_record(row, ())], policy)[0].classification


def stored_causes(target: Target, ids: Container[str]) -> Causes:
    """Ask the target which of `ids` it withholds. Call it last, since a memory can inherit from a later row."""
    sensitive = target.iter_memories(withheld=True, include_superseded=True, include_expired=True)
    in_review = target.iter_memories(flagged=True, include_superseded=True, include_expired=True)
    return {memory.id: causes_of(memory) for found in (sensitive, in_review) for memory in found if memory.id in ids}


def causes_of(memory: MemoryView) -> list[Row]:
    held = [f"held for review: {reason}" for reason in (memory.hold.reasons if memory.hold else ())]
    flagged = ["flagged for review: customer detail"] * bool(memory.content_flag)
    return _causes([*((each.class_name, each.rule) for each in memory.withheld), *((None, r) for r in held + flagged)])


def _causes(found: Iterable[tuple[str | None, str]]) -> list[Row]:
    return [{"class": name, "rule": rule} for name, rule in dict.fromkeys(found)]


def _sources(row: Row) -> Iterator[str]:
    yield from row.get("supersedes", ())
    yield from (
        item["ref"] for item in row.get("evidence", ()) if item["kind"] == "memory" and item.get("derived", True)
    )


def _record(row: Row, sources: Iterable[str]) -> Record:
    text = "\n\n".join([row["content"], *(item["ref"] for item in row.get("evidence", ()) if item["kind"] != "memory")])
    marks = {name: row[name] for name in ("title", "source", "tags", "sensitivity", "classes") if row.get(name)}
    return Record(row["id"], text, labels=row["scopes"], derived_from=list(sources), **marks)
