"""The last step of a gated read: the judge's confidence, what stands in for withheld memories, and the log."""

from collections.abc import Sequence
from typing import NamedTuple

from agent_memory.common.terms import content_terms
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.recall import Informed, Query
from agent_memory.domain.memory import Memory
from agent_memory.search.retrievers import Retrievers
from agent_memory.service.audit import decision
from agent_memory.service.authz.key_cache import WithheldKeys
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.store.database import Transaction
from agent_memory.store.tables.audit import Decision
from agent_memory.store.tables.memories import Selection
from agent_memory.store.tables.vectors import Vectors
from agent_memory.warrant.classification import Classification
from agent_memory.warrant.decision import Sensitivity, Verdict
from agent_memory.warrant.gate import Exchange, Ruling
from agent_memory.warrant.record import Classed, Record

_MOST_RELEVANT = 5


class Delivered(NamedTuple):
    memories: list[MemoryView]
    guidance: tuple[str, ...] = ()
    inform: tuple[Informed, ...] = ()


class Delivery:
    """Gathers inside a read transaction, and finishes after it, since the judge may be asked."""

    def __init__(self, core: Core, viewer: Viewer) -> None:
        self._core, self._viewer = core, viewer
        self._steering: dict[str, Memory] = {}
        self._asked_for: set[str] = set()

    def begin(self, tx: Transaction) -> None:
        viewer = self._viewer
        # Most reads need nothing of the policy, and are spared the query.
        self._gate = self._core.policies.gate(tx) if viewer.turn or viewer.is_harness else None
        self._informing = self._gate.policy.informing if self._gate and viewer.is_harness else frozenset()
        self._tx = tx

    def gather(self, retrievers: Retrievers | None, query: Query, vector: Vectors | None) -> None:
        """Find the withheld memories that have something to give, and are pinned or relevant."""
        viewer, tx, now = self._viewer, self._tx, self._core.clock()
        wanted = WithheldKeys(viewer, only_steering=True, informing=self._informing)
        keys = (
            self._core.key_cache.admitted(tx, wanted, retrievers.highest_key if retrievers else None)
            if viewer.gated
            else ()
        )
        if not keys:
            return
        selection = Selection(keys, unexpired_at=now)
        # On the path of every search, where the whole query would cost several times as much.
        found = [] if tx.pins.keys(viewer.id).isdisjoint(keys) else tx.pins.memories(viewer.id, selection)
        if retrievers:
            numbers = [number for number, _ in retrievers.relevant(query.q, vector, selection)[:_MOST_RELEVANT]]
            at_hand = [retrievers.guided[number] for number in numbers if number in retrievers.guided]
            relevant = at_hand if len(at_hand) == len(numbers) else tx.memories.numbered(numbers)
            found += (each for each in relevant if _is_no_oracle(each, query.q))
        self._steering = {each.id: each for each in found if viewer.allowed(each) != ()}
        # Guidance is not filtered, or a filter would tell a withheld memory's scopes and tags.
        self._asked_for = {each.id for each in found if query.admit(each)}

    def finish(self, views: list[MemoryView]) -> Delivered:
        viewer = self._viewer
        if not viewer.gated:
            return Delivered(views)
        now = self._core.clock()
        rulings = self._rulings(views, now)
        given, guidance, entries = [], [], []
        inform: list[Informed] = []
        for view in views:
            ruling = rulings.get(view.id)
            if view.sensitivity is Sensitivity.SENSITIVE:
                given.append(view)
                entries.append(
                    decision(
                        now, "given", "consent", "minimal", viewer, view, viewer.allowances[view.id, view.revision]
                    )
                )
            elif ruling is None or ruling.verdict is Verdict.PASS:
                given.append(view)
                entries.append(
                    decision(now, "given", ruling.reason if ruling else view.sensitivity, "pass", viewer, view)
                )
            else:
                guidance += [ruling.guidance] if ruling.guidance else []
                entries.append(decision(now, "withheld", ruling.reason, ruling.verdict, viewer, view))
        for memory in self._steering.values():
            entries += self._steer(memory, guidance, inform, now)
        self._core.audit.record(entries, at_once=any(entry.verdict in ("minimal", "inform") for entry in entries))
        # Sorted, so that the order tells nothing of the memories behind it.
        return Delivered(given, tuple(sorted(set(guidance))), tuple(inform))

    def _steer(self, memory: Memory, guidance: list[str], inform: list[Informed], now: int) -> list[Decision]:
        viewer, verdicts = self._viewer, []
        if memory.approved_guidance:
            guidance.append(memory.approved_guidance)
            verdicts.append("guidance")
        informing = self._informing if memory.id in self._asked_for else None
        if informing and viewer.may_be_informed(memory.key, informing) and memory.classification.is_only_in(informing):
            inform.append(Informed(id=memory.id, revision=memory.revision, title=memory.title, content=memory.content))
            verdicts.append("inform")
        return [decision(now, "given", viewer.why_withheld(memory), verdict, viewer, memory) for verdict in verdicts]

    def _rulings(self, views: Sequence[MemoryView], now: int) -> dict[str, Ruling]:
        turn, gate = self._viewer.turn, self._gate
        if not (turn and gate and gate.judge_of("confidence")):
            return {}
        items = [_classed(view) for view in views if view.sensitivity is Sensitivity.INTERNAL]
        exchange = Exchange(turn.message, self._viewer.principal.audience, turn.consents)
        return {ruling.record.id: ruling for ruling in gate.rule(items, exchange, now)}


def _classed(view: MemoryView) -> Classed:
    guidance = view.guidance if view.guidance_approved else None
    record = Record(view.id, view.content, view.title, view.source, view.tags, view.scopes, guidance=guidance)
    return Classed(record, Classification(view.sensitivity))


def _is_no_oracle(memory: Memory, query: str) -> bool:
    """If a credential's value could make its guidance arrive, a search would confirm a guess at it."""
    if not memory.classification.is_a_credential:
        return True
    return not set(content_terms(query)).isdisjoint(content_terms(memory.guidance or ""))
