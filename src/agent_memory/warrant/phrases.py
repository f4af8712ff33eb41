"""A notation for English phrases, so that a rule reads as the words that it matches.

- A word matches itself in any case. `notes?` matches "note" and "notes".
- `(a | b c)` is a choice, and `[a | b c]` is a choice that may be left out.
- `*` is any one word, and `...` is up to five words, as few as will do. Neither crosses punctuation.
- `(name= a b)` captures what it matches.
- `(?= a)` requires that `a` comes next, and `(?! a)` that it does not.
- `up_to()` repeats a phrase, and `raw()` puts a regular expression in a phrase.

The text must have one space or line break between words.
"""

import re
from functools import cache

_TOKEN = re.compile(r"«(?P<raw>.*?)»|×(?P<times>\d)|\((?P<name>\w+)=|\(\?[=!]|[()\[\]|]|[^\s()\[\]|«]+", re.DOTALL)
_WORD = re.compile(r"\w+(?:'\w+)?")
_ANY_WORD = r"[\w'@~/$#&+.-]{1,80}(?<!\.)(?![\w'@~/$#&+-]|\.\w)\s?+"
_SIGNS = {"(": "(?:", "(?=": "(?=", "(?!": "(?!", ")": ")", "[": "(?:", "]": ")?", "|": "|"}
_SIGNS |= {"*": _ANY_WORD, "...": f"(?:{_ANY_WORD}){{0,5}}?"}

WORD_START = r"«(?<![\w'])(?=\w)»"
TEXT_END = "«$»"


def one_of(phrases: str) -> str:
    """A choice of the phrases in a comma-separated list."""
    return f"({phrases.replace(',', '|')})"


def up_to(times: int, phrase: str) -> str:
    """A phrase that may be left out, or repeated."""
    return f"({phrase}) ×{times}"


def raw(expression: str) -> str:
    return f"«{expression}»"


@cache
def pattern(phrase: str) -> re.Pattern[str]:
    """The regular expression for a phrase. It is compiled on first use, so that a command starts quickly."""
    return re.compile("".join(map(_translated, _TOKEN.finditer(phrase))), re.VERBOSE | re.IGNORECASE | re.MULTILINE)


def _translated(token: re.Match[str]) -> str:
    if token["raw"]:
        return f"(?:{token['raw']})"
    if token["times"]:
        return f"{{0,{token['times']}}}"
    if token["name"]:
        return f"(?P<{token['name']}>"
    if token[0] in _SIGNS:
        return _SIGNS[token[0]]
    word = "?".join(map(re.escape, token[0].split("?")))
    return word + (r"(?!\w)" if token[0].rstrip("?")[-1].isalnum() else "") + r"\s?+"


def has(phrase: str, text: str) -> bool:
    """Whether the phrase is anywhere in the text."""
    return bool(pattern(f"{WORD_START} ({phrase})").search(text))


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def words_of(*phrases: str) -> frozenset[str]:
    """Every word that the phrases spell out. A set of them tells quickly which text is worth matching."""
    spelt = " ".join(token[0] for token in _TOKEN.finditer(" ".join(phrases)) if not token.lastgroup)
    return frozenset(words(spelt.replace("?", "")) + words(re.sub(r".\?", "", spelt)))
