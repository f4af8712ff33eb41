"""Reads how the words of a line tie a value to a cue."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice

from agent_memory.warrant.credentials.cues import CHOSEN_BY_A_PERSON, Cue, Kind, is_a_cue
from agent_memory.warrant.credentials.shapes import WORDS, Shape
from agent_memory.warrant.credentials.ties import Tie, is_secret
from agent_memory.warrant.credentials.values import Value
from agent_memory.warrant.credentials.words import could_be_coined, is_remark


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.VERBOSE | re.IGNORECASE)


_MARKS = r"""[\s`"'“”„‘’«»「」*(\[]{0,8}"""
_COPULA = r"""(?: (?: \b (?: is | are | was | reads | remains | stays | becomes | ist | lautet | sind | est | sont | es
                           | son | é | è | är | er | jest | je | это | adalah | là | है | هي
                           | (?: (?: is | was | has [ ] been ) [ ] )?
                             (?: set | changed | reset | rotated | updated | defaults ) [ ] to
                           | (?: will | should ) [ ] be | wurde [ ] auf ) | ['’]s )
                  (?: [ ] (?: now | still | just | currently | simply | literally | actually | jetzt | ahora
                            | maintenant | agora | the [ ] (?: word | phrase ) ) )? \b [ ]? :?
                | [-=]> | [:=→—–是为為は는은] | [ ]-[ ] )"""
_IMPERATIVE = r"\b (?: use | try | enter | type )"
_LINK = _pattern(
    rf"""(?: {_COPULA} | {_IMPERATIVE} | [成を]
           | \b (?: to | now | with | auf | zu | en | à | a | por | para | на | naar ) ) {_MARKS} $"""
)
# What may stand between a cue and its copula: "for the guest network", "(staging)".
_COMPLEMENT = r"""(?: [ ] (?: for | of | to | on | at | fürs? | vom | zum | des | de | del | della | du | pour | para | do
                            | da | di | voor | van | för | till | для | от | к ) (?: [ ] [^\s:,;=]{1,40} ){1,7}?
                    | [ ] (?-i: [A-Z][\w-]{1,20} ) | [ ] wi-?fi )? (?: [ ]? \( [^()\n]{1,40} \) )?"""
_STATEMENT = _pattern(rf"""{_COMPLEMENT} [*`"' ]{{0,4}} {_COPULA} {_MARKS}""")
_LATER_LINK = _pattern(rf"(?: {_COPULA} | {_IMPERATIVE} | \b to ) {_MARKS}")
_CHANGE = _pattern(r"\b (?: (?:re)?set | chang | rotat | updat | switch )")
_ADJACENT = _pattern(rf"(?: [ ] | [>,] | [*`]{{1,2}} [ ] )? {_MARKS}")
_IS_THE_WORDS = r"""[`"'”*)]{0,3} [ ] (?: is | as | was | for | ist | als | est | comme | es | como )
                    (?: [ ] [\w'-]{1,20} ){0,4} [ ]"""
