"""Checks a model's note against what was said. It trusts nothing in the answer, and needs no model."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

import regex

from agent_memory.common.terms import content_terms, folded, terms
from agent_memory.domain.memory import Memory
from agent_memory.screening import hygiene
from agent_memory.service.distilling import wording
from agent_memory.service.distilling.restating import restates

MAX_CHARS = 500
"""The longest quote, and the longest note."""
_FEWEST_WORDS, _MOST_PLACES = 2, 5
_PASTED = regex.compile(r"(```|~~~).*?(?:\1|\Z)|^ {0,3}>[^\n]*", regex.S | regex.M)
_MARKER = regex.compile(r"^(?:[-*•]|\d+[.)]) ")
_LINE = regex.compile(r"^(?P<indent>[ \t]*+)(?P<marker>(?:[-*•]|\d+[.)]) )?(?P<words>[^\n]*\S)", regex.M)
_QUESTION = regex.compile(r"？|\?[^\w\s]*+(?:\s|$)")
_QUOTATION = regex.compile(r'(?<!\w)"[^"]*+"|“[^“”]*+”|«[^«»]*+»|„[^„“]*+“')
_PRONOUNS = frozenset(terms("i me my mine myself we us our ours you your yours"))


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
            if hygiene.faults([note, message.content, speaker_of(message)]):
                rejection = Rejection.SUSPECT
            elif found := _supported(note, message, start, end):
                return found
            else:
                rejection = Rejection.UNSUPPORTED
    return rejection


def _supported(note: str, message: Memory, start: int, end: int) -> Supported | None:
    """The model's wording if it says just what was said, and otherwise the speaker's own."""
    text, speaker = message.content, speaker_of(message)
    sentences, lead_ins = _MARKER.sub("", text[start:end]), _lead_ins(text, start)
    said = " ".join(" ".join([*(each["words"] for each in lead_ins), sentences]).split())
    is_a_statement = len(set(wording.words(sentences)) - _PRONOUNS) >= _FEWEST_WORDS and not _QUESTION.search(sentences)
    if len(said) > MAX_CHARS or not is_a_statement or not _is_about(note, said, speaker):
        return None
    content = note if restates(note, said, speaker) else said
    return Supported(_attributed(content, message), text[lead_ins[0].start() if lead_ins else start : end], message)


def _sentences_around(quote: str, text: str) -> Iterator[tuple[int, int]]:
    """Each place of a quote, widened to whole sentences, since a clipped one can say the opposite.

    Case, white space, the form of an apostrophe and the last full stop need not match. A code block, a block quote
    and a sentence inside quotation marks are not the speaker's own words.
    """
    pieces = (regex.escape(each) for each in (quote.strip().rstrip(".!") or quote).replace("’", "'").split())
    pattern = r"\s+".join(pieces).replace("'", "['’]")
    pasted, sentences = list(_PASTED.finditer(text)), wording.sentences(text)
    for found in islice(regex.finditer(pattern, text, regex.I), _MOST_PLACES):
        around = [each for each in sentences if _overlap(each, found)]
        if around and not any(_overlap(each, found) for each in pasted):
            start, end = around[0].start(), around[-1].end()
            if not any(each.start() < start < each.end() for each in _QUOTATION.finditer(text)):
                yield start, end


def _lead_ins(text: str, at: int) -> list[regex.Match[str]]:
    """The lines that introduce a place, outermost first, such as "Never do these:" above a list."""
    *above, own = (each for each in _LINE.finditer(text) if each.start() <= at)
    found, depth = [], _depth(own)
    for line in reversed(above):
        if _depth(line) < depth or (depth < 0 and line["words"].rstrip("*").endswith(":")):
            found.append(line)
        depth = min(depth, _depth(line))
        if depth < 0:
            break
    return found[::-1]


def _depth(line: regex.Match[str]) -> int:
    """How far a list's item, or a line that continues one, is indented. Other lines have -1."""
    return len(line["indent"]) if line["marker"] or line["indent"] else -1


def _overlap(one: regex.Match[str], other: regex.Match[str]) -> bool:
    return one.start() < other.end() and other.start() < one.end()


def _is_about(note: str, said: str, speaker: str) -> bool:
    """Whether half of a note's words were said. A model that invents the note is not trusted to pick the quote."""
    claimed = set(content_terms(note)) - set(content_terms(speaker))
    return 2 * len(claimed.intersection(content_terms(said))) >= len(claimed)


def _attributed(note: str, message: Memory) -> str:
    """The note, with its speaker in front if a reader could take it for someone else's word."""
    claimed, name = wording.words(note), wording.words(speaker_of(message))
    is_anonymous = (message.title or message.role == "assistant") and not set(name) <= set(claimed)
    if is_anonymous or _PRONOUNS.intersection(claimed):
        return f"{message.title or f'The {message.role}'} said: {note}"
    return note
