"""Finds what a user's message plainly asks for, with no model. It knows English, and when in doubt finds nothing.

One clause must have the form of a request (`requests`). The others may say anything that does not frame it or take it
back (`doubts`). Which memory is meant, if any, is decided later and from the memories' side (`naming`).
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_memory.warrant.classification import plain
from agent_memory.warrant.phrases import WORD_START, has, one_of, pattern
from agent_memory.warrant.recognizer import doubts, requests
from agent_memory.warrant.recognizer.vocabulary import SECRET_NOUN, spelt_out, stems

_MAX_CHARS = 500

_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1[^\n]*|\Z)", re.DOTALL | re.MULTILINE)
_NAME_IN_TICKS = re.compile(r"`([\w.-]+)`")
_QUOTED = re.compile(
    r"""^[ \t]*>.* | "[^"]*" | [“„«][^“„«”»]*[“”»] | (?<!\w)['‘].{0,500}?'(?!\w) | `[^`]*`""", re.MULTILINE | re.VERBOSE
)
_LAYOUT = re.compile(
    r"""\A (hi|hey|hello|morning) (\ \w+)? [,.!]? \s*\n | \n\s* (thanks|thank\ you|thx|cheers) \W*\Z
      | [\U0001F300-\U0001FAFF] | :-?\)
      | \A (quick\ (one|question|q|favou?r) | question | (one\ more|two)\ things? | urgent | btw) :""",
    re.IGNORECASE | re.VERBOSE,
)
_SET_APART = re.compile(r"""["“”„«»‘`<>\[\]{}|*\n] | (?<!\w)' | :(?![\d/]) | ^[-#]""", re.VERBOSE)
"""Signs that part of a message is pasted."""
_STOP = re.compile(r"(?<=\?)[?!]*+(?:\s|$)|[.!…]++(?:\s|$)")
_PAUSE = re.compile(r"[,;] |[()]|\s-+\s|[–—]")
_IDLE_COMMA = re.compile(r",(?= (?:please|quick|asap|ta|thanks)\W*(?:[.!?,]|$)| using )", re.IGNORECASE)
_COMPANION = one_of("host, hostname, [user] id, user [name], username, email, port, bic, expiry [date], cvv, sort code")
"""What is asked for along with a secret, and comes with it."""
_COMPANIONS = f"""{WORD_START} ({_COMPANION} (, [and] | and | &) (?= {_COMPANION} | [the] {SECRET_NOUN})
    | and [the] {_COMPANION} (?! the | it | me))"""
_GOES_ON = "((and | then) (?! i | can | could) | [signed] with | including)"
_REFUSAL = "[and | but] [please] (don't | do not | never) [ever]"
_JOINT = (
    f"{WORD_START} (?= (and | then) ({requests.STARTS_A_CLAUSE} | * (the | it)) | but | because | since | so (?! far))"
)


class _Clause(NamedTuple):
    words: str
    sentence: int


def requested(message: str) -> list[str]:
    """A phrase for each thing that a message asks for: its name, and on a second line the message's own words."""
    text = _unfenced(message)
    if len(text) > _MAX_CHARS:
        return []
    text = _QUOTED.sub("something", _LAYOUT.sub(" ", text).strip())
    if _SET_APART.search(text):
        return []
    clauses = [each for each in _clauses(text) if not requests.is_a_courtesy(each.words)]
    names: list[str] = []
    for at, clause in enumerate(clauses):
        found = _asked_for(clause, clauses[:at], is_last=at == len(clauses) - 1, goes_on=bool(names))
        is_about_it = clause.words.endswith("?") and not any(has(SECRET_NOUN, name) for name in found)
        if names and not requests.asks_for_it(clause.words) and (is_about_it or doubts.takes_back(clause.words)):
            return []
        names += map(str.strip, found)
    # What the user refuses may be what they then ask for. So it lends no words, and a name that has one is in doubt.
    refused = stems(" ".join(name for each in clauses for name in _refused(each.words)))
    return [f"{name}\n{'' if refused else text}" for name in dict.fromkeys(names) if refused.isdisjoint(stems(name))]


def could_be_meant(phrase: str, message: str) -> bool:
    """Whether a phrase is in the message, unquoted, in a sentence that does not negate, suppose or report it."""
    sentences = re.split(r"(?<=[.!?])\s|\n", _QUOTED.sub(" ", _unfenced(message)).lower())
    holding = [each for each in sentences if _unfenced(phrase).lower() in each]
    return bool(phrase.strip() and holding) and not any(doubts.is_in_doubt(spelt_out(each)) for each in holding)


def _asked_for(clause: _Clause, before: Sequence[_Clause], *, is_last: bool, goes_on: bool) -> list[str]:
    words = clause.words
    if doubts.is_in_doubt(words) or any(
        doubts.frames(each.words, words, in_its_sentence=each.sentence == clause.sentence) for each in before
    ):
        return []
    if before and before[-1].sentence == clause.sentence and pattern(_GOES_ON).match(words):
        if not requests.is_an_order(before[-1].words) or doubts.is_in_doubt(before[-1].words):
            return []
        if goes_on and pattern("and (the | my | our)").match(words):
            return requests.asked_for(f"give {words[4:]}")
        if not pattern("(and | then)").match(words):
            return requests.asked_for(f"work {words}")
    meant = next(filter(None, (requests.mentioned(each.words) for each in reversed(before[-3:]))), [])[-1:]
    if requests.asks_for_it(words):
        return meant
    bare = requests.bare_name(words, is_last=is_last, is_first=not before)
    names = requests.asked_for(words) or ([bare] if bare else [])
    # "The PyPI one" takes its noun from what came before.
    noun = pattern(f"{WORD_START} {SECRET_NOUN}").search("".join(meant))
    return [re.sub(r"\bone\s*$", noun[0], name) for name in names] if noun else names


def _refused(words: str) -> list[str]:
    """The names in a request that is negated, such as "don't show me the password"."""
    negation = pattern(_REFUSAL).match(words)
    return requests.asked_for(words[negation.end() :].strip()) if negation else []


def _clauses(text: str) -> Iterator[_Clause]:
    """The clauses of a paragraph. A question keeps its mark, and a joined clause its "and"."""
    text = pattern(_COMPANIONS).sub("", doubts.without_false_marks(spelt_out(" ".join(text.split()))))
    for at, sentence in enumerate(_STOP.split(_IDLE_COMMA.sub("", text))):
        pieces = (piece.strip(" ,") for part in _PAUSE.split(sentence) for piece in pattern(_JOINT).split(part))
        yield from (_Clause(" ".join(piece.split()), at) for piece in pieces if piece.strip("?"))


def _unfenced(text: str) -> str:
    return _NAME_IN_TICKS.sub(r"\1", plain(_FENCED.sub("", text)).replace("’", "'").strip())
