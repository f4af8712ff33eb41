"""Background work that is still to do. There is one row for each kind and subject."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace

from sqlalchemy import bindparam, func, select

from agent_memory.common.times import HOUR, SKEW
from agent_memory.store.schema import jobs
from agent_memory.store.tables.rows import Rows

_LONGEST_DELAY = HOUR + SKEW
"""The longest that a job is postponed. One that is due later was dated by a wrong clock, and counts as due now."""

_ONE = select(jobs).filter_by(kind=bindparam("kind"), subject=bindparam("subject"))
_DUE = (
    select(jobs)
    .where((jobs.c.run_at <= bindparam("now")) | (jobs.c.run_at > bindparam("latest")))
    .where(jobs.c.kind.not_in(bindparam("kinds")))
    .order_by(jobs.c.run_at)
    .limit(1)
)


@dataclass(frozen=True, slots=True)
class Job:
    kind: str
    subject: str
    attempts: int
    run_at: int


class JobRows(Rows):
    def add(self, kind: str, subject: str, now: int) -> None:
        """Queue a job. If it is already queued, its attempts and its time are reset."""
        self._upsert(jobs, {"kind": kind, "subject": subject}, {"attempts": 0, "run_at": now})

    def get(self, kind: str, subject: str = "") -> Job | None:
        return next((Job(*row) for row in list(self._run(_ONE, kind=kind, subject=subject))), None)

    def due(self, now: int, but_for: Collection[str]) -> Job | None:
        """The job that has waited longest, leaving out some kinds."""
        row = self._db.execute(_DUE, {"now": now, "latest": now + _LONGEST_DELAY, "kinds": list(but_for)}).first()
        return Job(*row) if row else None

    def backlog(self) -> dict[str, tuple[int, int]]:
        """For each kind of job, how many are queued, and the most attempts that one has had."""
        query = select(jobs.c.kind, func.count(), func.max(jobs.c.attempts)).group_by(jobs.c.kind)
        return {kind: (count, attempts) for kind, count, attempts in self._db.execute(query)}

    def begin_attempt(self, job: Job, retry_at: int) -> Job | None:
        """Claim a job, unless another process just did. It is due again at `retry_at` if the attempt never ends."""
        taken = replace(job, attempts=job.attempts + 1, run_at=retry_at)
        return taken if self._db.execute(jobs.update().filter_by(**asdict(job)), asdict(taken)).rowcount else None

    def finish(self, job: Job) -> None:
        """Delete a job, unless it was queued again while it ran."""
        self._db.execute(jobs.delete().filter_by(**asdict(job)))
