"""How closely a line ties a value to a cue, and which shapes of value that makes a secret."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from agent_memory.warrant.credentials.cues import Cue, Kind
from agent_memory.warrant.credentials.shapes import Shape
from agent_memory.warrant.credentials.values import Value


class Tie(Enum):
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


_PASSWORD_LIKE = Shape.CHOSEN | Shape.STRONG | Shape.RANDOM
_WORDS = Shape.WORD | Shape.NAME | Shape.LONG_NAME
_NUMBERS = Shape.FEW_DIGITS | Shape.DIGITS
_MIXED = Shape.WITH_DIGIT | Shape.GROUPS | Shape.HEX
_GENERATED = Shape.STRONG | Shape.RANDOM

# The shapes that each tie adds to those of the looser ties.
_ADDS: dict[Kind, dict[Tie, Shape]] = {
    Kind.PASSWORD: {
        Tie.UNDER: _GENERATED,
        Tie.NEAR: Shape.CHOSEN,
        Tie.LINKED: _MIXED | Shape.DIGITS | Shape.LONG_NAME,
        Tie.STATED: _WORDS | _NUMBERS,
    },
    Kind.TOKEN: {
        Tie.UNDER: Shape.RANDOM,
        Tie.NEAR: Shape.STRONG | Shape.HEX,
        Tie.LINKED: Shape.CHOSEN | Shape.GROUPS,
        Tie.STATED: Shape.WITH_DIGIT,
        Tie.ASSIGNED: _WORDS | Shape.DIGITS,
    },
    Kind.PIN: {Tie.NEAR: Shape.STRONG, Tie.LINKED: _NUMBERS, Tie.STATED: Shape.CHOSEN},
    Kind.RECOVERY_CODE: {Tie.NEAR: _PASSWORD_LIKE | _MIXED | Shape.DIGITS},
    Kind.SEED_PHRASE: {Tie.NEAR: _GENERATED | Shape.HEX},
    Kind.LOGIN: {Tie.NEAR: Shape.STRONG},
    Kind.KEY: {Tie.LINKED: Shape.RANDOM, Tie.STATED: Shape.STRONG | Shape.HEX},
    Kind.TOPIC: {Tie.NEAR: Shape.STRONG},
}


def _accepted(kind: Kind, tie: Tie) -> Shape:
    shapes = Shape.NO_SECRET
    for looser, added in _ADDS[kind].items():
        shapes |= added if looser.value <= tie.value else Shape.NO_SECRET
    return shapes


_ACCEPTED = {(kind, tie): _accepted(kind, tie) for kind in Kind for tie in Tie}


def is_secret(value: Value, kind: Kind, tie: Tie) -> bool:
    return bool(value.shape & _ACCEPTED[kind, tie])


_MARKS = r"""[\s`"'“”„‘’«»「」*(\[]{0,8}"""
_COPULA = r"""(?: \b (?: is | are | was | reads | remains | ist | lautet | sind | est | es | é | è | är | er | jest | это
                     | adalah | là | (?: set | changed | reset | rotated | updated ) [ ] to )
                 (?: [ ] (?: now | still | just | currently | simply | jetzt | ahora | maintenant ) )? \b :?
              | [:=→—–是为為は는은] | [-=]> | [ ]-[ ] )"""
_LINK = re.compile(
    rf"(?: {_COPULA} | \b (?: to | it's | now | use | try | enter | type | auf | zu | en | à | a | para | на | naar )"
    rf"| [成を] ) {_MARKS} $",
    re.VERBOSE | re.IGNORECASE,
)
# What may stand between a cue and its copula: "for the guest network", "(staging)".
_COMPLEMENT = r"""(?: [ ] (?: for | of | to | on | at | für | vom | zum | des | de | del | du | pour | para | do | da | di
                           | voor | van | для | от | к ) (?: [ ] [^\s:,;=]{1,40} ){1,6}?
                    | [ ]? \( [^()\n]{1,40} \) | [ ] [A-Z][\w-]{1,20} | [ ] wi-?fi )?"""
_STATEMENT = re.compile(rf"""{_COMPLEMENT} [*`"' ]{{0,4}} {_COPULA} {_MARKS}""", re.VERBOSE | re.IGNORECASE)
_ADJACENT = re.compile(rf"(?: [ ] | [>,] | [*`]{{1,2}} [ ] )? {_MARKS}", re.VERBOSE)
_IS_THE = re.compile(
    r"""[`"'”*)]{0,3} [ ] (?: (?: is | as | was | ist | als | est | comme | es | como ) (?: [ ] [\w'-]{1,20} ){0,4} [ ] | \( )""",
    re.VERBOSE,
)
_IS_A_SUBJECT = re.compile(r"""[`"'*]{0,2} (?: [ ] (?: is | are | was | has ) \b | :[ ] )""", re.VERBOSE)
_LABELS_ANOTHER_THING = re.compile(
    rf"""(?<![a-z]) (?: user(?:[ _]?name)? | host(?:name)? | server | ssid | network | id | uuid | name | named | called
                     | commit | sha\d* | hash | digest | checksum | fingerprint | version | model | branch | ticket | port
                     | serial | request | trace | benutzer | usuario | utilisateur | public[ _]key )
         (?: {_MARKS} (?: [:=] | is ) )? {_MARKS} $""",
    re.VERBOSE | re.IGNORECASE,
)
_USER_THEN = re.compile(r"""[\w.@\\-]{2} [`"'*]{0,2} (?: [ ]/[ ] | [/:] ) [`"'*]{0,2} $""", re.VERBOSE)
_WITH = re.compile(rf"\b (?: with | using | mit | avec | con | com ) {_MARKS} $", re.VERBOSE)
_END_OF_SENTENCE = re.compile(r"[.!?;][ ]|。")
_WORDS_TO_THE_END = re.compile(
    r"""(?<=[`"'“„‘«「]) [^`"'“”’»」\n]{4,100} (?=[`"'“”’»」])
      | (?<![`"'“„‘«「]) [^\W\d_\u0e00-\ud7ff]++ (?: [ -] [^\W\d_\u0e00-\ud7ff]++ ){0,7}?
        (?= \**+ (?: [.,;!)] (?:\s|$) | [ ]* $ | [ ] [(—–-] | [ ] (?:and|but) [ ] | [ ]? [\u3000-\ud7ff] ) )""",
    re.VERBOSE,
)
_REACH, _CUES_CONSIDERED = 160, 4


