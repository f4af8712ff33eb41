"""Finds the terms of a fixed list in prose and inside names, so that `api key` is also `API_KEY` and `myApiKey`."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import groupby
from typing import Generic, NamedTuple, TypeVar

Meaning = TypeVar("Meaning")

# Scripts from here on, such as Thai, Chinese and Korean, put no space around a word.
_FIRST_UNSPACED = "\u0e00"
_OTHER_SCRIPT = re.compile(r"[\u0370-\u0eff\u3040-\ud7ff]")
_LONGEST_ENDING = 8


class Mention(NamedTuple, Generic[Meaning]):
    meaning: Meaning
    start: int
    end: int


class Vocabulary(Generic[Meaning]):
    """Terms, in lower case and separated by commas, by their meaning.

    A term matches whole words. With `*` in front it may end a compound, and with `*` behind it may take an ending.
    """

    def __init__(self, terms: Mapping[Meaning, str]) -> None:
        self._entries = {
            spelling.strip("*"): (meaning, term.startswith("*"), term.endswith("*"))
            for meaning, listed in terms.items()
            for term in map(str.strip, listed.split(","))
            for spelling in (term, term.replace(" ", ""))
        }

    @cached_property
    def _any_script(self) -> re.Pattern[str]:
        return re.compile(_tree(sorted(self._entries)))

    @cached_property
    def _latin(self) -> re.Pattern[str]:
        """The faster pattern, for text in no other script. A search tries every first letter at every position."""
        return re.compile(_tree(sorted(term for term in self._entries if not _OTHER_SCRIPT.match(term))))

    def mentions(self, text: str) -> Iterator[Mention[Meaning]]:
        # "İ" is the one letter that lower case makes longer, which would shift every position.
        folded = text.replace("İ", "I").lower().replace("_", " ").replace("-", " ")
        pattern = self._latin if text.isascii() or not _OTHER_SCRIPT.search(text) else self._any_script
        at = 0
        while match := pattern.search(folded, at):
            meaning, ends_compounds, takes_endings = self._entries[match[0]]
            start, end = match.span()
            while takes_endings and end < match.end() + _LONGEST_ENDING and not _is_boundary(text, end):
                end += 1
            if (ends_compounds or _is_boundary(text, start)) and _is_boundary(text, end):
                yield Mention(meaning, start, end)
                at = end
            else:
                at = start + 1


def _tree(terms: list[str]) -> str:
    """A pattern for the longest of these sorted terms. It branches letter by letter, which makes the search fast."""
    branches = [
        re.escape(first) + _tree([term[1:] for term in group]) if first else ""
        for first, group in groupby(terms, key=lambda term: term[:1])
    ]
    if len(branches) == 1:
        return branches[0]
    return f"(?:{'|'.join(sorted(branches, key=lambda branch: not branch))})"


def _is_boundary(text: str, at: int) -> bool:
    if at in (0, len(text)):
        return True
    before, after = text[at - 1], text[at]
    if not (before.isalpha() and after.isalpha()) or max(before, after) >= _FIRST_UNSPACED:
        return True
    return after.isupper() and (before.islower() or text[at + 1 : at + 2].islower())
