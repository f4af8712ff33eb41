"""How much a text bears on a query, and which of its passages does.

Relevance depends on the query and that one text alone. So it means the same in every search, and no other memory can
move it. The constants were chosen by measuring; see docs/benchmarks.md.
"""

import math
from functools import lru_cache
from operator import mul
from typing import NamedTuple

from agent_memory.common.terms import content_terms, folded, terms
from agent_memory.domain.passages import excerpts
from agent_memory.search.calibration import Scale
from agent_memory.store.tables.vectors import Vectors

RELEVANT = 0.5
"""The relevance from which a memory counts as bearing on a query."""

# A long text has more chances to match by luck. Below this size, being shorter still says nothing more.
_LEAST_CHARS = 150
_LEAST_TRUST, _SIZE_OF_A_PASSAGE = 0.25, 1.4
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
    cosine: float
    is_whole: bool
    """Whether the text has only this one passage."""


class Best(NamedTuple):
    excerpt: str
    signals: Signals
    has_every_word: bool
    passages: int


class Matcher:
    """Matches texts with one query."""

    def __init__(self, query: str, vector: Vectors | None, scale: Scale) -> None:
        words = sorted(set(content_terms(query)) - _FILLER)
        # Stemming may change a word's last letter. The rest is in each of its forms, and is quick to look for.
        self._words = [(word, word[:-1] if len(word) > 2 else word) for word in words]
        self._vector, self._scale = vector, scale
        self.has_a_subject = bool(words)
        """Whether the query is more than "yes" or "go on". If not, nothing is relevant to it."""

    def match(self, heading: str, text: str, vectors: Vectors | None) -> Match:
        """Match a text by its best passage. `vectors` are those of its passages."""
        excerpt, signals, has_every_word, passages = self.best(heading, text, vectors)
        relevance = 1 / (1 + math.exp(-sum(map(mul, signals, WEIGHTS))))
        # A name or an error code that is asked for by itself is relevant wherever it stands.
        relevance = max(relevance, RELEVANT * has_every_word) * self.has_a_subject
        return Match(round(relevance, 3), excerpt, signals.cosine, passages == 1)

    def best(self, heading: str, text: str, vectors: Vectors | None) -> Best:
        """The passage of a text that matches best."""
        written, searchable, all_searchable = _passages(text)
        in_heading = _searchable(heading)
        found, gains = [0] * len(written), [0.0] * len(written)
        for word, stem in self._words:
            base = _count(word, stem, in_heading) if stem in in_heading else 0
            if base or stem in all_searchable:
                for at, passage in enumerate(searchable):
                    if count := base + _count(word, stem, passage) if stem in passage else base:
                        found[at] += 1
                        gains[at] += count / (count + _SATURATION)
        size = math.log(max((len(heading) + len(text)) / _LEAST_CHARS, 1))
        # A very short text is favoured for its size already, and one word in common must not be enough for it.
        trust = min(_LEAST_TRUST + (1 - _LEAST_TRUST) * size / _SIZE_OF_A_PASSAGE, 1)
        cosines, asked = self._cosines(vectors, len(written)), (len(self._words) + _UNSAID_WORDS) / trust
        at = 0
        if len(written) > 1:
            odds = [
                WEIGHTS.cosine * cosine + WEIGHTS.words * gain / asked
                for cosine, gain in zip(cosines, gains, strict=True)
            ]
            at = odds.index(max(odds))
        signals = Signals(cosines[at], gains[at] / asked, size)
        return Best(written[at], signals, found[at] == len(self._words), len(written))

    def _cosines(self, vectors: Vectors | None, count: int) -> list[float]:
        if self._vector is None or vectors is None or vectors.shape != (count, len(self._vector)):
            return [_USUAL_COSINE] * count
        slope, offset = self._scale
        return [slope * cosine + offset for cosine in vectors.dot(self._vector).tolist()]


def _count(word: str, stem: str, text: str) -> int:
    """How often a term is in a folded text. Only the pieces that have its stem are turned into terms."""
    count, at = 0, text.find(stem)
    while at >= 0:
        end = text.index(" ", at)
        count += _terms(text[text.rfind(" ", 0, at) + 1 : end]).count(word)
        at = text.find(stem, end)
    return count


@lru_cache(maxsize=8192)
def _terms(piece: str) -> list[str]:
    return terms(piece)


def _searchable(text: str) -> str:
    """The text folded, with one space after each piece."""
    return " ".join(folded(text).split()) + " "


@lru_cache(maxsize=512)
def _passages(text: str) -> tuple[list[str], list[str], str]:
    """A text's passages as they are written, each made searchable, and all of those together."""
    written = excerpts(text)
    searchable = [*map(_searchable, written)]
    return written, searchable, "".join(searchable)
