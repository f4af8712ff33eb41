"""The warrant's decision: a pure function whose last word is no."""

from enum import StrEnum


class Sensitivity(StrEnum):
    PUBLIC = "public"
    INTERNAL = "internal"
    SENSITIVE = "sensitive"


class Verdict(StrEnum):
    PASS = "pass"
    BLOCK = "block"


def decide(sensitivity: Sensitivity, *, audience_may_read: bool) -> Verdict:
    """Say whether a memory that the caller may read may also appear in its output."""
    match sensitivity:
        case Sensitivity.PUBLIC:
            return Verdict.PASS
        case Sensitivity.INTERNAL if audience_may_read:
            return Verdict.PASS
    return Verdict.BLOCK
