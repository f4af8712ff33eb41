"""The terms that a memory is found by, and those that a query asks for: words, and dates."""

import re
from functools import lru_cache

from agent_memory.memories.record import Memory
from agent_memory.terms import content_terms, terms
from agent_memory.times import to_datetime

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:end]: number for number, name in enumerate(_MONTHS, start=1) for end in (3, 4, None)}
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_SPELLED_DATE = re.compile(
    rf"\b(?:{_DAY} (?:of )?)?({'|'.join(_MONTH_NUMBERS)})\.?(?: {_DAY})?(?:, ?| | of )(\d{{4}})\b", re.ASCII
)


def terms_of(memory: Memory) -> list[str]:
    """Its words, and the month and the day of its making, as `2026-05` and `2026-05-08` in UTC."""
    day = to_datetime(memory.author.at).date().isoformat()
    return [*terms(" ".join([memory.title or "", memory.content, memory.guidance or "", *memory.tags])), day[:7], day]


@lru_cache(maxsize=8)
def terms_asked(query: str) -> tuple[str, ...]:
    """Distinct terms in a fixed order, without stop words unless there is nothing else."""
    asked = set(content_terms(query) or terms(query))
    for day_before, name, day_after, year in _SPELLED_DATE.findall(" ".join(query.lower().split())):
        asked.add(month := f"{year}-{_MONTH_NUMBERS[name]:02}")
        if day := day_before or day_after:
            asked.add(f"{month}-{day:0>2}")
    return tuple(sorted(asked))
