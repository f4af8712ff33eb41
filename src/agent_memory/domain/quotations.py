"""Finds and cuts out what another text quotes of some memories, so that an erasure leaves no copy in a message."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import count

import regex

from agent_memory.common.caching import forgettable
from agent_memory.common.terms import UNSPACED, content_terms
from agent_memory.domain.memory import UNTAGGED, Memory
from agent_memory.warrant import credentials
from agent_memory.warrant.classification import plain
from agent_memory.warrant.draft_check.copies import squashed

_WORD = regex.compile(rf"{UNSPACED}|[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]+", regex.V1)
_CODE = regex.compile(r"(?=.*\p{L})(?=.*\p{N}).{5,}|\p{N}{6,}")
_CUT = "…"
_SHORT_RUN, _LONG_RUN = 3, 8

_Words = tuple[str, ...]
_folded = forgettable(lru_cache(maxsize=1 << 14)(squashed))


class Quotations:
    """What counts as a quotation of some memories, in the text of one user. Case, accents and punctuation do not count.

    Of a memory that the user could read, it is three words in a row, a whole field that is shorter, a secret value, or
    a code such as `x7k2p`. Of any other it is eight words in a row, as a shorter cut would confirm a guess at the text.
    """

    def __init__(self, readable: Iterable[Memory], others: Iterable[Memory]) -> None:
        self._known: set[_Words] = set()
        for text in _texts(readable):
            words = _words(text)
            for phrase in (words, *(_words(text[start:end]) for _, start, end in credentials.findings(text))):
                self._known.update(_runs(phrase, min(len(phrase), _SHORT_RUN)))
            self._known.update((word,) for word in words if _CODE.fullmatch(word))
        for text in _texts(others):
            self._known.update(_runs(_words(text), _LONG_RUN))
        self._sizes = {len(each) for each in self._known}

    def cut_from(self, text: str) -> str:
        """The text with `…` for each quoted word. A text that quotes nothing comes back as it is."""
        words = _words(readable := plain(text))
        quoted = {
            at
            for size in self._sizes
            for start, run in enumerate(_runs(words, size))
            if run in self._known and content_terms(" ".join(run))
            for at in range(start, start + size)
        }
        places = count()
        return _WORD.sub(lambda word: _CUT if next(places) in quoted else word[0], readable) if quoted else text


def _texts(memories: Iterable[Memory]) -> set[str]:
    return {plain(text) for memory in memories for text in memory.pieces(UNTAGGED)}


def _words(text: str) -> _Words:
    return tuple(map(_folded, _WORD.findall(text)))


def _runs(words: _Words, size: int) -> Iterator[_Words]:
    return zip(*(words[skipped:] for skipped in range(size)), strict=False)
