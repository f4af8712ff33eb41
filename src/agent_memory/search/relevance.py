"""How much a text bears on a query, and which of its passages does.

Relevance depends on the query and that one text alone. So it means the same in every search, and no other memory can
move it. The constants were chosen by measuring; see docs/benchmarks.md.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from operator import mul
from typing import NamedTuple

from agent_memory.common.caching import cached_by_text, forgettable
from agent_memory.common.terms import STOP_WORDS, folded, terms
from agent_memory.domain.indexing import words_asked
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
# There are many more messages than notes, and few of them are meant to last.
_ODDS_OF_A_MESSAGE = 1 / 4
_AROUND_WORDS = "\"'`*()[].,:;!?"

# Words of conversation, which name no subject.
_FILLER = frozenset(terms(" ".join(STOP_WORDS))).union(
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
        words = [word for word in words_asked(query) if word not in _FILLER]
        # Stemming may change a word's last letter. The rest is in each of its forms, and is quick to look for.
        self._words = [(word, word[:-1] if len(word) > 2 else word) for word in words]
        self._vector, self._scale = vector, scale
        self.has_a_subject = bool(words)
        """Whether the query is more than "yes" or "go on". If not, nothing is relevant to it."""

    def match(self, heading: str, text: str, vectors: Vectors | None, *, is_a_message: bool = False) -> Match:
        """Match a text by its best passage. `vectors` are those of its passages."""
        excerpt, signals, has_every_word, passages = self.best(heading, text, vectors)
        odds = math.exp(sum(map(mul, signals, WEIGHTS))) * (_ODDS_OF_A_MESSAGE if is_a_message else 1)
        # A name or an error code that is asked for by itself is relevant in any note.
        relevance = max(odds / (1 + odds), RELEVANT * (has_every_word and not is_a_message)) * self.has_a_subject
        return Match(round(relevance, 3), excerpt, signals.cosine, passages == 1)

    def best(self, heading: str, text: str, vectors: Vectors | None) -> Best:
        """The passage of a text that matches best."""
        passages, in_heading = _passages(text), _searchable(heading)
        everywhere = range(len(passages.written))
        found, gains = [0] * len(everywhere), [0.0] * len(everywhere)
        for word, stem in self._words:
            counts = passages.counts(word, stem) if stem in passages.searchable else {}
            if stem in in_heading and (base := sum(count for _, count in _occurrences(word, stem, in_heading))):
                counts = {at: base + counts.get(at, 0) for at in everywhere}
            for at, count in counts.items():
                found[at] += 1
                gains[at] += count / (count + _SATURATION)
        size = math.log(max((len(heading) + len(text)) / _LEAST_CHARS, 1))
        # A very short text is favoured for its size already, and one word in common must not be enough for it.
        trust = min(_LEAST_TRUST + (1 - _LEAST_TRUST) * size / _SIZE_OF_A_PASSAGE, 1)
        cosines, per_gain = self._cosines(vectors, len(everywhere)), trust / (len(self._words) + _UNSAID_WORDS)
        at = 0
        if len(everywhere) > 1:
            as_cosine = per_gain * WEIGHTS.words / WEIGHTS.cosine
            odds = [cosine + as_cosine * gain for cosine, gain in zip(cosines, gains, strict=True)]
            at = odds.index(max(odds))
        signals = Signals(cosines[at], gains[at] * per_gain, size)
        return Best(passages.written[at], signals, found[at] == len(self._words), len(everywhere))

    def _cosines(self, vectors: Vectors | None, count: int) -> list[float]:
        if self._vector is None or vectors is None or vectors.shape != (count, len(self._vector)):
            return [_USUAL_COSINE] * count
        slope, offset = self._scale
        return [slope * cosine + offset for cosine in vectors.dot(self._vector).tolist()]


def has_a_subject(text: str) -> bool:
    """Whether a text is more than "yes" or "done"."""
    return not _FILLER.issuperset(terms(text))


class _Passages:
    """A text's passages as they are written, and all of them as one text to search."""

    def __init__(self, text: str) -> None:
        self.written = excerpts(text)
        pieces = [*map(_searchable, self.written)]
        self.searchable, self._ends = "".join(pieces), [*accumulate(map(len, pieces))]
        self._counts: dict[str, dict[int, int]] = {}

    def counts(self, word: str, stem: str) -> dict[int, int]:
        """How often a term is in each passage that has it."""
        if (counts := self._counts.get(word)) is None:
            counts = {}
            for position, count in _occurrences(word, stem, self.searchable):
                at = bisect_right(self._ends, position)
                counts[at] = counts.get(at, 0) + count
            # Only the text's own terms are kept, which bounds the cache.
            if counts:
                self._counts[word] = counts
        return counts


_passages = cached_by_text(_Passages)
_terms = forgettable(lru_cache(maxsize=32_768)(terms))


def _occurrences(word: str, stem: str, text: str) -> Iterator[tuple[int, int]]:
    """Where a term is in a searchable text, and how often there. Only pieces that have its stem become terms."""
    at = text.find(stem)
    while at >= 0:
        end = text.index(" ", at)
        piece = text[text.rfind(" ", 0, at) + 1 : end].strip(_AROUND_WORDS)
        if count := _terms(piece).count(word):
            yield at, count
        at = text.find(stem, end)


def _searchable(text: str) -> str:
    """The text folded, with a space after its last piece too."""
    return folded(text).replace("\n", " ") + " "
