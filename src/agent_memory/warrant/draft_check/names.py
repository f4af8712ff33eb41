"""The names in a sentence. They say whom or what it is about, and so two sentences can share them and nothing else."""

import re
from collections.abc import Set
from itertools import dropwhile, pairwise, takewhile

from agent_memory.common.terms import content_terms

_POSSESSIVE = re.compile(r"['’]s\b")
_WORD = re.compile(rf"[^\W_]+(?:{_POSSESSIVE.pattern})?")
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|has|have|had|will|would|got|gets|did|does)(?:n['’]t)?\b|\bwon['’]t\b")


def terms_of(text: str) -> frozenset[str]:
    return frozenset(content_terms(_POSSESSIVE.sub("", text)))


def is_a_statement(text: str) -> bool:
    """Whether a title or a line says something, as "Dave is leaving" does, or only names something."""
    return bool(_AUXILIARY.search(text))


def first_name_in(sentence: str) -> frozenset[str]:
    """The terms of the first run of capitalized words, which is most often the sentence's subject."""
    words = dropwhile(lambda word: not _is_capitalized(word), _WORD.findall(sentence))
    return terms_of(" ".join(takewhile(_is_capitalized, words)))


def shared_with_title(sentence: str, title: str) -> frozenset[str]:
    """The terms of the names that a sentence shares with its title: capitalized words, and phrases of several words.

    One common word is no name. Under the title "Dave's divorce", the divorce is what the sentence reveals.
    """
    in_title = terms_of(title)
    words = [(word, not in_title.isdisjoint(terms_of(word))) for word in _WORD.findall(sentence)] if in_title else []
    names = [word for word, is_shared in words if is_shared and _is_capitalized(word)]
    if not is_a_statement(title):
        names += (
            f"{first} {second}"
            for (first, is_shared), (second, is_also_shared) in pairwise(words)
            if is_shared and is_also_shared and not _POSSESSIVE.search(first)
        )
    return terms_of(" ".join(names))


def without(text: str, names: Set[str]) -> str:
    """The text without the words that have these terms."""
    return " ".join(_WORD.sub(lambda word: word[0] if names.isdisjoint(terms_of(word[0])) else "", text).split())


def _is_capitalized(word: str) -> bool:
    return word[0].isupper() and bool(terms_of(word))
