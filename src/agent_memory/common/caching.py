"""A cache for what is made from a text, which keeps many short texts and few long ones."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

_Made = TypeVar("_Made")

_SHORT_CHARS, _SHORT_TEXTS, _LONG_TEXTS = 2000, 4096, 256


def cached_by_text(make: Callable[[str], _Made]) -> Callable[[str], _Made]:
    of_short, of_long = lru_cache(_SHORT_TEXTS)(make), lru_cache(_LONG_TEXTS)(make)
    return lambda text: of_short(text) if len(text) <= _SHORT_CHARS else of_long(text)
