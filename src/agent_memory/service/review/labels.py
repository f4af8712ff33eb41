"""Finds the labels that a person may have mistyped, and the known ones that are nearest to them."""

from collections.abc import Collection, Iterable
from difflib import SequenceMatcher

from agent_memory.access.grants import in_force
from agent_memory.access.labels import EVERYTHING, GLOBAL, is_label, is_own_label, is_pattern, own_label
from agent_memory.service.authz.key_cache import KeyFilter
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core

_MOST_OFFERED = 3
_MOST_COMPARED = 16
_LEAST_LIKENESS = 0.6
_LEAST_NAMESPACE_LIKENESS = 0.7
"""Two swapped letters of `team` give 0.75, while `customer` and `user` have 0.67."""


class Labels:
    def __init__(self, core: Core) -> None:
        self._core = core

    def unknown(self, viewer: Viewer, typed: Iterable[str]) -> dict[str, list[str]]:
        """For each typed label or wildcard that the viewer knows no use of, the nearest known ones, best first.

        What is malformed is left out, since the write refuses it.
        """
        viewer.require_person()
        wanted = [each for each in dict.fromkeys(typed) if is_pattern(each)]
        known = self._known(viewer) if wanted else set()
        unknown = [each for each in wanted if each not in known]
        return {each: _nearest(each, known) if place < _MOST_COMPARED else [] for place, each in enumerate(unknown)}

    def unknown_scopes(self, viewer: Viewer, typed: Iterable[str]) -> dict[str, list[str]]:
        """Likewise for a memory's scopes. One that the viewer may not write is left out, since the write refuses it."""
        return self.unknown(viewer, (each for each in typed if is_label(each) and viewer.principal.write.covers(each)))

    def _known(self, viewer: Viewer) -> set[str]:
        """The labels of the viewer's grants and of the memories that it may read, and the wildcards over them."""
        cache, me = self._core.key_cache, viewer.principal
        known = {GLOBAL, own_label(me.id), *me.read.entries, *me.write.entries} - {EVERYTHING}
        with self._core.database.read() as tx:
            numbers = tx.access_keys.in_use(cache.admitted(tx, KeyFilter(viewer)))
            keys = cache.keys(tx, numbers)
            known.update(label for number in numbers for label in keys[number].labels if viewer.reads_any([label]))
            if viewer.is_administrator:
                known.update(own_label(each.name) for each in tx.accounts.users())
                known.update(*(in_force(each.read) + in_force(each.write) for each in tx.accounts.all_grants()))
        return known | {f"{each.partition(':')[0]}:*" for each in known if ":" in each and not is_own_label(each)}


def _nearest(typed: str, known: Collection[str]) -> list[str]:
    ranked = sorted((-_likeness(typed, each), each) for each in known if each.endswith("*") == typed.endswith("*"))
    return [each for score, each in ranked[:_MOST_OFFERED] if -score >= _LEAST_LIKENESS]


def _likeness(one: str, other: str) -> float:
    """That of the namespaces or of the values, whichever is less. A shared `customer:` makes no two labels alike."""
    (namespace, _, value), (its_namespace, _, its_value) = (
        one.casefold().partition(":"),
        other.casefold().partition(":"),
    )
    likeness = _ratio(value, its_value)
    of_namespaces = likeness and _ratio(namespace, its_namespace)
    return min(likeness, of_namespaces) if of_namespaces >= _LEAST_NAMESPACE_LIKENESS else 0


def _ratio(one: str, other: str) -> float:
    """Zero for texts that share too few characters, which is quick to tell."""
    if one == other:
        return 1
    most_shared = sum(each in one for each in other)
    return SequenceMatcher(None, one, other).ratio() if 2 * most_shared >= _LEAST_LIKENESS * len(one + other) else 0
