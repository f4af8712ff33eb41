"""Writes invisible characters as their code points, so that a reviewer sees all that a model would."""

import regex

_UNSEEN = r"[[\p{Cc}\p{Default_Ignorable_Code_Point}]--[\n\r\t]]"
_IN_AN_EMOJI = r"(?<=[\p{Extended_Pictographic}#*0-9])\ufe0f|(?<=\p{Emoji}\ufe0f?)\u200d(?=\p{Extended_Pictographic})"
_IN_A_WORD = r"(?<=[[\p{L}\p{M}]--\p{Latin}])[\u200c\u200d](?=\p{L})"
_ALL = regex.compile(_UNSEEN, regex.V1)
_SURPRISING = regex.compile(f"(?={_UNSEEN})(?!{_IN_AN_EMOJI}|{_IN_A_WORD}).", regex.V1)


def spelled_out(text: str) -> str:
    return _ALL.sub(_code_point, text)


def without_surprises(text: str) -> str:
    """Spell out all but the joiners and selectors that emoji and some scripts are written with."""
    return _SURPRISING.sub(_code_point, text)


def _code_point(match: regex.Match[str]) -> str:
    return f"‹U+{ord(match[0]):04X}›"
