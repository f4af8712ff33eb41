"""Turns the retrievers' ranking into a search's hits, each with its relevance and its excerpt.

Both retrievers find a long memory by luck, since it has many words and many passages. That is made up for here.
"""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

from agent_memory.contract.recall import Query
from agent_memory.domain.filters import Selection
from agent_memory.domain.indexing import with_vectors
from agent_memory.domain.memory import Memory
from agent_memory.search.fusion import Ranking
from agent_memory.search.relevance import RELEVANT, Match, Matcher, has_a_subject
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.store.database import Transaction
from agent_memory.store.tables.vectors import Vectors

# How many of the ranking are looked at, when some may drop or be left out.
_DEPTH = 20


class Hit(NamedTuple):
    number: int
    memory: Memory
    score: float
    match: Match


def best_hits(
    core: Core,
    viewer: Viewer,
    tx: Transaction,
    query: Query,
    vector: Vectors | None,
    ranking: Ranking,
    nearest: Collection[int],
    selection: Selection,
) -> list[Hit]:
    """`nearest` are the few memories closest in meaning, which are looked at wherever they stand in the ranking."""
    matcher = Matcher(query.q, vector, core.embedder.scale)

    def matched(some: Ranking) -> Iterator[Hit]:
        loaded = tx.vectors.with_memories([number for number, _ in some], core.embedder.name)
        for (memory, vectors), (number, score) in zip(loaded, some, strict=True):
            yield Hit(number, memory, score, _match(matcher, viewer, memory, vectors))

    hits = list(matched(ranking[: query.limit]))
    if query.relevant or not all(hit.match.is_whole for hit in hits):
        hits += matched(
            [each for at, each in enumerate(ranking) if at >= query.limit and (at < _DEPTH or each[0] in nearest)]
        )
        hits = _short_ones_lifted(_long_ones_discounted(hits))
    if answers := _answers(tx, hits, selection):
        lacking = answers.keys() - {hit.number for hit in hits}
        hits += matched([(number, hits[-1].score) for number in answers if number in lacking])
        hits = [_at_least(hit, answers.get(hit.number, 0)) for hit in hits]
    return [hit for hit in hits if hit.match.relevance >= RELEVANT or not query.relevant][: query.limit]


def _answers(tx: Transaction, hits: list[Hit], selection: Selection) -> dict[int, float]:
    """By row number, the messages that follow relevant questions, each with its question's relevance."""
    questions = {
        hit.number: hit.match.relevance
        for hit in hits
        if hit.memory.conversation and hit.match.relevance >= RELEVANT and hit.match.excerpt.endswith(("?", "？"))
    }
    found = tx.conversations.surrounded(list(questions), selection, [1]) if questions else ()
    return {answer: questions[each.number] for each in found for answer in each.neighbours if answer}


def _at_least(hit: Hit, relevance: float) -> Hit:
    is_raised = relevance > hit.match.relevance and has_a_subject(hit.match.excerpt)
    return hit._replace(match=hit.match._replace(relevance=relevance)) if is_raised else hit


def notes_first(notes: list[Hit], messages: list[Hit]) -> list[Hit]:
    """Merge the two kinds, each in its own order. A message passes no relevant note, and no more relevant one."""
    if not (notes and messages):
        return notes or messages
    of_notes = (1 if best >= RELEVANT else best for best in _best_to_come(notes))
    placed = [*zip(of_notes, notes, strict=True), *zip(_best_to_come(messages), messages, strict=True)]
    merged = [hit for _, hit in sorted(placed, key=lambda each: -each[0])]
    falling = accumulate((hit.score for hit in merged), min)
    return [hit._replace(score=score) for hit, score in zip(merged, falling, strict=True)]


def _best_to_come(hits: list[Hit]) -> list[float]:
    """For each hit, the highest relevance from it to the end."""
    return [*accumulate((hit.match.relevance for hit in reversed(hits)), max)][::-1]


def _match(matcher: Matcher, viewer: Viewer, memory: Memory, vectors: Vectors | None) -> Match:
    """The best match in those of a memory's documents that the viewer may read."""
    match = partial(matcher.match, memory.heading, is_a_message=memory.kind == "message")
    if not memory.parts:
        return match(memory.content, vectors)
    rest, *parts = with_vectors(memory, vectors)
    readable = [rest, *(each for each in parts if viewer.may_read(each[0].key))]
    matches = (match(document.content, its_vectors) for document, its_vectors in readable)
    return max(matches, key=attrgetter("relevance"))


def _long_ones_discounted(hits: list[Hit]) -> list[Hit]:
    """If any hit is relevant, a long one keeps only as much of its score as it has of the best relevance."""
    best = max((hit.match.relevance for hit in hits), default=0)
    discounted = (
        hit if hit.match.is_whole or best < RELEVANT else hit._replace(score=hit.score * hit.match.relevance / best)
        for hit in hits
    )
    return sorted(discounted, key=lambda hit: -hit.score)


def _short_ones_lifted(hits: list[Hit]) -> list[Hit]:
    """A relevant short hit passes the long ones just above it that are further in meaning, and takes their score."""
    ordered: list[Hit] = []
    for hit in hits:
        at, match = len(ordered), hit.match
        while at and match.is_whole and match.relevance >= RELEVANT:
            if (above := ordered[at - 1].match).is_whole or above.cosine >= match.cosine:
                break
            at -= 1
        ordered.insert(at, hit if at == len(ordered) else hit._replace(score=ordered[at].score))
    return ordered
