"""The warrant's decision on one memory: a pure function that blocks whatever it does not explicitly allow."""

from enum import StrEnum


class Sensitivity(StrEnum):
    PUBLIC = "public"
    INTERNAL = "internal"
    SENSITIVE = "sensitive"


class Verdict(StrEnum):
    PASS = "pass"
    MINIMAL = "minimal"
    """Give only what the user consented to."""
    DERIVE = "derive"
    """Give guidance on how to act in place of the text."""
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
