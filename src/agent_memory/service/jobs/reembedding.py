"""Makes the vectors that are missing, because the embedder was down or the model has changed."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from agent_memory.common.times import HOUR
from agent_memory.errors import Unavailable
from agent_memory.models.rate_limits import waiting_out_rate_limits
from agent_memory.search.embedder import Embedder
from agent_memory.service.core import Core, embedded, vectors_of
from agent_memory.service.write.changeset import EMBED_JOB
from agent_memory.store.tables.jobs import Job

log = logging.getLogger(__name__)

SURVEY_JOB = "survey"
_BATCH, _FOUND_AT_ONCE = 16, 4096
_PROBE = "agent memory"


class Reembedder:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._lacking: list[str] = []

    def embed_one(self, job: Job) -> None:
        self._embed(self._core.embedder, [job.subject])
        with self._core.database.write() as tx:
            tx.jobs.finish(job)

    def survey(self, job: Job) -> None:
        """Embed one batch and schedule the next. When done, look hourly, as a process may still use the old model."""
        core = self._core
        if not self._lacking and (lacking := self._find(core.embedder, _FOUND_AT_ONCE, but_for_job=EMBED_JOB)):
            log.info("Embedding %d memories in the background. Until then, full text finds them.", len(lacking))
            self._lacking = lacking
        found, self._lacking = self._lacking[:_BATCH], self._lacking[_BATCH:]
        # Check the batch again, since another node may have embedded it.
        batch = found and self._find(core.embedder, among=found)
        try:
            self._embed(core.embedder, batch)
        except Unavailable:
            # Retry each as its own job, so that a text which the endpoint refuses holds up no other.
            with core.database.write() as tx:
                for memory_id in batch:
                    tx.jobs.add(EMBED_JOB, memory_id, core.clock())
            raise
        with core.database.write() as tx:
            tx.jobs.add(job.kind, job.subject, core.clock() + (0 if found else HOUR))

    def fill(self, name: str | None = None) -> Iterator[tuple[int, int]]:
        """Embed each memory that lacks vectors of the named embedder, or the current one. Yield (done, total)."""
        core = self._core
        embedder = core.embedder if name is None else Embedder(core.settings.embedder_named(name))
        try:
            with waiting_out_rate_limits():
                lacking = self._find(embedder)
            failures: list[Unavailable] = []
            for start in range(0, len(lacking), _BATCH):
                with waiting_out_rate_limits():
                    failures += self._embed_all_it_takes(embedder, lacking[start : start + _BATCH])
                yield min(start + _BATCH, len(lacking)), len(lacking)
            if failures:
                raise Unavailable(f"{failures[-1]} Memories left without vectors: {len(failures)} of {len(lacking)}.")
        finally:
            if embedder is not core.embedder:
                embedder.close()

    def drop_other_models(self) -> None:
        with self._core.database.write() as tx:
            tx.vectors.keep_only(self._core.embedder.name)

    def _embed_all_it_takes(self, embedder: Embedder, ids: Sequence[str]) -> list[Unavailable]:
        """Embed memories, and return a failure for each one refused. Raise if the embedder accepts no text at all."""
        try:
            self._embed(embedder, ids)
        except Unavailable as failure:
            embedder.embed([_PROBE])
            if len(ids) == 1:
                return [failure]
            return [each for memory_id in ids for each in self._embed_all_it_takes(embedder, [memory_id])]
        return []

    def _find(self, embedder: Embedder, limit: int | None = None, **which: Any) -> list[str]:
        dimensions = embedder.embed([_PROBE]).shape[1]
        with self._core.database.read() as tx:
            return tx.vectors.lacking(embedder.name, dimensions, limit, **which)

    def _embed(self, embedder: Embedder, ids: Sequence[str]) -> None:
        core = self._core
        with core.database.read() as tx:
            read = [each for each in tx.memories.many(ids).values() if not each.erased]
        embeddings = embedded(read, embedder.embed)
        with core.database.write() as tx:
            # Skip a memory that was revised meanwhile, since that write took care of its own vectors.
            for memory in tx.memories.many(ids).values():
                if (vectors := vectors_of(memory, embeddings)) is not None:
                    tx.vectors.save(memory.id, embedder.name, vectors)
                    tx.changes.append("embedded", memory, core.clock())
