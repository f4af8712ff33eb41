"""Secrets of plain words, such as `bluegiraffe`. Only their place in a sentence gives them away."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from agent_memory.warrant.credentials import grammar
from agent_memory.warrant.credentials.cues import CHOSEN_BY_A_PERSON, Cue, Kind, is_a_cue
from agent_memory.warrant.credentials.grammar import ADJACENT, COPULA, IMPERATIVE, IS_THE, MARKS, STATEMENT, pattern
from agent_memory.warrant.credentials.shapes import WORDS, Shape
from agent_memory.warrant.credentials.ties import Tie, is_secret
from agent_memory.warrant.credentials.values import Value
from agent_memory.warrant.credentials.words import could_be_coined, is_remark

_LETTERS = r"[^\W\d_\u0e00-\ud7ff]++"
_WORDS_TO_THE_END = re.compile(
    rf"""(?<=[`"'“„‘«「]) [^`"'“”’»」\n]{{4,100}} (?=[`"'“”’»」])
      | (?<![`"'“„‘«「]) {_LETTERS} (?: [ ._-] {_LETTERS} ){{0,9}}? (?: [ ] \d{{1,4}} )?
        (?= \**+ (?: [.,;!)] (?:\s|$) | [ ]* $ | [ ] [(—–|-] | [ ]? [\u3000-\ud7ff]
                   | [ ] (?: and | but | now | btw | if | until | since | geändert | gesetzt ) \b ) )""",
    re.VERBOSE,
)
_WORD_BEFORE_MORE = re.compile(rf"{_LETTERS}(?= (?:for|on|in|at|as|which|so|from|with|all)\b)")
_LINK = pattern(rf"(?: {COPULA} | {IMPERATIVE} | \b (?P<to> to ) ) {MARKS}")
_CHANGE = pattern(r"\b (?: (?:re)?set | chang | rotat | updat | switch )")
_SUBJECT = pattern(rf"""(?: ^ | [`"'“*] | {IMPERATIVE} [ ] ) (?P<word> [^\W\d_]{{6,40}} ) {IS_THE} $""")
_AFTER_A_USER = pattern(
    r"""(?: [,(] | @ \S+ | \b (?: with | root | admin | wi-?fi )
          | \b (?: enter | type | with | using ) [ ] the
          | \b (?: user \w* :? | login | as | connect | ssid ) [ ] \S+ ) [ ]? $"""
)
_USER = r"""[\w.@-]{2,60} [`"*]{0,2} (?: [ ]/[ ] | : | (?<=`) / | (?<=admin) / ) [`"*]{0,2}"""
_USER_OF_A_PAIR = pattern(rf"(?: {STATEMENT.pattern} | [ ] (?: as | with ) [ ] {MARKS} ) {_USER}")
_USER_OPENING_A_LINE = pattern(rf"(?: - [ ] )? {MARKS} {_USER}")
_UP_TO_A_QUOTATION = re.compile(r"""(?: with)? ["“']""")
_REACH, _LINKS_CONSIDERED = 80, 3
_SHORTEST_WORD_OF_A_TOKEN = 11


def secret_words(line: str, cues: Sequence[Cue]) -> Iterator[Value]:
    """The secrets of plain words that the cues of a line announce."""
    for cue in cues:
        if cue.meaning is Kind.LOGIN:
            found = [_of_a_login(line, cue)]
        elif grammar.is_plural(line, cue):
            continue
        elif cue.meaning is Kind.TOKEN:
            found = [_stated_token(line, cue)]
        elif cue.meaning in CHOSEN_BY_A_PERSON:
            found = [_stated_password(line, cue), *_loosely_tied(line, cue)]
        else:
            continue
        yield from (value for value in found if value and not is_a_cue(value.text(line)))


def linked_words(line: str) -> Iterator[Value]:
    """The made-up words to which "is", "use" or a colon leads up, in a line that is known to be about a password."""
    for link in islice(_LINK.finditer(line), _LINKS_CONSIDERED):
        if not link["to"] and (value := _made_up_at(line, link.end())) and not grammar.is_another_thing(line, value):
            yield value


def paired_word(line: str) -> Value | None:
    """The password of a line such as `app / bluegiraffe`, which is known to be about a login."""
    user = _USER_OPENING_A_LINE.match(line)
    return _made_up_at(line, user.end()) if user else None


def _words_at(line: str, at: int) -> Value | None:
    """The words from here to the closing quotation mark, or to the end of the clause."""
    words = _WORDS_TO_THE_END.match(line, at)
    value = Value.at(line, *words.span()) if words else None
    return value if value and value.shape & (WORDS | Shape.SENTENCE) else None


def _is_made_up(line: str, value: Value) -> bool:
    text = value.text(line)
    is_a_phrase = (value.is_quoted or text.count(" ") >= 3) and text.islower()
    return value.shape is Shape.WORD and (is_a_phrase or could_be_coined(text))


def _made_up_at(line: str, at: int) -> Value | None:
    value = _words_at(line, at)
    return value if value and _is_made_up(line, value) else None


def _stated_password(line: str, cue: Cue) -> Value | None:
    """The words in "the password is …", unless they are a remark such as "help desk" or "case-sensitive"."""
    if not (statement := STATEMENT.match(line, cue.end)):
        return None
    value = _words_at(line, statement.end())
    if value and is_secret(value, cue.meaning, Tie.ASSIGNED if value.is_quoted else Tie.STATED):
        text = value.text(line)
        if " " in text:
            is_in_one_case = text[1:].islower() or text.istitle()
            is_a_password = text.count(" ") > 1 and is_in_one_case and not any(map(is_a_cue, text.split()))
        else:
            is_a_password = len(text) > 4 and (text.count("-") != 1 or not is_remark(text.split("-")[1:]))
        if is_a_password or value.is_quoted:
            return value
    word = _WORD_BEFORE_MORE.match(line, statement.end())
    return first if word and _is_made_up(line, first := Value.at(line, *word.span())) else None


def _loosely_tied(line: str, cue: Cue) -> Iterator[Value]:
    """A made-up word right after the cue, later in its sentence, or in "… is the password"."""
    is_a_variable = line[cue.start : cue.end].isupper() and line[cue.start - 1 : cue.start] == "_"
    if is_a_variable:
        return
    start = max(0, cue.start - _REACH)
    adjacent = ADJACENT.match(line, cue.end)
    if adjacent and (value := _made_up_at(line, adjacent.end())):
        # "Password generator" is a compound, and so is "fixed-password `demo` accounts".
        is_an_adjective = line[cue.start - 1 : cue.start] == "-" and line[value.start - 1] == "`"
        is_a_phrase = cue.meaning is Kind.PASSPHRASE and " " in value.text(line)
        if not is_an_adjective and (value.is_quoted or is_a_phrase or _AFTER_A_USER.search(line[start : cue.start])):
            yield value
    for link in islice(_LINK.finditer(line, cue.end, cue.end + _REACH), _LINKS_CONSIDERED):
        if grammar.END_OF_SENTENCE.search(line, cue.end, link.start()):
            break
        if (not link["to"] or _CHANGE.search(line, start, link.start())) and (value := _made_up_at(line, link.end())):
            yield value
    subject = _SUBJECT.search(line, start, cue.start)
    if subject and _is_made_up(line, word := Value.at(line, *subject.span("word"))):
        yield word


def _stated_token(line: str, cue: Cue) -> Value | None:
    """The long value in "the webhook secret is bluegiraffe". A shorter one there is mostly the secret's name."""
    statement = STATEMENT.match(line, cue.end)
    value = _words_at(line, statement.end()) if statement else None
    if not statement or not value or len(text := value.text(line)) < _SHORTEST_WORD_OF_A_TOKEN:
        return None
    is_a_chain_of_words = text.count("-") > 2 and ":" not in statement[0] and not is_remark(text.split("-"))
    return value if is_a_chain_of_words or (value.shape is Shape.WORD and could_be_coined(text)) else None


def _of_a_login(line: str, cue: Cue) -> Value | None:
    """The password in `login: admin / bluegiraffe`, and in `unlocks with "velvet thunder river"`."""
    lead = (_UP_TO_A_QUOTATION if grammar.is_about_opening(line, cue) else _USER_OF_A_PAIR).match(line, cue.end)
    return _made_up_at(line, lead.end()) if lead else None
