"""Finds what will be withheld of imported memories, in whole or in part, and by which class and rule."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from agent_memory.access.principals import Subject
from agent_memory.contract.memory import MemoryView, WithheldPart, Withholding
from agent_memory.contract.write import Receipt
from agent_memory.domain.memory import Evidence, Memory, Stamp
from agent_memory.domain.metadata import as_data
from agent_memory.domain.scanning import scanned
from agent_memory.models.entries import DEFAULT_EMBEDDER
from agent_memory.models.onnx import OnnxModel
from agent_memory.service.consent.explanation import by_the_rules
from agent_memory.transfer.json_input import Row
from agent_memory.transfer.target import Target
from agent_memory.warrant.classification import Classification, Reason
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.parts import joined
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Record
from agent_memory.warrant.scanner import Scanner


class Withheld(NamedTuple):
    """What agents are not given of one memory."""

    whole: tuple[Withholding, ...]
    parts: tuple[WithheldPart, ...]


def as_stored(row: Row, policy: Policy) -> Memory:
    """A row as a store with this policy would scan it, without what it would inherit through its links."""
    memory = Memory(
        row["id"],
        "",
        row.get("title"),
        row["content"],
        tuple(row.get("scopes", ())),
        Stamp("", "import", 0),
        updated_at=0,
        tags=tuple(row.get("tags", ())),
        source=row.get("source"),
        evidence=tuple(Evidence(item["kind"], item["ref"]) for item in row.get("evidence", ())),
        metadata=as_data(row.get("metadata", {})),
        classification=Classification(Sensitivity(row.get("sensitivity", "internal")), tuple(row.get("classes", ()))),
    )
    return scanned(memory, Scanner(policy, _model()))


def predicted(rows: Sequence[Row], policy: Policy) -> dict[str, Withheld]:
    """By id, what would be withheld of each row, by this machine's policy and without storing them."""
    stored = [as_stored(row, policy) for row in rows]
    # Each record stands only for the classes that its memory passes on, which a part is not among.
    heirs = [_heir(memory, _sources(row)) for row, memory in zip(rows, stored, strict=True)]
    found = {}
    for memory, (_, linked) in zip(stored, by_the_rules(heirs, policy), strict=True):
        marks = joined(memory.content, memory.parts)[1]
        parts = (
            WithheldPart(first_line=lines.start + 1, last_line=lines.stop, causes=_causes(why))
            for lines, why, _ in marks
        )
        reasons = replace(memory.classification, inherited=linked.inherited).reasons
        found[memory.id] = Withheld(_causes(reasons), tuple(parts))
    return found


def stored_causes(target: Target, ids: Container[str]) -> dict[str, Withheld]:
    """Ask the target what it withholds of `ids`. Call it last, since a memory can inherit from a later row."""
    sensitive = target.iter_memories(withheld=True, include_superseded=True, include_expired=True)
    in_review = target.iter_memories(flagged=True, include_superseded=True, include_expired=True)
    return {memory.id: withheld_of(memory) for found in (sensitive, in_review) for memory in found if memory.id in ids}


def subjects_causes(target: Target, subjects: Iterable[Subject], ids: Container[str]) -> dict[str, Withheld]:
    """The same for subjects' memories, which are in no listing."""
    memories = (each for subject in subjects for each in target.export_subject(subject.id, user=subject.user).memories)
    return {
        each.id: withheld_of(each) for each in memories if each.id in ids and (each.withheld or each.withheld_parts)
    }


def withheld_of(memory: MemoryView | Receipt) -> Withheld:
    held = [f"held for review: {reason}" for reason in (memory.hold.reasons if memory.hold else ())]
    flagged = ["flagged for review: customer detail"] * bool(memory.content_flag)
    in_review = (Withholding(class_name=None, rule=rule) for rule in held + flagged)
    return Withheld((*memory.withheld, *in_review), memory.withheld_parts)


def summarized(found: Iterable[tuple[Row, dict[str, Withheld]]]) -> dict[str, list[Row]]:
    """A summary's `withheld` and `withheldParts`, from each origin and what is withheld of its memories, by id."""
    summary: dict[str, list[Row]] = {"withheld": [], "withheldParts": []}
    for origin, memories in found:
        if causes := _listed(cause for each in memories.values() for cause in each.whole):
            summary["withheld"].append(origin | {"causes": causes})
        summary["withheldParts"] += (
            origin | {"id": memory_id} | part.model_dump(mode="json")
            for memory_id, each in memories.items()
            for part in each.parts
        )
    return summary


@cache
def _model() -> OnnxModel:
    return OnnxModel(DEFAULT_EMBEDDER)


def _heir(memory: Memory, sources: Iterable[str]) -> Record:
    classes = memory.classification.passed_on
    sensitivity = "sensitive" if classes else "internal"
    return Record(
        memory.id, "", sensitivity=sensitivity, classes=sorted(filter(None, classes)), derived_from=list(sources)
    )


def _causes(reasons: Iterable[Reason]) -> tuple[Withholding, ...]:
    return tuple(dict.fromkeys(Withholding(class_name=each.class_name, rule=each.rule) for each in reasons))


def _listed(causes: Iterable[Withholding]) -> list[Row]:
    named = dict.fromkeys((each.class_name, each.rule) for each in causes)
    return [{"class": name, "rule": rule} for name, rule in named]


def _sources(row: Row) -> Iterator[str]:
    yield from row.get("supersedes", ())
    yield from (
        item["ref"] for item in row.get("evidence", ()) if item["kind"] == "memory" and item.get("derived", True)
    )
