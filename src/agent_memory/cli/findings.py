"""One line of `doctor`'s report."""

from typing import NamedTuple


class Finding(NamedTuple):
    check: str
    found: str
    fix: str | None = None
    """What to do about it. Only a fault has a fix."""
