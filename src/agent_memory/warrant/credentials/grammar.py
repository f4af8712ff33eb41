"""The few constructions that join a cue and a value: "… is X", "… for the server: X", "X is the …", "admin / X"."""

import re

from agent_memory.warrant.credentials.cues import Cue
from agent_memory.warrant.credentials.values import Value


def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.VERBOSE | re.IGNORECASE)


MARKS = r"""[\s`"'“”„‘’«»「」*(\[]{0,8}"""
COPULA = r"""(?: (?: \b (?: is | are | was | reads | remains | stays | becomes | ist | lautet | sind | est | sont | es
                          | son | é | è | är | er | jest | je | это | adalah | là | है | هي
                          | (?: (?: is | was | has [ ] been ) [ ] )?
                            (?: set | changed | reset | rotated | updated | defaults ) [ ] to
                          | (?: will | should ) [ ] be | wurde [ ] auf ) | ['’]s )
                 (?: [ ] (?: now | still | just | currently | simply | literally | actually | jetzt | ahora
                           | maintenant | agora | the [ ] (?: word | phrase ) ) )? \b [ ]? :?
               | [-=]> | [:=→—–是为為は는은] | [ ]-[ ] )"""
IMPERATIVE = r"\b (?: use | try | enter | type )"
IS_THE = r"""[`"'”*)]{0,3} [ ] (?: is | as | was | for | ist | als | est | comme | es | como )
             (?: [ ] [\w'-]{1,20} ){0,4} [ ]"""
# What may stand between a cue and its copula: "for the guest network", "(staging)".
_COMPLEMENT = r"""(?: [ ] (?: for | of | to | on | at | fürs? | vom | zum | des | de | del | della | du | pour | para
                            | do | da | di | voor | van | för | till | для | от | к ) (?: [ ] [^\s:,;=]{1,40} ){1,7}?
                    | [ ] (?-i: [A-Z][\w-]{1,20} ) | [ ] wi-?fi )? (?: [ ]? \( [^()\n]{1,40} \) )?"""

STATEMENT = pattern(rf"""{_COMPLEMENT} [*`"' ]{{0,4}} {COPULA} {MARKS}""")
"""All that is between a cue and the value that is stated for it."""
ADJACENT = pattern(rf"(?: [ ] | [>,] | [*`]{{1,2}} [ ] )? {MARKS}")
"""All that is between a cue and a value right after it."""
END_OF_SENTENCE = re.compile(r"[.!?;][ ]|。")

_LINK = pattern(
    rf"""(?: {COPULA} | {IMPERATIVE} | [成を]
           | \b (?: to | now | with | auf | zu | en | à | a | por | para | на | naar ) ) {MARKS} $"""
)
_IS_A_SUBJECT = pattern(r"""[`"'*]{0,2} (?: [ ] (?: is | are | was | has ) \b | :[ ] )""")
_LABELS_ANOTHER_THING = pattern(
    rf"""(?<![a-z]) (?: user(?:[ _]?name)? | host(?:name)? | server | ssid | network | id | uuid | name | named | called
                     | commit | sha\d* | md5 | hash | digest | checksum | fingerprint | version | revision | model
                     | branch | ticket | port | serial | request | trace | benutzer | usuario | utilisateur
                     | public[ _]key ) {MARKS} (?: [:=] {MARKS} )? $"""
)
_USER_THEN = pattern(
    r"""(?: [\w.@\\-]{2} [`"'*]{0,2} (?: [ ]/[ ] | [/:] )
          | \w @ [\w.-]{3,40} [`*]{0,2} (?: ,? [ ] | [ ] [-–—|] [ ] ) \(?
          | \b (?: admin | root ) [`*]{0,2} (?: , | [ ] and ) [ ] ) [`"'*]{0,2} $"""
)
_WITH = pattern(rf"\b (?: with | using | uses | and | enter | type | mit | avec | con | com ) {MARKS} $")
_OPENS = pattern(r"unlock | decrypt | .* [ ] with $")
_NOTHING_MORE = pattern(rf"{_COMPLEMENT} [ *?]*")


def _before(line: str, value: Value) -> str:
    return line[max(0, value.start - 40) : value.start]


def is_linked(line: str, value: Value) -> bool:
    """Whether words such as "is" or "to", or a colon, lead up to a value."""
    return bool(_LINK.search(_before(line, value)) and not _IS_A_SUBJECT.match(line, value.end))


def is_the_means(line: str, value: Value) -> bool:
    """Whether words such as "with" or "using" lead up to a value."""
    return bool(_WITH.search(_before(line, value)))


def is_another_thing(line: str, value: Value) -> bool:
    """Whether a value is labelled as something that is no secret, such as a user's name or a commit."""
    return bool(_LABELS_ANOTHER_THING.search(_before(line, value)))


def follows_a_user(line: str, value: Value) -> bool:
    """Whether a value is the second of a pair such as `admin / hunter2`."""
    return bool(_USER_THEN.search(_before(line, value)))


def is_about_opening(line: str, cue: Cue) -> bool:
    """Whether a cue is a verb such as "unlocks" or "opens with", which takes a secret and no user's name."""
    return bool(_OPENS.match(line, cue.start, cue.end))


def is_plural(line: str, cue: Cue) -> bool:
    return line[cue.end - 1] == "s" and line[cue.end - 2] != "s"


def ends_with(line: str, cue: Cue) -> bool:
    """Whether a line ends where the cue's value would begin, as "The admin password is:" and "## Passwords" do."""
    return bool(STATEMENT.fullmatch(line, cue.end) or _NOTHING_MORE.fullmatch(line, cue.end))
