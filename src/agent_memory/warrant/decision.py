"""The warrant's decision: a pure function whose last word is no."""

from enum import StrEnum


class Sensitivity(StrEnum):
    PUBLIC = "public"
    INTERNAL = "internal"
    SENSITIVE = "sensitive"


class Verdict(StrEnum):
    PASS = "pass"
    MINIMAL = "minimal"
    """Only what was consented to."""
    DERIVE = "derive"
    """Guidance or a derivation, and never the text."""
    BLOCK = "block"


def decide(
    sensitivity: Sensitivity,
    *,
    audience_may_read: bool,
    consented: bool = False,
    confident: bool = True,
    asked_for: bool = False,
) -> Verdict:
    """Say how much of a memory that the caller may read may also appear in its output."""
    match sensitivity:
        case Sensitivity.PUBLIC:
            return Verdict.PASS
        case Sensitivity.INTERNAL | Sensitivity.SENSITIVE if audience_may_read and consented:
            return Verdict.MINIMAL
        case Sensitivity.INTERNAL if audience_may_read:
            return Verdict.PASS if confident or asked_for else Verdict.DERIVE
    return Verdict.BLOCK
