"""Ranks a message with its context. An answer seldom repeats the words of its question, but it stands beside them.

Only selected messages are neighbours, so a hidden one lends nothing and takes up no place. The weights were chosen by
measuring; see docs/benchmarks.md.
"""

from collections import defaultdict
from collections.abc import Mapping
from operator import mul
from typing import NamedTuple

from agent_memory.domain.filters import Selection
from agent_memory.search.fusion import Ranking, ranked
from agent_memory.store.database import Transaction
from agent_memory.store.tables.conversations import Conversation

_DISTANCES = 2, 1, -1, -2


class Context(NamedTuple):
    """The scores around a message."""

    two_before: float
    before: float
    after: float
    two_after: float
    conversation: float
    """The sum of the squared scores in its conversation."""


WEIGHTS = Context(two_before=0.3, before=0.5, after=0.3, two_after=0.2, conversation=0.2)


def in_context(tx: Transaction, ranking: Ranking, selection: Selection) -> Ranking:
    return blended(dict(ranking), contexts(tx, ranking, selection), WEIGHTS)


def contexts(tx: Transaction, ranking: Ranking, selection: Selection) -> dict[int, Context]:
    """By row number, the context of each message that is in the ranking or near one that is."""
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
    return {number: Context._make([*lent[number], totals[said_in[number]]]) for number in lent}


def blended(scores: Mapping[int, float], around: Mapping[int, Context], weights: Context) -> Ranking:
    return ranked({number: scores.get(number, 0) + sum(map(mul, around[number], weights)) for number in around})
