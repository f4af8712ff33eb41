"""Gives each memory file its id: that of the memory which an earlier import made of it, else a new one.

The ids for a name form a series, since many folders have a file of one name. An id says nothing of a project or a
path, so a memory keeps its id when those change.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import count, takewhile
from pathlib import Path

from agent_memory.contract.memory import MemoryView
from agent_memory.transfer.claude.files import MemoryFile, squeezed, text_of
from agent_memory.transfer.claude.folders import Placement
from agent_memory.transfer.output import id_from
from agent_memory.transfer.parts import part_id
from agent_memory.transfer.target import Target, find

NO_FACTS = "Its file only points to other files."
"""The reason for a withdrawal by the import itself. Unlike a person's, it does not keep the file out for good."""
PROJECT_TAG = "project:"
_PREFIX = "cm_"


@dataclass(slots=True, eq=False, repr=False)
class Entry:
    """A memory file and its place. `Identities.assign` sets `id`, unless the file repeats another."""

    file: MemoryFile
    placement: Placement
    project: str | None
    id: str | None = None
    earlier: MemoryView | None = None
    namesakes: list[MemoryView] = field(default_factory=list)
    """The memories that were imported from a file of the same name, in any folder."""

    @property
    def folder(self) -> Path:
        return self.file.path.parent


class Identities:
    """What one user has imported so far. With no `target`, that is nothing. `series` is the word after `--project`."""

    def __init__(self, target: Target | None, owner: str, series: str | None) -> None:
        self._owner, self._series = owner, series
        listed = target.iter_memories(include_superseded=True, include_expired=True) if target else ()
        self._stored = {each.id: each for each in listed if each.id.startswith(_PREFIX) and each.owner_id == owner}
        # A listing leaves out what is withdrawn.
        self._unlisted = cache(lambda memory_id: find(target, memory_id) if target else None)
        self._by_folder: defaultdict[Path, list[MemoryView]] = defaultdict(list)
        for each in self._stored.values():
            self._by_folder[_folder_of(each)].append(each)
        tags = {tag for each in self._stored.values() for tag in each.tags if tag.startswith(PROJECT_TAG)}
        self._other_series = sorted({tag.removeprefix(PROJECT_TAG) for tag in tags} - {series})
        self._taken: set[str] = set()

    def assign(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            entry.namesakes = self.named(entry.file.name)
            self._claim(entry, [each for each in entry.namesakes if each.source == str(entry.file.path)])
        self._keep_known_projects(entries)
        moves = self._moves([each for each in entries if not each.id])
        texts = {_content(each) for each in entries if each.id}
        for entry in (each for each in entries if not each.id):
            self._claim(entry, [each for each in entry.namesakes if self._has_moved(each, entry, moves)])
            if not entry.id and _content(entry) not in texts and not self._is_stored_already(entry):
                entry.id = next(each for each in self._ids(self._series, entry.file.name) if self._is_free(each))
                self._taken.add(entry.id)
            texts.add(_content(entry))

    def named(self, name: str) -> list[MemoryView]:
        """The user's memories that came from a file of this name, the active ones first."""
        found: list[MemoryView | None] = []
        for series in dict.fromkeys([self._series, None]):
            found += takewhile(bool, map(self._get, self._ids(series, name)))
        for series in self._other_series:
            found += takewhile(bool, map(self._stored.get, self._ids(series, name)))
        own = (each for each in found if each and each.owner_id == self._owner and each.withdrawn_reason != NO_FACTS)
        return sorted(own, key=lambda each: each.status != "active")

    def _ids(self, series: str | None, name: str) -> Iterator[str]:
        first = ":".join(filter(None, [self._owner, series, name]))
        return (_PREFIX + id_from(first if number == 1 else f"{first}\n{number}") for number in count(1))

    def _get(self, memory_id: str) -> MemoryView | None:
        return self._stored.get(memory_id) or self._unlisted(memory_id)

    def _is_free(self, memory_id: str) -> bool:
        return memory_id not in self._taken and not self._get(memory_id)

    def _claim(self, entry: Entry, memories: Sequence[MemoryView]) -> None:
        if earlier := next((each for each in memories if each.id not in self._taken), None):
            entry.id, entry.earlier = earlier.id, earlier
            self._taken.add(earlier.id)

    def _keep_known_projects(self, entries: Sequence[Entry]) -> None:
        """An earlier import may have seen a checkout that is now gone, so its project is better than a guess."""
        for entry in entries:
            if entry.project and entry.placement.doubt:
                known = [entry.earlier, *self._by_folder[entry.folder]]
                entry.project = next((each.project for each in known if each and each.project), entry.project)

    def _moves(self, entries: Sequence[Entry]) -> set[tuple[Path, Path]]:
        """The pairs of a folder that is gone and the folder that it has become, as the notes in them show."""
        shared: Counter[tuple[Path, Path]] = Counter()
        alike: Counter[tuple[Path, Path]] = Counter()
        for entry in entries:
            for memory in entry.namesakes:
                if not os.path.lexists(old := _folder_of(memory)):
                    shared[old, entry.folder] += 1
                    alike[old, entry.folder] += self._holds(memory, entry.file)

        def is_a_move(pair: tuple[Path, Path]) -> bool:
            files = len({each.source for each in self._by_folder[pair[0]]})
            return alike[pair] == shared[pair] or 2 * alike[pair] >= max(shared[pair], files)

        return set(filter(is_a_move, shared))

    def _has_moved(self, memory: MemoryView, entry: Entry, moves: set[tuple[Path, Path]]) -> bool:
        """Whether this memory's file is now the entry's."""
        if memory.erased:
            # Erasure leaves no path to go by, and what was erased must not come back.
            return memory.project in (None, entry.project)
        if not memory.source or os.path.lexists(memory.source):
            return False
        old = _folder_of(memory)
        if old == entry.folder:
            return True
        if memory.project and memory.project == entry.project:
            return not os.path.lexists(old) or self._holds(memory, entry.file)
        # A remote's project stays the same when its folder moves, so another one means another repository.
        return "/" not in (memory.project or "") and (old, entry.folder) in moves

    def _is_stored_already(self, entry: Entry) -> bool:
        """Whether the project has this very note from another folder, as it does from a second clone."""
        return any(each.project == entry.project and self._holds(each, entry.file) for each in entry.namesakes)

    def _holds(self, memory: MemoryView, file: MemoryFile) -> bool:
        later = takewhile(bool, (self._stored.get(part_id(memory.id, number)) for number in count(2)))
        return text_of([memory, *filter(None, later)]) == squeezed(file.front, file.body)


def _folder_of(memory: MemoryView) -> Path:
    return Path(memory.source or "").parent


def _content(entry: Entry) -> tuple[str | None, str, str]:
    return entry.project, entry.file.name, squeezed(entry.file.front, entry.file.body)
