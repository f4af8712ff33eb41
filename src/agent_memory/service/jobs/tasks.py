"""The background jobs that belong to no use case: asking the judge, calling the webhook, and dropping old rows."""

from dataclasses import replace
from operator import attrgetter

from agent_memory.common.times import DAY, HOUR
from agent_memory.domain.memory import Memory
from agent_memory.domain.scanning import scanned
from agent_memory.errors import Unavailable
from agent_memory.service.audit import decision
from agent_memory.service.consent.webhook import send
from agent_memory.service.conversations.forgetting import RETENTION_JOB
from agent_memory.service.distilling.distiller import DISTIL_JOB
from agent_memory.service.handlers import UseCase
from agent_memory.service.jobs.rechecking import recheck
from agent_memory.service.write.edits import without_auto_links
from agent_memory.store.tables import changes
from agent_memory.store.tables.jobs import Job
from agent_memory.store.tables.retention import oldest_time_kept
from agent_memory.warrant.classification import Reason
from agent_memory.warrant.judge import JudgeFailed

PRUNE_JOB = "prune"
ROUTINE_DECISIONS_PER_USER = 1_000_000


class Tasks(UseCase):
    def classify(self, job: Job) -> None:
        core = self._core

        def ask(memory: Memory) -> tuple[Reason, ...]:
            gate = core.current_gate()
            if not (judge := gate.judge_of("classify")) or memory.erased or memory.classification.is_a_credential:
                return ()
            whole = "\n\n".join(filter(None, [memory.content, memory.source, *memory.remarks]))
            try:
                return judge.classify(replace(memory.classed().record, content=whole), gate.policy)
            except JudgeFailed as failure:
                if job.attempts == 1:
                    core.audit.record([decision(core.clock(), "judge", failure.message, "block", None, memory)])
                raise

        def apply(memory: Memory, found: tuple[Reason, ...], _now: int) -> Memory:
            memory = without_auto_links(memory) if found else memory
            return replace(memory, classification=memory.classification.judged_as(found))

        recheck(core, job, attrgetter("text"), ask, apply)

    def rescan(self, job: Job) -> None:
        """Look for personal matters in a memory that was written while the model was unavailable."""
        core = self._core
        with core.database.read() as tx:
            read, scanner = tx.memories.get(job.subject), core.policies.scanner(core.policies.gate(tx).policy)
            version = tx.policies.version()
        memory = read and scanned(read, scanner)
        if memory and memory.awaits_the_model:
            raise Unavailable("The model that finds personal matters is unavailable.")
        with core.changing() as change:
            if change.tx.policies.version() != version:
                return  # The job is tried again, under the new policy.
            # A change meanwhile has asked for a job of its own.
            if read and memory and change.tx.memories.get(job.subject) == read:
                change.save_scanned(read, memory)
            change.tx.jobs.finish(job)

    def notify(self, job: Job) -> None:
        core, webhook = self._core, self._core.settings.escalation_webhook
        with core.database.read() as tx:
            escalation = tx.escalations.get(job.subject)
        if webhook and escalation and escalation.status == "pending" and escalation.created_at > core.clock() - DAY:
            send(webhook, escalation, core.clock())
        with core.database.write() as tx:
            tx.jobs.finish(job)

    def prune(self, job: Job) -> None:
        now = self._core.clock()
        with self._core.database.write() as tx:
            tx.changes.prune(now - changes.KEPT_FOR)
            tx.watches.prune(now - changes.KEPT_FOR)
            tx.turns.prune(now - DAY)
            tx.escalations.prune(now - 7 * DAY)
            log_kept_for = self._core.policies.gate(tx).policy.log_retention_days * DAY
            tx.decisions.prune(oldest_time_kept(tx.connection, now, log_kept_for), ROUTINE_DECISIONS_PER_USER)
            if self._core.settings.conversations.keep_days:
                tx.jobs.add(RETENTION_JOB, "", now)
            if self._core.settings.distilling.model:
                tx.jobs.add(DISTIL_JOB, "", now)
            tx.jobs.add(job.kind, job.subject, now + HOUR)
