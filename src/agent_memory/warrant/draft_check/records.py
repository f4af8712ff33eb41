"""Keeps a caller's records prepared from one check to the next, since most callers pass the same ones each time."""

import threading
from collections.abc import Sequence

from agent_memory.warrant.draft_check.draft import Draft
from agent_memory.warrant.draft_check.index import SecretIndex
from agent_memory.warrant.draft_check.secrets import Secret
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.record import Record

_Words = tuple[object, ...]
"""All that a secret is made from."""


class LatestRecords:
    """The records of the latest check that had any, however many they are. Unseen ones are indexed."""

    def __init__(self, policy: Policy, *, seen: bool) -> None:
        self._policy, self._seen = policy, seen
        self._lock = threading.Lock()
        self._records: Sequence[Record] = []
        self._secrets: dict[_Words, Secret] = {}
        self._places: dict[Secret, int] = {}
        self._index: SecretIndex[Secret] = SecretIndex()

    def secrets(self, records: list[Record], draft: Draft) -> list[Secret]:
        """The secrets of these records, in their order. Unseen ones that the draft cannot reveal are left out."""
        if not records:
            return []
        with self._lock:
            if records != self._records:
                self._replace(records)
            if self._seen:
                return list(self._places)
            copied, close, _ = self._index.suspects(draft)
            return sorted(copied | close, key=self._places.__getitem__)

    def forget(self) -> None:
        with self._lock:
            self._replace([])

    def _replace(self, records: list[Record]) -> None:
        by_words = {(each.id, each.content, each.title, each.tags, each.path): each for each in records}
        secrets: dict[_Words, Secret] = {
            words: self._secrets.get(words) or Secret.of(each, self._policy, seen=self._seen, title_is_withheld=True)
            for words, each in by_words.items()
        }
        places = {secret: at for at, secret in enumerate(secrets.values())}
        if not self._seen:
            for secret in self._places.keys() - places.keys():
                self._index.discard(secret)
            for secret in places.keys() - self._places.keys():
                self._index.add(secret, secret)
        self._records, self._secrets, self._places = records, secrets, places
