"""Ranks a message with its context. An answer seldom repeats the words of its question, but it stands beside them.

Only selected messages are neighbours, so a hidden one lends nothing and takes up no place. The weights were chosen by
measuring; see docs/benchmarks.md.
"""

from collections import defaultdict
from collections.abc import Mapping
from heapq import nlargest
from operator import mul
from typing import NamedTuple

from agent_memory.common.terms import terms
from agent_memory.domain.filters import Selection
from agent_memory.domain.indexing import words_asked
from agent_memory.search.fusion import Ranking, ranked
from agent_memory.store.database import Transaction
from agent_memory.store.tables.conversations import Conversation

_DISTANCES = 2, 1, -1, -2
_CANDIDATES, _ROUGH_WEIGHT = 60, 0.3


class Context(NamedTuple):
    """What speaks for a message beside its own score: first, the scores of its neighbours."""

    two_before: float
    before: float
    after: float
    two_after: float
    conversation: float
    """The sum of the squared scores in its conversation."""
    speaker: float
    """1 if the query names its speaker."""


WEIGHTS = Context(two_before=0.25, before=0.5, after=0.6, two_after=0.45, conversation=0.6, speaker=0.25)


def in_context(tx: Transaction, query: str, ranking: Ranking, selection: Selection) -> Ranking:
    return blended(dict(ranking), contexts(tx, query, ranking, selection), WEIGHTS)


def contexts(tx: Transaction, query: str, ranking: Ranking, selection: Selection) -> dict[int, Context]:
    """By row number, the contexts of the likeliest messages that are in the ranking or near one that is."""
    scores = dict(ranking)
    lent: dict[int, list[float]] = {}
    said_in: dict[int, Conversation] = {}
    totals: dict[Conversation, float] = defaultdict(float)
    for number, conversation, neighbours in tx.conversations.surrounded(list(scores), selection, _DISTANCES):
        totals[conversation] += scores[number] ** 2
        for each in filter(None, (number, *neighbours)):
            said_in[each] = conversation
            lent.setdefault(each, [0.0] * len(_DISTANCES))
        for place, neighbour in enumerate(neighbours):
            if neighbour:
                lent[neighbour][place] = scores[number]
    likeliest = nlargest(_CANDIDATES, lent, key=lambda each: scores.get(each, 0) + _ROUGH_WEIGHT * sum(lent[each]))
    asked = set(words_asked(query))
    is_named = (not asked.isdisjoint(terms(each.title or "")) for each in tx.memories.numbered(likeliest))
    return {
        number: Context._make([*lent[number], totals[said_in[number]], speaker])
        for number, speaker in zip(likeliest, is_named, strict=True)
    }


def blended(scores: Mapping[int, float], around: Mapping[int, Context], weights: Context) -> Ranking:
    return ranked({number: scores.get(number, 0) + sum(map(mul, around[number], weights)) for number in around})
