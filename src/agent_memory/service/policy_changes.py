"""`warrant apply`: puts the settings' policy in force as it is written, after showing what agents would gain."""

from dataclasses import dataclass, field, replace

from agent_memory.contract.memory import MemoryView
from agent_memory.domain.filters import Selection
from agent_memory.domain.memory import Memory, Status
from agent_memory.domain.scanning import afresh, scanned
from agent_memory.errors import BadSetting, Conflict
from agent_memory.service.authz.redaction import redact_one
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.policy import in_force
from agent_memory.service.write.admission import Admission
from agent_memory.service.write.lifecycle import log_review
from agent_memory.service.write.release import free_heirs, vouches_for
from agent_memory.store.database import Transaction
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.parts import joined
from agent_memory.warrant.policy import Policy

_WHOLE = "the whole memory"


@dataclass(frozen=True, slots=True)
class Gain:
    """A withheld memory, and what agents would newly get of it under the new policy."""

    memory: MemoryView
    outcome: str


@dataclass(frozen=True, slots=True)
class PolicyPlan:
    loosened: list[str]
    """The settings that are looser than those in force."""
    gains: list[Gain]
    unheld: list[Gain] = field(default_factory=list, compare=False)
    """The held memories that today's screens would let in."""


class PolicyChanges:
    def __init__(self, core: Core, admission: Admission) -> None:
        self._core, self._admission = core, admission

    def plan(self, viewer: Viewer) -> PolicyPlan:
        with self._core.database.read() as tx:
            plan = self._plan(viewer, tx)
            keys = tuple(number for number, key in tx.access_keys.all() if key.held)
            held = [(each, redact_one(viewer, tx, each)) for each in tx.memories.last_updated(Selection(keys), None)]
        unheld = [Gain(view, "it, with no review") for each, view in held if not self._admission.would_hold(each)]
        return replace(plan, unheld=unheld)

    def apply(self, viewer: Viewer, plan: PolicyPlan) -> None:
        """Put the settings' policy in force. It is refused if its effects are no longer those that the plan showed."""
        with self._core.changing() as change:
            held = change.tx.memories.many(each.memory.id for each in plan.unheld)
            has_changed = any(held[each.memory.id].revision != each.memory.revision for each in plan.unheld)
            if has_changed or self._plan(viewer, change.tx) != plan:
                raise Conflict(
                    "policy_plan_outdated", "The store changed meanwhile, so nothing was applied. Look again."
                )
            for memory in (change.tx.memories.many([each])[each] for each in held):
                log_review(viewer, change, memory, "released by warrant apply")
                change.save(replace(memory, hold=None))
            self._core.policies.store(change, self._wanted(change.tx), viewer)
            freed = {each.memory.id for each in plan.gains}
            free_heirs(viewer, change, change.tx.memories.many(freed).values(), only=freed)

    def _plan(self, viewer: Viewer, tx: Transaction) -> PolicyPlan:
        viewer.require_administrator()
        stored, wanted = in_force(tx)[0], self._wanted(tx)
        keys = tuple(
            number for number, key in tx.access_keys.all() if key.sensitivity is Sensitivity.SENSITIVE or key.has_parts
        )
        withheld = tx.memories.last_updated(Selection(keys, frozenset({Status.ACTIVE, Status.SUPERSEDED})), None)
        scanner = self._core.policies.scanner(wanted)
        anew = {each.id: scanned(afresh(each), scanner) for each in withheld}
        freed = _freed(tx, [anew[each.id] for each in withheld if each.classification.reasons])
        outcomes = ((each, _gain(each, anew[each.id], stored, wanted, is_freed=each.id in freed)) for each in withheld)
        gains = [Gain(redact_one(viewer, tx, each), outcome) for each, outcome in outcomes if outcome]
        return PolicyPlan(self._core.policies.loosened_keys(tx), gains)

    def _wanted(self, tx: Transaction) -> Policy:
        wanted = self._core.settings.warrant
        if wanted is None and in_force(tx)[0].model_dump() != Policy().model_dump():
            raise BadSetting(
                "config.yaml has no warrant section. To go back to the built-in classes, write warrant: {}"
            )
        return wanted or Policy()


def _freed(tx: Transaction, memories: list[Memory]) -> set[str]:
    """The ids of the memories that are no longer sensitive, with those that were so only by inheriting from them."""
    histories: dict[str | None, list[Memory]] = {}
    # An heir may have copied what is still withheld as a part.
    with_parts = {each.id for each in memories if each.parts}

    def is_free(memory: Memory) -> bool:
        sources = (
            None if each.source_id in with_parts else histories.get(each.source_id)
            for each in memory.classification.reasons
        )
        return all(history and vouches_for(history, memory) for history in sources)

    while found := [each for each in memories if each.id not in histories and is_free(each)]:
        histories |= {each.id: [*tx.revisions.all_of(each.id), *tx.memories.many([each.id]).values()] for each in found}
    return set(filter(None, histories))


def _withheld_lines(memory: Memory) -> set[tuple[int, bool]]:
    """Each withheld line. One that not even the owner's agents get is there a second time, with True."""
    _, marks = joined(memory.content, memory.parts)
    marked = zip(marks, memory.parts, strict=True)
    return {(line, level) for mark, part in marked for line in mark.lines for level in (False, not part.is_personal)}


def _gain(memory: Memory, anew: Memory, stored: Policy, wanted: Policy, *, is_freed: bool) -> str | None:
    """What agents would get of a memory, and do not get now."""
    before, after = memory.classification, anew.classification
    if is_freed:
        return "all but its withheld parts" if anew.parts else _WHOLE
    if not _withheld_lines(memory) <= _withheld_lines(anew) and not (after.reasons and not after.flows_to_its_owner):
        return "some of its withheld parts"
    if after.flows_to_its_owner and not before.flows_to_its_owner and before.reasons:
        return "it, if they are its owner's"
    if after.is_only_in(wanted.informing) and not before.is_only_in(stored.informing):
        return "its text, for a harness"
    lost = sorted(set(before.classes) - set(after.classes))
    return f"it, by a consent that does not name {', '.join(lost)}" if lost else None
