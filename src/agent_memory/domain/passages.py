"""Cuts long content into passages, so that each part of it gets a vector of its own."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

# Counted in UTF-8 bytes, which track a model's tokens across scripts better than characters do.
_PASSAGE_BYTES = 600
_OVERLAP_BYTES = 100
_WORD, _WORD_WITH_ALL_SPACE = re.compile(r"\S{1,30}\s?"), re.compile(r"\S{1,30}\s*")


def passages(title: str | None, content: str) -> list[str]:
    """Splits content into overlapping passages of whole words, each prefixed with the title."""
    words, heading = _WORD.findall(content), f"{title}: " if title else ""
    return [heading + "".join(words[run]).strip() for run in _runs(words)]


def excerpts(content: str) -> list[str]:
    """The same passages as they stand in the content, with no title. They begin and end with a sentence, if near."""
    if len(content.encode()) <= _PASSAGE_BYTES:
        return [content.strip()]
    spaced = _WORD_WITH_ALL_SPACE.findall(content)
    return ["".join(spaced[_begun(spaced, _finished(spaced, run))]).strip() for run in _runs(_WORD.findall(content))]


def _finished(words: Sequence[str], run: slice) -> slice:
    """The run up to the end of its last sentence or line, if that is near."""
    more = 0
    for at in range(run.stop - 1, len(words)):
        if _ends_a_sentence(words[at]):
            return slice(run.start, at + 1)
        if (more := more + len(words[at].encode())) > _OVERLAP_BYTES:
            break
    return run


def _begun(words: Sequence[str], run: slice) -> slice:
    """The run from the start of a sentence or line, if one begins within what the passage before it has too."""
    skipped = 0
    for at in range(run.start - 1, run.stop - 1) if run.start else ():
        if _ends_a_sentence(words[at]):
            return slice(at + 1, run.stop)
        if (skipped := skipped + len(words[at + 1].encode())) > _OVERLAP_BYTES:
            break
    return run


def _ends_a_sentence(word: str) -> bool:
    return "\n" in word or word.rstrip().endswith((".", "!", "?"))


def _runs(words: Sequence[str]) -> Iterator[slice]:
    offsets = [0, *accumulate(map(len, map(str.encode, words)))]
    start = 0
    while (end := bisect_right(offsets, offsets[start] + _PASSAGE_BYTES) - 1) < len(words):
        yield slice(start, end)
        start = bisect_right(offsets, offsets[end] - _OVERLAP_BYTES) - 1
    yield slice(start, end)
