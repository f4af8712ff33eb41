"""Turns the retrievers' ranking into a search's hits, each with its relevance and its excerpt."""

from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from agent_memory.contract.recall import Query
from agent_memory.domain.indexing import with_vectors
from agent_memory.domain.memory import Memory
from agent_memory.search.fusion import Ranking
from agent_memory.search.relevance import RELEVANT, Match, Matcher
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.store.database import Transaction
from agent_memory.store.tables.vectors import Vectors

# How many of the ranking are looked at, when some may drop or be left out.
_DEPTH = 20


class Hit(NamedTuple):
    memory: Memory
    score: float
    match: Match


def best_hits(
    core: Core, viewer: Viewer, tx: Transaction, query: Query, vector: Vectors | None, ranking: Ranking
) -> list[Hit]:
    matcher = Matcher(query.q, vector, core.embedder.scale)

    def matched(some: Ranking) -> Iterator[Hit]:
        memories = tx.memories.numbered([number for number, _ in some])
        vectors = {} if vector is None else tx.vectors.many([each.id for each in memories], core.embedder.name)
        for memory, (_, score) in zip(memories, some, strict=True):
            (_, of_the_rest), *parts = with_vectors(memory, vectors.get(memory.id))
            match = matcher.match(memory.heading, memory.prose[1], of_the_rest)
            for part, of_the_part in parts:
                if viewer.may_read(part.key):
                    match = max(
                        match, matcher.match(memory.heading, part.prose[1], of_the_part), key=attrgetter("relevance")
                    )
            yield Hit(memory, score, match)

    hits = list(matched(ranking[: query.limit]))
    if not query.relevant and all(hit.match.is_whole for hit in hits):
        return hits
    hits = _long_ones_discounted([*hits, *matched(ranking[query.limit : _DEPTH])])
    return [hit for hit in hits if hit.match.relevance >= RELEVANT or not query.relevant][: query.limit]


def _long_ones_discounted(hits: list[Hit]) -> list[Hit]:
    """Both retrievers find a long memory by luck. So if any hit is relevant, it keeps only its share of score."""
    best = max((hit.match.relevance for hit in hits), default=0)
    discounted = (
        hit if hit.match.is_whole or best < RELEVANT else hit._replace(score=hit.score * hit.match.relevance / best)
        for hit in hits
    )
    return sorted(discounted, key=lambda hit: -hit.score)
