"""An index of many secrets, which finds the few that a draft could reveal without reading the rest."""

from array import array
from collections.abc import Collection, Hashable, Iterator
from itertools import chain
from typing import Generic, NamedTuple, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from agent_memory.warrant.draft_check.copies import SHORTEST_NEEDLE
from agent_memory.warrant.draft_check.draft import Draft
from agent_memory.warrant.draft_check.secrets import Secret
from agent_memory.warrant.draft_check.shortlist import FEWEST_UNSEEN_TERMS, MOST_COMPARISONS, UNSEEN_SHARE

# A needle is indexed by this much of its start, which bounds the look-ups at each place in a draft.
_INDEXED_CHARS = 40

_Name = TypeVar("_Name", bound=Hashable)
_Rows = NDArray[np.intp]

_CLAIM = np.dtype([("terms", np.int32), ("group", np.int64), ("lot", np.uint32)])
"""A claim's number of terms, its secret's group, and a hash of its secret's id that breaks ties."""


class Suspects(NamedTuple, Generic[_Name]):
    copied: set[_Name]
    """The secrets that a draft may copy."""
    close: set[_Name]
    """The secrets with a claim of which it has so many words that the claim counts even if it is unseen."""
    closest: set[_Name]
    """The secrets of the few claims that share the most rare words with it: among the close claims, and among all."""


class _Entry(NamedTuple):
    group: int
    copies: tuple[str, ...]
    terms: tuple[str, ...]
    rows: list[int]


class SecretIndex(Generic[_Name]):
    """Each claim is a row, so that a draft's words are counted in all claims at once. It is not for several threads."""

    def __init__(self) -> None:
        self._entries: dict[_Name, _Entry] = {}
        self._by_copy: dict[str, list[_Name]] = {}
        self._lengths: dict[str, dict[int, int]] = {}
        """By their first letters, how many indexed needles have each length."""
        self._rows_with: dict[str, array[int]] = {}
        self._claims = np.zeros(0, _CLAIM)
        self._names: dict[int, _Name] = {}
        self._free_rows: list[int] = []

    def add(self, name: _Name, secret: Secret, group: int = 0) -> None:
        self.discard(name)
        copies = tuple({each[:_INDEXED_CHARS] for each in secret.needles + secret.short_values})
        for copy in copies:
            self._by_copy.setdefault(copy, []).append(name)
            lengths = self._lengths.setdefault(copy[:SHORTEST_NEEDLE], {})
            lengths[len(copy)] = lengths.get(len(copy), 0) + 1
        rows, lot = [self._free_row() for _ in secret.claims], crc32(secret.id.encode(errors="replace"))
        for row, claim in zip(rows, secret.claims, strict=True):
            self._claims[row], self._names[row] = (len(claim.terms), group, lot), name
            for term in claim.terms:
                self._rows_with.setdefault(term, array("i")).append(row)
        terms = tuple({term for claim in secret.claims for term in claim.terms})
        self._entries[name] = _Entry(group, copies, terms, rows)

    def discard(self, name: _Name) -> None:
        if (entry := self._entries.pop(name, None)) is None:
            return
        for copy in entry.copies:
            self._by_copy[copy].remove(name)
            if not self._by_copy[copy]:
                del self._by_copy[copy]
            lengths = self._lengths[copy[:SHORTEST_NEEDLE]]
            if others := lengths.pop(len(copy)) - 1:
                lengths[len(copy)] = others
            elif not lengths:
                del self._lengths[copy[:SHORTEST_NEEDLE]]
        stays = np.ones(len(self._claims), np.bool_)
        stays[entry.rows] = False
        for term in entry.terms:
            rows = np.frombuffer(self._rows_with.pop(term), np.intc)
            if left := rows[stays[rows]].tobytes():
                self._rows_with[term] = array("i", left)
        for row in entry.rows:
            del self._names[row]
        self._free_rows += entry.rows

    def suspects(self, draft: Draft, groups: Collection[int] = (0,)) -> Suspects[_Name]:
        """The secrets of these groups that a draft could reveal. Those of other groups have no effect on the answer."""
        pieces = chain(self._pieces(draft.searched), draft.short_words, draft.short_words_guessed)
        copied = {name for piece in set(pieces) for name in self._by_copy.get(piece, ())}

        rows, shared, rarity = self._sharing(draft, groups)
        terms = self._claims["terms"][rows]
        is_close = shared >= np.maximum(UNSEEN_SHARE * terms, FEWEST_UNSEEN_TERMS)
        overlaps = rarity / np.sqrt(terms)
        return Suspects(
            {name for name in copied if self._entries[name].group in groups},
            self._named(rows[is_close]),
            self._named(self._best(rows[is_close], overlaps[is_close])) | self._named(self._best(rows, overlaps)),
        )

    def _sharing(self, draft: Draft, groups: Collection[int]) -> tuple[_Rows, _Rows, NDArray[np.float64]]:
        """The claims with terms of a draft, how many each has, and their sum as `shortlist` weighs them."""
        lists = [self._rows_with.get(each, b"") for each in sorted(draft.terms)]
        rows, terms = np.frombuffer(b"".join(lists), np.intc), np.arange(len(lists)).repeat(list(map(len, lists)))
        is_wanted = np.isin(self._claims["group"][rows], list(groups))
        rows, terms = rows[is_wanted], terms[is_wanted]
        shared = np.bincount(rows)
        rarity = np.bincount(rows, np.bincount(terms)[terms] ** -0.5).astype(np.float64)
        found = np.flatnonzero(shared)
        return found, shared[found], rarity[found]

    def _best(self, rows: _Rows, overlaps: NDArray[np.float64]) -> _Rows:
        if len(rows) <= MOST_COMPARISONS:
            return rows
        is_high = overlaps >= np.partition(overlaps, -MOST_COMPARISONS)[-MOST_COMPARISONS]
        high: _Rows = rows[is_high]
        order: _Rows = np.lexsort((self._claims["lot"][high], overlaps[is_high]))
        return high[order[-MOST_COMPARISONS:]]

    def _named(self, rows: _Rows) -> set[_Name]:
        return {self._names[row] for row in rows.tolist()}

    def _free_row(self) -> int:
        if not self._free_rows:
            size = len(self._claims)
            self._claims = np.concatenate([self._claims, np.zeros(size // 2 + 16, _CLAIM)])
            self._free_rows += reversed(range(size, len(self._claims)))
        return self._free_rows.pop()

    def _pieces(self, text: str) -> Iterator[str]:
        """The pieces of a text that are an indexed needle."""
        for at in range(len(text)):
            for length in self._lengths.get(text[at : at + SHORTEST_NEEDLE], ()):
                if (piece := text[at : at + length]) in self._by_copy:
                    yield piece
