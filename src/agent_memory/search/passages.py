"""Cuts long content into passages, so that each part of it gets a vector of its own."""

import re

# Counted in UTF-8 bytes, which track a model's tokens across scripts better than characters do.
_PASSAGE_BYTES = 600
_OVERLAP_BYTES = 100
_WORD = re.compile(r"\S{1,30}\s?")


def passages(title: str | None, content: str) -> list[str]:
    """Splits content into overlapping passages of whole words, each prefixed with the title."""
    runs: list[list[str]] = [[]]
    size = 0
    for word in _WORD.findall(content):
        if (size := size + len(word.encode())) > _PASSAGE_BYTES:
            runs.append(_tail(runs[-1]))
            size = _size(*runs[-1], word)
        runs[-1].append(word)
    heading = f"{title}: " if title else ""
    return [heading + "".join(run).strip() for run in runs]


def _size(*words: str) -> int:
    return len("".join(words).encode())


def _tail(words: list[str]) -> list[str]:
    start = len(words) - 1
    while _size(*words[start:]) < _OVERLAP_BYTES:
        start -= 1
    return words[start:]
