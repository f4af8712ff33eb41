"""The gate and the draft check, for records that live in another store."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from agent_memory.access.labels import audience_of
from agent_memory.common.caching import forget_texts
from agent_memory.common.config import checked
from agent_memory.common.times import system_clock
from agent_memory.errors import BadSetting
from agent_memory.models.entries import DEFAULT_EMBEDDER
from agent_memory.models.onnx import OnnxModel
from agent_memory.warrant.consent import CONSENT_LASTS, Consent
from agent_memory.warrant.draft_check.checker import Checker, CheckResult
from agent_memory.warrant.draft_check.draft import Draft
from agent_memory.warrant.draft_check.records import LatestRecords
from agent_memory.warrant.draft_check.stream import StreamCheck
from agent_memory.warrant.gate import Exchange, Gate, Ruling
from agent_memory.warrant.judge import Judge, JudgeFailed
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Record, listed

log = logging.getLogger(__name__)


class Turn:
    """One message of the user's, who will see the reply, and what the user has said yes to."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange

    def consent(self, *, classes: Sequence[str] = (), ids: Sequence[str] = (), variables: Sequence[str] = ()) -> None:
        """Record the user's explicit yes, for ten minutes. `variables` limits `ids` to those values."""
        given = Consent(system_clock() + CONSENT_LASTS, listed(classes), listed(ids), listed(variables))
        self._exchange = replace(self._exchange, consents=(*self._exchange.consents, given))


@dataclass(frozen=True, slots=True, repr=False)
class GateResult:
    records: list[Record]
    """The records that the model may be given."""
    guidance: list[str]
    inform: list[Record]
    """The records that the model may know but must not repeat. They are in `withheld` too."""
    withheld: list[Record]
    """The withheld records. Pass them to `check`, and never to the model."""
    decisions: list[tuple[str, str, str]]
    """Each record's id, verdict and reason, for a log."""

    @classmethod
    def of(cls, rulings: Sequence[Ruling]) -> "GateResult":
        return cls(
            [given for ruling in rulings if (given := ruling.given)],
            list(dict.fromkeys(ruling.guidance for ruling in rulings if ruling.guidance)),
            [ruling.record for ruling in rulings if ruling.may_inform],
            [withheld for ruling in rulings if (withheld := ruling.withheld)],
            [(ruling.record.id, str(ruling.verdict), str(ruling.reason)) for ruling in rulings],
        )


class Warrant:
    """The gate and the draft check. `policy` is a YAML file's path, or the `warrant` section as a mapping."""

    def __init__(
        self, policy: str | os.PathLike[str] | Mapping[str, object] | None = None, judge: Judge | None = None
    ) -> None:
        rules = (
            Policy.load(policy)
            if isinstance(policy, str | os.PathLike)
            else checked(Policy, dict(policy or {}), "policy")
        )
        if rules.judge and not (judge and all(map(judge.does, rules.judge.jobs))):
            raise BadSetting("The policy gives a judge jobs. Pass one that has them all as `judge`.")
        self._gate = Gate(rules, judge, Checker(OnnxModel(DEFAULT_EMBEDDER).tokens))
        self._seen, self._unseen = LatestRecords(rules, seen=True), LatestRecords(rules, seen=False)

    def turn(self, message: str = "", *, audience: Sequence[str] | None = None, after: Turn | None = None) -> Turn:
        """Begins a turn. `message` must be the user's own words. `after` is the last turn, whose consents end here."""
        earlier = after._exchange if after else Exchange()
        if after:
            after._exchange = replace(earlier, consents=())
        try:
            consent = self._gate.hear(message, system_clock())
        except JudgeFailed:
            consent = None
        listeners = None if audience is None else audience_of(listed(audience))
        return Turn(Exchange(message, listeners, (consent,) if consent else (), (*earlier.said, message)))

    def gate(self, records: Iterable[Record], turn: Turn | None = None) -> GateResult:
        exchange = turn._exchange if turn else Exchange()
        result = GateResult.of(self._gate.rule(self._gate.classify(list(records)), exchange, system_clock()))
        for decision in result.decisions:
            log.debug("%s: %s (%s)", *decision)
        return result

    def check(
        self, draft: str, withheld: Iterable[Record], turn: Turn | None = None, *, unseen: Iterable[Record] = ()
    ) -> CheckResult:
        """Checks whether a draft reveals a withheld record. One `unseen` by the model needs a far closer match."""
        prepared = Draft(draft, turn._exchange.said if turn else ())
        secrets = self._seen.secrets(list(withheld), prepared) + self._unseen.secrets(list(unseen), prepared)
        return self._gate.checker.check(prepared, secrets, self._gate.judge)

    def forget(self) -> None:
        """Drops all that is kept in memory of the records and drafts so far. Call it after you erase a record."""
        self._seen.forget()
        self._unseen.forget()
        forget_texts()

    def stream(self, withheld: Iterable[Record], turn: Turn | None = None) -> StreamCheck:
        records = list(withheld)
        return StreamCheck(lambda draft: self.check(draft, records, turn))
