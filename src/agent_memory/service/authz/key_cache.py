"""Which access keys a viewer is admitted to. The rule runs once for each key, however many memories share it."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from agent_memory.domain.memory import AccessKey, MemoryKind
from agent_memory.service.authz.viewer import Viewer
from agent_memory.store.database import Transaction
from agent_memory.warrant.decision import Sensitivity

_REMEMBERED_FILTERS = 256


@dataclass(frozen=True, slots=True)
class KeyFilter:
    """Selects the access keys that a viewer may read, narrowed by the query's filters."""

    viewer: Viewer
    scopes: frozenset[str] = frozenset()
    only_flagged: bool = False
    only_sensitive: bool = False
    project: str | None = None
    kind: MemoryKind | None = None

    def admits(self, key: AccessKey) -> bool:
        return self.asks_for(key) and self.viewer.may_read(key)

    def asks_for(self, key: AccessKey) -> bool:
        has_visible_parts = key.has_parts and not self.viewer.gated
        return (
            (not self.scopes or not self.scopes.isdisjoint(key.labels))
            and key.applies_in(self.project)
            and self.kind in (None, key.kind)
            and (key.flagged or key.held or not self.only_flagged)
            and (key.sensitivity is Sensitivity.SENSITIVE or has_visible_parts or not self.only_sensitive)
        )


@dataclass(frozen=True, slots=True)
class WithheldKeys:
    """Selects the access keys that the user may read, but the warrant withholds from this viewer."""

    viewer: Viewer
    only_sensitive: bool = False
    only_allowable: bool = False
    only_steering: bool = False
    """Whether to select only keys with approved guidance, or whose classes are all in `informing`."""
    informing: frozenset[str] = frozenset()
    project: str | None = None
    or_with_parts: bool = False
    """Whether to add the keys of the memories that the viewer gets, but perhaps not all parts of."""

    def admits(self, key: AccessKey) -> bool:
        viewer = self.viewer
        if self.or_with_parts and key.has_parts and viewer.may_read(key):
            return True
        return (
            (key.sensitivity is Sensitivity.SENSITIVE or not self.only_sensitive)
            and key.applies_in(self.project)
            and (not self.only_steering or key.guided or viewer.may_be_informed(key, self.informing))
            and (viewer.consent_could_free(key) if self.only_allowable else viewer.withholds(key))
        )


class KeyCache:
    """Caches which keys each filter admits. Keys and viewers never change, so an answer only grows with new keys.

    The keys of subjects are not kept, and are admitted for their own subject alone. So their number costs nothing.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._keys: list[tuple[int, AccessKey]] = []
        self._by_number: dict[int, AccessKey] = {}
        self._of_messages: set[int] = set()
        self._answers: dict[KeyFilter | WithheldKeys, tuple[int, tuple[int, ...]]] = {}

    def admitted(
        self, tx: Transaction, wanted: KeyFilter | WithheldKeys, highest: int | None = None
    ) -> tuple[int, ...]:
        """The numbers of the keys that a filter admits.

        `tx` must be a read, since a write could add a key and roll it back. Passing the highest key number in use saves
        a query.
        """
        if not (viewer := wanted.viewer).is_subject:
            return self._cached(tx, wanted, highest)
        shared = self._cached(tx, replace(wanted, viewer=viewer.without_what_it_owns()), highest)
        return shared + tuple(number for number, key in tx.access_keys.of_subject(viewer.id) if wanted.admits(key))

    def keys(self, tx: Transaction, numbers: Collection[int]) -> Mapping[int, AccessKey]:
        """A mapping that has the access keys with these numbers."""
        known = self._by_number
        if others := [each for each in numbers if each not in known]:
            return {each: known[each] for each in numbers if each in known} | tx.access_keys.numbered(others)
        return known

    def of_messages(self, tx: Transaction, viewer: Viewer, numbers: Collection[int]) -> set[int]:
        """Those of a viewer's admitted keys that are the keys of messages."""
        own = tx.access_keys.of_subject(viewer.id) if viewer.is_subject else ()
        with self._lock:
            shared = self._of_messages.intersection(numbers) if self._of_messages else set()
        return shared | {number for number, key in own if key.kind == "message" and number in numbers}

    def _cached(self, tx: Transaction, wanted: KeyFilter | WithheldKeys, highest: int | None) -> tuple[int, ...]:
        with self._lock:
            self._load(tx, highest)
            judged, numbers = self._answers.pop(wanted, (0, ()))
            numbers += tuple(number for number, key in self._keys[judged:] if wanted.admits(key))
            self._answers[wanted] = (len(self._keys), numbers)
            if len(self._answers) > _REMEMBERED_FILTERS:
                del self._answers[next(iter(self._answers))]
            return numbers

    def _load(self, tx: Transaction, highest: int | None) -> None:
        last = self._keys[-1][0] if self._keys else 0
        if highest is None or highest > last:
            self._keys += (new := tx.access_keys.shared_after(last))
            self._by_number.update(new)
            self._of_messages.update(number for number, key in new if key.kind == "message")
