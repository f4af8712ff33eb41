"""Secrets with digits or symbols, which a cue on their own line gives away."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from agent_memory.warrant.credentials import grammar
from agent_memory.warrant.credentials.cues import CHOSEN_BY_A_PERSON, Cue, Kind
from agent_memory.warrant.credentials.shapes import Shape
from agent_memory.warrant.credentials.ties import Tie, is_secret
from agent_memory.warrant.credentials.values import Value

_UP_TO_A_LATER_CUE = grammar.pattern(
    rf"""{grammar.IS_THE} | [`"'”*]{{0,3}} [ ] (?: \( | to [ ] | [oe]n [ ] the [ ] )"""
)
# Numbers that are no year and no date, and words with digits that are no hash.
_COULD_BE_A_PIN = re.compile(r"(?!20[0-3]\d$)\d{4,8}[#*]?")
_COULD_BE_A_PASSWORD = re.compile(
    r"(?!20\d{6}$)\d{6,12}|(?=.*[G-Zg-z])[A-Za-z0-9]{7,}|\d+[a-f]+|(?:[a-z]{3,}-){2,}[1-9]\d{0,3}"
)
_COULD_BE_A_PRODUCT = re.compile(r".{,6}|[A-Za-z]+\d-[A-Z]+")
_OFTEN_NO_PIN = ("pin", "pins", "Pin", "Pins", "combination", "combo")

# Distances between a cue and a value, in characters.
_REACH, _CLOSE, _VERY_CLOSE = 160, 48, 24
_CUES_CONSIDERED = 4
_LENGTH_OF_A_COMMIT = 40


def secrets_beside(line: str, cues: Sequence[Cue], values: Sequence[Value]) -> Iterator[Value]:
    starts = [cue.start for cue in cues]
    for value in values:
        at = bisect_left(starts, value.start)
        nearest = cues[max(0, at - _CUES_CONSIDERED) : at + _CUES_CONSIDERED]
        if value.shape not in (Shape.WORD, Shape.NAME) and any(_makes_secret(line, cue, value) for cue in nearest):
            yield value


def _makes_secret(line: str, cue: Cue, value: Value) -> bool:
    kind, is_after = cue.meaning, cue.end <= value.start
    gap = (cue.end, value.start) if is_after else (value.end, cue.start)
    distance = gap[1] - gap[0]
    if not 0 <= distance <= _REACH:
        return False
    if is_after and kind is not Kind.LOGIN and grammar.STATEMENT.fullmatch(line, *gap):
        return is_secret(value, kind, Tie.STATED)
    if kind is Kind.PIN and " " in line[cue.start : cue.end] and line[cue.end : value.start] == " ":
        return is_secret(value, kind, Tie.STATED)
    if kind is not Kind.LOGIN and not is_secret(value, kind, Tie.LINKED):
        return False
    if grammar.is_another_thing(line, value):
        return False
    if is_secret(value, kind, Tie.NEAR):
        return True
    if value.shape is not Shape.CHOSEN and grammar.END_OF_SENTENCE.search(line, *gap):
        return False
    if kind is Kind.LOGIN:
        return _is_the_password(line, cue, value, distance)
    if kind in CHOSEN_BY_A_PERSON and distance <= _CLOSE and _COULD_BE_A_PASSWORD.fullmatch(value.text(line)):
        return True
    if not is_after:
        return bool(_UP_TO_A_LATER_CUE.fullmatch(line, *gap))
    is_adjacent = bool(grammar.ADJACENT.fullmatch(line, *gap)) and line[cue.start - 1 : cue.start] != "-"
    is_tied = is_adjacent or grammar.is_linked(line, value)
    if kind is not Kind.PIN:
        return is_tied or (kind is Kind.PASSWORD and grammar.follows_a_user(line, value))
    if line[cue.start : cue.end] in _OFTEN_NO_PIN:
        return is_tied and line[value.start - 1] != "="
    return is_tied or (distance <= _VERY_CLOSE and bool(_COULD_BE_A_PIN.fullmatch(value.text(line))))


def _is_the_password(line: str, cue: Cue, value: Value, distance: int) -> bool:
    """Whether a value near a user or a way in is the password, and not the name of the user or of a host."""
    is_after = cue.end <= value.start
    is_the_means = is_after and grammar.is_the_means(line, value)
    is_paired = is_after and grammar.follows_a_user(line, value)
    match value.shape:
        case Shape.CHOSEN if not (is_the_means or is_paired):
            is_the_user = line[cue.start : cue.end].islower() and grammar.ADJACENT.fullmatch(line, cue.end, value.start)
            return distance <= _CLOSE and not is_the_user and not _COULD_BE_A_PRODUCT.fullmatch(value.text(line))
        case Shape.CHOSEN | Shape.RANDOM:
            return is_the_means or is_paired
        case Shape.WITH_DIGIT:
            return is_paired
        case Shape.LONG_NAME:
            return is_paired and line.endswith((" / ", " / `"), 0, value.start) and value.text(line).count("-") > 2
        case Shape.DIGITS | Shape.FEW_DIGITS:
            return is_the_means and grammar.is_about_opening(line, cue)
        case Shape.HEX:
            return (is_the_means or is_paired) and value.end - value.start != _LENGTH_OF_A_COMMIT
    return False
