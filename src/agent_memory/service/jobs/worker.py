"""Background work. Jobs are rows, so they survive a restart. Any process can do them, one at a time of each kind.

One thread writes the audit log and the tokens' last uses, keeps the index up and looks for due jobs. It runs none
itself: each kind of job gets a thread while it has work, so a slow model or webhook holds up only its own kind.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping
from itertools import count, islice

from agent_memory.common.breaker import CircuitBreaker
from agent_memory.common.times import SECOND
from agent_memory.errors import Unavailable, without_text
from agent_memory.models.rate_limits import RateLimited, waiting_out_rate_limits
from agent_memory.service.core import Core
from agent_memory.service.distilling.distiller import DISTIL_JOB
from agent_memory.service.identity.token_uses import TokenUses
from agent_memory.service.jobs.reembedding import SURVEY_JOB
from agent_memory.service.jobs.tasks import PRUNE_JOB
from agent_memory.store.tables.jobs import Job

log = logging.getLogger(__name__)

_LONGEST_RETRY = 30 * SECOND
_POLL_SECONDS = 0.25
_REST_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 8
_STOP_SECONDS = 2


class Worker:
    def __init__(self, core: Core, token_uses: TokenUses, handlers: Mapping[str, Callable[[Job], None]]) -> None:
        self._core, self._token_uses = core, token_uses
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="agent-memory-worker", daemon=True)
        self._handlers = handlers
        self._job_threads: dict[str, threading.Thread] = {}
        self._breakers = {kind: CircuitBreaker() for kind in handlers}

    def start(self) -> None:
        """Work in the background until the service closes."""
        self.plan()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._token_uses.are_waiting and self._thread.ident is None:
            # The thread only writes them and ends. So a command that has just read never waits out a long write.
            self._thread.start()
        # A job that outlasts this, such as a download, is still in the store for the next start.
        deadline = time.monotonic() + _STOP_SECONDS
        if self._thread.is_alive():
            self._thread.join(_STOP_SECONDS)
        for thread in list(self._job_threads.values()):
            thread.join(max(0, deadline - time.monotonic()))

    def plan(self) -> None:
        """Schedule the recurring jobs: the search for missing vectors, and pruning."""
        with self._core.database.write() as tx:
            for kind in (SURVEY_JOB, PRUNE_JOB):
                tx.jobs.add(kind, "", self._core.clock())

    def catch_up(self, most: int) -> None:
        """Run up to `most` due jobs now, for a process that is too short-lived to start a thread."""
        with self._core.database.read() as tx:
            is_planned = tx.jobs.get(PRUNE_JOB) and not tx.vectors.oldest_lacks(self._core.embedder.name)
        if not is_planned:
            self.plan()
        # Nothing waits for distilling, so no command should.
        self.run_due(most, but_for=[DISTIL_JOB])

    def run_due(self, most: int | None = None, but_for: Collection[str] = ()) -> bool:
        """Do the jobs that are due, and return whether all went well."""
        try:
            return not self._work(most, but_for)
        except Unavailable:
            return False

    def _work(self, most: int | None, but_for: Collection[str]) -> set[str]:
        """Run due jobs, and return the kinds that failed. A kind stops at its first failure, as more would follow."""
        failed: set[str] = set()
        elsewhere: set[str] = set()
        core = self._core
        for _ in islice(count(), most):
            core.audit.flush()
            with core.database.read() as tx:
                due = tx.jobs.due(core.clock(), {*but_for, *failed, *elsewhere})
            if self._stopping.is_set() or due is None:
                break
            with core.database.alone(due.kind) as is_mine:
                if not is_mine:
                    elsewhere.add(due.kind)
                elif not self._attempt(due):
                    failed.add(due.kind)
        return failed

    def _attempt(self, due: Job) -> bool:
        retry_at = self._core.clock() + min(SECOND << min(due.attempts, 8), _LONGEST_RETRY)
        with self._core.database.write() as tx:
            job = tx.jobs.begin_attempt(due, retry_at)
        try:
            if job:
                self._handlers[job.kind](job)
        except Exception as error:
            if not isinstance(error, Unavailable):
                log.error("A background job failed and will be retried: %s", without_text(error))
            asked_for = error.seconds if isinstance(error, RateLimited) else None
            self._breakers[due.kind].open_for(asked_for or _REST_SECONDS)
            return False
        return True

    def _run(self) -> None:
        pause = _POLL_SECONDS
        while not self._stopping.is_set():
            try:
                self._core.audit.flush()
                self._core.index.keep_up()
                self._core.secret_caches.keep_up()
                self._start_due_kinds()
                self._token_uses.flush()
                pause = _POLL_SECONDS
            except Exception as error:
                _report(error)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            self._stopping.wait(pause)
        self._token_uses.flush()

    def _start_due_kinds(self) -> None:
        busy = {kind for kind, thread in self._job_threads.items() if thread.is_alive()}
        busy |= {kind for kind, breaker in self._breakers.items() if breaker.is_open}
        while not self._stopping.is_set():
            with self._core.database.read() as tx:
                due = tx.jobs.due(self._core.clock(), busy)
            if due is None:
                break
            busy.add(due.kind)
            thread = threading.Thread(
                target=self._run_kind, args=[due.kind], name=f"agent-memory-{due.kind}", daemon=True
            )
            thread.start()
            self._job_threads[due.kind] = thread

    def _run_kind(self, kind: str) -> None:
        try:
            with waiting_out_rate_limits(self._stopping):
                self._work(None, self._handlers.keys() - {kind})
        except Exception as error:
            _report(error)
            self._breakers[kind].open_for(_REST_SECONDS)


def _report(error: Exception) -> None:
    cause = error.message if isinstance(error, Unavailable) else without_text(error)
    log.error("Background work failed and will be retried: %s", cause)
