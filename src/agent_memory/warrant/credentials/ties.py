"""Which shapes of value are secrets, for each kind of cue and for how closely the value is tied to it."""

from enum import IntEnum, auto
from functools import reduce
from operator import or_

from agent_memory.warrant.credentials.cues import Kind
from agent_memory.warrant.credentials.shapes import WORDS, Shape
from agent_memory.warrant.credentials.values import Value


class Tie(IntEnum):
    """How a value is tied to a cue. A closer tie accepts every shape that a looser one does."""

    UNDER = auto()
    """It is somewhere under a heading or a title with the cue."""
    NEAR = auto()
    """It is on the cue's line, or is set apart under the cue."""
    LINKED = auto()
    """A word such as "is" or a colon leads up to it."""
    STATED = auto()
    """It is all that a statement, a label or a cell gives as the secret."""
    ASSIGNED = auto()
    """It is the literal value of a variable."""


_GENERATED = Shape.STRONG | Shape.RANDOM
_NUMBERS = Shape.FEW_DIGITS | Shape.DIGITS
_MIXED = Shape.WITH_DIGIT | Shape.GROUPS | Shape.HEX | Shape.UUID
_OF_A_PASSWORD = {
    Tie.UNDER: _GENERATED,
    Tie.NEAR: Shape.CHOSEN,
    Tie.LINKED: _MIXED | Shape.DIGITS | Shape.LONG_NAME,
    Tie.STATED: WORDS | _NUMBERS,
    Tie.ASSIGNED: Shape.SENTENCE,
}

# The shapes that each tie adds to those of the looser ties.
_ADDS: dict[Kind, dict[Tie, Shape]] = {
    Kind.PASSWORD: _OF_A_PASSWORD,
    Kind.PASSPHRASE: _OF_A_PASSWORD | {Tie.STATED: WORDS | _NUMBERS | Shape.SENTENCE},
    Kind.TOKEN: {
        Tie.UNDER: Shape.RANDOM,
        Tie.NEAR: Shape.STRONG | Shape.HEX | Shape.UUID,
        Tie.LINKED: Shape.CHOSEN | Shape.GROUPS,
        Tie.STATED: Shape.WITH_DIGIT,
        Tie.ASSIGNED: WORDS | Shape.DIGITS,
    },
    Kind.PIN: {Tie.NEAR: Shape.STRONG, Tie.LINKED: _NUMBERS | Shape.CHOSEN, Tie.STATED: _MIXED},
    Kind.RECOVERY_CODE: {Tie.NEAR: _GENERATED | Shape.CHOSEN | _MIXED | Shape.DIGITS},
    Kind.SEED_PHRASE: {Tie.STATED: _GENERATED},
    Kind.LOGIN: {Tie.NEAR: Shape.STRONG, Tie.LINKED: Shape.CHOSEN},
    Kind.KEY: {Tie.NEAR: Shape.HEX, Tie.LINKED: _GENERATED, Tie.STATED: Shape.UUID | Shape.GROUPS | Shape.CHOSEN},
    Kind.TOPIC: {},
}
_ACCEPTED = {
    (kind, tie): reduce(or_, (added for looser, added in adds.items() if looser <= tie), Shape.NO_SECRET)
    for kind, adds in _ADDS.items()
    for tie in Tie
}


def is_secret(value: Value, kind: Kind, tie: Tie) -> bool:
    return bool(value.shape) and value.shape in _ACCEPTED[kind, tie]
