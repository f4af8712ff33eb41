"""Lists of words and phrases, and which of them a sentence has."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from agent_memory.warrant.personal.files import lines_of

_WORD = re.compile(r"'s\b|[^\W_]+(?:'t\b)?")


def words_of(text: str) -> list[str]:
    """The words of a text, in lower case. The ending `'s` is a word of its own."""
    return _WORD.findall(text.lower())


class Vocabulary:
    """Words and phrases. A word that starts or ends with `*` stands for all words with that ending or start."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._words = frozenset(terms)
        self._starts = tuple(term[:-1] for term in terms if term.endswith("*"))
        self._endings = tuple(term[1:] for term in terms if term.startswith("*"))
        self._phrases: defaultdict[str, list[list[str]]] = defaultdict(list)
        for phrase in (term.split() for term in terms if " " in term):
            self._phrases[phrase[0]].append(phrase)

    def __contains__(self, word: str) -> bool:
        return word in self._words or word.startswith(self._starts) or word.endswith(self._endings)

    def found_in(self, words: list[str]) -> list[str]:
        """The words and phrases of this list that a sentence has, in the sentence's order."""
        found = []
        for at, word in enumerate(words):
            if word in self:
                found.append(word)
            for phrase in self._phrases.get(word, ()):
                if words[at : at + len(phrase)] == phrase:
                    found.append(" ".join(phrase))
        return found


@cache
def vocabulary(*names: str) -> Vocabulary:
    """The terms of some data files, which commas and line ends separate."""
    return Vocabulary([term for name in names for line in lines_of(f"{name}.txt") for term in line.split(", ")])
