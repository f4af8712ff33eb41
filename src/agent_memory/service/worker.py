"""Background work. The jobs are rows, so they survive a restart, and any process with the store open can do them."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace

from agent_memory.errors import Unavailable, without_text
from agent_memory.search.passages import passages
from agent_memory.service.core import EMBED_JOB, Core
from agent_memory.service.decisions import decision
from agent_memory.service.policies import CLASSIFY_JOB
from agent_memory.service.webhook import WEBHOOK_JOB, send
from agent_memory.store.jobs import Job
from agent_memory.store.memories import in_batches
from agent_memory.times import DAY, HOUR, SECOND
from agent_memory.warrant.classification import CREDENTIALS, Reason
from agent_memory.warrant.judge import JudgeFailed

log = logging.getLogger(__name__)

_SURVEY_JOB = "survey"
_PRUNE_JOB = "prune"
_CHANGES_KEPT_FOR = 30 * DAY
_LONGEST_RETRY = 30 * SECOND
_ROUTINE_DECISIONS_PER_USER = 1_000_000
_POLL_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 8


class Worker:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="agent-memory-worker", daemon=True)
        self._handlers: dict[str, Callable[[Job], None]] = {
            EMBED_JOB: self._embed,
            _SURVEY_JOB: self._survey,
            _PRUNE_JOB: self._prune,
            CLASSIFY_JOB: self._classify,
            WEBHOOK_JOB: self._notify,
        }

    def start(self) -> None:
        """Work on a thread until the service closes."""
        self.plan()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            # A job that outlasts this, such as a download, is still in the store for the next start.
            self._thread.join(timeout=2)

    def plan(self) -> None:
        """Ask for what each start needs."""
        with self._core.database.write() as tx:
            for kind in (_SURVEY_JOB, _PRUNE_JOB):
                tx.jobs.add(kind, "", self._core.clock())

    def catch_up(self, most: int) -> None:
        """For a process too short-lived to start a thread."""
        with self._core.database.read() as tx:
            is_planned = tx.jobs.has(_PRUNE_JOB) and not tx.vectors.oldest_lacks(self._core.embedder.name)
        if not is_planned:
            self.plan()
        self.run_due(most)

    def run_due(self, most: int | None = None) -> bool:
        """Do the jobs that are due. Stops, and returns false, at the first that fails: the next would fail too."""
        done = 0
        try:
            while done != most and not self._stopping.is_set():
                self._core.log.flush()
                if (job := self._take()) is None:
                    break
                self._handlers[job.kind](job)
                done += 1
        except Unavailable:
            return False
        return True

    def _run(self) -> None:
        pause, warm = _POLL_SECONDS, False
        while not self._stopping.is_set():
            try:
                if not warm:
                    with self._core.database.read() as tx, self._core.index.current(tx):
                        warm = True
                well = self.run_due()
            except Exception as error:
                log.error("A background job failed and will be retried: %s", without_text(error))
                well = False
            pause = _POLL_SECONDS if well else min(2 * pause, _LONGEST_PAUSE_SECONDS)
            self._stopping.wait(pause)

    def _take(self) -> Job | None:
        while True:
            now = self._core.clock()
            with self._core.database.read() as tx:
                job = tx.jobs.due(now)
            if job is None:
                return None
            with self._core.database.write() as tx:
                if taken := tx.jobs.begin_attempt(job, now + min(SECOND << min(job.attempts, 8), _LONGEST_RETRY)):
                    return taken

    def _embed(self, job: Job) -> None:
        core = self._core
        with core.database.read() as tx:
            read = tx.memories.get(job.subject)
        vectors = core.embedder.embed(passages(*read.prose)) if read else None
        with core.database.write() as tx:
            memory = tx.memories.get(job.subject)
            # A revision in between saw to its own vectors.
            if read and memory and vectors is not None and memory.prose == read.prose:
                tx.vectors.save(memory.id, core.embedder.name, vectors)
                tx.changes.append("embedded", memory, core.clock())
            tx.jobs.finish(job)

    def _survey(self, job: Job) -> None:
        """Load the model, and find the memories that have no vectors of it."""
        core = self._core
        dimensions = core.embedder.embed(["agent memory"]).shape[1]
        with core.database.read() as tx:
            lacking = tx.vectors.lacking(core.embedder.name, dimensions)
        if lacking:
            log.info("Embedding %d memories in the background. Until then, full text finds them.", len(lacking))
        for batch in in_batches(lacking):
            with core.database.write() as tx:
                for memory_id in batch:
                    tx.jobs.add(EMBED_JOB, memory_id, core.clock())
        with core.database.write() as tx:
            tx.jobs.finish(job)

    def _classify(self, job: Job) -> None:
        core = self._core
        with core.database.read() as tx:
            read, gate = tx.memories.get(job.subject), core.policies.gate(tx)
        judge = gate.judge_of("classify")
        found: tuple[Reason, ...] = ()
        if read and judge and CREDENTIALS not in read.classification.classes:
            try:
                found = judge.classify(read.classed().record, gate.policy)
            except JudgeFailed as failure:
                if job.attempts == 1:
                    core.log.record([decision(core.clock(), "judge", failure.message, "block", None, read)])
                raise
        with core.changing() as change:
            memory = change.tx.memories.get(job.subject)
            if read and memory and memory.text == read.text:
                change.save(replace(memory, classification=memory.classification.judged_as(found)))
            change.tx.jobs.finish(job)

    def _notify(self, job: Job) -> None:
        core, webhook = self._core, self._core.settings.escalation_webhook
        with core.database.read() as tx:
            escalation = tx.escalations.get(job.subject)
        if webhook and escalation and escalation.status == "pending" and escalation.created_at > core.clock() - DAY:
            send(webhook, escalation, core.clock())
        with core.database.write() as tx:
            tx.jobs.finish(job)

    def _prune(self, job: Job) -> None:
        now = self._core.clock()
        with self._core.database.write() as tx:
            tx.changes.prune(now - _CHANGES_KEPT_FOR)
            tx.turns.prune(now - DAY)
            tx.escalations.prune(now - 7 * DAY)
            log_kept_for = self._core.policies.gate(tx).policy.log_retention_days * DAY
            tx.decisions.prune(now - log_kept_for, _ROUTINE_DECISIONS_PER_USER)
            tx.jobs.add(job.kind, job.subject, now + HOUR)
