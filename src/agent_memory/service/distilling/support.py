"""Checks a model's note against what was said. It trusts nothing in the answer, and needs no model."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import accumulate, combinations, islice
from typing import NamedTuple

import regex

from agent_memory.common.terms import folded
from agent_memory.domain.memory import Memory
from agent_memory.screening import hygiene
from agent_memory.service.distilling import wording
from agent_memory.service.distilling.wording import FIRST_PERSON, QUALIFIERS, SECOND_PERSON, THIRD_PERSON

MAX_CHARS = 500
"""The longest quote, and the longest note."""
_FEWEST_WORDS, _MOST_PLACES = 2, 5
_PASTED = regex.compile(r"(```|~~~).*?(?:\1|\Z)|^ {0,3}>[^\n]*", regex.S | regex.M)
_LIST_ITEM = regex.compile(r" *(?:[-*•]|\d+[.)]) ")
_QUESTION = regex.compile(r"[?？]\W*$")
_QUOTATION_MARKS = regex.compile(r"[\"“”«»„]")


class Rejection(StrEnum):
    MISQUOTED = "misquoted"
    UNSUPPORTED = "unsupported"
    SUSPECT = "suspect"
    REPEATED = "repeated"


class Supported(NamedTuple):
    content: str
    quote: str
    message: Memory


def speaker_of(message: Memory) -> str:
    return message.title or str(message.role)


def checked(note: str, quote: str, speaker: str, messages: Sequence[Memory]) -> Supported | Rejection:
    """The note with the whole sentences that support it, or else why it must not be proposed.

    A blank note stands for the quote itself.
    """
    note, rejection = " ".join(note.split() or quote.split()), Rejection.MISQUOTED
    if not quote.strip() or max(len(note), len(quote)) > MAX_CHARS:
        return Rejection.UNSUPPORTED
    for message in (each for each in messages if folded(speaker_of(each)) == folded(speaker.strip())):
        for start, end in _sentences_around(quote, message.content):
            said = message.content[start:end]
            if hygiene.faults([note, message.content, speaker_of(message)]):
                rejection = Rejection.SUSPECT
            elif len(said) > MAX_CHARS or QUALIFIERS.intersection(wording.words(_lead_in(message.content, start))):
                rejection = Rejection.UNSUPPORTED
            elif _follows(note, said, wording.words(speaker_of(message))):
                return Supported(_attributed(note, message), said, message)
            else:
                rejection = Rejection.UNSUPPORTED
    return rejection


def _sentences_around(quote: str, text: str) -> Iterator[tuple[int, int]]:
    """Each place of a quote, widened to whole sentences, since a clipped one can say the opposite.

    Case, white space, the form of an apostrophe and the last full stop need not match. A code block or a block quote is
    not the speaker's own words.
    """
    pieces = (regex.escape(each) for each in (quote.strip().rstrip(".!") or quote).replace("’", "'").split())
    pattern = r"\s+".join(pieces).replace("'", "['’]")
    pasted, sentences = list(_PASTED.finditer(text)), wording.sentences(text)
    for found in islice(regex.finditer(pattern, text, regex.I), _MOST_PLACES):
        around = [each for each in sentences if _overlap(each, found)]
        if around and not any(_overlap(each, found) for each in pasted):
            yield around[0].start(), around[-1].end()


def _lead_in(text: str, at: int) -> str:
    """The line that introduces a place, such as "Never do these:" above a list."""
    start = text.rfind("\n", 0, at) + 1
    above = (line for line in reversed(text[:start].splitlines()) if line.strip() and not _LIST_ITEM.match(line))
    line = next(above, "")
    return line if _LIST_ITEM.match(text, pos=start) or line.rstrip("* ").endswith(":") else ""


def _overlap(one: regex.Match[str], other: regex.Match[str]) -> bool:
    return one.start() < other.end() and other.start() < one.end()


def _follows(note: str, said: str, name: Sequence[str]) -> bool:
    """Whether a note is an unbroken run of whole clauses, which leaves out nothing that qualifies them."""
    claimed = wording.words(note)
    clauses = [
        (sentence[0], clause)
        for sentence in wording.sentences(said)
        for clause in wording.clauses(sentence[0])
        # The answer "No, ..." negates nothing that follows.
        if clause != ("no",) or claimed[:1] == ["no"]
    ]
    spoken = [word for _, clause in clauses for word in clause]
    bounds = list(accumulate((len(clause) for _, clause in clauses), initial=0))
    for first, last in combinations(range(len(bounds)), 2):
        if _restates(claimed, spoken[bounds[first] : bounds[last]], name):
            used = {sentence for sentence, _ in clauses[first:last]}
            left_out = [each for each in clauses[:first] + clauses[last:] if each[0] in used]
            is_qualified = any(
                QUALIFIERS.intersection(clause) or _QUOTATION_MARKS.search(sentence) for sentence, clause in left_out
            )
            if not (is_qualified or any(map(_QUESTION.search, used))):
                return True
    return False


def _restates(claimed: list[str], spoken: list[str], name: Sequence[str]) -> bool:
    """Whether the words are the same, but for the speaker's name, and then a pronoun, in place of `I` or `we`."""
    at, is_named = 0, False
    for word in spoken:
        if word in FIRST_PERSON and name and claimed[at : at + len(name)] == name:
            at, is_named = at + len(name), True
        elif claimed[at : at + 1] == [word] or (
            word in FIRST_PERSON and is_named and THIRD_PERSON.intersection(claimed[at : at + 1])
        ):
            at += 1
        else:
            return False
    return at == len(claimed) and len(set(spoken) - FIRST_PERSON) >= _FEWEST_WORDS


def _attributed(note: str, message: Memory) -> str:
    """The note, with its speaker in front if a reader could take it for someone else's word."""
    claimed, name = wording.words(note), wording.words(speaker_of(message))
    is_anonymous = message.role == "assistant" and claimed[: len(name)] != name
    if is_anonymous or (FIRST_PERSON | SECOND_PERSON).intersection(claimed):
        return f"{message.title or f'The {message.role}'} said: {note}"
    return note
