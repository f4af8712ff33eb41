"""Caches of what is made from a text. All are emptied when a memory is erased, since any may have its words."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Generic, Protocol, TypeVar
from weakref import WeakSet


class _Cache(Protocol):
    def cache_clear(self) -> None: ...


_Key = TypeVar("_Key", bound=Hashable)
_Made = TypeVar("_Made")
_SomeCache = TypeVar("_SomeCache", bound=_Cache)

_SHORT_CHARS, _SHORT_TEXTS, _LONG_TEXTS = 2000, 4096, 256

_caches: WeakSet[_Cache] = WeakSet()
_listing = threading.Lock()


def forgettable(cache: _SomeCache) -> _SomeCache:
    """Lists a cache for `forget_texts`."""
    with _listing:
        _caches.add(cache)
    return cache


def forget_texts() -> None:
    with _listing:
        for cache in _caches:
            cache.cache_clear()


def cached_by_text(make: Callable[[str], _Made]) -> Callable[[str], _Made]:
    """A cache that keeps many short texts and few long ones."""
    of_short, of_long = (forgettable(lru_cache(size)(make)) for size in (_SHORT_TEXTS, _LONG_TEXTS))
    return lambda text: of_short(text) if len(text) <= _SHORT_CHARS else of_long(text)


class SizedCache(Generic[_Key, _Made]):
    """Keeps the values that were last used, up to a total size. A limit on their number would not bound memory."""

    def __init__(self, make: Callable[[_Key], _Made], size_of: Callable[[_Key, _Made], int], most: int) -> None:
        self._make, self._size_of, self._most = make, size_of, most
        self._lock = threading.Lock()
        self._kept: OrderedDict[_Key, _Made] = OrderedDict()
        self._size = 0
        forgettable(self)

    def get(self, key: _Key) -> _Made:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key]
        made = self._make(key)
        with self._lock:
            if key not in self._kept:
                self._kept[key] = made
                self._size += self._size_of(key, made)
            while self._size > self._most:
                self._size -= self._size_of(*self._kept.popitem(last=False))
        return made

    def cache_clear(self) -> None:
        with self._lock:
            self._kept.clear()
            self._size = 0
