"""The parts that the use cases share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from pathlib import Path

import numpy as np

from agent_memory import hooks
from agent_memory.common.times import Clock
from agent_memory.domain.memory import Memory, Prose, Status
from agent_memory.domain.passages import passages
from agent_memory.errors import reportable
from agent_memory.search.embedder import Embedder
from agent_memory.search.index import Index
from agent_memory.search.retrievers import Retrievers
from agent_memory.search.snapshot import Snapshot
from agent_memory.search.stored_snapshot import StoredSnapshot
from agent_memory.service.audit import AuditLog
from agent_memory.service.authz.key_cache import KeyCache
from agent_memory.service.authz.redaction import redact_one
from agent_memory.service.authz.viewer import HOST, Viewer
from agent_memory.service.consent.caches import SecretCaches
from agent_memory.service.policy import Policies
from agent_memory.service.write.changeset import Changeset
from agent_memory.settings import Settings
from agent_memory.store.database import Database, Reads, Transaction
from agent_memory.store.tables.vectors import Vectors
from agent_memory.warrant.gate import Gate

Embeddings = dict[Prose, Vectors]


class Core:
    """The database, settings, embedder, search index, policy and audit log of one open store."""

    def __init__(self, database: Database, settings: Settings, clock: Clock, home: Path) -> None:
        self.database = database
        self.settings = settings
        self.clock = clock
        self.embedder = Embedder(settings.embedder)
        self.snapshot = StoredSnapshot(database, clock) if database.is_remote else Snapshot(home)
        self.index = Index(database, self.embedder.name, self.snapshot)
        self.key_cache = KeyCache()
        self.secret_caches = SecretCaches(database, clock, self.current_gate)
        self.policies = Policies(settings)
        self.audit = AuditLog(database, clock)
        self.commit_listeners: list[Callable[[], object]] = []

    @contextmanager
    def changing(self, *expected: Reads) -> Iterator[Changeset]:
        """A write transaction. The time is read under its lock, so that times follow commit order."""
        with self.database.write(*expected) as tx:
            changeset = Changeset(tx, self.clock())
            yield changeset
            changed = changeset.log()
            tell_sinks(tx, changed)
            if changed:
                self.database.announce(tx)
        if changed:
            self.tell_listeners()

    def retrievers(self, tx: Transaction, viewer: Viewer) -> AbstractContextManager[Retrievers]:
        """The index that has what a viewer may read. `tx` must not have read yet."""
        return self.index.current(tx, viewer.id if viewer.is_subject else None)

    def current_gate(self) -> Gate:
        with self.database.read() as tx:
            return self.policies.gate(tx)

    def tell_listeners(self) -> None:
        for listener in self.commit_listeners[:]:
            listener()

    def embed_query(self, text: str) -> Vectors | None:
        return self.embedder.try_embed_query(text) if text else None


def embedded(memories: Sequence[Memory], embed: Callable[[list[str]], Vectors | None]) -> Embeddings:
    """The vectors of each document of these memories."""
    cut = {document.prose: passages(*document.prose) for memory in memories for document in memory.documents}
    texts = [text for parts in cut.values() for text in parts]
    vectors = embed(texts) if texts else None
    if vectors is None:
        return {}
    rows = iter(range(len(vectors)))
    return {prose: vectors[list(islice(rows, len(parts)))] for prose, parts in cut.items()}


def vectors_of(memory: Memory, embeddings: Embeddings) -> Vectors | None:
    """A memory's vectors as they are stored: those of its documents, in order. None if any are lacking."""
    found = [embeddings[each] for each in memory.all_prose if each in embeddings]
    return np.concatenate(found) if len(found) == len(memory.all_prose) else None


def tell_sinks(tx: Transaction, changed: Sequence[Memory]) -> None:
    if (sinks := hooks.sinks[:]) and changed:
        tx.flush()
    for sink in sinks:
        for memory in changed:
            tell = sink.withdraw if memory.status is Status.WITHDRAWN else sink.write
            try:
                tell(redact_one(HOST, tx, memory), tx.connection)
            except Exception as error:
                raise reportable(error) from error
