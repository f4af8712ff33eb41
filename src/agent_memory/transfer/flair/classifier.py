"""Has a model propose which of Flair's shared rows belong to a customer. A row in doubt is never left `global`."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from agent_memory.access.labels import GLOBAL, are_scopes
from agent_memory.models.asking import Answer
from agent_memory.models.parts import parts
from agent_memory.screening.customers import CustomerPatterns, Customers, words_of
from agent_memory.transfer.flair.importer import FlairRow
from agent_memory.transfer.flair.org_map import organizations_in
from agent_memory.transfer.flair.report import CUSTOMER, UNCLASSIFIED, Lesson, Proposal, Report
from agent_memory.transfer.json_input import Row, Summary
from agent_memory.transfer.model_pool import ModelPool
from agent_memory.transfer.withheld import as_stored
from agent_memory.warrant.policy import Policy

_CLASSIFY = """\
`memory` is a note that everyone in a company can read. Say `customer` if it holds a detail of a particular customer: \
its name, people, hosts, accounts or data, or an incident that would identify it. Then list those customers' names in \
`organizations`. Say `general` if it holds none: general lessons, public products, vendors and the company's own \
systems are not customers. Otherwise say `unsure`. Give a `rationale` of one sentence."""
_DRAFT = """\
`memory` is a note about a customer. If it teaches something that would help with other customers, write that as a \
short `title` and `content`, with no name, host, number or detail that could identify the customer. If it does not, \
leave both empty."""


class _Verdict(Answer):
    about: Literal["general", "customer", "unsure"]
    organizations: list[str]
    rationale: str


class _LessonDraft(Answer):
    title: str
    content: str


class Classifier:
    def __init__(self, pool: ModelPool, org_map: Path | None, wants_lessons: bool, policy: Policy) -> None:
        names = list(organizations_in(org_map)) if org_map else []
        self._known = Customers(CustomerPatterns(), names)
        self._labels = {label for label, _ in names}
        self._pool, self._wants_lessons, self._policy = pool, wants_lessons, policy
        self._dropped: list[str] = []

    def report(self, rows: list[Row], sources: Mapping[str, FlairRow]) -> Report:
        proposals = self._pool.map("Classifying", lambda row: self._propose(row, sources[row["id"]]), rows)
        spellings: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for name in (name for each in proposals for name in each.organizations):
            if not self._known.named_in([name]) and _label(name) not in (UNCLASSIFIED, CUSTOMER):
                spellings[_label(name)].setdefault(name.casefold(), name)
        found = [{"scope": label, "names": sorted(names.values())} for label, names in sorted(spellings.items())]
        return Report(
            rows=proposals,
            new_organizations=[each for each in found if each["scope"] not in self._labels],
            slug_collisions=[each for each in found if len(each["names"]) > 1 or each["scope"] in self._labels],
        )

    def summary(self, report: Report) -> Summary:
        return {
            "classified": len(report.rows),
            "byScope": Counter(scope for each in report.rows for scope in each.scopes),
            "failedCalls": len(self._pool.failures),
            "lessons": {"proposed": sum(bool(each.lesson) for each in report.rows), "dropped": Counter(self._dropped)},
            "newOrganizations": len(report.new_organizations),
            "slugCollisions": len(report.slug_collisions),
        }

    def _propose(self, row: Row, source: FlairRow) -> Proposal:
        stored = as_stored(row, self._policy)
        shown = {name: row[name] for name in ("title", "content", "tags", "source") if row.get(name)}
        shown["content"] = stored.content
        found = set(self._known.named_in([row.get("title", ""), row["content"], *row["tags"], row.get("source", "")]))
        if stored.classification.is_a_credential:
            verdict = _unsure("It holds a credential, so no model was shown it.")
        else:
            verdict = self._verdict(shown)
        if stored.parts and verdict.about == "general":
            verdict = _unsure("It has withheld lines, which no model was shown.")
        named = [name.strip() for name in verdict.organizations]
        labels = found | {label for name in named for label in self._known.named_in([name]) or [_label(name)]}
        is_sure = verdict.about == ("customer" if named else "general") or (verdict.about == "customer" and found)
        is_sound = are_scopes(labels) and UNCLASSIFIED not in labels
        proposal = Proposal(
            id=row["id"],
            source_id=source.id,
            fingerprint=source.fingerprint,
            scopes=(sorted(labels) or [GLOBAL]) if is_sure and is_sound else [UNCLASSIFIED],
            organizations=named or [label.removeprefix(CUSTOMER) for label in sorted(found)],
            rationale=" ".join(verdict.rationale.split()),
        )
        may_teach = row["status"] == "active" and proposal.scopes not in ([GLOBAL], [UNCLASSIFIED])
        if self._wants_lessons and may_teach and not stored.whole().classification.reasons:
            proposal.lesson = self._lesson(shown, proposal)
        return proposal

    def _verdict(self, memory: Row) -> _Verdict:
        """Ask whether a memory is about customers. Of a long memory's parts, the most cautious verdict counts."""
        verdicts = [
            self._pool.ask(_CLASSIFY, part, _Verdict) or _unsure("The model did not answer.")
            for part in parts({"memory": memory}, self._pool.room)
        ]
        gravest = max(verdicts, key=lambda each: ("general", "customer", "unsure").index(each.about))
        organizations = list(dict.fromkeys(name for each in verdicts for name in each.organizations))
        return gravest.model_copy(update={"organizations": organizations})

    def _lesson(self, shown: Row, proposal: Proposal) -> Lesson | None:
        """A general lesson that the model draws from a customer's row, or None if it could identify a customer."""
        drafts = (self._pool.ask(_DRAFT, part, _LessonDraft) for part in parts({"memory": shown}, self._pool.room))
        drawn = next((each for each in drafts if each and each.content.strip()), None)
        if not drawn:
            return None
        try:
            lesson = Lesson(title=drawn.title, content=drawn.content)
        except ValidationError:
            self._dropped.append("invalid")
            return None
        if lesson.names(proposal.customers) or self._known.named_in([lesson.title, lesson.content]):
            self._dropped.append("names_customer")
            return None
        second = self._verdict(dict(lesson))
        if second.about != "general" or second.organizations:
            self._dropped.append("not_general")
            return None
        return lesson


def _unsure(why: str) -> _Verdict:
    return _Verdict(about="unsure", organizations=[], rationale=why)


def _label(name: str) -> str:
    return CUSTOMER + "-".join(words_of(name))