_IS_THE = _pattern(rf"""{_IS_THE_WORDS} | [`"'”*]{{0,3}} [ ] (?: \( | to [ ] | [oe]n [ ] the [ ] )""")
_WORD_THAT_IS_THE = _pattern(
    rf"""(?: ^ | [`"'“*] | {_IMPERATIVE} [ ] ) (?P<word> [^\W\d_]{{6,40}} ) {_IS_THE_WORDS} $"""
)
_IS_A_SUBJECT = _pattern(r"""[`"'*]{0,2} (?: [ ] (?: is | are | was | has ) \b | :[ ] )""")
_LABELS_ANOTHER_THING = _pattern(
    rf"""(?<![a-z]) (?: user(?:[ _]?name)? | host(?:name)? | server | ssid | network | id | uuid | name | named | called
                     | commit | sha\d* | md5 | hash | digest | checksum | fingerprint | version | revision | model
                     | branch | ticket | port | serial | request | trace | benutzer | usuario | utilisateur
                     | public[ _]key ) {_MARKS} (?: [:=] {_MARKS} )? $"""
)
_USER_THEN = _pattern(
    r"""(?: [\w.@\\-]{2} [`"'*]{0,2} (?: [ ]/[ ] | [/:] ) | \w @ [\w.-]{3,40} [`*]{0,2} (?: ,? [ ] | [ ] [-–—|] [ ] ) \(?
          | \b (?: admin | root ) [`*]{0,2} (?: , | [ ] and ) [ ] ) [`"'*]{0,2} $"""
)
_WITH = _pattern(rf"\b (?: with | using | uses | and | enter | type | mit | avec | con | com ) {_MARKS} $")
_AFTER_A_USER = _pattern(
    r"(?: , | \( | \b (?: with | root | admin | wi-?fi ) | (?: \b user \w* :? | \b login | \b as | \b connect | \b ssid ) [ ] \S+ | @ \S+ ) [ ]? $"
)
_OPENS = _pattern(r"unlock | decrypt | .* [ ] with $")
_PAIR_OF_WORDS = _pattern(
    rf"""(?: {_STATEMENT.pattern} | [ ] (?: as | with ) [ ] {_MARKS} )
         [\w.@-]{{2,60}} [`"*]{{0,2}} (?: [ ]/[ ] | : | (?<=`) / | (?<=admin) / ) [`"*]{{0,2}}"""
)
_END_OF_SENTENCE = re.compile(r"[.!?;][ ]|。")
_LETTERS = r"[^\W\d_\u0e00-\ud7ff]++"
_WORDS_TO_THE_END = re.compile(
    rf"""(?<=[`"'“„‘«「]) [^`"'“”’»」\n]{{4,100}} (?=[`"'“”’»」])
      | (?<![`"'“„‘«「]) {_LETTERS} (?: [ ._-] {_LETTERS} ){{0,9}}? (?: [ ] \d{{1,4}} )?
        (?= \**+ (?: [.,;!)] (?:\s|$) | [ ]* $ | [ ] [(—–|-] | [ ]? [\u3000-\ud7ff]
                   | [ ] (?: and | but | now | btw | if | until | since | geändert | gesetzt ) \b ) )""",
    re.VERBOSE,
)
_COULD_BE_A_CODE = re.compile(r"(?!20[0-3]\d$)\d{4,8}[#*]?")
_NOTHING_MORE = _pattern(rf"{_COMPLEMENT} [ *?]*")
_COULD_BE_A_PASSWORD = re.compile(r"(?!20\d{6}$)\d{6,12}|(?=.*[G-Zg-z])[A-Za-z0-9]{7,}|\d+[a-f]+")
_CLOSE, _LENGTH_OF_A_COMMIT, _SHORTEST_WORD_OF_A_TOKEN = 48, 40, 11
_A_PRODUCT = re.compile(r".{,6}|[A-Za-z]+\d-[A-Z]+")
_ONE_WORD = re.compile(rf"{_LETTERS}(?=[ ])")
_REACH, _REACH_OF_WORDS, _CUES_CONSIDERED = 160, 80, 4


def _before(line: str, value: Value) -> str:
    return line[max(0, value.start - 40) : value.start]


def is_linked(line: str, value: Value) -> bool:
    """Whether words such as "is" or "to", or a colon, lead up to a value."""
    return bool(_LINK.search(_before(line, value)) and not _IS_A_SUBJECT.match(line, value.end))


def is_another_thing(line: str, value: Value) -> bool:
    """Whether a value is labelled as something that is no secret, such as a user's name or a commit."""
    return bool(_LABELS_ANOTHER_THING.search(_before(line, value)))


def follows_a_user(line: str, value: Value) -> bool:
    """Whether a value is the second of a pair such as `admin / hunter2`."""
    return bool(_USER_THEN.search(_before(line, value)))


def secrets_beside(line: str, cues: Sequence[Cue], values: Sequence[Value]) -> Iterator[Value]:
    """The values of a line that its own cues make secrets."""
    starts = [cue.start for cue in cues]
    for value in values:
        at = bisect_left(starts, value.start)
        nearest = cues[max(0, at - _CUES_CONSIDERED) : at + _CUES_CONSIDERED]
        if any(_makes_secret(line, cue, value) for cue in nearest):
            yield value


