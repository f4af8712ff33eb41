"""Finds supersessions among stored memories with a model, and links those that a person has approved."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Annotated

from pydantic import StrictBool, StrictStr

from agent_memory.common.config import Keyword
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.validation import Id
from agent_memory.contract.write import Relation
from agent_memory.errors import Conflict, Forbidden, InvalidInput, NotFound, PreconditionFailed
from agent_memory.models.asking import Answer
from agent_memory.models.parts import parts
from agent_memory.service.write.comparison import overall, parts_of_new
from agent_memory.transfer.json_input import ReportModel, Row, Summary
from agent_memory.transfer.model_pool import ModelPool
from agent_memory.transfer.output import digest, progress
from agent_memory.transfer.target import Target, find

_TASK = """\
Say `supersedes` if the note `new` replaces the note `old`, so that the old one is no longer true or no longer needed; \
`refines` if it adds to it and both still hold; otherwise `unrelated`. When in doubt, do not say `supersedes`. Give a \
`rationale` of one sentence, which quotes neither note."""

_Found = tuple[MemoryView, MemoryView, float]


class _Ruling(Answer):
    verdict: Relation
    rationale: str


class Pair(ReportModel):
    new_id: Id
    new_title: StrictStr | None = None
    new_fingerprint: StrictStr
    old_id: Id
    old_title: StrictStr | None = None
    old_fingerprint: StrictStr
    similarity: float | None = None
    verdict: Annotated[Relation | None, Keyword]
    rationale: StrictStr = ""
    approve: StrictBool


class Report(ReportModel):
    pairs: list[Pair]


def propose(target: Target, pool: ModelPool) -> tuple[Report, Summary]:
    """Have the model judge each pair of similar memories. Returns a report for a person to edit, and a summary."""
    counts = Counter({"memories": 0, "notOwned": 0})
    pairs = pool.map("Judging", lambda found: _judged(pool, *found), list(_candidates(target, counts)))
    verdicts = Counter(pair.verdict or "none" for pair in pairs)
    return Report(pairs=pairs), {
        **counts,
        "pairs": len(pairs),
        "byVerdict": verdicts,
        "failedCalls": len(pool.failures),
    }


def apply(target: Target, report: Report) -> Summary:
    """Link the report's approved pairs, the newest memory first."""
    approved = [pair for pair in report.pairs if pair.approve]
    created = {pair.new_id: memory.created_at.timestamp() for pair in approved if (memory := find(target, pair.new_id))}
    outcome: dict[str, list[Row]] = {"linked": [], "skipped": [], "refused": []}
    approved.sort(key=lambda each: (created.get(each.new_id, 0), each.new_id), reverse=True)
    for pair in progress("Linking", approved):
        ids = {"newId": pair.new_id, "oldId": pair.old_id}
        try:
            why_not = _link(target, pair)
            outcome["skipped" if why_not else "linked"].append(ids | ({"reason": why_not} if why_not else {}))
        except (Conflict, Forbidden, InvalidInput, NotFound, PreconditionFailed) as refusal:
            outcome["refused"].append(ids | {"code": refusal.code})
    return {"pairs": len(report.pairs), "approved": len(approved), **outcome}


def _candidates(target: Target, counts: Counter[str]) -> Iterator[_Found]:
    for new in progress("Comparing", target.iter_memories(include_superseded=True, include_expired=True)):
        counts["memories"] += 1
        try:
            candidates = target.candidates(new.id) if new.status != "withdrawn" else []
        except Forbidden:
            counts["notOwned"] += 1
            continue
        except NotFound:
            continue
        yield from ((new, old, each.similarity) for each in candidates if (old := find(target, each.id)))


def _ruling(pool: ModelPool, new: MemoryView, old: MemoryView) -> _Ruling | None:
    """The model's verdict on a pair, or None if any call failed. Long notes are compared part by part."""
    new_note, old_note = ({"title": each.title, "content": each.content_without_parts} for each in (new, old))
    new_parts, room = parts_of_new(new_note, [old_note], pool.room)
    by_old_part: list[list[_Ruling]] = []
    for old_part in parts(old_note, room):
        by_old_part.append([])
        for new_part in new_parts:
            if not (ruling := pool.ask(_TASK, {"new": new_part, "old": old_part}, _Ruling)):
                return None
            by_old_part[-1].append(ruling)
    verdict = overall([[each.verdict for each in rulings] for rulings in by_old_part])
    agreeing = (each for rulings in by_old_part for each in rulings if each.verdict == verdict)
    return next(agreeing, _Ruling(verdict=verdict, rationale="The new note replaces only a part of the old one."))


def _judged(pool: ModelPool, new: MemoryView, old: MemoryView, similarity: float) -> Pair:
    if new.is_a_credential or old.is_a_credential:
        ruling, why = None, "One holds a credential, so no model was shown them."
    else:
        ruling, why = _ruling(pool, new, old), "The model did not answer."
    return Pair(
        new_id=new.id,
        new_title=new.title,
        new_fingerprint=_fingerprint(new),
        old_id=old.id,
        old_title=old.title,
        old_fingerprint=_fingerprint(old),
        similarity=similarity,
        verdict=ruling.verdict if ruling else None,
        rationale=" ".join(ruling.rationale.split()) if ruling else why,
        approve=False,
    )


def _link(target: Target, pair: Pair) -> str | None:
    """Make the pair's new memory supersede its old one. Returns None, or the reason why the pair was skipped."""
    if pair.verdict != "supersedes":
        return "not_supersedes"
    new, old = target.get(pair.new_id), target.get(pair.old_id)
    if "withdrawn" in (new.status, old.status):
        return "withdrawn"
    if old.id in new.supersedes:
        return "already_linked"
    if (_fingerprint(new), _fingerprint(old)) != (pair.new_fingerprint, pair.old_fingerprint):
        return "changed"
    target.supersede(new.id, new.revision, [old.id], revisions={old.id: old.revision})
    return None


def _fingerprint(memory: MemoryView) -> str:
    return digest(json.dumps([memory.title, memory.content]))
