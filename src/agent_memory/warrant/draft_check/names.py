"""The names in a sentence. They say whom or what it is about, and so two sentences can share them and nothing else."""

import re
from collections.abc import Container
from itertools import groupby

from agent_memory.common.terms import content_terms

_POSSESSIVE = re.compile(r"['’]s\b")
_WORD = re.compile(rf"[^\W_]+(?:{_POSSESSIVE.pattern})?")
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|has|have|had|will|would|got|gets|did|does)(?:n['’]t)?\b|\bwon['’]t\b")


def terms_of(text: str) -> frozenset[str]:
    return frozenset(content_terms(_POSSESSIVE.sub("", text)))


def is_a_statement(text: str) -> bool:
    """Whether a title or a line says something, as "Dave is leaving" does, or only names something."""
    return bool(_AUXILIARY.search(text))


def capitalized(text: str) -> list[str]:
    """The words that may be names. An abbreviation such as "HIV" is more often what is said of a name."""
    words = (each for each in _WORD.findall(text) if each[0].isupper() and not (each.isupper() and each.isalpha()))
    return [each for each in dict.fromkeys(words) if terms_of(each)]


def masked(text: str, names: Container[str], stand_in: str = "") -> str:
    """The text with `stand_in` for each run of words that have these terms."""

    def is_a_name(word: re.Match[str]) -> bool:
        return any(term in names for term in terms_of(word[0]))

    pieces, end = [], 0
    for are_names, run in groupby(_WORD.finditer(text), is_a_name):
        if are_names and (words := list(run)):
            pieces += [text[end : words[0].start()], stand_in]
            end = words[-1].end()
    return " ".join("".join([*pieces, text[end:]]).split()) if pieces else text
