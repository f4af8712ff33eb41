"""The gate: classifies records, and rules on each from its classes, the user's consent and the judge's confidence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent_memory.access.labels import Patterns
from agent_memory.errors import InvalidInput, Unavailable
from agent_memory.warrant import credentials, recognizer, variables
from agent_memory.warrant.classification import Classification, Reason, plain
from agent_memory.warrant.consent import CONSENT_LASTS, Consent, Covers, merged
from agent_memory.warrant.decision import Sensitivity, Verdict, decide
from agent_memory.warrant.draft_check.checker import Checker
from agent_memory.warrant.draft_check.draft import Draft
from agent_memory.warrant.draft_check.secrets import Secret
from agent_memory.warrant.judge import Judge, JudgeFailed
from agent_memory.warrant.policy import Job, Policy
from agent_memory.warrant.record import Classed, Record

_GUIDANCE_LEEWAY = 0.06


@dataclass(frozen=True, slots=True, repr=False)
class Exchange:
    """What the gate knows of a turn."""

    message: str = ""
    audience: Patterns | None = None
    consents: tuple[Consent, ...] = ()
    said: tuple[str, ...] = ()
    """The user's messages in this session, as reported by a trusted caller."""


@dataclass(frozen=True, slots=True)
class Ruling:
    """The gate's verdict on one record, and what may be given in its place."""

    record: Record
    verdict: Verdict
    reason: str
    """The reason for the verdict, in fixed words that hold no memory text."""
    variables: tuple[str, ...] = ()
    guidance: str | None = None
    may_inform: bool = False

    @property
    def given(self) -> Record | None:
        if self.variables:
            content = variables.only(self.record.content, self.variables)
            return Record(self.record.id, content, ", ".join(self.variables), sensitivity=Sensitivity.SENSITIVE)
        return self.record if self.verdict in (Verdict.PASS, Verdict.MINIMAL) else None

    @property
    def withheld(self) -> Record | None:
        if self.variables:
            return remainder(self.record, self.variables)
        return None if self.given else self.record


def remainder(record: Record, given: Sequence[str]) -> Record:
    return replace(record, title=None, content=variables.without(record.content, given))


