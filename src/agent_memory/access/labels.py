"""Labels name where a memory lives; patterns name sets of labels."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from agent_memory.errors import InvalidInput

GLOBAL = "global"
EVERYTHING = "*"
ALL_CUSTOMERS = "customer:*"
MAX_SCOPES = 16
SUBJECT_PREFIX = "subject:"
"""How the name of a subject begins, where it stands for a user. No user's name has a colon."""
_MAX_LABEL_CHARS = 128
_MAX_AUDIENCE = 256

_FORBIDDEN = r"\s*\x00-\x1f\x7f\ud800-\udfff"
_NAME = re.compile(rf"[^:{_FORBIDDEN}]{{1,122}}")
_LABEL = re.compile(rf"global|[^:{_FORBIDDEN}]+:[^{_FORBIDDEN}]+")
_WILDCARD = re.compile(rf"[^:{_FORBIDDEN}]+:\*")


def is_name(text: str) -> bool:
    """Whether the text is a valid name for a user or a role."""
    return bool(_NAME.fullmatch(text))


def is_label(text: str) -> bool:
    return len(text) <= _MAX_LABEL_CHARS and bool(_LABEL.fullmatch(text))


def is_flag_label(text: str) -> bool:
    """Whether the text can name the rule behind a content flag: a label, or any short printable text."""
    return is_label(text) or (0 < len(text.strip()) <= len(text) <= _MAX_LABEL_CHARS and text.isprintable())


def are_scopes(labels: Collection[str]) -> bool:
    """Whether the labels are valid scopes, and few enough for one memory."""
    return len(set(labels)) <= MAX_SCOPES and all(map(is_label, labels))


def is_pattern(text: str) -> bool:
    return is_label(text) or (len(text) <= _MAX_LABEL_CHARS and bool(_WILDCARD.fullmatch(text)))


def is_subject(owner: str) -> bool:
    return owner.startswith(SUBJECT_PREFIX)


def own_label(user: str) -> str:
    return f"user:{user}"


def is_own_label(label: str) -> bool:
    """Whether a label is some user's private scope."""
    return label.startswith("user:")


def is_a_subjects_label(label: str) -> bool:
    return label.startswith(own_label(SUBJECT_PREFIX))


def split_labels(text: str) -> list[str]:
    """Parses a header's list of labels, separated by commas or as a JSON array, without validating them."""
    try:
        listed = json.loads(text)
    except (ValueError, RecursionError):
        listed = None
    return [str(entry) for entry in listed] if isinstance(listed, list) else text.replace(",", " ").split()


def typed_patterns(text: str) -> list[str]:
    """Parses a list of patterns that a person typed, where `none` is the empty list."""
    return [entry for entry in split_labels(text) if entry != "none"]


@dataclass(frozen=True, slots=True)
class Patterns:
    """A set of labels, given as labels, `namespace:*` wildcards or, for a super user alone, `*`."""

    entries: frozenset[str]

    @classmethod
    def of(cls, entries: Iterable[str]) -> "Patterns":
        return cls(frozenset(entries))

    def covers(self, label: str) -> bool:
        """Whether a label, or the whole of a wildcard, is in the set."""
        if label in self.entries or EVERYTHING in self.entries:
            return True
        namespace, colon, _ = label.partition(":")
        return bool(colon) and f"{namespace}:*" in self.entries

    def covers_any(self, labels: Iterable[str]) -> bool:
        return any(map(self.covers, labels))

    def __and__(self, other: "Patterns") -> "Patterns":
        return Patterns.of([*filter(other.covers, self.entries), *filter(self.covers, other.entries)])


UNLIMITED = Patterns.of([EVERYTHING])
NOWHERE = Patterns.of([])


def audience_of(patterns: Sequence[str]) -> Patterns:
    if len(patterns) > _MAX_AUDIENCE or not all(map(is_pattern, patterns)):
        raise InvalidInput("invalid_audience", f"An audience is at most {_MAX_AUDIENCE} labels or namespace:*.")
    return Patterns.of(patterns)