def before(line: str, value: Value) -> str:
    return line[max(0, value.start - 32) : value.start]


def is_linked(line: str, value: Value) -> bool:
    """Whether words such as "is" or "to", or a colon, lead up to a value."""
    return bool(_LINK.search(before(line, value)) and not _IS_A_SUBJECT.match(line, value.end))


def is_another_thing(line: str, value: Value) -> bool:
    """Whether a value is labelled as something that is no secret, such as a user's name or a commit."""
    return bool(_LABELS_ANOTHER_THING.search(before(line, value)))


def follows_a_user(line: str, value: Value) -> bool:
    """Whether a value is the second of a pair such as `admin / hunter2`."""
    return bool(_USER_THEN.search(before(line, value)))


def secrets_beside(line: str, cues: Sequence[Cue], values: Sequence[Value]) -> Iterator[Value]:
    """The values of a line that its own cues make secrets."""
    starts = [cue.start for cue in cues]
    for value in values:
        at = bisect_left(starts, value.start)
        nearest = cues[max(0, at - _CUES_CONSIDERED) : at + _CUES_CONSIDERED]
        if any(_makes_secret(line, cue, value) for cue in nearest) and not is_another_thing(line, value):
            yield value
    for cue in cues:
        if cue.meaning is Kind.PASSWORD:
            yield from _stated_words(line, cue)


def _makes_secret(line: str, cue: Cue, value: Value) -> bool:
    kind = cue.meaning
    gap = (cue.end, value.start) if cue.end <= value.start else (value.end, cue.start)
    if not 0 <= gap[1] - gap[0] <= _REACH:
        return False
    if is_secret(value, kind, Tie.NEAR):
        return True
    if value.shape in _WORDS and value.shape is not Shape.LONG_NAME or _END_OF_SENTENCE.search(line, *gap) and value.shape not in _PASSWORD_LIKE:
        return False
    if value.end <= cue.start:
        return is_secret(value, kind, Tie.LINKED) and bool(_IS_THE.fullmatch(line, *gap))
    if kind in (Kind.LOGIN, Kind.PASSWORD) and follows_a_user(line, value):
        return value.shape in _PASSWORD_LIKE | Shape.WITH_DIGIT
    if kind is Kind.LOGIN:
        return value.shape is Shape.CHOSEN and bool(_WITH.search(before(line, value)))
    if _STATEMENT.fullmatch(line, *gap):
        return is_secret(value, kind, Tie.STATED)
    is_adjacent = _ADJACENT.fullmatch(line, *gap) and not line[cue.start - 1 : cue.start] == "-"
    return is_secret(value, kind, Tie.LINKED) and bool(is_adjacent or is_linked(line, value))


def _stated_words(line: str, cue: Cue) -> Iterator[Value]:
    """A password made of words, which counts only if it is quoted or is all that remains of its clause."""
    lead = _STATEMENT.match(line, cue.end)
    is_stated = lead is not None
    lead = lead or _ADJACENT.match(line, cue.end)
    if lead and (words := _WORDS_TO_THE_END.match(line, lead.end())):
        value = Value.at(line, *words.span())
        is_noun = line[cue.start - 1 : cue.start] != "-" and line[cue.end - 1] != "s"
        is_literal = value.is_quoted and (is_stated or value.shape is Shape.WORD)
        is_said = is_stated and words[0].count(" ") != 1 and len(words[0]) >= 6
        if value.shape & _WORDS and is_noun and (is_literal or is_said):
            yield value


def announces(line: str, cue: Cue) -> bool:
    """Whether a line ends where the cue's value would begin, as "The admin password is:" does."""
    return line[cue.end - 1] != "s" and bool(_STATEMENT.fullmatch(line, cue.end))
