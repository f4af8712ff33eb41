"""Salted digests of never-surface text. With them the plugin recognises such text without storing it."""

from __future__ import annotations

import hashlib
import re

ASSIGNED_VALUE = r"[=:][ \t]*(\S+)"
_RUN_WORDS, _FEWEST_WORDS = 5, 4


def of_marked(text: str, salt: str) -> set[str]:
    """The digests of each value that could be a secret, and of each sentence, a few words at a time."""
    pieces = [words_of(value) for value in re.findall(ASSIGNED_VALUE, text) if _could_be_secret(value)]
    pieces += [words for words in map(words_of, text.split("\n")) if len(words) >= _FEWEST_WORDS]
    return {
        _digest(words[max(end - _RUN_WORDS, 0) : end], salt)
        for words in pieces
        for end in (*range(_RUN_WORDS, len(words), _RUN_WORDS), len(words))
    }


def found_in(text: str, digests: set[str], salt: str) -> set[str]:
    """Those of `digests` whose words are in `text`."""
    words = words_of(text) if digests else []
    runs = (words[start : start + length] for start in range(len(words)) for length in range(1, _RUN_WORDS + 1))
    return digests.intersection(_digest(run, salt) for run in runs)


def _could_be_secret(value: str) -> bool:
    """Whether a value is distinctive enough to track. Ones like `8080` and `development` turn up in innocent text."""
    characters = "".join(words_of(value))
    return len(characters) >= (12 if characters.isalpha() else 6)


def words_of(text: str) -> list[str]:
    """The words of a text, case-folded. In scripts that are written without spaces, each character is a word."""
    return re.findall(r"[^\W\u2e80-\U0010ffff]+|\w", text.casefold())


def _digest(words: list[str], salt: str) -> str:
    return hashlib.sha256(" ".join([salt, *words]).encode()).hexdigest()[:12]
