"""The policy in force. It is kept in the store, so that every process classes and gates alike."""

import logging
from functools import partial

from agent_memory.errors import Unavailable
from agent_memory.memories.record import Memory
from agent_memory.models.chat import Question, chat_with
from agent_memory.models.onnx import OnnxModel
from agent_memory.service.changeset import Changeset
from agent_memory.service.decisions import decision
from agent_memory.service.viewer import Viewer
from agent_memory.settings import Settings
from agent_memory.store.database import Transaction
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.gate import Gate
from agent_memory.warrant.judge import Judge
from agent_memory.warrant.policy import EDITION, Policy

log = logging.getLogger(__name__)

CLASSIFY_JOB = "classify"


class Policies:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._model = OnnxModel(settings.reference_model)
        self._latest: tuple[int, Gate] | None = None

    def gate(self, tx: Transaction) -> Gate:
        version, latest = tx.policies.version(), self._latest
        if latest is None or latest[0] != version:
            policy = Policy.model_validate_json(tx.policies.get(version)[0])
            latest = self._latest = version, Gate(policy, self._judge(policy), self._model.tokens)
        return latest[1]

    def in_passing(self, tx: Transaction, viewer: Viewer, memory: Memory) -> Memory:
        """For a reply that is no read, and so does not ask the judge: without the text, where a read would ask."""
        is_judged = viewer.turn and viewer.turn.message and self.gate(tx).policy.gives("confidence")
        return memory.without_text() if is_judged and memory.key.sensitivity is Sensitivity.INTERNAL else memory

    def is_due(self, tx: Transaction) -> bool:
        stored, wanted, edition = self._compared(tx)
        return wanted.model_dump() != stored.model_dump() or edition < EDITION

    def adopt(self, change: Changeset) -> None:
        """Store the settings' policy and class every memory by it, in one transaction: no read falls in between."""
        tx = change.tx
        if not self.is_due(tx):
            return
        stored, wanted, edition = self._compared(tx)
        tx.policies.add(wanted.model_dump_json(), EDITION, change.now)
        reclassed = 0
        ask_judge = wanted.gives("classify") and not (
            stored.gives("classify") and stored.descriptions == wanted.descriptions
        )
        rules_changed = wanted.model_dump()["classes"] != stored.model_dump()["classes"] or edition < EDITION
        for memory_id in tx.memories.all_ids() if rules_changed or ask_judge else ():
            # Read one by one, since saving a memory can change those that derive from it.
            memory = tx.memories.many([memory_id])[memory_id]
            if rules_changed and (scanned := memory.scanned(wanted)) != memory:
                change.save(scanned)
                reclassed += 1
            if ask_judge:
                tx.jobs.add(CLASSIFY_JOB, memory_id, change.now)
        if self._settings.warrant or reclassed:
            summary = f"classes {', '.join(wanted.descriptions)}; {reclassed} memories classed anew"
            tx.decisions.add([decision(change.now, "policy", summary)])
            log.info("The warrant's policy has changed: %s.", summary)

    def _compared(self, tx: Transaction) -> tuple[Policy, Policy, int]:
        record, edition = tx.policies.get(tx.policies.version())
        stored = Policy.model_validate_json(record)
        return stored, self._settings.warrant or stored, edition

    def _judge(self, policy: Policy) -> Judge | None:
        if (wanted := policy.judge) is None:
            return None
        entry = self._settings.models.generative.get(wanted.model)
        chat = chat_with(entry) if entry else partial(_no_such_model, wanted.model)
        return Judge(chat, wanted.jobs, timeout=wanted.timeout_seconds, retries=wanted.retries)


def _no_such_model(name: str, _question: Question) -> str:
    raise Unavailable(f"models.generative has no entry {name}")
