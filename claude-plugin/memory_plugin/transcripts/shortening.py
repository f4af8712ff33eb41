"""Cuts a message that is too long for the server, which is nearly always a pasted log or file.

A message is never split, since a later piece could hold a secret without the heading or label that shows it to be one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

_GAP = "\n\n[…]"
_OPENS = re.compile(r"\s*(`{3,}(?!.*`)|~{3,}|-----BEGIN )")
_PLAIN_SENTENCE = re.compile(r"(?=\S+ \S+ )(?:[^\W\d_]|[ ,.;:!?'’-]){1,300}")


def shortened(text: str, most: int) -> str:
    """As many whole paragraphs and code blocks from the start as fit, which may be none.

    A closing sentence of plain words stays too, since it may be the question, or say that the rest is confidential.
    """
    if len(text) <= most:
        return text
    before, _, last = text.rpartition("\n")
    is_labelled = before.rstrip("*_ \r\n").endswith(":") or before.rstrip().rpartition("\n")[2].startswith("#")
    ending = _GAP + (f"\n\n{last}" if _PLAIN_SENTENCE.fullmatch(last) and not is_labelled else "")
    start = text[: max(_ends_of_blocks(text[: max(most - len(ending), 0)]), default=0)].rstrip()
    return start + ending if start else ""


def _ends_of_blocks(text: str) -> Iterator[int]:
    """The offset of each blank line that is in neither a code block nor a PEM block."""
    offset, closer = 0, ""
    for line in text.split("\n")[:-1]:
        if closer:
            closer = "" if line.lstrip().startswith(closer) else closer
        elif opened := _OPENS.match(line):
            closer = opened[1].replace("BEGIN", "END")
        elif not line.strip():
            yield offset
        offset += len(line) + 1
