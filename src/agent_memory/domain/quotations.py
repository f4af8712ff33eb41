"""Finds and cuts out what another text quotes of some memories, so that an erasure leaves no copy in a message."""

from collections.abc import Iterable, Iterator

import regex

from agent_memory.common.terms import UNSPACED, content_terms
from agent_memory.domain.memory import Memory
from agent_memory.warrant import credentials
from agent_memory.warrant.classification import plain
from agent_memory.warrant.draft_check.copies import squashed

_WORD = regex.compile(rf"{UNSPACED}|[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]+", regex.V1)
_CODE = regex.compile(r"(?=.*\p{L})(?=.*\p{N}).{5,}|\p{N}{6,}")
_RUN = 3
_CUT = "…"

_Words = tuple[str, ...]


class Quotations:
    """A quotation is three words in a row, a whole field that is shorter, a secret value, or a code such as `x7k2p`.

    Case, accents and punctuation do not count.
    """

    def __init__(self, memories: Iterable[Memory]) -> None:
        self._known: set[_Words] = set()
        for text in {
            plain(text)
            for memory in memories
            for text in (memory.title, memory.content, *memory.remarks, memory.source)
            if text
        }:
            words = _words(text)
            values = (_words(value) for _, value in credentials.findings(text, None))
            self._known.update(_runs(words), *map(_runs, values), ((word,) for word in words if _CODE.fullmatch(word)))

    def cut_from(self, text: str) -> str:
        """The text with `…` for each quoted word. A text that quotes nothing comes back as it is."""
        found = list(_WORD.finditer(readable := plain(text)))
        words = tuple(squashed(each[0]) for each in found)
        quoted = {
            found[at].start()
            for size in range(1, _RUN + 1)
            for start in range(len(words) - size + 1)
            if (run := words[start : start + size]) in self._known and content_terms(" ".join(run))
            for at in range(start, start + size)
        }
        return _WORD.sub(lambda word: _CUT if word.start() in quoted else word[0], readable) if quoted else text


def _words(text: str) -> _Words:
    return tuple(map(squashed, _WORD.findall(text)))


def _runs(words: _Words) -> Iterator[_Words]:
    return (words[start : start + _RUN] for start in range(max(len(words) - _RUN, 0) + 1))
