"""The built-in class `private`: notes that their author marked as not to be disclosed.

A marking withholds the whole note, so it must be about the note. A rule on how to treat other things is no marking.
"""

import re
from collections.abc import Iterable, Iterator

from agent_memory.warrant.markings import labels, restrictions

_TAGS = {"private", "never-surface", "confidential"}
_EMPHASIS = re.compile(r"\*+|(?<!\w)_+|(?<!_)_++(?!\w)|</?private>", re.IGNORECASE)

COMMANDS = frozenset({"never-surface", "never-publish", "hard-rule"})
"""The rules that match an instruction to the reader, and not a label on the words beside it."""
RULES = ("tag", "private-label", "never-surface", "never-publish", "hard-rule")


def private_rules(text: str, tags: Iterable[str]) -> Iterator[str]:
    """The names of the rules that match."""
    if any(tag.casefold() in _TAGS for tag in tags):
        yield "tag"
    bare = _bare(text)
    if labels.is_labelled(bare):
        yield "private-label"
    yield from sorted(set(restrictions.rules(bare)), key=RULES.index)


def _bare(text: str) -> str:
    """The text with no emphasis or indentation, and one space between words. A `<private>` tag marks only its span."""
    lines = _EMPHASIS.sub("", text.replace("’", "'")).split("\n")
    return "\n".join(" ".join(line.split()) for line in lines)
