"""The report in which a model proposes scopes and lessons, and the import that follows a person's edit of it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated

from pydantic import Field, StrictStr

from agent_memory.access.labels import GLOBAL
from agent_memory.contract.memory import Content, Scopes, Title
from agent_memory.contract.validation import satisfying
from agent_memory.errors import InvalidInput
from agent_memory.screening.customers import CustomerPatterns, Customers, words_of
from agent_memory.transfer.flair.importer import FlairRow
from agent_memory.transfer.json_input import ReportModel, Row, Summary, invalid, read_document
from agent_memory.transfer.output import id_from
from agent_memory.transfer.parts import link
from agent_memory.transfer.pipeline import Plan
from agent_memory.transfer.target import Target, find

CUSTOMER = "customer:"
UNCLASSIFIED = f"{CUSTOMER}unclassified"


def _is_one_kind(scopes: list[str]) -> bool:
    return scopes == [GLOBAL] or all(each.startswith(CUSTOMER) for each in scopes)


class Lesson(ReportModel):
    title: Title
    content: Content

    def names(self, organizations: Iterable[str]) -> bool:
        known = Customers(CustomerPatterns(), ((CUSTOMER, words_of(each)) for each in organizations))
        return bool(known.named_in([self.title, self.content]))


class Proposal(ReportModel):
    id: StrictStr
    source_id: StrictStr
    fingerprint: StrictStr
    scopes: Annotated[Scopes, satisfying(_is_one_kind, '["global"], or customer:<slug> labels alone')]
    organizations: list[StrictStr] = Field(default_factory=list)
    rationale: StrictStr = ""
    lesson: Lesson | None = None

    @property
    def customers(self) -> list[str]:
        return [*self.organizations, *(each.removeprefix(CUSTOMER) for each in self.scopes if each != UNCLASSIFIED)]


class Report(ReportModel):
    rows: list[Proposal]
    new_organizations: list[Row] = Field(default_factory=list)
    slug_collisions: list[Row] = Field(default_factory=list)


def shared_rows(plan: Plan) -> list[Row]:
    return [row for row in plan.rows.values() if row["scopes"] == [GLOBAL]]


def decide(plan: Plan, sources: Mapping[str, FlairRow], path: Path) -> dict[str, Proposal]:
    """Give shared rows the scopes in the report at `path`. It must cover them all, or one would stay global."""
    waiting = {row["id"]: row for row in shared_rows(plan)}
    decided: dict[str, Proposal] = {}
    for at, proposal in enumerate(read_document(path, Report).rows):
        if proposal.id in decided:
            raise invalid(path, f"rows[{at}].id: an earlier row has the same id")
        if proposal.id not in waiting or sources[proposal.id].fingerprint != proposal.fingerprint:
            raise _stale(path, f"rows[{at}] has changed or gone in the source")
        if proposal.lesson and proposal.scopes == [GLOBAL]:
            raise invalid(path, f"rows[{at}].lesson: a global row has none. Set it to null")
        waiting.pop(proposal.id)["scopes"] = proposal.scopes
        decided[proposal.id] = proposal
    for each in waiting:
        raise _stale(path, f"it has no row for {plan.origins[each]['at']}")
    return decided


class Lessons:
    """Adds the report's lessons to a plan that has its links. A lesson is stored only if its source is active."""

    def __init__(self, plan: Plan, decided: Mapping[str, Proposal]) -> None:
        self._plan = plan
        self._source_of: dict[str, str] = {}
        self._skipped: list[Row] = []
        for each, proposal in decided.items():
            if lesson := proposal.lesson:
                self._add(plan.rows[each], lesson, proposal)
        plan.remarks["lessons"] = {"planned": len(self._source_of), "skipped": self._skipped}

    def run(self, target: Target, batch_size: int) -> Summary:
        plan = self._plan
        results = plan.send(target, [each for each in plan.rows if each not in self._source_of], batch_size)
        due = []
        for lesson, source in self._source_of.items():
            stored = find(target, source) if results[source] != "conflict" else None
            if stored and stored.status == "active":
                due.append(lesson)
            else:
                del plan.rows[lesson]
                self._skip(source, "source_not_active" if stored else "source_conflict")
        return plan.outcome(target, results | (plan.send(target, due, batch_size) if due else {}))

    def _add(self, source: Row, lesson: Lesson, proposal: Proposal) -> None:
        if source["status"] != "active":
            return self._skip(source["id"], "source_not_active")
        if lesson.names(proposal.customers):
            return self._skip(source["id"], "names_customer")
        lesson_id = id_from(f"lesson:{source['id']}")
        kept = {name: source.get(name) for name in ("ownerId", "status", "createdAt", "validUntil")}
        row = {"id": lesson_id, "scopes": [GLOBAL], "evidence": [link(source["id"], derived=True)]}
        self._plan.add({"at": f"the lesson of {self._plan.origins[source['id']]['at']}"}, row | kept | dict(lesson))
        if lesson_id in self._plan.rows:
            self._source_of[lesson_id] = source["id"]
        return None

    def _skip(self, source: str, reason: str) -> None:
        self._skipped.append(self._plan.origins[source] | {"reason": reason})


def _stale(path: Path, cause: str) -> InvalidInput:
    return InvalidInput("stale_report", f"{path} no longer matches: {cause}. Use the snapshot, or classify again.")
