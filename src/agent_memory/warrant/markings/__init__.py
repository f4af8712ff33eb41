"""The built-in class `private`: notes that their author marked as not to be disclosed.

A marking withholds the whole note, so it must be about the note. A rule on how to treat other things is no marking.
"""

import re
from collections.abc import Iterable, Iterator

_EMPHASIS = re.compile(r"\*+|(?<!\w)_+|(?<!_)_++(?!\w)|</?(?:private|b|i|em|strong|mark)>", re.IGNORECASE)

_JSON = re.compile(r'(?:\A|(?<=\n\n))[\[{][\s\[{]{0,200}+"(?:.++|\n(?!\n))*+')
_STRING = re.compile(r'"((?:[^"\\\n]|\\.)*+)"?(\s?:)?')

COMMANDS = frozenset({"never-surface", "never-publish", "hard-rule"})
"""The rules that match an instruction to the reader, and not a label on the words beside it."""
RULES = ("tag", "private-label", "never-surface", "never-publish", "hard-rule")


def private_rules(text: str, tags: Iterable[str]) -> Iterator[str]:
    """The names of the rules that match."""
    # The patterns are compiled at the first scan, since a search needs none of them.
    from agent_memory.warrant.markings import fields, labels, languages, restrictions, statements
    from agent_memory.warrant.markings.vocabulary import TAGS

    if any(tag.casefold() in TAGS for tag in tags):
        yield "tag"
    bare = _bare("\n\n".join([text, *_strings_of_json(text)]))
    found = {*restrictions.rules(bare), *languages.rules(bare)}
    if fields.has_a_marking(bare) or labels.is_labelled(bare) or statements.says_it_is_confidential(bare):
        found.add("private-label")
    yield from sorted(found, key=RULES.index)


def _strings_of_json(text: str) -> Iterator[str]:
    """The values in each paragraph that is JSON, whose quotes and escaped line ends would hide a marking."""
    for paragraph in _JSON.findall(text):
        for string, colon in _STRING.findall(paragraph):
            if not colon:
                yield string.replace("\\n", "\n").replace('\\"', '"')


def _bare(text: str) -> str:
    """The text with no emphasis or indentation, and one space between words. A `<private>` tag marks only its span."""
    lines = _EMPHASIS.sub("", text.replace("’", "'")).split("\n")
    return "\n".join(" ".join(line.split()) for line in lines)