class Gate:
    def __init__(self, policy: Policy, judge: Judge | None, checker: Checker) -> None:
        self.policy = policy
        self.judge = judge
        self.checker = checker

    def judge_of(self, job: Job) -> Judge | None:
        return self.judge if self.judge and self.judge.does(job) else None

    def hear(self, message: str, now: int) -> Consent | None:
        """The consent in a user's own message, if any. Raises `JudgeFailed`."""
        judge = self.judge_of("consent") if message else None
        classes, phrases = judge.consent(message, self.policy) if judge else ([], recognizer.requested(message))
        return Consent(now + CONSENT_LASTS, tuple(classes), phrases=tuple(phrases)) if classes or phrases else None

    def require_discreet(self, guidance: str, record: Record) -> None:
        # The check is lenient and skips the title: guidance must name its topic, and a person approves it first.
        if self._reveals(guidance, [replace(record, title=None)], _GUIDANCE_LEEWAY):
            raise InvalidInput("invalid_guidance", "guidance: it must not give the memory away, or hold a credential.")

    def classify(self, records: Sequence[Record]) -> list[Classed]:
        """Classifies records from another store. Each inherits the classes of everything that it derives from."""
        by_id: dict[str, list[Record]] = {}
        for record in records:
            by_id.setdefault(record.id, []).append(record)
        classed: dict[Record, Classification] = {}
        heirs: dict[Record, list[Record]] = {}
        waiting = list(records)
        while waiting:
            if (record := waiting.pop()) not in classed:
                classed[record] = self._own_class(record)
                for named in record.derived_from:
                    sources = by_id.get(named, []) if isinstance(named, str) else [named]
                    if not sources:
                        classed[record] = classed[record].inheriting(str(named), frozenset([None]))
                    for source in sources:
                        heirs.setdefault(source, []).append(record)
                        waiting.append(source)
        waiting = list(classed)
        while waiting:
            source = waiting.pop()
            for heir in heirs.get(source, ()):
                if (inherited := classed[heir].inheriting(source.id, classed[source].passed_on)) != classed[heir]:
                    classed[heir] = inherited
                    waiting.append(heir)
        return [Classed(record, classed[record]) for record in records]

    def _own_class(self, record: Record) -> Classification:
        detected = self.policy.detect(
            [record.id], record.tags, record.labels, record.path, title=record.title, content=record.content
        )
        own = Classification(Sensitivity(record.sensitivity), tuple(record.classes), detected)
        if (judge := self.judge_of("classify")) and (record.content or record.title) and not own.is_a_credential:
            try:
                return replace(own, judged=judge.classify(record, self.policy))
            except JudgeFailed:
                return replace(own, judged=(Reason(None, "judge-failed"),))
        return own

    def rule(self, items: Sequence[Classed], exchange: Exchange, now: int) -> list[Ruling]:
        """Decide on each record. The judge is asked once, about those that would pass."""
        # Consent cannot cover a record whose id is shared with another.
        counts = Counter(item.record.id for item in items)
        nameable = [item for item in items if counts[item.record.id] == 1]
        in_force = (consent for consent in exchange.consents if now < consent.until)
        covers = merged(cover for consent in in_force for cover in consent.covers(nameable, self.policy))
        rulings = [self._ruling(item, exchange, covers, item.record.confidence) for item in items]
        judge = self.judge_of("confidence")
        unscored = [
            at
            for at, (record, classification) in enumerate(items)
            if rulings[at].reason == classification.sensitivity is Sensitivity.INTERNAL and record.confidence is None
        ]
        if judge and unscored and exchange.message:
            audience = sorted(exchange.audience.entries) if exchange.audience else None
            try:
                confidences = judge.confidences(exchange.message, audience, [items[at].record for at in unscored])
            except JudgeFailed as failure:
                for at in unscored:
                    rulings[at] = replace(self._ruling(items[at], exchange, covers, -1), reason=failure.message)
                return rulings
            for at, confidence in zip(unscored, confidences, strict=True):
                rulings[at] = self._ruling(items[at], exchange, covers, confidence)
        return self._with_derivations(rulings, exchange.message, judge) if judge else rulings

    def _ruling(self, item: Classed, exchange: Exchange, covers: Covers, confidence: float | None) -> Ruling:
        record, classification = item
        sensitivity = classification.sensitivity
        is_sensitive = sensitivity is Sensitivity.SENSITIVE
        may_read = exchange.audience is None or exchange.audience.covers_any(record.labels)
        verdict = decide(
            sensitivity,
            audience_may_read=may_read,
            consented=is_sensitive and record.id in covers,
            confident=confidence is None or confidence >= self.policy.confidence_threshold,
            asked_for=covers.get(record.id) == (),
        )
        match verdict:
            case Verdict.PASS:
                return Ruling(record, verdict, "asked for" if record.id in covers else sensitivity)
            case Verdict.MINIMAL:
                return Ruling(record, verdict, "consent", covers[record.id])
        reason = "audience" if not may_read else classification.why if is_sensitive else f"confidence {confidence:.2f}"
        may_inform = may_read and classification.is_only_in(self.policy.informing)
        return Ruling(record, verdict, reason, guidance=record.guidance, may_inform=may_inform)

    def _with_derivations(self, rulings: list[Ruling], message: str, judge: Judge) -> list[Ruling]:
        pending = [at for at, ruling in enumerate(rulings) if ruling.verdict is Verdict.DERIVE and not ruling.guidance]
        records = [rulings[at].record for at in pending]
        try:
            for at, text in zip(pending, judge.derive(message, records) if records else [], strict=True):
                if text.strip() and not self._reveals(text, records):
                    rulings[at] = replace(rulings[at], guidance=text.strip())
        except Unavailable as failure:
            for at in pending:
                rulings[at] = replace(rulings[at], reason=f"{rulings[at].reason}; {failure.message}")
        return rulings

    def _reveals(self, text: str, records: Sequence[Record], leeway: float = 0) -> bool:
        secrets = [Secret.of(record, self.policy, seen=True, title_is_withheld=True) for record in records]
        result = self.checker.check(Draft(text), secrets, leeway=leeway)
        if result.failure:
            raise Unavailable(result.failure)
        return result.blocked or any(credentials.findings(plain(text)))
