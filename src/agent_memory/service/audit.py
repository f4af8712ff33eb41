"""The audit log: who was given what, and why. Routine entries are written in batches, so that reads stay reads."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack

from agent_memory.common.times import Clock
from agent_memory.contract.audit import LOG, Log, LogQuery
from agent_memory.contract.memory import MemoryView
from agent_memory.domain.memory import Memory
from agent_memory.errors import Forbidden
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.handlers import handles
from agent_memory.store.database import Database
from agent_memory.store.tables.audit import Decision, Event

_MOST_WAITING = 5000

About = Memory | MemoryView


def decision(
    now: int,
    event: Event,
    reason: str,
    verdict: str | None = None,
    viewer: Viewer | None = None,
    memory: About | None = None,
    variables: Sequence[str] = (),
) -> Decision:
    """Build one entry of the audit log."""
    user, credential, turn, audience = viewer.in_the_log if viewer else (None, None, None, None)
    memory_id, revision, owner = (memory.id, memory.revision, memory.owner_id) if memory else (None, None, None)
    scopes, names = " ".join(memory.scopes) if memory else "", " ".join(variables)
    return Decision(
        now, event, reason, verdict, user, credential, turn, audience, memory_id, revision, owner, scopes, names
    )


def sensitive_text_given(now: int, viewer: Viewer, view: MemoryView) -> Decision:
    """The entry for a sensitive memory or part that a gated caller got: by a consent, or else as its owner's agent."""
    freed = viewer.allowances.get((view.id, view.revision))
    names = view.parts_given or freed or ()
    return decision(now, "given", "its owner's" if freed is None else "consent", "minimal", viewer, view, names)


def concerning(viewer: Viewer) -> str | None:
    """The user whose entries a viewer may read, or `None` for everyone's."""
    viewer.require_person()
    if viewer.is_narrowed:
        raise Forbidden("token_too_narrow", "The log needs a credential that reads all that its user does.")
    return None if viewer.principal.super_user else viewer.id


class AuditLog:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._waiting: list[Decision] = []
        self._flushing = threading.Lock()

    def note(self, entries: Sequence[Decision]) -> None:
        """Queue entries for the next batch. This is safe to call inside a transaction."""
        self._waiting.extend(entries)

    def note_given(self, viewer: Viewer, memories: Sequence[About], reason: str) -> None:
        if viewer.gated:
            self.note([decision(self._clock(), "given", reason, "pass", viewer, memory) for memory in memories])

    def record(self, entries: Sequence[Decision], *, at_once: bool = False) -> None:
        """Queue or write entries. Call it outside any transaction. If the write fails, so does the request."""
        if at_once or len(self._waiting) + len(entries) > _MOST_WAITING:
            self.flush(entries)
        else:
            self.note(entries)

    def record_read(self, entries: Sequence[Decision]) -> None:
        """Record what a read returned. If that includes sensitive text, the entries are on disk before the reply."""
        self.record(entries, at_once=any(entry.verdict in ("minimal", "inform") for entry in entries))

    def flush(self, more: Sequence[Decision] = ()) -> None:
        """Write the queued entries and `more`. After a failure the queue is kept, and `more` is dropped."""
        if not (self._waiting or more):
            return
        with ExitStack() as until_committed:
            with self._database.write() as tx:
                # This lock is taken after the database's, so that callers wait on the one that has a timeout.
                until_committed.enter_context(self._flushing)
                batch = self._waiting[:]
                tx.decisions.add_late([*batch, *more])
            del self._waiting[: len(batch)]

    @handles(LOG)
    def read(self, viewer: Viewer, query: LogQuery) -> Log:
        user = concerning(viewer)
        self.flush()
        with self._database.read() as tx:
            return Log(entries=tx.decisions.newest(query, user))