def _makes_secret(line: str, cue: Cue, value: Value) -> bool:
    kind = cue.meaning
    gap = (cue.end, value.start) if cue.end <= value.start else (value.end, cue.start)
    if not 0 <= gap[1] - gap[0] <= _REACH or value.shape in Shape.WORD | Shape.NAME:
        return False
    if cue.end <= value.start and kind is not Kind.LOGIN and _STATEMENT.fullmatch(line, *gap):
        return is_secret(value, kind, Tie.STATED)
    if is_secret(value, kind, Tie.NEAR):
        return not is_another_thing(line, value)
    if value.shape is not Shape.CHOSEN and _END_OF_SENTENCE.search(line, *gap):
        return False
    if is_another_thing(line, value):
        return False
    is_close = gap[1] - gap[0] <= _CLOSE
    if kind is Kind.LOGIN:
        return _is_of_a_login(line, cue, value, is_close)
    if not is_secret(value, kind, Tie.LINKED):
        return False
    if kind in CHOSEN_BY_A_PERSON and is_close and _COULD_BE_A_PASSWORD.fullmatch(value.text(line)):
        return True
    if value.end <= cue.start:
        return bool(_IS_THE.fullmatch(line, *gap))
    if kind is Kind.PIN:
        return _is_a_pin(line, cue, value)
    is_adjacent = _ADJACENT.fullmatch(line, *gap) and line[cue.start - 1 : cue.start] != "-"
    return bool(is_adjacent) or is_linked(line, value) or (kind is Kind.PASSWORD and follows_a_user(line, value))


def _is_of_a_login(line: str, cue: Cue, value: Value, is_close: bool) -> bool:
    """Whether a value near a user or a way in is the password, and not the user's name or a host's."""
    is_after = cue.end <= value.start
    is_the_means = is_after and bool(_WITH.search(_before(line, value)))
    if value.shape is Shape.CHOSEN:
        if is_the_means or follows_a_user(line, value):
            return True
        is_the_user = (
            is_after and line[cue.start : cue.end].islower() and _ADJACENT.fullmatch(line, cue.end, value.start)
        )
        return is_close and not is_the_user and not _A_PRODUCT.fullmatch(value.text(line))
    if value.shape is Shape.WITH_DIGIT:
        return is_after and follows_a_user(line, value)
    if value.shape in Shape.DIGITS | Shape.FEW_DIGITS:
        return is_the_means and bool(_OPENS.match(line, cue.start, cue.end))
    return is_the_means and value.shape is Shape.HEX and len(value.text(line)) != _LENGTH_OF_A_COMMIT


