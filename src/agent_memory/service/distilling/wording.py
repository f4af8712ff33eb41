"""Cuts text into sentences and words, and tells whether two texts say the same. It needs no model."""

from collections.abc import Iterable, Iterator, Sequence

import regex

from agent_memory.common.terms import UNSPACED, folded, terms

# A line that goes on in lower case was only wrapped.
_SENTENCE = regex.compile(r"\S(?:[^\n.!?。！？]|[.!?](?![\"'”’)*]*(?:\s|$))|\n(?=\p{Ll}))*+[.!?。！？]*+[\"'”’)*]*+")
_BREAKS = frozenset(",;:.!?()—–-•。、")
_TOKEN = regex.compile(rf"{UNSPACED}|[—–。、]|[^\s—–。、{UNSPACED}]+", regex.V1)
_OPENING, _CLOSING = "(\"'“‘`*", ",;:.!?)\"'”`*"
_CONTRACTION = regex.compile(r"(.+?)('s|'m|'re|'ve|'ll|'d|n't)")
_SPELLED_OUT = {"n't": "not", "'ll": "will", "'d": "would", "ca": "can", "wo": "will", "were": "was"}


def _stems(words: str) -> frozenset[str]:
    return frozenset(terms(words))


_FILLERS = _stems("""
    a an the am is are be been being has have do does 's really just very actually also please definitely totally
""") | {"'s", "'m", "'re", "'ve"}
_NEGATIONS = _stems("no not never nor neither none nobody nothing without instead rather stop avoid")
_ATTRIBUTION = _stems("""
    i me my mine myself we us our ours he him his himself she her herself they them their user assistant said
    and but so because since that which
""")


def sentences(text: str) -> list[regex.Match[str]]:
    return list(_SENTENCE.finditer(text))


def words(text: str) -> list[str]:
    """The words as stems, without fillers."""
    return [word for word in _words(text) if word not in _BREAKS and word not in _FILLERS]


def repeats(note: str, known: str) -> bool:
    """Whether a known text has each sentence of a note: its words in their order, and negated alike."""
    told = list(_claims(known))
    return all(any(_is_within(claim, each) for each in told) for claim in _claims(note))


def resembles(note: str, other: str) -> bool:
    """Whether one text has all the words of the other in any order, and both are negated alike."""
    ours, theirs = ({word for claim in _claims(text) for word in claim} for text in (note, other))
    return (ours <= theirs or theirs <= ours) and ours & _NEGATIONS == theirs & _NEGATIONS


def _claims(text: str) -> Iterator[list[str]]:
    return ([word for word in words(each[0]) if word not in _ATTRIBUTION] for each in sentences(text))


def _is_within(claim: Sequence[str], known: Sequence[str]) -> bool:
    rest = iter(known)
    return all(word in rest for word in claim) and _NEGATIONS.intersection(claim) == _NEGATIONS.intersection(known)


def _words(text: str) -> Iterator[str]:
    """What is not a plain word, such as `-5`, `>` or a URL, is kept letter for letter."""
    for token in _TOKEN.findall(folded(text).replace("cannot", "can not")):
        word = token.lstrip(_OPENING).rstrip(_CLOSING)
        pieces: Iterable[str] = [word] if word else []
        if short := _CONTRACTION.fullmatch(word):
            pieces = short.groups()
        for piece in (_SPELLED_OUT.get(each, each) for each in pieces):
            yield terms(piece)[0] if piece.isalpha() else piece
