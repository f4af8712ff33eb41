"""Joins rankings whose scores have different scales. The constants were chosen by measuring; see docs/benchmarks.md."""

import math
from collections.abc import Mapping, Sequence
from operator import itemgetter

Ranking = Sequence[tuple[int, float]]
"""Memory numbers with their scores, best first."""

RETRIEVER_DEPTH = 50
_TEXT_WEIGHT = 0.55


def fuse(by_text: Ranking, by_vector: Ranking) -> Ranking:
    """Merges the two retrievers' rankings by weighted score. A tie goes to the text retriever's order."""
    scores: dict[int, float] = {}
    for retriever, weight in ((by_text, _TEXT_WEIGHT), (by_vector, 1 - _TEXT_WEIGHT)):
        for number, lead in leads(retriever, is_cut=len(retriever) >= RETRIEVER_DEPTH):
            scores[number] = scores.get(number, 0) + weight * lead
    return ranked(scores)


def leads(ranking: Ranking, *, is_cut: bool) -> Ranking:
    """Normalizes a ranking's scores: each hit's lead over what was left out, scaled to unit length.

    Unlike ranks, this lets a retriever with one clear winner outvote a retriever that cannot tell its hits apart.
    """
    if not ranking:
        return []
    last = ranking[-1][1]
    floor = last - abs(last) * (0.01 if is_cut else 1)
    length = math.hypot(*[score - floor for _, score in ranking]) or 1
    return [(number, (score - floor) / length) for number, score in ranking]


def ranked(scores: Mapping[int, float]) -> Ranking:
    return sorted(scores.items(), key=itemgetter(1), reverse=True)
