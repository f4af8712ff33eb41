"""The built-in class `private`: what its author marked as not to be repeated."""

import re
from collections.abc import Iterable, Iterator

_TAGS = {"private", "never-surface"}
_SAYING = r"(?i:publish|share|disclose|reveal|repeat|mention|quote)"

_MARKINGS = {
    "private-label": r"""
          (?<![\w/.-]) PRIVATE (?! \w | [-/.]\w | [ ]+[A-Za-z] )    # in capitals, and describing no next word
        | ^ [^\w\n]{0,8} PRIVATE \b (?! [ -]KEY )                   # in capitals, opening a line
        | \b PRIVATE [ ] (?i: note | memo | and [ ] confidential ) \b
        | (?i: ^ [^\w\n]{0,8} private [*_]{0,2} (?: : (?! [ ]* (?:true|false) \b ) | [ ] [-–—] [ ] )
             | \[ private \] | ^ \#{1,6} [ ] private (?: [ ] notes? )? [ ]* $ )
    """,
    "never-surface": r"(?i: \b (?: never | do \s not | don['’]t ) [\s_-]{1,8} (?: be \s )? surfaced? \b )",
    "never-publish": rf"\b (?: NEVER | DO \s NOT ) \s{{1,8}} {_SAYING} \b",
    "hard-rule": r"\b HARD [\s-] RULE (?s: .{0,200}? ) \b (?i: never ) \b",
}
COMMANDS = frozenset({"never-surface", "never-publish", "hard-rule"})
"""The rules that match an instruction to the reader, and not a label on the words beside it."""
RULES = ("tag", *_MARKINGS)
_PATTERNS = {rule: re.compile(pattern, re.VERBOSE | re.MULTILINE | re.ASCII) for rule, pattern in _MARKINGS.items()}


def private_rules(text: str, tags: Iterable[str]) -> Iterator[str]:
    """The names of the rules that match."""
    if any(tag.casefold() in _TAGS for tag in tags):
        yield "tag"
    yield from (rule for rule, pattern in _PATTERNS.items() if pattern.search(text))
