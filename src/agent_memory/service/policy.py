"""The policy in force. It is kept in the store, so that every process classifies and withholds alike."""

import logging
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from agent_memory.domain.memory import Memory
from agent_memory.domain.scanning import scanned
from agent_memory.errors import Unavailable
from agent_memory.models.chat import Question, chat_with
from agent_memory.models.onnx import OnnxModel
from agent_memory.service.audit import decision
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.write.changeset import Changeset
from agent_memory.service.write.upgrades import retaining, upgrading
from agent_memory.settings import Settings
from agent_memory.store.database import Transaction
from agent_memory.store.tables.policies import Version
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.draft_check.checker import Checker
from agent_memory.warrant.gate import Gate
from agent_memory.warrant.judge import Judge
from agent_memory.warrant.policy import EDITION, Policy
from agent_memory.warrant.scanner import Scanner
from agent_memory.warrant.strictness import loosened_keys, tightened

log = logging.getLogger(__name__)

CLASSIFY_JOB = "classify"


class Policies:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._model = OnnxModel(settings.reference_model)
        # One for all policies, since what the model has read does not depend on them.
        self._checker = Checker(self._model.tokens)
        self._latest: tuple[Version, Gate] | None = None
        self._scanner: Scanner | None = None

    def gate(self, tx: Transaction) -> Gate:
        version, latest = tx.policies.version(), self._latest
        if latest is None or latest[0] != version:
            policy = in_force(tx)[0]
            latest = self._latest = version, Gate(policy, self._judge(policy), self._checker)
        return latest[1]

    def scanner(self, policy: Policy) -> Scanner:
        if (scanner := self._scanner) is None or scanner.policy is not policy:
            scanner = self._scanner = Scanner(policy, self._model)
        return scanner

    def without_unjudged_text(self, tx: Transaction, viewer: Viewer, memory: Memory) -> Memory:
        """A memory for the reply to a pin or a change. These skip the judge, so text that needs it is left out."""
        # Nor are they logged as giving sensitive text, so they have no part that needs a consent.
        if viewer.gated:
            memory = replace(memory.showing_all_but(viewer.withheld_parts(memory)), parts=())
        is_judged = viewer.turn and viewer.turn.message and self.gate(tx).policy.gives("confidence")
        return memory.without_text() if is_judged and memory.key.sensitivity is not Sensitivity.PUBLIC else memory

    def is_due(self, tx: Transaction) -> bool:
        """Whether the stored policy needs updating: the settings are stricter, or the built-in rules are newer."""
        stored, edition = in_force(tx)
        return self.at_start(tx).model_dump() != stored.model_dump() or edition < EDITION

    def adopt(self, change: Changeset) -> None:
        """Store the stricter parts of the settings' policy, and class every memory by it, in one transaction."""
        if not self.is_due(tx := change.tx):
            return
        wanted, (stored, edition) = self.at_start(tx), in_force(tx)
        is_upgrade, scanner, reclassed = edition < EDITION, self.scanner(wanted), 0
        with upgrading(change, edition) if is_upgrade else nullcontext():
            for memory_id in tx.memories.all_ids() if is_upgrade or has_other_classes(wanted, stored) else ():
                # Read one by one, since saving a memory can change those that derive from it.
                memory = tx.memories.many([memory_id])[memory_id]
                reclassed += save_reclassed(
                    change, memory, scanned(retaining(memory) if is_upgrade else memory, scanner)
                )
        self.store(change, wanted, reclassed)

    def warn_of_loosening(self, tx: Transaction) -> None:
        if keys := self.loosened_keys(tx):
            log.warning(
                "config.yaml would loosen the warrant's policy (%s), so the stricter stored one stays in force."
                " To loosen it, run: agent-memory warrant apply",
                ", ".join(keys),
            )

    def loosened_keys(self, tx: Transaction) -> list[str]:
        """The settings in which this process's config.yaml is looser than the policy in force."""
        wanted = self._settings.warrant
        return (
            loosened_keys(in_force(tx)[0], wanted, _classes_in_use(tx)) if wanted and self._settings_differ(tx) else []
        )

    def store(self, change: Changeset, wanted: Policy, reclassed: int, by: Viewer | None = None) -> None:
        """Put a policy in force. The memories must already be classed at least as strictly as it would class them."""
        tx = change.tx
        stored = in_force(tx)[0]
        tx.policies.add(wanted.model_dump_json(), EDITION, change.now)
        if wanted.gives("classify") and not (stored.gives("classify") and stored.descriptions == wanted.descriptions):
            tx.memories.queue_all(CLASSIFY_JOB, change.now)
        if self._settings.warrant or reclassed:
            summary = f"classes {', '.join(wanted.descriptions)}; {reclassed} memories classed anew"
            tx.decisions.add([decision(change.now, "policy", summary, None, by)])
            log.info("The warrant's policy in force now has the %s.", summary)

    def at_start(self, tx: Transaction) -> Policy:
        """The policy that a start puts in force. Only `warrant apply` loosens a policy."""
        stored, wanted = in_force(tx)[0], self._settings.warrant
        return (
            tightened(stored, wanted, _classes_in_use(tx)) if wanted and self._settings_differ(tx) else wanted or stored
        )

    def _settings_differ(self, tx: Transaction) -> bool:
        """Whether the store has a policy, and the settings a different one. A new store takes any policy whole."""
        wanted = self._settings.warrant
        return bool(wanted and tx.policies.version() and wanted.model_dump() != in_force(tx)[0].model_dump())

    def _judge(self, policy: Policy) -> Judge | None:
        if (wanted := policy.judge) is None:
            return None
        entry = self._settings.models.generative.get(wanted.model)
        chat = chat_with(entry) if entry else partial(_no_such_model, wanted.model)
        return Judge(chat, wanted.jobs, timeout=wanted.timeout_seconds, retries=wanted.retries)


def has_other_classes(one: Policy, other: Policy) -> bool:
    return bool(one.model_dump()["classes"] != other.model_dump()["classes"])


def is_reclassed(before: Memory, after: Memory) -> bool:
    """Whether a scan has changed a memory's readers, or their text."""
    return (after.key, after.content, after.guidance_approved) != (before.key, before.content, before.guidance_approved)


def save_reclassed(change: Changeset, before: Memory, after: Memory) -> bool:
    """Save a memory that was scanned again, and return whether it `is_reclassed`."""
    if is_reclassed(before, after):
        change.save_scanned(before, after)
        return True
    if after != before:
        # Nobody is told, and the revision stays.
        change.tx.memories.save(after, before)
    return False


def _no_such_model(name: str, _question: Question) -> str:
    raise Unavailable(f"models.generative has no entry {name}")


def in_force(tx: Transaction) -> tuple[Policy, int]:
    """The stored policy, and the edition of the built-in rules that the memories were classed with."""
    record, edition = tx.policies.in_force()
    return Policy.model_validate_json(record), edition


def _classes_in_use(tx: Transaction) -> set[str]:
    return {name for _, key in tx.access_keys.all() for name in key.classes}
