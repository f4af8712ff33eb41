"""`warrant apply`: puts the settings' policy in force as it is written, after showing what agents would gain."""

from dataclasses import dataclass

from agent_memory.contract.memory import MemoryView
from agent_memory.domain.filters import Selection
from agent_memory.domain.memory import Memory, Status
from agent_memory.errors import BadSetting, Conflict
from agent_memory.service.authz.redaction import redact_one
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.handlers import UseCase
from agent_memory.service.policy import in_force
from agent_memory.service.write.release import free_heirs, vouches_for
from agent_memory.store.database import Transaction
from agent_memory.warrant.decision import Sensitivity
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


class PolicyChanges(UseCase):
    def plan(self, viewer: Viewer) -> PolicyPlan:
        with self._core.database.read() as tx:
            return self._plan(viewer, tx)

    def apply(self, viewer: Viewer, plan: PolicyPlan) -> None:
        """Put the settings' policy in force. It is refused if its effects are no longer those that the plan showed."""
        with self._core.changing() as change:
            if self._plan(viewer, change.tx) != plan:
                raise Conflict(
                    "policy_plan_outdated", "The store changed meanwhile, so nothing was applied. Look again."
                )
            self._core.policies.store(change, self._wanted(), viewer)
            freed = {each.memory.id for each in plan.gains if each.outcome == _WHOLE}
            free_heirs(viewer, change, change.tx.memories.many(freed).values(), only=freed)

    def _plan(self, viewer: Viewer, tx: Transaction) -> PolicyPlan:
        viewer.require_administrator()
        stored, wanted = in_force(tx)[0], self._wanted()
        keys = tuple(number for number, key in tx.memories.keys_after(0) if key.sensitivity is Sensitivity.SENSITIVE)
        withheld = tx.memories.last_updated(Selection(keys, frozenset({Status.ACTIVE, Status.SUPERSEDED})), None)
        freed = _freed(tx, [each.scanned(wanted) for each in withheld])
        outcomes = ((each, _WHOLE if each.id in freed else _gain(each, stored, wanted)) for each in withheld)
        gains = [Gain(redact_one(viewer, tx, each), outcome) for each, outcome in outcomes if outcome]
        return PolicyPlan(self._core.policies.loosened_keys(tx), gains)

    def _wanted(self) -> Policy:
        if self._core.settings.warrant is None:
            raise BadSetting(
                "config.yaml has no warrant section. To go back to the built-in classes, write warrant: {}"
            )
        return self._core.settings.warrant


def _freed(tx: Transaction, memories: list[Memory]) -> set[str]:
    """The ids of the memories that are no longer sensitive, with those that were so only by inheriting from them."""
    histories: dict[str | None, list[Memory]] = {}

    def is_free(memory: Memory) -> bool:
        sources = (histories.get(each.source_id) for each in memory.classification.reasons)
        return all(history and vouches_for(history, memory) for history in sources)

    while found := [each for each in memories if each.id not in histories and is_free(each)]:
        histories |= {each.id: [*tx.revisions.all_of(each.id), *tx.memories.many([each.id]).values()] for each in found}
    return set(filter(None, histories))


def _gain(memory: Memory, stored: Policy, wanted: Policy) -> str | None:
    """What agents would get, and do not get now, of a memory that stays withheld."""
    before, after = memory.classification, memory.scanned(wanted).classification
    if after.is_only_in(wanted.informing) and not before.is_only_in(stored.informing):
        return "its text, for a harness"
    lost = sorted(set(before.classes) - set(after.classes))
    return f"it, by a consent that does not name {', '.join(lost)}" if lost else None
