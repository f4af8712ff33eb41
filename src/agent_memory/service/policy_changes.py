"""`warrant apply`: puts the settings' policy in force as it is written, after showing what agents would gain."""

from dataclasses import dataclass, field, replace
from functools import partial

from agent_memory.contract.memory import MemoryView
from agent_memory.domain.filters import Selection
from agent_memory.domain.memory import Memory, Status
from agent_memory.domain.scanning import afresh, scanned
from agent_memory.errors import BadSetting, Conflict
from agent_memory.service.authz.redaction import redact_one
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.pacing import in_steps
from agent_memory.service.policy import in_force, is_reclassed
from agent_memory.service.reclassing import Rescanned, changing_the_policy, rescanned, save_rescanned, sparing
from agent_memory.service.write.admission import Admission
from agent_memory.service.write.changeset import Changeset
from agent_memory.service.write.lifecycle import log_review
from agent_memory.service.write.release import free_heirs, vouches_for
from agent_memory.store.database import Transaction
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.parts import joined
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.scanner import Scanner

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
        """Put the settings' policy in force. It is refused if its effects are no longer those that the plan showed.

        The start of this process has stored what is stricter. So the policy goes first, and memories are freed after
        it: a crash leaves some withheld, which the next plan lists.
        """
        viewer.require_administrator()
        core, freed = self._core, {each.memory.id for each in plan.gains}
        with changing_the_policy(core):
            with core.database.read() as tx:
                _require_unchanged(self._plan(viewer, tx) == plan and not core.policies.is_due(tx))
                stored, wanted, ids = in_force(tx)[0], self._wanted(tx), tx.memories.all_ids()
                version, seq = tx.policies.version(), tx.changes.head()
            scan = sparing(partial(_scanned_afresh, scanner=core.policies.scanner(wanted)), stored, wanted)
            found = _replacements_first(list(rescanned(core, ids, scan)))
            # What was written during that long scan is checked before the lock is taken.
            with core.database.read() as tx:
                _require_unchanged(self._gains_stand(tx, freed, seq))
                seq = tx.changes.head()
            with core.changing() as change:
                tx = change.tx
                held = tx.memories.many(each.memory.id for each in plan.unheld)
                shown = {each.memory.id: each.memory.revision for each in plan.unheld}
                _require_unchanged({each.id: each.revision for each in held.values()} == shown)
                _require_unchanged(tx.policies.version() == version and self._gains_stand(tx, freed, seq))
                core.policies.store(change, wanted, sum(is_reclassed(*each) for each in found), viewer)
            for some in in_steps(found):
                with core.changing() as change:
                    # Heirs are freed with their source, since no later plan would list them.
                    saved = {each.read.id for each in some if save_rescanned(change, each, scan)}
                    free_heirs(viewer, change, change.tx.memories.many(saved & freed).values(), only=freed)
            for memories in in_steps(held.values()):
                with core.changing() as change:
                    for memory in memories:
                        _lift_hold(viewer, change, memory)

    def _plan(self, viewer: Viewer, tx: Transaction) -> PolicyPlan:
        viewer.require_administrator()
        withheld = tx.memories.last_updated(_withheld(tx), None)
        gains = [Gain(redact_one(viewer, tx, each), outcome) for each, outcome in self._gains(tx, withheld)]
        return PolicyPlan(self._core.policies.loosened_keys(tx), gains)

    def _gains(self, tx: Transaction, withheld: list[Memory]) -> list[tuple[Memory, str]]:
        stored, wanted = in_force(tx)[0], self._wanted(tx)
        scanner = self._core.policies.scanner(wanted)
        anew = {each.id: _scanned_afresh(each, scanner) for each in withheld}
        freed = _freed(tx, [anew[each.id] for each in withheld if each.classification.reasons])
        outcomes = ((each, _gain(each, anew[each.id], stored, wanted, is_freed=each.id in freed)) for each in withheld)
        return [(each, outcome) for each, outcome in outcomes if outcome]

    def _gains_stand(self, tx: Transaction, planned: set[str], seq: int) -> bool:
        """Whether the changes after `seq` have neither touched a planned gain nor added one."""
        if not planned.isdisjoint(tx.memories.ids_changed_after(seq)):
            return False
        return not self._gains(tx, tx.memories.changed_after(seq, _withheld(tx)))

    def _wanted(self, tx: Transaction) -> Policy:
        wanted = self._core.settings.warrant
        if wanted is None and in_force(tx)[0].model_dump() != Policy().model_dump():
            raise BadSetting(
                "config.yaml has no warrant section. To go back to the built-in classes, write warrant: {}"
            )
        return wanted or Policy()


def _require_unchanged(is_unchanged: bool) -> None:
    if not is_unchanged:
        raise Conflict("policy_plan_outdated", "The store changed meanwhile, so nothing was applied. Look again.")


def _scanned_afresh(memory: Memory, scanner: Scanner) -> Memory:
    return scanned(afresh(memory), scanner)


def _replacements_first(found: list[Rescanned]) -> list[Rescanned]:
    """A superseded memory would come back for a while if it were freed before its replacement."""
    superseded = [each for each in reversed(found) if each.read.status is Status.SUPERSEDED]
    return [each for each in found if each.read.status is not Status.SUPERSEDED] + superseded


def _withheld(tx: Transaction) -> Selection:
    keys = (number for number, key in tx.access_keys.all() if key.sensitivity is Sensitivity.SENSITIVE or key.has_parts)
    return Selection(tuple(keys), frozenset({Status.ACTIVE, Status.SUPERSEDED}))


def _lift_hold(viewer: Viewer, change: Changeset, shown: Memory) -> None:
    memory = change.tx.memories.get(shown.id)
    if memory and (memory.text, memory.scopes, memory.hold) == (shown.text, shown.scopes, shown.hold):
        log_review(viewer, change, memory, "released by warrant apply")
        change.save(replace(memory, hold=None))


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