def _is_a_pin(line: str, cue: Cue, value: Value) -> bool:
    """Whether a number after a cue is its code. "Pin" in small letters and "combination" often mean something else."""
    is_tied = is_linked(line, value) or bool(_ADJACENT.fullmatch(line, cue.end, value.start))
    if line[cue.start : cue.end].lower() in ("pin", "pins", "combination", "combo"):
        if not line[cue.start : cue.end].isupper():
            return is_tied and line[value.start - 1] != "="
    return is_tied or (value.start - cue.end <= _CLOSE // 2 and bool(_COULD_BE_A_CODE.fullmatch(value.text(line))))


def secret_words(line: str, cues: Sequence[Cue]) -> Iterator[Value]:
    """The passwords of a line that are made of plain words. Only their place in the sentence gives those away."""
    for cue in cues:
        if cue.meaning in CHOSEN_BY_A_PERSON and not _is_plural(line, cue):
            yield from (value for value in _words_of_a_password(line, cue) if not is_a_cue(value.text(line)))
        elif cue.meaning is Kind.TOKEN:
            yield from _word_of_a_token(line, cue)
        elif cue.meaning is Kind.LOGIN:
            yield from _words_of_a_login(line, cue)


def _is_plural(line: str, cue: Cue) -> bool:
    return line[cue.end - 1] == "s" and line[cue.end - 2] != "s"


def _words_at(line: str, at: int) -> Value | None:
    """The words from here to the closing quotation mark, or to the end of the clause."""
    words = _WORDS_TO_THE_END.match(line, at)
    value = words and Value.at(line, *words.span())
    return value if value and value.shape & (WORDS | Shape.SENTENCE) else None


def _stands_out(line: str, value: Value) -> bool:
    text = value.text(line)
    is_a_phrase = value.is_quoted or text.count(" ") >= 3
    return could_be_coined(text) or (is_a_phrase and value.shape is Shape.WORD and text.islower())


def _words_of_a_password(line: str, cue: Cue) -> Iterator[Value]:
    if statement := _STATEMENT.match(line, cue.end):
        value = _words_at(line, statement.end())
        if value and is_secret(value, cue.meaning, Tie.ASSIGNED if value.is_quoted else Tie.STATED):
            # Two words are more often a remark than a password: "Password: help desk".
            text = value.text(line)
            if (
                value.is_quoted
                or (not is_remark(text.split("-")[-1:])
                and (len(text) > 4 and text.count(" ") != 1 and (" " not in text or text[1:].islower())))
            ):
                yield value
                return
        word = _ONE_WORD.match(line, statement.end())
        if word and could_be_coined(word[0]) and (value := Value.at(line, *word.span())).shape:
            if re.match(r" (?:for|on|in|at|as|which|so|from|with|all)\b", line[word.end() : word.end() + 8]):
                yield value
    if line[cue.start : cue.end].isupper() and line[cue.start - 1 : cue.start] == "_":
        return
    adjacent = _ADJACENT.match(line, cue.end)
    if adjacent and (value := _words_at(line, adjacent.end())) and _stands_out(line, value):
        # "Password generator" is a compound, and so is "fixed-password `demo` accounts".
        is_an_adjective = line[cue.start - 1 : cue.start] == "-" and line[value.start - 1] == "`"
        is_a_phrase = cue.meaning is Kind.PASSPHRASE and " " in value.text(line)
        after_a_user = _AFTER_A_USER.search(line[max(0, cue.start - 60) : cue.start])
        if not is_an_adjective and (value.is_quoted or is_a_phrase or after_a_user):
            yield value
    for link in islice(_LATER_LINK.finditer(line, cue.end, cue.end + _REACH_OF_WORDS), 3):
        if link[0].startswith("to") and not _CHANGE.search(line, max(0, cue.start - 40), link.start()):
            continue
        value = _words_at(line, link.end())
        if value and _stands_out(line, value) and not _END_OF_SENTENCE.search(line, cue.end, link.start()):
            yield value
    start = max(0, cue.start - _REACH_OF_WORDS)
    if subject := _WORD_THAT_IS_THE.search(line, start, cue.start):
        value = Value.at(line, *subject.span("word"))
        if value.shape and _stands_out(line, value):
            yield value


def _word_of_a_token(line: str, cue: Cue) -> Iterator[Value]:
    """A made-up word that is stated as a secret: "the webhook secret is bluegiraffe". Most others are names."""
    statement = _STATEMENT.match(line, cue.end)
    if statement and not _is_plural(line, cue) and (value := _words_at(line, statement.end())):
        if could_be_coined(text := value.text(line)) and len(text) >= _SHORTEST_WORD_OF_A_TOKEN and not is_a_cue(text):
            yield value


def _words_of_a_login(line: str, cue: Cue) -> Iterator[Value]:
    """The password in `login: admin / bluegiraffe`, and in `unlocks with "velvet thunder river"`."""
    lead = _PAIR_OF_WORDS.match(line, cue.end)
    if not lead and _OPENS.match(line, cue.start, cue.end):
        lead = re.compile(r"""(?: with)? ["“']""").match(line, cue.end)
    if lead and (value := _words_at(line, lead.end())) and _stands_out(line, value):
        yield value


def linked_words(line: str) -> Iterator[Value]:
    """The made-up words to which "is", "use" or a colon leads up, in a line that is known to be about a password."""
    for link in islice(_LATER_LINK.finditer(line, 0, _REACH), 3):
        value = _words_at(line, link.end())
        if value and _stands_out(line, value) and not link[0].startswith("to") and not is_another_thing(line, value):
            yield value


def ends_with(line: str, cue: Cue) -> bool:
    """Whether a line ends where the cue's value would begin, as "The admin password is:" and "## Passwords" do."""
    return bool(_STATEMENT.fullmatch(line, cue.end) or _NOTHING_MORE.fullmatch(line, cue.end))


def announces(line: str, cue: Cue) -> bool:
    """Whether a line ends where a single value would begin."""
    return ends_with(line, cue) and not _is_plural(line, cue)
