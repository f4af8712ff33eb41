"""Reciprocal rank fusion. The constants were chosen by measuring; see docs/benchmarks.md."""

from collections import defaultdict
from collections.abc import Sequence

Ranking = Sequence[tuple[int, float]]
"""Memory numbers with their scores, best first."""

LANE_DEPTH = 50
# Small, so that one lane's best hits outrank what both lanes found mediocre.
_K = 7


def fuse(*lanes: Ranking) -> Ranking:
    """Of two equal scores, the one that an earlier lane ranks higher comes first."""
    scores: defaultdict[int, float] = defaultdict(float)
    for lane in lanes:
        for rank, (number, _) in enumerate(lane, start=1):
            scores[number] += 1 / (_K + rank)
    return sorted(scores.items(), key=lambda hit: -hit[1])
