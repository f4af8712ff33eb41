"""What a built-in rule finds in a text."""

from typing import NamedTuple


class Finding(NamedTuple):
    """The rule's name, and the span of the sensitive value in the text that was scanned."""

    rule: str
    start: int
    end: int
