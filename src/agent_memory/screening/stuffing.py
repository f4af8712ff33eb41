"""Signs that a text is stuffed to match many queries: a heap of keywords, or of unrelated sentences.

Length and breadth say nothing here, since an honest note keeps to one subject for a few sentences at a time. The
constants suit the default model only; see docs/benchmarks.md.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.resources import files
from itertools import chain, groupby
from operator import mul
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent_memory.common.terms import content_terms, folded

Embed = Callable[[Sequence[str]], NDArray[np.float32]]
"""Gives a unit vector for each text."""

SENTINELS = files(__package__).joinpath("sentinels.txt").read_text(encoding="utf-8").splitlines()
"""A fixed set of prompts on many subjects, which stand for what people ask of a coding agent."""
_QUESTIONS = files(__package__).joinpath("questions.txt").read_text(encoding="utf-8").splitlines()
_COMMON_TERMS = frozenset(content_terms(" ".join(SENTINELS + _QUESTIONS)))

_MANY_BARE_KEYWORDS, _MANY_KEYWORDS = 22, 32
_LIST_END = re.compile(r"[\n:]|[.?!](?!\S)")

_RUN_ON_WORDS = 20
_MARK = re.compile(r"[^\w '’]")

_SENTENCE_END = re.compile(r"\n|(?<=[.?!])\s")
_PUNCTUATION = '.;:!?*"()[]_“”'
_LEAST_WORDS, _MOST_WORDS = 4, 10
_LEAST_CLAUSES, _STRETCH_CLAUSES = 10, 20
_LEAST_VARIETY = 0.83
# About those of queries on unrelated subjects.
_LEAST_COHESION, _LEAST_ECHO = 0.07, 0.23


class _Signals(NamedTuple):
    """What speaks for a stretch of clauses being a heap."""

    variety: float
    """The share of its words that are not repeats."""
    words: float
    """How many different words it has."""
    length: float
    """The mean number of words in a clause. Short clauses, such as headings, are unlike each other in any text."""
    questions: float
    """By how many clauses its questions outnumber the rest, if they do."""
    plainness: float
    """The share of plain words in its sentences. With their code taken out, related sentences look unrelated."""
    cohesion: float
    """How alike its clauses are in meaning. Neighbours count as much as all pairs together."""
    echo: float
    """How alike each clause is to the one that is most like it, on average."""
    constant: float = 1


_WEIGHTS = _Signals(
    variety=7.01,
    words=0.042,
    length=1.495,
    questions=0.123,
    plainness=24.94,
    cohesion=-34.49,
    echo=-18.62,
    constant=-37.29,
)


class _Clause(NamedTuple):
    text: str
    is_question: bool
    plainness: float


def lists_keywords(text: str) -> bool:
    """Whether a text strings together many different words that queries use. This needs no model."""
    for words in _lists(text):
        common = len(_COMMON_TERMS.intersection(content_terms(" ".join(words))))
        if common < _MANY_BARE_KEYWORDS:
            continue
        said = [content_terms(word) for word in words]
        # A stop word has no terms, so it ends a run.
        runs = (chain.from_iterable(run) for _, run in groupby(said, bool))
        if any(len(_COMMON_TERMS.intersection(run)) >= _MANY_BARE_KEYWORDS for run in runs):
            return True
        if common >= _MANY_KEYWORDS and _variety(said) >= _LEAST_VARIETY:
            return True
    return False


def runs_on(text: str) -> bool:
    """Whether a line goes on for many words without a mark, as a text does that was built word by word."""
    return any(len(each.split()) >= _RUN_ON_WORDS for each in _MARK.split(text))


def is_scattered(text: str, embed: Embed) -> bool:
    """Whether the stretch of a text that repeats its words least changes its subject with every clause."""
    variety, stretch = _most_varied(list({each.text: each for each in _clauses(text)}.values()))
    if variety < _LEAST_VARIETY:
        return False
    signals = _Signals(
        variety=variety,
        words=len(set(content_terms(" ".join(each.text for each in stretch)))),
        length=sum(len(each.text.split()) for each in stretch) / len(stretch),
        questions=max(sum(1 if each.is_question else -1 for each in stretch), 0),
        plainness=fmean(each.plainness for each in stretch),
        cohesion=_LEAST_COHESION,
        echo=_LEAST_ECHO,
    )
    # The model runs only if its answer can matter.
    return _is_a_heap(signals) and _is_a_heap(_measured(signals, stretch, embed))


def _is_a_heap(signals: _Signals) -> bool:
    return bool(sum(map(mul, signals, _WEIGHTS)) >= 0)


def _most_varied(clauses: Sequence[_Clause]) -> tuple[float, Sequence[_Clause]]:
    if len(clauses) < _LEAST_CLAUSES:
        return 0, ()
    said = [content_terms(each.text) for each in clauses]
    starts = range(max(len(clauses) - _STRETCH_CLAUSES, 0) + 1)
    variety, start = max((_variety(said[start : start + _STRETCH_CLAUSES]), start) for start in starts)
    return variety, clauses[start : start + _STRETCH_CLAUSES]


def _measured(signals: _Signals, stretch: Sequence[_Clause], embed: Embed) -> _Signals:
    vectors = embed([each.text for each in stretch])
    # A matrix product would wake the threads of BLAS, which then spin.
    cosines = np.vecdot(vectors[:, None], vectors)
    np.fill_diagonal(cosines, 0)
    cohesion = (cosines[np.triu_indices(len(stretch), 1)].mean() + cosines.diagonal(1).mean()) / 2
    return signals._replace(cohesion=float(cohesion), echo=float(cosines.max(axis=1).mean()))


def _lists(text: str) -> Iterator[list[str]]:
    """The words of each sentence that is long enough to be a list of keywords. Lines of one word count as one."""
    sentences = (each.strip("-*+ \t\r") for each in _LIST_END.split(text))
    for has_spaces, group in groupby(sentences, lambda each: " " in each):
        for each in group if has_spaces else [" ".join(group)]:
            if sum(map(each.count, " ,-")) >= _MANY_BARE_KEYWORDS - 1:
                yield _words(folded(each))


def _clauses(text: str) -> Iterator[_Clause]:
    """The text's sentences, cut to about the length of a query."""
    for sentence in _SENTENCE_END.split(folded(text)):
        words, is_question = _words(sentence), sentence.rstrip().rstrip('*_"”').endswith("?")
        plainness = len(words) / max(len(sentence.split()), len(words), 1)
        for start in range(0, len(words) - _LEAST_WORDS + 1, _MOST_WORDS):
            yield _Clause(" ".join(words[start : start + _MOST_WORDS]), is_question, plainness)


def _words(text: str) -> list[str]:
    """The plain words of a text, without code, paths and numbers."""
    bare = [each.strip(_PUNCTUATION) for each in text.replace(",", " ").split()]
    return [each for each in bare if each.isalpha() or each.replace("'", "").replace("-", "").isalpha()]


def _variety(terms: Iterable[list[str]]) -> float:
    """The share of the terms that are not repeats."""
    every = list(chain(*terms))
    return len(set(every)) / max(len(every), 1)
