"""Puts what a person typed on top of a revision that was saved meanwhile."""

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from diff_match_patch import diff_match_patch

from agent_memory.console.differences import Part, between_texts
from agent_memory.console.fields import LABELS, fingerprint, joined_tags, split_tags
from agent_memory.errors import InvalidInput

_PROSE = ("content", "guidance")
_WORD = re.compile(r"\w+|.", re.DOTALL)
_FIRST_CODE = 2
"""The library pads a text with the character 1."""


class Merged(NamedTuple):
    text: str
    is_clean: bool


class Rebased(NamedTuple):
    """A form's fields on top of a newer revision. The other members name fields by their labels."""

    values: dict[str, str]
    kept: dict[str, list[Part]]
    """What only the newer revision changed, each with how it differs from what the form had."""
    mine: dict[str, list[Part]]
    """What only the form changed, each with what a save would change in the newer revision."""
    merged: dict[str, list[Part]]
    """What both changed in different places, likewise."""
    clashes: dict[str, list[Part]]
    """What both changed in the same place, likewise."""


def rebased(
    typed: Mapping[str, str], was: Mapping[str, str], base: Mapping[str, str] | None, current: Mapping[str, str]
) -> Rebased:
    """`was` has the fingerprints of the fields that the form began with, and `base` their text if it is still known."""
    result = Rebased(dict(current), {}, {}, {}, {})
    for name, theirs in current.items():
        mine = typed.get(name, theirs)
        if mine == theirs:
            continue
        if fingerprint(mine) == was[name]:
            result.kept[LABELS[name]] = between_texts(mine, theirs)
            continue
        if base and fingerprint(theirs) == was[name]:
            text, listed = mine, result.mine
        else:
            text, is_clean = _merge_field(name, base[name], mine, theirs) if base else Merged(mine, False)
            listed = result.merged if is_clean else result.clashes
        result.values[name], listed[LABELS[name]] = text, between_texts(theirs, text)
    return result


def _merge_field(name: str, base: str, mine: str, theirs: str) -> Merged:
    """Scopes and classes are never merged, since a mixture that nobody chose would decide who gets the memory."""
    if name in _PROSE:
        return merge(base, mine, theirs)
    if name == "tags":
        with suppress(InvalidInput):
            old, my, their = ([tag.strip() for tag in split_tags(each)] for each in (base, mine, theirs))
            removed = set(old) - (set(my) & set(their))
            return Merged(joined_tags(tag for tag in dict.fromkeys(their + my) if tag not in removed), True)
    return Merged(mine, False)


def merge(base: str, mine: str, theirs: str) -> Merged:
    """Apply their changes to my text, word by word. Where both changed the same words, mine stay."""
    codes: dict[str, str] = {}

    def encoded(text: str) -> str:
        # The library compares characters, so each word is written as one.
        return "".join(codes.setdefault(word, chr(_FIRST_CODE + len(codes))) for word in _WORD.findall(text))

    old, patcher = encoded(base), _ExactPatcher()
    patches = patcher.patch_make(old, patcher.diff_main(old, encoded(theirs), checklines=False))
    # This bounded each patch's context. It would now split long patches, and so apply a part of one.
    patcher.Match_MaxBits = sys.maxsize
    text, applied = patcher.patch_apply(patches, encoded(mine))
    words = {code: word for word, code in codes.items()}
    return Merged("".join(words[code] for code in text), all(applied))


class _ExactPatcher(diff_match_patch):  # type: ignore[misc]
    """Applies a patch only where its words and their neighbours stand unchanged, and in just one place."""

    def __init__(self) -> None:
        super().__init__()
        self.Patch_Margin, self.Match_MaxBits = 1, 128

    def match_main(self, text: str, pattern: str, loc: int) -> int:
        at = text.find(pattern)
        return at if at == text.rfind(pattern) else -1
