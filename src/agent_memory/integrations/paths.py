"""Stores texts by path, as one user's memories. The Anthropic and LangGraph adapters are built on it.

An id cannot be derived from the path: withdrawal is final, an agent cannot revise what is withheld from it, and anyone
could take the id first. So ids are random, and paths are found by tags. If a path comes to have several memories, the
last created is the current one, and the next write withdraws the rest.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, TypedDict
from urllib.parse import quote, unquote

from agent_memory.client import AgentMemoryError, Client, Conflict
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.write import Receipt
from agent_memory.warrant.parts import lines_of

Path = tuple[str, ...]

_TAGGED_DEPTH = 8
_MOST_HITS, _MOST_QUERY_CHARS, _TITLE_CHARS = 50, 1000, 80
_ATTEMPTS = 50
_LOST_RACE = {"precondition_failed", "memory_withdrawn", "memory_superseded", "memory_not_found", "id_unavailable"}
# The server trims content and refuses a blank one, so a text with white space at an end is padded with this mark.
_MARK = "¶"
_UNRANKED = "unranked"


class Entry(NamedTuple):
    path: Path
    memory: MemoryView

    @property
    def text(self) -> str:
        return self.memory.content.removeprefix(f"{_MARK}\n").removesuffix(f"\n{_MARK}")


class _Place(TypedDict):
    source: str
    tags: list[str]


class PathStore:
    """Texts by path. Each `name`, user or subject, and default scope has its own paths, so that they do not collide."""

    def __init__(self, client: Client, name: str) -> None:
        if not isinstance(client, Client):
            raise TypeError("This takes a Client, also for async use.")
        self._client = client._narrowed(as_agent=True)
        self._name = name

    def get(self, path: Path) -> Entry | None:
        return next(iter(self._at(path)), None)

    def under(self, folder: Path) -> list[Entry]:
        """The entries under `folder`, at any depth, the last updated first."""
        found = self._current(self._client.iter_memories(tag=[self._folder_tag(folder)]), folder)
        return sorted(found, key=lambda entry: entry.memory.updated_at, reverse=True)

    def nearest(self, folder: Path, query: str) -> list[Entry]:
        """Search under `folder`, best hit first. A query leaves out the entries written with `ranked=False`."""
        hits = self._client.recall(query[:_MOST_QUERY_CHARS], tag=[self._folder_tag(folder)], limit=_MOST_HITS)
        return [each for each in self._current(hits, folder) if not (query and _UNRANKED in each.memory.tags)]

    def write(self, path: Path, edit: Callable[[str | None], str], *, ranked: bool = True) -> Receipt:
        """Store what `edit` makes of the current text, or of None. It is called again after a concurrent write."""

        def attempt(entry: Entry | None) -> Receipt:
            content = _padded(edit(entry.text if entry else None))
            place = self._place(path)
            tags = sorted(set(entry.memory.tags if entry else place["tags"]) - {_UNRANKED}) + [_UNRANKED] * (not ranked)
            if entry:
                receipt = self._client.revise(entry.memory.id, entry.memory.revision, content=content, tags=tags)
                return _by_lines_of_text(receipt, content)
            receipt = self._client.remember(_title(path), content, source=place["source"], tags=tags)
            # If two writers create a path at once, the later withdraws the duplicate. A failure here loses nothing.
            with suppress(AgentMemoryError):
                self._withdraw(self._at(path)[1:])
            return _by_lines_of_text(receipt, content)

        receipt = self._change(path, attempt)
        assert receipt is not None
        return receipt

    def move(self, path: Path, to: Path) -> Receipt | None:
        def attempt(entry: Entry | None) -> Receipt | None:
            if entry is None:
                return None
            return self._client.revise(entry.memory.id, entry.memory.revision, title=_title(to), **self._place(to))

        return self._change(path, attempt)

    def remove(self, path: Path) -> None:
        self._change(path, lambda entry: self._withdraw([entry] if entry else []))

    def _change(self, path: Path, attempt: Callable[[Entry | None], Receipt | None]) -> Receipt | None:
        for _ in range(_ATTEMPTS):
            entries = self._at(path)
            try:
                # Withdraw duplicates first, or one would show once the current entry is gone or withheld.
                self._withdraw(entries[1:])
                return attempt(entries[0] if entries else None)
            except AgentMemoryError as error:
                if error.code not in _LOST_RACE:
                    raise
        raise Conflict("contended", "Other writers kept changing it. Nothing was written.")

    def _withdraw(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self._client.withdraw(entry.memory.id, entry.memory.revision)

    def _at(self, path: Path) -> list[Entry]:
        """All entries at `path`, the current one first. The others are duplicates from concurrent writes."""
        found = self._own(self._client.recall(tag=[self._tag("at", path)], limit=_MOST_HITS))
        return sorted((entry for entry in found if entry.path == path), key=_age, reverse=True)

    def _current(self, memories: Iterable[MemoryView], folder: Path) -> list[Entry]:
        entries = [entry for entry in self._own(memories) if entry.path[:-1][: len(folder)] == folder]
        counting = {entry.path: entry for entry in sorted(entries, key=_age)}
        return [entry for entry in entries if counting[entry.path] is entry]

    def _own(self, memories: Iterable[MemoryView]) -> list[Entry]:
        """The user's own memories, as entries. Others' are dropped, since anyone can copy a tag to a shared memory."""
        own = (each for each in memories if each.owner_id == self._user)
        return [Entry(tuple(map(unquote, (each.source or "").split("/")[1:])), each) for each in own]

    def _place(self, path: Path) -> _Place:
        # The path is stored as the memory's source, so that the policy's path rules apply to it.
        folders = {self._folder_tag(path[:depth]) for depth in range(len(path))}
        source = "/".join([f"{self._name}:", *map(_escaped, path)])
        return {"source": source, "tags": [self._name, self._tag("at", path), *folders]}

    def _folder_tag(self, folder: Path) -> str:
        return self._tag("in", folder[:_TAGGED_DEPTH])

    def _tag(self, relation: str, path: Path) -> str:
        named = json.dumps([self._name, self._user, sorted(set(self._client._scope)), path])
        return f"{relation}-{hashlib.sha256(named.encode()).hexdigest()[:20]}"

    @cached_property
    def _user(self) -> str:
        return self._client.whoami().id


def _age(entry: Entry) -> tuple[object, ...]:
    return entry.memory.created_at, entry.memory.id


def _escaped(name: str) -> str:
    """Percent-encode only what a round trip needs, so that the policy's path rules still match the name."""
    return re.sub(r"[%/\x00]|\s\Z", lambda found: quote(found[0], safe=""), name)


def _title(path: Path) -> str:
    return ("/" + "/".join(map(_escaped, path)))[-_TITLE_CHARS:]


def _padded(text: str) -> str:
    head, tail = (end.strip() in ("", _MARK) for end in (text[:1], text[-1:]))
    return f"{_MARK}\n" * head + text + f"\n{_MARK}" * tail


def _by_lines_of_text(receipt: Receipt, content: str) -> Receipt:
    """The receipt with its parts counted in the lines of the text that was written, which has no padding."""
    head, tail = content.startswith(f"{_MARK}\n"), content.endswith(f"\n{_MARK}")
    last = len(lines_of(content)) - head - tail
    parts = (
        each.model_copy(
            update={"first_line": max(each.first_line - head, 1), "last_line": min(each.last_line - head, last)}
        )
        for each in receipt.withheld_parts
    )
    return receipt.model_copy(update={"withheld_parts": tuple(parts)})
