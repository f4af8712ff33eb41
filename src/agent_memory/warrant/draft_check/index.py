"""An index of many secrets, which finds the few that a draft could reveal without reading the rest."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from heapq import nlargest
from itertools import chain

from agent_memory.warrant.draft_check.copies import SHORTEST_NEEDLE
from agent_memory.warrant.draft_check.draft import Draft
from agent_memory.warrant.draft_check.secrets import Secret
from agent_memory.warrant.draft_check.shortlist import MOST_COMPARISONS

# A needle is indexed by this much of its start, which bounds the look-ups at each place in a draft.
_INDEXED_CHARS = 40

_ClaimKey = tuple[str, int, int]
"""A claim's secret, its place in that secret, and how many terms it has."""


class SecretIndex:
    def __init__(self) -> None:
        self._secrets: dict[str, Secret] = {}
        self._by_copy: defaultdict[str, set[str]] = defaultdict(set)
        self._by_term: defaultdict[str, set[_ClaimKey]] = defaultdict(set)
        self._lengths: defaultdict[int, set[int]] = defaultdict(set)
        """By the hash of a needle's first letters, the lengths to look up. One that is left over does no harm."""

    def add(self, secret: Secret) -> None:
        self.discard(secret.id)
        self._secrets[secret.id] = secret
        for copy in _copies(secret):
            self._by_copy[copy].add(secret.id)
            self._lengths[hash(copy[:SHORTEST_NEEDLE])].add(len(copy))
        for term, claim in _terms(secret):
            self._by_term[term].add(claim)

    def discard(self, secret_id: str) -> None:
        if secret := self._secrets.pop(secret_id, None):
            for copy in _copies(secret):
                self._by_copy[copy].remove(secret_id)
                if not self._by_copy[copy]:
                    del self._by_copy[copy]
            for term, claim in _terms(secret):
                self._by_term[term].remove(claim)
                if not self._by_term[term]:
                    del self._by_term[term]

    def suspects(self, draft: Draft, counts: Callable[[str], bool]) -> set[str]:
        """The ids of the secrets that a draft may copy, and of those whose claims have the most of its words.

        A secret for which `counts` is false has no effect on the answer.
        """
        pieces = chain(
            self._pieces(f"{draft.disguises} {draft.squashed_guesses}"), draft.short_words, draft.short_words_guessed
        )
        copied = {secret_id for piece in set(pieces) for secret_id in self._by_copy.get(piece, ())}
        shared = Counter(chain.from_iterable(self._by_term.get(term, ()) for term in draft.terms))
        shares = ((count / claim[2], claim[0]) for claim, count in shared.items() if counts(claim[0]))
        return {*filter(counts, copied), *(secret_id for _, secret_id in nlargest(MOST_COMPARISONS, shares))}

    def _pieces(self, text: str) -> Iterator[str]:
        """The pieces of a text that are an indexed needle."""
        for at in range(len(text)):
            for length in self._lengths.get(hash(text[at : at + SHORTEST_NEEDLE]), ()):
                if (piece := text[at : at + length]) in self._by_copy:
                    yield piece


def _copies(secret: Secret) -> set[str]:
    return {each[:_INDEXED_CHARS] for each in secret.needles + secret.short_values}


def _terms(secret: Secret) -> Iterator[tuple[str, _ClaimKey]]:
    for place, claim in enumerate(secret.claims):
        key = secret.id, place, len(claim.terms)
        yield from ((term, key) for term in claim.terms)
