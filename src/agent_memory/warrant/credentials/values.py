"""The candidate values of a line: its words, without the marks around them or the name in front of them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agent_memory.warrant.credentials.shapes import Shape, shape_of

# Chinese, Japanese and Korean put no space around a value, so their characters end one.
_CHARACTER = r"""[^\s`"|“”„‘’«»→—–\u0e00-\u0eff\u3000-\ud7ff]"""
_CANDIDATE = re.compile(
    rf"""(?P<url> [a-z]{{2,12}}://{_CHARACTER}*+ )
       | (?<![\w-]) (?: \d{{2,6}} (?: [ ] \d{{2,6}} )++ | \d (?: [ ] \d ){{3,}}+ ) (?![\w-])
       | [*_'(\[]*+ (?: [\w.@-]{{1,80}}+ '? [=:] (?: \*\* | ' )? (?= [^\s=:/] )
                    | [a-z][\w.@-]{{0,80}}+ / (?! \S{{0,200}} / ) )?
         '? (?P<value> {_CHARACTER}++ )""",
    re.VERBOSE | re.ASCII,
)
# Most words have no digit, no symbol and few capitals or hyphens, and need no closer look.
_COULD_HOLD_A_VALUE = re.compile(
    r"""(?<!\S) (?: [^\s\d]*+ \d \S*+ (?: [ ] \d \S*+ )*+
                  | (?= [^\s!@#$%^&+?~]*+ [!@#$%^&+?~]
                      | \S{0,40}? (?: [a-z] [A-Z]++ [a-z]{1,2} [A-Z] | [-.] [A-Za-z]{3,}+ [-.] [A-Za-z] ) )
                    \S++ )""",
    re.VERBOSE,
)
_CLOSERS = {")": "(", "]": "[", "}": "{", ">": "<"}
_OPENING_QUOTES, _CLOSING_QUOTES = "`\"'“„‘«「*", "`\"'”“’»」*"


class Value(NamedTuple):
    shape: Shape
    start: int
    end: int
    is_quoted: bool

    def text(self, line: str) -> str:
        return line[self.start : self.end]

    @classmethod
    def at(cls, line: str, start: int, end: int) -> "Value":
        """The value in this span, less the punctuation of the sentence around it."""
        text = line[start:end]
        if not _is_quoted(line, start, end):
            text = text.rstrip(".,;:'\\").removesuffix("**")
            if text and text[-1] in _CLOSERS and _CLOSERS[text[-1]] not in text:
                text = text.rstrip(")]}>").rstrip(".,;'").removesuffix("**")
        end = start + len(text)
        return cls(shape_of(text), start, end, _is_quoted(line, start, end))


def _is_quoted(line: str, start: int, end: int) -> bool:
    return start > 0 and end < len(line) and line[start - 1] in _OPENING_QUOTES and line[end] in _CLOSING_QUOTES


def values(line: str) -> Iterator[Value]:
    """The values that could be secrets, other than plain words."""
    for word in _COULD_HOLD_A_VALUE.finditer(line):
        for match in _CANDIDATE.finditer(line, *word.span()):
            start, end = match.span("value" if match["value"] else 0)
            is_cut_short = line.endswith("...", start, end)
            if end - start >= 3 and not (match["url"] or is_cut_short) and (value := Value.at(line, start, end)).shape:
                yield value
