"""What a memory is found by, and the terms that a query asks for: words, and dates."""

import re
from functools import lru_cache
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from agent_memory.common.caching import forgettable
from agent_memory.common.terms import content_terms, terms
from agent_memory.common.times import to_datetime
from agent_memory.domain.memory import INDEXED, Memory
from agent_memory.domain.passages import passages

_Rows = NDArray[np.float32]

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:end]: number for number, name in enumerate(_MONTHS, start=1) for end in (3, 4, None)}
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_SPELLED_DATE = re.compile(
    rf"\b(?:{_DAY} (?:of )?)?({'|'.join(_MONTH_NUMBERS)})\.?(?: {_DAY})?(?:, ?| | of )(\d{{4}})\b", re.ASCII
)
_YEAR = re.compile(r"\d{4}")
_ISO_DATE = re.compile(r"\b(\d{4}-\d\d)(?:-(\d\d))?(?!\d)", re.ASCII)


def with_vectors(memory: Memory, vectors: _Rows | None) -> list[tuple[Memory, _Rows | None]]:
    """A memory's documents, each with its own rows of the memory's vectors."""
    if vectors is None or not memory.parts:
        return [(document, vectors) for document in memory.documents]
    ends = list(accumulate(len(passages(*document.prose)) for document in memory.documents))
    return list(zip(memory.documents, np.split(vectors, ends[:-1]), strict=True))


def terms_of(memory: Memory) -> list[str]:
    """A memory's index terms: its words, and the month and the day of its creation in UTC."""
    made = to_datetime(memory.author.at).date().isoformat()
    hidden = memory.hidden_from_agents
    words = terms(" ".join(memory.pieces(name for name in INDEXED if name not in hidden)))
    return words + _date_terms(made[:7], made[8:])


@forgettable
@lru_cache(maxsize=8)
def words_asked(query: str) -> tuple[str, ...]:
    """A query's distinct words, sorted. Stop words are left out, unless there is nothing else."""
    return tuple(sorted(set(content_terms(query) or terms(query))))


def terms_asked(query: str) -> tuple[str, ...]:
    """A query's search terms: its words, then the months and days that it names."""
    if not _YEAR.search(query):
        return words_asked(query)
    dates = _ISO_DATE.findall(query)
    for day_before, name, day_after, year in _SPELLED_DATE.findall(" ".join(query.lower().split())):
        dates.append((f"{year}-{_MONTH_NUMBERS[name]:02}", day_before or day_after))
    return *words_asked(query), *sorted({term for date in dates for term in _date_terms(*date)})


def _date_terms(month: str, day: str) -> list[str]:
    """The terms for a date. They begin with `@`, so that they cannot be confused with a word."""
    return [f"@{month}", f"@{month}-{day:0>2}"] if day else [f"@{month}"]
