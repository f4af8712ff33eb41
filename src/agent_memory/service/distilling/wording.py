"""Cuts text into sentences, clauses and words, and tells whether two texts say the same. It needs no model."""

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
_JOINERS = _stems("and but so because since that which")
FIRST_PERSON = _stems("i me my mine myself we us our ours")
SECOND_PERSON = _stems("you your yours")
THIRD_PERSON = _stems("he him his himself she her herself they them their")
_NEGATIONS = _stems("no not never nor neither none nobody nothing without instead rather stop avoid")
QUALIFIERS = _NEGATIONS | _stems("""
    if unless until except only when whenever while provided otherwise or maybe perhaps might may could would probably
    suppose assume imagine pretend hypothetically example think thought guess wonder doubt hope wish said say told
    claim wrote according deny lie false wrong untrue myth rumor rumour kidding joking today tonight temporarily
""")
"""Words that change what the rest of their sentence means, so that a note may not leave them out."""
_ATTRIBUTION = FIRST_PERSON | THIRD_PERSON | _JOINERS | _stems("user assistant said")

Clause = tuple[str, ...]


def sentences(text: str) -> list[regex.Match[str]]:
    return list(_SENTENCE.finditer(text))


def clauses(text: str) -> list[Clause]:
    """The words of each clause as stems, without fillers. A joining word, such as `and`, is a clause of its own."""
    found: list[list[str]] = [[]]
    for word in _words(text):
        if word in _BREAKS:
            found.append([])
        elif word in _JOINERS:
            found += [word], []
        elif word not in _FILLERS:
            found[-1].append(word)
    return [tuple(each) for each in found if each]


def words(text: str) -> list[str]:
    return [word for clause in clauses(text) for word in clause]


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
    """Words and breaks. What is not a plain word, such as `-5`, `>` or a URL, is kept letter for letter."""
    for token in _TOKEN.findall(folded(text).replace("cannot", "can not")):
        word = token.lstrip(_OPENING).rstrip(_CLOSING)
        before, _, after = token.partition(word) if word else (token, "", "")
        yield from _BREAKS.intersection(before)
        pieces: Iterable[str] = [word] if word else []
        if short := _CONTRACTION.fullmatch(word):
            pieces = short.groups()
        for piece in (_SPELLED_OUT.get(each, each) for each in pieces):
            yield terms(piece)[0] if piece.isalpha() else piece
        yield from _BREAKS.intersection(after)
