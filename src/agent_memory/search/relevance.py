"""How much a text bears on a query, and which of its passages does.

Relevance depends on the query and that one text alone. So it means the same in every search, and no other memory can
move it. The constants were chosen by measuring; see docs/benchmarks.md.
"""

import math
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from operator import mul
from typing import NamedTuple

from agent_memory.common.terms import content_terms, folded, terms
from agent_memory.search.calibration import Scale
from agent_memory.domain.passages import excerpts
from agent_memory.store.tables.vectors import Vectors

RELEVANT = 0.5
"""The relevance from which a memory counts as bearing on a query."""

# A long text has more chances to match by luck. Below this size, being shorter still says nothing more.
_LEAST_CHARS = 150
_SATURATION, _UNSAID_WORDS = 1.2, 2
# What a hit's cosine is taken to be while the query or the memory has no vector.
_USUAL_COSINE = 0.25

# Words of conversation, which name no subject.
_FILLER = frozenset(
    terms(
        """about after again ahead all already also always another any anything around back because before better both
        check come continue cool done don't each else even ever everything fine first get give go good got great here
        hey hi hmm hold i'm im it's just keep know last let let's like little look make many maybe mean more most much
        must need never next nice no nope not nothing now off oh ok okay once one only other out over perfect please pls
        proceed put quick ready really right same say see seem should show some something sorry sound start still stop
        such sure take tell thanks that's thing think thx too try up use very wait want way well what's while work yeah
        yep yes yet yup"""
    )
)


class Signals(NamedTuple):
    """What speaks for one passage."""

    cosine: float
    words: float
    """How much of the query's wording the passage and its title have, from 0 to 1."""
    size: float
    """The logarithm of the whole text's size."""
    constant: float = 1


WEIGHTS = Signals(cosine=6.9, words=14.1, size=-0.7, constant=-2.3)


class Match(NamedTuple):
    relevance: float
    excerpt: str
    is_whole: bool
    """Whether the text has only this one passage."""


class Matcher:
    """Matches texts with one query."""

    def __init__(self, query: str, vector: Vectors | None, scale: Scale) -> None:
        self._words = sorted(set(content_terms(query)) - _FILLER)
        # Stemming may change a word's last letter. The rest is a prefix of each of its forms.
        self._stems = [word[:-1] if len(word) > 3 else word for word in self._words]
        self._vector, self._scale = vector, scale
        self.has_a_subject = bool(self._words)
        """Whether the query is more than "yes" or "go on". If not, nothing is relevant to it."""

    def match(self, heading: str, text: str, vectors: Vectors | None) -> Match:
        """Match a text by its best passage. `vectors` are those of its passages."""
        passages = _passages(text)
        excerpt, signals = self.best(heading, text, vectors)
        relevance = 1 / (1 + math.exp(-_odds(signals))) if self.has_a_subject else 0
        if self.has_a_subject and relevance < RELEVANT and all(self._counts(heading, excerpt)):
            # A name or an error code that is asked for by itself is relevant wherever it stands.
            relevance = RELEVANT
        return Match(round(relevance, 3), excerpt, is_whole=len(passages) == 1)

    def best(self, heading: str, text: str, vectors: Vectors | None) -> tuple[str, Signals]:
        """The passage of a text that matches best, and its signals."""
        passages = _passages(text)
        size = math.log(max((len(heading) + len(text)) / _LEAST_CHARS, 1))
        cosines = self._cosines(vectors, len(passages))

        def signals_of(at: int) -> Signals:
            return Signals(cosines[at], self._share(self._counts(heading, passages[at].text)), size)

        if len(passages) == 1:
            return passages[0].text, signals_of(0)
        # Stemming every passage is slow. Counting substrings is quick, and bounds what a passage can score.
        in_heading = [*map(folded(heading).count, self._stems)]
        bounds = [
            _odds(Signals(cosine, self._share(map(int.__add__, in_heading, map(each.folded.count, self._stems))), size))
            for cosine, each in zip(cosines, passages, strict=True)
        ]
        best, *others = sorted(range(len(passages)), key=bounds.__getitem__, reverse=True)
        found = signals_of(best)
        for at in others:
            if bounds[at] <= _odds(found):
                break
            if _odds(signals := signals_of(at)) > _odds(found):
                best, found = at, signals
        return passages[best].text, found

    def _cosines(self, vectors: Vectors | None, count: int) -> list[float]:
        if self._vector is None or vectors is None or vectors.shape != (count, len(self._vector)):
            return [_USUAL_COSINE] * count
        slope, offset = self._scale
        return [slope * cosine + offset for cosine in (vectors @ self._vector).tolist()]

    def _counts(self, heading: str, passage: str) -> list[int]:
        counted = _counted(heading, passage)
        return [counted.get(word, 0) for word in self._words]

    def _share(self, counts: Iterable[int]) -> float:
        return sum([count / (count + _SATURATION) for count in counts if count]) / (len(self._words) + _UNSAID_WORDS)


class _Passage(NamedTuple):
    text: str
    folded: str


def _odds(signals: Signals) -> float:
    """The log odds that a passage is relevant."""
    return float(sum(map(mul, signals, WEIGHTS)))


@lru_cache(maxsize=512)
def _passages(text: str) -> list[_Passage]:
    return [_Passage(each, folded(each)) for each in excerpts(text)]


@lru_cache(maxsize=2048)
def _counted(heading: str, passage: str) -> Counter[str]:
    return Counter(terms(f"{heading} {passage}"))
